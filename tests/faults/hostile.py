"""Arguments that are plausible but for one or two values."""

import re

from tests.fuzzing import arguments_for

WRONG_TYPES = [
    None,
    True,
    0,
    -1,
    1.5,
    10**30,
    "",
    "x",
    "[",
    "{",
    "[[1]]",
    "null",
    [],
    [None],
    [[]],
    {},
    {"a": 1},
]
NUMBERS = [
    0,
    -1,
    24,
    366,
    10**5,
    2**31 - 1,
    2**31,
    2**63 - 1,
    2**63,
    -(2**63),
    0.5,
    1e-320,
    1e308,
    "NaN",
    "²",
    "٣",
]
TEXTS = [
    *(
        "\0",
        "a\r\nb: c",
        "a\x0b\x1f\x7f\x85\u2028b",
        "\u202e\u200b\ufeff",
        "\uffff",
        "İßǅ",
        "🗓" * 150,
        "²",
        "٣",
    ),
    *("%_\\", "'\";--", "{0} {x.y} %s", "(*[", "<b>&#0;&#xD800;", "<!--", "-1", "9" * 30, "9" * 5000),
    *(
        "x" * 201,
        "é" * 3000,
        "a " * 40_000,
        "[" * 5000,
        '["\\ud800"]',
        '{"title": "\\ud800", "name": "\\ud800"}',
    ),
]
DATES = ["0001-01-01", "0001-01-02", "0999-06-01", "1582-10-10", "1969-12-31", "2038-01-20", "9998-12-31"]
DATES += ["9999-12-30", "9999-12-31", "0000-00-00", "2027-02-30", "2027-W53-7", "10000-01-01"]
TIMES = ["T00:00:00+23:59", "T00:00:00Z", "T23:59:59-23:59", "T23:59:59.999999Z", "T23:59", "T24:00:00Z"]
CLOCKS = ["00:00", "24:00", "23:59:60", "25:00", "9", "12:00+05:00", "00:00:00.5"]
ZONES = ["Pacific/Kiritimati", "Etc/GMT+12", "Europe", "../UTC", "localtime", "Factory", "+25:00"]
ADDRESSES = [
    "a@b",
    "@",
    "ü@bü.example",
    'a"b@example.org',
    "a@example.org\nBcc: b@example.org",
    "a@[",
    "a@b..c",
]
RULES = [
    *(
        "FREQ=SECONDLY",
        "FREQ=",
        "COUNT=2",
        "FREQ=YEARLY;BYMONTH=2;BYMONTHDAY=30",
        "FREQ=YEARLY;INTERVAL=9999",
    ),
    *(
        f"FREQ={frequency};{part}"
        for frequency in ("DAILY", "MONTHLY")
        for part in (
            *("INTERVAL=0", "INTERVAL=99999999999", "COUNT=0", "COUNT=-1", "COUNT=99999999999", "BYDAY=99MO"),
            *(
                "UNTIL=00010101",
                "UNTIL=99991231",
                "UNTIL=99991231T235959Z",
                "BYSETPOS=0",
                "BYHOUR=25",
                "WKST=X",
            ),
        )
    ),
]
_MOMENT = r"^(from|to|start|end|due|scheduled(Start|End)|remindAt)|[dD]ate$"


def hostile_arguments(schema, dice, known):
    """`known` maps argument names to values from earlier answers, which get a call past its look-ups."""
    arguments = arguments_for(schema, dice, optional_share=0.15)
    arguments |= {name: dice.choice(known[name][-8:]) for name in arguments if known.get(name)}
    if schema["properties"]:
        for _ in range(dice.choice([0, 1, 1, 1, 2])):
            _spoil(arguments, schema, dice)
    return arguments


def _spoil(arguments, schema, dice):
    name, field = dice.choice(list(schema["properties"].items()))
    if field.get("properties") and dice.random() < 0.8:
        arguments[name] = _spoil(arguments_for(field, dice), field, dice)
    elif name == "changes" and dice.random() < 0.8:
        changes = arguments_for(schema, dice)[name]
        arguments[name] = [_spoil(change, field["items"], dice) for change in changes]
    elif re.search(_MOMENT, name) and dice.random() < 0.4:
        # A span is checked first, so only one that lies wholly at the edge of time gets further.
        edge = dice.choice(DATES)
        for each, value in arguments.items():
            if re.search(_MOMENT, each) and isinstance(value, str):
                arguments[each] = re.sub(r"^\d{4}-\d\d-\d\d", edge, value)
    else:
        arguments[name] = _hostile(name, field, dice)
    return arguments


def _hostile(name, field, dice):
    if dice.random() < 0.15:
        return dice.choice(WRONG_TYPES)
    if field["type"] == "array" and dice.random() < 0.8:
        item = _hostile(name, field["items"], dice)
        return [item] * dice.choice([1, 1, 2, 2000 if len(str(item)) < 40 else 1])
    if field["type"] in ("integer", "number"):
        return dice.choice(NUMBERS + [field[edge] for edge in ("minimum", "maximum") if edge in field] * 3)
    if dice.random() < 0.75:
        if "HH:MM" in field.get("description", ""):
            return dice.choice(CLOCKS)
        if re.search(_MOMENT, name):
            return dice.choice(DATES) + dice.choice(["", dice.choice(TIMES)])
        for pattern, values in (("[zZ]one", ZONES), ("recurrence", RULES), ("email|attendee", ADDRESSES)):
            if re.search(pattern, name):
                return dice.choice(values)
    return dice.choice(TEXTS)
