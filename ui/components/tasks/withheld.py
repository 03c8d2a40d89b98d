"""The dialog that lists what its origin keeps from assistants, and releases it."""

from nicegui import ui

from models.values.errors import Invalid
from models.values.text import counted
from services.tasks import withheld
from ui.components import FormDialog, Page, muted, toast

_EXPLANATION = (
    "An assistant or feed sees one of these only while it sees where it came from: the event, with the "
    "same text, or the group. Release one to have it treated like anything that you wrote yourself."
)


async def release_withheld(page: Page) -> None:
    things = await page.read(withheld.list_withheld)
    with FormDialog("Kept from assistants", _EXPLANATION, submit="Release", wide=True) as form:
        every = ui.checkbox("All of these")
        chosen = {
            each.key: ui.checkbox(f"{each.name} ({each.key.kind} from {each.came_from})") for each in things
        }
        every.on_value_change(lambda: [box.set_value(every.value) for box in chosen.values()])
        every.visible = len(things) > 1
        if not things:
            muted("Nothing is kept from your assistants for its origin.")

    async def release() -> int:
        keys = [key for key, box in chosen.items() if box.value]
        if not keys:
            raise Invalid("Tick what you want to release.")
        await page.write(withheld.release, keys)
        return len(keys)

    if count := await form.ask(release):
        toast(f"Released {counted(count, 'thing')}")
