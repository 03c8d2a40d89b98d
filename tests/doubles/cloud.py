"""What the Google and Microsoft stand-ins share: a loopback server, OAuth, faults and a log."""

import base64
import hashlib
import html
import json
import secrets
import threading
import time
from contextlib import ExitStack
from dataclasses import dataclass, field
from urllib.parse import parse_qsl, unquote, urlencode, urlsplit

from tests.fixtures.loopback import Answer, loopback_servers

CLIENT_ID = "kalends-test-client"
CLIENT_SECRET = "kalends-test-secret"


@dataclass
class Request:
    method: str
    path: str
    query: dict
    headers: object
    content: bytes
    user: str | None = None
    reply: object = None

    @property
    def segments(self):
        return [unquote(segment) for segment in self.path.strip("/").split("/")]

    @property
    def json(self):
        return json.loads(self.content) if self.content else {}

    @property
    def form(self):
        return dict(parse_qsl(self.content.decode()))


@dataclass
class Reply(Exception):
    """Returned or raised. A body is JSON unless it is text."""

    status: int = 200
    body: object = None
    headers: dict = field(default_factory=dict)


@dataclass
class Grant:
    user: str
    scopes: list
    dead: str | None = None


@dataclass
class Mail:
    kind: str
    to: str
    response: str | None = None
    comment: str | None = None


class CloudDouble:
    """Subclasses give `name`, `api_prefix`, `settings`, `all_scopes`, `route` and `sign_in`."""

    parallel_limit = None

    def __init__(self):
        self._lock, self._counting = threading.RLock(), threading.Lock()
        self.reset()
        self._running = ExitStack()
        self.url = self._running.enter_context(loopback_servers())(self._serve_http)

    def stop(self):
        self._running.close()

    def _serve_http(self, asked):
        address = urlsplit(asked.path)
        query = dict(parse_qsl(address.query))
        reply = self.handle(Request(asked.method, address.path, query, asked.headers, asked.body))
        if reply is None:
            return None
        is_text = isinstance(reply.body, str)
        body = b"" if reply.body is None else (reply.body if is_text else json.dumps(reply.body)).encode()
        kind = "text/html; charset=utf-8" if is_text else "application/json"
        return Answer(reply.status, body, {"Content-Type": kind, **reply.headers})

    def reset(self):
        self.requests, self.token_requests, self.mail = [], [], []
        self.page_size = 10
        """None allows pages as large as the service's."""
        self.latency = 0
        self.most_parallel = self._parallel = 0
        self.users, self.grants, self.access_tokens, self._codes, self._hooks = [], {}, {}, {}, []

    def intercept(self, action, method=None, times=1, skip=0):
        """`action(request, proceed)` answers in place of the API; None hangs up."""
        self._hooks.append({"action": action, "method": method, "times": times, "skip": skip})

    def fail(self, status, code="", *, headers=None, **when):
        self.intercept(lambda *_: self.error(status, code, headers), **when)

    def before(self, method, change):
        self.intercept(lambda _request, proceed: (change(), proceed())[1], method)

    def lose_reply(self, method):
        self.intercept(lambda _request, proceed: proceed() and None, method)

    def expire_tokens(self):
        self.access_tokens.clear()

    def kill_grants(self, description="Token has been expired or revoked."):
        self.expire_tokens()
        for grant in self.grants.values():
            grant.dead = description

    def secrets_for(self, user):
        """What signing in would have left Kalends with."""
        token = self.issue(Grant(user, list(self.all_scopes)), with_refresh_token=True)
        now = int(time.time())
        tokens = {name: token[name] for name in ("access_token", "refresh_token")}
        return {**tokens, "expires_at": str(now + 3600), "connected_at": str(now)}

    def writes(self):
        return [request for request in self.requests if request.method != "GET"]

    def handle(self, request):
        is_api = request.path.startswith(self.api_prefix)
        with self._counting:
            self._parallel += is_api
            crowded = is_api and self._parallel > (self.parallel_limit or self._parallel)
            self.most_parallel = max(self.most_parallel, self._parallel)
        try:
            if self.latency:
                time.sleep(self.latency)
            with self._lock:
                if not is_api:
                    return self._attempt(self.sign_in, request)
                self.requests.append(request)
                request.reply = self.error(429, "ApplicationThrottled") if crowded else self._api(request)
                return request.reply
        finally:
            with self._counting:
                self._parallel -= is_api

    def _attempt(self, work, request):
        try:
            return work(request)
        except Reply as refusal:
            return refusal

    def _api(self, request):
        grant = self.access_tokens.get(request.headers.get("Authorization", "").removeprefix("Bearer "))
        if grant is None:
            return self.error(401, self.bad_token_code)
        request.user, request.scopes = grant.user, grant.scopes
        if request.content and request.headers.get("Content-Type") != "application/json":
            return self.error(415, "unsupportedMediaType")
        for hook in self._hooks:
            if hook["times"] and hook["method"] in (None, request.method):
                hook["skip"] -= 1
                if hook["skip"] < 0:
                    hook["times"] -= 1
                    return hook["action"](request, lambda: self._attempt(self.route, request))
        return self._attempt(self.route, request)

    def consent(self, request):
        """The page on which a person picks an account and ticks scopes, and its answer."""
        query = request.query
        scopes = query.get("scope", "").split()
        valid = (
            query.get("client_id") == CLIENT_ID
            and query.get("response_type") == "code"
            and query.get("code_challenge_method") == "S256"
            and all(query.get(name) for name in ("redirect_uri", "state", "code_challenge", "scope"))
            and set(scopes) <= set(self.all_scopes)
        )
        if not valid:
            return Reply(400, "<h1>Error 400: invalid_request</h1>")
        if request.method == "GET":
            boxes = "".join(
                f'<p><label><input type="checkbox" name="{s}" checked>{s}</label>' for s in scopes
            )
            accounts = "".join(
                f'<button name="user" value="{user}">{user}</button>' for user in map(html.escape, self.users)
            )
            page = f'<h1>Sign in with {self.name}</h1><form method="post">{boxes}<p>{accounts}'
            return Reply(200, page + "<button>Cancel</button></form>")
        answer = {"error": "access_denied"}
        if user := request.form.get("user"):
            answer = {"code": secrets.token_urlsafe()}
            self._codes[answer["code"]] = (Grant(user, [s for s in scopes if s in request.form]), query)
        location = f"{query['redirect_uri']}?{urlencode({**answer, 'state': query['state']})}"
        return Reply(302, headers={"Location": location})

    def token(self, request):
        form = request.form
        self.token_requests.append(form)
        if (form.get("client_id"), form.get("client_secret")) != (CLIENT_ID, CLIENT_SECRET):
            return Reply(401, {"error": "invalid_client"})
        if form.get("grant_type") == "refresh_token":
            grant = self.grants.get(form.get("refresh_token"))
            if grant is None or grant.dead:
                return Reply(400, {"error": "invalid_grant", "error_description": grant and grant.dead})
            return Reply(200, self.issue(grant, with_refresh_token=self.rotates_refresh_tokens))
        grant, asked = self._codes.pop(form.get("code"), (None, {}))
        digest = hashlib.sha256(form.get("code_verifier", "").encode()).digest()
        proof = base64.urlsafe_b64encode(digest).decode().rstrip("=")
        expected = ("authorization_code", asked.get("redirect_uri"), asked.get("code_challenge"))
        if (form.get("grant_type"), form.get("redirect_uri"), proof) != expected:
            return Reply(400, {"error": "invalid_grant"})
        return Reply(200, self.issue(grant, with_refresh_token=self.is_offline(asked)))

    def issue(self, grant, with_refresh_token):
        token = {"access_token": secrets.token_urlsafe(), "token_type": "Bearer", "expires_in": 3599}
        self.access_tokens[token["access_token"]] = grant
        if with_refresh_token:
            token["refresh_token"] = secrets.token_urlsafe()
            self.grants[token["refresh_token"]] = grant
        return {**token, "scope": " ".join(scope for scope in grant.scopes if scope != "offline_access")}
