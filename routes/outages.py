"""What a browser, a feed reader or a webhook's sender gets while the database is away."""

import logging

from fastapi import Request, Response

from models.system.logs import log_failure
from models.system.outages import is_outage
from models.values.errors import Unavailable
from routes.forms import render_error

log = logging.getLogger(__name__)


def answer_outage(request: Request, error: Exception) -> Response:
    if not is_outage(error):
        raise error
    log_failure(log, "A request", error)
    refusal = Unavailable(mid_write=request.method == "POST")
    response = render_error(request, "Back in a moment", refusal)
    response.status_code, response.headers["Retry-After"] = refusal.status_code, "5"
    return response
