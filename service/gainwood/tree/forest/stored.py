"""A forest as bytes, and back. Links, counts and answers that follow from the rest are left out."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood import packing
from gainwood.errors import InvalidTree
from gainwood.kernels import Flags, Ints
from gainwood.tree.forest.model import Forest, SingleLeaf, validated_forest
from gainwood.tree.model import About, Tree
from gainwood.tree.nodes import CATEGORIES, LEAF, STOP, Nodes, add_up
from gainwood.tree.stored import FORMAT_VERSION, pack_tree, unpack_tree
from gainwood.tree.validate import require

Arrays = dict[str, NDArray[Any]]

_MAGIC = b"GWFOREST"
_AT_LEAVES = {"feature": -1, "threshold": 0.0, "missing_branch": STOP, "unseen_branch": STOP}


@dataclass(frozen=True)
class _Header:
    about: About
    importance: dict[str, float]
    single_leaf: SingleLeaf | None = None


def pack_model(model: Tree | Forest) -> Iterator[packing.Buffer]:
    return pack_tree(model) if isinstance(model, Tree) else pack_forest(model)


def unpack_model(data: packing.Buffer) -> Tree | Forest:
    return unpack_forest(data) if data[: len(_MAGIC)] == _MAGIC else unpack_tree(data)


def pack_forest(forest: Forest) -> Iterator[packing.Buffer]:
    nodes, inner = forest.nodes, forest.nodes.test != LEAF
    arrays: Arrays = {f"inner.{name}": getattr(nodes, name)[inner] for name in _AT_LEAVES}
    arrays |= {name: getattr(nodes, name) for name in ("test", "category_code", "category_branch", "mean", "variance")}
    arrays["n_listed"] = np.diff(nodes.category_start)[nodes.test == CATEGORIES]
    arrays["leaf_counts"] = nodes.class_counts[~inner] if forest.classes else nodes.weight[~inner, None]
    # Sums of fractional weights may round another way, and `monotonic` moves answers. Such an array is kept whole.
    for name, derived in _derive(arrays, len(forest.classes))[0]._asdict().items():
        if not np.array_equal(derived, getattr(nodes, name)):
            arrays[name] = getattr(nodes, name)
    header = _Header(forest.about, forest.importance, forest.single_leaf)
    return packing.pack(_MAGIC, FORMAT_VERSION, header, arrays, compress=True)


def unpack_forest(data: packing.Buffer) -> Forest:
    header, arrays = packing.unpack(data, _MAGIC, FORMAT_VERSION, _Header)
    try:
        nodes, roots = _derive(arrays, len(header.about.target.categories))
        nodes = nodes._replace(**{name: arrays[name] for name in Nodes._fields if name in arrays})
        members = Forest(header.about, nodes, roots, {}).members
        return validated_forest(header.about, members, header.importance, header.single_leaf)
    except InvalidTree as error:
        raise packing.damaged(error.facts["cause"]) from error
    except (LookupError, ValueError, TypeError) as error:
        raise packing.damaged(f"its arrays do not fit together ({error})") from error


def _derive(arrays: Arrays, n_classes: int) -> tuple[Nodes, Ints]:
    """The nodes and the roots."""
    test = arrays["test"]
    inner, n_nodes = test != LEAF, len(test)
    roots, children = _links(inner)
    tests = {}
    for name, at_leaf in _AT_LEAVES.items():
        tests[name] = np.full(n_nodes, at_leaf, arrays[f"inner.{name}"].dtype)
        tests[name][inner] = arrays[f"inner.{name}"]
    n_listed = np.zeros(n_nodes + 1, np.int32)
    n_listed[1:][test == CATEGORIES] = arrays["n_listed"]
    # Every root hangs from an extra node 0, so that one pass adds up all members.
    parent = np.zeros(n_nodes + 1, np.int32)
    parent[children + 1] = np.flatnonzero(inner).repeat(2) + 1
    counts = np.zeros((n_classes or 1, n_nodes + 1))
    counts[:, 1:][:, ~inner] = arrays["leaf_counts"].T
    for of_class in counts:
        add_up(parent, of_class)
    class_counts, weight = counts[:n_classes, 1:].T.copy(), counts[:, 1:].sum(axis=0)
    require(weight > 0, "a node has no rows")
    return Nodes(
        test=test,
        **tests,
        empty_branches=np.zeros(n_nodes, np.int32),
        child_start=np.cumsum(np.r_[0, 2 * inner], dtype=np.int32),
        children=children,
        category_start=np.cumsum(n_listed, dtype=np.int32),
        category_code=arrays["category_code"],
        category_branch=arrays["category_branch"],
        weight=weight,
        class_counts=class_counts,
        blended_counts=np.empty((0, n_classes)),
        mean=arrays["mean"],
        variance=arrays["variance"],
        answer=class_counts / weight[:, None] if n_classes else arrays["mean"].reshape(-1, 1),
    ), roots


def _links(inner: Flags) -> tuple[Ints, Ints]:
    """The roots and the children of binary trees that are laid end to end in preorder.

    `unread` rises after a split and falls after a leaf. A split's second child is the next node that has the same:

        node    split split leaf leaf leaf | leaf
        unread  0     1     2    1    0    | -1
    """
    unread = np.cumsum(np.r_[0, np.where(inner, 1, -1)], dtype=np.int32)
    order = np.argsort(unread, kind="stable").astype(np.int32)
    roots = np.flatnonzero(np.r_[1, np.diff(np.minimum.accumulate(unread))]).astype(np.int32)
    require(roots[-1] == len(inner), "a member is cut short")
    following = np.zeros_like(order)
    following[order[:-1]] = order[1:]
    splits = np.flatnonzero(inner).astype(np.int32)
    return roots, np.column_stack([splits + 1, following[splits]]).ravel()
