"""Signing in at Google."""

import time
from collections.abc import Mapping

from models.system.runtime import settings
from providers.rest.oauth import OAuthService
from providers.rest.registration import Registration

_REQUIRED_SCOPES = ("calendar.calendarlist.readonly", "calendar.events", "calendar.freebusy")
# `calendar.freebusy` covers the user's own calendars, and this one colleagues'. An account works without it.
_SCOPES = (*_REQUIRED_SCOPES, "calendar.events.freebusy")
_TESTING_LIFETIME_SECONDS = 7 * 86_400


_REGISTRATION = Registration(
    console_name="Google Cloud",
    console_url="https://console.cloud.google.com/auth/clients",
    steps=(
        "Create a project and enable the Google Calendar API in it.",
        "Under Google Auth Platform, name the app and add the scopes below under Data access.",
        "Under Audience, choose Internal if everyone is in your Workspace. Otherwise choose External and "
        "press Publish app: while it is in Testing, every connection ends after seven days.",
        "Under Clients, create a Web application with the redirect address below.",
        "Copy its client id and secret here.",
    ),
    plain_http_hosts=("localhost", "127.0.0.1", "::1"),
    consent_page="myaccount.google.com/connections",
)


def _likely_cause(error: str, secrets: Mapping[str, str]) -> str:
    if error.startswith(("admin_policy_enforced", "access_denied")):
        return "A policy of the account or its Workspace blocks it; its administrator can allow Kalends."
    testing_ended = int(secrets.get("connected_at", 0)) + _TESTING_LIFETIME_SECONDS
    last_refreshed = int(secrets.get("expires_at", 0)) - 3600
    if last_refreshed <= testing_ended <= time.time():
        return (
            "Most likely this server's Google app is still in Testing, where access ends after seven days: "
            "an admin should publish it. Otherwise access was withdrawn in the Google account."
        )
    return "Most likely access was withdrawn in the Google account, or went unused for six months."


def google_oauth() -> OAuthService:
    base = settings().google_oauth_url.rstrip("/")
    return OAuthService(
        kind="google",
        name="Google",
        authorize_url=settings().google_authorize_url,
        token_url=f"{base}/token",
        revoke_url=f"{base}/revoke",
        scopes=tuple(f"https://www.googleapis.com/auth/{scope}" for scope in _SCOPES),
        required_scopes=_REQUIRED_SCOPES,
        # Google sends a refresh token only after showing its consent screen.
        authorize_parameters={"access_type": "offline", "prompt": "consent select_account"},
        token_parameters={},
        likely_cause=_likely_cause,
        registration=_REGISTRATION,
    )
