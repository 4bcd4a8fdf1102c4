"""Puts what the threads drafted together as one tree in preorder."""

from collections.abc import Sequence
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats, Ints, Longs, kernel
from gainwood.learn.grow.buffers import ThreadBuffers, end_to_end
from gainwood.learn.sample import Sample
from gainwood.learn.state import BRANCHES, CANDIDATES, DRAFTS, GROUPS
from gainwood.tree.candidates import CHOSEN, LOWER_SCORE, MOST_NODES, OVERRULED, Candidates, no_candidates
from gainwood.tree.nodes import CATEGORIES, LEAF, Nodes, lay_out_runs


class _Joined:
    """One buffer of every thread, end to end."""

    def __init__(self, per_thread: Sequence[ThreadBuffers], buffer: int) -> None:
        self._per_thread, self._buffer = per_thread, buffer
        self._lengths = [int(own.output.used[buffer]) for own in per_thread]
        self.starts = np.cumsum([0, *self._lengths[:-1]], dtype=np.int32)

    def joined(self, name: str, field: str | None = None) -> NDArray[Any]:
        parts = [own.filled(self._buffer, name) for own in self._per_thread]
        parts = [part[field] for part in parts] if field else parts
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def offsets_into(self, buffer: int) -> NDArray[Any] | int:
        """For each item, where its thread's part of another buffer starts."""
        if len(self._per_thread) == 1:
            return 0
        return np.repeat(_Joined(self._per_thread, buffer).starts, self._lengths)


def assemble_nodes(per_thread: Sequence[ThreadBuffers], sample: Sample, has_empty_branches: bool) -> tuple[Nodes, Ints]:
    """The nodes, and the id that each draft got."""
    buffer = _Joined(per_thread, DRAFTS)
    parent = buffer.joined("drafts", "parent") + buffer.starts[buffer.joined("drafts", "parent_thread")]
    branch, n_branches = (np.ascontiguousarray(buffer.joined("drafts", name)) for name in ("branch", "n_branches"))
    order, new_id, child_start, children = _put_in_preorder(parent, branch, n_branches)

    def field(name: str) -> NDArray[Any]:
        return buffer.joined("drafts", name)[order]

    first_category = (buffer.joined("drafts", "first_category") + buffer.offsets_into(GROUPS))[order]
    category_start, listed = lay_out_runs(first_category, field("n_categories"))
    category_code, category_branch = _categories(per_thread, listed)
    test, feature, weight = field("test"), field("feature"), field("weight")
    empty_branches = np.zeros(len(order), np.int32)
    if has_empty_branches:
        n_values = np.array([len(column.categories) for column in sample.columns] + [0], np.int32)
        empty_branches = np.where(test == CATEGORIES, n_values[feature] - field("n_categories"), empty_branches)
    class_counts = buffer.joined("class_counts").take(order, axis=0)
    blended_counts = buffer.joined("blended_counts").take(order, axis=0)
    if blended_counts.size:
        blended_counts[test == LEAF] = 0.0
    mean, bounded_mean = field("value"), field("bounded_value")
    answer = class_counts / weight[:, None] if sample.n_classes else bounded_mean[:, None].copy()
    if sample.n_classes == 2 and (bounded := bounded_mean != mean).any():
        answer[bounded] = np.column_stack([1.0 - bounded_mean[bounded], bounded_mean[bounded]])
    nodes = Nodes(
        test=test,
        feature=feature,
        threshold=field("threshold"),
        missing_branch=field("missing_branch"),
        unseen_branch=field("unseen_branch"),
        empty_branches=empty_branches,
        child_start=child_start,
        children=children,
        category_start=category_start,
        category_code=category_code,
        category_branch=category_branch,
        weight=weight,
        class_counts=class_counts,
        blended_counts=blended_counts if blended_counts.any() else class_counts[:0],
        mean=mean[:0] if sample.n_classes else mean,
        variance=mean[:0] if sample.n_classes else field("variance"),
        answer=answer,
    )
    return nodes, new_id


def _categories(per_thread: Sequence[ThreadBuffers], listed: Ints) -> Ints:
    """Their codes, and their branches."""
    return _Joined(per_thread, GROUPS).joined("categories").take(listed, axis=0).T.copy()


@kernel
def _put_in_preorder(parent: Ints, branch: Ints, n_branches: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """The drafts in preorder, each draft's place there, and the children by place. Roots go by their `branch`."""
    n_nodes = len(parent)
    first_child, child_start = np.zeros(n_nodes + 1, np.int32), np.zeros(n_nodes + 1, np.int32)
    order, new_id = np.zeros(n_nodes, np.int32), np.zeros(n_nodes, np.int32)
    for draft in range(n_nodes):
        first_child[draft + 1] = first_child[draft] + n_branches[draft]
    drafted, children = np.zeros(first_child[-1], np.int32), np.zeros(first_child[-1], np.int32)
    stack, n_stacked = np.zeros(n_nodes, np.int32), n_nodes - len(children)
    for draft in range(n_nodes):
        if parent[draft] < 0:
            stack[n_stacked - 1 - branch[draft]] = draft
        else:
            drafted[first_child[parent[draft]] + branch[draft]] = draft
    for node in range(n_nodes):
        n_stacked -= 1
        draft = order[node] = stack[n_stacked]
        new_id[draft], child_start[node + 1] = node, child_start[node] + n_branches[draft]
        if parent[draft] >= 0:
            children[child_start[new_id[parent[draft]]] + branch[draft]] = node
        for place in range(first_child[draft + 1] - 1, first_child[draft] - 1, -1):
            stack[n_stacked] = drafted[place]
            n_stacked += 1
    return order, new_id, child_start, children


def heaviest_splits(nodes: Nodes) -> NDArray[np.intp]:
    """The nodes that keep their candidates. Of equally heavy ones, the earlier."""
    inner = np.flatnonzero(nodes.test != LEAF)
    if len(inner) > MOST_NODES:
        inner = inner[nodes.weight[inner] >= np.partition(nodes.weight[inner], -MOST_NODES)[-MOST_NODES]]
        inner = inner[np.argsort(-nodes.weight[inner], kind="stable")[:MOST_NODES]]
    return inner


def _with_displaced_in_place(rows: Longs, node: Ints, records: NDArray[Any], figures: Floats) -> Longs:
    """A split that a given test displaced was recorded first. It goes where its score puts it, if it is another."""
    starts, score, verdict = np.flatnonzero(np.diff(node[rows], prepend=-1)), records["score"], records["verdict"]
    displacing = verdict[rows[starts]] != CHOSEN
    for start, end in zip(starts[displacing], np.append(starts[1:], len(rows))[displacing], strict=True):
        displaced, chosen, *others = rows[start:end].tolist()
        if verdict[displaced] == LOWER_SCORE and score[displaced] >= score[chosen]:
            verdict[displaced] = OVERRULED
        is_same = np.allclose(figures[displaced], figures[chosen], rtol=1e-9, atol=0.0)
        others.insert(np.count_nonzero(score[others] > score[displaced]), -1 if is_same else displaced)
        rows[start:end] = chosen, *others
    return rows[rows >= 0]


def assemble_candidates(per_thread: Sequence[ThreadBuffers], nodes: Nodes, new_id: Ints) -> Candidates:
    if not any(own.output.used[CANDIDATES] for own in per_thread):
        return no_candidates(nodes.class_counts.shape[1])
    buffer = _Joined(per_thread, CANDIDATES)
    records = end_to_end([own.filled(CANDIDATES, "candidates") for own in per_thread])
    node = new_id[records["node"] + buffer.offsets_into(DRAFTS)]
    kept = np.zeros(len(nodes.test), bool)
    kept[heaviest_splits(nodes)] = True
    rows = np.flatnonzero(kept[node])
    rows = _with_displaced_in_place(
        rows[np.argsort(node[rows], kind="stable")], node, records, buffer.joined("figures")
    )

    def field(name: str, into: int | None = None) -> NDArray[Any]:
        return (records[name] if into is None else records[name] + buffer.offsets_into(into))[rows]

    branch_start, branches = lay_out_runs(field("first_branch", BRANCHES), field("n_branches"))
    category_start, listed = lay_out_runs(field("first_category", GROUPS), field("n_categories"))
    category_code, category_branch = _categories(per_thread, listed)
    return Candidates(
        node=node[rows],
        feature=field("feature"),
        test=field("test"),
        threshold=field("threshold"),
        missing_branch=field("missing_branch"),
        verdict=field("verdict"),
        score=field("score"),
        threshold_penalty=field("penalty"),
        figures=buffer.joined("figures").take(rows, axis=0),
        branch_start=branch_start,
        branches=_Joined(per_thread, BRANCHES).joined("branches").take(branches, axis=0),
        category_start=category_start,
        category_code=category_code,
        category_branch=category_branch,
    )
