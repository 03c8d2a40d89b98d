"""Loading an assistant's calendars when it connects, so that its first question need not wait for them."""

from cachetools import TTLCache

from models.system.runtime import runtime
from models.values.actor import Actor
from models.values.clock import now
from models.values.events import Window
from providers.kinds import INDEXED
from services.events.read.cache import start_reading
from services.events.read.windows import DAY

ABSENCE_SECONDS = 3600


def _present_accesses() -> TTLCache[int | None, bool]:
    return TTLCache(10_000, ABSENCE_SECONDS)


def note_presence(actor: Actor) -> None:
    runtime().shared(_present_accesses)[actor.access_id] = True


def preload(actor: Actor) -> None:
    """Begin to read the coming week, if the assistant has been away.

    Some clients list their tools every few minutes, which must not turn into polling the providers.
    """
    if actor.access_id not in runtime().shared(_present_accesses):
        calendars = [
            each
            for each in actor.calendars.values()
            if each.account_kind in INDEXED and not (each.problem or each.account_problem)
        ]
        start_reading(calendars, Window(now(), now() + 7 * DAY))
    note_presence(actor)
