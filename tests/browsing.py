"""What a person does on a page, by the names that they see."""

from playwright.async_api import expect


async def press(within, name, role="button"):
    await within.get_by_role(role, name=name, exact=True).click()


async def submit(page, name):
    await press(page.get_by_role("dialog"), name)
    await expect(page.get_by_role("dialog")).to_have_count(0)


async def from_menu(page, menu, action):
    await press(page, menu)
    await page.get_by_role("menuitem", name=action).click()


async def choose(page, label, option):
    await page.get_by_role("dialog").get_by_label(label, exact=True).click()
    await page.get_by_role("option", name=option).click()
    await page.keyboard.press("Tab")
    await expect(page.get_by_role("option")).to_have_count(0)
