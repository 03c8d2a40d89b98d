"""Times Kalends through `/mcp` against raw requests and the `caldav` library, and prints a Markdown table."""

import argparse
import os
import platform
import tempfile
from collections.abc import Callable, Iterator
from contextlib import ExitStack
from itertools import chain
from pathlib import Path

import psutil

from bench.harness import print_table, scratch_instance
from bench.speed import files, hosted, large, load, pages, quiet, reading
from bench.speed.data import FIRST_DAY
from bench.speed.lab import Lab, Row
from tests.dav_servers import running_radicale

LARGE = "large"
AFTER_A_PAUSE = {"cyrus": quiet.on_cyrus, "quiet": quiet.on_radicale}
CASES: dict[str, Callable[[Lab], Iterator[Row]]] = {
    "first": reading.first_calls,
    "follow-up": reading.follow_ups,
    "delay": hosted.behind_delay,
    "identical": reading.identical_calls,
    "create": reading.creating,
    "builtin": files.builtin_calendars,
    "throughput": load.throughput,
    "parsing": load.while_parsing,
    "users": hosted.many_users,
    "import": files.importing,
    "feed": files.large_feed,
    "pages": pages.pages,
    LARGE: large.large_calendars,
}


def _options() -> argparse.Namespace:
    parser = argparse.ArgumentParser("python -m bench.speed", description=__doc__)
    names = [*CASES, *AFTER_A_PAUSE]
    parser.add_argument(
        "--only",
        nargs="+",
        choices=names,
        default=[name for name in names if name != LARGE],
        metavar="CASE",
        help=f"{' '.join(names)}; by default all but {LARGE}",
    )
    parser.add_argument("--seed", type=int, default=1)
    parser.add_argument("--size", type=int, default=2000, help="objects in each of the five calendars")
    parser.add_argument("--rounds", type=int, default=3, help="each figure is the median of so many")
    parser.add_argument("--keep", type=Path, metavar="FOLDER", help="keep Radicale's indexed data here")
    parser.add_argument("--peer", type=Path, metavar="PROGRAM", help="also time this `cal-scheduler`")
    options = parser.parse_args()
    if not 50 <= options.size <= 4500:
        parser.error("--size takes 50 to 4500, so that a week holds events and 92 days fit in one answer")
    if options.rounds < 1:
        parser.error("--rounds takes at least 1")
    return options


def _rows(lab: Lab, chosen: list[str]) -> Iterator[Row]:
    for name in (name for name in CASES if name in chosen):
        with scratch_instance():
            yield from CASES[name](lab)


def _rows_around_a_pause(lab: Lab, chosen: list[str]) -> Iterator[Row]:
    with ExitStack() as stack:
        later = []
        for name in (name for name in AFTER_A_PAUSE if name in chosen):
            stack.enter_context(scratch_instance())
            later.append(stack.enter_context(AFTER_A_PAUSE[name](lab)))
        yield from chain(_rows(lab, chosen), *later)


def main() -> None:
    options = _options()
    print(
        f"Seed {options.seed}, 5 × {options.size:,} objects, medians of {options.rounds}. "
        f"{os.cpu_count()} cores ({platform.machine()}), {psutil.virtual_memory().total / 2**30:.0f} GiB, "
        f"Python {platform.python_version()}, load {psutil.getloadavg()[0]:.1f} at the start.\n",
        flush=True,
    )
    with tempfile.TemporaryDirectory() as scratch:
        folder = (options.keep or Path(scratch)) / f"{options.seed}-{options.size}-{FIRST_DAY}"
        folder.mkdir(parents=True, exist_ok=True)
        with running_radicale(folder) as radicale:
            lab = Lab(radicale, options.seed, options.size, options.rounds, options.peer)
            head = "Case", "Kalends", "Yardstick", "Ratio", "Target", "Met"
            print_table(head, _rows_around_a_pause(lab, options.only))


if __name__ == "__main__":
    main()
