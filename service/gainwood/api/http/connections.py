"""Limits on what a client can make a serving process hold before and after its request, which takes no key."""

import asyncio
from collections.abc import Collection
from typing import cast

from uvicorn.protocols.http.httptools_impl import HttpToolsProtocol

from gainwood.api.http.write_buffer import WriteBuffer

IDLE_TIMEOUT_SECONDS = 75  # Longer than a load balancer's, so that it never reuses a connection as we close it.
MOST_HEAD_BYTES = 2**20


class Connection(HttpToolsProtocol):
    """uvicorn's own takes a head of any size, and waits for ever unless the connection is idle between requests."""

    _head_bytes = 0
    _steps = 0  # Parts of a body that the client has sent or taken.

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self.transport = cast(asyncio.Transport, WriteBuffer(transport))

    def data_received(self, data: bytes) -> None:
        self._head_bytes += len(data)
        super().data_received(data)
        if self._head_bytes > MOST_HEAD_BYTES and not self.transport.is_closing():
            self.send_400_response("The request's headers are too large.")

    def on_headers_complete(self) -> None:
        self._head_bytes = 0
        super().on_headers_complete()

    def on_body(self, body: bytes) -> None:
        self._head_bytes = 0
        self._steps += 1
        super().on_body(body)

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
