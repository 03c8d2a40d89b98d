"""CalDAV services that the connect page offers by name."""

from typing import NamedTuple


class Preset(NamedTuple):
    key: str
    name: str
    url: str
    """Empty where the user has to give it."""
    username_hint: str
    password_hint: str
    url_example: str = ""


_APP_PASSWORD_WITH_2FA = "With two-factor sign-in, create an app password in the account's security settings."

PRESETS = {
    preset.key: preset
    for preset in (
        Preset(
            "icloud",
            "iCloud",
            "https://caldav.icloud.com/",
            "Your Apple Account's email address",
            "Your usual password does not work here. Create an app-specific password at account.apple.com, "
            "under Sign-In and Security.",
        ),
        Preset(
            "nextcloud",
            "Nextcloud",
            "",
            "Your Nextcloud login",
            "Create an app password under Personal settings, Security. Two-factor sign-in needs one.",
            url_example="https://cloud.example.org",
        ),
        Preset(
            "fastmail",
            "Fastmail",
            "https://caldav.fastmail.com/dav/",
            "Your full Fastmail address",
            "Your usual password does not work here. Create an app password with calendar access under "
            "Settings, Privacy & Security.",
        ),
        Preset(
            "mailbox",
            "mailbox.org",
            "https://dav.mailbox.org/",
            "Your main mailbox.org address",
            _APP_PASSWORD_WITH_2FA,
        ),
        Preset(
            "posteo",
            "Posteo",
            "https://posteo.de:8443/",
            "Your full Posteo address",
            "Use an app password from Posteo's settings if you have set one up, or else your usual password.",
        ),
        Preset("gmx", "GMX", "https://caldav.gmx.net/", "Your full GMX address", _APP_PASSWORD_WITH_2FA),
        Preset(
            "webde", "WEB.DE", "https://caldav.web.de/", "Your full WEB.DE address", _APP_PASSWORD_WITH_2FA
        ),
        Preset(
            "other",
            "Other CalDAV server",
            "",
            "Your login on that server",
            "Many services need an app password here instead of your usual one.",
            url_example="https://dav.example.org",
        ),
    )
}
