"""The part of Settings about signing in: the password, the second factor and the signed-in browsers."""

from collections.abc import Sequence

from nicegui import html, ui

from models.tables.users import SignIn
from models.values.errors import Invalid
from services import identity
from ui.components import (
    Dialog,
    FormDialog,
    ListRow,
    Live,
    Page,
    Section,
    badge,
    button,
    callout,
    code_block,
    confirm,
    copy_field,
    format_relative,
    icon,
    password_field,
    rows,
    toast,
)

# Order matters: Edge also calls itself Chrome and Safari, and Android calls itself Linux.
_BROWSERS = {
    "Edg": "Edge",
    "OPR/": "Opera",
    "Firefox/": "Firefox",
    "FxiOS/": "Firefox",
    "Chrome/": "Chrome",
    "CriOS/": "Chrome",
    "Safari/": "Safari",
}
_SYSTEMS = {
    "Android": "Android",
    "iPhone": "iPhone",
    "iPad": "iPad",
    "Windows": "Windows",
    "Macintosh": "macOS",
    "CrOS": "ChromeOS",
    "Linux": "Linux",
}


def describe_browser(user_agent: str) -> str:
    browser = next((name for mark, name in _BROWSERS.items() if mark in user_agent), "Unknown browser")
    system = next((name for mark, name in _SYSTEMS.items() if mark in user_agent), None)
    return f"{browser} on {system}" if system else browser


class SignInSettings:
    def __init__(self, page: Page) -> None:
        self._page = page
        with Section("Signing in"):
            self._factors = Live(lambda: page.read(identity.recovery_codes_left), self._draw_factors)
        self._browsers = Live(lambda: page.read(identity.list_sign_ins), self._draw_browsers)

    async def refresh(self) -> None:
        await self._factors.refresh()
        await self._browsers.refresh()

    def _draw_factors(self, codes_left: int | None) -> None:
        with rows():
            with ListRow("Password", "Changing it signs you out everywhere else."):
                button("Change password", self._change_password)
            with ListRow(
                "Two-factor sign-in", "Asks for a code from an authenticator app after your password."
            ) as row:
                if codes_left is None:
                    button("Turn on", self._turn_on)
                else:
                    button("Turn off", self._turn_off)
            with row.badges:
                badge("Off") if codes_left is None else badge("On", "good")
            if codes_left is not None:
                with ListRow("Recovery codes", "Each one signs you in once without the app.") as row:
                    button("Make new codes", self._renew_codes)
                with row.badges:
                    badge(f"{codes_left} left", "warn" if codes_left < 3 else "neutral")

    def _draw_browsers(self, sign_ins: Sequence[SignIn]) -> None:
        with (
            Section(
                "Where you are signed in", "If you do not recognise one, change your password."
            ) as section,
            rows(),
        ):
            for sign_in in sorted(sign_ins, key=lambda each: each.id != self._page.sign_in_id):
                self._draw_browser(sign_in)
        if len(sign_ins) > 1:
            with section.actions:
                button("Sign out all others", self._end_others)

    def _draw_browser(self, sign_in: SignIn) -> None:
        async def end() -> None:
            await self._page.write(identity.end_sign_in, sign_in.id)
            await self._done("That browser is signed out")

        is_current = sign_in.id == self._page.sign_in_id
        facts = [sign_in.address, f"signed in {format_relative(sign_in.created_at)}"]
        if not is_current:
            facts.append(f"last used {format_relative(sign_in.last_seen_at)}")
        row = ListRow(describe_browser(sign_in.user_agent), " · ".join(filter(None, facts)))
        with row.lead:
            icon("smartphone" if "Mobile" in sign_in.user_agent else "computer")
        with row.badges if is_current else row:
            badge("This browser", "accent") if is_current else button("Sign out", end)

    async def _end_others(self) -> None:
        if await confirm(
            "Sign out all other browsers?", "Your assistants keep their access.", action="Sign them out"
        ):
            await self._page.write(identity.end_other_sign_ins, self._page.sign_in_id)
            await self._done("All other browsers are signed out")

    async def _change_password(self) -> None:
        async def change() -> None:
            if new.value != repeated.value:
                raise Invalid("The two new passwords differ. Type them again.")
            await self._page.call(
                identity.change_password, current.value, new.value, sign_in_id=self._page.sign_in_id
            )

        advice = f"Use at least {identity.MIN_PASSWORD_LENGTH} characters. A few unrelated words work well."
        with FormDialog("Change password", advice, submit="Change password") as form:
            current = password_field("Current password").props("autofocus")
            new = password_field("New password", autocomplete="new-password")
            repeated = password_field("Repeat the new password", autocomplete="new-password")
        await form.ask(change)
        if form.saved:
            await self._done("Password changed")

    async def _turn_on(self) -> None:
        async def turn_on() -> list[str]:
            return await self._page.call(
                identity.turn_on_two_factor,
                password.value,
                enrolment.secret,
                code.value,
                sign_in_id=self._page.sign_in_id,
            )

        enrolment = identity.new_enrolment(self._page.user.email)
        steps = "Scan this with an authenticator app, then enter the code that it shows."
        with FormDialog("Turn on two-factor sign-in", steps, submit="Turn on") as form:
            html.img(src=enrolment.qr_code, alt="QR code for your authenticator app").classes(
                "self-center rounded-lg"
            )
            copy_field("Or enter this key in the app", enrolment.secret)
            code = ui.input("Code from the app").props(
                "inputmode=numeric autocomplete=one-time-code autofocus"
            )
            password = password_field("Your password")
        await self._show_codes(await form.ask(turn_on))

    async def _turn_off(self) -> None:
        effect = "Your password alone will sign you in, and your recovery codes stop working."
        with FormDialog("Turn off two-factor sign-in?", effect, submit="Turn off", kind="danger") as form:
            password = password_field("Your password").props("autofocus")
        await form.ask(lambda: self._page.call(identity.turn_off_two_factor, password.value))
        if form.saved:
            await self._done("Two-factor sign-in is off")

    async def _renew_codes(self) -> None:
        with FormDialog(
            "Make new recovery codes?", "The old ones stop working.", submit="Make new codes"
        ) as form:
            password = password_field("Your password").props("autofocus")
        await self._show_codes(
            await form.ask(lambda: self._page.call(identity.renew_recovery_codes, password.value))
        )

    async def _show_codes(self, codes: list[str] | None) -> None:
        if codes is None:
            return
        await self.refresh()
        with Dialog(
            "Save your recovery codes", "If you lose your phone, each of these signs you in once."
        ) as dialog:
            code_block("Recovery codes", "\n".join(codes))
            callout("They are shown only now. Keep them somewhere safe, such as a password manager.", "warn")
        await dialog.show(close="I have saved them")

    async def _done(self, message: str) -> None:
        await self.refresh()
        toast(message)
