"""Prometheus metrics. Labels hold names from Kalends' source alone: tools, outcomes and kinds."""

import asyncio
import hmac
from collections.abc import Iterable, Iterator
from itertools import accumulate

from prometheus_client import CONTENT_TYPE_LATEST as CONTENT_TYPE
from prometheus_client import ProcessCollector, generate_latest
from prometheus_client.core import CounterMetricFamily, GaugeMetricFamily, HistogramMetricFamily, Metric
from prometheus_client.registry import Collector
from prometheus_client.utils import floatToGoString
from sqlalchemy.exc import SQLAlchemyError
from sqlmodel import col, func, or_, select

from models.system.database import Db, read
from models.system.metrics import DURATION_BOUNDS, tool_tallies
from models.system.runtime import runtime, settings
from models.system.version import VERSION
from models.tables.calendars import Account, Calendar
from models.tables.jobs import Job
from models.values.clock import now
from models.values.errors import NotFound, Unauthorized
from services.access.redis_limits import RedisLimits
from services.monitoring.readiness import PATIENCE_SECONDS

__all__ = ["CONTENT_TYPE", "scrape"]


class _Gathered(Collector):
    def __init__(self, metrics: Iterable[Metric]) -> None:
        self._metrics = metrics

    def collect(self) -> Iterable[Metric]:
        return self._metrics


async def scrape(authorization: str) -> bytes:
    _check_token(authorization)
    try:
        stored = await asyncio.wait_for(read(_of_database), PATIENCE_SECONDS)
    except (SQLAlchemyError, TimeoutError):
        stored = []
    database_up = GaugeMetricFamily("kalends_database_up", "Whether the database answered.", bool(stored))
    process = ProcessCollector(registry=None).collect()
    return generate_latest(_Gathered([*_of_process(), database_up, *stored, *process]))


def _check_token(authorization: str) -> None:
    wanted = settings().metrics_token
    if wanted is None:
        raise NotFound("Metrics are off. Set KALENDS_METRICS_TOKEN to turn them on.")
    scheme, _, token = authorization.strip().partition(" ")
    matches = hmac.compare_digest(token.strip().encode(), wanted.get_secret_value().encode())
    if scheme.lower() != "bearer" or not matches:
        raise Unauthorized("Send KALENDS_METRICS_TOKEN as `Authorization: Bearer …`.")


def _of_process() -> Iterator[Metric]:
    build = GaugeMetricFamily("kalends_build_info", "The running release.", labels=["version"])
    build.add_metric([VERSION], 1)
    calls = CounterMetricFamily("kalends_calls", "Tool calls and resource reads.", labels=["tool", "outcome"])
    durations = HistogramMetricFamily("kalends_call_seconds", "How long calls took.", labels=["tool"])
    for tool, tally in tool_tallies().items():
        for outcome, count in tally.outcomes.items():
            calls.add_metric([tool, outcome], count)
        buckets = zip(map(floatToGoString, DURATION_BOUNDS), accumulate(tally.durations), strict=True)
        durations.add_metric([tool], list(buckets), tally.seconds)
    yield from (build, calls, durations)
    if settings().redis_url:
        is_up = runtime().shared(RedisLimits).is_up
        yield GaugeMetricFamily("kalends_redis_up", "Whether Redis answered when last asked.", is_up)


def _of_database(db: Db) -> list[Metric]:
    moment = now()
    idle = or_(col(Job.lease_until).is_(None), col(Job.lease_until) < moment)
    due, oldest = db.exec(select(func.count(), func.min(Job.run_at)).where(idle, Job.run_at <= moment)).one()
    delay = (moment - oldest).total_seconds() if oldest else 0
    retried = select(Job.kind, func.count()).where(idle, Job.attempts > 0).group_by(col(Job.kind))
    unreadable = select(Account.kind, func.count()).join(Calendar).where(col(Calendar.problem).is_not(None))
    return [
        GaugeMetricFamily("kalends_jobs_due", "Jobs that wait for a worker.", due),
        GaugeMetricFamily("kalends_job_delay_seconds", "How long the oldest of them has waited.", delay),
        _by_kind("kalends_jobs_failing", "Jobs whose latest attempt failed.", db.exec(retried)),
        _by_kind(
            "kalends_calendars_unreadable",
            "Calendars whose latest read failed.",
            db.exec(unreadable.group_by(col(Account.kind))),
        ),
    ]


def _by_kind(name: str, meaning: str, counts: Iterable[tuple[str, int]]) -> Metric:
    gauge = GaugeMetricFamily(name, meaning, labels=["kind"])
    for kind, count in counts:
        gauge.add_metric([kind], count)
    return gauge
