"""What each tool says when a provider fails. tests/providers has the causes, one by one."""

from dataclasses import replace

import pytest

from services.events.read import cache
from tests.fixtures.calendars import at, days, tomorrow_at
from tests.fixtures.loopback import Answer
from tests.fixtures.tasks import titles

SPAN = {"start": at(2, 14).isoformat(), "end": at(2, 15).isoformat()}


def _halved(answer, *, admitted):
    length = {} if admitted else {"Content-Length": len(answer.body), "Connection": "close"}
    return Answer(answer.status, answer.body[: len(answer.body) // 2], answer.headers | length)


FAILURES = {
    "error": lambda request, forward: Answer(500, b"Traceback: secret"),
    "junk": lambda request, forward: Answer(207, b"\xff\x00<secret" * 50),
    "hang-up": lambda request, forward: None,
    "half a document": lambda request, forward: _halved(forward(request), admitted=True),
    "half a transfer": lambda request, forward: _halved(forward(request), admitted=False),
}


@pytest.fixture
def remote(radicale):
    made = radicale.calendar("Office")
    made.add("Review", tomorrow_at(9), rrule={"FREQ": "DAILY", "COUNT": 4})
    return made


@pytest.fixture
async def claude(assistant, remote, radicale, connect_dav, dav_proxy):
    office = (await connect_dav(radicale, dav_proxy.url))["Office"]
    return assistant(office.shared("full+manage"), allow=["planning", "profile", "tasks"])


async def events_of(claude):
    answer = await claude.call("get_availability", **days())
    assert answer["complete"]
    return answer["events"]


@pytest.mark.parametrize("failure", [*FAILURES, "stall"])
async def test_no_tool_takes_a_failed_read_for_free_time(claude, dav_proxy, serve, monkeypatch, failure):
    primecal = replace(claude, url=claude.url.replace("/mcp", "/api/mcp"))
    task = await claude.call("primecal_tasks_create", title="Report")
    dav_proxy.on("REPORT", FAILURES.get(failure, lambda request, forward: serve.stall()))
    if failure == "stall":
        monkeypatch.setattr(cache, "READ_DEADLINE_SECONDS", 0.05)
        monkeypatch.setattr(cache, "FAILING_DEADLINE_SECONDS", 0.05)

    answers = [
        await claude.call("get_availability", **days()),
        await claude.call("search_events", query="Review"),
        await claude.call("find_free_time", duration_minutes=30, **days()),
        await claude.call("primecal_context_snapshot"),
    ]
    refusals = [
        await primecal.error("primecal_calendars_events_list", **days()),
        await claude.error("primecal_tasks_auto_schedule", taskId=task["id"]),
    ]

    assert [answer["complete"] for answer in answers] == [False] * 4
    assert [(each["type"], each["retriable"]) for each in refusals] == [
        ("http_error", True),
        ("conflict", True),
    ]
    assert "secret" not in str([answers, refusals])


@pytest.mark.parametrize("failure", ["error", "hang-up"])
async def test_a_failed_write_is_the_providers_error_and_changes_nothing(claude, dav_proxy, failure):
    before = await events_of(claude)
    target = {"event_id": before[1]["event_id"], "scope": "series"}
    for method in ("PUT", "DELETE"):
        dav_proxy.on(method, FAILURES[failure])

    refusals = [
        await claude.error("create_event", title="New", **SPAN),
        await claude.error("update_event", title="Changed", **target),
        await claude.error("delete_event", **target),
    ]

    assert [each["type"] for each in refusals] == ["http_error"] * 3
    assert await events_of(claude) == before


@pytest.mark.parametrize("is_stored", [False, True], ids=["refused", "stored all the same"])
@pytest.mark.parametrize("step", [1, 2])
async def test_an_error_halfway_through_splitting_a_series_loses_no_date(claude, dav_proxy, step, is_stored):
    before = await events_of(claude)

    def fail_once(request, forward):
        if len(dav_proxy.asked("PUT")) != step:
            return forward(request)
        if is_stored:
            forward(request)
        return Answer(500)

    dav_proxy.on("PUT", fail_once)
    result = await claude.result(
        "update_event", event_id=before[2]["event_id"], scope="following", title="New"
    )

    after = await events_of(claude)
    assert {event["start"] for event in after} == {event["start"] for event in before}
    if result.is_error:
        assert result.structured_content["error"]["type"] == "http_error"
    if not is_stored:
        assert (result.is_error, titles(after)) == (True, ["Review"] * 4)
