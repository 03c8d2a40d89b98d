"""Files from real calendar apps, with the occurrences that independent libraries agree on."""

import json
import re
from collections import Counter
from datetime import datetime

import pytest

from models.values.events import Window, instant
from providers.feed import CALENDAR_REF, FeedProvider
from tests.fixtures.subjects import ZONE, connection_for
from tests.support import shared_data

BOM = b"\xef\xbb\xbf"
SPELLINGS = {
    "as it is": lambda data: data,
    "with a BOM": lambda data: BOM + data.removeprefix(BOM),
    "LF": lambda data: re.sub(rb"\r?\n", b"\n", data),
    "CRLF": lambda data: re.sub(rb"\r?\n", b"\r\n", data),
    "CR": lambda data: re.sub(rb"\r?\n", b"\r", data),
    "lower case": lambda data: re.sub(
        rb"(?m)^(BEGIN:\w+|END:\w+|[A-Z-]+(;[A-Z]+=)?)", lambda m: m[0].lower(), data
    ),
}


def rows(reading, window):
    assert reading.problems == []
    return Counter(
        (found.start.isoformat(), found.end.isoformat(), found.title)
        for found in reading.occurrences
        if instant(found.start, ZONE) < window.end
        and (instant(found.end, ZONE) > window.start or instant(found.start, ZONE) >= window.start)
    )


@pytest.fixture
def cases():
    expected = json.loads(shared_data("ics", "expected.json").read_bytes())
    assert len(expected) == 38
    return [
        (
            name,
            shared_data("ics", name).read_bytes(),
            Window(datetime.fromisoformat(case["from"]), datetime.fromisoformat(case["to"])),
            Counter((one["start"], one["end"], one["title"]) for one in case["events"]),
        )
        for name, case in expected.items()
    ]


@pytest.mark.parametrize("spelling", SPELLINGS)
async def test_each_imported_file_gives_its_occurrences(cases, spelling, make_builtin_store):
    for name, data, window, expected in cases:
        store = make_builtin_store()
        first, again = (store.load(SPELLINGS[spelling](data)) for _ in range(2))
        assert (again.added, again.updated, again.unchanged) == (0, 0, first.added), name
        assert rows(await store.read(window), window) == expected, name


async def test_each_file_gives_its_occurrences_after_an_export_and_another_import(cases, make_builtin_store):
    for name, data, window, expected in cases:
        store, copy = make_builtin_store(), make_builtin_store()
        store.load(data)
        copy.load(store.export())
        assert rows(await copy.read(window), window) == expected, name


@pytest.mark.parametrize("spelling", SPELLINGS)
async def test_each_feed_gives_its_occurrences(cases, spelling, instance, feed_server):
    url = feed_server.publish(b"")
    feed = FeedProvider(connection_for({"url": url, "name": "Feed"}, "me@example.org"))
    for name, data, window, expected in cases:
        feed_server.publish(SPELLINGS[spelling](data), url)
        assert rows(await feed.read(CALENDAR_REF, window), window) == expected, name
    await feed.close()
