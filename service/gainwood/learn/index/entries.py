"""An entry is one cell of an attribute list, packed so that entries sort by value.

bits 62-37: the value's rank | bits 36-26: the row's class | bits 25-0: the row
"""

from typing import NamedTuple

from gainwood.kernels import Floats, Longs, inline_kernel, unsigned

ROW_BITS = 26
RANK_SHIFT = 37
ROW_MASK = (1 << ROW_BITS) - 1
CLASS_MASK = (1 << (RANK_SHIFT - ROW_BITS)) - 1
MISSING_RANK = (1 << (63 - RANK_SHIFT)) - 1  # Missing values sort last.

# A scan starts this many tolerances under a gain that it is known to reach, so that it settles ties as if from 0.
SAFETY = 50


class Run(NamedTuple):
    """Entries in order, and by row their weights (none if all are 1) and their moments (none for classes)."""

    entries: Longs
    weight: Floats
    moment: Floats


class Scan(NamedTuple):
    """The cuts of a run from position `first` to `last`, with the sums `left` always on their left."""

    run: Run
    first: int
    last: int
    left: Floats
    totals: Floats
    direction: int  # 1 or -1 if the feature is monotonic.


class Cut(NamedTuple):
    gain: float
    position: int  # The number of entries on its left; 0 for no cut.
    left_weight: float


@inline_kernel
def entry_of(rank: int, label: int, row: int) -> int:
    return int(rank) << RANK_SHIFT | int(label) << ROW_BITS | int(row)


@inline_kernel
def rank_of(entry: int) -> int:
    return entry >> RANK_SHIFT


@inline_kernel
def class_of(entry: int) -> int:
    return entry >> ROW_BITS & CLASS_MASK


@inline_kernel
def row_of(entry: int) -> int:
    return entry & ROW_MASK


@inline_kernel
def is_cut(entries: Longs, position: int) -> bool:
    """Whether a threshold can lie between the entry at this position and the one before."""
    return bool(rank_of(entries[unsigned(position - 1)]) != rank_of(entries[unsigned(position)]))
