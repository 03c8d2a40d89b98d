"""A user's data as a download."""

import asyncio

from fastapi import APIRouter, Request, Response
from fastapi.responses import StreamingResponse

from models.values.clock import now
from routes.forms import current_actor, to_login
from services.personal_data import export_user

router = APIRouter()


@router.get("/settings/export.zip")
async def export_own_data(request: Request) -> Response:
    actor = await current_actor(request)
    if actor is None:
        return to_login(request)
    name = f"kalends-{now().astimezone(actor.user.zone):%Y-%m-%d}.zip"
    headers = {"Content-Disposition": f'attachment; filename="{name}"', "Cache-Control": "no-store"}
    pieces = await asyncio.to_thread(export_user, actor)
    return StreamingResponse(pieces, media_type="application/zip", headers=headers)
