"""The rows under a header to columns, without what is no data: blank lines, totals, notes and an index."""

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
from gainwood.tables.layout.columns import named_columns
from gainwood.tables.layout.header import ROWS_SURVEYED, Header, Row, filled, find_header, is_blank
from gainwood.tables.layout.subtotals import find_subtotals
from gainwood.tables.layout.totals import count_summary_rows, is_named_as_summary
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.raw import MOST_ROWS_NAMED, RawTable, Reading, line_word, unnamed
from gainwood.tables.values.categories import Markers
from gainwood.tables.values.cells import Cells, ParsedText, counted, listed, row_at, take_rows

_CELLS_PER_BATCH = 50_000
_MOST_NOTES = 20
_MOST_ROWS_SEARCHED = 10_000
_NOTE_MARKS = ("#", "`", "(")
_MARKED_NOTE = re.compile(r"#|```|\(\d+ rows?\b")
_PROSE = re.compile(r"[#*] |```|[^:]+: |(\S+ +){3}")


def survey(rows: Iterator[Row], options: ReadOptions, reading: Reading) -> tuple[Header, list[Row], Iterator[Row]]:
    """The header, the first rows under it that are not blank, and all of the rows under it."""
    header_row = options.header_row
    seen: list[Row] = []
    first: list[Row] = []
    for row in rows:
        if row.line >= (header_row or 0) and not all(map(is_blank, row.cells)):
            first.append(row)
        if first or (header_row == 0 and row.cells):
            seen.append(row)
        if len(first) == ROWS_SURVEYED or len(seen) == _MOST_ROWS_SEARCHED:
            break
    header = find_header(first, header_row, line_word(reading), Markers(options.missing or ()))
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
    empty_lines: NDArray[np.int64]  # Of the rows whose cells are all empty.
    blank_lines: NDArray[np.int64]  # Those without a cell.
    copy_lines: NDArray[np.int64]  # Of the copies of the header.


class Body:
    """Gathers the rows under a header.

    Empty rows, subtotals and copies of the header are gaps in the data. With `keep_places` each becomes a row of
    missing values, so that no later row moves up.
    """

    def __init__(self, header: Header, reading: Reading, limits: Limits, *, keep_places: bool) -> None:
        self.header, self.reading, self.limits, self._keep_places = header, reading, limits, keep_places
        self.width, self.line_word = len(header.names), line_word(reading)
        self.lines = array("q")
        self.warnings: list[Notice] = []
        self._fewest_cells = max(filled(header.names), default=self.width - 1) + 1
        self._n_skipped = 0
        self._empty_lines, self._blank_lines, self._copy_lines = array("q"), array("q"), array("q")
        self._gaps: dict[str, Sequence[int]] = {}  # The lines of each kind.
        self._possible_totals: list[int] = []
        limits.check_shape(0, self._fewest_cells)
        self._skip("above the header", header.titles, "Set `header_row` if the header is elsewhere.")
        if header.units and {str(header.units.cells[at]).strip() for at in filled(header.units.cells)} == {"-"}:
            self._empty_lines.append(header.units.line)  # A dash also stands for a missing number.
        else:
            self._skip("under the header", [header.units] if header.units else [])

    def read(self, rows: Iterable[Row], bulk: Bulk | None = None) -> RawTable:
        """`rows` are those after the bulk."""
        if bulk is not None:
            self.lines.frombytes(bulk.lines.tobytes())
            self._empty_lines.frombytes(bulk.empty_lines.tobytes())
            self._blank_lines.frombytes(bulk.blank_lines.tobytes())
            self._copy_lines.frombytes(bulk.copy_lines.tobytes())
        batches = self._batches(self._without_notes(self._without_empty(rows)))
        columns: list[Any] = bulk.columns if bulk else next(batches, [[] for _ in range(self.width)])
        if not bulk and self.reading.format == "csv" and len(self.lines) * self.width >= _CELLS_PER_BATCH:
            columns = [pa.chunked_array([cells], pa.string()) for cells in columns]  # A fraction of the memory.
        columns, subtotal_lines = self._without_subtotals(_joined(columns, batches))
        if not any(isinstance(cells, ParsedText) for cells in columns):
            columns = self._without_totals(columns)
        last = self.lines[-1] if self.lines else 0
        n_empty = bisect(self._empty_lines, last)
        self._leave_out("as blank lines, which are no rows", self._blank_lines[: bisect(self._blank_lines, last)])
        self._add_gaps("empty rows", self._empty_lines[:n_empty])
        self._add_gaps("copies of the header", self._copy_lines)
        self._add_gaps("subtotals", subtotal_lines)
        if self._keep_places and self.width > 1 and not self.reading.sheet:
            advice = " To send a last row whose values are all unknown, write ? in it."
            self._leave_out("as empty rows under the table", self._empty_lines[n_empty:], advice)
        return self._table(columns)

    def _add_gaps(self, kind: str, lines: Sequence[int]) -> None:
        n_within = bisect(lines, self.lines[-1]) if self.lines and self._keep_places else 0
        self._leave_out(f"as {kind}", lines[n_within:])
        if n_within:
            self._gaps[kind] = lines[:n_within]

    def _leave_out(self, reason: str, lines: Sequence[int], advice: str = "") -> None:
        if lines:
            detail = f"Left out {reason}: {self._named(lines)}.{advice}"
            self.warnings.append(Notice("skipped_rows", detail, row_count=len(lines)))
            self._n_skipped += len(lines)

    def _named(self, lines: Sequence[int]) -> str:
        return f"{self.line_word}{'s' if len(lines) > 1 else ''} {listed(lines)}"

    def _table(self, columns: list[Cells]) -> RawTable:
        advice = f"Rename one of them, or set `header_row` if {self.line_word} {self.header.line} is not the header."
        given = self.header.names if self.header.line else [unnamed(at) for at in range(self.width)]
        names, cells, skipped = named_columns(given, columns, advice)
        lines = self.lines
        self.limits.check_shape(len(lines) + sum(map(len, self._gaps.values())), len(names))
        if self._gaps:
            every_line = np.concatenate([lines, *self._gaps.values()])
            order = np.argsort(every_line, kind="stable")
            cells = [take_rows(column, np.where(order < len(lines), order, -1)) for column in cells]
            lines = array("q", every_line[order].tobytes())
        for kind, gaps in self._gaps.items():
            detail = f"Rows of missing values keep the place of {kind}: {self._named(gaps)}."
            self.warnings.append(Notice("empty_rows", detail, rows=_rows_on(gaps, lines), row_count=len(gaps)))
        self._warn_of_possible_totals(lines)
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
                lines = self._empty_lines if cells or self.width == 1 else self._blank_lines
                lines.append(row.line)
                self.limits.check_shape(len(lines), len(cells) or 1)
            elif cells == copy:
                self._copy_lines.append(row.line)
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
        if self._keep_places:
            number += bisect(self._empty_lines, row.line) + bisect(self._copy_lines, row.line)
        raise InvalidTable(
            f"Row {number} ({self.line_word} {row.line}) has {counted(len(row.cells), 'cell')} ({listed(row.cells)}), "
            f"but the table has {counted(self._fewest_cells, 'column')}. "
            "Give every row a cell for each column and quote cells that hold the "
            f"delimiter {self.reading.delimiter!r}, or set `delimiter` or `header_row` if those were misread.",
            row=number,
            line=row.line,
        )

    def _without_subtotals(self, columns: list[Cells]) -> tuple[list[Cells], list[int]]:
        """The other rows, and the lines of the subtotals."""
        proven, doubtful = find_subtotals(columns)
        self._possible_totals += [self.lines[row] for row in doubtful]
        if not proven:
            return columns, []
        lines, kept = np.array(self.lines), np.delete(np.arange(len(self.lines)), proven)
        self.lines = array("q", lines[kept].tobytes())
        return [take_rows(cells, kept) for cells in columns], lines[proven].tolist()

    def _without_totals(self, columns: list[Any]) -> list[Any]:
        count, are_totals = count_summary_rows(columns)
        first = len(self.lines) - count
        if are_totals:
            self._skip("as totals", [Row(self.lines[at], row_at(columns, at)) for at in range(first, len(self.lines))])
            del self.lines[first:]
            return [cells[:first] for cells in columns]
        if count:
            self._possible_totals.append(self.lines[first])
        return columns

    def _warn_of_possible_totals(self, lines: Sequence[int]) -> None:
        if named := sorted(set(self._possible_totals)):
            rows = _rows_on(named, lines)
            detail = (
                f"Row {rows[0]} ({self.line_word} {named[0]}) is named like totals, but reads as data and is "
                "kept. Delete it if it holds totals."
            )
            self.warnings.append(Notice("possible_totals", detail, rows=rows, row_count=len(named)))


def _rows_on(some_lines: Sequence[int], lines: Sequence[int]) -> list[int]:
    """The first few, for a warning."""
    return [bisect(lines, line) - 1 for line in some_lines[:MOST_ROWS_NAMED]]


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
