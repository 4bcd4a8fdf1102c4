"""Compile the kernels, or load them from numba's cache, before a request has to wait for them."""

import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

import numpy as np
from filelock import lock_descriptor
from numba.core import event

from gainwood.explain.drift import count_rows, drift, no_counts
from gainwood.explain.rows.shapley import Attribution
from gainwood.logs import announce
from gainwood.tables.spec import Column
from gainwood.tables.table import Table
from gainwood.tree.candidates import no_candidates
from gainwood.tree.model import About, Tree
from gainwood.tree.nodes import BLEND, LEAF, STOP, THRESHOLD, Nodes
from gainwood.tree.predict import predict
from gainwood.tree.stored import pack_tree, unpack_tree


def _predict(tree: Tree, rows: Table) -> object:
    return predict(tree, rows).labels(), predict(tree, rows.take(np.arange(1)))


def _describe(tree: Tree, _: Table) -> object:
    return tree.depth, tree.subtree_sizes, tree.importance


def _attribute(tree: Tree, rows: Table) -> object:
    return Attribution(tree).contributions(rows, predict(tree, rows).decisions)


def _count(tree: Tree, rows: Table) -> object:
    counts = no_counts(tree)
    count_rows(predict(tree, rows).node_ids, rows.numbers, rows.codes, counts)
    return drift(tree, "", counts)


# Every kernel that answers requests must be reached by one of these, given a small tree and rows for it.
SERVING: tuple[Callable[[Tree, Table], object], ...] = (_predict, _describe, _attribute, _count)


def warm_serving() -> None:
    _under_lock(_use_serving_kernels, "prediction")


def warm_training() -> None:
    from gainwood.learn.warm import compile_kernels  # A serving process does without the learner.

    _under_lock(compile_kernels, "training")


class _Announcer(event.Listener):  # type: ignore[misc]
    def __init__(self, purpose: str) -> None:
        self._message = f"Compiling the {purpose} kernels. This happens once, and takes up to a minute."

    def on_start(self, _: object) -> None:
        if self._message:
            announce(self._message)
            self._message = ""

    def on_end(self, _: object) -> None:
        """Only the start is worth a word."""


def _under_lock(warm: Callable[[], object], purpose: str) -> None:
    """One process compiles while the others wait for its cache. The lock is on a source file, as the cache is."""
    with Path(inspect.getfile(warm)).open() as lock, event.install_listener("numba:compile", _Announcer(purpose)):
        with suppress(OSError):  # A file system without locks only costs time.
            lock_descriptor(lock.fileno())
        warm()


def _use_serving_kernels() -> None:
    tree = unpack_tree(bytearray().join(pack_tree(_stump())))
    rows = Table.of(tree.columns, [np.array([0.0, 1.0, np.nan])], 3)
    for use in SERVING:
        use(tree, rows)


def _stump() -> Tree:
    """x <= 0.5 is a, and the rest is b."""

    def ints(*values: int) -> np.ndarray[tuple[int], np.dtype[np.int32]]:
        return np.array(values, np.int32)

    counts = np.array([[1.0, 1.0], [1.0, 0.0], [0.0, 1.0]])
    nodes = Nodes(
        test=np.array([THRESHOLD, LEAF, LEAF], np.uint8),
        feature=ints(0, -1, -1),
        threshold=np.array([0.5, 0.0, 0.0]),
        missing_branch=ints(BLEND, STOP, STOP),
        unseen_branch=ints(STOP, STOP, STOP),
        empty_branches=ints(0, 0, 0),
        child_start=ints(0, 2, 2, 2),
        children=ints(1, 2),
        category_start=ints(0, 0, 0, 0),
        category_code=ints(),
        category_branch=ints(),
        weight=counts.sum(axis=1),
        class_counts=counts,
        blended_counts=np.empty((0, 2)),
        mean=np.empty(0),
        variance=np.empty(0),
        answer=counts / counts.sum(axis=1, keepdims=True),
    )
    x, y = Column("x", "numeric", minimum=0.0, maximum=1.0), Column("y", "categorical", ("a", "b"))
    return Tree(About("c4.5", y, (x,)), nodes, no_candidates(2))
