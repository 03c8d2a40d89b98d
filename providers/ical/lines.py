"""Components as lists of content lines.

A line is decoded only when it is asked for, which makes reading quick, and a line that an edit does not
name is written back exactly as it came.
"""

import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

from icalendar.parser import Contentline, Parameters, unescape_backslash

_HEAD = re.compile(r'(?:[^":]++|"[^"]*+")*+')
_CONTROL = re.compile(r"[\x00-\x08\x0b-\x1f\x7f\ud800-\udfff\ufffe\uffff]")
_FOLD = re.compile(rb".{1,74}(?![\x80-\xbf])", re.DOTALL)
_CONTINUATION = re.compile(r"\n[ \t]")
_PLAIN_OPTIONS = re.compile(r"(?:;[A-Z-]+=[\w@./+-]+(?: [\w@./+-]+)*)+")
_USUAL_NAMES = frozenset(
    {"BEGIN", "END", "VERSION", "PRODID", "UID", "DTSTAMP", "DTSTART", "DTEND", "CREATED", "LAST-MODIFIED"}
    | {"SUMMARY", "DESCRIPTION", "LOCATION", "STATUS", "SEQUENCE", "TRANSP", "CLASS", "RRULE"}
)
_NO_PARAMETERS: Mapping[str, str] = {}


class Line(NamedTuple):
    name: str
    """In upper case."""
    options: str
    """The parameters as they are written, with their leading semicolon."""
    value: str

    @classmethod
    def read(cls, line: str) -> "Line":
        head, _, value = line.partition(":")
        if '"' in head and (quoted := _HEAD.match(line)):
            head, value = quoted[0], line[quoted.end() + 1 :]
        name, semicolon, options = head.partition(";")
        return tuple.__new__(cls, (name.strip().upper(), semicolon + options, value))

    @classmethod
    def of_text(cls, name: str, text: str, options: str = "") -> "Line":
        return cls(name, options, escape(text))

    @property
    def text(self) -> str:
        return unescape(self.value)

    @property
    def parameters(self) -> Mapping[str, str]:
        return _parameters(self.options) if self.options else _NO_PARAMETERS

    def with_parameter(self, name: str, value: str | None) -> "Line":
        """Set a parameter, or remove it if `value` is None. The others keep their spelling and order."""
        written = re.findall(r';(?:[^";]++|"[^"]*+")*+', self.options)
        kept = "".join(one for one in written if not one.upper().startswith(f";{name}="))
        added = "" if value is None else ";" + Parameters({name: value}).to_ical().decode()
        return self._replace(options=kept + added)

    def __str__(self) -> str:
        return f"{self.name}{self.options}:{self.value}"


@lru_cache(maxsize=4096)
def _parameters(options: str) -> Mapping[str, str]:
    if _PLAIN_OPTIONS.fullmatch(options):
        # Nearly all are like this, and the library takes as long for one guest as we do for an event.
        pairs = (option.partition("=") for option in options[1:].split(";"))
        return {name: value for name, _, value in pairs}
    try:
        parsed = Contentline(f"X{options}:").raw_parts()[1]  # type: ignore[no-untyped-call]
    except ValueError:
        # The library's message is dropped, because it would quote the line.
        raise ValueError("unreadable parameters") from None
    return {name: value if isinstance(value, str) else ",".join(value) for name, value in parsed.items()}


def escape(text: str) -> str:
    """Escape a TEXT value.

    icalendar's own escaping is not used: it turns a backslash before an N, as in a Windows path, into a line
    break.
    """
    text = _CONTROL.sub("", text.replace("\r\n", "\n").replace("\r", "\n"))
    return text.replace("\\", "\\\\").replace(";", "\\;").replace(",", "\\,").replace("\n", "\\n")


def unescape(value: str) -> str:
    return unescape_backslash(value) if "\\" in value else value


def unfold(text: str) -> str:
    """Join folded lines, and turn every kind of line end into a line feed."""
    if "\r" in text:
        text = text.replace("\r\r\n", "\n").replace("\r\n", "\n").replace("\r", "\n")
    return _CONTINUATION.sub("", text)


def _fold(line: str) -> str:
    if len(line) <= 75 and line.isascii():
        return line
    return b"\r\n ".join(_FOLD.findall(line.encode())).decode()


def fold(text: str) -> str:
    """Fold long lines and end them with CRLF, as files and servers need."""
    return "\r\n".join(map(_fold, text.split("\n")))


@dataclass(slots=True, eq=False)
class Component:
    name: str
    lines: list[Line] = field(default_factory=list)
    children: list["Component"] = field(default_factory=list)

    def all(self, name: str) -> list[Line]:
        return [line for line in self.lines if line.name == name]

    def first(self, name: str) -> Line | None:
        for line in self.lines:
            if line.name == name:
                return line
        return None

    def value(self, name: str) -> str:
        return line.value if (line := self.first(name)) else ""

    def named(self, name: str) -> list["Component"]:
        return [child for child in self.children if child.name == name]

    def put(self, name: str, *lines: Line) -> None:
        """Replace all lines of that name, in the place of the first."""
        place = next((at for at, line in enumerate(self.lines) if line.name == name), len(self.lines))
        self.remove(name)
        self.lines[place:place] = lines

    def set(self, name: str, value: str) -> None:
        self.put(name, Line(name, "", value))

    def remove(self, *names: str) -> None:
        self.lines = [line for line in self.lines if line.name not in names]

    def copy(self) -> "Component":
        return Component(self.name, list(self.lines), [child.copy() for child in self.children])

    def _written(self) -> Iterator[str]:
        yield f"BEGIN:{self.name}"
        yield from map(str, self.lines)
        for child in self.children:
            yield from child._written()
        yield f"END:{self.name}"

    def __str__(self) -> str:
        return "\n".join(self._written()) + "\n"


MAX_DEPTH = 16


def read_component(unfolded: str) -> Component:
    """The first component of the text. Raises ValueError unless each BEGIN has its END."""
    stack = [Component("")]
    for written in unfolded.split("\n"):
        head, colon, value = written.partition(":")
        if not colon:
            continue
        # This runs for every line of every event, so the usual line skips NamedTuple's slower constructor.
        line = tuple.__new__(Line, (head, "", value)) if head in _USUAL_NAMES else Line.read(written)
        if (name := line.name) == "BEGIN":
            if len(stack) > MAX_DEPTH:
                break
            stack.append(Component(line.value.strip().upper()))
        elif name == "END":
            ended = stack.pop()
            if not stack or ended.name != line.value.strip().upper():
                break
            if len(stack) == 1:
                return ended
            stack[-1].children.append(ended)
        else:
            stack[-1].lines.append(line)
    raise ValueError("unbalanced components")
