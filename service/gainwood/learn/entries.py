"""An entry is one cell of an attribute list, packed so that entries sort by value.

bits 62-37: the value's rank | bits 36-26: the row's class | bits 25-0: the row
"""

from gainwood.kernels import inline_kernel

ROW_BITS = 26
RANK_SHIFT = 37
ROW_MASK = (1 << ROW_BITS) - 1
CLASS_MASK = (1 << (RANK_SHIFT - ROW_BITS)) - 1
MISSING_RANK = (1 << (63 - RANK_SHIFT)) - 1  # Missing values sort last.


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
