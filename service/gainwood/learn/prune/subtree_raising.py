"""Error-based pruning with subtree raising, which has to send the training rows through the tree again."""

from typing import NamedTuple

import numpy as np

from gainwood.kernels import Floats, Ints, Longs, Record, Records, inline_kernel, lean_kernel, record_type, unsigned
from gainwood.learn.prune.error_based import SLACK, Pessimism, estimate
from gainwood.learn.sample import Sample
from gainwood.learn.state import C45_TOLERANCE
from gainwood.learn.sums import clear
from gainwood.tree.branches import branch_of, cell_at
from gainwood.tree.nodes import CATEGORIES, LEAF, Nodes, children_of, select

_SEND_ROWS, _TRY_RAISING, _DECIDE = range(3)
_NO_NODE = -1  # A branch that was empty until raised rows filled it: a leaf.

# One visit to a node, with the rows parcels[start:stop] and a share of those in missing_start:missing_stop.
_VISIT = record_type(
    node=np.int64,
    caller=np.int64,
    stage=np.int64,
    trial=np.bool_,  # Only adds up the estimates of the leaves, and changes nothing.
    start=np.int64,
    stop=np.int64,
    missing_start=np.int64,
    missing_stop=np.int64,
    share=np.float64,
    top=np.int64,  # The visits under way use the parcels up to here.
    heaviest=np.int64,
    as_leaf=np.float64,
    as_tree=np.float64,
    returned=np.float64,  # The sum of what the visits that it called have found.
)
_PARCEL = record_type(row=np.int32, key=np.int32, weight=np.float64)


class _Rows(NamedTuple):
    slots: Ints
    numbers: Floats
    codes: Ints
    labels: Ints


class _Room(NamedTuple):
    needed: Longs  # Visits, and parcels.
    stands_for: Ints  # The node whose test has taken each node's place, or _NO_NODE for a leaf.
    buffer: Records
    key_count: Longs  # A key is a category's code or a threshold's branch; the last is for missing values.
    key_weight: Floats
    keys: Longs
    class_counts: Floats


def prune_and_raise(nodes: Nodes, sample: Sample, weight: Floats, pessimism: Pessimism) -> Nodes:
    """The pruned tree's tests. Raising moves rows, so its statistics have to be made again."""
    rows = np.flatnonzero(weight) if len(weight) else np.arange(sample.n_rows)
    n_keys = 1 + max([2, *(len(column.categories) for column in sample.columns)])
    ids = np.arange(len(nodes.test), dtype=np.int32)
    room = _Room(
        needed=np.array([1, len(rows)]),
        stands_for=np.where(nodes.test == LEAF, _NO_NODE, ids).astype(np.int32),
        buffer=np.empty(len(rows), _PARCEL),
        key_count=np.zeros(n_keys, np.int64),
        key_weight=np.zeros(n_keys),
        keys=np.empty(n_keys, np.int64),
        class_counts=np.empty(sample.n_classes),
    )
    visits, parcels = np.zeros(2 * n_keys, _VISIT), np.empty(len(rows), _PARCEL)
    parcels["row"], parcels["weight"] = rows, weight[rows] if len(weight) else 1.0
    visits[0].caller, visits[0].stop, visits[0].top = -1, len(rows), len(rows)
    table = _Rows(sample.slots, sample.numbers, sample.codes, sample.labels)
    while not _prune(nodes, table, pessimism, room, visits, parcels):
        if room.needed[0] + n_keys > len(visits):
            visits = np.resize(visits, 2 * len(visits))
        if room.needed[1] > len(parcels):
            parcels = np.resize(parcels, 2 * room.needed[1])
    return _rebuilt(nodes, room.stands_for)


def _rebuilt(nodes: Nodes, stands_for: Ints) -> Nodes:
    ids = np.arange(len(stands_for), dtype=np.int32)
    replacement = np.where(stands_for == _NO_NODE, ids, stands_for)
    kept, pending = [], [int(replacement[0])]
    while pending:
        kept.append(node := pending.pop())
        if stands_for[node] != _NO_NODE:
            pending += replacement[children_of(nodes, node)][::-1].tolist()
    kept_ids = np.array(kept, np.int32)
    rewired = nodes._replace(children=replacement[nodes.children])
    return select(rewired, kept_ids, stands_for[kept_ids] == _NO_NODE)


@lean_kernel
def _prune(nodes: Nodes, table: _Rows, pessimism: Pessimism, room: _Room, visits: Records, parcels: Records) -> bool:
    """Children first, on a stack of visits. Returns False, to be called again, when it needs more room."""
    while room.needed[0]:
        index = room.needed[0] - 1
        visit = visits[index]
        n_missing = visit.missing_stop - visit.missing_start
        room.needed[1] = visit.top + (visit.stop - visit.start + n_missing if n_missing else 0)
        if room.needed[0] + len(room.keys) > len(visits) or room.needed[1] > len(parcels):
            return False
        test = room.stands_for[visit.node] if visit.node != _NO_NODE else _NO_NODE
        if visit.stage == _SEND_ROWS:
            _gather(visit, parcels)
            clear(room.class_counts)
            if test == _NO_NODE or not visit.trial:
                for parcel in parcels[visit.start : visit.stop]:
                    room.class_counts[table.labels[unsigned(parcel.row)]] += parcel.weight
            found = visit.as_leaf = estimate(pessimism, room.class_counts)
            if test != _NO_NODE:
                visit.stage, visit.returned = _TRY_RAISING, 0.0
                _call_children(nodes, table, room, visits, parcels, test)
                continue
        elif visit.stage == _TRY_RAISING:
            found = visit.as_tree = visit.returned
            if not visit.trial:
                visit.stage, visit.returned = _DECIDE, 0.0
                _call(room, visits, index, visit.heaviest).trial = True
                continue
        elif visit.as_leaf < min(visit.as_tree, visit.returned) + SLACK:
            found, room.stands_for[visit.node] = visit.as_leaf, _NO_NODE
        elif visit.returned < visit.as_tree + SLACK:
            visit.stage, room.stands_for[visit.node] = _SEND_ROWS, room.stands_for[visit.heaviest]
            continue
        else:
            found = visit.as_tree
        room.needed[0] -= 1
        if visit.caller >= 0:
            visits[visit.caller].returned += found
    return True


@inline_kernel
def _call(room: _Room, visits: Records, caller: int, node: int) -> Record:
    visits[room.needed[0]] = visits[caller]
    visit = visits[room.needed[0]]
    visit.node, visit.caller, visit.stage = node, caller, _SEND_ROWS
    room.needed[0] += 1
    return visit


@inline_kernel
def _gather(visit: Record, parcels: Records) -> None:
    """Copy the visit's own rows and its share of the missing ones into one run."""
    if visit.missing_start < visit.missing_stop:
        end = visit.top
        for index in range(visit.start, visit.stop):
            parcels[end] = parcels[index]
            end += 1
        for index in range(visit.missing_start, visit.missing_stop):
            parcels[end].row, parcels[end].weight = parcels[index].row, parcels[index].weight * visit.share
            end += 1
        visit.start, visit.stop, visit.top, visit.missing_stop = visit.top, end, end, visit.missing_start


@inline_kernel
def _call_children(nodes: Nodes, table: _Rows, room: _Room, visits: Records, parcels: Records, test: int) -> None:
    """Group the rows of the visit on top by key, and call the child of each key."""
    caller = room.needed[0] - 1
    visit, counts, weights, missing_key = visits[caller], room.key_count, room.key_weight, len(room.keys) - 1
    run, categorical = parcels[visit.start : visit.stop], nodes.test[test] == CATEGORIES
    n_keys, known_weight, threshold = 0, 0.0, nodes.threshold[test]
    for index in range(len(run)):
        cell = cell_at(nodes, test, table.slots, table.numbers, table.codes, unsigned(run[index].row))
        key = unsigned(missing_key if np.isnan(cell) else int(cell) if categorical else int(cell > threshold))
        if not counts[key] and key != missing_key:
            room.keys[n_keys] = key
            n_keys += 1
        counts[key] += 1
        weights[key] += run[index].weight
        known_weight += run[index].weight * (key != missing_key)
        room.buffer[index] = run[index]
        room.buffer[index].key = key

    start, missing_start = visit.start, visit.stop - counts[missing_key]
    heaviest_key, heaviest = -1, -1.0
    for key in room.keys[:n_keys]:
        branch = branch_of(nodes, test, float(key)) if categorical else key
        child = _call(
            room, visits, caller, nodes.children[nodes.child_start[test] + branch] if branch >= 0 else _NO_NODE
        )
        child.start, child.stop, child.share = start, start + counts[key], weights[key] / known_weight
        child.missing_start, child.missing_stop = missing_start, visit.stop
        weight = child.share * (known_weight + weights[missing_key])
        if weight > heaviest + C45_TOLERANCE or (weight > heaviest - C45_TOLERANCE and key > heaviest_key):
            visit.heaviest, heaviest_key, heaviest = child.node, key, weight
        counts[key], start = start, child.stop
    counts[missing_key] = missing_start
    for index in range(len(run)):
        own = unsigned(room.buffer[index].key)
        place = counts[own]
        parcels[np.uint64(place)], counts[own] = room.buffer[index], place + 1
    room.keys[n_keys] = missing_key
    for key in room.keys[: n_keys + 1]:
        counts[key], weights[key] = 0, 0.0
