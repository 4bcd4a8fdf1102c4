"""One thread's arrays. They are made at their largest size, but a page costs nothing until it is written."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.kernels import Floats, Records, records
from gainwood.learn.index.histograms import SORT_STACK
from gainwood.learn.index.short_lists import LARGE_NODE
from gainwood.learn.state import (
    BRANCHES,
    CANDIDATES,
    DRAFTS,
    GROUPS,
    PENDING,
    SPILL,
    WAITING,
    Candidate,
    Data,
    Draft,
    Node,
    NodeState,
    OutputBuffers,
    Scratch,
    Split,
)
from gainwood.learn.sums import all_classes
from gainwood.tree.candidates import MOST_CATEGORIES, MOST_FEATURES, MOST_NODES
from gainwood.tree.figures import N_FIGURES

_ARRAYS_OF_BUFFER = {
    PENDING: ("pending",),
    WAITING: ("waiting",),
    DRAFTS: ("drafts", "class_counts", "blended_counts"),
    GROUPS: ("categories",),
    CANDIDATES: ("candidates", "figures"),
    BRANCHES: ("branches",),
    SPILL: ("spill", "spill_held"),
}
_FIRST_SUMS = 96_000  # In a buffer, until it is enlarged. From 4 MiB on, numpy would take memory in huge pages.
_BLOCK_SUMS = 2**17  # Room for the blocks of the longest list there can be.


class ThreadBuffers:
    def __init__(self, data: Data, n_classes: int, blends: bool, thread: int) -> None:
        n_rows, width, n_bins = data.lists.shape[1], n_classes or 2, data.features["n_bins"] + 1
        all_bins, most_bins = int(n_bins.sum()), int(n_bins.max(initial=2))
        most_cells, regression = min(most_bins * width, n_rows) + 1, not n_classes
        self.state = NodeState(
            node=records(Node, 1),
            totals=np.zeros(width),
            classes=all_classes(width),
            weight=data.weight,
            fraction=np.empty(n_rows * blends),
            moment=np.empty(n_rows * regression),
            splits=records(Split, len(data.features)),
            table=np.zeros((all_bins, width)),
            present=np.empty(all_bins, np.int32),
            seen=np.zeros(all_bins, np.uint8),
            side=np.zeros(all_bins, np.int32),
            short_lists=np.empty((len(data.bins), LARGE_NODE), np.int64),
            branches=np.zeros((most_bins, width)),
            blended=np.zeros(width),
            goes_right=np.zeros(n_rows // 64 + 1, np.int64),
            part=np.empty(n_rows, np.int32),
            part_start=np.empty(most_bins + 2, np.int64),
            planned=np.empty(most_bins, np.int64),
        )
        self.scratch = Scratch(
            buffer=np.empty(n_rows + 1, np.int64),
            cell_weight=np.empty(most_cells),
            cell_moment=np.empty(most_cells * (width == 2)),
            keys=np.empty(most_bins + 1),
            order=np.empty(most_bins, np.int32),
            cursor=np.empty(most_bins + SORT_STACK, np.int64),
            sums=np.zeros((3, width)),
            branches=np.empty(most_bins * width),
            offered=np.empty(len(data.features) + 1, np.int64),
            four=np.empty(4, np.int64),
            blocks=np.empty(_BLOCK_SUMS + 8 * width),
        )
        most_candidates = MOST_FEATURES + 1  # With the one that a given test displaces.
        listing = 2 * most_bins + most_candidates * (min(most_bins, MOST_CATEGORIES) + 1)
        # The most that one node puts in each buffer.
        self._margins = np.array([most_bins, 1, 1, listing, most_candidates, listing, 0])
        n_nodes = min(2 * n_rows * max(len(data.bags), 1), _FIRST_SUMS // width)
        n_candidates = min(n_nodes * len(data.features), _FIRST_SUMS // width)
        room = [64 + len(data.bags), MOST_NODES, n_nodes, 4 * n_candidates, n_candidates, 2 * n_candidates, 0]
        sizes = self._margins + np.array(room)
        self.output = OutputBuffers(
            thread=thread,
            used=np.zeros(len(sizes), np.int64),
            limit=sizes - self._margins,
            pending=records(Node, sizes[PENDING], np.empty),
            waiting=records(Node, sizes[WAITING], np.empty),
            drafts=records(Draft, sizes[DRAFTS], np.empty),
            class_counts=np.empty((sizes[DRAFTS], n_classes)),
            blended_counts=np.empty((sizes[DRAFTS], n_classes * blends)),
            categories=np.empty((sizes[GROUPS], 2), np.int32),
            candidates=records(Candidate, sizes[CANDIDATES], np.empty),
            figures=np.empty((sizes[CANDIDATES], N_FIGURES)),
            branches=np.empty((sizes[BRANCHES], width)),
            spill=np.empty((len(data.lists), 0), np.int64),
            spill_held=np.empty(0),
        )

    def start(self, weight: Floats) -> None:
        """Clear the buffers for another tree. Blending changes weights, so then each thread has its own."""
        self.output.used[:] = 0
        self.state.fraction[:] = 1.0
        self.state = self.state._replace(weight=weight.copy() if len(self.state.fraction) else weight)

    @property
    def pending(self) -> Records[Node]:
        return self.output.pending[: self.output.used[PENDING]]

    @property
    def n_rows_left(self) -> int:
        return sum(
            int((nodes["stop"] - nodes["start"]).sum()) for nodes in (self.pending, self.filled(WAITING, "waiting"))
        )

    def queue(self, nodes: NDArray[Any]) -> None:
        """Make these the pending nodes. Other threads may now move the rows that the bins had summed."""
        self.state.splits["counted_stop"] = 0
        self.output.used[PENDING] = len(nodes)
        self.make_room()
        self.pending.view(np.uint8)[:] = nodes.view(np.uint8)

    def take_waiting(self) -> NDArray[Any]:
        waiting = self.filled(WAITING, "waiting")
        self.output.used[WAITING] = 0
        return waiting

    def filled(self, buffer: int, name: str) -> Records[Any]:
        return getattr(self.output, name)[: self.output.used[buffer]]  # type: ignore[no-any-return]

    def make_room(self) -> list[int]:
        """Returns the buffers that were full."""
        used, limit = self.output.used, self.output.limit
        full: list[int] = (used > limit).nonzero()[0].tolist()
        for buffer in full:
            limit[buffer] = used[buffer] * (8 if buffer == BRANCHES else 2)  # Slow to copy, and bounded by candidates.
            size = int(limit[buffer] + self._margins[buffer])
            larger: dict[str, Any] = {
                name: _enlarged(getattr(self.output, name), size, name == "spill") for name in _ARRAYS_OF_BUFFER[buffer]
            }
            self.output = self.output._replace(**larger)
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
