"""A client's connection: it stays on HTTP/1.1, and there are limits on what it can make a serving process hold."""

import asyncio
from collections.abc import Collection
from typing import cast

import httptools
from uvicorn.protocols.http.httptools_impl import STATUS_LINE, HttpToolsProtocol

from gainwood.api.http.direct_routes import DirectRoute, direct_target
from gainwood.api.http.guard import Guard
from gainwood.api.http.write_buffer import WriteBuffer

IDLE_TIMEOUT_SECONDS = 75  # Longer than a load balancer's, so that it never reuses a connection as we close it.
MOST_HEAD_BYTES = 2**20
_MOST_HELD_SECONDS = 0.1
_LONGEST_TARGET = 1000  # Targets are cached.

# A request for predictions whose body is being gathered: its route, its query, its headers and the parts so far.
_Held = tuple[DirectRoute, bytes, dict[bytes, bytes], list[bytes]]


class Connection(HttpToolsProtocol):
    """uvicorn's own takes a head of any size, and waits for ever unless the connection is idle between requests.

    It also drops the body of a request that offers another protocol, as Java's client offers `Upgrade: h2c`.

    Its task and messages for each request cost more than a prediction. So a small request for one is held back until
    it has come whole, and offered to the guard. If that takes long or brings no reply, it goes to uvicorn after all.
    """

    _head_bytes = 0
    _steps = 0  # Parts of a body that the client has sent or taken.
    _plain_head = b""  # A head that offered an upgrade, without the offer.
    _held: _Held | None = None
    _release_timer: asyncio.TimerHandle | None = None
    _n_answered = 0  # At once, and so unknown to uvicorn.
    _may_hold = False  # One request of each read, or a pipeline of them would keep other connections waiting.

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, buffer := WriteBuffer(transport))
        self._write_now, self._guard = buffer.write_now, self.app if isinstance(self.app, Guard) else None
        self.app_state = {"closed": self.loop.create_future()}  # Each request has it in `scope["state"]`.

    def connection_lost(self, exc: Exception | None) -> None:
        self.app_state["closed"].set_result(None)
        self._let_go()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        self._release()
        super().shutdown()

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        self._may_hold = True
        rest: bytes | memoryview = data
        try:
            while rest:
                try:
                    self.parser.feed_data(rest)
                    break
                except httptools.HttpParserUpgrade as upgrade:
                    rest = memoryview(rest)[upgrade.args[0] :]
                    self._decline_upgrade()
        except (httptools.HttpParserError, httptools.HttpParserUpgrade):
            self.send_400_response("The request is not valid HTTP/1.1.")
        if self._head_bytes > MOST_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's headers are too large.")
        if self._held and not self._release_timer:
            self._release_timer = self.loop.call_later(_MOST_HELD_SECONDS, self._release)

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        if self.parser.should_upgrade():
            version = self.parser.get_http_version().encode()
            lines = [b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)]
            lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
            self._plain_head = b"\r\n".join([*lines, b"", b""])
        elif not self._hold():
            super().on_headers_complete()

    def _hold(self) -> bool:
        may_hold, self._may_hold, parser = self._may_hold, False, self.parser
        if not (may_hold and self._guard and parser.get_method() == b"POST" and len(self.url) <= _LONGEST_TARGET):
            return False
        headers, target = dict(self.headers), direct_target(self.url)
        if (
            target
            and 0 < int(headers.get(b"content-length", 0)) <= self._guard.most_bytes_at_once
            and (self.cycle is None or self.cycle.response_complete)
            and parser.should_keep_alive()
            and parser.get_http_version() == "1.1"
            and not (self.expect_100_continue or self.flow.write_paused)
        ):
            self._held = *target, headers, []
        return self._held is not None

    def _let_go(self) -> None:
        if self._release_timer:
            self._release_timer.cancel()
        self._held = self._release_timer = None

    def _release(self) -> None:
        """Hand the request that is held to uvicorn."""
        if held := self._held:
            self._let_go()
            super().on_headers_complete()
            for part in held[-1]:
                super().on_body(part)

    def _answer_at_once(self, held: _Held) -> bool:
        route, query, headers, parts = held
        reply = cast(Guard, self._guard).answer_at_once(route, query, headers, b"".join(parts))
        if reply is None:
            self._release()
            return False
        self._let_go()
        self._n_answered += 1
        lines = map(b": ".join, self.server_state.default_headers + reply.raw_headers)
        self._write_now(b"%s%s\r\n\r\n%s" % (STATUS_LINE[reply.status_code], b"\r\n".join(lines), reply.body))
        return True

    def _decline_upgrade(self) -> None:
        """The parser has skipped the body, so a new one reads the request again. CONNECT raises a second time."""
        head, self._plain_head = self._plain_head, b""
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn sets up its own.
        self.parser.feed_data(head)

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        self._steps += 1
        if self._held:
            self._held[-1].append(body)
        else:
            super().on_body(body)

    def on_message_complete(self) -> None:
        if not (self._plain_head or (self._held and self._answer_at_once(self._held))):
            super().on_message_complete()
            if self.flow.read_paused and not self.pipeline:
                self.flow.resume_reading()  # Only a connection that is being read is seen to close.

    def on_response_complete(self) -> None:
        """uvicorn's own would set a timer after each reply, but `drop_stalled` ends idle connections too."""
        if self.pipeline:
            super().on_response_complete()
        elif self.flow.read_paused and not self.transport.is_closing():
            self.flow.resume_reading()

    def resume_writing(self) -> None:
        self._steps += 1
        super().resume_writing()

    def awaited(self) -> tuple[object, ...] | None:
        """What the client must do next, or None if it is our turn. It changes whenever the client gets on."""
        request = self.cycle
        if self._held:
            return None
        if unsent := self.transport.get_write_buffer_size():
            return "read", request, self._steps, unsent
        if request is None or request.response_complete:
            return "finish a head", request, self._n_answered
        if request.more_body and not (self.flow.read_paused or request.waiting_for_100_continue):
            return "send", request, self._steps
        return None


async def drop_stalled(connections: Collection[object], seconds: float = IDLE_TIMEOUT_SECONDS) -> None:
    """Those that are where they were `seconds` ago. A timer for each request would slow the small ones."""
    before: dict[Connection, object] = {}
    while True:
        await asyncio.sleep(seconds)
        now: dict[Connection, object] = {each: each.awaited() for each in connections if isinstance(each, Connection)}
        for connection, awaited in now.items():
            if awaited is not None and awaited == before.get(connection):
                connection.transport.abort()
        before = now
