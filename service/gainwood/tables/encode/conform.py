"""The one step that conforms values to a tree's columns: markers, units, marks, dates and codes.

Every source of rows only extracts its cells and ends here, and the exports take their rules from here. The column
settles what a value means; the other rows of a batch never do.
"""

import math
import sys
from collections.abc import Sequence
from contextlib import suppress
from functools import cached_property
from itertools import zip_longest
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import AmbiguousTable, GainwoodError, InvalidValue
from gainwood.tables.infer.numbers_and_dates import AMBIGUOUS_DATE, AMBIGUOUS_NUMBER, ROWS_CONSULTED, wrong_order
from gainwood.tables.options import ReadOptions
from gainwood.tables.spec import MISSING, Column
from gainwood.tables.values.categories import Markers
from gainwood.tables.values.cells import (
    NESTED,
    NO_QUANTITY,
    Cells,
    Distinct,
    ParsedText,
    distinct,
    head,
    in_arrow_if_text,
    is_text,
    plain,
)
from gainwood.tables.values.codes import Codes
from gainwood.tables.values.dates import format_puts_day_first, plain_moments, read_moment
from gainwood.tables.values.numbers import marked_numbers, plain_numbers, proven_marks, read_number

NO_OPTIONS = ReadOptions()
_LOST_PERCENT_SIGN = "but training had percentages there. Send 25% as '25%' or as 0.25."


class Unreadable(Exception):
    """What is wrong with a value. Whoever knows where the value came from makes an error of it."""

    row: int = 0  # Among those of a whole column.
    value: Any = None

    def __init__(self, problem: str, kind: type[GainwoodError] = InvalidValue) -> None:
        self.problem, self.kind = problem, kind


class Conformer:
    """Gives a value its number, its seconds or its code in one column, or raises `Unreadable`."""

    def __init__(self, column: Column, options: ReadOptions = NO_OPTIONS) -> None:
        self.column = column
        self.missing = MISSING if column.is_categorical else math.nan
        self.markers = Markers([*column.missing_markers, *(options.missing or ())])
        self.codes = Codes(column.categories, self.markers.texts)
        self._decimal, self._decimal_is_set = options.decimal or column.decimal, options.decimal is not None
        self._date_format = options.date_format or column.date_format
        order = format_puts_day_first(options.date_format)
        self._day_first = column.day_first if order is None else order
        # The largest size of a number without a unit. Among percentages, a larger one has more likely lost its sign.
        fractions = 1.0, column.maximum or 0.0, -(column.minimum or 0.0)
        self.largest = max(fractions) if column.unit == "%" else sys.float_info.max
        self.is_void = column.is_void

    @cached_property
    def marked_numbers(self) -> list[float]:
        """The numbers, or the seconds, that the markers stand for."""
        if self.column.type == "numeric":
            return marked_numbers(self.markers.texts, self._decimal)
        seconds = []
        for marker in () if self.column.is_categorical else self.markers.texts:
            with suppress(Unreadable):
                seconds.append(self._seconds(marker))
        return seconds

    def cell(self, value: Any) -> float:
        """One value as it was sent."""
        return self._plain_cell(plain(value))

    def cells(self, cells: Cells, *, in_doubt: bool) -> NDArray[Any]:
        """A column as it was sent. `in_doubt`: some column `meets_another_mark`, so a number like 1,234 is refused."""
        cells, numbers = in_arrow_if_text(cells), None
        is_written = isinstance(cells, list | ParsedText) or is_text(cells)
        if self.column.type == "numeric" and not (in_doubt and is_written):
            numbers = plain_numbers(cells, self._decimal)
        elif self.column.type == "datetime" and not (self.column.time_only or (self._date_format and is_written)):
            numbers = plain_moments(cells)
        if numbers is not None:
            with suppress(Unreadable):  # Value by value, the row is found.
                return self.numbers(numbers)
        return self.values(distinct(cells), in_doubt=in_doubt)

    def numbers(self, numbers: NDArray[np.float64], unit: str = "") -> NDArray[np.float64]:
        """Finite numbers or seconds, and NaN. The array is left as it is."""
        if self.is_void:
            return np.full(len(numbers), np.nan)
        self._check_unit(unit)
        if not self.markers.texts and self.column.unit != "%":
            return numbers
        return NumberRules([self], have_units=bool(unit)).conform(numbers[None])[0]  # type: ignore[no-any-return]

    def values(self, values: Distinct, *, in_doubt: bool = False) -> NDArray[Any]:
        results, faults = [], {}
        for position, value in enumerate(values.values):
            try:
                results.append(self._plain_cell(value))
            except Unreadable as fault:
                faults[position] = fault.problem, fault.kind
        if self.column.type == "numeric" and not (faults or self.is_void):
            faults = dict.fromkeys(self._doubtful(values, in_doubt), (AMBIGUOUS_NUMBER, AmbiguousTable))
        if faults:
            row = values.rows_of(faults)[0]
            first = Unreadable(*faults[values.index[row]])
            first.row, first.value = row, values.at(row)
            raise first
        return values.spread(results, np.int32 if self.column.is_categorical else np.float64)

    def meets_another_mark(self, cells: Cells) -> bool:
        """Whether the first rows have another decimal mark than training had."""
        if self.column.type != "numeric" or self._decimal_is_set:
            return False
        if isinstance(cells, ParsedText):
            return cells.decimal != self._decimal
        marks = proven_marks(head(cells, ROWS_CONSULTED)) if isinstance(cells, list) or is_text(cells) else None
        return bool(marks and marks != {self._decimal})

    def _doubtful(self, values: Distinct, in_doubt: bool) -> list[int]:
        """Numbers like 1,234, if others in the table have another decimal mark than training had."""
        numbers = {
            at: number
            for at, value in enumerate(values.values)
            if isinstance(value, str) and (number := read_number(value))
        }
        if not in_doubt and all(number.proves in (None, self._decimal) for number in numbers.values()):
            return []
        return [at for at, number in numbers.items() if number.is_ambiguous]

    def _plain_cell(self, value: Any) -> float:
        if value is None or self.is_void:
            return self.missing
        if isinstance(value, list | dict):
            raise Unreadable(NESTED)
        if self.column.is_categorical:
            return self.codes.find(value)
        if value in NO_QUANTITY or value in self.markers:
            return math.nan
        result = self._number(value) if self.column.type == "numeric" else self._seconds(value)
        return math.nan if result in self.marked_numbers else result

    def _number(self, value: Any) -> float:
        number = read_number(value)
        if number is None:
            if self.column.booleans and (word := str(value).lower()) in ("true", "false"):
                return float(word == "true")
            raise Unreadable("but the column is numeric. Send a number, or null if it is unknown.")
        self._check_unit(number.unit)
        result = number.under(self._decimal if self._decimal_is_set else number.proves or self._decimal)
        if math.isnan(result):
            raise Unreadable(f"but `decimal` is '{self._decimal}'. Correct one of the two.")
        if math.isinf(result):
            raise Unreadable("which is not finite. Send a number, or null if it is unknown.")
        if not number.unit and abs(result) > self.largest and result not in self.marked_numbers:
            raise Unreadable(_LOST_PERCENT_SIGN, AmbiguousTable)
        return result

    def _check_unit(self, unit: str) -> None:
        column = self.column
        if unit and column.unit and unit != column.unit:
            raise Unreadable(f"but the column is in {column.unit}. Convert it.")
        if unit == "%" and not column.unit and (column.maximum or 0) > 1:
            raise Unreadable(
                "but training had no % sign there, so 5% may be 5 or 0.05. Send a plain number.", AmbiguousTable
            )

    def _seconds(self, value: Any) -> float:
        moment = read_moment(value, self._date_format)
        if moment is None or moment.time_only != self.column.time_only:
            example = "times. Send one like 14:30" if self.column.time_only else "dates. Send one like 2024-01-31"
            raise Unreadable(f"but the column holds {example}, or null if it is unknown.")
        if self._day_first is None:
            if moment.is_ambiguous and not moment.dotted:
                raise Unreadable(AMBIGUOUS_DATE, AmbiguousTable)
            return moment.under(moment.proves_day_first is not False)
        if math.isnan(moment.under(self._day_first)):
            raise Unreadable(wrong_order(self._day_first))
        return moment.under(self._day_first)


class NumberRules:
    """What is left to do to cells that are numbers already, for many columns at once."""

    def __init__(self, conformers: Sequence[Conformer], *, have_units: bool = False) -> None:
        marked = zip_longest(*(each.marked_numbers for each in conformers), fillvalue=math.nan)
        self._marked = [np.array(numbers)[:, None] for numbers in marked]  # Each column's first, its second, …
        self._slots = [slot for slot, each in enumerate(conformers) if each.column.unit == "%" and not have_units]
        self._largest = np.array([conformers[slot].largest for slot in self._slots])[:, None]

    def conform(self, numbers: NDArray[np.float64]) -> NDArray[np.float64]:
        """`numbers` has the shape (n_columns, n_rows), and is left as it is."""
        for marked in self._marked:
            numbers = np.where(numbers == marked, np.nan, numbers)
        if self._slots and (np.abs(numbers.take(self._slots, axis=0)) > self._largest).any():
            raise Unreadable(_LOST_PERCENT_SIGN, AmbiguousTable)
        return numbers
