"""Puts what the threads drafted together as one tree in preorder."""

from collections.abc import Sequence
from itertools import accumulate
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats, Ints, Longs, Records, kernel, lean_kernel, unsigned
from gainwood.learn.grow.buffers import ThreadBuffers, end_to_end
from gainwood.learn.sample import Sample
from gainwood.learn.state import BRANCHES, CANDIDATES, DRAFTS, GROUPS, Draft, OutputBuffers
from gainwood.tree.candidates import CHOSEN, LOWER_SCORE, MOST_NODES, OVERRULED, Candidates, no_candidates
from gainwood.tree.nodes import CATEGORIES, LEAF, Nodes, lay_out_runs

_SAME_SCORE = 1e-9  # Relative. Equal scores may round apart, by the order of the rows.


class _Joined:
    """One buffer of every thread, end to end."""

    def __init__(self, per_thread: Sequence[ThreadBuffers], buffer: int) -> None:
        self._per_thread, self._buffer = per_thread, buffer
        self._lengths = [int(own.output.used[buffer]) for own in per_thread]
        self.starts = np.array([0, *accumulate(self._lengths[:-1])], np.int32)

    def joined(self, name: str) -> NDArray[Any]:
        parts = [own.filled(self._buffer, name) for own in self._per_thread]
        return parts[0] if len(parts) == 1 else np.concatenate(parts)

    def offsets_into(self, buffer: int) -> NDArray[Any] | int:
        """For each item, where its thread's part of another buffer starts."""
        if len(self._per_thread) == 1:
            return 0
        return np.repeat(_Joined(self._per_thread, buffer).starts, self._lengths)


def assemble_nodes(per_thread: Sequence[ThreadBuffers], sample: Sample, has_empty_branches: bool) -> tuple[Nodes, Ints]:
    """The nodes, and the id that each draft got."""
    parts, starts = [own.filled(DRAFTS, "drafts") for own in per_thread], _Joined(per_thread, DRAFTS).starts
    links = np.empty((starts[-1] + len(parts[-1]), 4), np.int32)
    for drafts, start in zip(parts, starts, strict=True):
        _link(drafts, starts, links[start:])
    new_id, child_start, children, category_start = _put_in_preorder(links)
    n_nodes, n_listed, n_classes = len(new_id), category_start[-1], sample.n_classes
    nodes = Nodes(
        test=np.empty(n_nodes, np.uint8),
        feature=np.empty(n_nodes, np.int32),
        threshold=np.empty(n_nodes),
        missing_branch=np.empty(n_nodes, np.int32),
        unseen_branch=np.empty(n_nodes, np.int32),
        empty_branches=np.zeros(n_nodes, np.int32),
        child_start=child_start,
        children=children,
        category_start=category_start,
        category_code=np.empty(n_listed, np.int32),
        category_branch=np.empty(n_listed, np.int32),
        weight=np.empty(n_nodes),
        class_counts=np.empty((n_nodes, n_classes)),
        blended_counts=np.zeros((n_nodes, per_thread[0].output.blended_counts.shape[1])),
        mean=np.empty(0 if n_classes else n_nodes),
        variance=np.empty(0 if n_classes else n_nodes),
        answer=np.empty((n_nodes, n_classes or 1)),
    )
    for own, start in zip(per_thread, starts, strict=True):
        _write_drafts(own.output, new_id[start:], nodes)
    if has_empty_branches:
        n_values = np.array([len(column.categories) for column in sample.columns] + [0], np.int32)
        nodes.empty_branches[:] = (nodes.test == CATEGORIES) * (n_values[nodes.feature] - np.diff(category_start))
    return nodes if nodes.blended_counts.any() else nodes._replace(blended_counts=nodes.class_counts[:0]), new_id


@lean_kernel
def _write_drafts(output: OutputBuffers, new_id: Ints, nodes: Nodes) -> None:
    n_classes = nodes.class_counts.shape[1]
    for index in range(output.used[DRAFTS]):
        draft, node = output.drafts[index], unsigned(new_id[index])
        nodes.test[node], nodes.feature[node], nodes.threshold[node] = draft.test, draft.feature, draft.threshold
        nodes.missing_branch[node], nodes.unseen_branch[node] = draft.missing_branch, draft.unseen_branch
        nodes.weight[node] = draft.weight
        for place in range(draft.n_categories):
            listed, category = nodes.category_start[node] + place, output.categories[draft.first_category + place]
            nodes.category_code[listed], nodes.category_branch[listed] = category[0], category[1]
        for label in range(n_classes):
            nodes.class_counts[node, label] = output.class_counts[index, label]
            nodes.answer[node, label] = output.class_counts[index, label] / draft.weight
        for label in range(nodes.blended_counts.shape[1] * (draft.test != LEAF)):
            nodes.blended_counts[node, label] = output.blended_counts[index, label]
        if not n_classes:
            nodes.mean[node], nodes.variance[node] = draft.value, draft.variance
            nodes.answer[node, 0] = draft.bounded_value
        elif n_classes == 2 and draft.bounded_value != draft.value:
            nodes.answer[node, 0], nodes.answer[node, 1] = 1.0 - draft.bounded_value, draft.bounded_value


@lean_kernel
def _link(drafts: Records[Draft], starts: Ints, links: Ints) -> None:
    """Each draft's parent among those of all threads, its branch, and its numbers of branches and of categories."""
    for index in range(len(drafts)):
        draft = drafts[index]
        links[index, 0], links[index, 1] = draft.parent + starts[draft.parent_thread], draft.branch
        links[index, 2], links[index, 3] = draft.n_branches, draft.n_categories


@kernel
def _put_in_preorder(links: Ints) -> tuple[Ints, Ints, Ints, Ints]:
    """Each draft's id, then `child_start`, `children` and `category_start`. Roots go by their `branch`."""
    n_nodes, parent, branch, n_branches, n_categories = len(links), links[:, 0], links[:, 1], links[:, 2], links[:, 3]
    first_child, child_start = np.zeros(n_nodes + 1, np.int32), np.zeros(n_nodes + 1, np.int32)
    category_start, new_id = np.zeros(n_nodes + 1, np.int32), np.empty(n_nodes, np.int32)
    for draft in range(n_nodes):
        first_child[draft + 1] = first_child[draft] + n_branches[draft]
    drafted, children = np.empty(first_child[-1], np.int32), np.empty(first_child[-1], np.int32)
    stack, n_stacked = np.empty(n_nodes, np.int32), n_nodes - len(children)
    for draft in range(n_nodes):
        if parent[draft] < 0:
            stack[n_stacked - 1 - branch[draft]] = draft
        else:
            drafted[unsigned(first_child[unsigned(parent[draft])] + branch[draft])] = draft
    for node in range(n_nodes):
        n_stacked -= 1
        draft = unsigned(stack[unsigned(n_stacked)])
        category_start[node + 1] = category_start[node] + n_categories[draft]
        new_id[draft], child_start[node + 1] = node, child_start[node] + n_branches[draft]
        for place in range(first_child[draft + 1] - 1, first_child[draft] - 1, -1):
            stack[unsigned(n_stacked)] = drafted[unsigned(place)]
            n_stacked += 1
    for draft in range(n_nodes):
        if parent[draft] >= 0:
            children[unsigned(child_start[unsigned(new_id[unsigned(parent[draft])])] + branch[draft])] = new_id[draft]
    return new_id, child_start, children, category_start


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
        bar = score[displaced] + _SAME_SCORE * abs(score[displaced])
        if verdict[displaced] == LOWER_SCORE and bar >= score[chosen]:
            verdict[displaced] = OVERRULED
        is_same = np.allclose(figures[displaced], figures[chosen], rtol=1e-9, atol=0.0)
        others.insert(np.count_nonzero(score[others] > bar), -1 if is_same else displaced)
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
    category_code, category_branch = _Joined(per_thread, GROUPS).joined("categories").take(listed, axis=0).T.copy()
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
