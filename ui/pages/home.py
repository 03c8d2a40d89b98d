"""The home page: three steps for a new user, and afterwards an overview."""

from collections import defaultdict
from collections.abc import Mapping, Sequence
from datetime import date, timedelta
from typing import NamedTuple

from nicegui import html, ui

from models.system.database import Db
from models.values.actor import AccessibleCalendar, Actor
from models.values.text import counted
from services.access import consent
from services.audit import AuditFilter, Entry, browsing
from services.audit.browsing import DayCount
from services.events import approval_list, today
from ui.components import (
    Live,
    Nav,
    Page,
    Section,
    box,
    callout,
    card,
    copy_field,
    icon,
    link_button,
    muted,
    page_header,
    rows,
    shell_page,
    stylesheet,
)
from ui.components.assistants.overview import assistant_row, has_expired
from ui.components.audit.entries import add_audit_styles, calls_chart, entry_table
from ui.components.grants.wording import listing

CHART_DAYS = 14
RECENT_ENTRIES = 5


class _State(NamedTuple):
    calendars: Mapping[int, AccessibleCalendar]
    accesses: list[consent.AccessSummary]
    recent: list[Entry]
    waiting: int
    today: date
    counts: Sequence[DayCount] = ()

    @property
    def sharing(self) -> dict[int, set[int]]:
        """By access id, the calendars of each assistant that has some and has not expired."""
        return {
            found.access.id: shared
            for found in self.accesses
            if (shared := self.calendars.keys() & found.access.grants.calendars)
            and not has_expired(found.access)
        }

    @property
    def steps_done(self) -> tuple[bool, bool, bool]:
        return (
            any(not calendar.shows_tasks for calendar in self.calendars.values()),
            bool(self.sharing),
            any(found.last_used_at for found in self.accesses),
        )


def _state(db: Db, actor: Actor) -> _State:
    """It lacks the counts, which are slow to read, and change only with the latest entries or the day."""
    recent = browsing.list_entries(db, actor, AuditFilter(), limit=RECENT_ENTRIES)
    waiting = len({item.request_id for item in approval_list.list_approvals(db, actor) if item.difference})
    return _State(actor.collections, consent.list_accesses(db, actor), recent, waiting, today(actor))


def _with_counts(db: Db, actor: Actor) -> _State:
    days = [today(actor) - timedelta(days=back) for back in reversed(range(CHART_DAYS))]
    return _state(db, actor)._replace(counts=browsing.calls_per_day(db, actor, AuditFilter(), days))


@shell_page("/", "Home", nav=Nav("Start", 10, "home"))
async def home_page(page: Page) -> None:
    def draw(state: _State) -> None:
        (_draw_overview if state.steps_done[-1] else _draw_steps)(page, state)

    add_audit_styles()
    stylesheet("home")
    await Live(lambda: page.read(_with_counts), draw, watch=lambda: page.read(_state)).refresh()


def _draw_steps(page: Page, state: _State) -> None:
    page_header(
        f"Welcome, {page.user.name}", "Three steps let an assistant work with your calendars, on your terms."
    )
    _draw_attention(state)
    done = state.steps_done
    current = done.index(False)
    steps = (
        (
            "Connect a calendar",
            "From iCloud, Google, Microsoft, Nextcloud or a feed. Or start one in Kalends.",
        ),
        (
            "Share it with an assistant",
            "You choose for each calendar: only when you are busy, titles, or all details.",
        ),
        ("Try it", "Ask your assistant about your week. Each of its calls shows up in the audit log."),
    )
    with card(), html.ol().classes("k-steps"):
        for number, (title, text) in enumerate(steps):
            with html.li().classes("k-done" if done[number] else "") as step:
                with box("k-step-mark"):
                    if done[number]:
                        icon("check").props("role=img aria-label=Done aria-hidden=false")
                    else:
                        ui.label(str(number + 1))
                with box("k-grow"):
                    html.h2(title)
                    muted(text)
                    if number == current:
                        step.props("aria-current=step")
                        _draw_next_step(number, state)


def _draw_next_step(number: int, state: _State) -> None:
    with box("k-actions mt-3"):
        if number == 0:
            link_button("Connect a calendar", "/calendars?next=/", kind="primary")
        elif number == 1 and state.accesses:
            latest = state.accesses[-1]
            link_button(f"Choose what {latest.label} sees", f"/assistants/{latest.access.id}", kind="primary")
            link_button("Connect another assistant", "/connect")
        elif number == 1:
            link_button("Connect an assistant", "/connect", kind="primary")
            link_button("Add one with a key", "/assistants/new")
        else:
            copy_field("Ask it", "When am I free for an hour this week?")
            ui.spinner()
            muted("Waiting for its first call")
            link_button("Set-up help", "/connect")


def _draw_attention(state: _State) -> None:
    if state.waiting:
        with callout(f"You have {counted(state.waiting, 'change')} to approve."):
            link_button("Review", "/approvals")
    unreadable = defaultdict[str, list[str]](list)
    for calendar in state.calendars.values():
        if problem := calendar.account_problem or calendar.problem:
            unreadable[problem].append(calendar.label)
    for problem, labels in unreadable.items():
        with callout(f"{listing(labels)} cannot be read. {problem}", "warn"):
            link_button("Open calendars", "/calendars")


def _draw_overview(page: Page, state: _State) -> None:
    shared = {each for calendar_ids in state.sharing.values() for each in calendar_ids}
    calendar_ids = {each.id for each in state.calendars.values() if not each.is_task_list}
    share = f"{len(shared & calendar_ids)} of {counted(len(calendar_ids), 'calendar')}"
    text = f"You share {share} with {counted(len(state.sharing), 'assistant')}."
    page_header(f"Hello, {page.user.name}", text if shared else "You share no calendar with an assistant.")
    _draw_attention(state)
    with Section("Assistants") as assistants, rows():
        for found in state.accesses:
            assistant_row(found, state.calendars)
    with assistants.actions:
        link_button("Add", "/connect", kind="quiet", icon="add")
    calls = counted(sum(count.calls for count in state.counts), "call")
    with Section("Activity", f"{calls} in the last {CHART_DAYS} days") as activity:
        calls_chart(page, state.counts, lambda day: page.go_to(f"/audit?first_day={day}&last_day={day}"))
        entry_table(
            page, state.recent, state.calendars, {each.access.id: each.label for each in state.accesses}
        )
    with activity.actions:
        link_button("Audit log", "/audit", kind="quiet", icon="history")
