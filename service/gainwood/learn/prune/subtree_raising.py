"""Error-based pruning with subtree raising, which has to send the training rows through the tree again."""

from typing import NamedTuple

import numpy as np

from gainwood.compiling.records import copy_record
from gainwood.kernels import Floats, Int32, Ints, Longs, Records, inline_kernel, lean_kernel, records, unsigned
from gainwood.learn.algorithms import J48_TOLERANCE
from gainwood.learn.grow.graft import rewired
from gainwood.learn.prune.error_based import SLACK, Confidence, estimated_errors
from gainwood.learn.sample import Sample
from gainwood.learn.sums import clear
from gainwood.tree.branches import branch_of, cell_at
from gainwood.tree.nodes import CATEGORIES, LEAF, Nodes

_SEND_ROWS, _TRY_RAISING, _DECIDE = range(3)
_NO_NODE = -1  # A branch that was empty until raised rows filled it: a leaf.


# One visit to a node, with rows[start:stop] and a share of those in missing_start:missing_stop.
class _Visit:
    node: int
    caller: int
    stage: int
    trial: bool  # Only adds up the estimates of the leaves, and changes nothing.
    trier: int  # The visit that began the trial.
    tried: float  # At that visit: the estimates of the leaves so far.
    start: int
    stop: int
    missing_start: int
    missing_stop: int
    share: float
    top: int  # The visits under way use the rows up to here.
    heaviest: int
    as_leaf: float
    as_tree: float
    returned: float  # The sum of what the visits that it called have found.


class _WeightedRow:
    row: Int32
    key: Int32
    weight: float


class _Cells(NamedTuple):
    slots: Ints
    numbers: Floats
    codes: Ints
    labels: Ints
    forced: int  # The node whose test must stay, or _NO_NODE. Its keys are its branches.


class _Scratch(NamedTuple):
    needed: Longs  # Visits, and rows.
    stands_for: Ints  # The node whose test has taken each node's place, or _NO_NODE for a leaf.
    buffer: Records[_WeightedRow]
    key_count: Longs  # A key is a category's code or a threshold's branch; the last is for missing values.
    key_weight: Floats
    keys: Longs
    class_counts: Floats


def prune_and_raise(nodes: Nodes, sample: Sample, weight: Floats, limit: Confidence, *, forced_root: bool) -> Nodes:
    """The pruned tree's tests. Raising moves rows, so its statistics have to be made again."""
    used = np.flatnonzero(weight) if len(weight) else np.arange(sample.n_rows)
    n_keys = 2 + max([2, *(len(column.categories) for column in sample.columns)])
    ids = np.arange(len(nodes.test), dtype=np.int32)
    scratch = _Scratch(
        needed=np.array([1, len(used)]),
        stands_for=np.where(nodes.test == LEAF, _NO_NODE, ids).astype(np.int32),
        buffer=records(_WeightedRow, len(used), np.empty),
        key_count=np.zeros(n_keys, np.int64),
        key_weight=np.zeros(n_keys),
        keys=np.empty(n_keys, np.int64),
        class_counts=np.empty(sample.n_classes),
    )
    visits, rows = records(_Visit, 2 * n_keys), records(_WeightedRow, len(used), np.empty)
    rows["row"], rows["weight"] = used, weight[used] if len(weight) else 1.0
    visits[0].caller, visits[0].stop, visits[0].top = -1, len(used), len(used)
    table = _Cells(sample.slots, sample.numbers, sample.codes, sample.labels, 0 if forced_root else _NO_NODE)
    while not _prune(nodes, table, limit, scratch, visits, rows):
        if scratch.needed[0] + n_keys > len(visits):
            visits.resize(2 * len(visits), refcheck=False)
        if scratch.needed[1] > len(rows):
            rows.resize(2 * scratch.needed[1], refcheck=False)
    to_leaf = scratch.stands_for == _NO_NODE
    return rewired(nodes, np.where(to_leaf, ids, scratch.stands_for), to_leaf)


@lean_kernel
def _prune(
    nodes: Nodes,
    table: _Cells,
    limit: Confidence,
    scratch: _Scratch,
    visits: Records[_Visit],
    rows: Records[_WeightedRow],
) -> bool:
    """Children first, on a stack of visits. Returns False, to be called again, when it needs larger arrays."""
    while scratch.needed[0]:
        index = scratch.needed[0] - 1
        visit: _Visit = visits[index]
        n_missing = visit.missing_stop - visit.missing_start
        scratch.needed[1] = visit.top + (visit.stop - visit.start + n_missing if n_missing else 0)
        if scratch.needed[0] + len(scratch.keys) > len(visits) or scratch.needed[1] > len(rows):
            return False
        test = scratch.stands_for[visit.node] if visit.node != _NO_NODE else _NO_NODE
        if visit.stage == _SEND_ROWS:
            _gather(visit, rows)
            clear(scratch.class_counts)
            if test == _NO_NODE or not visit.trial:
                for entry in rows[visit.start : visit.stop]:
                    scratch.class_counts[table.labels[unsigned(entry.row)]] += entry.weight
            found = visit.as_leaf = estimated_errors(limit, scratch.class_counts)
            if test == _NO_NODE and visit.trial and _is_hopeless(scratch, visits, found):
                continue
            if test != _NO_NODE:
                visit.stage, visit.returned = _TRY_RAISING, 0.0
                _call_children(nodes, table, scratch, visits, rows, test)
                continue
        elif visit.stage == _TRY_RAISING:
            found = visit.as_tree = visit.returned
            if not visit.trial and visit.node != table.forced:
                visit.stage, visit.returned, visit.trier, visit.tried = _DECIDE, 0.0, index, 0.0
                _call(scratch, visits, index, visit.heaviest).trial = True
                continue
        elif visit.as_leaf < min(visit.as_tree, visit.returned) + SLACK:
            found, scratch.stands_for[visit.node] = visit.as_leaf, _NO_NODE
        elif visit.returned < visit.as_tree + SLACK:
            visit.stage, scratch.stands_for[visit.node] = _SEND_ROWS, scratch.stands_for[visit.heaviest]
            continue
        else:
            found = visit.as_tree
        scratch.needed[0] -= 1
        if visit.caller >= 0:
            visits[visit.caller].returned += found
    return True


@inline_kernel
def _is_hopeless(scratch: _Scratch, visits: Records[_Visit], found: float) -> bool:
    """Count one more leaf of the trial on top, and end the trial if it has already lost."""
    index = visits[scratch.needed[0] - 1].trier
    trier: _Visit = visits[index]
    trier.tried += found
    if trier.tried <= trier.as_tree + 2 * SLACK:
        return False
    trier.returned, scratch.needed[0] = trier.tried, index + 1
    return True


@inline_kernel
def _call(scratch: _Scratch, visits: Records[_Visit], caller: int, node: int) -> _Visit:
    visit: _Visit = visits[scratch.needed[0]]
    copy_record(visits[caller], visit)
    visit.node, visit.caller, visit.stage = node, caller, _SEND_ROWS
    scratch.needed[0] += 1
    return visit


@inline_kernel
def _gather(visit: _Visit, rows: Records[_WeightedRow]) -> None:
    """Copy the visit's own rows and its share of the missing ones into one run."""
    if visit.missing_start < visit.missing_stop:
        end = visit.top
        for index in range(visit.start, visit.stop):
            copy_record(rows[index], rows[end])
            end += 1
        for index in range(visit.missing_start, visit.missing_stop):
            rows[end].row, rows[end].weight = rows[index].row, rows[index].weight * visit.share
            end += 1
        visit.start, visit.stop, visit.top, visit.missing_stop = visit.top, end, end, visit.missing_start


@inline_kernel
def _find_keys(nodes: Nodes, table: _Cells, test: int, rows: Records[_WeightedRow], missing_key: int) -> None:
    """In a pass of its own, in which the processor can fetch many scattered cells at once."""
    slot, threshold = table.slots[nodes.feature[test]], nodes.threshold[test]
    if test == table.forced:
        for index in range(len(rows)):
            cell = cell_at(nodes, test, table.slots, table.numbers, table.codes, unsigned(rows[index].row))
            branch = branch_of(nodes, test, cell)
            rows[index].key = missing_key if branch < 0 else branch
    elif nodes.test[test] == CATEGORIES:
        for index in range(len(rows)):
            code = table.codes[slot, unsigned(rows[index].row)]
            rows[index].key = missing_key if code < 0 else code
    else:
        for index in range(len(rows)):
            value = table.numbers[slot, unsigned(rows[index].row)]
            rows[index].key = missing_key if np.isnan(value) else int(value > threshold)


@inline_kernel
def _call_children(
    nodes: Nodes, table: _Cells, scratch: _Scratch, visits: Records[_Visit], rows: Records[_WeightedRow], test: int
) -> None:
    """Group the rows of the visit on top by key, and call the child of each key."""
    caller = scratch.needed[0] - 1
    visit, counts, weights, missing_key = visits[caller], scratch.key_count, scratch.key_weight, len(scratch.keys) - 1
    run, categorical = rows[visit.start : visit.stop], nodes.test[test] == CATEGORIES and test != table.forced
    n_keys, known_weight = 0, 0.0
    _find_keys(nodes, table, test, run, missing_key)
    for index in range(len(run)):
        key = unsigned(run[index].key)
        if not counts[key] and key != missing_key:
            scratch.keys[n_keys] = key
            n_keys += 1
        counts[key] += 1
        weights[key] += run[index].weight
        known_weight += run[index].weight * (key != missing_key)
        copy_record(run[index], scratch.buffer[index])

    start, missing_start = visit.start, visit.stop - counts[missing_key]
    heaviest_key, heaviest = -1, -1.0
    for key in scratch.keys[:n_keys]:
        branch = branch_of(nodes, test, float(key)) if categorical else key
        child = _call(
            scratch, visits, caller, nodes.children[nodes.child_start[test] + branch] if branch >= 0 else _NO_NODE
        )
        child.start, child.stop, child.share = start, start + counts[key], weights[key] / known_weight
        child.missing_start, child.missing_stop = missing_start, visit.stop
        weight = child.share * (known_weight + weights[missing_key])
        if weight > heaviest + J48_TOLERANCE or (weight > heaviest - J48_TOLERANCE and key > heaviest_key):
            visit.heaviest, heaviest_key, heaviest = child.node, key, weight
        counts[key], start = start, child.stop
    counts[missing_key] = missing_start
    for index in range(len(run)):
        own = unsigned(scratch.buffer[index].key)
        place = counts[own]
        copy_record(scratch.buffer[index], rows[np.uint64(place)])
        counts[own] = place + 1
    scratch.keys[n_keys] = missing_key
    for key in scratch.keys[: n_keys + 1]:
        counts[key], weights[key] = 0, 0.0
