"""The backup file: gzip around lines of JSON.

A `Header` comes first. Each table is a `Heading` followed by one array per row. `_END` is the last line.
"""

import gzip
import os
import tempfile
import zlib
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from pathlib import Path
from typing import Any, Literal

import orjson
from pydantic import BaseModel, ValidationError

from models.system.secret_key import sync_folder
from models.values.errors import Invalid

Values = Sequence[Any]

_END = b'"end of backup"\n'
_MAX_HEADER_BYTES = 2**16
_BATCH_BYTES = 2**20


class Header(BaseModel):
    format: Literal["kalends-backup"]
    release: str
    revision: str
    """The migration that the tables are at."""
    made_at: datetime
    key_proof: str
    secret_key: str | None
    """Only a key that lived in the data folder."""


class Heading(BaseModel):
    table: str
    columns: list[str]
    last_id: int | None
    """The highest id ever handed out, whose row may be gone."""


def write_archive(path: Path, header: Header, tables: Iterable[tuple[Heading, Iterable[Values]]]) -> int:
    """Write a backup atomically, readable only by its owner. Returns the number of rows."""
    descriptor, draft = tempfile.mkstemp(dir=path.parent, prefix=".kalends-backup-")
    written = 0
    try:
        with open(descriptor, "wb") as file:
            with gzip.open(file, "wb", compresslevel=3) as packed:
                packed.write(_line(header.model_dump()))
                for heading, rows in tables:
                    packed.write(_line(heading.model_dump()))
                    for row in rows:
                        packed.write(_line(tuple(row)))
                        written += 1
                packed.write(_END)
            file.flush()
            os.fsync(descriptor)
        os.replace(draft, path)
    finally:
        Path(draft).unlink(missing_ok=True)
    sync_folder(path.parent)
    return written


def read_header(path: Path) -> Header:
    try:
        with gzip.open(path) as packed:
            return Header.model_validate_json(packed.readline(_MAX_HEADER_BYTES))
    except (gzip.BadGzipFile, ValidationError):
        raise Invalid(f"{path} is not a backup made by `kalends backup`.") from None
    except (EOFError, zlib.error):
        raise damaged(path) from None


def check_whole(path: Path) -> None:
    """Raise if the backup is damaged or cut off. Reading it to the end makes gzip verify its checksum."""
    tail = b""
    try:
        with gzip.open(path) as packed:
            while piece := packed.read(_BATCH_BYTES):
                tail = (tail + piece)[-len(_END) :]
    except (gzip.BadGzipFile, EOFError, zlib.error):
        raise damaged(path) from None
    if tail != _END:
        raise damaged(path)


def read_batches(path: Path) -> Iterator[Heading | list[Values]]:
    """Each heading, and after it that table's rows in batches of bounded size."""
    batch: list[Values] = []
    size = 0
    with gzip.open(path) as packed:
        packed.readline()
        for line in packed:
            is_row = line.startswith(b"[")
            if batch and (size > _BATCH_BYTES or not is_row):
                yield batch
                batch, size = [], 0
            if is_row:
                batch.append(orjson.loads(line))
                size += len(line)
            elif line != _END:
                yield Heading.model_validate_json(line)


def damaged(path: Path) -> Invalid:
    return Invalid(f"{path} is cut off or damaged. Nothing was restored.")


def _line(value: object) -> bytes:
    # SQLite stores UTC without saying so.
    return orjson.dumps(value, option=orjson.OPT_NAIVE_UTC | orjson.OPT_APPEND_NEWLINE)
