"""A request's table, wherever it is, and how a task reads it."""

import gzip
import hashlib
import io
import json
import re
import zlib
from collections.abc import Collection
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import msgspec
import pyarrow as pa

from gainwood.api.requests.options import RowOptions
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.api.runtime.offload import NeedsChild
from gainwood.errors import InvalidTable, Notice
from gainwood.jobs.children import TaskContext
from gainwood.store import datasets
from gainwood.store.database import Row
from gainwood.tables.encode.either import column_named as column_named
from gainwood.tables.encode.either import encode, names_of
from gainwood.tables.formats.json_batches import Undecodable, decode_members, spell_constants
from gainwood.tables.options import ReadOptions
from gainwood.tables.raw import RawTable
from gainwood.tables.read import read_file
from gainwood.tables.table import Table

GZIP_MAGIC = b"\x1f\x8b"
# In UTF-8 or UTF-16, with or without a byte order mark.
OBJECT_START = re.compile(rb'(?:\xef\xbb\xbf|\xff\xfe|\xfe\xff)?[\s\0]*\{[\s\0]*["}]')

_NULL = msgspec.Raw(b"null")
_ROWS_START = re.compile(rb"\[\s*[\[\]{]")

Sent = bytes | Path  # A body in memory or on disk.
Source = Sent | Row  # Or a dataset's row.


def open_table(context: TaskContext, loaded: LoadedTree, source: Source, options: ReadOptions) -> RawTable | Table:
    if isinstance(source, bytes | Path):
        # The reader needs training's markers, or it would take a first row of them for a row of units.
        markers = [*loaded.tree.about.target.missing_markers, *(options.missing or ())]
        return read_file(source, options.model_copy(update={"missing": markers}), context.limits)
    return datasets.load_table(context.database, source)


def sha256_of(body: Sent) -> str:
    with body.open("rb") if isinstance(body, Path) else io.BytesIO(body) as file:
        return hashlib.file_digest(file, "sha256").hexdigest()


def reading_warnings(table: RawTable | Table) -> list[Notice]:
    """Every reply about a table's rows starts its warnings with these. A dataset gave them when it was stored."""
    return table.warnings if isinstance(table, RawTable) else []


def rows_for(context: TaskContext, loaded: LoadedTree, table: RawTable | Table, options: RowOptions) -> Table:
    """The rows through the tree's columns, for a task that will predict them."""
    context.limits.check_shape(table.n_rows * loaded.cells_per_row, 1, "table with its answers")
    if context.is_inline and not loaded.reads_quickly(options):
        raise NeedsChild
    rows = encode(table, loaded.encoder, options, allow_absent=options.allow_absent)
    if context.is_inline and not loaded.predicts_quickly(rows):
        raise NeedsChild
    return rows


def cells_as_sent(table: RawTable | Table, name: str) -> Any:
    if isinstance(table, RawTable):
        sent = table.column(name)
        is_compact = table.reading.format.startswith("json") and not isinstance(sent, list)
        return sent.cast(pa.int64()) if is_compact else sent  # The reply's types must not depend on its length.
    index = names_of(table).index(name)
    column, cells = table.columns[index], table.cells(index).tolist()
    if column.is_categorical:
        return list(map([*column.categories, None].__getitem__, cells))  # MISSING is -1.
    return [column.label(cell) if cell == cell else None for cell in cells]


@dataclass(frozen=True)
class Envelope:
    """A JSON object that holds options, and perhaps the table beside them."""

    options: dict[str, Any]
    has_rows: bool


def open_envelope(context: TaskContext, body: Sent, option_names: Collection[str]) -> Envelope | None:
    """None if the body is only a table, as JSON Lines are. The rows are skipped here, and not decoded."""
    text = _json_text(context, body)
    members = _members(text) if text else None
    if members is None or not ("rows" in members or any(name in members for name in option_names)):
        return None
    rows = members.pop("rows", None)
    if rows is not None and rows == _NULL:
        rows = None
    if rows is not None and not _ROWS_START.match(memoryview(rows)):
        raise InvalidTable('`rows` must be an array of rows. Send {"rows": [{"a": 1}]}, or arrays with `columns`.')
    if rows is not None or bytes(members.get("columns", b"")) == b"null":
        members.pop("columns", None)
    try:
        return Envelope({name: msgspec.json.decode(value) for name, value in members.items()}, rows is not None)
    except (ValueError, msgspec.DecodeError) as error:
        raise InvalidTable(f"An option in the JSON cannot be read: {error}. Correct it.") from None


def _json_text(context: TaskContext, body: Sent) -> bytes | None:
    limits = context.limits
    most = min(limits.max_json_bytes, limits.max_file_bytes)
    with io.BytesIO(body) if isinstance(body, bytes) else body.open("rb") as file:
        is_packed = file.read(2) == GZIP_MAGIC
        file.seek(0)
        stream = gzip.GzipFile(fileobj=file) if is_packed else file
        try:
            if not OBJECT_START.match(stream.read(512)):
                return None
            size = stream.seek(most + 1 if is_packed else 0, io.SEEK_SET if is_packed else io.SEEK_END)
            limits.check_bytes(size, "max_json_bytes")
            limits.check_bytes(size, "max_file_bytes")
            stream.seek(0)
            return stream.read()
        except (OSError, EOFError, zlib.error):
            return None  # The table's reader says what is wrong with it.


def _members(text: bytes | bytearray) -> dict[str, msgspec.Raw] | None:
    """Like the table's reader, it takes UTF-16, a byte order mark and Python's NaN."""
    try:
        if (encoding := json.detect_encoding(text)) != "utf-8":
            text = text.decode(encoding).encode()
        return decode_members(text)
    except msgspec.DecodeError as error:
        if "trailing characters" in str(error):
            return None
        if spelled := spell_constants(text):
            return _members(spelled)
        raise Undecodable(error, 0, len(text)).in_text(text) from None
    except (UnicodeError, RecursionError) as error:
        cause = "it is nested too deeply" if isinstance(error, RecursionError) else str(error)
        raise InvalidTable(f"The JSON cannot be read: {cause}. Correct it, and send it as UTF-8.") from None
