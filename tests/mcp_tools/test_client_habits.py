"""What clients add to a call, and their models cannot leave out."""

import pytest

from tests.fixtures.calendars import days, events, tomorrow_at

GEMINI_CLI = {"wait_for_previous": True}
N8N = {"toolCallId": "call_1", "sessionId": "5f", "action": "sendMessage", "chatInput": "Am I free?"}


@pytest.mark.parametrize("added", [GEMINI_CLI, N8N])
async def test_a_clients_own_keys_are_ignored_and_a_mistyped_argument_is_not(assistant, work, added):
    work.add("Review", tomorrow_at(9))
    claude = assistant(work.shared("full"), allow=["tasks"])
    assert len((await claude.call("search_events", query="Review", **days(), **added))["events"]) == 1
    await claude.call("primecal_tasks_create", title="Call Bo", **added)
    for mistyped in ("calender_ids", "action"):
        refusal = await claude.error("search_events", query="Review", **days(), **added | {mistyped: "1"})
        assert f"unknown argument {mistyped};" in refusal["message"]


@pytest.mark.parametrize("zero", [0, "0"])
async def test_an_id_of_zero_is_not_given(assistant, work, zero):
    claude = assistant(work.shared("full+create"), allow=["tasks"])
    times = {"start": tomorrow_at(9).isoformat(), "end": tomorrow_at(10).isoformat()}
    await claude.call("create_event", title="Review", calendar_id=zero, **times)
    everything = await events(claude)
    assert "Review" in str(everything)
    for ids in (zero, [zero], [zero, work.id]):
        assert await events(claude, calendar_ids=ids) == everything
    await claude.call(
        "primecal_tasks_create", title="Call Bo", groupId=zero, assigneeId=zero, labelIds=[zero]
    )
    assert "required" in (await claude.error("primecal_tasks_update", taskId=zero, title="x"))["message"]


async def test_other_zeros_and_impossible_ids_keep_their_meaning(assistant, work):
    claude = assistant(work.shared("full+create"), allow=["tasks"])
    assert (await claude.call("primecal_tasks_create", title=0))["title"] == "0"
    times = {"start": tomorrow_at(9).isoformat(), "end": tomorrow_at(10).isoformat()}
    for wrong, kind in [(-1, "not_found"), (2**70, "not_found"), (False, "validation_error")]:
        assert (await claude.error("create_event", title="x", calendar_id=wrong, **times))["type"] == kind
