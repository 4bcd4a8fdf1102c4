"""In a small node, a binned number's rows are sorted into an attribute list. Summing them by bin would take longer."""

from gainwood.compiling.spans import span
from gainwood.kernels import Bytes, Longs, inline_kernel, step_kernel, unsigned
from gainwood.learn.index.entries import MISSING_RANK, entry_of, row_of
from gainwood.learn.state import BINNED, LISTED, Feature, NodeState

LARGE_NODE = 24  # Rows.


@inline_kernel
def is_worth_listing(feature: Feature, n_rows: int, width: int) -> bool:
    is_binned_number = (feature.storage == BINNED) & (not feature.categorical)
    return is_binned_number & (n_rows > 0) & (n_rows < min(LARGE_NODE, feature.n_bins * width))


@inline_kernel
def list_by_bin(cells: Bytes, n_bins: int, rows: Longs, unsorted: Longs, entries: Longs) -> bool:
    """Says whether the rows differ, and lists them only if so. An entry's place is the number of smaller ones."""
    differ = False
    for index in range(len(rows)):
        cell = cells[row_of(rows[index])]
        unsorted[index] = rows[index] | entry_of(MISSING_RANK if cell == n_bins else cell, 0, 0)
        differ |= cell != cells[row_of(rows[0])]
    for index in range(len(rows) * differ):
        entry, place = unsorted[index], 0
        for other in range(len(rows)):
            place += unsorted[other] < entry
        entries[unsigned(place)] = entry
    return differ


@step_kernel
def list_of(state: NodeState, lists: Longs, feature: Feature) -> Longs:
    """The node's entries, for a feature whose split is `listed`."""
    node, place = state.node[0], unsigned(feature.place)
    if feature.storage == LISTED:
        return span(lists[place], node.start, node.stop)  # type: ignore[no-any-return]
    return span(state.short_lists[place], 0, node.stop - node.start)  # type: ignore[no-any-return]
