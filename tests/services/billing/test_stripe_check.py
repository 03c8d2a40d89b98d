import asyncio
import json

import pytest
from pydantic import SecretStr

from models.values.errors import Invalid, ProviderError
from providers import stripe as stripe_api
from services.billing.checking import check_stripe
from services.billing.webhooks import EVENTS
from tests.doubles.stripe import KEY, WEBHOOK_SECRET
from tests.processes import environment, run_command


@pytest.fixture
def endpoint(stripe):
    stripe.endpoints.append({"url": stripe.webhook_url, "status": "enabled", "enabled_events": list(EVENTS)})
    return stripe.endpoints[0]


async def failed_steps(account_id=None):
    return {step.name: step.detail for step in (await check_stripe(account_id)).steps if not step.ok}


async def test_the_command_pays_refunds_and_leaves_nothing_open(stripe, endpoint, server, tmp_path):
    account = stripe.new_account(ready=True)["id"]
    env = environment(
        data_dir=tmp_path / "new",
        public_url=server.url,
        stripe_api_url=stripe.url,
        stripe_secret_key=KEY,
        stripe_webhook_secret=WEBHOOK_SECRET,
    )
    done = await asyncio.to_thread(run_command, env, "stripe", "check", "--account", account, "--json")
    assert (done.returncode, json.loads(done.stdout)["ok"]) == (0, True), done.stdout
    assert list(stripe.accounts) == [account]
    assert [each["status"] for each in stripe.sessions.values()] == ["expired", "complete"]
    assert [each["amount"] for each in stripe.refunds] == [stripe.last_session["amount_total"]]
    stripe.accounts_v1 = False
    done = await asyncio.to_thread(run_command, env, "stripe", "check")
    assert done.returncode == 1
    assert "Accounts v1 support" in done.stdout
    assert "Payments were not tried" in done.stdout
    assert KEY not in done.stdout + done.stderr


async def test_a_new_platform_is_told_which_switch_to_turn_on(stripe):
    stripe.accounts_v1 = False
    with pytest.raises(ProviderError, match="Accounts v1 support"):
        await stripe_api.create_account(1, "Salon")


@pytest.mark.parametrize("key", ["sk_live_x", "rk_live_x", "something else"])
async def test_the_check_takes_only_a_test_key(stripe, instance, key):
    instance.settings.stripe_secret_key = SecretStr(key)
    with pytest.raises(Invalid, match="test mode"):
        await check_stripe(None)


async def test_the_check_names_what_the_webhook_endpoint_lacks(stripe, endpoint):
    endpoint["enabled_events"].remove("refund.failed")
    assert "refund.failed" in (await failed_steps())["find the webhook endpoint"]
    endpoint["enabled_events"] = ["*"]
    assert await failed_steps() == {}
    endpoint["status"] = "disabled"
    assert stripe.webhook_url in (await failed_steps())["find the webhook endpoint"]


async def test_the_check_pays_nothing_to_an_account_that_is_not_ready(stripe, endpoint):
    [detail] = (await failed_steps(stripe.new_account(ready=False)["id"])).values()
    assert "onboarding" in detail
    assert stripe.sessions == {}
