"""Sorting entries by some of their bits. numpy's sort takes twice as long at best, and eight times on AMD's Zen 4."""

import numpy as np

from gainwood.kernels import Longs, kernel, unsigned

_WIDEST_DIGIT = 12  # Bits. More places to write to no longer fit the cache.


@kernel
def radix_sort(entries: Longs, buffer: Longs, lowest_bit: int, n_bits: int) -> None:
    """Stable, and blind to all other bits."""
    n_digits = -(-n_bits // _WIDEST_DIGIT)
    width = -(-n_bits // n_digits)
    places, source, target = np.empty(1 << width, np.uint32), entries, buffer[: len(entries)]
    for shift in range(lowest_bit, lowest_bit + n_bits, width):
        mask, place = (1 << min(width, lowest_bit + n_bits - shift)) - 1, 0
        for digit in range(len(places)):
            places[digit] = 0
        for index in range(len(source)):
            places[unsigned(source[index] >> shift & mask)] += 1
        for digit in range(len(places)):
            places[digit], place = place, place + places[digit]
        for index in range(len(source)):
            digit = unsigned(source[index] >> shift & mask)
            target[places[digit]] = source[index]
            places[digit] += 1
        source, target = target, source
    for index in range(len(entries) * (n_digits % 2)):
        entries[index] = source[index]
