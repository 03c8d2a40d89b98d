"""Plausible arguments for any tool, drawn from its input schema."""

import re
from datetime import timedelta

from mcp_tools.registry import all_tools
from tests.fixtures.calendars import at, day

WORDS = ("alpha", "beta", "gamma", "delta", "therapy")


def arguments_for(schema, dice, *, optional_share=0.25):
    fields = {
        name: field
        for name, field in schema["properties"].items()
        if not field.get("description", "").startswith("Another name")
    }
    start = at(dice.randint(1, 5), dice.randint(8, 17))
    return {
        name: _value(name, field, dice, start)
        for name, field in fields.items()
        if name in schema.get("required", ())
        or field.get("description", "").startswith("Required")
        or dice.random() < _share(name, optional_share)
    }


def _share(name, usual):
    """Arguments that make most calls fail come seldom, and those that most calls need come often."""
    if re.search(r"cursor|clear|^all_day|recurrence|[zZ]one|attendees|fields|[cC]olor", name):
        return usual / 5
    return 0.9 if re.fullmatch(r"calendar_?[iI]d|title|scope|from|to|(start|end)(Date|Time)", name) else usual


def _value(name, field, dice, start):
    if name == "change":
        # A batch's schema names the arguments of all three actions, but each takes only its own.
        action = dice.choice(field["properties"]["action"]["enum"])
        return {"action": action, **arguments_for(all_tools()[f"{action}_event"].listing.input_schema, dice)}
    if "enum" in field:
        return dice.choice(field["enum"])
    match field["type"]:
        case "object":
            return arguments_for(field, dice)
        case "array":
            return [
                _value(name.removesuffix("s"), field["items"], dice, start) for _ in range(dice.randint(1, 2))
            ]
        case "boolean":
            return dice.random() < 0.5
        case "integer" | "number":
            if re.search(r"(^|_)id$|Id$", name):
                return dice.choice([1, 2, 3, dice.randint(1, 15)])
            low = int(field.get("minimum", 1))
            return dice.randint(low, min(int(field.get("maximum", low + 30)), low + 30))
    return _text(name, field, dice, start)


def _text(name, field, dice, start):
    end = start + timedelta(hours=1)
    on_the_clock = "HH:MM" in field.get("description", "")
    by_name = {
        r"^event_?[iI]d$": str(dice.randint(1, 40)),
        r"^(from|fromDate|startFrom)$": str(day(0)),
        r"^(to|toDate|endTo)$": str(day(7)),
        r"[dD]ate$|^due": str(start.date()),
        r"^(start|startTime|earliest|remindAt|scheduledStart)$": f"{start:%H:%M}"
        if on_the_clock
        else start.isoformat(),
        r"^(end|endTime|latest|scheduledEnd)$": f"{end:%H:%M}" if on_the_clock else end.isoformat(),
        r"[zZ]one$": "America/New_York",
        r"^recurrence": "FREQ=DAILY;COUNT=3",
        r"^changed_since$": str(day(-dice.randint(1, 14))),
        r"^person$": dice.choice([*WORDS, f"{dice.choice(WORDS)}@example.org", "example.org"]),
        r"email|attendee": "bo@example.org",
        r"[cC]olor": "#336699",
        r"[cC]urrency": "eur",
        r"^message$": "Ten letters or more.",
    }
    return next((text for pattern, text in by_name.items() if re.search(pattern, name)), dice.choice(WORDS))
