"""Requests that are retried while that can help, and replies that become the service's own exceptions."""

import os
import random
import time
import uuid
from collections.abc import Mapping
from contextlib import closing
from typing import Any

import httpx

from gainwood.errors import GainwoodError, Unauthorized

DEFAULT_URL = "http://127.0.0.1:8000"

_TEMPORARY_STATUSES = frozenset({429, 502, 503, 504})
_LOOPBACK = frozenset({"localhost", "127.0.0.1", "::1"})
_CONNECT_SECONDS, _GLANCE_SECONDS = 5.0, 10.0
_FIRST_PAUSE_SECONDS, _LONGEST_PAUSE_SECONDS = 0.1, 4.0
_FIRST_CONTACT_SECONDS = 0.5  # An address that has never answered is more likely wrong than restarting.
_NEVER_SENT = (httpx.ConnectError, httpx.ConnectTimeout)


class Unreachable(GainwoodError):
    """No service answers at the address, or it stopped answering."""

    code, status = "unreachable", 503


class UnexpectedReply(GainwoodError):
    """The reply is not Gainwood's: it may come from a proxy, or from another program on that port."""

    code, status = "unexpected_reply", 502


class Connection:
    def __init__(self, url: str | None, key: str | None, timeout_seconds: float, retry_seconds: float) -> None:
        self._address = address = _address(url or os.environ.get("GAINWOOD_URL") or DEFAULT_URL)
        self.url = str(address.copy_with(userinfo=b"")).rstrip("/")
        self._key = (os.environ.get("GAINWOOD_KEY", "") if key is None else key).strip()
        if not self._key.isprintable():  # httpx would quote it in its own message.
            raise Unauthorized("The key has a line end or a control character in it. Copy it again.")
        self._retry_seconds, self._has_answered = retry_seconds, False
        is_local = address.scheme == "http" and address.host in _LOOPBACK
        self._http = httpx.Client(
            base_url=address,
            headers={b"Authorization": f"Bearer {self._key}".encode()} if self._key else {},
            timeout=httpx.Timeout(timeout_seconds, connect=min(timeout_seconds, _CONNECT_SECONDS)),
            trust_env=not is_local,  # A proxy's localhost is not ours.
            verify=not is_local,  # There is no TLS to verify, and loading the certificates is slow.
        )

    def close(self) -> None:
        self._http.close()

    def glance(self, path: str, **request: Any) -> bytes:
        """A GET that is soon given up, on a connection of its own, so that it also works once this one is closed."""
        with closing(Connection(str(self._address), self._key, _GLANCE_SECONDS, 0)) as own:
            return own.send("GET", path, **request).content

    def json(self, method: str, path: str, **request: Any) -> Any:
        reply = self.send(method, path, **request)
        try:
            return reply.json()
        except ValueError:
            raise self._unexpected(reply) from None

    def send(
        self, method: str, path: str, *, creates: bool = False, headers: Mapping[str, str] = {}, **request: Any
    ) -> httpx.Response:
        """A successful reply. Every route can be repeated, and one that `creates` because all tries share a key."""
        headers = {**headers, "Idempotency-Key": str(uuid.uuid4())} if creates else headers
        pause, failing_since, may_have_acted = _FIRST_PAUSE_SECONDS, None, False
        while True:
            outcome = self._attempt(method, path, headers, request)
            if isinstance(outcome, httpx.Response):
                if outcome.is_success or (may_have_acted and method == "DELETE" and outcome.status_code == 404):
                    return outcome
                if outcome.status_code not in _TEMPORARY_STATUSES:
                    raise self._refusal(outcome)
                advised = outcome.headers.get("Retry-After", "")
                pause = max(pause, int(advised)) if advised.isdecimal() else pause
            may_have_acted |= not isinstance(outcome, _NEVER_SENT)
            failing_since = failing_since or time.monotonic()
            is_there = self._has_answered or may_have_acted
            wait_seconds = self._retry_seconds if is_there else min(self._retry_seconds, _FIRST_CONTACT_SECONDS)
            if time.monotonic() + pause > failing_since + wait_seconds:
                raise self._refusal(outcome) if isinstance(outcome, httpx.Response) else self._unreachable(outcome)
            time.sleep(pause * random.uniform(1, 1.25))
            pause = min(2 * pause, _LONGEST_PAUSE_SECONDS)

    def _attempt(
        self, method: str, path: str, headers: Mapping[str, str], request: Mapping[str, Any]
    ) -> httpx.Response | httpx.RequestError:
        if hasattr(request.get("content"), "seek"):
            request["content"].seek(0)
        try:
            reply = self._http.request(method, path, headers=headers, **request)
        except httpx.RequestError as error:
            return error
        self._has_answered = True
        return reply

    def _refusal(self, reply: httpx.Response) -> GainwoodError:
        try:
            problem = reply.json()
            if problem["code"] == Unauthorized.code:
                lack = "does not know this key" if self._key else "needs a key"
                return Unauthorized(f"The service at {self.url} {lack}. Set GAINWOOD_KEY to one of its keys.")
            return error_of(problem)
        except (ValueError, LookupError, TypeError):
            return self._unexpected(reply)

    def _unexpected(self, reply: httpx.Response) -> UnexpectedReply:
        moved = f" It points to {reply.headers['Location']}." if reply.has_redirect_location else ""
        return UnexpectedReply(
            f"{self.url} answered {reply.status_code} {reply.reason_phrase}, and not as Gainwood does.{moved} "
            "Check the address, and any proxy on the way.",
            reply_status=reply.status_code,
        )

    def _unreachable(self, error: httpx.RequestError) -> Unreachable:
        cause = str(error).rstrip(".") or type(error).__name__
        if self._has_answered or not isinstance(error, _NEVER_SENT):
            return Unreachable(f"The service at {self.url} stopped answering ({cause}). Try again when it is back.")
        return Unreachable(
            f"No service answers at {self.url} ({cause}). "
            "Start one with `gainwood serve`, or set GAINWOOD_URL to where it runs."
        )


def error_of(problem: Mapping[str, Any]) -> GainwoodError:
    """The exception that the service raised, from its problem reply."""
    kinds = {kind.code: kind for kind in GainwoodError.__subclasses__()}
    facts = {name: fact for name, fact in problem.items() if name not in ("type", "title", "status", "code", "detail")}
    error = kinds.get(problem["code"], GainwoodError)(problem["detail"], **facts)
    vars(error).update(code=problem["code"], status=problem["status"])  # A newer service may have more codes.
    return error


def _address(url: str) -> httpx.URL:
    try:
        address = httpx.URL(url if "://" in url else f"http://{url}")
        if address.scheme in ("http", "https") and address.host and (address.port or 0) < 2**16:
            return address
    except httpx.InvalidURL:
        pass
    raise Unreachable(f"The service's address is not a URL. Write it like {DEFAULT_URL}.")
