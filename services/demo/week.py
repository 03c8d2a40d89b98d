"""A realistic week of sample events around today, in three calendars."""

from datetime import date, datetime, time, timedelta
from typing import Any
from zoneinfo import ZoneInfo

from models.system.secrets import checksum
from models.values.events import EventDraft
from providers.ical import Owner, build, write_file
from services.accounts.builtin import import_file
from services.demo.sample import Demo

ORDER = 10

MONDAY, TUESDAY, WEDNESDAY, THURSDAY, FRIDAY, SATURDAY, SUNDAY = range(7)
_WEEKLY = "FREQ=WEEKLY"


async def seed(demo: Demo) -> None:
    actor = await demo.actor()
    owner = Owner(actor.user.zone, frozenset({actor.user.email}))
    for name, drafts in _samples(demo.today, actor.user.zone).items():
        # A series keeps one UID, so that a later start moves it instead of doubling it.
        uids = (checksum("demo", draft.title, None if draft.rule else draft.start) for draft in drafts)
        objects = [
            build(draft, uid, owner, actor.user.email) for draft, uid in zip(drafts, uids, strict=True)
        ]
        demo.calendars[name], _ = await import_file(actor, write_file(name, objects), name)


def _samples(today: date, zone: ZoneInfo) -> dict[str, list[EventDraft]]:
    monday = today - timedelta(days=today.weekday())

    def event(title: str, day: int, at: str, minutes: int, **details: Any) -> EventDraft:
        start = datetime.combine(monday + timedelta(days=day), time.fromisoformat(at), zone)
        return EventDraft(title=title, start=start, end=start + timedelta(minutes=minutes), **details)

    def all_day(title: str, day: int, days: int = 1, **details: Any) -> EventDraft:
        start = monday + timedelta(days=day)
        return EventDraft(title=title, start=start, end=start + timedelta(days=days), **details)

    last_week, next_week, team = -7, 7, ("design@example.org", "product@example.org")
    return {
        "Work": [
            event("Stand-up", last_week + MONDAY, "09:15", 15, rule=f"{_WEEKLY};BYDAY=MO,TU,WE,TH,FR"),
            event("Planning", last_week + MONDAY, "10:00", 60, rule=_WEEKLY, location="Room 2"),
            event("One-to-one", last_week + THURSDAY, "14:00", 30, rule=_WEEKLY),
            event(
                "Design review", TUESDAY, "13:00", 90, attendees=team, description="Onboarding, second draft."
            ),
            event("Focus: quarterly report", WEDNESDAY, "10:00", 150),
            event("Customer call", THURSDAY, "11:00", 45, status="tentative"),
            event("Team lunch", FRIDAY, "12:30", 60, location="Market hall"),
            event("Budget review", next_week + TUESDAY, "14:00", 60, attendees=team),
            event("Interview: support lead", next_week + WEDNESDAY, "11:00", 60),
            event("Focus: hiring plan", next_week + THURSDAY, "10:00", 120),
            all_day("Team offsite", next_week + FRIDAY, location="Lake house"),
        ],
        "Personal": [
            event(
                "Swimming",
                last_week + TUESDAY,
                "07:00",
                60,
                rule=f"{_WEEKLY};BYDAY=TU,FR",
                location="City pool",
            ),
            event("Farmers' market", last_week + SATURDAY, "10:00", 90, rule=_WEEKLY),
            event("Dentist", WEDNESDAY, "15:30", 45, private=True),
            event("Dinner with friends", FRIDAY, "19:30", 150, location="Trattoria"),
            all_day("Mum's birthday", SUNDAY, free=True),
            event("Long walk", SUNDAY, "11:00", 120),
            event("Parents' evening", next_week + THURSDAY, "18:00", 90),
        ],
        "Side projects": [
            event("Write the newsletter", last_week + MONDAY, "19:00", 60, rule=_WEEKLY),
            event("Record podcast episode", THURSDAY, "18:30", 90, description="Topic: self-hosting."),
            event("Build the bookshelf", SATURDAY, "14:00", 180),
            event("Open-source meetup", next_week + WEDNESDAY, "18:30", 120, status="tentative"),
        ],
    }
