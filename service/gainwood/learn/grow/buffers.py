"""One thread's arrays. They are made at their largest size, but a page costs nothing until it is written."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats, Records
from gainwood.learn.index.histograms import SORT_STACK
from gainwood.learn.state import (
    BRANCH_SHELF,
    CANDIDATE,
    CANDIDATE_SHELF,
    CATEGORY_SHELF,
    DRAFT,
    NODE,
    NODE_SHELF,
    PENDING_SHELF,
    SPILL_SHELF,
    SPLIT,
    WAITING_SHELF,
    Bench,
    Data,
    Scratch,
    Shelves,
)
from gainwood.tree.candidates import MOST_CATEGORIES, MOST_FEATURES, MOST_NODES
from gainwood.tree.impurity import N_FIGURES

_ARRAYS_OF_SHELF = {
    PENDING_SHELF: ("pending",),
    WAITING_SHELF: ("waiting",),
    NODE_SHELF: ("drafts", "class_counts", "blended_counts"),
    CATEGORY_SHELF: ("categories",),
    CANDIDATE_SHELF: ("candidates", "figures"),
    BRANCH_SHELF: ("branches",),
    SPILL_SHELF: ("spill", "spill_held"),
}
_FIRST_SUMS = 96_000  # On a shelf, until it is enlarged. From 4 MiB on, numpy would take memory in huge pages.
_BLOCK_SUMS = 2**17  # Room for the blocks of the longest list there can be.


class Workshop:
    def __init__(self, data: Data, n_classes: int, blends: bool, thread: int) -> None:
        n_rows, width, n_bins = data.lists.shape[1], n_classes or 2, data.features["n_bins"] + 1
        all_bins, most_bins = int(n_bins.sum()), int(n_bins.max(initial=2))
        most_cells, regression = min(most_bins * width, n_rows) + 1, not n_classes
        self.bench = Bench(
            node=np.zeros(1, NODE),
            totals=np.zeros(width),
            weight=data.weight,
            fraction=np.empty(n_rows * blends),
            moment=np.empty(n_rows * regression),
            splits=np.zeros(len(data.features), SPLIT),
            table=np.zeros((all_bins, width)),
            present=np.empty(all_bins, np.int32),
            seen=np.zeros(all_bins, np.uint8),
            side=np.zeros(all_bins, np.int32),
            branches=np.zeros((most_bins, width)),
            blended=np.zeros(width),
            goes_right=np.zeros(n_rows // 64 + 1, np.int64),
            part=np.empty(n_rows, np.int32),
            part_start=np.empty(most_bins + 2, np.int64),
            guides=np.empty(most_bins, np.int64),
        )
        self.scratch = Scratch(
            buffer=np.empty(n_rows + 1, np.int64),
            cell_weight=np.empty(most_cells),
            cell_moment=np.empty(most_cells * regression),
            keys=np.empty(most_bins),
            order=np.empty(most_bins, np.int32),
            cursor=np.empty(most_bins + SORT_STACK, np.int64),
            sums=np.zeros((3, width)),
            blocks=np.empty(_BLOCK_SUMS + 8 * width),
        )
        listing = 2 * most_bins + MOST_FEATURES * (min(most_bins, MOST_CATEGORIES) + 1)
        # The most that one node puts on each shelf.
        self._margins = np.array([most_bins, 1, 1, listing, MOST_FEATURES, listing, 0])
        n_nodes = min(2 * n_rows, _FIRST_SUMS // width)
        n_candidates = min(n_nodes * len(data.features), _FIRST_SUMS // width)
        sizes = self._margins + np.array([64, MOST_NODES, n_nodes, 4 * n_candidates, n_candidates, 2 * n_candidates, 0])
        self.shelves = Shelves(
            thread=thread,
            used=np.zeros(len(sizes), np.int64),
            limit=sizes - self._margins,
            pending=np.empty(sizes[PENDING_SHELF], NODE),
            waiting=np.empty(sizes[WAITING_SHELF], NODE),
            drafts=np.empty(sizes[NODE_SHELF], DRAFT),
            class_counts=np.empty((sizes[NODE_SHELF], n_classes)),
            blended_counts=np.empty((sizes[NODE_SHELF], n_classes * blends)),
            categories=np.empty((sizes[CATEGORY_SHELF], 2), np.int32),
            candidates=np.empty(sizes[CANDIDATE_SHELF], CANDIDATE),
            figures=np.empty((sizes[CANDIDATE_SHELF], N_FIGURES)),
            branches=np.empty((sizes[BRANCH_SHELF], width)),
            spill=np.empty((len(data.lists), 0), np.int64),
            spill_held=np.empty(0),
        )

    def start(self, weight: Floats) -> None:
        """Clear the shelves for another tree. Blending changes weights, so then each thread has its own."""
        self.shelves.used[:] = 0
        self.bench.fraction[:] = 1.0
        self.bench = self.bench._replace(weight=weight.copy() if len(self.bench.fraction) else weight)

    @property
    def pending(self) -> Records:
        return self.shelves.pending[: self.shelves.used[PENDING_SHELF]]

    @property
    def n_rows_left(self) -> int:
        shelves = self.pending, self.filled(WAITING_SHELF, "waiting")
        return sum(int((nodes["stop"] - nodes["start"]).sum()) for nodes in shelves)

    def queue(self, nodes: Records) -> None:
        """Make these the pending nodes. Other threads may now move the rows that the bins had summed."""
        self.bench.splits["tallied_stop"] = 0
        self.shelves.used[PENDING_SHELF] = len(nodes)
        self.make_room()
        self.pending.view(np.uint8)[:] = nodes.view(np.uint8)

    def take_waiting(self) -> Records:
        waiting = self.filled(WAITING_SHELF, "waiting")
        self.shelves.used[WAITING_SHELF] = 0
        return waiting

    def filled(self, shelf: int, name: str) -> NDArray[Any]:
        return getattr(self.shelves, name)[: self.shelves.used[shelf]]  # type: ignore[no-any-return]

    def make_room(self) -> list[int]:
        """Returns the shelves that were full."""
        used, limit = self.shelves.used, self.shelves.limit
        full: list[int] = (used > limit).nonzero()[0].tolist()
        for shelf in full:
            limit[shelf] = 2 * used[shelf]
            size = int(limit[shelf] + self._margins[shelf])
            larger: dict[str, Any] = {
                name: _enlarged(getattr(self.shelves, name), size, name == "spill") for name in _ARRAYS_OF_SHELF[shelf]
            }
            self.shelves = self.shelves._replace(**larger)
        return full


def end_to_end(parts: list[NDArray[Any]]) -> NDArray[Any]:
    """A copy, made byte by byte: numpy copies records field by field."""
    return np.concatenate([part.view(np.uint8) for part in parts]).view(parts[0].dtype)


def _enlarged(array: NDArray[Any], size: int, sideways: bool) -> NDArray[Any]:
    larger = np.empty((len(array), size) if sideways else (size, *array.shape[1:]), array.dtype)
    if sideways:
        larger[:, : array.shape[1]] = array
    else:
        larger[: len(array)].view(np.uint8)[:] = array.view(np.uint8)  # numpy copies records field by field.
    return larger
