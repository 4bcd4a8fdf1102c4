"""Replies that are cheap to make and can be made in a child process."""

import asyncio
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec
from starlette.responses import Response
from starlette.types import Receive, Scope, Send

JSON = b"application/json"
_CHUNK_BYTES = 256 * 2**10


class Reply(Response):
    """A `Response` without its costs. A large one travels from a child as a file, which is deleted as it is sent."""

    background = None
    file: Path | None = None
    parts: Iterator[bytes] | None = None  # In a child: the rest of the body, made as it is written to the file.
    served: Any = None  # What `Service.count_served` is to count, if these are predictions.
    decisions: list[Any] | None = None  # What must be committed before it leaves.
    absent: frozenset[str] = frozenset()  # The columns that the rows left out, if these are explanations.

    def __init__(self, body: bytes, media_type: bytes = JSON, status: int = 200) -> None:
        self.body, self.status_code = body, status
        self.raw_headers = [(b"content-type", media_type), (b"content-length", b"%d" % len(body))]

    @classmethod
    def in_parts(cls, parts: Iterator[bytes], media_type: bytes = JSON) -> "Reply":
        """Only for a child to return."""
        reply = cls(b"", media_type)
        reply.parts = parts
        return reply

    def with_headers(self, headers: Mapping[str, str]) -> "Reply":
        self.raw_headers += [(name.lower().encode(), value.encode()) for name, value in headers.items()]
        return self

    def move_to(self, file: Path) -> None:
        with file.open("wb") as sink:
            sink.write(self.body)
            sink.writelines(self.parts or ())
            self.raw_headers[1] = b"content-length", b"%d" % sink.tell()
        self.body, self.parts, self.file = b"", None, file

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        await send({"type": "http.response.start", "status": self.status_code, "headers": self.raw_headers})
        if self.file is not None:
            with self.file.open("rb") as file:
                self.file.unlink()
                while chunk := await asyncio.to_thread(file.read, _CHUNK_BYTES):
                    if scope["state"]["closed"].done():
                        return
                    await send({"type": "http.response.body", "body": chunk, "more_body": True})
        await send({"type": "http.response.body", "body": self.body})


def json_reply(content: object, status: int = 200) -> Reply:
    """Takes dataclasses too. NaN and the infinities become null."""
    return Reply(msgspec.json.encode(content), JSON, status)
