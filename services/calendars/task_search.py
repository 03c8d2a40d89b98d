"""Finding tasks by any part of a word, without reading every task's text.

Each run of three letters sets one bit of a task's signature, which the list's index holds. Only tasks
that have all the bits of the search text are read.
"""

from zlib import crc32

from sqlalchemy import BigInteger, ColumnElement, literal
from sqlmodel import col

from models.tasks import Task
from services.calendars.hiding import folded

_PARTS = ("signature_0", "signature_1", "signature_2", "signature_3")
_PART_BITS = 63


def make_searchable(task: Task) -> None:
    task.search_text = folded(f"{task.title} {task.body} {task.place}")
    task.sqlmodel_update(_signature(task.search_text))


def has_words(text: str) -> list[ColumnElement[bool]]:
    text = folded(text)
    masks = {name: literal(bits, BigInteger) for name, bits in _signature(text).items() if bits}
    return [
        *(getattr(Task, name).bitwise_and(mask) == mask for name, mask in masks.items()),
        *(col(Task.search_text).contains(word, autoescape=True) for word in text.split()),
    ]


def _signature(text: str) -> dict[str, int]:
    signature = dict.fromkeys(_PARTS, 0)
    for letters in {word[at : at + 3] for word in text.split() for at in range(len(word) - 2)}:
        part, bit = divmod(crc32(letters.encode()) % (len(_PARTS) * _PART_BITS), _PART_BITS)
        signature[_PARTS[part]] |= 1 << bit
    return signature
