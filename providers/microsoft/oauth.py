"""Signing in at Microsoft."""

import re
from collections.abc import Mapping

from models.system.runtime import settings
from models.values.errors import Invalid
from providers.rest.oauth import OAuthService
from providers.rest.registration import Registration

_SCOPES = ("offline_access", "User.Read", "Calendars.ReadWrite")
_CAUSES = {
    ("70008", "700082"): "It went unused for 90 days.",
    ("50173", "50133"): "The password was changed, or all sessions were signed out.",
    ("50076", "50078", "50079", "70043"): "The organisation asks for a new sign-in or a second factor.",
    ("53003",): "A sign-in policy of the organisation blocks it; its administrator can allow Kalends.",
    ("65001",): "The consent for Kalends was withdrawn.",
}


def _check_secret(secret: str) -> None:
    if re.fullmatch(r"[0-9a-f]{8}(-[0-9a-f]{4}){3}-[0-9a-f]{12}", secret, re.IGNORECASE):
        raise Invalid("That is the secret’s id. Copy its Value instead, which is shown only when it is made.")


_REGISTRATION = Registration(
    console_name="Microsoft Entra",
    console_url="https://entra.microsoft.com",
    steps=(
        "Under App registrations, choose New registration, for accounts in any organisation and personal "
        "Microsoft accounts.",
        "Give it the redirect address below, for the platform Web.",
        "Under API permissions, add the scopes below as delegated permissions of Microsoft Graph.",
        "For work or school accounts, press Grant admin consent there: by default their users cannot allow "
        "calendar access themselves. An administrator of each other organisation must consent too.",
        "Under Certificates & secrets, create a client secret. Note when it expires: you must enter a new "
        "one by then.",
        "Copy the Application (client) ID and the secret’s Value here.",
    ),
    plain_http_hosts=("localhost",),
    consent_page="myapps.microsoft.com or, for a personal account, account.live.com/consent/Manage",
    check_secret=_check_secret,
)


def _likely_cause(error: str, _secrets: Mapping[str, str]) -> str:
    codes = set(re.findall(r"AADSTS(\d+)", error))
    known = (cause for numbers, cause in _CAUSES.items() if codes.intersection(numbers))
    return next(known, "Most likely the password was changed, or the consent for Kalends was withdrawn.")


def microsoft_oauth() -> OAuthService:
    base = f"{settings().microsoft_login_url.rstrip('/')}/{settings().microsoft_tenant}/oauth2/v2.0"
    return OAuthService(
        kind="microsoft",
        name="Microsoft",
        authorize_url=f"{base}/authorize",
        token_url=f"{base}/token",
        # Microsoft can only sign a person out of every app at once.
        revoke_url=None,
        scopes=_SCOPES,
        required_scopes=("Calendars.ReadWrite",),
        authorize_parameters={"prompt": "select_account"},
        # Microsoft advises naming them again, and personal accounts give a refresh token only then.
        token_parameters={"scope": " ".join(_SCOPES)},
        likely_cause=_likely_cause,
        registration=_REGISTRATION,
    )
