"""Every tool and resource is declared once, here; lists, dispatch and the reference all come from it."""

import inspect
from collections.abc import Awaitable, Callable, Sequence
from dataclasses import dataclass
from functools import cache, cached_property
from typing import Any, TypeVar, get_type_hints

from mcp import types

from mcp_tools.arguments import Arguments
from mcp_tools.results import Result
from mcp_tools.schemas import input_schema
from models.system.database import Db
from models.system.discovery import modules_in
from models.values.events import Caveat
from services.access import MCP_PATHS, Actor, is_granted
from services.access.actions import ACTIONS
from services.access.guarded import CALENDAR_ACTIONS

SHORT_NAMES_PATH, PRIMECAL_PATH = MCP_PATHS
_WRITING_CALENDAR_ACTIONS = ("calendar.write", "calendar.respond", "feedback.send")


@dataclass(frozen=True)
class Call:
    actor: Actor
    warnings: Sequence[Caveat] = ()
    """What the declaration's `prepare` could not find out."""
    _db: Db | None = None

    @property
    def db(self) -> Db:
        """A plain `def` handler runs in a thread, in one transaction. An `async` one opens its own."""
        if self._db is None:
            raise RuntimeError("Only a synchronous handler has a transaction.")
        return self._db


Handler = Callable[[Call, Any], Result | Awaitable[Result]]
Prepare = Callable[[Actor], Awaitable[tuple[Actor, list[Caveat]]]]
H = TypeVar("H", bound=Handler)


@dataclass(frozen=True, kw_only=True)
class Declaration:
    name: str
    action: str
    handler: Handler
    paths: tuple[str, ...] = MCP_PATHS
    writes: bool = False
    listed_if: Callable[[Actor], bool] | None = None
    prepare: Prepare | None = None
    """Completes the actor before the handler runs."""

    @property
    def description(self) -> str:
        return " ".join((self.handler.__doc__ or "").split())

    @cached_property
    def arguments(self) -> type[Arguments]:
        model: type[Arguments] = get_type_hints(self.handler)[
            list(inspect.signature(self.handler).parameters)[1]
        ]
        return model

    def is_listed(self, actor: Actor, path: str) -> bool:
        return (
            path in self.paths
            and is_granted(actor, self.action)
            and (self.listed_if is None or self.listed_if(actor))
        )


@dataclass(frozen=True, kw_only=True)
class Tool(Declaration):
    destructive: bool = False

    @cached_property
    def listing(self) -> types.Tool:
        hints = types.ToolAnnotations(
            read_only_hint=not self.writes, destructive_hint=self.destructive if self.writes else None
        )
        return types.Tool(
            name=self.name,
            description=self.description,
            input_schema=input_schema(self.arguments),
            annotations=hints,
        )


@dataclass(frozen=True, kw_only=True)
class Resource(Declaration):
    uri: str
    """A template's `{variables}` become the handler's arguments."""

    @property
    def is_template(self) -> bool:
        return "{" in self.uri


_tools: dict[str, Tool] = {}
_resources: dict[str, Resource] = {}


def tool(
    name: str,
    *,
    action: str,
    writes: bool | None = None,
    destructive: bool = False,
    only_on: str | None = None,
    listed_if: Callable[[Actor], bool] | None = None,
    prepare: Prepare | None = None,
) -> Callable[[H], H]:
    """Declare a tool. The handler's docstring describes it, and `writes` follows the action unless given."""
    action_writes = (
        action in _WRITING_CALENDAR_ACTIONS if action in CALENDAR_ACTIONS else ACTIONS[action].writes
    )

    def declare(handler: H) -> H:
        _tools[name] = Tool(
            name=name,
            action=action,
            handler=handler,
            writes=action_writes if writes is None else writes,
            destructive=destructive,
            paths=(only_on,) if only_on else MCP_PATHS,
            listed_if=listed_if,
            prepare=prepare,
        )
        return handler

    return declare


def resource(name: str, uri: str, *, action: str) -> Callable[[H], H]:
    def declare(handler: H) -> H:
        _resources[name] = Resource(name=name, uri=uri, action=action, handler=handler)
        return handler

    return declare


@cache
def all_tools() -> dict[str, Tool]:
    modules_in("mcp_tools.families")
    modules_in("mcp_tools.primecal")
    # Some clients cut a long list, so the calendar tools come first.
    return dict(sorted(_tools.items(), key=lambda item: item[1].action not in CALENDAR_ACTIONS))


def all_resources() -> list[Resource]:
    all_tools()
    return list(_resources.values())


def listed_tools(actor: Actor, path: str = SHORT_NAMES_PATH) -> list[Tool]:
    return [declared for declared in all_tools().values() if declared.is_listed(actor, path)]
