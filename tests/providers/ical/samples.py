"""Short ways to write calendars and to look at what they hold."""

from datetime import datetime
from zoneinfo import ZoneInfo

from models.values.events import Window, instant
from providers.ical import Owner, expand, parse, split_file

BERLIN = ZoneInfo("Europe/Berlin")
ME = "me@example.org"
OWNER = Owner(BERLIN, frozenset({ME}))


def at(text, zone=BERLIN):
    """`03-01 09:00` in 2027."""
    return datetime.fromisoformat(f"2027-{text}").replace(tzinfo=zone)


YEAR = Window(at("01-01"), at("12-31"))


def event(*lines, uid="one"):
    return "\n".join(["BEGIN:VEVENT", *([f"UID:{uid}"] if uid else []), *lines, "END:VEVENT"])


def calendar(*components):
    text = "\n".join(["BEGIN:VCALENDAR", "VERSION:2.0", "PRODID:test", *components, "END:VCALENDAR", ""])
    return text.replace("\n", "\r\n")


def berlin(name, digits):
    return f"{name};TZID=Europe/Berlin:2027{digits}00"


def fixed_zone(offset, name="Customized Time Zone"):
    return (
        f"BEGIN:VTIMEZONE\nTZID:{name}\nBEGIN:STANDARD\nDTSTART:16010101T000000\n"
        f"TZOFFSETFROM:{offset}\nTZOFFSETTO:{offset}\nEND:STANDARD\nEND:VTIMEZONE"
    )


def read(text, window=YEAR, owner=OWNER):
    file = split_file(text.encode() if isinstance(text, str) else text, owner.zone)
    reading = expand((parse(one.text, one.uid, None, owner) for one in file.objects), window)
    reading.occurrences.sort(key=lambda found: instant(found.start, BERLIN))
    return reading


def shown(moment):
    return f"{moment.astimezone(BERLIN):%m-%d %H:%M}" if isinstance(moment, datetime) else f"{moment:%m-%d}"


def starts(text, window=YEAR):
    reading = read(text, window)
    assert reading.problems == []
    return [shown(found.start) for found in reading.occurrences]


def agenda(text):
    return [f"{shown(one.start)}-{shown(one.end)[-5:]} {one.title}" for one in read(text).occurrences]
