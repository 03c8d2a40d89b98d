"""Ready-made rules to start from. The user chooses their calendars."""

from services.automation.rules.definition import Action, Condition, Definition, Trigger

_TIMED = Condition(field="all_day", operator="equals", value="no")

RECIPES: dict[str, Definition] = {
    "colour": Definition(
        name="Colour focus time",
        conditions=(Condition(value="focus"),),
        actions=(Action(kind="set_color", text="#7c3aed"), Action(kind="add_tag", text="Focus")),
    ),
    "prepare": Definition(
        name="Prepare for reviews",
        trigger=Trigger(kind="relative", minutes=24 * 60),
        match="any",
        conditions=(Condition(value="review"), Condition(value="interview")),
        actions=(Action(kind="create_task", text="Prepare: {{event.title}}"),),
    ),
    "leave": Definition(
        name="Time to leave",
        trigger=Trigger(kind="relative", minutes=30),
        conditions=(Condition(field="location", operator="empty", negated=True), _TIMED),
        actions=(
            Action(kind="notify", text="{{event.title}} starts at {{event.time}}, at {{event.location}}"),
        ),
    ),
    "deleted": Definition(
        name="Tell me of deletions",
        trigger=Trigger(kind="deleted"),
        actions=(Action(kind="notify", text="{{event.title}} on {{event.date}} was deleted"),),
    ),
    "tentative": Definition(
        name="Settle tentative plans",
        trigger=Trigger(kind="schedule", frequency="weekly", days=7),
        conditions=(Condition(field="status", operator="equals", value="tentative"),),
        actions=(Action(kind="create_task", text="Confirm or drop: {{event.title}}"),),
    ),
    "inbox": Definition(
        name="Tasks from other apps",
        trigger=Trigger(kind="webhook"),
        conditions=(Condition(field="webhook", path="title", operator="empty", negated=True),),
        actions=(Action(kind="create_task", text="{{webhook.title}}"),),
    ),
}
