"""Two rules, which the demo's key may trigger."""

from models.system.database import write
from services.automation import save_rule
from services.automation.rules.recipes import RECIPES
from services.demo.sample import Demo

ORDER = 60


async def seed(demo: Demo) -> None:
    actor, on_work = await demo.actor(), {"calendar_ids": (demo.calendars["Work"],)}
    ids = [
        await write(save_rule, actor, None, RECIPES[each].model_copy(update=on_work))
        for each in ("colour", "prepare")
    ]
    demo.allow += ["automation", f"automation.rules.trigger={','.join(map(str, ids))}"]
