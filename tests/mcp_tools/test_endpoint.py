import httpx
import pytest
from sqlmodel import select

from models.system.database import reading, transaction
from models.tables.audit import AuditEntry
from services import feedback
from services.access import consent
from tests.fixtures.instance import both_databases

FEEDBACK = {"message": "Please add tasks for cats.", "category": "other"}
LIST = {"jsonrpc": "2.0", "id": 1, "method": "tools/list"}
ACCEPT = {"Accept": "application/json, text/event-stream"}


def calls():
    with reading() as db:
        rows = db.exec(select(AuditEntry).where(AuditEntry.access_id != None).order_by(AuditEntry.id))  # noqa: E711
        return [(row.tool, row.outcome) for row in rows]


async def post(url, headers, **body):
    async with httpx.AsyncClient() as http:
        return await http.post(url, headers=ACCEPT | headers, **(body or {"json": LIST}))


@both_databases
@pytest.mark.parametrize("mode", ["legacy", "auto"])
async def test_feedback_reaches_the_admin_and_names_its_sender_only_with_consent(assistant, user, mode):
    claude = assistant()
    claude.mode = mode
    assert await claude.call("send_feedback", **FEEDBACK) == {"received": True}
    await claude.call("send_feedback", **FEEDBACK, contact_ok="true")
    with reading() as db:
        assert [item.sender for item in feedback.list_feedback(db, user.actor)] == [user.email, None]
    assert calls() == [("send_feedback", "ok")] * 2


@pytest.mark.parametrize("path", ["/mcp", "/mcp/", "/api/mcp", "/api/mcp/"])
async def test_a_key_works_in_each_header_on_each_path(assistant, server, path):
    key = assistant().key
    for headers in (
        {"Authorization": f"Bearer {key}"},
        {"Authorization": f"Agent {key}"},
        {"x-agent-key": key},
        {"x-agent-token": key},
    ):
        assert (await post(server.url + path, headers)).status_code == 200


async def test_a_missing_wrong_or_revoked_key_gets_a_challenge(assistant, user):
    claude = assistant()
    with transaction() as db:
        consent.revoke_access(db, user.actor, claude.id)
    for headers in ({}, {"Authorization": "Bearer kal_wrong"}, {"x-agent-key": claude.key}):
        answer = await post(claude.url, headers)
        assert answer.status_code == 401
        assert answer.headers["WWW-Authenticate"].startswith("Bearer ")


async def test_refused_calls_get_the_envelope_and_an_audit_row(assistant, user, instance):
    claude = assistant()
    unknown = await claude.error("dentist_at_nine")
    assert (unknown["type"], unknown["statusCode"], unknown["retriable"]) == ("forbidden", 403, False)
    wrong = await claude.error("send_feedback", text="Hello")
    assert wrong["type"] == "validation_error"
    assert "message, category, contact_ok" in wrong["message"]
    with transaction() as db:
        consent.set_paused(db, user.actor, claude.id, paused=True)
    assert (await claude.error("send_feedback", **FEEDBACK))["reason"] == "paused"
    assert calls() == [
        ("unknown", "forbidden"),
        ("send_feedback", "validation_error"),
        ("send_feedback", "forbidden"),
    ]


async def test_the_rate_limit_counts_each_access_on_its_own(assistant, instance):
    instance.settings.rate_limit = 2
    eager, other = assistant(), assistant()
    for _ in range(2):
        await eager.call("send_feedback", **FEEDBACK)
    refusal = await eager.error("send_feedback", **FEEDBACK)
    assert (refusal["type"], refusal["retriable"]) == ("rate_limited", True)
    assert await other.call("send_feedback", **FEEDBACK) == {"received": True}


async def test_a_request_over_one_mebibyte_is_refused(assistant):
    claude = assistant()
    headers = {"x-agent-key": claude.key, "Content-Type": "application/json"}
    assert (await post(claude.url, headers, content=b" " * (2**20 + 1))).status_code == 413
