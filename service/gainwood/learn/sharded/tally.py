"""What `np.unique` tells of an array, for keys that lie in many shards.

Each shard sorts its own keys. A task then merges each range of keys from all shards, and tells each what it found.
"""

import math
from collections.abc import Sequence
from typing import Any, Literal, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.learn.sharded.runners import Kept, Runner

Array = NDArray[Any]

_BYTES_FOR_A_KEY = 128
_SAMPLED_FOR_A_RANGE = 64


class Places(NamedTuple):
    """By row, when all rows stand in the order of their keys."""

    rank: Array  # The distinct keys below its own.
    before: Array  # The amounts of the rows before it.
    earlier: Array  # The part of those that have its key.
    total: Array  # The amounts of the rows with its key, joined.


class _Range(NamedTuple):
    n_keys: int
    amount: int
    pairs: float
    largest: int


class _Sorted(NamedTuple):
    keys: Array  # Distinct.
    totals: Array
    kind: Array  # By row: its key's place.
    before: Array  # By row: the amounts of earlier rows with its key.


class Tally:
    """Each shard has a key for each row and, unless all are 1, an amount. Those of equal keys are joined by `join`."""

    def __init__(
        self, runner: Runner, keys: list[Kept], amounts: list[Kept] | None = None, join: np.ufunc = np.add
    ) -> None:
        self._runner = runner
        self._sorted = runner.keep(_sort, keys, amounts or [None] * len(keys), join=join)
        n_keys = sum(runner.collect(_count_keys, self._sorted))
        n_ranges = math.ceil(n_keys * _BYTES_FOR_A_KEY / runner.task_bytes)
        n_ranges = min(max(n_ranges, runner.n_slots), max(len(keys), runner.n_slots) * 4)
        stride = math.ceil(n_keys / (n_ranges * _SAMPLED_FOR_A_RANGE))
        sampled = np.sort(runner.reduce(np.append, _sample_keys, self._sorted, stride=stride))
        bounds = sampled[np.arange(1, n_ranges) * len(sampled) // n_ranges]
        by_range = runner.split(_cut, n_ranges, self._sorted, bounds=bounds)
        *self._merged, ranges = runner.split(_merge, len(keys) + 1, by_range, join=join)
        self._ranges = runner.collect(_Range._make, ranges)
        self.n_keys = sum(each.n_keys for each in self._ranges)
        self.pairs = sum(each.pairs for each in self._ranges)  # The sum of the squared totals.
        self.largest = max(each.largest for each in self._ranges)

    def by_row(self, name: Literal["rank", "before", "earlier", "total"]) -> list[Kept]:
        """One of the `Places`, for each shard."""
        return self._runner.keep(_place, self._sorted, self._merged, ranges=self._ranges, name=name)

    def keys_at(self, places: Array) -> tuple[Array, Array]:
        """The keys at these places in the order, and each one's total."""
        found = self._runner.collect(_keys_at, self._sorted, self._merged, ranges=self._ranges, places=places)
        keys, totals = map(np.concatenate, zip(*found, strict=True))
        order = np.argsort(keys)
        return keys[order], totals[order]


def _sorted(keys: Array, amounts: Array, join: np.ufunc, order: Array) -> _Sorted:
    keys, amounts, is_new = keys[order], amounts[order], np.ones(len(keys), np.bool_)
    is_new[1:] = keys[1:] != keys[:-1]
    starts, sorted_kind, sorted_before = np.flatnonzero(is_new), is_new.cumsum() - 1, amounts.cumsum() - amounts
    kind, before = np.empty(len(keys), np.int32), np.zeros(len(keys), amounts.dtype)
    kind[order] = sorted_kind
    if len(starts) < len(keys):
        before[order] = sorted_before - sorted_before[starts][sorted_kind]
    return _Sorted(keys[starts], join.reduceat(amounts, starts), kind, before)


def _sort(keys: Array, amounts: Array | None, join: np.ufunc) -> _Sorted:
    return _sorted(keys, np.ones(len(keys), np.int64) if amounts is None else amounts, join, np.argsort(keys))


def _count_keys(own: _Sorted) -> int:
    return len(own.keys)


def _sample_keys(own: _Sorted, stride: int) -> Array:
    return own.keys[min(stride, len(own.keys)) // 2 :: stride].copy()


def _cut(own: _Sorted, bounds: Array) -> list[tuple[Array, Array]]:
    cuts = own.keys.searchsorted(bounds)
    return list(zip(np.split(own.keys, cuts), np.split(own.totals, cuts), strict=True))


def _merge(parts: Sequence[tuple[Array, Array]], join: np.ufunc) -> list[Places | _Range]:
    """For each shard the places of its keys within this range, and last the range's own figures."""
    own_keys, own_totals = zip(*((keys.copy(), totals.copy()) for keys, totals in parts), strict=True)
    keys, cuts = np.concatenate(own_keys), np.cumsum([len(keys) for keys in own_keys[:-1]], dtype=np.intp)
    _, totals, kind, before = _sorted(keys, np.concatenate(own_totals), join, np.argsort(keys))
    places = (kind, (totals.cumsum() - totals)[kind] + before, before, totals[kind])
    figures = len(totals), int(totals.sum()), float(np.square(totals, dtype=np.float64).sum())
    by_shard = map(Places._make, zip(*(np.split(array, cuts) for array in places), strict=True))
    return [*by_shard, _Range(*figures, int(totals.max(initial=0)))]


def _by_key(own: _Sorted, parts: Sequence[Places], ranges: list[_Range], name: str) -> Array:
    steps = [{"rank": each.n_keys, "before": each.amount}.get(name, 0) for each in ranges]
    starts = np.cumsum([0, *steps[:-1]], dtype=own.totals.dtype)
    return np.concatenate([getattr(part, name) + start for part, start in zip(parts, starts, strict=True)])


def _place(own: _Sorted, parts: Sequence[Places], ranges: list[_Range], name: str) -> Array:
    place: Array = _by_key(own, parts, ranges, name)[own.kind]
    return place + own.before if name in ("before", "earlier") else place


def _keys_at(own: _Sorted, parts: Sequence[Places], ranges: list[_Range], places: Array) -> tuple[Array, Array]:
    """At those places that this shard's rows have."""
    before, totals = (_by_key(own, parts, ranges, name) for name in ("before", "total"))
    key = (before + own.totals).searchsorted(places, "right")
    key = key[np.append(before, places[-1] + 1)[key] <= places]
    return own.keys[key], totals[key]
