"""Counting an event and its synced copies as one."""

from services.events.visibility.gate import VisibleEvent


def without_copies(events: list[VisibleEvent]) -> list[VisibleEvent]:
    """Keep each original or, where it is not among the events, one of its copies. The order stays."""
    seen, kept = {event.key for event in events}, []
    for event in events:
        if event.copy_of not in seen:
            kept.append(event)
            if event.copy_of:
                seen.add(event.copy_of)
    return kept
