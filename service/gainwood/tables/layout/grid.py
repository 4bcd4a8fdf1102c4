"""The rows under a header to columns, without what is no data: empty rows, totals, notes and an index."""

import re
from array import array
from bisect import bisect
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from itertools import chain, islice
from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gainwood.errors import InvalidTable, Notice
from gainwood.tables.layout.header import ROWS_SURVEYED, Header, Row, filled, find_header, is_blank
from gainwood.tables.layout.totals import count_summary_rows, is_named_as_summary
from gainwood.tables.options import Limits
from gainwood.tables.raw import RENAME, RawTable, Reading, checked_names, line_word, unnamed
from gainwood.tables.values.cells import Cells, ParsedText, counted, distinct, listed, row_at
from gainwood.tables.values.numbers import exact_integer

_CELLS_PER_BATCH = 50_000
_MOST_NOTES = 20
_MOST_ROWS_SEARCHED = 10_000
_INDEX_NAME = re.compile(r"|Unnamed: 0(\.\d+)?|__index_level_\d+__")
_NOTE_MARKS = ("#", "`", "(")
_MARKED_NOTE = re.compile(r"#|```|\(\d+ rows?\b")
_PROSE = re.compile(r"[#*] |```|[^:]+: |(\S+ +){3}")


def survey(rows: Iterator[Row], header_row: int | None, reading: Reading) -> tuple[Header, list[Row], Iterator[Row]]:
    """The header, the first rows under it that are not blank, and all of the rows under it."""
    seen: list[Row] = []
    first: list[Row] = []
    for row in rows:
        if row.line >= (header_row or 0) and not all(map(is_blank, row.cells)):
            first.append(row)
        if first:
            seen.append(row)
        if len(first) == ROWS_SURVEYED or len(seen) == _MOST_ROWS_SEARCHED:
            break
    header = find_header(first, header_row, line_word(reading))
    sample = [row for row in first if row.line > header.last_line]
    return header, sample, chain((row for row in seen if row.line > header.last_line), rows)


def may_be_no_data(cells: Sequence[Any]) -> bool:
    """Whether a table's last row calls for a closer look."""
    return is_named_as_summary(cells) or (len(cells) > 1 and len(filled(cells)) == 1) or _is_fence(cells)


def _is_fence(cells: Sequence[Any]) -> bool:
    return bool(cells[0] == "```") and filled(cells) == [0]


@dataclass(frozen=True)
class Bulk:
    """The first rows under a header, read at once. Its columns are text unless it holds every row of data."""

    columns: list[Cells]
    lines: NDArray[np.int64]  # Where each row starts.
    empty_lines: NDArray[np.int64]
    copy_lines: NDArray[np.int64]  # Of the copies of the header.


class Body:
    """Gathers the rows under a header."""

    def __init__(self, header: Header, reading: Reading, limits: Limits) -> None:
        self.header, self.reading, self.limits = header, reading, limits
        self.width, self.line_word = len(header.names), line_word(reading)
        self.lines = array("q")
        self.warnings: list[Notice] = []
        self._fewest_cells = max(filled(header.names), default=self.width - 1) + 1
        self._n_skipped = 0
        self._empty_lines = array("q")
        self._repeated_headers: list[Row] = []
        limits.check_shape(0, self._fewest_cells)
        self._skip("above the header", header.titles, "Set `header_row` if the header is elsewhere.")
        self._skip("under the header", [header.units] if header.units else [])

    def read(self, rows: Iterable[Row], bulk: Bulk | None = None) -> RawTable:
        """`rows` are those after the bulk."""
        if bulk is not None:
            self.lines.frombytes(bulk.lines.tobytes())
            self._empty_lines.frombytes(bulk.empty_lines.tobytes())
            self._repeated_headers += [Row(line, self.header.names) for line in bulk.copy_lines.tolist()]
        batches = self._batches(self._without_notes(self._without_empty(rows)))
        columns: list[Any] = bulk.columns if bulk else next(batches, [[] for _ in range(self.width)])
        if not bulk and self.reading.format == "csv" and len(self.lines) * self.width >= _CELLS_PER_BATCH:
            columns = [pa.chunked_array([cells], pa.string()) for cells in columns]  # A fraction of the memory.
        columns = _joined(columns, batches)
        if not any(isinstance(cells, ParsedText) for cells in columns):
            columns = self._without_totals(columns)
        self._skip("as copies of the header", self._repeated_headers)
        if self.lines and (n_within := bisect(self._empty_lines, self.lines[-1])):
            first, others = self._empty_lines[0], f" and {n_within - 1:,} more" if n_within > 1 else ""
            detail = f"Empty rows are left out, and later rows move up: {self.line_word} {first}{others}."
            self.warnings.append(Notice("skipped_rows", detail, row_count=n_within))
            self._n_skipped += n_within
        return self._table(columns, self.lines)

    def _table(self, columns: list[Cells], lines: Sequence[int]) -> RawTable:
        advice = f"Rename one of them, or set `header_row` if {self.line_word} {self.header.line} is not the header."
        given = self.header.names if self.header.line else [unnamed(at) for at in range(self.width)]
        names, cells, skipped = named_columns(given, columns, advice)
        self.limits.check_shape(len(lines), len(names))
        reading = replace(
            self.reading, header_row=self.header.line, skipped_rows=self._n_skipped, skipped_columns=skipped
        )
        return RawTable(names, cells, len(lines), reading, self.warnings, lines)

    def _skip(self, reason: str, rows: Sequence[Row], advice: str = "") -> None:
        if rows:
            cells = listed((rows[0].cells[at] for at in filled(rows[0].cells)), most=3)
            more = f" and {len(rows) - 1:,} more" if len(rows) > 1 else ""
            detail = f"Left out {reason}: {self.line_word} {rows[0].line} ({cells}){more}. {advice}".rstrip()
            self.warnings.append(Notice("skipped_rows", detail, row_count=len(rows)))
            self._n_skipped += len(rows)

    def _without_empty(self, rows: Iterable[Row]) -> Iterator[Row]:
        copy = self.header.names if self.header.is_unlike_data else None
        for row in rows:
            cells = row.cells
            if all(map(is_blank, cells)) and not (self.width == 1 and cells == [""]):  # That is a quoted "".
                self._empty_lines.append(row.line)
                self.limits.check_shape(len(self._empty_lines), len(cells) or 1)
            elif cells == copy:
                self._repeated_headers.append(row)
            else:
                yield row

    def _without_notes(self, rows: Iterable[Row]) -> Iterator[Row]:
        """Notes are the last rows, have one cell each and are set off or marked. A row that was cut short is not."""
        notes: list[Row] = []
        last_line = self.lines[-1] if self.lines else 0
        for row in rows:
            set_off = bool(notes) or 0 < last_line < row.line - 1
            last_line, first = row.line, row.cells[0]
            marked = isinstance(first, str) and first.startswith(_NOTE_MARKS) and _MARKED_NOTE.match(first)
            if (marked or set_off) and len(notes) < _MOST_NOTES and self._could_be_note(row.cells):
                notes.append(row)
                continue
            if notes:
                yield from notes
                notes.clear()
            yield row
        self._skip("as notes under the table", notes)

    def _could_be_note(self, cells: list[Any]) -> bool:
        positions = filled(cells)
        if self.width == 1 or len(positions) != 1:
            return _is_fence(cells)
        text = cells[positions[0]]
        return isinstance(text, str) and (len(cells) < self._fewest_cells or _PROSE.match(text) is not None)

    def _batches(self, rows: Iterator[Row]) -> Iterator[list[list[Any]]]:
        while batch := list(islice(rows, _CELLS_PER_BATCH // self.width + 1)):
            self.lines.extend([row.line for row in batch])
            self.limits.check_shape(len(self.lines), self._fewest_cells)
            fitted = [row.cells if len(row.cells) == self.width else self._fitted(row, batch) for row in batch]
            yield [list(cells) for cells in zip(*fitted, strict=True)]

    def _fitted(self, row: Row, batch: list[Row]) -> list[Any]:
        if len(row.cells) >= self._fewest_cells and all(map(is_blank, row.cells[self.width :])):
            return (row.cells + [""] * self.width)[: self.width]
        number = len(self.lines) - len(batch) + batch.index(row)
        raise InvalidTable(
            f"Row {number} ({self.line_word} {row.line}) has {counted(len(row.cells), 'cell')} ({listed(row.cells)}), "
            f"but the table has {counted(self._fewest_cells, 'column')}. "
            "Give every row a cell for each column and quote cells that hold the "
            f"delimiter {self.reading.delimiter!r}, or set `delimiter` or `header_row` if those were misread.",
            row=number,
            line=row.line,
        )

    def _without_totals(self, columns: list[Any]) -> list[Any]:
        count, are_totals = count_summary_rows(columns)
        first = len(self.lines) - count
        if are_totals:
            self._skip("as totals", [Row(self.lines[at], row_at(columns, at)) for at in range(first, len(self.lines))])
            del self.lines[first:]
            return [cells[:first] for cells in columns]
        if count:
            detail = (
                f"Row {first} ({self.line_word} {self.lines[first]}) is named like totals, but reads as data and is "
                "kept. Delete it if it holds totals."
            )
            self.warnings.append(Notice("possible_totals", detail, rows=[first], row_count=1))
        return columns


def _joined(columns: list[Any], batches: Iterable[list[list[Any]]]) -> list[Any]:
    """Lists grow in place, and Arrow's columns by a chunk for each batch."""
    chunks: list[list[Any]] = [[] for _ in columns]
    for batch in batches:
        for cells, added, more in zip(columns, chunks, batch, strict=True):
            if isinstance(cells, list):
                cells += more
            else:
                added.append(pa.array(more, cells.type))
    return [
        pa.chunked_array(cells.chunks + added) if added else cells for cells, added in zip(columns, chunks, strict=True)
    ]


def named_columns(
    names: list[str], columns: list[Cells], advice: str = RENAME
) -> tuple[list[str], list[Cells], list[str]]:
    """The names and cells of the columns that hold data, and the names of the others."""
    kept, skipped = list[int](), list[str]()
    for at, (name, cells) in enumerate(zip(names, columns, strict=True)):
        if _INDEX_NAME.fullmatch(name) and _is_index_or_empty(cells, leads=bool(name) or not kept):
            skipped.append(name or unnamed(at))
        else:
            kept.append(at)
    return checked_names([names[at] or unnamed(at) for at in kept], advice), [columns[at] for at in kept], skipped


def _is_index_or_empty(cells: Cells, *, leads: bool) -> bool:
    if isinstance(cells, ParsedText):
        return False
    if leads and not isinstance(cells, list):
        try:
            cells.cast(pa.int64())
        except pa.ArrowException:
            pass
        else:
            return True
    values = distinct(cells).values
    return all(value is None or (leads and exact_integer(value) is not None) for value in values)
