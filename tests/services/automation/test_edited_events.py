from models.system.database import read
from models.values.events import EventChange
from services import automation
from services.access import access_actor
from services.events.write import operations
from tests.fixtures.automation import do
from tests.fixtures.calendars import tomorrow_at


async def test_a_run_by_hand_leaves_out_an_event_that_has_become_the_users(assistant, user, work, make_rule):
    rule = make_rule(automation.Trigger(kind="manual", days=3), [work], do("notify", "{{event.title}}"))
    claude = assistant(work.shared("full+create"), allow=[f"automation.rules.trigger={rule.id}"])
    span = {"start": tomorrow_at(9).isoformat(), "end": tomorrow_at(10).isoformat()}
    made = [await claude.call("create_event", title=title, **span) for title in ("Kept", "Edited")]
    await operations.update_event(user.actor, made[1]["event_id"], EventChange(description="My notes"))
    await automation.trigger_rule(await read(access_actor, claude.id), rule.id)
    assert len(await rule.reasons()) == 1
