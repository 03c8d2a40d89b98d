import httpx
import pytest
from prometheus_client.parser import text_string_to_metric_families
from pydantic import SecretStr

from models.system.database import transaction
from models.system.secrets import cipher_for
from services import jobs
from tests.fixtures.calendars import at
from tests.fixtures.instance import both_databases


@pytest.fixture
async def http(server):
    async with httpx.AsyncClient(base_url=server.url, timeout=60) as client:
        yield client


async def test_a_process_whose_key_no_longer_fits_is_alive_but_not_ready(http, instance):
    assert (await http.head("/readyz")).status_code == 200
    instance.cipher = cipher_for("the key from before a rotation")
    assert (await http.get("/healthz")).status_code == 200
    answer = await http.get("/readyz")
    assert (answer.status_code, answer.json()) == (503, {"status": "secret key changed"})


async def test_metrics_are_off_without_a_token_and_closed_without_the_right_one(http, instance):
    assert (await http.get("/metrics", headers={"Authorization": "Bearer"})).status_code == 404
    instance.settings.metrics_token = SecretStr("the-token")
    for given, status in (
        (b"", 401),
        ("Bearer ü".encode(), 401),
        (b"the-token", 401),
        (b"bearer the-token", 200),
    ):
        headers = {"Authorization": given, "Host": "kalends-1.internal"}
        assert (await http.get("/metrics", headers=headers)).status_code == status


@both_databases
async def test_metrics_count_calls_and_jobs_and_hold_nobodys_words(http, instance, assistant, work):
    instance.settings.metrics_token = SecretStr("the-token")
    claude = assistant(work.shared("full"))
    for _ in range(2):
        await claude.call("search_events", query="Dentist")
    await claude.error("Dentist")
    with transaction() as db:
        jobs.enqueue(db, "mail.send", at=at(-2, 12))

    text = (await http.get("/metrics", headers={"Authorization": "Bearer the-token"})).text
    values = {
        (sample.name, *sorted(sample.labels.values())): sample.value
        for family in text_string_to_metric_families(text)
        for sample in family.samples
    }
    assert values["kalends_calls_total", "ok", "search_events"] == 2
    assert values["kalends_calls_total", "forbidden", "unknown"] == 1
    assert values["kalends_call_seconds_bucket", "+Inf", "search_events"] == 2
    assert values["kalends_job_delay_seconds",] > 86_400
    assert not any(word in text for word in ("Dentist", "Claude", "Ada", "Work"))
