"""A client's connection: it stays on HTTP/1.1, and there are limits on what it can make a serving process hold."""

import asyncio
from collections.abc import Collection
from typing import cast

import httptools
from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from gainwood.api.http.write_buffer import WriteBuffer

IDLE_TIMEOUT_SECONDS = 75  # Longer than a load balancer's, so that it never reuses a connection as we close it.
MOST_HEAD_BYTES = 2**20


class Connection(HttpToolsProtocol):
    """uvicorn's own takes a head of any size, and waits for ever unless the connection is idle between requests.

    It also drops the body of a request that offers another protocol, as Java's client offers `Upgrade: h2c`.
    """

    _head_bytes = 0
    _steps = 0  # Parts of a body that the client has sent or taken.
    _plain_head = b""  # A head that offered an upgrade, without the offer.

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, WriteBuffer(transport))
        self.app_state = {"closed": self.loop.create_future()}  # Each request has it in `scope["state"]`.

    def connection_lost(self, exc: Exception | None) -> None:
        self.app_state["closed"].set_result(None)
        super().connection_lost(exc)

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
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

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        if self.parser.should_upgrade():
            version = self.parser.get_http_version().encode()
            lines = [b"%s %s HTTP/%s" % (self.parser.get_method(), self.url, version)]
            lines += [b"%s: %s" % header for header in self.headers if header[0] != b"upgrade"]
            self._plain_head = b"\r\n".join([*lines, b"", b""])
        else:
            super().on_headers_complete()

    def _decline_upgrade(self) -> None:
        """The parser has skipped the body, so a new one reads the request again. CONNECT raises a second time."""
        head, self._plain_head = self._plain_head, b""
        self.parser = httptools.HttpRequestParser(self)
        self.parser.set_dangerous_leniencies(lenient_data_after_close=True)  # As uvicorn sets up its own.
        self.parser.feed_data(head)

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        self._steps += 1
        super().on_body(body)

    def on_message_complete(self) -> None:
        if not self._plain_head:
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
        if unsent := self.transport.get_write_buffer_size():
            return "read", request, self._steps, unsent
        if request is None or request.response_complete:
            return "finish a head", request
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
