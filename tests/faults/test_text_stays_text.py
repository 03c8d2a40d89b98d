"""Markup, formulas and line breaks, from every text field to each place that shows it."""

import csv
import io
import re
from datetime import timedelta

import sqlalchemy as sa
import time_machine
from icalendar import Calendar
from nicegui import Client
from playwright.async_api import expect

from models.system.database import transaction
from models.values.clock import now
from models.values.grants import Level
from services import groups, organisations
from services.automation import Action
from services.feeds.addresses import publish
from tests.every_table import tables
from tests.faults.whole_product import assistants_for_every_tool, demo_with_key
from tests.fixtures.browser import load, ready, sign_in_cookie
from tests.fixtures.calendars import at, days, tomorrow_at
from tests.fixtures.reservations import Venue

MARKUP = """"'`${x}</script><i id=injected>{{x.y}}"""
BREAKS = "a;b,c\\n\r\nBcc: x@example.org\rEND:VEVENT\nX-INJECTED:1\x0b\x85\u2028."
FORMULA = "=1+1;@A1\n-2"

SPAN = {"start": at(0, 22).isoformat(), "end": at(0, 23).isoformat()}
_TYPED = re.compile(r"(^|_)(name|title|description|body|notes?|message|place|category|phone|reason|text)$")


def put_into_every_typed_column(text):
    """Past the services' cleaning, and into the columns of later features too."""
    with transaction() as db:
        for table in tables():
            for column in table.c:
                stored = getattr(column.type, "impl", column.type)
                plain = isinstance(stored, sa.String) and type(column.type).__name__ != "Encrypted"
                if plain and _TYPED.search(column.name):
                    marked = sa.func.coalesce(column, "").concat(text)
                    db.connection().execute(table.update().values({column: marked}))


async def test_markup_stays_text_on_every_page(server, new_page, run_jobs):
    owner, key = await demo_with_key()
    free, _, supervised, _ = assistants_for_every_tool(server.url, owner, key)
    texts = dict.fromkeys(("title", "location", "description"), MARKUP)
    calendar_id = (await free.call("list_calendars"))["calendars"][0]["calendar_id"]
    event = await free.call("create_event", calendar_id=calendar_id, **texts, **SPAN)
    await supervised.call("update_event", event_id=event["event_id"], title=f"Held {MARKUP}")
    await free.call("send_feedback", message=MARKUP, category="bug")
    put_into_every_typed_column(MARKUP)
    page = await new_page(owner)
    showing = {"/today", "/tasks", "/approvals", "/audit", "/groups/1", "/book/riverside-pool"}
    paths = {re.sub(r"\{.*?\}", "1", path) for path in Client.page_routes.values()}

    for path in sorted(paths | showing | {"/book/riverside-pool/1"}):
        assert (await load(page, path)).status < 500, path
        await ready(page)
        if path in showing:
            # Calendars are drawn after the page is ready.
            await expect(page.locator("body")).to_contain_text(MARKUP, use_inner_text=True)
        assert await page.locator("#injected").count() == 0, path


def events_in(text):
    """Fails if any text has become a line of its own."""
    assert not re.search(r"[\r\n](Bcc|X-INJECTED)|\r(?!\n)|[\0-\x08\x0b\x0c]", text)
    return Calendar.from_ical(text).walk("VEVENT")


async def test_line_breaks_add_nothing_to_a_calendar_file(
    assistant, user, work, visitor, radicale, connect_dav
):
    remote = radicale.calendar("Office")
    office = (await connect_dav(radicale))["Office"]
    claude = assistant(work.shared("full+manage"), office.shared("full+manage"), allow=["tasks"])
    texts = dict.fromkeys(("title", "location", "description"), BREAKS + MARKUP)
    for calendar in (work, office):
        made = await claude.call("create_event", calendar_id=calendar.id, **texts, **SPAN)
        await claude.call("update_event", event_id=made["event_id"], append_description=BREAKS)
    task = dict.fromkeys(("title", "body", "place"), BREAKS)
    await claude.call("primecal_tasks_create", scheduledStart=SPAN["start"], scheduledEnd=SPAN["end"], **task)
    actor = user.actor
    with transaction() as db:
        address = publish(db, actor, BREAKS, actor.calendars, Level.FULL)

    assert len(events_in(work.text())) == len(remote.titles()) == 1
    published = events_in((await visitor.get(address)).text)
    assert ["Bcc: x@example.org" in event["SUMMARY"] for event in published] == [True] * 3
    shown = (await claude.call("get_availability", **days()))["events"]
    assert [event["title"].endswith(MARKUP) for event in shown] == [True] * 2


async def test_line_breaks_add_no_header_or_recipient_to_a_mail(
    assistant, user, work, make_rule, visitor, mails, run_jobs
):
    actor, venue = user.actor, Venue(user, BREAKS)
    venue.publish()
    await visitor.book(venue, venue.offer(BREAKS, description=BREAKS + MARKUP), at(2, 9), name=BREAKS)
    venue.do(organisations.members.invite, "staff@example.org", "member")
    with transaction() as db:
        group = groups.create_group(db, actor, BREAKS)
        groups.invite(db, actor, group.id, "guest@example.org", BREAKS + MARKUP)
    make_rule("created", [work], Action(kind="notify", by_mail=True, text="{{event.title}}"), name=BREAKS)
    await run_jobs()
    claude, due = assistant(work.shared("title+create"), allow=["tasks"]), now() + timedelta(minutes=5)
    await claude.call(
        "create_event", title=BREAKS, start=tomorrow_at(9).isoformat(), end=tomorrow_at(10).isoformat()
    )
    await claude.call("primecal_reminders_create", title=BREAKS, note=BREAKS, remindAt=due.isoformat())
    with time_machine.travel(due + timedelta(minutes=1)):
        received = await mails()

    names = sorted(address.partition("@")[0] for mail in received for address in mail.recipients)
    assert names == ["ada", "ada", "grace", "guest", "staff"]
    for mail in received:
        assert "Bcc: x@example.org" in mail["Subject"]
        assert not {"Bcc", "END", "X-INJECTED"} & set(mail.keys())
        assert mail.get_body().get_content_type() == "text/plain"
    [attached] = (part for mail in received for part in mail.iter_attachments())
    assert len(events_in(attached.get_content())) == 1


async def test_no_cell_of_the_audit_export_is_a_formula(assistant, make_calendar, user, visitor):
    await assistant(make_calendar(FORMULA).shared("busy"), name=FORMULA).call("get_availability", **days())
    visitor.http.cookies.update(sign_in_cookie(user))
    text = (await visitor.get("/audit.csv")).text

    assert text.count("1+1") >= 2
    for delimiter in ",;":
        cells = [cell for row in csv.reader(io.StringIO(text), delimiter=delimiter) for cell in row]
        assert not [cell for cell in cells if cell.lstrip(' "').startswith(("=", "+", "-", "@"))]
