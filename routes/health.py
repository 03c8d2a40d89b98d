"""For monitoring: whether the server is up, whether it can work, and its metrics."""

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse, PlainTextResponse

from models.values.errors import KalendsError, Unauthorized
from services.monitoring import metrics, readiness

router = APIRouter()

_FRESH = {"Cache-Control": "no-store"}


@router.api_route("/healthz", methods=["GET", "HEAD"])
async def health() -> Response:
    return JSONResponse({"status": "ok"}, headers=_FRESH)


@router.api_route("/readyz", methods=["GET", "HEAD"])
async def ready() -> Response:
    obstacle = await readiness.obstacle()
    return JSONResponse({"status": obstacle or "ok"}, 503 if obstacle else 200, _FRESH)


@router.get("/metrics")
async def show_metrics(request: Request) -> Response:
    try:
        scraped = await metrics.scrape(request.headers.get("authorization", ""))
    except KalendsError as error:
        challenge = {"WWW-Authenticate": "Bearer"} if isinstance(error, Unauthorized) else None
        return PlainTextResponse(error.message, error.status_code, challenge)
    return Response(scraped, media_type=metrics.CONTENT_TYPE, headers=_FRESH)
