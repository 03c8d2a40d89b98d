"""Uses the recipes of bench/everything, so a new tool or page needs one there."""

import re
from collections import Counter
from dataclasses import replace

from bench.everything.data import Size
from bench.everything.meter import Meter, recorded_statements
from bench.everything.pages import every_page
from bench.everything.stage import staged
from bench.everything.tools import every_tool
from models.values.events import Window
from services.events.read.agenda import read_events
from tests.fixtures.calendars import tomorrow_at

FEW, MORE = 3, 6
# Providers are read calendar by calendar, and how many statements that takes depends on the cache.
OF_A_PROVIDER_READ = re.compile(
    r"FROM builtin_object|calendar\.ref = |event_handle\.ref IN|INTO event_handle|BEGIN"
    r"|^SELECT calendar_sync\.options"
    r"|^SELECT calendar\.name|^SELECT calendar\.id, calendar\.user_id, [^(]*WHERE calendar\.id = "
)
MOST_FOR_A_CALENDAR = 6


def others(statements):
    return Counter(each for each in statements if not OF_A_PROVIDER_READ.search(each))


async def test_no_tool_or_page_needs_more_statements_for_more_rows(listening, port):
    with recorded_statements() as statements:
        few, more = Meter(statements), Meter(statements)
        for meter, rows in ((few, FEW), (more, MORE)):
            size = replace(Size().times(0, at_least=rows), events=5 * rows**2)
            async with staged(size, 1, port, meter) as stage:
                await stage.play(every_tool)
                await stage.play(every_page)

    for case, run in more.statements.items():
        before, after = others(few.statements[case]), others(run)
        assert after.total() <= before.total(), f"{case}: {after - before}"
        assert len(run) - after.total() <= MOST_FOR_A_CALENDAR * (MORE + 1), case


async def test_a_live_read_asks_once_for_unchanged_builtin_calendars_and_sees_a_change(user, work, personal):
    actor, window = user.actor, Window(tomorrow_at(8), tomorrow_at(12))
    await read_events(actor, window)
    with recorded_statements() as statements:
        assert (await read_events(actor, window, live=True)).events == []
    assert len(statements) == 1

    personal.add("Dentist", tomorrow_at(9))
    assert [each.title for each in (await read_events(actor, window, live=True)).events] == ["Dentist"]
