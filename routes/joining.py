"""Creating an account from the first user's link or from an invitation."""

from collections.abc import Mapping

from fastapi import APIRouter, Request, Response

from models.system.database import read
from models.values.errors import KalendsError
from routes.forms import browser_signing_in, checked_form, next_path, render, render_error
from routes.sign_in import enter
from services import identity

router = APIRouter(include_in_schema=False)


@router.get("/setup/{token}")
@router.get("/join/{token}")
async def show_join_form(request: Request, token: str) -> Response:
    return await _join_form(request, token, {})


@router.post("/setup/{token}")
@router.post("/join/{token}")
async def join(request: Request, token: str) -> Response:
    form: Mapping[str, str] = {}
    try:
        form = await checked_form(request)
        newcomer = identity.Newcomer(
            email=form.get("email", ""),
            password=form.get("password", ""),
            name=form.get("name", ""),
            timezone=form.get("timezone") or "UTC",
        )
        session = await identity.accept_invitation(token, newcomer, browser_signing_in(request))
    except KalendsError as error:
        return await _join_form(request, token, form, error)
    return await enter(request, session, next_path(request))


async def _join_form(
    request: Request, token: str, typed: Mapping[str, str], error: KalendsError | None = None
) -> Response:
    try:
        invitation = await read(identity.open_invitation, token)
    except identity.LinkUnusable as unusable:
        return render_error(request, "This link no longer works", unusable)
    return render(
        request,
        "join.html",
        error=error,
        is_first=invitation.invited_by is None,
        fixed_email=invitation.email,
        typed=typed,
        zones=identity.timezone_names(),
        min_length=identity.MIN_PASSWORD_LENGTH,
    )
