from datetime import UTC, datetime, timedelta
from uuid import uuid4

import pytest

from models.values.errors import Conflict, Forbidden, Invalid, ProviderError
from models.values.events import EventChange, EventDraft, EventRef, Scope, Window
from tests.fixtures.loopback import Answer

START = datetime(2027, 3, 1, 9, tzinfo=UTC)
MARCH = Window(datetime(2027, 3, 1, tzinfo=UTC), datetime(2027, 4, 1, tzinfo=UTC))
DRAFT = EventDraft(title="Dentist", start=START, end=START + timedelta(hours=1))


async def only_event(provider, ref):
    (found,) = (await provider.read(ref, MARCH)).occurrences
    return await provider.get(ref, EventRef(found.ref))


async def rename(provider, ref, title="Renamed"):
    found = await only_event(provider, ref)
    return await provider.update(ref, EventRef(found.ref), EventChange(title=title), Scope.SERIES, found.etag)


async def delete(provider, ref):
    found = await only_event(provider, ref)
    return await provider.delete(ref, EventRef(found.ref), Scope.SERIES, found.etag)


def cites(status, rule):
    return Answer(
        status, f'<error xmlns="DAV:"><{rule} xmlns="urn:ietf:params:xml:ns:caldav"/></error>'.encode()
    )


async def test_a_rename_keeps_guests_answers_colour_alarms_and_unknown_properties(
    provider, work, ref, radicale
):
    lines = [f"ORGANIZER:mailto:{radicale.email}", "COLOR:tomato", "X-APP;X-A=b:kept", "CLASS:PRIVATE"]
    lines += [f"ATTENDEE;CN={name};PARTSTAT=ACCEPTED:mailto:{name}@example.org" for name in ("ada", "bo")]
    lines += ["BEGIN:VALARM", "ACTION:DISPLAY", "DESCRIPTION:Soon", "TRIGGER:-PT5M", "END:VALARM"]
    name = work.add("Planning", START, lines=lines)
    before = set(work.text(name).splitlines())
    assert not (await rename(provider, ref)).guests_notified
    lost = {line.split(":")[0] for line in before - set(work.text(name).splitlines())}
    assert lost - {"DTSTAMP"} == {"SUMMARY"}


@pytest.mark.parametrize(("method", "write"), [("PUT", rename), ("DELETE", delete)])
async def test_an_edit_made_just_before_ours_survives(provider, work, ref, dav_proxy, method, write):
    work.add("Original", START, name="a.ics", uid="a")
    dav_proxy.on(method, lambda r, forward: work.add("Theirs", START, name="a.ics", uid="a") and forward(r))
    with pytest.raises(Conflict):
        await write(provider, ref)
    assert work.titles() == ["Theirs"]


async def test_writes_are_conditional_and_go_by_href_without_a_search(provider, work, ref, dav_proxy):
    dav_proxy.on("REPORT", lambda *_: Answer(412))
    target = EventRef((await provider.create(ref, DRAFT, uuid4().hex)).occurrence.ref)
    await provider.update(ref, target, EventChange(title="Renamed"), Scope.SERIES, None)
    assert work.titles() == ["Renamed"]
    await provider.delete(ref, target, Scope.SERIES, None)
    assert work.titles() == []
    created, updated = dav_proxy.asked("PUT")
    assert created.headers["If-None-Match"] == "*"
    assert all(x.headers["If-Match"].startswith('"') for x in (updated, *dav_proxy.asked("DELETE")))


@pytest.mark.parametrize("name", ["a@b=c.ics", "a b+ü.ics", "x%40y.ics"])
async def test_events_with_odd_names_are_read_changed_and_deleted(provider, work, ref, dav_proxy, name):
    work.add("Odd", START, name=name, uid="a/b@c")
    first = await only_event(provider, ref)
    dav_proxy.rewrite("%40", "@")
    dav_proxy.rewrite("%3D", "%3d")
    assert (await rename(provider, ref)).occurrence.ref == first.ref
    assert (list(work.objects()), work.titles()) == ([name], ["Renamed"])
    await delete(provider, ref)
    assert work.titles() == []


@pytest.mark.parametrize("spoil", [lambda etag: {}, lambda etag: {"etag": f"W/{etag}"}])
async def test_a_missing_or_weakened_etag_header_still_protects_a_write(
    provider, work, ref, dav_proxy, spoil
):
    def spoilt(request, forward):
        answer = forward(request)
        answer.headers |= spoil(answer.headers.pop("etag"))
        return answer

    work.add("Dentist", START)
    dav_proxy.on("GET", spoilt)
    await rename(provider, ref)
    assert work.titles() == ["Renamed"]
    assert dav_proxy.asked("PUT")[0].headers["If-Match"]


async def test_the_answer_is_what_the_server_stored(provider, ref, dav_proxy):
    def shortening(request, forward):
        request.body = request.body.replace(b"Dentist", b"Dent")
        return forward(request)

    dav_proxy.on("PUT", shortening)
    assert (await provider.create(ref, DRAFT, uuid4().hex)).occurrence.title == "Dent"


async def test_a_confirmed_write_is_no_failure_when_reading_it_back_fails(provider, work, ref, dav_proxy):
    dav_proxy.on("GET", lambda request, forward: Answer(500) if dav_proxy.asked("PUT") else forward(request))
    assert (await provider.create(ref, DRAFT, uuid4().hex)).occurrence.title == "Dentist"
    assert work.titles() == ["Dentist"]


@pytest.mark.parametrize("answer", [None, Answer(504)])
async def test_a_write_whose_reply_is_lost_is_never_repeated(provider, work, ref, dav_proxy, answer):
    for method in ("PUT", "DELETE"):
        dav_proxy.on(method, lambda request, forward: forward(request) and answer)
    assert (await provider.create(ref, DRAFT, uuid4().hex)).occurrence.title == "Dentist"
    with pytest.raises(ProviderError, match="may or may not") as caught:
        await rename(provider, ref)
    assert not caught.value.retriable
    await delete(provider, ref)
    assert (len(dav_proxy.asked("PUT")), len(dav_proxy.asked("DELETE")), work.titles()) == (2, 1, [])


@pytest.mark.parametrize(
    ("answer", "error", "cause"),
    [
        (Answer(403), Forbidden, "does not allow"),
        (cites(403, "max-resource-size"), Invalid, "max-resource-size"),
        (cites(409, "no-uid-conflict"), Conflict, "same UID"),
        (Answer(507), ProviderError, "size limit"),
        (Answer(200, b"<!doctype html><HTML>Sign in"), ProviderError, "did not confirm"),
    ],
)
async def test_a_refused_write_names_its_cause(provider, ref, dav_proxy, answer, error, cause):
    dav_proxy.on("PUT", lambda *_: answer)
    with pytest.raises(error, match=cause):
        await provider.create(ref, DRAFT, uuid4().hex)
