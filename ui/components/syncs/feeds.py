"""The list of published feeds."""

from functools import partial

from nicegui import ui

from models.values.grants import Level
from services import feeds
from services.feeds import FeedView
from ui.components import (
    Dialog,
    FormDialog,
    ListRow,
    Live,
    Page,
    Section,
    badge,
    button,
    confirm,
    copy_field,
    more_menu,
    muted,
    rows,
    toast,
)
from ui.components.syncs.editor import LEVELS, level_field


class Feeds:
    def __init__(self, page: Page) -> None:
        self._page = page
        self.listing = Live(lambda: page.read(feeds.list_feeds), self._draw)

    def _draw(self, published: list[FeedView]) -> None:
        with Section(
            "Published feeds", "Secret addresses that other calendar apps can subscribe to."
        ) as section:
            with section.actions:
                button("Publish a feed", self._publish, icon="rss_feed")
            if not published:
                muted("Nothing is published.")
                return
            with rows():
                for feed in published:
                    self._draw_feed(feed)

    def _draw_feed(self, feed: FeedView) -> None:
        names = ", ".join(calendar.name for calendar in feed.calendars) or "Its calendars were removed"
        at = feed.last_fetched_at
        with ListRow(
            feed.name, f"{names} · {f'Last fetched: {self._page.when(at)}' if at else 'Never fetched'}"
        ) as row:
            actions = {"New address": self._renew, "Revoke": self._revoke}
            more_menu(f"More for {feed.name}", {text: partial(act, feed) for text, act in actions.items()})
        with row.badges:
            badge(LEVELS[feed.level])

    async def _publish(self) -> None:
        calendars = await self._page.read(lambda _, actor: actor.calendars.values())
        own = {each.id: each.name for each in calendars if each.permission == "owner"}
        with FormDialog(
            "Publish a feed", "Anyone who has its address can read it.", submit="Publish"
        ) as form:
            name = ui.input("Name").props('autofocus hint="Subscribers see this name"')
            chosen = ui.select(own, label="Calendars", multiple=True, value=[])
            level = level_field("The feed shows", Level.BUSY)
            muted("Private events always show as busy. Guests are never published.")
        await self._show(
            await form.ask(
                lambda: self._page.write(feeds.publish, name.value, chosen.value, Level(level.value))
            )
        )

    async def _renew(self, feed: FeedView) -> None:
        text = "The present address stops working, and everyone has to subscribe again."
        if await confirm(f"Give {feed.name} a new address?", text, action="Replace address"):
            await self._show(await self._page.write(feeds.renew_address, feed.id))

    async def _revoke(self, feed: FeedView) -> None:
        text = "Its address stops working at once. Subscribers may keep what they already fetched."
        if await confirm(f"Revoke {feed.name}?", text, action="Revoke feed"):
            await self._page.write(feeds.revoke, feed.id)
            await self.listing.refresh()
            toast("Feed revoked")

    async def _show(self, address: str | None) -> None:
        if address:
            await self.listing.refresh()
            text = "Copy it now; it is not shown again. In a calendar app, subscribe to it by address."
            with Dialog("The feed's address", text) as dialog:
                copy_field("Address", address)
            await dialog.show()
