"""The `next` parameter, which brings a user back from a sign-in or another detour."""

import re
from urllib.parse import urlencode, urlsplit


def with_next(path: str, target: str) -> str:
    return path if target == "/" else f"{path}?{urlencode({'next': target})}"


def login_address(current_url: str) -> str:
    """The address of the sign-in page, set to return to `current_url` afterwards."""
    return with_next("/login", urlsplit(current_url)._replace(scheme="", netloc="").geturl())


def local_path(target: str) -> str | None:
    """The target, if it stays on this site. Browsers read a backslash as a slash and skip tabs."""
    return target if re.fullmatch(r"/(?![/\\])[^\x00-\x1f\x7f]*", target) else None
