"""The focus list over plain HTTP, for dashboards and scripts that have a key."""

from fastapi import APIRouter, Request
from fastapi.responses import JSONResponse

from models.system.database import read
from models.values.errors import KalendsError, Unauthorized
from services import tasks
from services.access import guarded_call, identify, is_granted, not_granted
from services.events import with_task_origins
from services.tasks.listing import focus_day

router = APIRouter()


@router.get("/api/tasks/focus")
async def focus(request: Request, date: str | None = None, cursor: str | None = None) -> JSONResponse:
    headers = {"Cache-Control": "no-store"}
    try:
        actor = await identify(request.headers)
        denial = None if is_granted(actor, "tasks.focus.list") else not_granted(actor, "tasks.focus.list")
        async with guarded_call(actor, "GET /api/tasks/focus", denial=denial, writes=False):
            day = focus_day(date)
            actor, warnings = await with_task_origins(actor)
            actor.trail.incomplete = bool(warnings)
            page = await read(tasks.focus_list, actor, day, cursor=cursor)
    except KalendsError as error:
        if isinstance(error, Unauthorized):
            headers["WWW-Authenticate"] = "Bearer"
        return JSONResponse(error.as_json(), error.status_code, headers)
    if warnings:
        headers["Kalends-Complete"] = "false"
    if page.next_cursor:
        headers["Link"] = f'</api/tasks/focus?date={day}&cursor={page.next_cursor}>; rel="next"'
    return JSONResponse([view.as_json() for view in page.tasks], headers=headers)
