"""Whether a training column holds numbers or dates, and how they are written."""

import math
import re
from collections.abc import Collection
from dataclasses import dataclass, replace
from functools import cached_property
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import AmbiguousTable, GainwoodError, InvalidValue, Notice
from gainwood.tables.options import ReadOptions
from gainwood.tables.raw import MOST_ROWS_NAMED, RawTable
from gainwood.tables.spec import Column, DecimalMark
from gainwood.tables.values.cells import (
    LARGEST_EXACT_INTEGER,
    NO_QUANTITY,
    SPREADSHEET_ERRORS,
    Distinct,
    ParsedText,
    head,
    is_text,
    shown,
)
from gainwood.tables.values.dates import Moment, format_puts_day_first, read_formatted, read_moment
from gainwood.tables.values.numbers import (
    Number,
    exact_integer,
    marked_numbers,
    proven_marks,
    read_number,
    without_marked,
)

Ordered = tuple[Column, NDArray[np.float64]]

ROWS_CONSULTED = 100  # Of the other columns, when one column alone is ambiguous.
_MOST_CODES = 20
_FEW_WORDS = 5
_ROWS_PER_STRAY_ZERO = 20
_FEWEST_DIGITS_OF_A_CODE = 4
_VALUES_SAMPLED = 500
_LEADING_ZERO = re.compile(r"0[0-9]+")

AMBIGUOUS_DATE = "and either the day or the month may come first. Set `date_format`, such as '%d/%m/%Y' or '%m/%d/%Y'."
AMBIGUOUS_NUMBER = "whose mark may begin its decimals or separate its thousands. Set `decimal` to '.' or ','."


def wrong_order(day_first: bool) -> str:
    first = "day" if day_first else "month"
    return f"but the column's dates put the {first} first. Write them as 2024-01-31, or set `date_format`."


class Conventions:
    """What the options and the whole table say of decimal marks and the order of dates."""

    def __init__(self, raw: RawTable, options: ReadOptions) -> None:
        self.raw, self.options = raw, options

    @cached_property
    def _heads(self) -> list[list[str]]:
        texts = (cells for cells in self.raw.cells if isinstance(cells, list) or is_text(cells))
        return [head(cells, ROWS_CONSULTED) for cells in texts]

    @cached_property
    def marks(self) -> set[DecimalMark]:
        marks = {cells.decimal for cells in self.raw.cells if isinstance(cells, ParsedText)}
        return marks.union(*(proven_marks(values) or () for values in self._heads))

    def mark_for(self, written: str) -> DecimalMark | None:
        """The decimal mark of a column whose numbers are all like 1.234, or all like 1,234."""
        if self.options.decimal:
            return self.options.decimal
        delimiter = self.raw.reading.delimiter
        if written == "." and delimiter != ";" and ("." in self.marks or not self.marks):
            return "."
        if written == "." and (delimiter == "," or self.raw.has_types):
            return None  # Programs write such tables, and "1,2" in another column may be a list.
        return next(iter(self.marks)) if len(self.marks) == 1 else None

    @cached_property
    def day_first(self) -> bool | None:
        moments = (read_moment(value) for values in self._heads for value in values)
        orders = {moment.proves_day_first for moment in moments if moment and not moment.faint} - {None}
        return orders.pop() if len(orders) == 1 else None


@dataclass
class Survey:
    """One column's distinct values. Each method gives None where the column is better read as categories."""

    column: Column
    cells: Distinct
    conventions: Conventions
    warnings: list[Notice]

    @cached_property
    def _known(self) -> dict[int, Any]:
        """By position, the values that are not missing in a column of numbers or dates."""
        values = enumerate(self.cells.values)
        return {at: value for at, value in values if value is not None and value not in NO_QUANTITY}

    def fits_date_format(self, date_format: str) -> bool:
        return bool(self._known) and all(read_formatted(value, date_format) for value in self._known.values())

    def is_plainly_words(self) -> bool:
        """Spares a column of names or ids the reading of every value."""
        values = self.cells.values
        sample = values[:: len(values) // _VALUES_SAMPLED] if len(values) > 2 * _VALUES_SAMPLED else []
        date_format = self.conventions.options.date_format
        return 10 * sum(bool(read_number(value) or read_moment(value, date_format)) for value in sample) < len(sample)

    def numbers(self, *, forced: bool) -> Ordered | None:
        numbers = {at: number for at, value in self._known.items() if (number := read_number(value))}
        words = self._known.keys() - numbers.keys()
        if not forced and not self._is_numeric(numbers, words):
            return None
        if words:
            raise self._strays(words, "number", forced=forced)
        if infinite := [at for at, number in numbers.items() if math.isinf(number.point) or math.isinf(number.comma)]:
            raise self._fault(InvalidValue, infinite, "which is not finite. Send a number, or list it in `missing`.")
        mark = self._decimal_mark(numbers)
        floats = {at: number.under(mark) for at, number in numbers.items()}
        if not self._keeps_integers(floats, forced=forced):
            return None
        column = replace(self.column, decimal=mark, unit=self._unit(numbers, floats))
        return column, without_marked(self._spread(floats), marked_numbers(column.missing_markers, mark))

    def _is_numeric(self, numbers: dict[int, Number], words: Collection[int]) -> bool:
        if all(math.isinf(number.point) and isinstance(self._known[at], str) for at, number in numbers.items()):
            return all(value is None for value in self.cells.values) or bool(numbers and not words)
        whole = all(number.point.is_integer() for number in numbers.values())
        if whole and self._are_padded_codes(numbers, words):
            return False
        if not words:
            return True
        if not self._has_few(words, numbers):
            return False
        n_rows, n_words = self._count(self._known), self._count(words)
        small = whole and all(abs(number.point) <= _MOST_CODES for number in numbers.values())
        n_values = self._count_values(self._known)
        if n_values > _MOST_CODES or not (small or n_rows >= 2 * n_values):
            return True
        if 20 * n_words < n_rows or not whole:
            self._warn(
                "numbers_as_categories",
                words,
                "so its few numbers are read as categories. If it stands for a missing number, list it in `missing`.",
            )
        return False

    def _are_padded_codes(self, numbers: Collection[int], words: Collection[int]) -> bool:
        """Zeros in front mark codes, unless they are a rare slip in a column whose numbers have no fixed length."""
        texts = {at: value for at in numbers if isinstance(value := self._known[at], str)}
        padded = [at for at, text in texts.items() if _LEADING_ZERO.fullmatch(text)]
        if not padded:
            return False
        lengths = set(map(len, texts.values()))
        is_fixed = len(lengths) == 1 and min(lengths) >= _FEWEST_DIGITS_OF_A_CODE
        are_codes = is_fixed or _ROWS_PER_STRAY_ZERO * self._count(padded) > self._count(numbers)
        if not words:
            self._warn(
                "leading_zeros",
                padded,
                "so it is read as codes, which are categories. List it in `numeric` if it holds amounts."
                if are_codes
                else "but few such values, so it is read as numbers. List it in `categorical` if it holds codes.",
            )
        return are_codes

    def _has_few(self, words: Collection[int], others: Collection[int]) -> bool:
        n_words = self._count_values(words)
        return n_words < self._count_values(others) and (
            n_words <= _FEW_WORDS or 10 * self._count(words) <= self._count(self._known)
        )

    def _decimal_mark(self, numbers: dict[int, Number]) -> DecimalMark:
        proofs = {mark: [at for at, number in numbers.items() if number.proves == mark] for mark in ".,"}
        mark = self.conventions.options.decimal
        if mark is None and any(proofs.values()):
            mark = "." if self._count(proofs["."]) >= self._count(proofs[","]) else ","
        if mark is not None:
            if others := proofs["," if mark == "." else "."]:
                problem = (
                    f"but its decimal mark is '{mark}'. Write its numbers in one way, or list it in `categorical`."
                )
                raise self._fault(InvalidValue, others, problem)
            return mark
        unsure = [at for at, number in numbers.items() if number.is_ambiguous]
        if not unsure:
            return "."
        written = {"." if abs(numbers[at].point) < abs(numbers[at].comma) else "," for at in unsure}
        mark = self.conventions.mark_for(min(written))  # The comma, if there are both.
        if mark is None and len(written) == 1 and self._looks_grouped(numbers, unsure):
            mark = "," if written == {"."} else "."
        if mark is None:
            raise self._fault(AmbiguousTable, unsure, AMBIGUOUS_NUMBER)
        return mark

    def _looks_grouped(self, numbers: dict[int, Number], unsure: list[int]) -> bool:
        """Prices have no three decimals, and whoever writes 950 would write 1,2 and not 1,200."""
        if all(numbers[at].unit not in ("", "%") for at in unsure):
            return True
        bare = [
            number.point
            for at, number in numbers.items()
            if isinstance(self._known[at], str) and not number.is_ambiguous
        ]
        return any(bare) and max(map(abs, bare)) < 1000 and any(self._known[at].endswith("0") for at in unsure)

    def _keeps_integers(self, floats: dict[int, float], *, forced: bool) -> bool:
        large = {
            at: exact_integer(self._known[at]) for at, number in floats.items() if abs(number) >= LARGEST_EXACT_INTEGER
        }
        integers = {at: floats[at] if integer is None else integer for at, integer in large.items()}
        rounded = [at for at, integer in integers.items() if integer != floats[at]]
        if not rounded:
            return True
        if not forced and all(exact_integer(value) is not None for value in self._known.values()):
            self._warn(
                "large_integers",
                rounded,
                "which a 64-bit float would round, so it is read as categories. List it in `numeric` to round them.",
            )
            return False
        if len(set(integers.values())) > len({floats[at] for at in integers}):
            problem = "which a 64-bit float merges with another. Subtract an offset, or list it in `categorical`."
            raise self._fault(InvalidValue, rounded, problem)
        return True

    def _unit(self, numbers: dict[int, Number], floats: dict[int, float]) -> str:
        units = sorted({number.unit for number in numbers.values()} - {""})
        if len(units) > 1:
            other = [at for at, number in numbers.items() if number.unit == units[1]]
            problem = (
                f"but other rows are in {units[0]}. Convert them to one unit, or list the column in `categorical`."
            )
            raise self._fault(InvalidValue, other, problem)
        if units == ["%"]:
            if bare := [at for at, number in numbers.items() if not number.unit and abs(floats[at]) > 1]:
                raise self._fault(
                    InvalidValue, bare, "but other rows are percentages. Give all of them a % sign, or none."
                )
            percents = [at for at, number in numbers.items() if number.unit]
            self._warn(
                "percentages",
                percents,
                "and percentages are read as fractions: to predict with 25%, send '25%' or 0.25.",
            )
        return "".join(units)

    def moments(self) -> Ordered | None:
        date_format = self.conventions.options.date_format
        moments = {at: moment for at, value in self._known.items() if (moment := read_moment(value, date_format))}
        words = self._known.keys() - moments.keys()
        if not moments or len({moment.time_only for moment in moments.values()}) > 1:
            return None
        if words:
            faint = all(moment.faint for moment in moments.values())
            if not self._has_few(words, moments) or (
                faint and self._count_values(moments) <= _MOST_CODES * self._count_values(words)
            ):
                return None
            raise self._strays(words, "date", forced=False)
        day_first = self._day_first(moments)
        time_only = any(moment.time_only for moment in moments.values())
        column = replace(
            self.column, type="datetime", date_format=date_format, day_first=day_first, time_only=time_only
        )
        return column, self._spread({at: moment.under(day_first is not False) for at, moment in moments.items()})

    def _day_first(self, moments: dict[int, Moment]) -> bool | None:
        proofs = {
            order: [at for at, moment in moments.items() if moment.proves_day_first is order] for order in (True, False)
        }
        order = format_puts_day_first(self.conventions.options.date_format)
        if order is None and any(proofs.values()):
            order = self._count(proofs[True]) >= self._count(proofs[False])
        if order is not None and proofs[not order]:
            raise self._fault(InvalidValue, proofs[not order], wrong_order(order))
        unsure = [at for at, moment in moments.items() if moment.is_ambiguous]
        if order is None and unsure:
            order = True if all(moments[at].dotted for at in unsure) else self.conventions.day_first
            if order is None:
                raise self._fault(AmbiguousTable, unsure, AMBIGUOUS_DATE)
        return order

    def _spread(self, floats: dict[int, float]) -> NDArray[np.float64]:
        values = self.cells.values
        if errors := [at for at, value in enumerate(values) if isinstance(value, str) and value in SPREADSHEET_ERRORS]:
            self._warn("spreadsheet_errors", errors, "which is read as missing.")
        return self.cells.spread([floats.get(at, math.nan) for at in range(len(values))], np.float64)

    def _count(self, positions: Collection[int]) -> int:
        return sum(map(self.cells.counts.__getitem__, positions))

    def _count_values(self, positions: Collection[int]) -> int:
        """Two positions hold the same value where it is written with and without spaces."""
        return len({self.cells.values[at] for at in positions})

    def _fault(self, kind: type[GainwoodError], positions: Collection[int], problem: str) -> GainwoodError:
        row = self.cells.rows_of(positions)[0]
        return self.conventions.raw.fault(kind, self.column.name, row, self.cells.at(row), problem)

    def _strays(self, words: Collection[int], noun: str, *, forced: bool) -> GainwoodError:
        rows, raw, name = self.cells.rows_of(words), self.conventions.raw, self.column.name
        cells = ", ".join(f"{raw.where(row)} has {shown(self.cells.at(row))}" for row in rows[:_FEW_WORDS])
        n_more = self._count(words) - len(rows[:_FEW_WORDS])
        more = f", and {n_more:,} more rows have no {noun}" if n_more else ""
        return InvalidValue(
            f"Column '{name}' {'is listed in `numeric`' if forced else f'holds mostly {noun}s'}, but {cells}{more}. "
            "Correct the cells, list their words in `missing`, or list the column in `categorical`.",
            column=name,
            row=rows[0],
            rows=rows[:MOST_ROWS_NAMED],
        )

    def _warn(self, code: str, positions: Collection[int], consequence: str) -> None:
        rows, name = self.cells.rows_of(positions), self.column.name
        detail = f"Column '{name}' has {shown(self.cells.at(rows[0]))}, {consequence}"
        self.warnings.append(Notice(code, detail, name, rows[:MOST_ROWS_NAMED], self._count(positions)))
