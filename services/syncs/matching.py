"""Finding a copy for originals that have none under their id. Nothing here reads or writes."""

from collections import defaultdict
from collections.abc import Collection, Iterable, Mapping

from models.values.occurrence import Occurrence
from services.syncs.content import Content
from services.syncs.options import Options
from services.syncs.planning import Known, Wanted


def rematched(wanted: Mapping[str, Wanted], known: list[Known], listed: Collection[str]) -> dict[str, Known]:
    """The copies whose original has a new id or trail, by their origin so far.

    Some feeds renew every UID on each fetch. So a copy whose original is no longer `listed` passes to a new
    event with the same content.
    """
    changed, spare = {}, defaultdict[str | None, list[Known]](list)
    for copy in known:
        if copy.origin not in listed:
            spare[copy.sent].append(copy)
        elif (want := wanted.get(copy.origin)) and want.trail != copy.trail:
            changed[copy.origin] = copy._replace(trail=want.trail)
    for origin, want in without_copy(wanted, known).items():
        if alike := spare[want.checksum]:
            copy = alike.pop()
            changed[copy.origin] = copy._replace(origin=origin, trail=want.trail)
    return changed


def without_copy(wanted: Mapping[str, Wanted], known: Iterable[Known]) -> dict[str, Wanted]:
    copied = {copy.origin for copy in known}
    return {origin: want for origin, want in wanted.items() if origin not in copied}


def adopted(
    wanted: Mapping[str, Wanted], leftovers: Iterable[Occurrence], placeholder: str | None
) -> list[Known]:
    """Pair originals with left-over copies that have the same content.

    With the sync's `placeholder`, the rest are paired by their times, if the titles agree or either is a
    placeholder. Those are copies that were made at another level, or before the original's text changed.
    """
    spare = defaultdict[object, list[Occurrence]](list)
    # An event that someone duplicated shares its marker, which only one copy may have.
    for each in {each.copy_marker: each for each in leftovers}.values():
        spare[Content.held(each).times].append(each)
    placeholders, pairs = {placeholder, Options().placeholder}, dict[str, Known]()

    def is_same(want: Wanted, held: Occurrence) -> bool:
        return Content.held(held).checksum() == want.checksum

    def has_title(want: Wanted, held: Occurrence) -> bool:
        return held.title == want.content.title

    def lacks_title(want: Wanted, held: Occurrence) -> bool:
        return bool(placeholders & {held.title, want.content.title})

    for fits in (is_same, has_title, lacks_title) if placeholder else (is_same,):
        for origin, want in wanted.items():
            candidates = spare[want.content.times]
            if origin not in pairs and (held := next((c for c in candidates if fits(want, c)), None)):
                candidates.remove(held)
                pairs[origin] = Known(origin, str(held.copy_marker), held.ref, trail=want.trail)
    return list(pairs.values())
