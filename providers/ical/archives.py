"""The calendar files in a .zip, as Google exports them."""

import zlib
from collections.abc import Iterator
from io import BytesIO
from zipfile import ZIP_DEFLATED, ZIP_STORED, BadZipFile, ZipFile, ZipInfo

from models.values.errors import Invalid
from providers.base import MAX_REPLY_BYTES

MAX_MEMBERS = 1000
_UNPACK = "Unpack it and import its .ics files."


def is_archive(data: bytes) -> bool:
    return data.startswith((b"PK\x03\x04", b"PK\x05\x06"))


def calendar_files(data: bytes) -> Iterator[tuple[str, bytes]]:
    """Yield the name and content of each .ics file. Together they may be as large as one file."""
    try:
        if data.count(b"PK\x01\x02") > MAX_MEMBERS:
            raise Invalid(f"The .zip holds more than {MAX_MEMBERS:,} files. {_UNPACK}")
        with ZipFile(BytesIO(data)) as archive:
            members = [member for member in archive.infolist() if _is_calendar(member.filename)]
            _check(members)
            for member in members:
                with archive.open(member) as source:
                    # Asking for the stated size keeps a member that understates it from filling the memory.
                    yield member.filename, source.read(member.file_size)
    except (BadZipFile, zlib.error, EOFError, ValueError, NotImplementedError):
        raise Invalid("The .zip is damaged or cut off. Download it again.") from None


def _is_calendar(path: str) -> bool:
    # macOS adds a hidden file of metadata for each file.
    return path.lower().endswith((".ics", ".ical", ".ifb")) and not path.rpartition("/")[2].startswith("._")


def _check(members: list[ZipInfo]) -> None:
    if not members:
        raise Invalid("The .zip holds no .ics file.")
    if sum(member.file_size for member in members) > MAX_REPLY_BYTES:
        raise Invalid(f"Unpacked, the .zip is larger than the limit of {MAX_REPLY_BYTES // 2**20} MiB.")
    if any(one.flag_bits & 1 or one.compress_type not in (ZIP_STORED, ZIP_DEFLATED) for one in members):
        raise Invalid(f"The .zip has a password or an unusual compression. {_UNPACK}")
