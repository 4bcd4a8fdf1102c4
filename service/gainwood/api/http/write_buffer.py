"""uvicorn writes a reply's head and its body apart, and for one row each packet costs as much as the prediction."""

import asyncio
from typing import Any


class WriteBuffer:
    """A transport that sends in one piece what is written within a turn of the event loop."""

    def __init__(self, transport: asyncio.Transport) -> None:
        self._transport, self._call_soon = transport, asyncio.get_running_loop().call_soon
        self._parts: list[bytes] = []
        self.is_closing = transport.is_closing

    def write(self, data: bytes) -> None:
        if not self._parts:
            self._call_soon(self._send)
        self._parts.append(data)

    def write_now(self, data: bytes) -> None:
        if self._parts:
            self._send()
        self._transport.write(data)

    def close(self) -> None:
        self._send()
        self._transport.close()

    def _send(self) -> None:
        parts, self._parts = self._parts, []
        if parts and not self.is_closing():
            self._transport.writelines(parts)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._transport, name)
