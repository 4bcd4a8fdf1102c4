"""Type and profile a source a shard at a time, by the rules for an upload and with the same outcome.

A column of Arrow numbers or dates is typed by its first rows, and profiled as it passes. Any other is tallied, and
typed by its distinct values. Where those are too many, evenly spaced rows decide, and the column is read once more.
"""

import math
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from itertools import accumulate
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gainwood.errors import GainwoodError, InvalidOption, InvalidTable, Notice
from gainwood.tables.encode.conform import Unreadable
from gainwood.tables.encode.stored import with_spellings
from gainwood.tables.formats.arrow import raw_table
from gainwood.tables.formats.arrow_types import declared_categories
from gainwood.tables.infer.columns import MOST_WARNINGS, Typist
from gainwood.tables.infer.numbers_and_dates import ROWS_CONSULTED
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import RawTable, Reading, unnamed
from gainwood.tables.sources.files import stop_reading
from gainwood.tables.sources.listing import list_source
from gainwood.tables.sources.parquet_shard import ParquetShard, conformed
from gainwood.tables.sources.root import Root, checked_name
from gainwood.tables.sources.source import Source, in_order, reading_threads, shards_of
from gainwood.tables.sources.tally import Profile, Tally, count_missing
from gainwood.tables.spec import MISSING, Column
from gainwood.tables.summary import ColumnSummary, summary_of
from gainwood.tables.table import Table
from gainwood.tables.values.cells import LARGEST_EXACT_INTEGER, clean, is_text

MOST_CATEGORIES = 1_000_000
_SPACED_ROWS, _FIRST_VALUES = 20_000, 1_000  # These decide the type of a column with too many values to tally.
_MOST_TALLY_BYTES = 128 * 2**20  # Of one column's distinct cells.
_BYTES_FOR_A_VALUE = 1024  # Adding up hashes it anew, and typing makes Python objects of it, a column at a time.
_FOR_OTHER_FORMATS = ("delimiter", "encoding", "header_row", "sheet")


@dataclass(frozen=True)
class Surveyed:
    source: Source
    summaries: list[ColumnSummary]
    reading: Reading
    warnings: list[Notice]


def survey(root: Root, name: str, options: ReadOptions, limits: Limits, memory_bytes: int) -> Surveyed:
    for option in _FOR_OTHER_FORMATS:
        if getattr(options, option) is not None:
            raise InvalidOption(f"`{option}` has no meaning for Parquet files. Leave it out.", option=option)
    listing, categoricals, warnings = list_source(root, name := checked_name(name), limits)
    threads, stored = reading_threads(memory_bytes), listing.schema.names
    first = shards_of(root, listing, dict(zip(stored, stored, strict=True)), memory_bytes // threads)[0]
    head = raw_table(pa.table(first.cells(stored)), "parquet", categoricals)
    head = replace(head, cells=[cells.take(np.arange(min(head.n_rows, ROWS_CONSULTED))) for cells in head.cells])  # type: ignore[union-attr]
    stop_reading()
    if not head.names:
        raise InvalidTable("The source has no columns that hold single values. Name another.")
    named = {clean(each) or unnamed(at): each for at, each in enumerate(stored)}
    fields = {name: named[name] for name in head.names}
    typist, shards = Typist(head, options), shards_of(root, listing, fields, memory_bytes // threads)
    tally_bytes = min(_MOST_TALLY_BYTES, memory_bytes // 16)
    most = min(MOST_CATEGORIES, max(memory_bytes // _BYTES_FOR_A_VALUE, _SPACED_ROWS)), tally_bytes
    surveys = [
        _ColumnSurvey(typist, name, *most, typist.plain_spec(name, cells), categoricals.get(fields[name], False))
        for name, cells in zip(head.names, head.cells, strict=True)
    ]
    pending = surveys
    while pending:
        _pass_over(shards, pending, threads, memory_bytes // 8)
        pa.default_memory_pool().release_unused()  # Typing cannot use Arrow's.
        pending = [each for each in pending if not each.conclude()]
    columns, notices = typist.with_one_mark([each.column for each in surveys])
    warnings += [*(warning for each in surveys for warning in each.warnings), *notices]
    spellings = {each.name: each.spellings for each in surveys}
    summaries = [each.summary for each in surveys]
    source = Source(name, listing, tuple(columns), fields, spellings)
    return Surveyed(source, summaries, head.reading, warnings[:MOST_WARNINGS])


def _pass_over(shards: Sequence[ParquetShard], surveys: list["_ColumnSurvey"], threads: int, tally_bytes: int) -> None:
    """`tally_bytes` is for all columns together."""

    stride = math.ceil(sum(shard.n_rows for shard in shards) / _SPACED_ROWS)

    def look(place: tuple[ParquetShard, int]) -> Mapping[str, _Seen]:
        shard, start = place
        pa.default_memory_pool().release_unused()
        cells = shard.cells([each.name for each in surveys])
        return {each.name: each.look_at(cells.pop(each.name), shard, start, stride) for each in surveys}

    starts = accumulate((shard.n_rows for shard in shards), initial=0)
    for found in in_order(look, zip(shards, starts, strict=False), threads):
        for each in surveys:
            each.add(found[each.name])
        pa.default_memory_pool().release_unused()
        while sum(each.held_bytes for each in surveys) > tally_bytes:
            max(surveys, key=lambda each: each.held_bytes).stop_tallying()


class _Seen(NamedTuple):
    """Of one column in one shard."""

    whole: Profile | Tally | None
    spaced: Tally | None = None
    n_missing: int = 0
    levels: Sequence[Any] = ()


@dataclass(eq=False)
class _ColumnSurvey:
    typist: Typist
    name: str
    most_values: int
    most_bytes: int
    spec: Column | None  # Once it is known to hold numbers or dates.
    is_ordered: bool
    profile: Profile | None = None
    tally: Tally | None = None
    is_endless: bool = False  # The tally has only the first values.
    spaced: Tally | None = None  # Of evenly spaced rows, since the first of a sorted table are not like the rest.
    n_missing: int = 0
    levels: dict[Any, None] = field(default_factory=dict)
    warnings: list[Notice] = field(default_factory=list)
    spellings: list[str] = field(default_factory=list)
    column: Column = field(init=False)
    summary: ColumnSummary = field(init=False)

    def look_at(self, cells: Any, shard: ParquetShard, start: int, stride: int) -> _Seen:
        """What `add` is to be given for a shard. It runs in any thread."""
        if self.spec is None:
            declared = declared_categories(cells, ordered=True) if self.is_ordered else None
            tally = None if self.is_endless else Tally.of(cells, np.arange(start, start + len(cells)))
            spaced = Tally.of_rows(cells, np.arange(-start % stride, len(cells), stride), start)
            return _Seen(
                tally, spaced, count_missing(cells, self.typist.markers.texts), declared.levels if declared else ()
            )
        try:
            values = conformed(self.spec, cells)
        except Unreadable as fault:
            error, file = self._refusal(fault, cells, start), shard.file_at(fault.row)
            raise type(error)(f"{error.detail} The row is in '{file}'.", **error.facts, file=file) from None
        # Floats may round large integers, so those have a say in the type even where no spaced row has one.
        large = np.flatnonzero(np.abs(values) >= LARGEST_EXACT_INTEGER) if self.is_endless else np.arange(0)
        return _Seen(Profile.of(self.spec, values), Tally.of_rows(cells, large[:_SPACED_ROWS], start))

    def _refusal(self, fault: Unreadable, cells: Any, start: int) -> GainwoodError:
        """In the words for an upload, which name the reading option that helps."""
        stray = Tally.of_rows(cells, np.array([fault.row]), start)
        assert stray is not None
        try:
            self.typist.typed_by_value(self.name, (self.tally + stray if self.tally else stray).distinct(), ())
        except GainwoodError as error:
            if error.facts.get("row") == start + fault.row:
                return error
        return self.typist.raw.fault(fault.kind, self.name, start + fault.row, fault.value, fault.problem)

    def add(self, seen: _Seen) -> None:
        found, spaced, n_missing, levels = seen
        self.n_missing += n_missing
        if spaced:
            self.spaced = (self.spaced + spaced).head(_SPACED_ROWS) if self.spaced else spaced
        if isinstance(found, Profile):
            self.profile = self.profile + found if self.profile else found
        elif found and not self.is_endless:
            self.tally = self.tally + found if self.tally else found
            self.levels |= dict.fromkeys(levels)
            if len(self.tally.cells) > self.most_values or self.held_bytes > self.most_bytes:
                self.stop_tallying()

    @property
    def held_bytes(self) -> int:
        return 0 if self.tally is None or self.is_endless else self.tally.cells.nbytes + 16 * len(self.tally.cells)

    def stop_tallying(self) -> None:
        self.tally, self.is_endless = self.tally and self.tally.head(_FIRST_VALUES), True

    def conclude(self) -> bool:
        """False if the column must be read again."""
        if self.profile is None:
            return self._type_by_value()
        profile, column, cells = self.profile, self.profile.column, self.typist.raw.column(self.name)
        if self.is_endless and self.spaced and self._type_by_value():
            return True
        is_large = max(column.maximum or 0, -(column.minimum or 0)) >= LARGEST_EXACT_INTEGER
        if is_large and self.tally is None and not pa.types.is_floating(cells.type):  # Floats may round its integers.
            self.spec = self.profile = None
            return False
        self.column, self.summary = column, summary_of(column, mean=profile.mean)
        return True

    def _type_by_value(self) -> bool:
        assert self.tally is not None
        if self.is_endless and self.spaced:
            self.tally, self.spaced = self.tally + self.spaced, None
        tally, cells = self.tally, pa.chunked_array([self.tally.cells])
        levels = list(self.levels) if is_text(cells) else sorted(self.levels)
        column, values, self.warnings = self.typist.typed_by_value(self.name, tally.distinct(), levels)
        raw = RawTable([self.name], [cells], len(cells), self.typist.raw.reading)
        self.spellings = (with_spellings(Table.of([column], [], 0), raw, self.typist.options).spellings or {})[
            self.name
        ]
        if not column.is_categorical:
            self.profile = Profile.of(column, values, tally.counts)
            if self.is_endless:
                self.spec, self.profile = replace(self.profile.column, missing_count=0), None
            return not self.is_endless and self.conclude()
        if self.is_endless:
            some = column.some_categories  # Their form may tell that they are IDs.
            self.column = replace(column, categories=some, levels=(), missing_count=self.n_missing, distinct_count=None)
            self.summary, self.warnings = summary_of(self.column), [_too_many(self.name)]
        else:
            counts = np.bincount(values - MISSING, tally.counts, len(column.categories) + 1).astype(np.int64)
            self.column = replace(column, missing_count=int(counts[0]), distinct_count=len(column.categories))
            self.summary = summary_of(self.column, counts=counts[1:])
        return True


def _too_many(name: str) -> Notice:
    detail = (
        f"Column '{name}' has too many different values to list, like an ID. "
        "A tree can split on it only if the whole table fits in memory."
    )
    return Notice("too_many_categories", detail, name)
