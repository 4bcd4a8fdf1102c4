"""The one grower: open a node, search its features, choose a split, hand its rows to its children."""

from gainwood.kernels import Record, inline_kernel, lean_kernel, signed
from gainwood.learn.grow.children import divide
from gainwood.learn.grow.node_stats import open_node
from gainwood.learn.index.partition import partition
from gainwood.learn.split.search import search
from gainwood.learn.state import (
    FREE,
    PENDING_SHELF,
    SPILL_SHELF,
    WAITING_SHELF,
    Bench,
    Data,
    Scoring,
    Scratch,
    Shelves,
)
from gainwood.tree.nodes import Nodes

_ENTRIES_BETWEEN_PAUSES = 20_000_000

# The steps of `grow`. Near the root it is asked for one at a time, so that threads can share the others.
OPEN, SEARCH, DIVIDE, PARTITION = 1, 2, 4, 8
ALL_STEPS = OPEN | SEARCH | DIVIDE | PARTITION


@lean_kernel
def grow(
    rules: Record,
    scoring: Scoring,
    data: Data,
    bench: Bench,
    scratch: Scratch,
    shelves: Shelves,
    guide: Nodes,
    steps: int,
) -> bool:
    """Grow the pending nodes depth first, until none is left, a shelf is full or it is time to report progress.

    Asked for one step, it says whether the node goes on to the next.
    """
    node, n_entries = bench.node[0], 0
    while n_entries < _ENTRIES_BETWEEN_PAUSES:
        goes_on = True
        if steps & OPEN:
            if not shelves.used[PENDING_SHELF] or not _has_room(shelves):
                return False
            if _put_off(rules, shelves):
                continue
            goes_on = open_node(rules, scoring, data, bench, scratch, shelves, guide)
        lists = shelves.spill if node.spilled else data.lists
        if goes_on and steps & SEARCH:
            everything = node.guide == FREE or node.recorded
            first = 0 if everything else signed(guide.feature[node.guide])
            search(rules, scoring, data, bench, scratch, lists, first, len(data.features) if everything else first + 1)
        if goes_on and steps & DIVIDE:
            goes_on = divide(rules, scoring, data, bench, scratch, shelves, lists, guide)
        if goes_on and steps & PARTITION:
            partition(bench, scratch, lists, signed(1), node.n_lists)
        if steps != ALL_STEPS:
            return goes_on
        n_entries += (node.stop - node.start) * len(data.features)
    return False


@inline_kernel
def _put_off(rules: Record, shelves: Shelves) -> bool:
    node = shelves.pending[shelves.used[PENDING_SHELF] - 1]
    if node.stop - node.start >= rules.least_rows or node.depth == rules.max_depth:
        return False
    shelves.waiting[shelves.used[WAITING_SHELF]] = node
    shelves.used[WAITING_SHELF] += 1
    shelves.used[PENDING_SHELF] -= 1
    return True


@inline_kernel
def _has_room(shelves: Shelves) -> bool:
    node = shelves.pending[shelves.used[PENDING_SHELF] - 1]
    n_missing = node.missing_stop - node.missing_start
    shelves.used[SPILL_SHELF] = node.spill_top + (node.stop - node.start + n_missing if n_missing else 0)
    for shelf in range(len(shelves.used)):  # noqa: SIM110  (numba has no generator expressions)
        if shelves.used[shelf] > shelves.limit[shelf]:
            return False
    return True
