"""The one layer that every request passes: its id, its admission, its metrics, its log line, and its errors."""

import itertools
import logging
import re
import secrets
from time import perf_counter

from starlette.types import ASGIApp, Message, Receive, Scope, Send

from gainwood.api.http.access import Access, has_named_key
from gainwood.api.http.direct_routes import TEMPLATES, DirectRoute, direct_route
from gainwood.api.http.problems import reply_to
from gainwood.api.http.replies import Reply
from gainwood.api.runtime.offload import connection_closed
from gainwood.api.service import Service
from gainwood.errors import GainwoodError, Unauthorized
from gainwood.logs import log

Header = tuple[bytes, bytes]
Headers = dict[bytes, bytes]

_REQUEST_ID = re.compile(rb"[\w.:=+/-]{1,128}")
_NO_SNIFFING = b"x-content-type-options", b"nosniff"
_QUIET_ROUTES = frozenset({*TEMPLATES, "/health", "/ready", "/metrics", "/v2/health/live", "/v2/health/ready"})


class Guard:
    def __init__(self, app: ASGIApp, service: Service, access: Access) -> None:
        self._app, self._service, self._access = app, service, access
        self._quiet_routes = frozenset() if service.settings.log_predictions else _QUIET_ROUTES
        self._id_format, self._numbers = secrets.token_hex(6).encode() + b"-%d", itertools.count(1)
        self.most_bytes_at_once = service.offload.most_inline_json_bytes

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        started, method, path, headers = perf_counter(), scope["method"], scope["path"], dict(scope["headers"])
        stamp, route, reply, fault = self._stamp(headers), None, None, None
        connection_closed.set(scope["state"]["closed"])
        try:
            try:
                scope["caller"] = self._access.admit(method, path, headers, self._service.keys.callers)
            except Unauthorized:
                if not has_named_key(headers):
                    raise
                await self._service.keys.notice_new()
                scope["caller"] = self._access.admit(method, path, headers, self._service.keys.callers)
            if method == "POST" and (direct := direct_route(path)):
                route = direct.template
                reply = await direct.answer(self._service, scope, receive, headers, *direct.parameters)
            else:
                await self._app(scope, receive, _stamping(scope, send, stamp))
        except Exception as error:
            fault = None if isinstance(error, GainwoodError) else error
            reply = None if "status" in scope else reply_to(error, path)
        if reply is not None:
            reply.raw_headers += stamp, _NO_SNIFFING
            await reply(scope, receive, send)
        status = scope.get("status", 500) if reply is None else reply.status_code
        self._note(method, path, route or getattr(scope.get("route"), "path", "other"), status, stamp, started, fault)

    def answer_at_once(self, route: DirectRoute, query: bytes, headers: Headers, body: bytes) -> Reply | None:
        """For a POST that has come whole. None, with nothing changed, if it must take the way of any other request."""
        started, service = perf_counter(), self._service
        try:
            caller = self._access.admit("POST", route.path, headers, service.keys.callers)
            reply = route.answer_at_once(service, caller, query, headers, body, *route.parameters)
        except Exception:  # It will be raised again there, and be answered.
            return None
        if reply is not None:
            reply.raw_headers += (stamp := self._stamp(headers)), _NO_SNIFFING
            self._note("POST", route.path, route.template, reply.status_code, stamp, started, None)
        return reply

    def _stamp(self, headers: Headers) -> Header:
        request_id = headers.get(b"x-request-id")
        if request_id is None or not _REQUEST_ID.fullmatch(request_id):
            request_id = self._id_format % next(self._numbers)
        return b"x-request-id", request_id

    def _note(
        self, method: str, path: str, route: str, status: int, stamp: Header, started: float, fault: Exception | None
    ) -> None:
        seconds = perf_counter() - started
        self._service.metrics.count_request(method, route, status, seconds)
        if status >= 400 or route not in self._quiet_routes:
            level = logging.ERROR if fault or status == 500 else logging.INFO
            # Never the query: its options may quote cells.
            request = {"request_id": stamp[1].decode(), "method": method, "path": path[:200], "status": status}
            log("Answered a request", level, fault, **request, seconds=round(seconds, 4))


def _stamping(scope: Scope, send: Send, stamp: Header) -> Send:
    async def send_stamped(message: Message) -> None:
        if message["type"] == "http.response.start":
            scope["status"] = message["status"]
            message["headers"] = [*message.get("headers", ()), stamp, _NO_SNIFFING]
        await send(message)

    return send_stamped
