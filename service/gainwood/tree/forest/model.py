"""A trained forest: binary trees whose answers are averaged."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np

from gainwood.kernels import Ints
from gainwood.tree.candidates import no_candidates
from gainwood.tree.model import About, Model, Tree
from gainwood.tree.nodes import BLEND, LEAF, Nodes, depths
from gainwood.tree.report import TreeScores
from gainwood.tree.validate import require, validate


@dataclass(frozen=True, eq=False)
class Forest(Model):
    """`nodes` has the members end to end, with ids that run on, so that one kernel call walks them all."""

    roots: Ints  # (n_members + 1,) Member k has the nodes from roots[k] up to roots[k + 1].
    importance: dict[str, float]  # The mean of the members', largest first.

    @classmethod
    def of(cls, about: About, members: Sequence[Nodes], importance: dict[str, float]) -> "Forest":
        """Members from outside this process go through `validated_forest` instead."""
        roots = _starts([len(member.test) for member in members])
        arrays = {name: [getattr(member, name) for member in members] for name in Nodes._fields}
        arrays["children"] = [member.children + root for member, root in zip(members, roots, strict=False)]
        for name in ("child_start", "category_start"):
            offsets = _starts([start[-1] for start in arrays[name]])
            arrays[name] = [start[:-1] + offset for start, offset in zip(arrays[name], offsets, strict=False)]
            arrays[name].append(offsets[-1:])
        return cls(about, Nodes(*map(np.concatenate, arrays.values())), roots, importance)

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

    def member(self, index: int) -> Tree:
        """An ordinary tree, counted from 0. Its counts are those of its bootstrap sample."""
        about = replace(self.about, algorithm="cart", scores=TreeScores(), warnings=[])
        return Tree(about, self.member_nodes(index), no_candidates(len(self.classes)))

    def member_nodes(self, index: int) -> Nodes:
        nodes, (first, end) = self.nodes, self.roots[index : index + 2]
        child_start, category_start = nodes.child_start[first : end + 1], nodes.category_start[first : end + 1]
        listed = slice(category_start[0], category_start[-1])
        return Nodes(*(array[first:end] for array in nodes))._replace(
            child_start=child_start - child_start[0],
            children=nodes.children[child_start[0] : child_start[-1]] - first,
            category_start=category_start - category_start[0],
            category_code=nodes.category_code[listed],
            category_branch=nodes.category_branch[listed],
        )


def validated_forest(about: About, members: Sequence[Nodes], importance: dict[str, float]) -> Forest:
    """The forest, or `InvalidTree` with the `cause`."""
    require(about.algorithm == "forest" and len(members), "it has no members")
    for member in members:
        validate(Tree(about, member, no_candidates(len(about.target.categories))))
        require(np.diff(member.child_start) == 2 * (member.test != LEAF), "a member is not binary")
        require(not member.blended_counts.size and (member.missing_branch != BLEND).all(), "a member blends rows")
    require(importance.keys() <= {column.name for column in about.columns}, "its importance names no column")
    require([0 <= share <= 1 for share in importance.values()], "its importance is out of range")
    return Forest.of(about, members, importance)


def _starts(lengths: Sequence[int]) -> Ints:
    return np.cumsum([0, *lengths], dtype=np.int32)
