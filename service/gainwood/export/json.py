"""The whole tree or forest as readable JSON, one node to a line. `importing.py` reads it back."""

from collections.abc import Iterable, Iterator, Mapping
from dataclasses import fields
from typing import Any, get_args

import msgspec
import numpy as np

from gainwood.export.checksum import checksum_of
from gainwood.export.document import FORMAT, VERSION, Candidate, Node, Split, Test, Verdict
from gainwood.export.needed_categories import with_needed_categories
from gainwood.tree.candidates import Candidates
from gainwood.tree.forest.model import Forest
from gainwood.tree.model import Tree
from gainwood.tree.nodes import BLEND, CATEGORIES, LEAF, STOP, THRESHOLD, Nodes, children_of

# In the order of the numbers that the arrays hold.
TESTS = (None, *get_args(Test))
VERDICTS = get_args(Verdict)
FIGURES = ("conditional_entropy", "gain", "split_information", "gain_ratio", "conditional_gini", "known_fraction")
ROUTES: dict[int, Any] = {STOP: "stop", BLEND: "blend"}


def to_json(tree: Tree | Forest) -> bytes:
    tree = with_needed_categories(tree)
    about = {field.name: getattr(tree.about, field.name) for field in fields(tree.about)}
    head: dict[str, Any] = {"format": FORMAT, "version": VERSION, "fingerprint": tree.fingerprint}
    head |= {"checksum": checksum_of(tree)} | about
    if isinstance(tree, Tree):
        return lines_of(head, columns=head.pop("columns"), nodes=_nodes(tree))
    head |= {"importance": tree.importance, "single_leaf": tree.single_leaf}
    members = (msgspec.Raw(lines_of({}, nodes=_nodes(tree.member(index))).strip()) for index in range(tree.tree_count))
    return lines_of(head, columns=head.pop("columns"), members=members)


def lines_of(head: Mapping[str, Any], **lists: Iterable[Any]) -> bytes:
    """A JSON object with a line for each member of `head`, and for each item of the `lists`."""
    encode = msgspec.json.Encoder().encode
    members = [b" %b: %b" % (encode(name), encode(value)) for name, value in head.items()]
    members += [
        b" %b: [\n  %b\n ]" % (encode(name), b",\n  ".join(map(encode, items))) for name, items in lists.items()
    ]
    return b"{\n%b\n}\n" % b",\n".join(members)


def _nodes(tree: Tree) -> Iterator[Node]:
    nodes = tree.nodes
    first_candidate = np.searchsorted(tree.candidates.node, np.arange(len(nodes.test) + 1)).tolist()
    for node, (test, count) in enumerate(zip(nodes.test.tolist(), nodes.weight.tolist(), strict=True)):
        entry, answer = Node(id=node, count=count), nodes.answer[node].tolist()
        if tree.classes:
            entry.class_counts, entry.probabilities = nodes.class_counts[node].tolist(), answer
        else:
            entry.mean, entry.variance, entry.value = float(nodes.mean[node]), float(nodes.variance[node]), answer[0]
        if test != LEAF:
            entry.split = _split(tree, node)
            entry.candidates = [_candidate(tree, row) for row in range(*first_candidate[node : node + 2])]
        yield entry


def _split(tree: Tree, node: int) -> Split:
    nodes = tree.nodes
    children, unseen = children_of(nodes, node).tolist(), int(nodes.unseen_branch[node])
    blended = nodes.blended_counts[node].tolist() if len(nodes.blended_counts) else []
    return Split(
        **_question(tree, nodes, node, len(children)),
        children=children,
        unseen=ROUTES.get(unseen, unseen),
        empty_branches=int(nodes.empty_branches[node]),
        blended_counts=blended if any(blended) else None,
    )


def _candidate(tree: Tree, row: int) -> Candidate:
    candidates = tree.candidates
    branches = candidates.branches[candidates.branch_start[row] : candidates.branch_start[row + 1]].tolist()
    return Candidate(
        **_question(tree, candidates, row, len(branches)),
        verdict=VERDICTS[candidates.verdict[row]],
        score=float(candidates.score[row]),
        threshold_penalty=float(candidates.threshold_penalty[row]),
        **dict(zip(FIGURES, candidates.figures[row].tolist(), strict=True)),
        branches=branches,
    )


def _question(tree: Tree, splits: Nodes | Candidates, row: int, n_branches: int) -> dict[str, Any]:
    column, test, missing = tree.columns[splits.feature[row]], int(splits.test[row]), int(splits.missing_branch[row])
    question = {"feature": column.name, "test": TESTS[test], "missing": ROUTES.get(missing, missing)}
    if test == THRESHOLD or splits.threshold[row]:
        question["threshold"] = float(splits.threshold[row])
    if test == CATEGORIES:
        run = slice(splits.category_start[row], splits.category_start[row + 1])
        groups: list[list[Any]] = [[] for _ in range(n_branches)]
        for code, branch in zip(splits.category_code[run].tolist(), splits.category_branch[run].tolist(), strict=True):
            groups[branch].append(column.categories[code])
        question["groups"] = groups
    return question
