"""The head of a request that may be answered at once. A client sends the same few again and again."""

import re
from functools import lru_cache
from typing import NamedTuple

import httptools

from gainwood.api.http.direct_routes import DirectRoute, direct_route

_HEAD_END = b"\r\n\r\n"
_MOST_HEAD_BYTES, _MOST_HEADS_CACHED = 4096, 512
_REQUEST_LINE = re.compile(rb"POST (/[\w./-]+)(?:\?([\w.=&-]*))? HTTP/1\.1\r\n")  # Its target has no escapes.


class DirectHead(NamedTuple):
    route: DirectRoute
    query: bytes
    headers: dict[bytes, bytes]  # Shared between requests, so never changed.
    body_start: int
    body_stop: int


def direct_head(data: bytes) -> DirectHead | None:
    """If `data` starts with the whole head of a POST for predictions, which declares its length and asks no more."""
    end = data.find(_HEAD_END, 0, _MOST_HEAD_BYTES)
    return _parsed(data[: end + len(_HEAD_END)]) if end > 0 else None


@lru_cache(_MOST_HEADS_CACHED)
def _parsed(head: bytes) -> DirectHead | None:
    line = _REQUEST_LINE.match(head)
    if not (line and (route := direct_route(line[1].decode()))):
        return None
    parser = httptools.HttpRequestParser(headers := _Headers())
    try:
        parser.feed_data(head)
    except (httptools.HttpParserError, httptools.HttpParserUpgrade):
        return None
    n_bytes = int(headers.get(b"content-length", 0))
    if not n_bytes or b"expect" in headers or not parser.should_keep_alive():
        return None
    return DirectHead(route, line[2] or b"", headers, len(head), len(head) + n_bytes)


class _Headers(dict[bytes, bytes]):
    """The parser's callbacks."""

    def on_header(self, name: bytes, value: bytes) -> None:
        self[name.lower()] = value

    def on_body(self, _: bytes) -> None:
        raise ValueError("The parser takes the head to end earlier.")
