"""One Parquet file of a source: what tells that it has changed, and how some of its rows are read."""

import hashlib
import threading
from collections.abc import Collection, Iterator
from contextlib import ExitStack, contextmanager
from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pyarrow as pa
import pyarrow.compute as pc
from cachetools import LRUCache

from gainwood.errors import InvalidTable, SourceChanged
from gainwood.tables.formats.arrow import parquet_file
from gainwood.tables.sources.root import Root, unavailable

_MAGIC = b"PAR1"
_ENDINGS = (".parquet", ".parq", ".pq")
_TAIL_BYTES = 8  # The footer's length, and the magic.
_MOST_CURSORS = 3  # A training reads features, answers and what decides on usable rows in turn.
_BUFFER_BYTES = 2**22  # Of all columns together, where a row group is read in parts.
_MOST_DICTIONARY_BYTES = 2**20  # Larger ones are kept only while they are smaller than the texts of their rows.


@dataclass(frozen=True)
class File:
    name: str  # From the root.
    size: int
    version: str  # The time of its last change or, in a bucket, its ETag.
    footer_sha256: str
    partition: dict[str, Any] = field(default_factory=dict)  # What folders like year=2026 say of all its rows.


class Piece(NamedTuple):
    """Whole row groups of a file, or else `n_rows` from row `start` of a single one."""

    file: File
    groups: tuple[int, ...]
    n_rows: int
    start: int | None = None


def inspect(root: Root, name: str) -> tuple[File, Any] | None:
    """The file, and a `ParquetFile` that knows only its footer. None if it is empty or of another kind."""
    with _opened(root, name) as (stream, version):
        if not stream.size() or (stream.read_at(len(_MAGIC), 0) != _MAGIC and not name.lower().endswith(_ENDINGS)):
            return None
        footer = _footer(stream)
        file = File(name, stream.size(), version, hashlib.sha256(footer).hexdigest())
        return file, parquet_file(pa.BufferReader(_MAGIC + footer))


def require_unchanged(root: Root, file: File) -> None:
    with _opened(root, file.name) as (stream, version):
        _checked_footer(file, stream, version)


def read_piece(root: Root, piece: Piece, names: Collection[str]) -> Any:
    """An Arrow table with those of these columns that the file has."""
    try:
        if piece.start is not None:
            return _cursors.read(root, piece, names)
        with _parquet(root, piece.file) as parquet:
            return parquet.read_row_groups(piece.groups, _among(parquet, names), use_threads=False)
    finally:  # A change during the reading is the cause of whatever else went wrong.
        require_unchanged(root, piece.file)


def stop_reading() -> None:
    """Close the files that this thread has kept open for the next parts of their row groups."""
    _cursors.open.clear()


class _Cursors(threading.local):
    """Parquet is read only from the start of a row group. So each thread goes on from where it last stopped."""

    def __init__(self) -> None:
        self.open: LRUCache[object, tuple[int, Iterator[Any]]] = LRUCache(_MOST_CURSORS)
        self.group: object = None

    def read(self, root: Root, piece: Piece, names: Collection[str]) -> Any:
        file, start = piece.file, piece.start or 0
        if (group := (root, file.name, file.version, file.footer_sha256, piece.groups)) != self.group:
            self.group = group
            self.open.clear()  # Each holds a page and a dictionary of all its columns.
        position, batches = self.open.pop(key := frozenset(names), (0, None))
        if batches is None or start < position:
            position, batches = 0, _batches(root, piece, names)
        parts = []
        while position < start + piece.n_rows:
            batch = next(batches)
            if position + batch.num_rows > start:
                parts.append(batch.slice(max(start - position, 0)))
            position += batch.num_rows
        self.open[key] = position, batches
        return pa.Table.from_batches(parts).slice(0, piece.n_rows)


_cursors = _Cursors()


def _batches(root: Root, piece: Piece, names: Collection[str]) -> Iterator[Any]:
    """Arrow gives each batch a dictionary of all the row group's texts so far, which for an ID grows without bound.

    Once that shows, the group is read anew with that column as plain text, and goes on from the same row.
    """
    options = {"buffer_size": max(_BUFFER_BYTES // len(names), 2**16), "pre_buffer": False}
    varied, n_given = dict[str, Any](), 0
    while True:
        with _parquet(root, piece.file, varied=varied, **options) as parquet:
            position = 0
            for batch in parquet.iter_batches(piece.n_rows, piece.groups, _among(parquet, names), use_threads=False):
                if (position := position + batch.num_rows) <= n_given:
                    continue
                batch = batch.slice(max(batch.num_rows - (position - n_given), 0))
                columns = dict(zip(batch.schema.names, batch.columns, strict=True))
                if found := {
                    name: own.type for name, own in columns.items() if name not in varied and _is_bloated(own)
                }:
                    varied |= found
                    break
                for name, kind in varied.items():
                    if columns[name].type != kind:
                        at, cells = batch.schema.get_field_index(name), columns[name].cast(kind.value_type)
                        batch = batch.set_column(at, batch.field(at).with_type(kind), cells.dictionary_encode())
                n_given = position
                yield batch
            else:
                raise _damaged(piece.file.name)


def _is_bloated(cells: Any) -> bool:
    if not pa.types.is_dictionary(cells.type) or cells.dictionary.nbytes <= _MOST_DICTIONARY_BYTES:
        return False
    if not (pa.types.is_string(cells.type.value_type) or pa.types.is_binary(cells.type.value_type)):
        return False
    lengths = pc.binary_length(cells.dictionary)
    return bool(pc.sum(lengths).as_py() > pc.sum(lengths.take(cells.indices), min_count=0).as_py())


def _among(parquet: Any, names: Collection[str]) -> list[str]:
    """At least one, since a table without columns may not know its length."""
    own = parquet.schema_arrow.names
    return [name for name in own if name in names] or own[:1]


@contextmanager
def _parquet(root: Root, file: File, **options: Any) -> Iterator[Any]:
    import pyarrow.parquet as parquet  # Slow to import.

    with _opened(root, file.name) as (stream, version):
        about = parquet.read_metadata(pa.BufferReader(_MAGIC + _checked_footer(file, stream, version)))
        yield parquet_file(stream, about, **options)


@contextmanager
def _opened(root: Root, name: str) -> Iterator[tuple[Any, str]]:
    with ExitStack() as cleanup:
        try:
            yield cleanup.enter_context(root.open(name))
        except FileNotFoundError:
            raise changed(name, "is gone") from None
        except MemoryError:
            raise
        except (pa.ArrowException, OSError, EOFError, UnicodeError) as error:
            if getattr(error, "errno", None) or "AWS Error" in str(error):
                raise unavailable(name, error) from error
            raise _damaged(name) from error


def _footer(stream: Any) -> bytes:
    size = stream.size()
    tail = stream.read_at(_TAIL_BYTES, max(size - _TAIL_BYTES, 0))
    length = int.from_bytes(tail[:4], "little") + _TAIL_BYTES
    if not tail.endswith(_MAGIC) or length > size:
        raise EOFError
    return bytes(stream.read_at(length, size - length))


def _checked_footer(file: File, stream: Any, version: str) -> bytes:
    try:
        footer = _footer(stream) if (stream.size(), version) == (file.size, file.version) else b""
    except EOFError:
        footer = b""
    if hashlib.sha256(footer).hexdigest() != file.footer_sha256:
        raise changed(file.name)
    return footer


def changed(name: str, how: str = "has changed") -> SourceChanged:
    return SourceChanged(
        f"The file '{name}' {how} since the dataset was registered. Register the source again with POST /datasets, "
        "and use the new dataset.",
        file=name,
    )


def _damaged(name: str) -> InvalidTable:
    return InvalidTable(
        f"The Parquet file '{name}' is damaged, encrypted or cut short. Write it again, or take it out.", file=name
    )
