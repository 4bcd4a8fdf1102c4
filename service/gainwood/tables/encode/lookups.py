"""`Conformer.cell`, made quick for the shortcuts."""

from collections.abc import Callable
from functools import lru_cache, partial
from typing import Any

from gainwood.tables.encode.conform import Conformer, Unreadable
from gainwood.tables.infer.numbers_and_dates import AMBIGUOUS_NUMBER
from gainwood.tables.spec import MISSING

Lookup = Callable[[Any], float]

_MOST_VALUES_CACHED = 1024


class _TextCodes(dict[Any, float]):
    def __init__(self, conformer: Conformer) -> None:
        super().__init__(conformer.codes.exact)
        self[None], self._conformer = MISSING, conformer

    def __missing__(self, value: Any) -> float:
        return self._conformer.cell(value)


def lookup_of(conformer: Conformer) -> Lookup:
    column = conformer.column
    if not column.is_categorical:
        return partial(_quantity, conformer)
    if column.categories and isinstance(column.categories[0], str):  # Text sorts last, so all of them are text.
        return _TextCodes(conformer).__getitem__
    # A dict would take True for 1.
    return lru_cache(min(2 * len(column.categories) + 2, _MOST_VALUES_CACHED), typed=True)(conformer.cell)


def _quantity(conformer: Conformer, value: Any) -> float:
    if type(value) is str and conformer.meets_another_mark([value]):  # Only the full rules see the other cells.
        raise Unreadable(AMBIGUOUS_NUMBER)
    return conformer.cell(value)
