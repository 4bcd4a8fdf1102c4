"""Turns a sample's columns into attribute lists and bins, once for all the trees grown on it."""

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Bytes, Floats, Ints, Longs, Records, inline_kernel, kernel, lean_kernel
from gainwood.learn.entries import MISSING_RANK, ROW_BITS, ROW_MASK, entry_of, row_of
from gainwood.learn.sample import Sample
from gainwood.learn.state import BINNED, CODED, FEATURE, LISTED, Data
from gainwood.threads import share_out

Labels = NDArray[np.uint16]  # Narrow, since they are looked up at random.

_MOST_BINS = 255  # One byte a row, with one value left for missing.
_HASH_BITS = 12
_SIGN_FREE = (1 << 63) - 1
_LAST_PREFIX = _SIGN_FREE >> ROW_BITS


def presort(sample: Sample, threads: int) -> Data:
    features, n_rows = _describe(sample), sample.n_rows
    n_binned = np.count_nonzero(features["storage"] == BINNED)
    lists = np.empty((1 + np.count_nonzero(features["storage"] == LISTED), n_rows), np.int64)
    bins, bin_values = np.empty((n_binned, n_rows), np.uint8), np.zeros((n_binned, _MOST_BINS + 1))
    labels = sample.labels.astype(np.uint16) if sample.n_classes else np.zeros(n_rows, np.uint16)

    def fill(_thread: int, index: int) -> None:
        storage, categorical, slot, place, n_bins = features[index].item()[:5]
        if storage == LISTED:
            _sort(sample.numbers[slot], labels, lists[place])
        elif storage == BINNED and categorical:
            _bin_codes(sample.codes[slot], n_bins, bins[place])
        elif storage == BINNED:
            _bin_numbers(sample.numbers[slot], bins[place], bin_values[place, :n_bins])

    _list_rows(labels, lists[0])
    share_out(fill, range(len(features)), threads if n_rows > 2_000 else 1)
    held = np.empty(n_rows)
    return Data(features, sample.numbers, sample.codes, bins, bin_values, lists, held, sample.target, sample.weight)


def _describe(sample: Sample) -> Records:
    features = np.zeros(len(sample.columns), FEATURE)
    categorical = np.array([column.is_categorical for column in sample.columns], bool)
    counts = [sample.n_rows if column.distinct_count is None else column.distinct_count for column in sample.columns]
    n_values = np.array(counts, np.int64)
    binned = (n_values <= _MOST_BINS) & (categorical | (4 * n_values <= sample.n_rows))
    listed = ~binned & ~categorical
    features["storage"] = np.where(binned, BINNED, np.where(categorical, CODED, LISTED))
    features["categorical"], features["slot"] = categorical, sample.slots
    features["place"] = np.where(listed, listed.cumsum(), binned.cumsum() - 1)
    features["n_bins"] = np.where(listed, 0, n_values)
    features["first_bin"] = (features["n_bins"] + 1).cumsum() - features["n_bins"] - 1
    many_valued = categorical & (n_values > 0.3 * sample.total_weight - 1e-6)
    features["many_valued"] = many_valued & ~many_valued.all()
    return features


def _sort(values: Floats, labels: Labels, entries: Longs) -> None:
    """Sorting plain integers is three times as fast as an argsort, so each carries a value's first bits and its row."""
    _pack_prefixes(values, values.view(np.int64), entries)
    entries.sort()
    if not _rank(values, labels, entries):
        entries[:] = np.argsort(values)
        _rank(values, labels, entries)


@inline_kernel
def _ordered(bits: int) -> int:
    """A float's bits as an integer in the same order, with both zeros as one. Halved, so differences fit."""
    return (bits if bits >= 0 else -(bits & _SIGN_FREE)) >> 1


@lean_kernel
def _pack_prefixes(values: Floats, bits: Longs, entries: Longs) -> None:
    low, high = _SIGN_FREE >> 1, -(_SIGN_FREE >> 1)
    for row in range(len(values)):
        known = not np.isnan(values[row])
        low = min(low, _ordered(bits[row]) if known else _SIGN_FREE)
        high = max(high, _ordered(bits[row]) if known else -_SIGN_FREE)
    shift = 0
    while high - low >> shift >= _LAST_PREFIX:
        shift += 1
    for row in range(len(values)):
        prefix = _LAST_PREFIX if np.isnan(values[row]) else _ordered(bits[row]) - low >> shift
        entries[row] = prefix << ROW_BITS | row


@lean_kernel
def _rank(values: Floats, labels: Labels, entries: Longs) -> bool:
    """Order the rows that share a prefix, and make the entries. Gives up if too many are out of order."""
    n_rows, moves_left = len(entries), 4 * len(entries)
    for index in range(1, n_rows):
        entry, place = entries[index], index
        while (
            place
            and entries[place - 1] ^ entry <= ROW_MASK
            and values[row_of(entries[place - 1])] > values[row_of(entry)]
        ):
            entries[place - 1], entries[place] = entry, entries[place - 1]
            place -= 1
            moves_left -= 1
        if moves_left < 0:
            return False
    rank, previous = 0, entries[0]
    for index in range(n_rows):
        entry = entries[index]
        if entry ^ previous > ROW_MASK:
            rank = MISSING_RANK if entry >> ROW_BITS == _LAST_PREFIX else rank + 1
        elif np.isnan(values[row_of(entry)]):
            rank = MISSING_RANK
        else:
            rank += values[row_of(entry)] != values[row_of(previous)]
        entries[index], previous = entry_of(rank, labels[row_of(entry)], row_of(entry)), entry
    return True


@lean_kernel
def _list_rows(labels: Labels, entries: Longs) -> None:
    for row in range(len(entries)):
        entries[row] = entry_of(0, labels[row], row)


@lean_kernel
def _bin_codes(codes: Ints, n_bins: int, bins: Bytes) -> None:
    for row in range(len(codes)):
        bins[row] = codes[row] if codes[row] >= 0 else n_bins


def _bin_numbers(values: Floats, bins: Bytes, bin_values: Floats) -> None:
    first_rows = _number_values(values, values.view(np.int64), bins, len(bin_values))
    order = np.argsort(values[first_rows])
    bin_values[:] = values[first_rows[order]]
    _renumber(bins, np.append(np.argsort(order), len(order)).astype(np.uint8))


@kernel
def _number_values(values: Floats, bits: Longs, bins: Bytes, n_values: int) -> Longs:
    """Number the distinct values as they turn up, through a hash table. Returns each one's first row."""
    first_rows, n_found = np.zeros(n_values, np.int64), 0
    numbers, found = np.zeros(1 << _HASH_BITS, np.int64), np.zeros(1 << _HASH_BITS)
    for row in range(len(values)):
        if np.isnan(values[row]):
            bins[row] = n_values
            continue
        key = _ordered(bits[row])
        slot = (key >> 32 ^ key) % 2147483647 * 506952113 >> 19 & (1 << _HASH_BITS) - 1
        while numbers[slot] and found[slot] != values[row]:
            slot = slot + 1 & (1 << _HASH_BITS) - 1
        if not numbers[slot]:
            if n_found == n_values:
                raise ValueError("The column has more values than its spec says.")
            first_rows[n_found], found[slot] = row, values[row]
            numbers[slot] = n_found = n_found + 1
        bins[row] = numbers[slot] - 1
    return first_rows


@lean_kernel
def _renumber(bins: Bytes, new_number: Bytes) -> None:
    for row in range(len(bins)):
        bins[row] = new_number[bins[row]]
