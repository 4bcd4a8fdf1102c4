"""The shortcut that extracts cells from plain rows of decoded JSON. Its loops over cells all run in C."""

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

from gainwood.tables.encode.conform import Conformer
from gainwood.tables.spec import MISSING

Key = str | int
Lookup = Callable[[Any], float | None]

_MOST_VALUES_CACHED = 1024


class _Numbers(msgspec.Struct, array_like=True):
    """msgspec keeps a struct's checks, and would prepare those of a bare list at each call."""

    values: list[Annotated[float, msgspec.Meta(ge=-sys.float_info.max, le=sys.float_info.max)] | None]


class _TextCodes(dict[Any, float]):
    def __init__(self, conformer: Conformer) -> None:
        super().__init__(conformer.codes.exact)
        self[None], self._conformer = MISSING, conformer

    def __missing__(self, value: Any) -> float:
        return self._conformer.cell(value)


def lookup_of(conformer: Conformer) -> Lookup | None:
    """`conformer.cell`, made quick. Numbers are extracted as they are, and conformed together."""
    column = conformer.column
    if column.type == "numeric":
        return None
    if column.type == "datetime":
        return lambda value: None if math.isnan(seconds := conformer.cell(value)) else seconds
    if column.categories and isinstance(column.categories[0], str):  # Text sorts last, so all of them are text.
        return _TextCodes(conformer).__getitem__
    # A dict would take True for 1.
    return lru_cache(min(2 * len(column.categories) + 2, _MOST_VALUES_CACHED), typed=True)(conformer.cell)


def _getter(keys: Sequence[Key]) -> Callable[[Any], Sequence[Any]]:
    return itemgetter(*keys) if len(keys) > 1 else lambda row: [row[key] for key in keys]


class _Block:
    """Fills a table's `numbers` or its `codes`."""

    def __init__(self, lookups: Sequence[Any], keys: Sequence[Key | None], dtype: type) -> None:
        slots = [slot for slot, key in enumerate(keys) if key is not None]
        self.keys: list[Any] = [keys[slot] for slot in slots]
        self._get, self._lookups = _getter(self.keys), [lookups[slot] for slot in slots]
        self._is_codes, self._code = dtype is np.int32, np.dtype(dtype).char
        self._missing: NDArray[Any] = np.full((len(keys), 1), MISSING if self._is_codes else np.nan, dtype)
        self._slots = None if len(slots) == len(keys) else np.array(slots, np.intp)
        self._is_simple = self._is_codes or not any(self._lookups)

    def one(self, row: Any) -> NDArray[Any]:
        if not self.keys:
            return self._missing.copy()
        values = self._get(row)
        if not self._is_simple:
            return self.many(list(values), len(values), range(len(values)))
        if self._is_codes:
            values = list(map(call, self._lookups, values))
        else:
            values = msgspec.convert((values,), _Numbers).values
        return self._placed(_array(values, self._code, (len(values), 1)))

    def many(self, values: list[Any], width: int, places: Sequence[int]) -> NDArray[Any]:
        """`values` has one row after another, and this block's cells at these places in each."""
        n_rows = len(values) // width
        if width == len(places) and self._is_simple and not self._is_codes:
            present = _array(values, self._code, (n_rows, width)).T.take(places, axis=0)
        else:
            parts = (
                values[place::width] if lookup is None else map(lookup, values[place::width])
                for lookup, place in zip(self._lookups, places, strict=True)
            )
            present = _array(reduce(iadd, parts, []), self._code, (len(places), n_rows))
        if not self._is_codes:  # Only these can have been a boolean, or anything else that is no finite number.
            for index in ((present == 0.0) | (present == 1.0) | ~np.isfinite(present)).any(axis=1).nonzero()[0]:
                if self._lookups[index] is None:
                    msgspec.convert((values[places[index] :: width],), _Numbers)
        return self._placed(present)

    def _placed(self, present: NDArray[Any]) -> NDArray[Any]:
        if self._slots is None:
            return present
        block = self._missing.repeat(present.shape[1], axis=1)
        block[self._slots] = present
        return block


def _array(values: list[Any], code: str, shape: tuple[int, int]) -> NDArray[Any]:
    array = np.empty(shape, code)
    try:
        struct.pack_into(f"{len(values)}{code}", array.data, 0, *values)
    except struct.error:  # A None, which numpy takes for NaN, but more slowly. It would also read a text.
        array.reshape(-1)[:] = msgspec.convert((values,), _Numbers).values
    return array


class Layout:
    """Where the columns are in rows that have certain names. A column's key is None if the rows lack it.

    Its methods raise LookupError, TypeError, ValueError or `Unreadable` where the rows need the full rules.
    """

    def __init__(
        self,
        conformers: Sequence[Conformer],
        lookups: Sequence[Lookup | None],
        keys: Sequence[Key | None],
        absent: frozenset[str],
    ) -> None:
        self.absent = absent

        def block(dtype: type) -> _Block:
            own = [at for at, each in enumerate(conformers) if each.column.is_categorical == (dtype is np.int32)]
            return _Block([lookups[at] for at in own], [keys[at] for at in own], dtype)

        self._numbers, self._codes = block(np.float64), block(np.int32)
        self._get = _getter(self._numbers.keys + self._codes.keys)
        # Otherwise a later row could hold a column that the first row lacks, or spells in another case.
        self._has_every_name = all(
            key == conformer.column.name or conformer.is_void for key, conformer in zip(keys, conformers, strict=True)
        )

    def of_one(self, row: Any) -> tuple[NDArray[Any], NDArray[Any]]:
        return self._numbers.one(row), self._codes.one(row)

    def of_arrays(self, rows: list[list[Any]], width: int) -> tuple[NDArray[Any], NDArray[Any]]:
        if set(map(type, rows)) != {list} or set(map(len, rows)) != {width} or not width:
            raise ValueError("The rows are ragged.")
        values: list[Any] = reduce(iadd, rows, [])
        return self._numbers.many(values, width, self._numbers.keys), self._codes.many(values, width, self._codes.keys)

    def of_objects(self, rows: list[dict[str, Any]]) -> tuple[NDArray[Any], NDArray[Any]]:
        if set(map(type, rows)) != {dict} or not (
            self._has_every_name or all(map(rows[0].keys().__eq__, map(dict.keys, rows)))
        ):
            raise ValueError("The rows have different keys.")
        values: list[Any] = reduce(iadd, map(self._get, rows), [])
        width, n_numeric = len(values) // len(rows), len(self._numbers.keys)
        if not width:
            raise ValueError("The rows have none of the columns.")
        numbers = self._numbers.many(values, width, range(n_numeric))
        return numbers, self._codes.many(values, width, range(n_numeric, width))
