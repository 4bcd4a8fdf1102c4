"""The shortcut for rows in JSON: objects, arrays, or the tensors of the inference protocol."""

from collections.abc import Callable
from functools import lru_cache
from itertools import compress
from operator import call
from typing import Any, NamedTuple

import msgspec
import numpy as np

from gainwood.kernels import Floats
from gainwood.tables.encode.json_scan import ARRAYS, OBJECTS, UNKNOWN_KEY, UNUSED, Places, Scanned, scan
from gainwood.tables.encode.shortcut import FEW_VALUES, MOST_LAYOUTS_CACHED, NEEDS_FULL_RULES, Layout, Shortcut
from gainwood.tables.table import Table

_MOST_LEARNT_BYTES = 2**16
_NONE_ABSENT = frozenset[str]()
_FAULTS = (*NEEDS_FULL_RULES, msgspec.DecodeError)


class _Keys(NamedTuple):
    """The keys that the kernel knows: the columns' names, and others that requests have had."""

    columns: dict[bytes, int]  # By the key as JSON text.
    places: Places
    learnt: tuple[str, ...] = ()


class PlainJson:
    """The rows must be UTF-8, which the decoder does not check of what it skips."""

    def __init__(self, shortcut: Shortcut) -> None:
        self._shortcut, self._encoder = shortcut, shortcut.encoder
        columns = {msgspec.json.encode(name): column for column, name in enumerate(shortcut.names)}
        self._keys = self._own_keys = _Keys(columns, self._places(columns))
        self._by_position = lru_cache(MOST_LAYOUTS_CACHED)(self._plan_positions)
        self._names_of = lru_cache(MOST_LAYOUTS_CACHED)(lambda flags: frozenset(compress(shortcut.names, flags)))

    def encode_rows(
        self, rows: msgspec.Raw, columns: tuple[str, ...] | None, most_rows: int, *, allow_absent: bool
    ) -> Table | None:
        if columns is not None:
            return self.encode_arrays(rows, columns, ARRAYS, most_rows, None, allow_absent=allow_absent)
        try:
            keys = self._keys
            scanned = scan(rows, OBJECTS, keys.places, most_rows)
            if scanned and UNKNOWN_KEY in scanned.owners:
                keys, has_columns = self._learn(keys, scanned)
                scanned = scan(rows, OBJECTS, keys.places, most_rows) if has_columns else scanned
            return self._table(scanned, len(keys.columns), allow_absent) if scanned else None
        except _FAULTS:
            return None

    def encode_arrays(
        self,
        array: msgspec.Raw,
        names: tuple[str, ...],
        form: int,
        most_rows: int,
        n_rows: int | None,
        *,
        allow_absent: bool,
        check: Callable[[Scanned, Layout], object] | None = None,
    ) -> Table | None:
        """`check` may change the cells as they were scanned, or raise ValueError."""
        if (plan := self._by_position(names)) is None:
            return None
        try:
            scanned = scan(array, form, plan[1], most_rows, n_rows)
            if scanned is None:
                return None
            if check:
                check(scanned, plan[0])
            return self._table(scanned, max(len(names), len(self._shortcut.names)), allow_absent)
        except _FAULTS:
            return None

    def _learn(self, known: _Keys, scanned: Scanned) -> tuple[_Keys, bool]:
        """And whether a new key is a column's, as one in another case or with escapes is."""
        self._keys = self._own_keys
        is_key = map(UNKNOWN_KEY.__eq__, scanned.owners)
        new = {bytes(text): name for text, name in compress(zip(scanned.texts(), scanned.values, strict=True), is_key)}
        self._encoder.limits.check_shape(0, len(new))
        names = tuple(dict.fromkeys([*known.learnt, *new.values()]))
        if (layout := self._shortcut.plan_layout(names)) is None:
            raise ValueError("Two keys are one name.")
        column_of = dict(zip(names, layout.columns, strict=True))
        columns = known.columns | {text: column_of[name] for text, name in new.items()}
        keys = _Keys(columns, self._places(columns), names)
        if len(keys.places.keys) <= 4 * len(self._own_keys.places.keys) + _MOST_LEARNT_BYTES:
            self._keys = keys
        return keys, any(column_of[name] != UNUSED for name in new.values())

    def _table(self, scanned: Scanned, width: int, allow_absent: bool) -> Table | None:
        shortcut, n_rows, absent = self._shortcut, scanned.tokens.shape[1], _NONE_ABSENT
        self._encoder.limits.check_shape(n_rows, width)
        numbers = self._encoder.number_rules.conform(scanned.numbers)
        codes = np.empty((shortcut.n_categorical, n_rows), np.int32)
        if scanned.values or not scanned.is_complete:
            absent = self._names_of(scanned.fill(numbers, codes, self._cells_of(scanned)).tobytes())
        return Table(self._encoder.columns, numbers, codes, absent) if shortcut.allows(absent, allow_absent) else None

    def _cells_of(self, scanned: Scanned) -> Floats:
        """Each token's number or code."""
        values, shortcut = scanned.values, self._shortcut
        if len(values) <= FEW_VALUES:
            lookups = [*shortcut.lookups, _nothing, _nothing]  # For the owners that are negative.
            return np.array(list(map(call, map(lookups.__getitem__, scanned.owners), values)), np.float64)
        owners, cells = np.array(scanned.owners), np.empty(len(values))
        order = owners.argsort(kind="stable")
        for own in np.split(order, np.flatnonzero(np.diff(owners[order])) + 1):
            if (column := int(owners[own[0]])) >= 0:
                cells[own] = shortcut.conform(column, list(map(values.__getitem__, own.tolist())))
        return cells

    def _plan_positions(self, names: tuple[str, ...]) -> tuple[Layout, Places] | None:
        layout = self._shortcut.plan_layout(names)
        return layout and (layout, self._places(layout.columns))

    def _places(self, columns: list[int] | dict[bytes, int]) -> Places:
        return Places.of(columns, self._shortcut.takes_number, self._shortcut.n_ordered)


def cells_as_sent(
    rows: msgspec.Raw, columns: tuple[str, ...] | None, names: list[str], most_rows: int
) -> dict[str, list[Any]] | None:
    """Some columns of rows that `encode_rows` has taken. None unless every row has them under just these names."""
    number_of = {name: number for number, name in enumerate(dict.fromkeys(names))}
    if columns is None:
        form, where = OBJECTS, {msgspec.json.encode(name): number for name, number in number_of.items()}
    else:
        form, where = ARRAYS, [number_of.get(name, UNUSED) for name in columns]  # type: ignore[assignment]
    scanned = scan(rows, form, Places.of(where, [False] * len(number_of), 0), most_rows)
    return dict(zip(number_of, scanned.as_sent(), strict=True)) if scanned and scanned.is_complete else None


def _nothing(_: object) -> float:
    return 0.0
