"""A trained forest: binary trees whose answers are averaged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gainwood.kernels import Ints, Longs
from gainwood.threads import share_out
from gainwood.tree.candidates import no_candidates
from gainwood.tree.model import About, Model, Tree
from gainwood.tree.nodes import BLEND, LEAF, Nodes, depths
from gainwood.tree.report import TreeScores
from gainwood.tree.unverified import UNVERIFIED, is_unverified
from gainwood.tree.validate import require, validate

_FOREST_OPTIONS = ("tree_count", "features_per_split")
_NODES_WORTH_THREADS = 2**13


@dataclass(frozen=True)
class SingleLeaf:
    """All training rows as one node. No member's root is that, since each has a sample of them."""

    count: float
    answer: list[float]


@dataclass(frozen=True, eq=False)
class Forest(Model):
    """`nodes` has the members end to end, with ids that run on, so that one kernel call walks them all."""

    roots: Ints  # (n_members + 1,) Member k has the nodes from roots[k] up to roots[k + 1].
    importance: dict[str, float]  # As a tree's, over the splits of all members.
    single_leaf: SingleLeaf | None = None  # Unknown if the forest was edited.

    @classmethod
    def of(cls, about: About, members: Sequence[Nodes], importance: dict[str, float]) -> "Forest":
        """Members from outside this process go through `validated_forest` instead."""
        nodes = joined(members)
        return cls(about, nodes, roots_of(nodes), importance)

    @property
    def tree_count(self) -> int:
        return len(self.roots) - 1

    @property
    def members(self) -> tuple[Nodes, ...]:
        return tuple(map(self.member_nodes, range(self.tree_count)))

    @cached_property
    def depth(self) -> int:
        """Of the deepest member."""
        return max(int(depths(member).max()) for member in self.members)

    @cached_property
    def first_tests(self) -> Longs:
        """For each used feature, the first node that tests it."""
        features, nodes = np.unique(self.nodes.feature, return_index=True)
        return nodes[features >= 0]

    def member(self, index: int) -> Tree:
        """An ordinary tree, counted from 0. Its counts are those of its bootstrap sample."""
        warnings = [UNVERIFIED] if is_unverified(self.about) else []
        parameters = {name: value for name, value in self.about.parameters.items() if name not in _FOREST_OPTIONS}
        about = replace(
            self.about,
            algorithm="cart",
            parameters=parameters,
            scores=TreeScores(),
            warnings=warnings,
            exact_ties=False,
        )
        return Tree(about, self.member_nodes(index), no_candidates(len(self.classes)))

    def member_nodes(self, index: int) -> Nodes:
        return member_between(self.nodes, *self.roots[index : index + 2])


def joined(parts: Sequence[Nodes], threads: int = 1) -> Nodes:
    """Trees, or runs of trees, end to end."""
    if len(parts) == 1:
        return parts[0]
    arrays = {name: [getattr(part, name) for part in parts] for name in Nodes._fields}
    firsts = _starts([len(part.test) for part in parts])
    arrays["children"] = [part.children + first for part, first in zip(parts, firsts, strict=False)]
    for name in ("child_start", "category_start"):
        offsets = _starts([start[-1] for start in arrays[name]])
        arrays[name] = [start[:-1] + offset for start, offset in zip(arrays[name], offsets, strict=False)]
        arrays[name].append(offsets[-1:])
    threads = threads if firsts[-1] >= _NODES_WORTH_THREADS else 1
    return Nodes._make(share_out(lambda _, own: np.concatenate(own), list(arrays.values()), threads))


def roots_of(nodes: Nodes) -> Ints:
    """Where each of the joined trees starts, and where the last ends."""
    is_root = np.ones(len(nodes.test) + 1, np.bool_)
    is_root[nodes.children] = False
    return np.flatnonzero(is_root).astype(np.int32)


def member_between(nodes: Nodes, first: int, end: int) -> Nodes:
    child_start, category_start = nodes.child_start[first : end + 1], nodes.category_start[first : end + 1]
    listed = slice(category_start[0], category_start[-1])
    return Nodes._make(array[first:end] for array in nodes)._replace(
        child_start=child_start - child_start[0],
        children=nodes.children[child_start[0] : child_start[-1]] - first,
        category_start=category_start - category_start[0],
        category_code=nodes.category_code[listed],
        category_branch=nodes.category_branch[listed],
    )


def validated_forest(
    about: About, members: Sequence[Nodes], importance: dict[str, float], single_leaf: SingleLeaf | None = None
) -> Forest:
    """The forest, or `InvalidTree` with the `cause`."""
    require(about.algorithm == "forest" and len(members), "it has no members")
    for member in members:
        validate(Tree(about, member, no_candidates(len(about.target.categories))))
        require(np.diff(member.child_start) == 2 * (member.test != LEAF), "a member is not binary")
        require(not member.blended_counts.size and (member.missing_branch != BLEND).all(), "a member blends rows")
    require(importance.keys() <= {column.name for column in about.columns}, "its importance names no column")
    require([0 <= share <= 1 for share in importance.values()], "its importance is out of range")
    if single_leaf:
        fits = single_leaf.count > 0 and len(single_leaf.answer) == members[0].answer.shape[1]
        require(fits, "its `single_leaf` has no rows, or an answer of the wrong length")
    return replace(Forest.of(about, members, importance), single_leaf=single_leaf)


def start_nodes(model: Model) -> Ints:
    """The nodes from which a row sets out. Its answer is the mean of those that it gets."""
    return model.roots[:-1] if isinstance(model, Forest) else np.zeros(1, np.int32)


def single_leaf_of(model: Model) -> SingleLeaf:
    if isinstance(model, Forest) and model.single_leaf:
        return model.single_leaf
    roots = start_nodes(model)
    return SingleLeaf(float(model.nodes.weight[roots].mean()), model.nodes.answer[roots].mean(axis=0).tolist())


def _starts(lengths: Sequence[int]) -> Ints:
    return np.cumsum([0, *lengths], dtype=np.int32)
