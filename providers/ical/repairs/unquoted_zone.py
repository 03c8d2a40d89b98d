"""Google and Outlook have left a TZID with a colon unquoted: `DTSTART;TZID=GMT+05:30:20270309T143000`."""

import re

from providers.ical.repairs.common import TIME_LINE

_DAY = r"[ \t]*[0-9]{4}-?[0-9]{2}-?[0-9]{2}"
SIGN = re.compile(rf';TZID=[^":;\n]*+:(?!{_DAY})', re.IGNORECASE)
_ZONE = re.compile(
    rf'({TIME_LINE}(?:;(?!TZID)[^;:\n]*+)*+;TZID=)([^":;\n]*+:(?!{_DAY})[^";\n]{{0,200}}?)(?=;|:{_DAY})',
    re.IGNORECASE,
)


def repair(text: str) -> str:
    return _ZONE.sub(r'\1"\2"', text)
