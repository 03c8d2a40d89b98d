"""Where other programs call in: Stripe with its events, and anyone who has a rule's secret address."""

from collections.abc import Awaitable, Callable

from fastapi import APIRouter, Request, Response
from fastapi.responses import JSONResponse

from models.values.errors import KalendsError
from services import automation, billing

_MAX_STRIPE_BYTES = 1024 * 1024

router = APIRouter()


@router.post("/webhooks/stripe")
async def from_stripe(request: Request) -> Response:
    signature = request.headers.get("stripe-signature")
    return await _receive(request, _MAX_STRIPE_BYTES, lambda body: billing.receive_webhook(body, signature))


@router.post(automation.WEBHOOK_PATH + "/{token}")
async def for_rule(request: Request, token: str) -> Response:
    return await _receive(
        request,
        automation.MAX_WEBHOOK_BYTES,
        lambda body: automation.receive_webhook(token, body, request.headers),
        status=202,
    )


async def _receive(
    request: Request, max_bytes: int, take: Callable[[bytes], Awaitable[None]], status: int = 200
) -> Response:
    body = bytearray()
    async for chunk in request.stream():
        body += chunk
        if len(body) > max_bytes:
            message = f"A webhook may hold at most {max_bytes // 1024:,} KiB."
            return JSONResponse({"error": {"message": message}}, 413)
    try:
        await take(bytes(body))
    except KalendsError as error:
        return JSONResponse(error.as_json(), error.status_code)
    return JSONResponse({"received": True}, status)
