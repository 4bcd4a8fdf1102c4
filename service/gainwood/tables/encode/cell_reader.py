"""Values through one stored column. The column settles their meaning; the other rows of a batch never do."""

import math
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import AmbiguousTable, GainwoodError, InvalidValue
from gainwood.tables.infer.numbers_and_dates import AMBIGUOUS_DATE, AMBIGUOUS_NUMBER, ROWS_CONSULTED, wrong_order
from gainwood.tables.options import ReadOptions
from gainwood.tables.raw import RawTable
from gainwood.tables.spec import MISSING, Column
from gainwood.tables.values.categories import Codes, Markers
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
from gainwood.tables.values.dates import format_puts_day_first, plain_moments, read_moment
from gainwood.tables.values.numbers import marked_numbers, plain_numbers, proven_marks, read_number, without_marked


class Unreadable(Exception):
    """What is wrong with a value. Whoever knows where the value stands makes an error of it."""

    def __init__(self, problem: str, kind: type[GainwoodError] = InvalidValue) -> None:
        self.problem, self.kind = problem, kind


class CellReader:
    def __init__(self, column: Column, options: ReadOptions) -> None:
        self.column = column
        self.missing = MISSING if column.is_categorical else math.nan
        self._markers = Markers([*column.missing_markers, *(options.missing or ())])
        self._decimal, self._decimal_is_set = options.decimal or column.decimal, options.decimal is not None
        self._date_format = options.date_format or column.date_format
        order = format_puts_day_first(options.date_format)
        self._day_first = column.day_first if order is None else order
        self._codes = Codes(column.categories)
        # Among percentages, a larger number without the sign has more likely lost it.
        self._largest_fraction = max(1, column.maximum or 0, -(column.minimum or 0))
        self.is_void = column.is_void

    @cached_property
    def marked_numbers(self) -> list[float]:
        return marked_numbers(self._markers.texts, self._decimal) if self.column.type == "numeric" else []

    def read(self, value: Any) -> float:
        """One value as it was sent, to its number or its code."""
        return self._read_plain(plain(value))

    def meets_another_mark(self, cells: Cells) -> bool:
        """Whether the first rows have another decimal mark than training had."""
        if self.column.type != "numeric" or self._decimal_is_set:
            return False
        if isinstance(cells, ParsedText):
            return cells.decimal != self._decimal
        marks = proven_marks(head(cells, ROWS_CONSULTED)) if isinstance(cells, list) or is_text(cells) else None
        return bool(marks and marks != {self._decimal})

    def read_all(self, cells: Cells, raw: RawTable, *, in_doubt: bool) -> NDArray[Any]:
        """`in_doubt`: some column of this table `meets_another_mark`, so a number like 1,234 is refused."""
        if self.is_void:
            return np.full(raw.n_rows, np.nan)
        cells = in_arrow_if_text(cells)
        is_written = isinstance(cells, list | ParsedText) or is_text(cells)
        if (
            self.column.type == "numeric"
            and not (in_doubt and is_written)
            and (numbers := plain_numbers(cells, self._decimal)) is not None
            and not (self.column.unit == "%" and (np.abs(numbers) > self._largest_fraction).any())
        ):
            return without_marked(numbers, self.marked_numbers)
        is_plain_date = self.column.type == "datetime" and not (
            self.column.time_only or self._markers.texts or self._date_format
        )
        if is_plain_date and (seconds := plain_moments(cells)) is not None:
            return seconds
        values = distinct(cells)
        results, faults = [], {}
        for position, value in enumerate(values.values):
            try:
                results.append(self._read_plain(value))
            except Unreadable as fault:
                faults[position] = fault.kind, fault.problem
        if self.column.type == "numeric" and not faults:
            faults = dict.fromkeys(self._doubtful(values, in_doubt), (AmbiguousTable, AMBIGUOUS_NUMBER))
        if faults:
            row = values.rows_of(faults)[0]
            kind, problem = faults[values.index[row]]
            raise raw.fault(kind, self.column.name, row, values.at(row), problem)
        return values.spread(results, np.int32 if self.column.is_categorical else np.float64)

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

    def _read_plain(self, value: Any) -> float:
        if value is None or self.is_void or value in self._markers:
            return self.missing
        if isinstance(value, list | dict):
            raise Unreadable(NESTED)
        if self.column.is_categorical:
            return self._codes.find(value)
        if value in NO_QUANTITY:
            return math.nan
        return self._number(value) if self.column.type == "numeric" else self._seconds(value)

    def _number(self, value: Any) -> float:
        number = read_number(value)
        if number is None:
            raise Unreadable("but the column is numeric. Send a number, or null if it is unknown.")
        self._check_unit(number.unit)
        result = number.under(self._decimal if self._decimal_is_set else number.proves or self._decimal)
        if math.isnan(result):
            raise Unreadable(f"but `decimal` is '{self._decimal}'. Correct one of the two.")
        if math.isinf(result):
            raise Unreadable("which is not finite. Send a number, or null if it is unknown.")
        if result in self.marked_numbers:
            return math.nan
        if self.column.unit == "%" and not number.unit and abs(result) > self._largest_fraction:
            raise Unreadable("but training had percentages there. Send 25% as '25%' or as 0.25.", AmbiguousTable)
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
