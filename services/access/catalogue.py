"""What pages need to know about the tools. Pages may not import `mcp_tools`, so `app.py` passes it in."""

from collections.abc import Callable, Mapping, Sized
from typing import NamedTuple

from models.values.actor import Actor


class Catalogue(NamedTuple):
    listed_tools: Callable[[Actor, str], Sized]
    actions_by_name: Mapping[str, str]


_catalogue: Catalogue | None = None


def use_catalogue(catalogue: Catalogue) -> None:
    global _catalogue
    _catalogue = catalogue


def tool_count(actor: Actor, path: str = "/mcp") -> int:
    return len(_current().listed_tools(actor, path))


def actions_by_tool() -> Mapping[str, str]:
    """The action key of each tool and resource, by the name that audit rows use."""
    return _current().actions_by_name


def _current() -> Catalogue:
    if _catalogue is None:
        raise RuntimeError("The tools are known only in the running application.")
    return _catalogue
