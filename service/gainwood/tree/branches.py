"""What a branch means: `branch_of` gives the branch of one cell, and `branch_values` the cells of one branch."""

import math
import sys
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import TooLarge
from gainwood.kernels import Flags, Floats, Ints, inline_kernel, unsigned
from gainwood.tables.spec import MISSING, Column
from gainwood.tree.nodes import BLEND, CATEGORIES, PRESENCE, STOP, Nodes, groups_of

MOST_BRANCHES = 30_000  # The sets of a node's branches take memory by the square of their number.
_FEW_CODES = 32  # One by one, each code takes time by the number of categories. More are handled as an array.
_LARGEST = sys.float_info.max


class Values(NamedTuple):
    """Some of a column's values; by default all. Numbers use `low` and `high`, and categories `bits`."""

    low: float = -math.inf  # low < number <= high
    high: float = math.inf
    # Bit i is the category with code i. A negative number has every higher bit set, and so also holds the
    # categories that training never saw: ~0b10 is "anything but category 1".
    bits: int = -1
    missing: bool = True

    def __and__(self, other: "Values") -> "Values":
        low, high = max(self.low, other.low), min(self.high, other.high)
        if low >= high or low >= _LARGEST or not (bits := self.bits & other.bits):
            return ONLY_MISSING if self.missing and other.missing else NOTHING
        return Values(low, high, bits, self.missing and other.missing)

    @property
    def has_known(self) -> bool:
        """Whether there is any value here but the missing one."""
        return self.bits != 0

    @property
    def has_unseen(self) -> bool:
        return self.bits < 0

    def codes(self, column: Column) -> list[int]:
        """The categories here that training saw."""
        return codes_in(self.bits & ((1 << len(column.categories)) - 1))

    def holds(self, column: Column, cell: float) -> bool:
        """`cell` is a number or a category's code, and NaN if it is missing."""
        if math.isnan(cell):
            return self.missing
        if column.is_categorical:
            return self.has_unseen if cell < 0 else bool(self.bits >> int(cell) & 1)
        return self.has_known and self.low < cell <= self.high

    def holds_each(self, column: Column, cells: NDArray[Any]) -> Flags:
        """As `holds`, for cells as a table stores them."""
        if not column.is_categorical:
            return np.where(np.isnan(cells), self.missing, (self.low < cells) & (cells <= self.high) & self.has_known)
        by_code = flags_of(self.bits, len(column.categories) + 2)
        by_code[-2:] = self.has_unseen
        by_code[MISSING] = self.missing
        return by_code.take(cells)


ANYTHING = Values()
KNOWN = Values(missing=False)
ONLY_MISSING = Values(bits=0)
NOTHING = Values(bits=0, missing=False)


def bits_of(codes: Sequence[int] | Ints) -> int:
    if len(codes) <= _FEW_CODES:
        return sum(1 << int(code) for code in set(codes))
    return int.from_bytes(np.packbits(np.bincount(codes) > 0, bitorder="little").tobytes(), "little")


def flags_of(bits: int, n_codes: int) -> Flags:
    """For each of the first codes, whether its bit is set."""
    packed = (bits & ((1 << n_codes) - 1)).to_bytes(n_codes // 8 + 1, "little")
    return np.unpackbits(np.frombuffer(packed, np.uint8), count=n_codes, bitorder="little").view(np.bool_)


def codes_in(bits: int, most: int | None = None) -> list[int]:
    """The set bits of a number that is not negative, or the `most` lowest of them."""
    n_codes = bits.bit_count() if most is None else min(bits.bit_count(), most)
    if n_codes > _FEW_CODES:
        return np.flatnonzero(flags_of(bits, bits.bit_length()))[:n_codes].tolist()  # type: ignore[no-any-return]
    codes = []
    for _ in range(n_codes):
        codes.append((bits & -bits).bit_length() - 1)
        bits &= bits - 1
    return codes


@inline_kernel
def cell_at(nodes: Nodes, node: int, slots: Ints, numbers: Floats, codes: Ints, row: int) -> float:
    """The cell that a node tests: a number or a category's code, and NaN if it is missing."""
    slot = unsigned(slots[unsigned(nodes.feature[node])])
    if nodes.test[node] != CATEGORIES:
        return numbers[slot, row]  # type: ignore[no-any-return]
    return np.nan if codes[slot, row] == MISSING else float(codes[slot, row])


@inline_kernel
def branch_of(nodes: Nodes, node: int, cell: float) -> int:
    """The branch that a cell takes at an inner node, or STOP or BLEND."""
    if np.isnan(cell):
        return int(nodes.missing_branch[node])
    if nodes.test[node] == PRESENCE:
        return 0
    if nodes.test[node] != CATEGORIES:
        return 1 if cell > nodes.threshold[node] else 0
    low, end = int(nodes.category_start[node]), int(nodes.category_start[node + 1])
    length = end - low
    while length > 1:
        half = length >> 1
        low += half if nodes.category_code[low + half] <= cell else 0
        length -= half
    listed = low < end and nodes.category_code[low] == cell
    return int(nodes.category_branch[low] if listed else nodes.unseen_branch[node])


def branch_values(nodes: Nodes, node: int, branch: int, *, listed_only: bool = False) -> Values:
    """What an inner node sends down a branch, or to STOP or BLEND. `listed_only` omits categories it does not list."""
    missing = bool(nodes.missing_branch[node] == branch)
    if nodes.test[node] == CATEGORIES:
        run = slice(nodes.category_start[node], nodes.category_start[node + 1])
        codes, here = nodes.category_code[run], nodes.category_branch[run] == branch
        if nodes.unseen_branch[node] == branch and not (listed_only and here.any()):
            return Values(bits=~bits_of(codes[~here]), missing=missing)
        return Values(bits=bits_of(codes[here]), missing=missing)
    if branch < 0 or (nodes.test[node] == PRESENCE and branch == 1):
        return Values(bits=0, missing=missing)
    threshold = float(nodes.threshold[node]) if nodes.test[node] != PRESENCE else math.inf
    return Values(low=threshold, missing=missing) if branch else Values(high=threshold, missing=missing)


def branches_of(nodes: Nodes, node: int, *, any_number: bool = False) -> Iterator[tuple[int, Values]]:
    """Each branch with its values, then STOP and BLEND if any go there. `any_number` is for those who keep none."""
    groups, missing = groups_of(nodes, node), int(nodes.missing_branch[node])
    if len(groups) > MOST_BRANCHES and not any_number:
        raise TooLarge(
            f"Node {node} has {len(groups):,} branches, and regions are worked out for at most {MOST_BRANCHES:,}. "
            "Its column is most likely an ID: train again with `ignore`."
        )
    for branch, codes in (*enumerate(groups), (STOP, []), (BLEND, [])):
        if codes and branch != nodes.unseen_branch[node]:  # Spares a search of all the node's codes.
            yield branch, Values(bits=bits_of(codes), missing=branch == missing)
        elif (values := branch_values(nodes, node, branch)) != NOTHING or branch >= 0:
            yield branch, values
