"""Where Google and Microsoft send the browser after their consent screens."""

from fastapi import APIRouter, Request, Response

from models.values.errors import KalendsError
from routes.forms import current_actor, redirect, render_error, to_login
from services import accounts

router = APIRouter(include_in_schema=False)


@router.get("/providers/{kind}/callback")
async def finish_connecting(
    request: Request, kind: str, state: str = "", code: str = "", error: str = "", error_description: str = ""
) -> Response:
    actor = await current_actor(request)
    if actor is None:
        return to_login(request)
    try:
        return redirect(await accounts.finish(actor, kind, state, code, error, error_description))
    except KalendsError as failure:
        return render_error(request, "The account was not connected", failure, back="/calendars")
