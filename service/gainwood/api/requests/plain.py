"""The usual request to /predict, whose rows take a shortcut. Any other takes the way of every table."""

import re
from pathlib import Path
from typing import Any

import msgspec

from gainwood.api.requests.options import RowOptions
from gainwood.api.requests.sources import Source
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.api.runtime.offload import NeedsChild
from gainwood.jobs.children import TaskContext
from gainwood.tables.encode.arrow import STREAM_START
from gainwood.tables.encode.json_rows import cells_as_sent
from gainwood.tables.formats.charset import all_bytes, open_bytes, size_of
from gainwood.tables.formats.json_batches import skim
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.table import Table

_ONLY_TREE = re.compile(rb"tree=([\w.-]+)")
_JSON_START = re.compile(rb'\s*(?:\{\s*"|\[\s*\{)')

Rows = tuple[Table | None, dict[str, Any]]  # With the columns to keep.
NO_ROWS: Rows = None, {}


class PlainRequest(msgspec.Struct, forbid_unknown_fields=True, gc=False):
    rows: msgspec.Raw
    columns: tuple[str, ...] | None = None
    tree: str = ""
    strict: bool | None = None
    allow_absent: bool | None = None
    keep: list[str] | None = None

    def read(self, loaded: LoadedTree, limits: Limits) -> Rows:
        most_rows = limits.max_cells // (loaded.cells_per_row + len(self.keep or ()))
        rows = loaded.plain_json.encode_rows(self.rows, self.columns, most_rows, allow_absent=bool(self.allow_absent))
        if not (rows and self.keep):
            return rows, {}
        kept = cells_as_sent(self.rows, self.columns, self.keep, most_rows)
        return (rows, kept) if kept else NO_ROWS


class ArrowRequest(PlainRequest):
    stream: bytes = b""

    def read(self, loaded: LoadedTree, limits: Limits) -> Rows:
        return loaded.plain_arrow.encode(self.stream, limits.max_cells // loaded.cells_per_row), {}


_decode_object, _decode_array = msgspec.json.Decoder(PlainRequest).decode, msgspec.json.Decoder(msgspec.Raw).decode


def plain_request(body: bytes, query: bytes, in_path: str | None) -> PlainRequest | None:
    """None unless the body is Arrow or usual JSON, and the path, the query and the body name one tree between them."""
    name = in_path
    if query:
        if in_path or not (match := _ONLY_TREE.fullmatch(query)):
            return None
        name = match[1].decode()
    request = ArrowRequest(msgspec.Raw(), stream=body) if body.startswith(STREAM_START) else _from_json(body)
    if request is None or (name and request.tree not in ("", name)):
        return None
    request.tree = name or request.tree
    return request if request.tree else None


def plain_rows(
    context: TaskContext, loaded: LoadedTree, source: Source, options: RowOptions, keep: list[str] | None
) -> Rows:
    """For a request that is large, or has its options elsewhere."""
    has_options = any(getattr(options, name) is not None for name in ReadOptions.model_fields)
    if has_options or not isinstance(source, bytes | Path):
        return NO_ROWS
    with open_bytes(source) as file:
        is_json = _JSON_START.match(file.read(512))
    if not is_json or size_of(source) > min(context.limits.max_json_bytes, context.limits.max_file_bytes):
        return NO_ROWS
    if (request := _from_json(all_bytes(source))) is None:
        return NO_ROWS
    request.allow_absent, request.keep = options.allow_absent, keep
    rows, kept = request.read(loaded, context.limits)
    if rows and context.is_inline and not loaded.predicts_quickly(rows):
        raise NeedsChild
    return rows, kept


def _from_json(text: bytes) -> PlainRequest | None:
    if text[:100].lstrip().startswith(b"{"):
        return skim(_decode_object, text)
    rows = skim(_decode_array, text)
    return PlainRequest(rows) if rows else None
