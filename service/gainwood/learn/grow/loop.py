"""The one grower: open a node, search its features, choose a split, hand its rows to its children."""

from gainwood.compiling.records import copy_record
from gainwood.kernels import inline_kernel, lean_kernel, signed
from gainwood.learn.grow.children import divide
from gainwood.learn.grow.node_plan import REGROW
from gainwood.learn.grow.node_stats import open_node
from gainwood.learn.index.partition import partition
from gainwood.learn.split.search import search
from gainwood.learn.state import (
    PENDING,
    SPILL,
    WAITING,
    Node,
    OutputBuffers,
    Rules,
    Work,
)

_ENTRIES_BETWEEN_PAUSES = 20_000_000

# The steps of `grow`. Near the root it is asked for one at a time, so that threads can share the others.
OPEN, SEARCH, DIVIDE, PARTITION = 1, 2, 4, 8
ALL_STEPS = OPEN | SEARCH | DIVIDE | PARTITION


@lean_kernel
def grow(work: Work, steps: int) -> bool:
    """Grow the pending nodes depth first, until none is left, a buffer is full or it is time to report progress.

    Asked for one step, it says whether the node goes on to the next.
    """
    rules, scoring, data, state, scratch, output, plan, (first, end) = work
    node, n_entries = state.node[0], 0
    while n_entries < _ENTRIES_BETWEEN_PAUSES:
        goes_on = True
        if steps & OPEN:
            if not output.used[PENDING] or not _has_room(output):
                return False
            if _put_off(rules, output):
                continue
            goes_on = open_node(work)
        lists = output.spill if node.spilled else data.lists
        if goes_on and steps & SEARCH:
            everything = node.action == REGROW or node.recorded
            start = first if everything else signed(plan.tests.feature[node.planned])
            stop = min(end, len(data.features)) if everything else start + 1
            search(rules, scoring, data, state, scratch, lists, start, stop)
        if goes_on and steps & DIVIDE:
            goes_on = divide(work, lists)
        if goes_on and steps & PARTITION:
            partition(state, scratch, lists, max(first, 1), min(end, node.n_lists))
        if steps != ALL_STEPS:
            return goes_on
        n_entries += (node.stop - node.start) * len(data.features)
    return False


@inline_kernel
def _put_off(rules: Rules, output: OutputBuffers) -> bool:
    node: Node = output.pending[output.used[PENDING] - 1]
    if node.stop - node.start >= rules.least_rows or node.depth == rules.max_depth:
        return False
    copy_record(node, output.waiting[output.used[WAITING]])
    output.used[WAITING] += 1
    output.used[PENDING] -= 1
    return True


@inline_kernel
def _has_room(output: OutputBuffers) -> bool:
    node: Node = output.pending[output.used[PENDING] - 1]
    n_missing = node.missing_stop - node.missing_start
    output.used[SPILL] = node.spill_top + (node.stop - node.start + n_missing if n_missing else 0)
    for buffer in range(len(output.used)):  # noqa: SIM110  (numba has no generator expressions)
        if output.used[buffer] > output.limit[buffer]:
            return False
    return True
