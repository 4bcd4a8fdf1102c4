"""Turns a sample's columns into attribute lists and bins, once for all the trees grown on it."""

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Bytes, Floats, Ints, Longs, Records, inline_kernel, kernel, lean_kernel, records, signed
from gainwood.learn.index.entries import MISSING_RANK, RANK_SHIFT, ROW_BITS, ROW_MASK, entry_of, row_of
from gainwood.learn.index.radix import radix_sort
from gainwood.learn.sample import Sample
from gainwood.learn.state import BINNED, CODED, LISTED, Data, Feature
from gainwood.threads import share_out

Labels = NDArray[np.uint16]  # Narrow, since they are looked up at random.

_MOST_BINS = 255  # One byte a row, with one value left for missing.
_CELLS_WORTH_THREADS = 300_000
_HASH_BITS = 12
_SIGN_FREE = (1 << 63) - 1
_DOUBLING = 1 << 52  # What it adds to a float's bits.
_INFINITY = 2047 * _DOUBLING  # A NaN's bits are above it.
_PREFIX_BITS = 63 - ROW_BITS
_LAST_PREFIX = (1 << _PREFIX_BITS) - 1
_SPARE_BITS = 6  # Beyond those that count the rows. They mostly tell all but a few neighbours apart.


def presort(sample: Sample, threads: int) -> Data:
    features, n_rows = _describe(sample), sample.n_rows
    n_binned = np.count_nonzero(features["storage"] == BINNED)
    lists = np.empty((1 + np.count_nonzero(features["storage"] == LISTED), n_rows), np.int64)
    bins, bin_values = np.empty((n_binned, n_rows), np.uint8), np.zeros((n_binned, _MOST_BINS + 1))
    labels = sample.labels.astype(np.uint16) if sample.n_classes else np.zeros(n_rows, np.uint16)

    buffers = np.empty((threads, n_rows), np.int64)

    def fill(thread: int, index: int) -> None:
        storage, categorical, slot, place, n_bins = features.item(index)[:5]
        if storage == LISTED:
            _sort(sample.numbers[slot], labels, lists[place], buffers[thread])
        elif storage == BINNED and categorical:
            _bin_codes(sample.codes[slot], n_bins, bins[place])
        elif storage == BINNED:
            _bin_numbers(sample.numbers[slot], bins[place], bin_values[place, :n_bins])

    _list_rows(labels, lists[0])
    share_out(fill, range(len(features)), threads if n_rows * len(features) > _CELLS_WORTH_THREADS else 1)
    held = np.empty(n_rows)
    return Data(features, sample.numbers, sample.codes, bins, bin_values, lists, held, sample.target, sample.weight)


def _describe(sample: Sample) -> Records[Feature]:
    features = records(Feature, len(sample.columns))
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


def sort_again(lists: Longs, place: int, buffer: Longs) -> None:
    """Undo the partitions of a list: list 0 goes by row, and the others by rank."""
    radix_sort(lists[place], buffer, RANK_SHIFT if place else 0, (lists.shape[1] + 1).bit_length())


def _sort(values: Floats, labels: Labels, entries: Longs, buffer: Longs) -> None:
    """Each entry starts as a value's first bits and its row. Values that crowd together need a closer look."""
    _pack_prefixes(values.view(np.int64), entries)
    for n_bits in (len(values).bit_length() + _SPARE_BITS, _PREFIX_BITS):
        radix_sort(entries, buffer, 63 - n_bits, n_bits)
        if _rank(values, labels, entries):
            return
    entries[:] = np.argsort(values)
    _rank(values, labels, entries)


@inline_kernel
def _ordered(bits: int, smallest: int) -> int:
    """A float's bits as an integer in the same order, with both zeros as one. Halved, so that differences fit.

    Magnitudes under the `smallest` take no room.
    """
    magnitude = max((bits & _SIGN_FREE) - smallest, 0) >> 1
    return magnitude if bits >= 0 else -magnitude


@lean_kernel
def _pack_prefixes(bits: Longs, entries: Longs) -> None:
    smallest, low, high = _INFINITY, _SIGN_FREE >> 1, -(_SIGN_FREE >> 1)
    for row in range(len(bits)):
        smallest = min(smallest, (bits[row] & _SIGN_FREE) - 1 & _SIGN_FREE)
    smallest = max(smallest - _DOUBLING, 0)  # It keeps its distance from zero.
    for row in range(len(bits)):
        known = bits[row] & _SIGN_FREE <= _INFINITY
        low = min(low, _ordered(bits[row], smallest) if known else _SIGN_FREE)
        high = max(high, _ordered(bits[row], smallest) if known else -_SIGN_FREE)
    scale = 0.99 * _LAST_PREFIX / max(high - low, 1)
    for row in range(len(bits)):
        prefix = signed((_ordered(bits[row], smallest) - low) * scale)
        entries[row] = (prefix if bits[row] & _SIGN_FREE <= _INFINITY else _LAST_PREFIX) << ROW_BITS | row


@lean_kernel
def _rank(values: Floats, labels: Labels, entries: Longs) -> bool:
    """Order the last few by insertion, and make the entries. Gives up if too many are out of order."""
    n_rows, moves_left, prefixes_suffice = len(entries), 4 * len(entries), True
    for index in range(1, n_rows):
        entry = entries[index]
        for place in range(index, 0, -1):
            before = entries[place - 1]
            if before ^ entry <= ROW_MASK:
                earlier, later = values[row_of(before)], values[row_of(entry)]
                prefixes_suffice &= not (earlier < later or earlier > later)
                if not earlier > later:
                    break
            elif before < entry:
                break
            entries[place - 1], entries[place] = entry, before
            moves_left -= 1
        if moves_left < 0:
            return False
    rank, previous = 0, entries[0]
    for index in range(n_rows):
        entry = entries[index]
        rank += entry ^ previous > ROW_MASK
        if entry >> ROW_BITS == _LAST_PREFIX:
            rank = MISSING_RANK
        elif not prefixes_suffice and entry ^ previous <= ROW_MASK:
            value = values[row_of(entry)]
            rank = MISSING_RANK if np.isnan(value) else rank + (value != values[row_of(previous)])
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
        key = _ordered(bits[row], signed(0))
        slot = ((key >> 32 ^ key) & 0x7FFFFFFF) * 506952113 >> 19 & (1 << _HASH_BITS) - 1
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
