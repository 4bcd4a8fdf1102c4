"""The files of a source and their columns, as the footers tell them, and how they are cut into shards."""

import hashlib
from collections import defaultdict
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from fractions import Fraction
from functools import cached_property, partial
from itertools import islice
from typing import Any

import msgspec
import pyarrow as pa

from gainwood.errors import InvalidTable, NotFound, Notice, TooLarge
from gainwood.tables.formats.arrow_types import categoricals_of_parquet
from gainwood.tables.options import Limits
from gainwood.tables.raw import checked_names
from gainwood.tables.sources.files import File, Piece, inspect
from gainwood.tables.sources.root import Root, refuse_part_of_versioned
from gainwood.tables.sources.schema import TEXT, common_type, partitions, plain_columns
from gainwood.tables.values.cells import counted, listed, shown

MOST_FILES = 100_000
SHARD_ROWS = 2**20
_MOST_PIECES = 256  # Of a shard, so that tiny files too are shared among threads.
_FOOTERS_AT_ONCE = 8
_BYTES_TO_HASH_A_TEXT = 64  # For each row. Columns are hashed one at a time.


@dataclass(frozen=True)
class Listing:
    files: list[File]
    groups: list[list[tuple[int, int]]]  # By file, the rows and the unpacked bytes of each row group.
    packed_schema: bytes

    @cached_property
    def schema(self) -> Any:
        return pa.ipc.read_schema(pa.py_buffer(self.packed_schema))

    @property
    def n_rows(self) -> int:
        return sum(n_rows for groups in self.groups for n_rows, _ in groups)

    @property
    def sha256(self) -> str:
        return hashlib.sha256(msgspec.json.encode(self.files)).hexdigest()

    def cut(self, shard_bytes: int) -> Iterator[tuple[Piece, ...]]:
        """Each shard's pieces. It has about `SHARD_ROWS` or `shard_bytes`, and at most twice as many."""
        pieces: list[Piece] = []
        filled = Fraction()
        for file, group, n_rows, most in self._row_groups(shard_bytes):
            if pieces and (filled + Fraction(n_rows, most) > 1 or len(pieces) == _MOST_PIECES):
                yield tuple(pieces)
                pieces, filled = [], Fraction()
            if n_rows > 2 * most:
                yield from ((Piece(file, (group,), min(most, n_rows - at), at),) for at in range(0, n_rows, most))
                continue
            if pieces and (last := pieces[-1]).file is file:
                pieces[-1] = Piece(file, (*last.groups, group), last.n_rows + n_rows)
            else:
                pieces.append(Piece(file, (group,), n_rows))
            filled += Fraction(n_rows, most)
        if pieces:
            yield tuple(pieces)

    def _row_groups(self, shard_bytes: int) -> Iterator[tuple[File, int, int, int]]:
        """Each with its number of rows, and the number of such rows that would fill a shard."""
        hashing = _BYTES_TO_HASH_A_TEXT * (TEXT in self.schema.types)
        for file, groups in zip(self.files, self.groups, strict=True):
            for group, (n_rows, n_bytes) in enumerate(groups):
                if n_rows:
                    row_bytes = max(8 * len(self.schema), n_bytes // n_rows) + hashing
                    yield file, group, n_rows, max(1, min(SHARD_ROWS, shard_bytes // row_bytes))


def list_source(root: Root, name: str, limits: Limits) -> tuple[Listing, dict[str, bool], list[Notice]]:
    """Also gives the columns that their writers call categories, with whether they are ordered, and warnings."""
    names = _file_names(root, name)
    refuse_part_of_versioned(root, name)
    files, groups, others = list[File](), list[list[tuple[int, int]]](), list[str]()
    types: dict[str, dict[Any, str]] = defaultdict(dict)
    categoricals: dict[str, bool] = {}
    having: dict[frozenset[str], str] = {}
    with ThreadPoolExecutor(_FOOTERS_AT_ONCE) as pool:
        footers = pool.map(partial(_footer_of, root, limits), names)
        for each, partition, footer in zip(names, partitions([n[len(name) :] for n in names]), footers, strict=True):
            if footer is None:
                others.append(each)
            elif any(n_rows for n_rows, _ in footer.groups):
                partition = {key: value for key, value in partition.items() if key not in footer.schema.names}
                files.append(replace(footer.file, partition=partition))
                groups.append(footer.groups)
                categoricals |= footer.categoricals
                own = dict(zip(footer.schema.names, footer.schema.types, strict=True))
                own |= {key: pa.scalar(value).type for key, value in partition.items()}
                having.setdefault(frozenset(own), each)
                for column, kind in own.items():
                    types[column].setdefault(kind, each)
    if not files:
        raise InvalidTable(f"The source {shown(name)} has no Parquet file with rows. Name one that has.")
    limits.check_shape(0, len(types))
    nested = [column for column, kinds in types.items() if any(map(pa.types.is_nested, kinds))]
    schema = pa.schema([(each, common_type(each, kinds)) for each, kinds in types.items() if each not in nested])
    warnings = [*_left_out(others, nested), *_lacking(schema.names, having)]
    return Listing(files, groups, schema.serialize().to_pybytes()), categoricals, warnings


@dataclass(frozen=True)
class _Footer:
    file: File
    groups: list[tuple[int, int]]
    schema: Any
    categoricals: dict[str, bool]


def _footer_of(root: Root, limits: Limits, name: str) -> _Footer | None:
    if (found := inspect(root, name)) is None:
        return None
    file, parquet = found
    about, schema = parquet.metadata, parquet.schema_arrow
    limits.check_shape(0, len(schema))
    checked_names(schema.names)
    empty = pa.Table.from_batches([], schema)
    return _Footer(
        file,
        [(group.num_rows, group.total_byte_size) for group in map(about.row_group, range(about.num_row_groups))],
        pa.schema([(column, cells.type) for column, cells in plain_columns(empty).items()]),
        categoricals_of_parquet(about.metadata or {}),
    )


def _file_names(root: Root, name: str) -> list[str]:
    try:
        names = list(islice(root.list(name), MOST_FILES + 1))
    except FileNotFoundError:
        names = []
    if not names:
        raise NotFound(f"There is no source {shown(name)}, or it has no files. Its operator can tell which there are.")
    if len(names) > MOST_FILES:
        raise TooLarge(f"The source has more than {MOST_FILES:,} files. Join them, or name a folder with fewer.")
    return names


def _left_out(files: list[str], nested: list[str]) -> Iterator[Notice]:
    if files:
        detail = f"Left out as empty or not Parquet: {counted(len(files), 'file')}, {listed(files)}."
        yield Notice("files_left_out", detail)
    if nested:
        detail = f"Left out because a cell must hold one value, and not a list or a record: {listed(nested)}."
        yield Notice("nested_columns", detail, nested[0])


def _lacking(columns: list[str], having: dict[frozenset[str], str]) -> Iterator[Notice]:
    """`having` has each set of columns that occurs, with the first file that has it."""
    first = next(iter(having))
    for own, file in having.items():
        if own.isdisjoint(first):
            raise InvalidTable(
                f"The files '{having[first]}' and '{file}' have no column in common. Name a folder with one table."
            )
    if lacking := {column: file for own, file in reversed(having.items()) for column in columns if column not in own}:
        column = next(iter(lacking))
        detail = f"Some files lack {listed(lacking)}, as '{lacking[column]}' lacks '{column}'. Those cells are missing."
        yield Notice("columns_differ", detail, column)
