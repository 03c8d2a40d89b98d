"""The busy periods of a VFREEBUSY, as events."""

import re
from collections.abc import Iterator

from providers.ical.lines import Line

_PERIODS = re.compile(r"\n(FREEBUSY[;:].*)", re.IGNORECASE)
_PERIOD = re.compile(r"[^,\s][^,]*")
_FREE = re.compile(r'FBTYPE="?FREE', re.IGNORECASE)


def busy_events(block: str) -> Iterator[str]:
    """Yield a VEVENT for each period that is not free."""
    if not _PERIODS.search(block) and "\nSUMMARY" in block.upper():
        # Google has written each busy period as a titled VFREEBUSY of its own.
        yield re.sub(r"(?im)^(BEGIN|END):VFREEBUSY", r"\1:VEVENT", block)
    for found in _PERIODS.finditer(block):
        line = Line.read(found[1])
        if _FREE.search(line.options):
            continue
        zone = "".join(re.findall(r"(?i);TZID=[^;]{0,200}", line.options)[:1])
        status = "STATUS:TENTATIVE\n" if "BUSY-TENTATIVE" in line.options.upper() else ""
        for period in _PERIOD.finditer(line.value):
            start, _, end = period[0].strip().partition("/")
            length = f"DURATION:{end}" if "P" in end.upper() else f"DTEND{zone}:{end or 'missing'}"
            yield f"BEGIN:VEVENT\nSUMMARY:Busy\nDTSTART{zone}:{start}\n{length}\n{status}END:VEVENT\n"
