"""Which rows among the data sum up the rows above them."""

import re
from collections import defaultdict
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa
import pyarrow.compute as pc
from numpy.typing import NDArray

from gainwood.tables.layout.header import is_word
from gainwood.tables.layout.totals import MARKS, TOLERANCE, TOTAL_WORDS, addends, is_named_as_summary
from gainwood.tables.spec import DecimalMark
from gainwood.tables.values.cells import NO_QUANTITY, Cells, distinct, is_text, length, plain, row_at, take_rows
from gainwood.tables.values.numbers import read_number

_SUBTOTAL = re.compile(r"\b(sub-? ?tota(ls?|le|al)|sous-total|zwischensumme)\b|小计|小計", re.IGNORECASE)
_TOTAL_OF_GROUP = re.compile(rf"^(grand )?({TOTAL_WORDS})\b|\b({TOTAL_WORDS}|ergebnis)[:：]?$", re.IGNORECASE)
_STEMS = ("tota", "sum", "gesamt", "ergebnis", "того", "ТОГО", "计", "計")  # Every name has one of them.
_COLUMNS_SEARCHED = 3
_MOST_GROUPS_SUMMED = 1000
_MOST_FAILURES = 20


class Subtotals(NamedTuple):
    proven: list[int]
    doubtful: list[int]  # Called subtotals, but they sum nothing.


def find_subtotals(columns: list[Cells]) -> Subtotals:
    """A name such as `Subtotal` or `North Total` makes a row a candidate, and its numbers decide."""
    names = _candidates(columns) if len(columns) > 1 else {}
    found = Subtotals([], [])
    if not names:
        return found
    groups, by_name, failed = _Groups(columns, list(names)), defaultdict(list), set[str]()
    for row, (position, name) in names.items():
        if name in failed:
            continue
        cells = row_at(columns, row)
        if _SUBTOTAL.search(name):  # Without numbers, it was saved without the results of its formulas.
            is_proven = groups.is_summed_by(row, cells) or all(map(_is_empty, cells[position + 1 :]))
            (found.proven if is_proven else found.doubtful).append(row)
        elif groups.is_summed_by(row, cells) and not groups.has_category(cells, position + 1):
            by_name[name].append(row)
        else:  # The name is a category, also in the rows where it happened to fit.
            failed.add(name)
            by_name.pop(name, None)
            if len(failed) > _MOST_FAILURES + len(by_name):
                break
    totals = [row for rows in by_name.values() for row in rows]
    if failed or len(totals) + len(found.proven) < 2:  # One sum may be chance.
        totals = [row for row in totals if any(map(_is_empty, row_at(columns, row)))]
    end = groups.start_of_last_totals({*found.proven, *totals})
    return Subtotals(
        sorted(row for row in found.proven + totals if row < end), [row for row in found.doubtful if row < end]
    )


def _is_empty(cell: Any) -> bool:
    return plain(cell) is None or plain(cell) in NO_QUANTITY


def _candidates(columns: list[Cells]) -> dict[int, tuple[int, str]]:
    """By row, in order: the column that names it, and the name."""
    names: dict[int, tuple[int, str]] = {}
    for position, cells in enumerate(columns[:_COLUMNS_SEARCHED]):
        rows = _rows_with_a_stem(cells)
        if len(rows):
            values = distinct(take_rows(cells, rows))
            fitting = [
                at for at, text in enumerate(values.values) if _SUBTOTAL.search(text) or _TOTAL_OF_GROUP.search(text)
            ]
            for at in values.rows_of(fitting):
                names.setdefault(int(rows[at]), (position, values.at(at)))
    return dict(sorted(names.items()))


def _rows_with_a_stem(cells: Any) -> NDArray[np.intp]:
    pattern = "(?i)" + "|".join(_STEMS)
    if isinstance(cells, list):
        found = set(filter(re.compile(pattern).search, {cell for cell in cells if isinstance(cell, str)}))
        return np.flatnonzero([cell in found for cell in cells] if found else [])
    if not is_text(cells) or not any(map(_may_hold_a_stem, cells.chunks)):
        return np.empty(0, np.intp)
    return np.flatnonzero(pc.match_substring_regex(cells.cast(pa.string()), pattern).to_numpy())


def _may_hold_a_stem(chunk: Any) -> bool:
    """Spares most columns of a large file the search of each cell."""
    data = (chunk.dictionary if pa.types.is_dictionary(chunk.type) else chunk).buffers()[2]
    if data is None or np.frombuffer(data, np.uint8).max(initial=0) < ord("A"):
        return False
    text = data.to_pybytes().lower()
    return any(stem.encode()[:1] in text and stem.encode() in text for stem in _STEMS)


class _Groups:
    """The runs of rows between the candidates."""

    def __init__(self, columns: list[Cells], candidates: list[int]) -> None:
        self._columns, self._candidates = columns, np.array(candidates)
        self._starts = np.append(0, self._candidates + 1)
        self._is_data = np.ones(length(columns[0]), bool)
        self._is_data[candidates] = False
        self._sums: dict[tuple[int, DecimalMark], NDArray[np.float64]] = {}
        self._categories: dict[int, set[Any]] = {}

    def is_summed_by(self, row: int, cells: list[Any], *, all_groups: bool = False) -> bool:
        """Whether some cell is the sum of the group above it, or of several such groups."""
        n_groups = 0 if all_groups else int(np.searchsorted(self._starts, row, side="right"))
        starts = np.append(0, self._starts[max(n_groups - _MOST_GROUPS_SUMMED, 0) : n_groups])
        for position, number in enumerate(map(read_number, map(plain, cells))):
            for mark in MARKS:
                if number and 0 < abs(number.under(mark)) < np.inf:
                    with np.errstate(over="ignore", invalid="ignore"):
                        sums = self._running_sums(position, mark)
                        errors = np.abs((sums[row] - sums[starts]) / number.under(mark) - 1)
                    if (errors <= TOLERANCE).any():
                        return True
        return False

    def has_category(self, cells: list[Any], start: int) -> bool:
        """A word that rows of data have too, such as a class, shows a row to be one of them."""
        for position in range(start, len(cells)):
            if is_word(cells[position]):
                if position not in self._categories:
                    data = take_rows(self._columns[position], np.flatnonzero(self._is_data))
                    self._categories[position] = set(distinct(data).values)
                if plain(cells[position]) in self._categories[position]:
                    return True
        return False

    def start_of_last_totals(self, proven: set[int]) -> int:
        """The last rows that sum up the whole table are judged together with their statistics."""
        end = len(self._is_data)
        while end and is_named_as_summary(cells := row_at(self._columns, end - 1)):
            if end - 1 in proven and not self.is_summed_by(end - 1, cells, all_groups=True):
                break
            end -= 1
        return end

    def _running_sums(self, position: int, mark: DecimalMark) -> NDArray[np.float64]:
        if (position, mark) not in self._sums:
            numbers = np.where(self._is_data, addends(self._columns[position], mark), 0.0)
            self._sums[position, mark] = np.append(0.0, np.nancumsum(numbers))
        return self._sums[position, mark]
