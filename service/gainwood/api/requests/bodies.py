"""Receiving a body: a small one into memory, a large one onto disk, and a form into its fields and its file."""

import asyncio
import email.message
import hashlib
from collections.abc import Callable, Mapping
from contextlib import ExitStack
from pathlib import Path, PureWindowsPath
from typing import BinaryIO

from python_multipart.exceptions import FormParserError
from python_multipart.multipart import MultipartParser, parse_options_header
from starlette.types import Message, Receive

from gainwood.api.requests.options import LONGEST_NAME
from gainwood.api.runtime.offload import INLINE_BYTES, Offload, disk_errors
from gainwood.errors import InvalidOption, MalformedRequest, TooLarge, UploadStalled

MOST_OPTION_BYTES = 2**20
MOST_SILENT_SECONDS = 60
HEAD_BYTES = 512


class Spool:
    """A body, or a form's file. Past `INLINE_BYTES` it counts as a large request, and moves to disk."""

    def __init__(self, offload: Offload, cleanup: ExitStack, limit: int, advice: str, *, digested: bool) -> None:
        self.size = 0
        self.head = b""
        self.file_name: str | None = None
        self.digest = hashlib.sha256() if digested else None
        self._offload, self._cleanup, self._limit, self._advice = offload, cleanup, limit, advice
        self._chunks: list[bytes] = []
        self._written = 0
        self._file: BinaryIO | None = None

    def check(self, size: int) -> None:
        if size > self._limit:
            raise TooLarge(f"The body is larger than the limit of {self._limit:,} bytes. {self._advice}")

    def add(self, chunk: bytes) -> None:
        self.head += chunk[: HEAD_BYTES - len(self.head)]
        self.size += len(chunk)
        self.check(self.size)
        self._chunks.append(chunk)

    async def spill(self) -> None:
        if self.size - self._written > INLINE_BYTES:
            await self._write()

    async def content(self) -> bytes | Path:
        if self._file is not None:
            await self._write()
            return Path(self._file.name)
        content = b"".join(self._chunks)
        if self.digest:
            self.digest.update(content)
        return content

    async def _write(self) -> None:
        with disk_errors():
            if self._file is None:
                self._cleanup.enter_context(self._offload.admit())
                path = self._offload.scratch_file()
                self._cleanup.callback(self._offload.remove, path)
                self._file = self._cleanup.enter_context(path.open("wb"))
            await asyncio.to_thread(self._flush, self._file)
        self._chunks, self._written = [], self.size

    def _flush(self, file: BinaryIO) -> None:
        for chunk in self._chunks:
            file.write(chunk)
            if self.digest:
                self.digest.update(chunk)
        file.flush()


async def receive_into(spool: Spool, receive: Receive, headers: Mapping[bytes, bytes]) -> list[tuple[str, str]]:
    """Returns the form's fields, if the body is a form."""
    content_type, declared = headers.get(b"content-type", b""), int(headers.get(b"content-length", 0))
    boundary = content_type[:10].lower() == b"multipart/" and parse_options_header(content_type)[1].get(b"boundary")
    form = _Form(boundary, spool) if boundary else None
    if b"content-disposition" in headers:
        spool.file_name = _file_name(headers[b"content-disposition"])
    spool.check(declared - MOST_OPTION_BYTES if form else declared)
    take: Callable[[bytes], None] = form.add if form else spool.add
    more = True
    while more:
        chunk, more = await _next_chunk(receive)
        take(chunk)
        await spool.spill()
    return form.fields() if form else []


class Peek:
    """A `receive` whose body can be read ahead, and then be received again."""

    __slots__ = ("_body", "_receive")

    def __init__(self, receive: Receive) -> None:
        self._receive = receive
        self._body: bytes | None = None

    async def whole_body(self, headers: Mapping[bytes, bytes], most_bytes: int) -> bytes:
        """Empty unless the request declares a length of at most `most_bytes`."""
        if not 0 < int(headers.get(b"content-length", 0)) <= most_bytes:
            return b""
        body, more = _chunk_of(await self._receive())  # Mostly all of it, and here already: a timer would be a waste.
        chunks = [body]
        while more:
            chunk, more = await _next_chunk(self._receive)
            chunks.append(chunk)
        self._body = b"".join(chunks)
        return self._body

    async def __call__(self) -> Message:
        return await self._receive() if self._body is None else {"type": "http.request", "body": self._body}


async def _next_chunk(receive: Receive) -> tuple[bytes, bool]:
    try:
        async with asyncio.timeout(MOST_SILENT_SECONDS):
            return _chunk_of(await receive())
    except TimeoutError:
        raise UploadStalled(f"No part of the body came for {MOST_SILENT_SECONDS} seconds. Send it again.") from None


def _chunk_of(message: Message) -> tuple[bytes, bool]:
    """The bytes, and whether more will come."""
    if message["type"] != "http.request":
        raise MalformedRequest("The connection was closed before the whole body had come.")
    return message.get("body", b""), message.get("more_body", False)


def _file_name(disposition: bytes) -> str | None:
    header = email.message.Message()
    header["Content-Disposition"] = disposition.decode(errors="replace")
    path = header.get_filename("")
    return "".join(filter(str.isprintable, PureWindowsPath(path).name))[:LONGEST_NAME] or None


class _Form:
    """A multipart form. Its part `file` goes to the spool, and its other parts are options."""

    def __init__(self, boundary: bytes, spool: Spool) -> None:
        self._boundary, self._spool = boundary, spool
        self._parts: list[tuple[str, bytearray]] = []
        self._header, self._value, self._disposition = bytearray(), bytearray(), b""
        self._received = 0
        self._ended = False
        self._parser: MultipartParser | None = None

    def add(self, chunk: bytes) -> None:
        try:
            self._parser = self._parser or self._new_parser()
            self._parser.write(chunk)
        except FormParserError:
            raise MalformedRequest("The multipart form is malformed. Let an HTTP client build it.") from None
        self._received += len(chunk)
        if self._received - self._spool.size > MOST_OPTION_BYTES:
            raise TooLarge(f"The form's fields take more than {MOST_OPTION_BYTES:,} bytes. Send the table as `file`.")

    def fields(self) -> list[tuple[str, str]]:
        if not self._ended:
            raise MalformedRequest("The multipart form is cut short: its last boundary is missing. Send it again.")
        try:
            return [(name, value.decode()) for name, value in self._parts if name != "file"]
        except UnicodeError:
            raise MalformedRequest("A field of the form is not UTF-8. Send the options as UTF-8.") from None

    def _new_parser(self) -> MultipartParser:
        return MultipartParser(
            self._boundary,
            {
                "on_header_field": lambda data, start, end: self._header.extend(data[start:end]),
                "on_header_value": lambda data, start, end: self._value.extend(data[start:end]),
                "on_header_end": self._end_header,
                "on_headers_finished": self._begin_content,
                "on_part_data": self._add_content,
                "on_end": lambda: setattr(self, "_ended", True),
            },
        )

    def _end_header(self) -> None:
        if self._header.lower() == b"content-disposition":
            self._disposition = bytes(self._value)
        self._header, self._value = bytearray(), bytearray()

    def _begin_content(self) -> None:
        disposition, self._disposition = self._disposition, b""
        parameters = parse_options_header(disposition)[1]
        name = parameters.get(b"name", b"").decode(errors="replace")
        if name == "file" and any(earlier == "file" for earlier, _ in self._parts):
            raise InvalidOption("The form has two parts named `file`. Send one table.", option="file")
        if name != "file" and parameters.get(b"filename", b"blob") != b"blob":  # Browsers call a plain value "blob".
            raise InvalidOption(f"The form has a file in the part '{name[:100]}'. Name the part `file`.", option="file")
        if name == "file":
            self._spool.file_name = _file_name(disposition)
        self._parts.append((name, bytearray()))

    def _add_content(self, data: bytes, start: int, end: int) -> None:
        name, value = self._parts[-1]
        if name == "file":
            self._spool.add(data[start:end])
        else:
            value.extend(data[start:end])
