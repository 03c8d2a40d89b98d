"""`subscriptions/listen`: telling a client that its tools or resources have changed."""

from collections import Counter
from collections.abc import Mapping
from typing import Any

import anyio
from mcp import MCPError, types
from mcp.server import ServerRequestContext
from mcp.server.subscriptions import (
    InMemorySubscriptionBus,
    ListenHandler,
    ResourcesListChanged,
    ServerEvent,
    ToolsListChanged,
)

from mcp_tools.registry import all_resources, listed_tools
from models.system.database import query_inline
from models.system.runtime import runtime
from models.values.errors import Unauthorized
from services import oauth
from services.access import Actor, authenticate, token_in

POLL_SECONDS = 1.0
MAX_STREAMS_PER_ACCESS = 16


def _open_streams() -> Counter[int | None]:
    return Counter()


class Stream:
    """It rereads its credential and grants, so a change arrives whichever process or command made it."""

    def __init__(self, actor: Actor, path: str, headers: Mapping[str, str]) -> None:
        self._actor, self._path, self._headers = actor, path, headers
        self._bus = InMemorySubscriptionBus()
        self._handler = ListenHandler(self._bus)

    async def serve(
        self, context: ServerRequestContext[Any], params: types.SubscriptionsListenRequestParams
    ) -> types.SubscriptionsListenResult:
        streams, access_id = runtime().shared(_open_streams), self._actor.access_id
        if streams[access_id] >= MAX_STREAMS_PER_ACCESS:
            raise MCPError(
                types.INVALID_REQUEST, f"An access can have {MAX_STREAMS_PER_ACCESS} open streams."
            )
        # The acknowledgement lists only the notifications that this stream really sends.
        offered = params.notifications.model_copy(
            update={"prompts_list_changed": None, "resource_subscriptions": None}
        )
        streams[access_id] += 1
        try:
            async with anyio.create_task_group() as tasks:
                tasks.start_soon(self._watch, offered)
                result = await self._handler(context, params.model_copy(update={"notifications": offered}))
                tasks.cancel_scope.cancel()
        finally:
            streams[access_id] -= 1
        return result

    async def _watch(self, wanted: types.SubscriptionFilter) -> None:
        while actor := await self._next_look():
            before, after = self._lists(self._actor), self._lists(actor)
            self._actor = actor
            if wanted.tools_list_changed and before != after:
                await oauth.note_tools_listed(actor)
            for event in after:
                if before[event] != after[event]:
                    await self._bus.publish(event)
        self._handler.close()

    async def _next_look(self) -> Actor | None:
        """Wait, then load the actor again. Returns None to end the stream, on shutdown or lost access."""
        await anyio.sleep(POLL_SECONDS)
        try:
            return None if runtime().stopping else await query_inline(authenticate, token_in(self._headers))
        except Unauthorized:
            return None

    def _lists(self, actor: Actor) -> dict[ServerEvent, list[str]]:
        return {
            ToolsListChanged(): [tool.name for tool in listed_tools(actor, self._path)],
            ResourcesListChanged(): [
                each.name for each in all_resources() if each.is_listed(actor, self._path)
            ],
        }
