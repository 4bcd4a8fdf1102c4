"""Single values and the sets that they lie in: a row's cells, the nearest cell of a set, and examples."""

import math
from collections.abc import Collection, Sequence
from datetime import datetime
from itertools import count

from gainwood.tables.encode.conform import Conformer
from gainwood.tables.encode.encoder import parse_cell
from gainwood.tables.spec import EPOCH, MISSING, UNSEEN, Column, Label
from gainwood.tables.table import Table
from gainwood.tree.branches import ONLY_MISSING, Values

Row = dict[str, Label | None]

_DAY = 86_400.0
_STEP_DIGITS = 4  # A step past a threshold is this many powers of ten below the column's range.
_MOST_DIGITS = 300
# What can be written down.
_TIMES_OF_DAY = Values(math.nextafter(0.0, -1.0), _DAY - 1e-6)
_DATES = Values((datetime.min - EPOCH).total_seconds(), (datetime.max - EPOCH).total_seconds() - 1)


def cell_of(rows: Table, feature: int, row: int) -> float:
    """A number or a category's code, and NaN if it is missing."""
    cell = float(rows.cells(feature)[row])
    return math.nan if rows.columns[feature].is_categorical and cell == MISSING else cell


def only(column: Column, cell: float) -> Values:
    """The set of this one cell. No tree tells unseen categories apart, so they count as one."""
    if math.isnan(cell):
        return ONLY_MISSING
    if not column.is_categorical:
        return Values(math.nextafter(cell, -math.inf), cell, missing=False)
    return Values(bits=-1 << len(column.categories) if cell == UNSEEN else 1 << int(cell), missing=False)


def first_code(column: Column, values: Values) -> int | None:
    """The first category in the set that training saw."""
    code = (values.bits & -values.bits).bit_length() - 1
    return code if 0 <= code < len(column.categories) else None


def unit_of(column: Column) -> float:
    """What a whole column counts in."""
    return _DAY if column.type == "datetime" else 1.0


class Ruler:
    """Distances and steps along one ordered column."""

    def __init__(self, column: Column, avoiding: Collection[float] = ()) -> None:
        self._column = column
        low, high = (column.minimum or 0.0) / 2, (column.maximum or 0.0) / 2  # Halved, so that nothing overflows.
        self._half_range = abs(high - low) or 0.5
        digits = _STEP_DIGITS - math.floor(math.log10(self._half_range) + math.log10(2))
        self._digits = 0 if column.type == "datetime" else min(max(digits, 0), _MOST_DIGITS)
        self.middle = round(low + high, self._digits)
        markers = Conformer(column).marked_numbers if column.missing_markers else []
        self._avoided = {*avoiding, *markers}  # A marker would be read as missing.

    def distance(self, one: float, other: float) -> float:
        """In ranges of the training values."""
        return min(abs(one / 2 - other / 2) / self._half_range, 1e300)

    def nearest(self, values: Values, to: float, *, whole: bool) -> float | None:
        """The number in `values` nearest to `to`, if there is one."""
        if self._column.type == "datetime":
            values &= _TIMES_OF_DAY if self._column.time_only else _DATES
        spans = [(values.low, values.high)] if values.has_known else []
        while spans:
            low, high = spans.pop()
            cell = self._step_into(low, high, to, whole)
            if low < cell <= high and not math.isinf(cell):
                if cell not in self._avoided:
                    return cell
                spans += [(low, min(cell - 10.0**-self._digits, math.nextafter(cell, low))), (cell, high)]
        return None

    def _step_into(self, low: float, high: float, to: float, whole: bool) -> float:
        unit, least = unit_of(self._column), math.nextafter(low, math.inf)
        if whole:
            cell = min(to, high) // unit * unit
            return cell if cell > low else max((low // unit + 1) * unit, least)
        if to > low:
            return min(to, high)
        return min(max(round(low + 10.0**-self._digits, self._digits), least), high)

    def example(self, values: Values) -> float | None:
        """A plain number near the middle of the training values; a whole one where the column and the set allow."""
        cell = self.nearest(values, self.middle, whole=True) if self._column.whole else None
        if cell is not None:
            return cell
        high = round(float(values.high), self._digits)
        if high > values.high:  # Under 0.3 lies 0.29999, and not 0.29999999999999993.
            high = round(high - 10.0**-self._digits, self._digits)
        return self.nearest(values, min(self.middle, high), whole=False)


def example_of(column: Column, values: Values, spellings: Sequence[Label] = ()) -> Label | None:
    """A value in the set, as a user would send it: known if possible, else unseen, else missing."""
    if not column.is_categorical:
        cell = Ruler(column).example(values)
        return None if cell is None else column.label(cell)
    if (code := first_code(column, values)) is not None:
        return (spellings or column.categories)[code]
    if not values.has_unseen:
        return None
    names = ("something new" + "!" * marks for marks in count())
    return next(name for name in names if parse_cell(column, name) == UNSEEN)


def is_ordinary(column: Column, values: Values) -> bool:
    """Whether the set has a value that is neither missing nor unseen."""
    return first_code(column, values) is not None if column.is_categorical else values.has_known
