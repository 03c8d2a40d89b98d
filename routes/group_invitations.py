"""The link in a group invitation. It is a plain page, because the invitee may have no account yet."""

from fastapi import APIRouter, Request, Response

from models.system.database import read, write
from models.values.errors import KalendsError
from routes.forms import checked_form, current_actor, redirect, render, render_error, to_login
from services import groups
from services.identity import with_next

router = APIRouter(include_in_schema=False)


@router.get("/invitations/{token}")
async def show_invitation(request: Request, token: str) -> Response:
    return await _invitation_page(request, token)


@router.post("/invitations/{token}")
async def answer_invitation(request: Request, token: str) -> Response:
    try:
        return await _answer(request, token, (await checked_form(request)).get("answer"))
    except KalendsError as error:
        return await _invitation_page(request, token, error)


async def _answer(request: Request, token: str, answer: str | None) -> Response:
    if answer == "ask_for_account":
        await write(groups.ask_for_account, token)
    elif (actor := await current_actor(request)) is None:
        return to_login(request)
    elif answer == "accept":
        return redirect(f"/groups/{(await write(groups.accept_invitation, actor, token)).group.id}")
    elif answer == "decline":
        await write(groups.decline_invitation, actor, token)
        return redirect("/groups")
    return redirect(request.url.path)


async def _invitation_page(request: Request, token: str, error: KalendsError | None = None) -> Response:
    try:
        offer = await read(groups.offer_behind, token)
    except groups.InvitationUnusable as unusable:
        return render_error(request, "This link no longer works", unusable)
    actor = await current_actor(request)
    return render(
        request,
        "group_invitation.html",
        error=error,
        offer=offer,
        signed_in_as=actor.user.email if actor else None,
        sign_in_link=with_next("/login", request.url.path),
        sign_up_link=await read(groups.sign_up_link, offer.invitation),
    )
