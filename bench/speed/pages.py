"""Pages in Chromium, from the request until their content is on the screen."""

import shutil
from collections.abc import Iterator
from functools import partial

from playwright.sync_api import Browser, sync_playwright

from bench.audit import fill_log
from bench.harness import seconds_of, served
from bench.speed.data import WEEK
from bench.speed.files import builtin_user
from bench.speed.lab import Lab, Row, Timing, at_most, interleaved
from tests.fixtures.browser import CHROMIUM_FLAGS, WIDE, signed_in_state


def _loader(browser: Browser, url: str, user_id: int, path: str, shown: str) -> partial[float]:
    context = browser.new_context(viewport=WIDE, storage_state=signed_in_state(user_id, url))

    def load() -> float:
        with context.new_page() as page:
            return seconds_of(
                lambda: (page.goto(url + path, wait_until="commit"), page.wait_for_selector(shown))
            )

    # The browser keeps scripts and styles from the first time on.
    load()
    return partial(load)


def pages(lab: Lab) -> Iterator[Row]:
    if not (chromium := shutil.which("chromium")):
        yield Row("Pages", "skipped: no `chromium` on PATH")
        return
    one = next(event for events in lab.events for event in events if any(event.within(WEEK)))
    fill_log(watched := lab.new_user(), 1_000_000)
    week, log = ("/calendars", ".fc-event"), ("/audit", ".k-log-time")
    visits = [
        (builtin_user(lab, lab.events), *week),
        (builtin_user(lab, [[one]]), *week),
        (watched, *log),
        (lab.person().id, *log),
    ]
    with served() as server, sync_playwright() as playwright:
        browser = playwright.chromium.launch(executable_path=chromium, args=CHROMIUM_FLAGS)
        loaders = [_loader(browser, f"http://127.0.0.1:{server.port}", *visit) for visit in visits]
        full, sparse, large, small = interleaved(lab.rounds, *loaders)
    case = f"Week view in Chromium, {lab.expected(WEEK).total()} events"
    yield at_most(case, full, Timing("with one event", sparse))
    yield at_most("Audit page in Chromium, 1,000,000 rows", large, Timing("with one row", small))
