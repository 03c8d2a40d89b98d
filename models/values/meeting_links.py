"""Finding the link that joins an online meeting in an event's texts."""

import re

_SERVICES = (
    r"(?:[\w-]+\.)*zoom(?:gov)?\.(?:us|com)/(?:j|w|s|my|wc)/",
    r"meet\.google\.com/(?=[a-z]{3}-[a-z]{4}-[a-z]{3}|lookup/)",
    r"(?:[\w-]+\.)*teams\.(?:microsoft\.(?:com|us)|live\.com|cloud\.microsoft)/(?:l/meetup-join|meet)/",
    r"(?:[\w-]+\.)+webex\.com/(?:meet/|join/|wbxmjs/joinservice/|[\w-]+/[je]\.php\?)",
    r"(?:meet\.jit\.si|8x8\.vc|(?:[\w-]+\.)?whereby\.com|meet\.goto\.com|gotomeet\.me|chime\.aws)/",
    r"(?:[\w-]+\.)?gotomeeting\.com/join/",
    r"facetime\.apple\.com/join",
    r"app\.slack\.com/huddle/",
)
_LINK = re.compile(rf"https?://(?:{'|'.join(_SERVICES)})[^\s<>\"'\[\]|]+", re.IGNORECASE)


def find_meeting_link(*texts: str) -> str | None:
    """The first link to a meeting at a well-known service. Their help and dial-in pages do not count."""
    for text in texts:
        if "://" in text and (found := _LINK.search(text)):
            return found[0].rstrip(".,;:!?)")
    return None
