import asyncio

from tests.fixtures.calendars import events, tomorrow_at

LUNCH = {"title": "Lunch", "start": tomorrow_at(12).isoformat(), "end": tomorrow_at(13).isoformat()}


async def test_one_request_id_sent_in_parallel_to_two_calendars_makes_one_event(
    assistant, work, make_calendar
):
    home = make_calendar("Home")
    claude = assistant(work.shared("full+create"), home.shared("full+create"))
    async with claude.connected() as client:
        calls = [LUNCH | {"calendar_id": each.id, "request_id": "r1"} for each in (work, home) * 3]
        results = await asyncio.gather(*(client.call_tool("create_event", each) for each in calls))
    answers = [result.structured_content for result in results]
    [event] = await events(claude)
    assert {answer["event_id"] for answer in answers} == {event["event_id"]}
    codes = sorted([warning["code"] for warning in answer["warnings"]] for answer in answers)
    assert codes == [[], *[["already_created"]] * 5]
