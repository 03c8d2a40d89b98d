"""What one assistant did lately, according to the audit log."""

from collections import defaultdict
from collections.abc import Collection
from dataclasses import dataclass, field
from datetime import datetime, timedelta

from sqlalchemy import func, select

from models.system.database import Db, table_of
from models.tables.access import Access
from models.tables.audit import AuditEntry
from models.values.clock import now
from services.audit.browsing import ANSWERED, calendar_ids_in

LATELY = timedelta(days=30)

_entry = table_of(AuditEntry)


@dataclass
class Tally:
    calls: int = 0
    last_at: datetime | None = None

    def count(self, calls: int, last_at: datetime) -> None:
        self.calls += calls
        self.last_at = max(last_at, self.last_at or last_at)


@dataclass(frozen=True)
class Usage:
    """What an assistant has used. Refused calls do not count, because they used no grant."""

    reads: dict[int, Tally] = field(default_factory=lambda: defaultdict(Tally))
    writes: dict[int, Tally] = field(default_factory=lambda: defaultdict(Tally))
    asked: set[int] = field(default_factory=set)
    """The calendars in which a write was held. It is among the `writes` only once it is approved and made."""
    tools: set[str] = field(default_factory=set)


def recent_usage(db: Db, access: Access) -> Usage:
    kind = _entry.c["tool", "calendar_ids", "is_write", "outcome"]
    tallies = (
        select(*kind, func.count().label("calls"), func.max(_entry.c.at).label("last_at"))
        .where(_entry.c.access_id == access.id, _entry.c.at >= now() - LATELY, _entry.c.outcome.in_(ANSWERED))
        .group_by(*kind)
    )
    usage = Usage()
    for row in db.connection().execute(tallies):
        usage.tools.add(row.tool)
        if row.outcome == "pending":
            usage.asked.update(calendar_ids_in(row.calendar_ids))
            continue
        for calendar_id in calendar_ids_in(row.calendar_ids):
            (usage.writes if row.is_write else usage.reads)[calendar_id].count(row.calls, row.last_at)
    return usage


def calendars_named_by(
    db: Db, access: Access, tools: Collection[str], *, since: datetime | None = None
) -> set[int]:
    """The calendars in the audit rows for these tools, whether the access or its user acted."""
    named = select(_entry.c.calendar_ids).where(
        _entry.c.user_id == access.user_id,
        _entry.c.tool.in_(tools),
        _entry.c.at >= (since or access.created_at),
        (_entry.c.access_id == access.id) | (_entry.c.about_access_id == access.id),
    )
    return {each for joined in db.connection().scalars(named.distinct()) for each in calendar_ids_in(joined)}
