"""The shortcut for rows of decoded JSON that hold nothing unusual. Its loops over cells all run in C."""

import math
import struct
import sys
from collections.abc import Callable, Sequence
from functools import lru_cache, reduce
from operator import call, iadd, itemgetter
from typing import Annotated, Any

import msgspec
import numpy as np
from numpy.typing import NDArray

from gainwood.tables.cell_reader import CellReader
from gainwood.tables.spec import MISSING

Key = str | int
Lookup = Callable[[Any], float | None]

_MOST_VALUES_CACHED = 1024


class _Numbers(msgspec.Struct, array_like=True):
    """msgspec keeps a struct's checks, and would prepare those of a bare list at each call."""

    values: list[Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)] | None]


class _TextCodes(dict[Any, float]):
    def __init__(self, reader: CellReader) -> None:
        categories = reader.column.categories
        super().__init__(zip(categories, range(len(categories)), strict=True))
        self[None], self._reader = MISSING, reader

    def __missing__(self, value: Any) -> float:
        return self._reader.read(value)


def lookup_of(reader: CellReader) -> Lookup | None:
    """What turns a cell into its code or its seconds. Numbers need nothing."""
    column = reader.column
    if column.type == "numeric":
        return None
    if column.type == "datetime":
        return lambda value: None if math.isnan(seconds := reader.read(value)) else seconds
    if column.categories and isinstance(column.categories[0], str):  # Text sorts last, so all of them are text.
        return _TextCodes(reader).__getitem__
    # A dict would take True for 1.
    return lru_cache(min(2 * len(column.categories) + 2, _MOST_VALUES_CACHED), typed=True)(reader.read)


def _getter(keys: Sequence[Key]) -> Callable[[Any], Sequence[Any]]:
    return itemgetter(*keys) if len(keys) > 1 else lambda row: [row[key] for key in keys]


class _Block:
    """Fills a table's `numbers` or its `codes`."""

    def __init__(
        self, readers: Sequence[CellReader], lookups: Sequence[Any], keys: Sequence[Key | None], dtype: type
    ) -> None:
        slots = [slot for slot, key in enumerate(keys) if key is not None]
        self.keys: list[Any] = [keys[slot] for slot in slots]
        self._get, self._lookups = _getter(self.keys), [lookups[slot] for slot in slots]
        self._is_codes, self._code = dtype is np.int32, np.dtype(dtype).char
        self._missing: NDArray[Any] = np.full((len(keys), 1), MISSING if self._is_codes else np.nan, dtype)
        self._slots = None if len(slots) == len(keys) else np.array(slots, np.intp)
        self._marked = [(slot, number) for slot in slots for number in readers[slot].marked_numbers]
        self._is_simple = not self._marked and (self._is_codes or not any(self._lookups))
        self._pack_one = struct.Struct(f"{len(slots)}{self._code}").pack_into

    def one(self, row: Any) -> NDArray[Any]:
        if not self.keys:
            return self._missing.copy()
        if not self._is_simple:
            return self.many([[value] for value in self._get(row)], 1)
        if self._is_codes:
            return self._packed(list(map(call, self._lookups, self._get(row))), 1, self._pack_one)
        return self._packed(msgspec.convert((self._get(row),), _Numbers).values, 1, self._pack_one)

    def many(self, columns: list[list[Any]], n_rows: int) -> NDArray[Any]:
        parts = (
            cells if lookup is None else map(lookup, cells)
            for lookup, cells in zip(self._lookups, columns, strict=True)
        )
        values: list[Any] = reduce(iadd, parts, [])
        if not self._is_codes:
            values = msgspec.convert((values,), _Numbers).values
        block = self._packed(values, n_rows, struct.Struct(f"{len(values)}{self._code}").pack_into)
        for slot, number in self._marked:
            block[slot, block[slot] == number] = np.nan
        return block

    def _packed(self, values: list[Any], n_rows: int, pack_into: Callable[..., None]) -> NDArray[Any]:
        present = np.empty((len(self.keys), n_rows), self._code)
        try:
            pack_into(present, 0, *values)
        except struct.error:  # A None, which numpy takes for NaN, but more slowly.
            present.reshape(-1)[:] = values
        if self._slots is None:
            return present
        block = self._missing.repeat(n_rows, axis=1)
        block[self._slots] = present
        return block


class Layout:
    """Where the columns are in rows that have certain names. A column's key is None if the rows lack it.

    Its methods raise LookupError, TypeError, ValueError or `Unreadable` where the rows need the full rules.
    """

    def __init__(
        self, readers: Sequence[CellReader], lookups: Sequence[Lookup | None], keys: Sequence[Key | None]
    ) -> None:
        def block(dtype: type) -> _Block:
            own = [at for at, reader in enumerate(readers) if reader.column.is_categorical == (dtype is np.int32)]
            return _Block([readers[at] for at in own], [lookups[at] for at in own], [keys[at] for at in own], dtype)

        self._numbers, self._codes = block(np.float64), block(np.int32)
        self._get = _getter(self._numbers.keys + self._codes.keys)
        # Otherwise a later row could hold a column that the first row lacks, or spells in another case.
        self._has_every_name = all(
            key == reader.column.name or reader.is_void for key, reader in zip(keys, readers, strict=True)
        )

    def of_one(self, row: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        return self._numbers.one(row), self._codes.one(row)

    def of_arrays(self, rows: list[list[Any]], width: int) -> tuple[NDArray[Any], NDArray[Any]]:
        if set(map(type, rows)) != {list} or set(map(len, rows)) != {width}:
            raise ValueError("The rows are ragged.")
        values: list[Any] = reduce(iadd, rows, [])
        return self._of_columns([values[key::width] for key in self._numbers.keys + self._codes.keys], len(rows))

    def of_objects(self, rows: list[dict[str, Any]]) -> tuple[NDArray[Any], NDArray[Any]]:
        if set(map(type, rows)) != {dict} or not (
            self._has_every_name or all(map(rows[0].keys().__eq__, map(dict.keys, rows)))
        ):
            raise ValueError("The rows have different keys.")
        values: list[Any] = reduce(iadd, map(self._get, rows), [])
        width = len(values) // len(rows)
        return self._of_columns([values[position::width] for position in range(width)], len(rows))

    def _of_columns(self, columns: list[list[Any]], n_rows: int) -> tuple[NDArray[Any], NDArray[Any]]:
        n_numeric = len(self._numbers.keys)
        return self._numbers.many(columns[:n_numeric], n_rows), self._codes.many(columns[n_numeric:], n_rows)
