"""Every page and dialog, with the demo's data, under axe-core."""

from pprint import pformat

import pytest

from tests.browsing import page_paths
from tests.faults.whole_product import demo_with_key
from tests.fixtures.browser import NARROW, WIDE, load, ready
from tests.fixtures.oauth import CALLBACK, App
from tests.ui.axe import SERIOUS_FINDINGS, SETTLED, load_axe
from tests.ui.dialog_tours import CHECKED_ELSEWHERE, TOURS
from tests.ui.touring import Tourist, dialogs_in_source

PLAIN_PAGES = ["/logout", "/book/riverside-pool", "/book/riverside-pool/1"]
IN_THE_DARK_TOO = {"/", "/calendars", "/approvals", "/book/riverside-pool/1"}

OVERFLOWS = "(dialog) => dialog.scrollWidth > dialog.clientWidth || dialog.offsetWidth > innerWidth"
# After a resize, scripts lay the page out over the next frames.
STICKING_OUT = """async () => {
    for (let frame = 0; frame < 3; frame++) await new Promise(requestAnimationFrame);
    if (document.documentElement.scrollWidth <= innerWidth) return null;
    const all = [...document.querySelectorAll("body *")];
    const outside = all.filter((each) => each.getBoundingClientRect().right > innerWidth);
    return outside.map((each) => each.className);
}"""
LOADED = """() => [...document.querySelectorAll(".k-calendar")]
    .every((calendar) => !calendar.ariaBusy && calendar.querySelector(".fc"))"""


async def test_no_page_has_a_serious_accessibility_fault_or_is_wider_than_a_phone(new_page, anonymous):
    owner, _ = await demo_with_key()
    registered = await anonymous.post(
        "/oauth/register", json={"client_name": "Claude", "redirect_uris": [CALLBACK]}
    )
    queries = {"/consent": "?" + App(anonymous, owner, registered.json()["client_id"]).query()}
    paths = page_paths()
    assert {"/", "/consent", "/organisations/1/billing"} < set(paths)

    page, findings = await new_page(owner, reduced_motion="reduce"), {}
    for path in [*paths, *PLAIN_PAGES]:
        await page.set_viewport_size(WIDE)
        await page.emulate_media(color_scheme="light")
        assert (await load(page, path + queries.get(path, ""))).ok, path
        await ready(page)
        await page.wait_for_function(LOADED)
        await load_axe(page)
        found = await page.evaluate(SERIOUS_FINDINGS, {})
        await page.set_viewport_size(NARROW)
        if path in IN_THE_DARK_TOO:
            await page.emulate_media(color_scheme="dark")
            await page.wait_for_function(SETTLED)
            found += await page.evaluate(SERIOUS_FINDINGS, {"runOnly": ["color-contrast"]})
        if (elements := await page.evaluate(STICKING_OUT)) is not None:
            found.append(f"wider than a phone: {elements}")
        if found:
            findings[path] = found
    assert not findings, pformat(findings)


@pytest.mark.timeout(600)
async def test_no_dialog_has_a_serious_accessibility_fault_or_overflows_a_phone(new_page, monkeypatch):
    owner, _ = await demo_with_key()
    page, findings = await new_page(owner, reduced_motion="reduce", viewport=NARROW), {}
    tourist, unchecked = Tourist(page, owner, monkeypatch), dialogs_in_source()
    for path, tours in TOURS.items():
        await load(page, path)
        await ready(page)
        await load_axe(page)
        async for dialog, calls in tourist.dialogs_along(tours):
            if names := [unchecked.pop(call) for call in calls & unchecked.keys()]:
                await page.wait_for_function(SETTLED)
                window = {"include": f"[role=dialog]:has(#{dialog.html_id})"}
                found = await page.evaluate(SERIOUS_FINDINGS, {"within": window})
                if await page.locator(f"#{dialog.html_id}").evaluate(OVERFLOWS):
                    found.append("wider than a phone")
                if found:
                    findings[names[0]] = found
    assert not findings, pformat(findings)
    assert set(unchecked.values()) == CHECKED_ELSEWHERE, "Add a tour to dialog_tours.py"
