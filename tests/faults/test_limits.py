"""Just within and just past each stated limit, in processes that cannot take more than a set memory."""

import gzip
import json
import resource
import subprocess
import zlib
from dataclasses import replace
from datetime import datetime, timedelta

import httpx
import pytest

from services.accounts.outside import connect_feed
from tests.fixtures.calendars import BERLIN, at, days, tomorrow_at, vcalendar, vevent
from tests.fixtures.loopback import Answer
from tests.fixtures.tasks import titles
from tests.processes import COMMAND, ROOT, environment_of

pytestmark = pytest.mark.skipif(not hasattr(resource, "prlimit"), reason="The memory cap needs Linux")

MIB = 2**20
MEMORY_CAP = 1024 * MIB


def cap(process):
    resource.prlimit(process.pid, resource.RLIMIT_DATA, (MEMORY_CAP, MEMORY_CAP))


def file_of(size):
    """Tomorrow's event comes last, after past ones with long descriptions."""
    past = [vevent("Past", at(-200, 9), f"DESCRIPTION:{'x' * 100_000}") for _ in range(size // 100_300)]
    return vcalendar(*past, vevent("Last", tomorrow_at(9))).encode().ljust(size, b"\n")


def packed(body):
    return Answer(200, body, {"Content-Encoding": "gzip"})


def bomb(mebibytes):
    packer = zlib.compressobj(wbits=31)
    first, further = (packer.compress(b"\n" * MIB) + packer.flush(zlib.Z_FULL_FLUSH) for _ in range(2))
    return packed(first + further * mebibytes)


async def test_each_limit_of_the_server_holds_on_both_sides(
    spawn, user, assistant, make_calendar, feed_server, subtests
):
    server = spawn()
    cap(server.process)

    def reader_of(calendar_id):
        return replace(assistant(f"{calendar_id}=title"), url=f"{server.url}/mcp")

    async def subscribed(url):
        await connect_feed(user.actor, url, "Feed")
        return reader_of(max(user.actor.calendars))

    async def read_feed(answer):
        url = feed_server.publish(vcalendar())
        reader = await subscribed(url)
        feed_server.publish(answer, url)
        first = await reader.call("get_availability", **days())
        # On a busy machine the first read of 50 MiB may outlast the deadline, and then serves the next.
        return await reader.call("get_availability", **days()) if "not answered yet" in str(first) else first

    async def read_series(start, rule):
        calendar = make_calendar(rule[:60])
        calendar.add("Tick", start, f"RRULE:{rule}", end=start + timedelta(minutes=1))
        reader, pages = reader_of(calendar.id), []
        while not pages or "next_cursor" in pages[-1]:
            cursor = pages[-1]["next_cursor"] if pages else None
            pages.append(await reader.call("get_availability", limit=5000, cursor=cursor, **days(0, 30)))
        return sum(len(page["events"]) for page in pages), pages[-1]

    with subtests.test("A request may have 1 MiB"):
        key = reader_of(make_calendar("Empty").id).key
        headers = {"Authorization": f"Bearer {key}", "Content-Type": "application/json"}
        call = {"jsonrpc": "2.0", "id": 1, "method": "tools/call", "params": {"name": "list_calendars"}}
        async with httpx.AsyncClient(headers=headers, timeout=60) as http:
            within, past = [
                await http.post(f"{server.url}/mcp", content=json.dumps(call).ljust(size))
                for size in (MIB, MIB + 1)
            ]
        assert "Empty" in within.text
        assert past.status_code == 413
        assert "1 MiB" in past.text

    with subtests.test("A feed may have 50 MiB, unpacked"):
        largest = file_of(50 * MIB)
        within = await read_feed(packed(gzip.compress(largest, 1)))
        assert (within["complete"], titles(within["events"])) == (True, ["Last"])
        for answer in (Answer(200, largest + b"\n"), bomb(2 * MEMORY_CAP // MIB)):
            past = await read_feed(answer)
            assert (past["complete"], past["events"]) == (False, [])
            assert "50 MiB" in str(past["warnings"])

    with subtests.test("A series may repeat 10,000 times in a window"):
        count, within = await read_series(tomorrow_at(9), "FREQ=MINUTELY;COUNT=10000")
        assert (count, within["warnings"]) == (10_000, [])
        count, past = await read_series(tomorrow_at(9), "FREQ=MINUTELY;COUNT=10001")
        assert (count, past["complete"]) == (10_000, False)
        assert "10,000" in str(past["warnings"])

    with subtests.test("A costly rule is stopped, wherever it starts"):
        long_ago = datetime(1000, 1, 1, tzinfo=BERLIN)
        _, costly = await read_series(long_ago, "FREQ=DAILY;COUNT=99999999")
        assert not costly["complete"]
        assert "too long" in str(costly["warnings"])

    assert "MemoryError" not in server.log.read_text()


@pytest.mark.parametrize(
    ("size", "says"),
    [(50 * MIB, "523 events added"), (50 * MIB + 1, "limit of 50 MiB")],
    ids=["within", "past"],
)
def test_an_imported_file_may_have_50_mebibytes(instance, user, tmp_path, size, says):
    file = tmp_path / "large.ics"
    file.write_bytes(file_of(size))
    command = [*COMMAND, "calendar", "import", file, "--user", user.email, "--name", "Large"]
    with subprocess.Popen(
        command, cwd=ROOT, env=environment_of(instance), stdout=subprocess.PIPE, stderr=subprocess.STDOUT
    ) as process:
        cap(process)
        assert says in process.stdout.read().decode()
    file.unlink()
    assert len(user.actor.calendars) == (process.returncode == 0)
