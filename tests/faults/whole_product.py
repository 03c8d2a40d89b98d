"""The demo's data, and assistants that between them list every tool."""

from models.system.database import reading, transaction
from models.values.grants import Switch
from services import identity
from services.access import MCP_PATHS, authenticate, consent
from services.demo import seed_demo
from tests.fixtures.people import Assistant, Person


async def demo_with_key():
    demo = await seed_demo()
    with reading() as db:
        owner = identity.find_user(db, demo.email)
        return Person(owner.id, owner.email, owner.name, demo.password), demo.key


def assistants_for_every_tool(url, owner, demo_key):
    """It takes two accesses, since one whose changes need approval may not share calendars."""
    actor = owner.actor
    with transaction() as db:
        demo = consent.get_access(db, actor, authenticate(db, demo_key).access_id).grants
        free = {each.id: each.grant for each in actor.calendars.values()}
        held = {
            calendar_id: grant.model_copy(update={"switches": grant.switches | {Switch.APPROVE}})
            for calendar_id, grant in free.items()
            if Switch.MANAGE in grant.switches
        }
        accesses = [
            consent.create_access(db, actor, "Thorough", demo.model_copy(update={"calendars": calendars}))
            for calendars in (free, held)
        ]
        keys = [consent.issue_key(db, actor, access.id) for access in accesses]
    return [Assistant(url + path, key) for key in keys for path in MCP_PATHS]
