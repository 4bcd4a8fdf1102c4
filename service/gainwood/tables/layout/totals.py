"""Whether the last rows of a table sum up the others."""

import math
import re
from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.tables.layout.header import filled, is_word
from gainwood.tables.spec import DecimalMark
from gainwood.tables.values.cells import Cells, distinct, plain, row_at, text_of
from gainwood.tables.values.numbers import plain_numbers, read_number

TOTAL_WORDS = "totals?|sum|summe|gesamt|gesamtergebnis|totale|totaal|итого|合计|总计|合計|總計"
TOLERANCE = 1e-3  # The parts of a sum may have been rounded.
MARKS: tuple[DecimalMark, ...] = (".", ",")

_TOTAL = re.compile(rf"((grand|sub)[ -]?)?({TOTAL_WORDS})[:：]?", re.IGNORECASE)
_STATISTIC = re.compile(r"(average|avg|mean|median|count|min(imum)?|max(imum)?):?", re.IGNORECASE)
_MOST_ROWS = 8


def _label(cells: Sequence[Any]) -> str:
    return next((text_of(plain(cells[at])) for at in filled(cells)), "")


def is_named_as_summary(cells: Sequence[Any]) -> bool:
    return bool(_TOTAL.fullmatch(_label(cells)) or _STATISTIC.fullmatch(_label(cells)))


def count_summary_rows(columns: list[Any]) -> tuple[int, bool]:
    """How many of the last rows are named like totals and their statistics, and whether they prove to be."""
    rows: list[list[Any]] = []
    for at in reversed(range(2, len(columns[0]))[-_MOST_ROWS:]):
        row = row_at(columns, at)
        if not is_named_as_summary(row):
            break
        rows.append(row)
    if len(columns) > 1:
        for count in range(len(rows), 0, -1):
            totals = [row for row in rows[:count] if _TOTAL.fullmatch(_label(row))]
            above = [cells[:-count] for cells in columns]
            # A sheet that was saved without the results of its formulas leaves the name alone.
            sums = any(any(map(_is_sum, row, above)) or len(filled(row)) == count == 1 for row in totals)
            if sums and not any(_repeats_a_word(row, above) for row in rows[:count]):
                return count, True
    named = [at for at, row in enumerate(rows) if _TOTAL.fullmatch(_label(row))]
    if not named or _repeats_a_word(rows[named[-1]], [cells[: -len(rows)] for cells in columns], only_first=True):
        return 0, False
    return named[-1] + 1, False


def _repeats_a_word(row: list[Any], above: list[Cells], *, only_first: bool = False) -> bool:
    """A category of the rows above, such as a class, shows a row to be one of them."""
    positions = filled(row)[: 1 if only_first else None]
    return any(is_word(row[at]) and plain(row[at]) in distinct(above[at]).values for at in positions)


def _is_sum(cell: Any, above: Cells) -> bool:
    total = read_number(plain(cell))
    return total is not None and any(
        abs(total.under(mark)) > 0 and math.isclose(total.under(mark), _sum_of(above, mark), rel_tol=TOLERANCE)
        for mark in MARKS
    )


def _sum_of(cells: Cells, mark: DecimalMark) -> float:
    with np.errstate(over="ignore", invalid="ignore"):
        return float(np.nansum(addends(cells, mark)))


def addends(cells: Cells, mark: DecimalMark) -> NDArray[np.float64]:
    """What a spreadsheet would add up: words count for nothing."""
    numbers = plain_numbers(cells, mark)
    if numbers is None:
        parts = distinct(cells)
        each = [number.under(mark) if (number := read_number(value)) else 0.0 for value in parts.values]
        numbers = parts.spread(each, np.float64)
    return numbers
