"""A 32-bit or 16-bit float stands for the shortest decimal that prints it: 0.1, and not 0.10000000149."""

from typing import Any

import numpy as np
import pyarrow as pa
from numpy.typing import NDArray

from gainwood.kernels import Floats, Ints, lean_kernel, unsigned

_POWERS = np.array([float(10**power) for power in range(23)])  # All that a 64-bit float holds exactly.
# Any decimal of 6 digits survives 32 bits, and 9 tell all such floats apart. So 5 to 9 are tried, or 6 to 10.
_FEWEST_DIGITS, _MORE_DIGITS = 5, np.array([1e4, 1e3, 1e2, 1e1, 1.0])
_LEAST, _MOST = 1e-12, 2.0**24


def is_narrow_float(kind: pa.DataType) -> bool:
    return bool(pa.types.is_floating(kind) and kind.bit_width < 64)


def widened(narrow: NDArray[Any]) -> Floats:
    """A vector of floats of any width, as 64-bit ones."""
    if narrow.itemsize == 8:
        return narrow.astype(np.float64)
    if narrow.itemsize == 2:
        distinct, index = np.unique(narrow, return_inverse=True)
        return distinct.astype(str).astype(np.float64)[index]
    narrow, wide = narrow.copy(), np.empty(len(narrow))  # The kernel is compiled for one kind of array.
    if _shorten(narrow, narrow.view(np.int32), wide):
        left = (np.abs(wide) < _LEAST) & (wide != 0) | (np.abs(wide) >= _MOST)
        wide[left] = pa.array(narrow[left]).cast(pa.string()).cast(pa.float64())
    return wide


@lean_kernel
def _shorten(narrow: NDArray[np.float32], bits: Ints, wide: Floats) -> int:
    """Many times as fast as printing, since it has no branches. Counts the numbers that are too small or too large."""
    n_left = 0
    for at in range(len(narrow)):
        shortest = number = np.float64(narrow[at])
        # 1233 / 4096 is log10(2). The number has this many digits before its point, or one more.
        n_whole = ((((bits[at] >> 23) & 0xFF) - 127) * 1233 >> 12) + 1
        power = _POWERS[unsigned(min(max(_FEWEST_DIGITS - n_whole, 0), len(_POWERS) - 1))]
        for more in range(len(_MORE_DIGITS)):
            scale = power * _MORE_DIGITS[more]
            decimal = np.rint(number * scale) / scale
            shortest = decimal if np.float32(decimal) == narrow[at] else shortest
        is_left = (abs(number) < _LEAST) & (number != 0) | (abs(number) >= _MOST)
        wide[at], n_left = number if is_left else shortest, n_left + int(is_left)
    return n_left
