"""Settings: who you are, when you work, how you sign in, and your data."""

from nicegui import ui

from models.values.text import counted
from services import identity
from services.events import undo
from ui.components import Form, Nav, Page, Section, box, confirm, muted, page_header, shell_page, toast
from ui.components.settings.own_data import own_data_section
from ui.components.settings.signing_in import SignInSettings
from ui.components.settings.working_hours import stays_section, working_hours_section


@shell_page("/settings", "Settings", nav=Nav("Account", 90, "settings"))
async def settings_page(page: Page) -> None:
    page_header("Settings", f"Signed in as {page.user.email}")
    zones = {name: name.replace("_", " ") for name in sorted({*identity.timezone_names(), page.zone.key})}
    _profile(page, zones)
    working_hours_section(page)
    stays_section(page, zones)
    _undo(page)
    await SignInSettings(page).refresh()
    own_data_section(page)


def _profile(page: Page, zones: dict[str, str]) -> None:
    async def save() -> None:
        await page.write(identity.update_profile, name=name.value, timezone=zone.value or "")
        toast("Profile saved")

    with (
        Section("Profile", "You and your assistants see all times in this zone."),
        Form("Save profile").on_submit(save),
        box("k-columns"),
    ):
        name = ui.input("Name", value=page.user.name).props("autocomplete=name")
        zone = ui.select(zones, label="Time zone", value=page.zone.key, with_input=True)


def _undo(page: Page) -> None:
    is_on = page.user.keeps_undo

    async def save() -> None:
        nonlocal is_on
        if switch.value == is_on:
            return
        if is_on and not await confirm(
            "Turn undo off?", _in_words(await page.read(undo.loss_from_turning_off)), action="Turn undo off"
        ):
            switch.value = True
            return
        await page.write(identity.set_keeps_undo, keeps_undo=not is_on)
        is_on = not is_on
        toast("Undo is on" if is_on else "Undo is off")

    with Section("Undo"), ui.column().classes("gap-2"):
        switch = ui.switch("Let me undo what assistants and rules change", value=is_on, on_change=save)
        muted(
            "For this, Kalends keeps an encrypted copy of each event that they change or delete, "
            "for seven days. Turning undo off erases these copies."
        )


def _in_words(loss: undo.Loss) -> str:
    sentences = ["You will not be able to undo what assistants and rules change."]
    if loss.erased:
        sentences.append(
            f"This erases the undo history of {counted(loss.erased, 'change')} from the last seven days, "
            "with the earlier versions of changed and deleted events. "
            "Turning undo on again does not bring it back."
        )
    if loss.kept_for_others:
        sentences.append(
            f"The history of {counted(loss.kept_for_others, 'change')} in shared calendars stays, because "
            "someone else in the group can still use it."
        )
    return " ".join(sentences)
