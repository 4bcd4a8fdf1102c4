"""uvicorn's task and messages for a request cost more than a prediction, so a small one is answered without them."""

import asyncio
from typing import cast

from uvicorn.protocols.http.httptools_impl import STATUS_LINE

from gainwood.api.http.connections import Connection
from gainwood.api.http.direct_heads import DirectHead, direct_head
from gainwood.api.http.guard import Guard
from gainwood.api.http.write_buffer import WriteBuffer

_MOST_HELD_SECONDS = 0.1


class DirectConnection(Connection):
    """Holds the bytes of a small request for predictions until they have all come, and offers it to the guard.

    If that takes long or brings no reply, or if another request follows unanswered, the same bytes go to uvicorn.
    """

    _is_parsing = False  # uvicorn has a part of a request.
    _head: DirectHead | None = None  # Of the request that is held.
    _timer: asyncio.TimerHandle | None = None
    _n_held = 0
    _n_answered = 0

    def connection_made(self, transport: asyncio.Transport) -> None:  # type: ignore[override]
        super().connection_made(transport)
        self._guard, self._held = cast(Guard, self.app), list[bytes]()

    def connection_lost(self, exc: Exception | None) -> None:
        self._take_held()
        super().connection_lost(exc)

    def shutdown(self) -> None:
        if self._head:
            self._release()
        super().shutdown()

    def data_received(self, data: bytes) -> None:
        head = self._head or (self._is_idle() and direct_head(data))
        if not head or head.body_stop - head.body_start > self._guard.most_bytes_at_once:
            super().data_received(data)
            return
        n_bytes = self._n_held + len(data)
        if n_bytes < head.body_stop:
            self._head, self._n_held = head, n_bytes
            self._held.append(data)
            self._timer = self._timer or self.loop.call_later(_MOST_HELD_SECONDS, self._release)
            return
        data = self._take_held(data) if self._head else data
        if n_bytes > head.body_stop or not self._answer(head, data[head.body_start :]):
            super().data_received(data)

    def on_message_begin(self) -> None:
        self._is_parsing = True
        super().on_message_begin()

    def on_message_complete(self) -> None:
        self._is_parsing = False
        super().on_message_complete()

    def awaited(self) -> tuple[object, ...] | None:
        awaited = None if self._head else super().awaited()
        return awaited and (*awaited, self._n_answered)

    def _is_idle(self) -> bool:
        return not (self._is_parsing or self.flow.write_paused) and (not self.cycle or self.cycle.response_complete)

    def _answer(self, head: DirectHead, body: bytes) -> bool:
        reply = self._guard.answer_at_once(head.route, head.query, head.headers, body)
        if reply is None:
            return False
        self._n_answered += 1
        status = STATUS_LINE[reply.status_code]
        lines = b"\r\n".join(map(b": ".join, self.server_state.default_headers + reply.raw_headers))
        cast(WriteBuffer, self.transport).write_now(b"".join((status, lines, b"\r\n\r\n", reply.body)))
        return True

    def _release(self) -> None:
        super().data_received(self._take_held())

    def _take_held(self, *more: bytes) -> bytes:
        if self._timer:
            self._timer.cancel()
        parts, self._held, self._n_held, self._head, self._timer = self._held, [], 0, None, None
        return b"".join([*parts, *more])
