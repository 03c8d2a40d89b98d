"""A strict stand-in for the part of Stripe's API that Kalends uses, and for its hosted pages.

Parameter names are checked against the official library's types; the rules are those of Stripe's documents.
"""

import hmac
import itertools
import json
import re
import threading
import time
from collections.abc import Mapping
from functools import cache
from typing import get_args, get_type_hints
from urllib.parse import parse_qsl, urlsplit
from urllib.request import Request, urlopen

from stripe import StripeContext
from stripe.params import (
    AccountCreateParams,
    AccountLinkCreateParams,
    PaymentIntentCreateParams,
    RefundCreateParams,
    RefundListParams,
)
from stripe.params.checkout import SessionCreateParams

from tests.fixtures.loopback import Answer

KEY = "sk_test_of_the_double"
WEBHOOK_SECRET = "whsec_of_the_double"
SMALLEST_CHARGE = 50


class Refusal(Exception):
    def __init__(self, code, status=400, kind="invalid_request_error", message=None):
        self.status, self.body = (
            status,
            {"error": {"type": kind, "code": code, "message": f"{message or code} with {KEY}"}},
        )


def signature(body, secret=WEBHOOK_SECRET, age=0):
    moment = int(time.time()) - age
    return f"t={moment},v1={hmac.digest(secret.encode(), b'%d.%s' % (moment, body), 'sha256').hex()}"


@cache
def _fields(annotation):
    if isinstance(annotation, type) and issubclass(annotation, dict) and hasattr(annotation, "__total__"):
        return get_type_hints(annotation, localns={"StripeContext": StripeContext, "Mapping": Mapping})
    return next(filter(None, map(_fields, get_args(annotation))), None)


def _check_names(params, declared):
    for name in params:
        annotation = declared
        for part in re.findall(r"[^\[\]]+", name):
            if not part.isdecimal() and (fields := _fields(annotation)):
                if part not in fields:
                    raise Refusal("parameter_unknown")
                annotation = fields[part]


def _need(params, *names):
    if not all(params.get(name) for name in names):
        raise Refusal("parameter_missing")


class StripeDouble:
    def __init__(self, webhook_url):
        self.url, self.webhook_url = None, webhook_url
        self.accounts, self.sessions, self.refunds = {}, {}, []
        self.refund_status = "succeeded"
        self.endpoints = []
        self.accounts_v1 = True
        """The dashboard's switch, which is off for new platforms."""
        self.outage = False
        self.answers_to_lose = 0
        self._numbers, self._replays, self._lock = itertools.count(1), {}, threading.Lock()

    def __call__(self, asked):
        address = urlsplit(asked.path)
        if not address.path.startswith("/v1/"):
            return self._hosted_page(asked.method, *address.path.split("/")[1:3])
        with self._lock:
            try:
                status, body = 200, self._api(asked, address)
            except Refusal as refusal:
                status, body = refusal.status, refusal.body
            if self.answers_to_lose:
                self.answers_to_lose -= 1
                return None
        return Answer(status, json.dumps(body).encode(), {"Stripe-Should-Retry": "false"})

    def _api(self, asked, address):
        if asked.headers["Authorization"] != f"Bearer {KEY}":
            raise Refusal(None, 401)
        if self.outage:
            raise Refusal(None, 503, "api_error")
        params = dict(parse_qsl(asked.body.decode() or address.query, keep_blank_values=True))
        account, key = asked.headers["Stripe-Account"], asked.headers["Idempotency-Key"]
        if account and account not in self.accounts:
            raise Refusal("account_invalid", 403)
        if key and (account, key) in self._replays:
            first_params, answer = self._replays[account, key]
            if first_params != params:
                raise Refusal(None, kind="idempotency_error")
            return answer
        answer = _public(self._route([asked.method, *address.path.split("/")[2:]], params, account))
        self._replays[account, key] = (params, answer)
        return answer

    def _route(self, request, params, account):
        match request:
            case ["POST", "accounts"]:
                _check_names(params, AccountCreateParams)
                if not self.accounts_v1:
                    raise Refusal(
                        None, message="Stripe no longer recommends Accounts v1 for new Connect integrations."
                    )
                return self.new_account(ready=False)
            case ["DELETE", "accounts", account_id] if account_id in self.accounts:
                return {"id": self.accounts.pop(account_id)["id"], "object": "account", "deleted": True}
            case ["GET", "webhook_endpoints"]:
                found = [{"object": "webhook_endpoint", **each} for each in self.endpoints]
                return {"object": "list", "url": "/v1/webhook_endpoints", "has_more": False, "data": found}
            case ["POST", "payment_intents"]:
                return self._pay_by_card(params, account)
            case ["GET", "accounts", account_id] if account_id in self.accounts:
                return self.accounts[account_id]
            case ["GET", "accounts", _]:
                raise Refusal("account_invalid", 403)
            case ["POST", "account_links"]:
                return self._link(params)
            case ["POST", "checkout", "sessions"]:
                return self._open_session(params, account)
            case ["POST", "checkout", "sessions", session_id, "expire"]:
                session = self._session_where("id", session_id, account)
                if session["status"] != "open":
                    raise Refusal(None)
                session.update(status="expired", url=None)
                return session
            case ["POST", "refunds"]:
                _check_names(params, RefundCreateParams)
                return self.refund(self._session_where("payment_intent", params["payment_intent"], account))
            case ["GET", "refunds"]:
                _check_names(params, RefundListParams)
                session = self._session_where("payment_intent", params["payment_intent"], account)
                return {
                    "object": "list",
                    "url": "/v1/refunds",
                    "has_more": False,
                    "data": self._refunds_of(session),
                }
        raise Refusal("resource_missing", 404)

    def _id(self, prefix):
        return f"{prefix}_{next(self._numbers):08}"

    def new_account(self, *, ready):
        flags = dict.fromkeys(("details_submitted", "charges_enabled", "payouts_enabled"), ready)
        account = {"id": self._id("acct"), "object": "account", **flags}
        self.accounts[account["id"]] = account
        return account

    def _link(self, params):
        _check_names(params, AccountLinkCreateParams)
        _need(params, "account", "type", "return_url", "refresh_url")
        if params["account"] not in self.accounts or params["type"] != "account_onboarding":
            raise Refusal("resource_missing")
        self.accounts[params["account"]]["_return_url"] = params["return_url"]
        url = f"{self.url}/onboard/{params['account']}"
        return {"object": "account_link", "url": url, "expires_at": int(time.time()) + 300}

    def _open_session(self, params, account):
        _check_names(params, SessionCreateParams)
        price = "line_items[0][price_data]"
        _need(params, "mode", "success_url", f"{price}[currency]", f"{price}[product_data][name]")
        total = int(params[f"{price}[unit_amount]"]) * int(params["line_items[0][quantity]"])
        currency = params[f"{price}[currency]"]
        if not account or not self.accounts[account]["charges_enabled"]:
            raise Refusal("account_invalid")
        if not 30 * 60 <= int(params["expires_at"]) - time.time() <= 24 * 3600 or not currency.islower():
            raise Refusal("parameter_invalid")
        if total < SMALLEST_CHARGE or (currency == "isk" and total % 100):
            raise Refusal("amount_too_small")
        session_id = self._id("cs_test")
        self.sessions[session_id] = {
            "id": session_id,
            "object": "checkout.session",
            "url": f"{self.url}/pay/{session_id}",
            "status": "open",
            "payment_status": "unpaid",
            "payment_intent": None,
            "amount_total": total,
            "currency": currency,
            "expires_at": int(params["expires_at"]),
            "success_url": params["success_url"],
            "cancel_url": params.get("cancel_url"),
            "client_reference_id": params.get("client_reference_id"),
            "metadata": _nested(params, "metadata"),
            "_account": account,
            "_charge_metadata": _nested(params, "payment_intent_data[metadata]"),
        }
        return self.sessions[session_id]

    def _pay_by_card(self, params, account):
        """A payment without Checkout. It is kept with the sessions, where refunds look for it."""
        _check_names(params, PaymentIntentCreateParams)
        _need(params, "amount", "currency", "payment_method", "confirm")
        if params.get("automatic_payment_methods[allow_redirects]") != "never":
            _need(params, "return_url")
        if not account or not self.accounts[account]["charges_enabled"]:
            raise Refusal("account_invalid")
        intent_id = self._id("pi")
        self.sessions[intent_id] = {
            "id": intent_id,
            "status": "complete",
            "payment_intent": intent_id,
            "amount_total": int(params["amount"]),
            "currency": params["currency"],
            "_account": account,
        }
        return {"id": intent_id, "object": "payment_intent", "status": "succeeded"}

    def _session_where(self, field, value, account):
        for session in self.sessions.values():
            if session[field] == value and session["_account"] == account:
                return session
        raise Refusal("resource_missing", 404)

    def _refunds_of(self, session):
        return [
            each for each in reversed(self.refunds) if each["payment_intent"] == session["payment_intent"]
        ]

    @property
    def last_session(self):
        return list(self.sessions.values())[-1]

    def pay(self, session, *, at_once=True):
        """The event that says so. A test delivers it when it likes."""
        assert session["status"] == "open"
        paid = "paid" if at_once else "unpaid"
        session.update(status="complete", url=None, payment_status=paid, payment_intent=self._id("pi"))
        return self.event("checkout.session.completed", session)

    def refund(self, session, amount=None):
        left = session["amount_total"] - sum(
            r["amount"] for r in self._refunds_of(session) if r["status"] != "failed"
        )
        if not left:
            raise Refusal("charge_already_refunded")
        facts = {"amount": amount or left, "status": self.refund_status, "metadata": {}}
        facts |= {name: session[name] for name in ("currency", "payment_intent")}
        self.refunds.append({"id": self._id("re"), "object": "refund", **facts})
        return self.refunds[-1]

    def charge_refunded(self, session):
        charge = {"id": self._id("ch"), "object": "charge", "metadata": session["_charge_metadata"]}
        return self.event(
            "charge.refunded", charge | {"payment_intent": session["payment_intent"]}, session["_account"]
        )

    def event(self, kind, subject, account=None):
        envelope = {"id": self._id("evt"), "object": "event", "type": kind, "livemode": False}
        return envelope | {"account": account or subject["_account"], "data": {"object": _public(subject)}}

    def _hosted_page(self, method, kind, thing_id=None):
        if method == "GET":
            return Answer(
                200,
                b"<form method=post><button>Finish at Stripe</button></form>",
                {"Content-Type": "text/html"},
            )
        if kind == "onboard":
            self.accounts[thing_id].update(details_submitted=True, charges_enabled=True, payouts_enabled=True)
            return Answer(303, headers={"Location": self.accounts[thing_id]["_return_url"]})
        body = json.dumps(self.pay(self.sessions[thing_id])).encode()
        urlopen(Request(self.webhook_url, body, {"Stripe-Signature": signature(body)})).close()
        return Answer(303, headers={"Location": self.sessions[thing_id]["success_url"]})


def _nested(params, name):
    return {key[len(name) + 1 : -1]: value for key, value in params.items() if key.startswith(f"{name}[")}


def _public(subject):
    return {name: value for name, value in subject.items() if not name.startswith("_")}
