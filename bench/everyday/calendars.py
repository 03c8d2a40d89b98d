"""A made-up work calendar and family calendar, as they stand on `TODAY`."""

from datetime import UTC, datetime, timedelta

from bench.harness import actor_of, add_key, add_user
from services.accounts.builtin import import_file

TODAY = datetime(2027, 1, 2, 15, tzinfo=UTC)
USER = "ada@example.org"
_MINE = f"ORGANIZER;CN=Ada:mailto:{USER}"


def _guest(name: str, address: str, answer: str = "ACCEPTED") -> str:
    return f"ATTENDEE;CN={name};PARTSTAT={answer}:mailto:{address}"


def _alarm(minutes: int) -> str:
    return f"BEGIN:VALARM\r\nACTION:DISPLAY\r\nDESCRIPTION:Reminder\r\nTRIGGER:-PT{minutes}M\r\nEND:VALARM"


def _event(title: str, start: str, minutes: int, *lines: str, changed: str = "20260105") -> str:
    """A start without a time makes an all-day event."""
    first = datetime.fromisoformat(start)
    form = ";TZID=Europe/Berlin:{:%Y%m%dT%H%M%S}" if " " in start else ";VALUE=DATE:{:%Y%m%d}"
    times = [f"DTSTART{form.format(first)}", f"DTEND{form.format(first + timedelta(minutes=minutes))}"]
    stamps = [f"{name}:{changed}T090000Z" for name in ("DTSTAMP", "LAST-MODIFIED")]
    uid = f"UID:{first:%Y%m%d%H%M}-{minutes}@example.org"
    return "\r\n".join(["BEGIN:VEVENT", uid, f"SUMMARY:{title}", *stamps, *times, *lines, "END:VEVENT"])


_SOREN = _guest("Søren Bjørnstad", "sb@nordlicht.example")
_JURGEN = _guest("Jürgen Müller", "jm@example.org")
_AGENDA = "We go through each cost centre and agree on what to cut. " * 6
_WORK = [
    _event(
        "Standup",
        "2026-06-01 09:15",
        15,
        "RRULE:FREQ=WEEKLY;BYDAY=MO,TU,WE,TH,FR",
        "DESCRIPTION:Join at https://meet.google.com/abc-defg-hij",
    ),
    _event(
        "1:1", "2026-06-04 14:00", 30, "RRULE:FREQ=WEEKLY;INTERVAL=2", _MINE, _JURGEN, _alarm(10), _alarm(60)
    ),
    _event("Workshop", "2026-02-03 10:00", 180, "RRULE:FREQ=MONTHLY;BYDAY=1TU;COUNT=11", _MINE, _SOREN),
    _event("Contract call", "2026-11-19 15:00", 90, _MINE, _guest("Liv Dahl", "ld@nordlicht.example")),
    _event(
        "Product tour",
        "2026-10-15 10:00",
        120,
        "ORGANIZER;CN=Søren Bjørnstad:mailto:sb@nordlicht.example",
        _guest("Ada", USER, "DECLINED"),
    ),
    _event("Kick-off 2027", "2027-01-20 10:00", 120, _MINE, _SOREN, "LOCATION:https://zoom.us/j/5551234567"),
    _event("Lunch", "2026-04-22 12:00", 60, _MINE, _guest("Priya Raman", "priya@example.net")),
    _event(
        "Budget review",
        "2027-01-05 10:00",
        90,
        _MINE,
        _JURGEN,
        _guest("Noor Haddad", "noor@example.org", "DECLINED"),
        _guest("Tom Okafor", "tom@example.org", "NEEDS-ACTION"),
        f"DESCRIPTION:{_AGENDA}The door code is 4711.",
        "ATTACH:https://files.example.org/budget-2027.xlsx",
        changed="20270101",
    ),
    _event("Design sync", "2027-01-06 11:00", 60),
    _event(
        "All hands",
        "2027-01-07 16:00",
        60,
        "ORGANIZER;CN=Grace Lin:mailto:grace@example.org",
        _guest("Ada", USER),
        f"DESCRIPTION:{_AGENDA}Join: https://teams.microsoft.com/l/meetup-join/19%3ameeting_abc/0",
    ),
    _event("Focus time", "2026-09-04 13:00", 180, "RRULE:FREQ=WEEKLY"),
    _event("Pottery class", "2027-01-12 18:30", 120, "LOCATION:Studio 5", _alarm(45)),
    _event("Vendor demo", "2027-01-13 10:00", 60),
    _event("Hiring panel", "2027-01-13 13:00", 60),
    _event("Roadmap", "2027-01-13 15:00", 60, changed="20261231"),
    _event("Hold: offsite", "2027-01-27 09:00", 480, "STATUS:TENTATIVE"),
]
_FAMILY = [
    _event("Swimming lesson Mia", "2026-09-05 10:00", 60, "RRULE:FREQ=WEEKLY"),
    _event("Gym", "2026-10-05 07:00", 60, "RRULE:FREQ=WEEKLY;BYDAY=MO,WE"),
    _event("Dentist", "2026-03-10 08:00", 45),
    _event("Dentist", "2026-09-15 08:00", 45),
    _event("Dentist", "2027-01-06 11:30", 45),
    _event("Haircut", "2026-11-28 12:00", 45),
    _event("Parents' evening", "2027-01-21 19:00", 90, "LOCATION:Goethe school\\, room 12"),
    _event("Ski holiday", "2027-02-13", 8 * 1440),
    _event("Oma's 80th", "2027-06-12 15:00", 360),
    _event("Car inspection (TÜV)", "2028-03-14 08:00", 60),
]


async def seed() -> tuple[int, str]:
    """Fill the open instance. Returns the user's id, and a key that may manage both calendars."""
    user_id = add_user(USER)
    for name, events in (("Work", _WORK), ("Family", _FAMILY)):
        text = "\r\n".join(
            ["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:-//bench//EN", *events, "END:VCALENDAR"]
        )
        await import_file(actor_of(user_id), text.encode(), name)
    return user_id, add_key(user_id, "full+manage+people", ["planning"])
