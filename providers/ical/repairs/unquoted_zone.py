"""Google and Outlook have left a TZID with a colon unquoted: `DTSTART;TZID=GMT+05:30:20270309T143000`."""

import re

SIGN = re.compile(r';TZID=[^":;\n]*+:[0-9]{2}(?![0-9])', re.IGNORECASE)
_ZONE = re.compile(
    r'(;TZID=)([^":;\n]*+:[0-9]{2}(?![0-9])[^";\n]{0,200}?)(?=;|:[0-9]{4}-?[0-9]{2}-?[0-9]{2})', re.IGNORECASE
)


def repair(text: str) -> str:
    return _ZONE.sub(r'\1"\2"', text)
