"""The shortcut for rows of decoded JSON that hold nothing unusual. Its loops all run in C."""

import struct
import sys
from collections.abc import Callable, Iterable, Sequence
from functools import lru_cache
from itertools import chain, cycle
from operator import call, itemgetter
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from gainwood.tables.cell_reader import CellReader
from gainwood.tables.spec import MISSING

Key = str | int
Lookup = Callable[[Any], float]

_FINITE_NUMBERS = list[Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)] | None]
_MOST_VALUES_CACHED = 1024


class _TextCodes(dict[Any, float]):
    def __init__(self, reader: CellReader) -> None:
        categories = reader.column.categories
        super().__init__(zip(categories, range(len(categories)), strict=True))
        self[None], self._reader = MISSING, reader

    def __missing__(self, value: Any) -> float:
        return self._reader.read(value)


def lookup_of(reader: CellReader) -> Lookup:
    """`reader.read`, but quick for the values that a categorical column knows."""
    categories = reader.column.categories
    if not categories:
        return reader.read
    if isinstance(categories[0], str):  # Text sorts last, so all are text. A dict would take True for 1.
        return _TextCodes(reader).__getitem__
    return lru_cache(min(2 * len(categories) + 2, _MOST_VALUES_CACHED), typed=True)(reader.read)


class Block:
    """Fills a table's `numbers` or its `codes` from rows that all have the same keys."""

    def __init__(
        self, readers: Sequence[CellReader], lookups: Sequence[Lookup], keys: Sequence[Key | None], dtype: type
    ) -> None:
        """A column's key is None if the rows lack it."""
        self._slots = [slot for slot, key in enumerate(keys) if key is not None]
        self._height, self._width, self._dtype = len(keys), len(self._slots), np.dtype(dtype)
        self._is_codes = dtype is np.int32
        self._lookups = [lookups[slot] for slot in self._slots]
        self._get = itemgetter(*(keys[slot] for slot in self._slots)) if self._slots else None
        self._one_row = struct.Struct(f"{self._width}{self._dtype.char}")
        self._missing = np.full((self._height, 1), MISSING if self._is_codes else np.nan, dtype)
        self._slot_array = np.array(self._slots, np.intp)
        self._marked = [(slot, readers[slot].marked_numbers) for slot in self._slots if readers[slot].marked_numbers]
        self._dates = [
            (at, lookups[slot]) for at, slot in enumerate(self._slots) if readers[slot].column.type == "datetime"
        ]

    def fill(self, rows: list[Any]) -> NDArray[Any]:
        """Raises LookupError, TypeError, ValueError or `Unreadable` where the rows need the full rules."""
        n_rows = len(rows)
        if self._get is None:
            return self._missing.repeat(n_rows, axis=1)
        values: Any
        if self._width == 1:
            values = list(map(self._get, rows))
        else:
            values = self._get(rows[0]) if n_rows == 1 else list(chain.from_iterable(map(self._get, rows)))
        values = map(call, cycle(self._lookups), values) if self._is_codes else self._numbers(values)
        block = self._packed(values, n_rows)
        if self._width < self._height:
            present, block = block, self._missing.repeat(n_rows, axis=1)
            block[self._slot_array] = present
        for slot, marked in self._marked:
            for number in marked:
                block[slot, block[slot] == number] = np.nan
        return block

    def _numbers(self, values: Sequence[Any]) -> Sequence[float | None]:
        if self._dates:
            values = list(values)
            for at, lookup in self._dates:
                values[at :: self._width] = [
                    None if (seconds := lookup(value)) != seconds else seconds for value in values[at :: self._width]
                ]
        return msgspec.convert(values, _FINITE_NUMBERS)  # type: ignore[no-any-return]

    def _packed(self, values: Iterable[Any], n_rows: int) -> NDArray[Any]:
        """Row after row, to one row for each column."""
        try:
            if n_rows == 1:
                block = np.empty((self._width, 1), self._dtype)
                self._one_row.pack_into(block, 0, *values)  # type: ignore[arg-type]
                return block
            flat = np.frombuffer(struct.Struct(f"{n_rows * self._width}{self._dtype.char}").pack(*values), self._dtype)
        except struct.error:  # A None, which numpy takes for NaN, but more slowly.
            flat = np.array(values, self._dtype)
        return flat.reshape(n_rows, self._width).T.copy()
