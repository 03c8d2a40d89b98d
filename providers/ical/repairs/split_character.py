"""Generators that count bytes fold a line in the middle of a UTF-8 character."""

import re

_FOLD = re.compile(rb"\n[ \t](?=[\x80-\xbf])")


def repair(file: bytes) -> bytes:
    *cut, last = _FOLD.split(file)
    return b"".join([*(piece.rstrip(b"\r") for piece in cut), last])
