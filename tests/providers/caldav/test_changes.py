"""The index of a CalDAV calendar: listed once, then confirmed."""

import asyncio
import os
import re
import time
from datetime import UTC, datetime, timedelta

import pytest
import time_machine

from models.values.errors import ProviderError
from models.values.events import Window
from providers import index
from providers.caldav import reading
from tests.dav_servers import NAMESPACES, event_text
from tests.fixtures.loopback import Answer
from tests.providers.caldav.test_reading import MARCH, START, titles

TOO_LARGE = Answer(207, headers={"Content-Length": 2**30})


def fetched(proxy):
    """The names of the objects that were asked for, with `*` for all of a calendar."""
    bodies = [request.body.decode() for request in proxy.asked("REPORT")]
    names = [name for body in bodies for name in re.findall(r"([^/]+)</D:href>", body)]
    return sorted(names + ["*" for body in bodies if "calendar-query" in body])


def on_report(proxy, kind, rule):
    earlier = proxy.rule
    proxy.rule = lambda request, forward: (rule if kind.encode() in request.body else earlier)(
        request, forward
    )


def without(proxy, *properties):
    for name in properties:
        proxy.rewrite(rf"<((?:\w+:)?{name})>[^<]*</\1>", "")


def cut_short(answer, path):
    """Keep only the first object of a reply."""
    first, *rest = re.findall(rb"<response>.*?</response>", answer.body, re.DOTALL)
    note = f"<response><href>{path}</href><status>HTTP/1.1 507 Insufficient Storage</status></response>"
    if rest:
        answer.body = answer.body.replace(b"".join([first, *rest]), first + note.encode())
    return answer


ODDITIES = {
    "sync token": lambda proxy: None,
    "ctag only": lambda proxy: without(proxy, "sync-token"),
    "etags only": lambda proxy: without(proxy, "sync-token", "getctag"),
    "invalid token": lambda proxy: on_report(proxy, "sync-collection", lambda *_: Answer(403)),
    "no sync report": lambda proxy: on_report(proxy, "sync-collection", lambda *_: Answer(501)),
    "lost history": lambda proxy: on_report(
        proxy,
        "sync-collection",
        lambda *_: Answer(207, b'<multistatus xmlns="DAV:"><sync-token>1</sync-token></multistatus>'),
    ),
    "endlessly cut": lambda proxy: on_report(
        proxy,
        "sync-collection",
        lambda request, _: Answer(
            207,
            f'<multistatus xmlns="DAV:"><response><href>{request.path}</href><status>HTTP/1.1 507 Full'
            "</status></response><sync-token>1</sync-token></multistatus>".encode(),
        ),
    ),
    "token in seconds": lambda proxy: proxy.rewrite("(?<=<sync-token>)[^<]+", str(int(time.time()))),
}


@pytest.mark.parametrize("oddity", [*ODDITIES, "radicale"])
async def test_only_changed_objects_are_fetched_again(provider, work, ref, dav_proxy, oddity):
    if oddity != "radicale":
        dav_proxy.hide_radicale()
        ODDITIES[oddity](dav_proxy)
    for name in "abc":
        work.add(name, START, name=name, uid=name)
    assert await titles(provider, ref) == await titles(provider, ref) == ["a", "b", "c"]
    assert fetched(dav_proxy) == ["*"]
    work.add("changed", START, name="a", uid="a")
    work.add("new", START, name="d")
    work.delete("b")
    assert await titles(provider, ref) == await titles(provider, ref) == ["c", "changed", "new"]
    assert fetched(dav_proxy) == ["*", "a", "d"]


@pytest.mark.parametrize("server", ["xandikos", "cyrus", "sogo"])
async def test_changes_in_quick_succession_are_seen_on_real_servers(request, caldav_provider, server):
    login = request.getfixturevalue(server)
    provider, work = caldav_provider(login), login.default_calendar
    assert await titles(provider, work.url) == []
    for title in ("First", "Second", "Third"):
        work.add(title, START, name="a.ics", uid="a")
        assert await titles(provider, work.url) == [title]
    work.delete("a.ics")
    assert await titles(provider, work.url) == []


async def test_one_request_confirms_all_calendars_of_an_account(provider, radicale, dav_proxy):
    dav_proxy.hide_radicale()
    calendars = [radicale.calendar() for _ in range(3)]

    async def read_all():
        dav_proxy.seen.clear()
        return await asyncio.gather(*(titles(provider, dav_proxy.url + each.path) for each in calendars))

    await read_all()
    assert await read_all() == [[], [], []]
    assert [(request.method, request.path) for request in dav_proxy.seen] == [("PROPFIND", radicale.home)]
    calendars[1].add("New", START)
    assert await read_all() == [[], ["New"], []]
    assert {request.path for request in dav_proxy.seen} == {radicale.home, calendars[1].path}
    calendars[0].remove()
    with pytest.raises(ProviderError, match="no longer exists"):
        await read_all()


async def test_radicale_is_asked_for_changes_only_where_a_calendar_was_modified_lately(
    provider, radicale, dav_proxy
):
    calendars = [radicale.calendar() for _ in range(3)]

    async def read_all():
        dav_proxy.seen.clear()
        return await asyncio.gather(*(titles(provider, dav_proxy.url + each.path) for each in calendars))

    def modified(calendar, seconds_ago):
        folder, moment = radicale.server.collection_folder(calendar), time.time() - seconds_ago
        for path in (folder, *folder.iterdir()):
            os.utime(path, (moment, moment))

    for calendar in calendars:
        calendar.add("Old", START, name="a.ics", uid="a")
        modified(calendar, 3600)
    await read_all()
    await read_all()
    assert await read_all() == [["Old"]] * 3
    assert [(request.method, request.path) for request in dav_proxy.seen] == [("PROPFIND", radicale.home)]

    calendars[0].delete("a.ics")
    modified_at = time.time()
    for title in ("First", "Second"):
        calendars[1].add(title, START, name="a.ics", uid="a")
        modified(calendars[1], time.time() - modified_at)
        assert await read_all() == [[], [title], ["Old"]]
        assert calendars[2].path not in {request.path for request in dav_proxy.seen}

    modified(calendars[1], 600)
    await read_all()
    assert len([request for request in dav_proxy.seen if request.path == calendars[1].path]) == 1


async def test_a_list_of_changes_that_comes_in_parts_is_followed_to_its_end(provider, work, ref, dav_proxy):
    def in_two_parts(request, forward):
        if b">rest<" in request.body:
            return whole.pop()
        whole.append(forward(request))
        part = cut_short(forward(request), work.path)
        part.body = re.sub(rb"(?<=<sync-token>)[^<]+", b"rest", part.body)
        return part

    whole = []
    dav_proxy.hide_radicale()
    assert await titles(provider, ref) == []
    for title in "abc":
        work.add(title, START)
    on_report(dav_proxy, "sync-collection", in_two_parts)
    assert await titles(provider, ref) == ["a", "b", "c"]
    assert whole == []


@pytest.mark.parametrize("kind", ["calendar-query", "calendar-"])
async def test_objects_that_come_cut_short_are_fetched_in_parts(provider, work, ref, dav_proxy, kind):
    for title in "abc":
        work.add(title, START)
    on_report(dav_proxy, kind, lambda request, forward: cut_short(forward(request), work.path))
    assert await titles(provider, ref) == ["a", "b", "c"]


@pytest.mark.parametrize("refusal", [Answer(400), Answer(500), TOO_LARGE])
async def test_a_calendar_that_cannot_be_listed_at_once_is_still_read(
    provider, work, ref, dav_proxy, refusal
):
    work.add("March", START)
    on_report(dav_proxy, "calendar-query", lambda *_: refusal)
    assert await titles(provider, ref) == ["March"]


async def test_a_cut_list_of_etags_is_a_failure(provider, work, ref, dav_proxy):
    work.add("March", START)
    dav_proxy.on("REPORT", lambda *_: Answer(403))
    on_report(dav_proxy, "<D:getetag/></D:prop></D:propfind>", lambda r, go: cut_short(go(r), work.path))
    with pytest.raises(ProviderError, match="short"):
        await provider.read(ref, MARCH)


@pytest.mark.parametrize("status", [400, 413])
async def test_a_batch_that_the_server_finds_too_large_is_fetched_in_parts(
    provider, work, ref, dav_proxy, status
):
    def one_at_most(request, forward):
        return Answer(status) if request.body.count(b"</D:href>") > 1 else forward(request)

    for name in "abc":
        work.add(name, START, name=name)
    on_report(dav_proxy, "calendar-query", lambda *_: Answer(status))
    on_report(dav_proxy, "calendar-multiget", one_at_most)
    assert await titles(provider, ref) == ["a", "b", "c"]


async def test_an_interrupted_load_goes_on_where_it_stopped(provider, work, ref, dav_proxy, monkeypatch):
    monkeypatch.setattr(reading, "MULTIGET_SIZE", 1)
    for name in "abc":
        work.add(name, START, name=name)
    replies = iter([None, Answer(503), None, None])
    on_report(dav_proxy, "calendar-query", lambda *_: TOO_LARGE)
    on_report(dav_proxy, "calendar-multiget", lambda request, forward: next(replies) or forward(request))
    with pytest.raises(ProviderError, match="503"):
        await provider.read(ref, MARCH)
    assert await titles(provider, ref) == ["a", "b", "c"]


async def test_the_least_recently_used_calendar_is_dropped_first(provider, radicale, dav_proxy, monkeypatch):
    monkeypatch.setattr(index, "MAX_INDEXED_BYTES", 60_000)
    paths = {}
    for name in "abc":
        calendar = radicale.calendar()
        calendar.add(name, START, description="x" * 10_000)
        paths[name] = calendar.path
    for name in "abacab":
        assert await titles(provider, dav_proxy.url + paths[name]) == [name]
    listed = [request.path for request in dav_proxy.seen if b"calendar-query" in request.body]
    assert listed == [paths[name] for name in "abcb"]


async def test_a_calendar_too_large_to_hold_is_read_whole_or_refused(
    provider, work, ref, dav_proxy, monkeypatch
):
    monkeypatch.setattr(index, "MAX_INDEXED_BYTES", 4000)
    work.add("Long", START, description="x" * 4000)
    assert await titles(provider, ref) == await titles(provider, ref) == ["Long"]
    on_report(dav_proxy, "calendar-query", lambda *_: TOO_LARGE)
    with time_machine.travel(timedelta(days=2)):
        for _ in range(2):
            with pytest.raises(ProviderError, match="too large"):
                await provider.read(ref, MARCH)
    assert len(fetched(dav_proxy)) == 4
    # The clock has been set back, which must not make the refusal last for days.
    with pytest.raises(ProviderError, match="too large"):
        await provider.read(ref, MARCH)
    assert len(fetched(dav_proxy)) > 4


async def test_a_first_date_moved_before_its_series_is_found_although_sabre_would_not(
    provider, work, ref, dav_proxy
):
    friday, tuesday = datetime(2027, 3, 12, 9, tzinfo=UTC), datetime(2027, 3, 9, 9, tzinfo=UTC)
    moved = event_text("Moved", tuesday, uid="a", lines=["RECURRENCE-ID:20270312T090000Z"])
    series = event_text("Weekly", friday, uid="a", lines=["RRULE:FREQ=WEEKLY"])
    work.put(series.removesuffix("END:VCALENDAR\r\n") + moved[moved.index("BEGIN:VEVENT") :])
    dav_proxy.play_sabre()
    search = (
        f"<C:calendar-query {NAMESPACES}><prop><C:calendar-data/></prop><C:filter>"
        '<C:comp-filter name="VCALENDAR"><C:comp-filter name="VEVENT">'
        '<C:time-range start="20270309T000000Z" end="20270310T000000Z"/>'
        "</C:comp-filter></C:comp-filter></C:filter></C:calendar-query>"
    )
    login = work.user.username, work.user.password
    assert "Moved" in work.user.request("REPORT", work.path, search).text
    reply = await asyncio.to_thread(work.user.server.http.request, "REPORT", ref, content=search, auth=login)
    assert (reply.status_code, "Moved" in reply.text) == (207, False)
    assert await titles(provider, ref, Window(tuesday, tuesday + timedelta(hours=8))) == ["Moved"]


async def test_a_read_is_repeated_once_after_a_dropped_connection(provider, work, ref, dav_proxy):
    work.add("March", START)
    dav_proxy.on("REPORT", lambda r, forward: forward(r) if len(dav_proxy.asked("REPORT")) > 1 else None)
    assert await titles(provider, ref) == ["March"]
    dav_proxy.on("REPORT", lambda *_: None)
    with pytest.raises(ProviderError, match="broke off"):
        await provider.read(ref, MARCH)
    assert len(dav_proxy.asked("REPORT")) == 4


@pytest.mark.parametrize("name", ["a%2Fb.ics", "a%2540b.ics", "caf%E9.ics", "a%3Ab%3F%23.ics"])
async def test_an_escaped_name_stays_the_objects_ref(provider, work, ref, dav_proxy, name):
    work.add("Odd", START, name="plain.ics")
    dav_proxy.rewrite("plain.ics", name)
    assert [found.ref for found in (await provider.read(ref, MARCH)).occurrences] == [name]


async def test_a_large_radicale_calendar_gets_its_token_after_the_first_answer(
    provider, work, ref, dav_proxy, monkeypatch
):
    monkeypatch.setattr(reading, "_WORTH_A_TOKEN", 1)
    work.add("March", START)
    await provider.read(ref, MARCH)
    await asyncio.gather(*provider._session._background)
    dav_proxy.seen.clear()
    assert await titles(provider, ref) == ["March"]
    assert [b"radicale.org/ns/sync/" in request.body for request in dav_proxy.asked("REPORT")] == [True]


async def test_no_token_is_asked_for_while_another_calendar_is_being_listed(
    radicale, provider, work, ref, dav_proxy, monkeypatch
):
    def slowly(request, forward):
        if b"calendar-query" in request.body and listed:
            before = len(dav_proxy.seen)
            time.sleep(1.5)
            meanwhile.append(dav_proxy.seen[before:])
        listed.append(request)
        return forward(request)

    monkeypatch.setattr(reading, "_WORTH_A_TOKEN", 1)
    home, listed, meanwhile = radicale.calendar("Home"), [], []
    for calendar in (work, home):
        calendar.add("March", START)
    dav_proxy.on("REPORT", slowly)
    await asyncio.gather(provider.read(ref, MARCH), provider.read(dav_proxy.url + home.path, MARCH))
    await asyncio.gather(*provider._session._background)
    assert meanwhile == [[]]
    assert sum(b"sync-collection" in request.body for request in listed) == 2


@pytest.mark.parametrize("is_listed", [False, True])
async def test_a_change_during_a_listing_that_is_undone_later_is_not_kept(
    provider, work, ref, dav_proxy, is_listed
):
    def tag(_):
        """It depends on the content alone, like Xandikos' token, so an undo brings back the old one."""
        return str(len(list(work.user.server.collection_folder(work).glob("*.ics"))))

    def after_adding(request, forward):
        if b"getetag" in request.body and not added:
            added.append(work.add("Undone", START, name="undone.ics"))
        return earlier(request, forward)

    dav_proxy.hide_radicale()
    without(dav_proxy, "sync-token")
    dav_proxy.rewrite("(?<=getctag>)[^<]+(?=</)", tag)
    if is_listed:
        assert await titles(provider, ref) == []
    work.add("Kept", START, name="kept.ics")
    added, earlier, dav_proxy.rule = [], dav_proxy.rule, after_adding
    assert await titles(provider, ref) == ["Kept", "Undone"]
    work.delete("undone.ics")
    assert await titles(provider, ref) == ["Kept"]


@pytest.mark.parametrize("is_deleted", [False, True])
async def test_a_listed_object_that_is_not_found_is_reported_unless_it_was_deleted(
    provider, work, ref, dav_proxy, is_deleted
):
    def not_found(request, forward):
        if is_deleted:
            work.delete("new.ics")
        missing = (
            f"<response><href>{work.path}new.ics</href><status>HTTP/1.1 404 Not Found</status></response>"
        )
        return Answer(207, f'<multistatus xmlns="DAV:">{missing}</multistatus>'.encode())

    assert await titles(provider, ref) == []
    work.add("New", START, name="new.ics")
    on_report(dav_proxy, "calendar-multiget", not_found)
    assert (await provider.read(ref, MARCH)).problems == ([] if is_deleted else [reading.WITHHELD])
