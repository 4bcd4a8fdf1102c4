"""A 32-bit or 16-bit float stands for the shortest decimal that prints it: 0.1, and not 0.10000000149."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gainwood.kernels import Floats, lean_kernel

_POWERS = np.array([float(10**power) for power in range(23)])  # All that a 64-bit float holds exactly.
_FEWEST_DIGITS, _MOST_DIGITS = 6, 9  # Any decimal of 6 digits survives 32 bits, and 9 tell all such floats apart.
_LEAST, _MOST = 1e-12, 2.0**24


def is_narrow_float(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) and kind.bit_width < 64)


def widened(narrow: NDArray[Any]) -> Floats:
    """A vector of floats of any width, as 64-bit ones."""
    with np.errstate(invalid="ignore"):  # A signalling NaN is missing, like any other.
        wide = narrow.astype(np.float64)
    if narrow.itemsize == 2:
        distinct, index = np.unique(narrow, return_inverse=True)
        return distinct.astype(str).astype(np.float64)[index]
    if narrow.itemsize == 4 and _shorten(wide, wide.view(np.int64)):
        left = (np.abs(wide) < _LEAST) & (wide != 0) | (np.abs(wide) >= _MOST)
        wide[left] = pa.array(narrow[left]).cast(pa.string()).cast(pa.float64())
    return wide


@lean_kernel
def _shorten(numbers: Floats, bits: NDArray[np.int64]) -> bool:
    """Ten times as fast as printing. Says whether it has left any number as too small or too large."""
    left = False
    for at in range(len(numbers)):
        number = numbers[at]
        if not _LEAST <= abs(number) < _MOST:
            left |= abs(number) > 0
            continue
        # 1233 / 4096 is log10(2). The number has this many digits before its point, or one more.
        n_whole = ((((bits[at] >> 52) & 0x7FF) - 1023) * 1233 >> 12) + 1
        for n_digits in range(_MOST_DIGITS, _FEWEST_DIGITS - 2, -1):
            power = _POWERS[max(n_digits - n_whole, 0)]
            decimal = np.rint(number * power) / power
            numbers[at] = decimal if np.float32(decimal) == number else numbers[at]
    return left
