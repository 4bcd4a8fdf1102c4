"""Runs the growing kernel: threads share each large node's features, and then take a subtree each."""

from collections.abc import Callable
from dataclasses import dataclass
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import TreeTooLarge
from gainwood.kernels import Longs, Records
from gainwood.learn.grow.buffers import ThreadBuffers, end_to_end
from gainwood.learn.grow.loop import ALL_STEPS, DIVIDE, OPEN, PARTITION, SEARCH, grow
from gainwood.learn.grow.node_plan import REGROW, NodePlan
from gainwood.learn.state import CANDIDATES, DRAFTS, Data, Node, Rules, Scoring, Work
from gainwood.threads import share_out
from gainwood.tree.candidates import MOST_NODES
from gainwood.tree.nodes import LEAF

_CELLS_WORTH_A_THREAD = 20_000  # As a subtree.
_CELLS_WORTH_SHARING = 200_000  # As a part of one node. For fewer, waking a thread costs more than it saves.
_SUBTREES_FOR_A_THREAD = 2
_BATCHES_FOR_A_THREAD = 4
_FEWEST_ROWS_TO_WAIT = 8


@dataclass
class Growth:
    """One tree's growth."""

    rules: Rules
    scoring: Scoring
    data: Data
    plan: NodePlan
    per_thread: list[ThreadBuffers]
    max_nodes: int
    progress: Callable[[float], None] | None
    rows_done: int = 0

    def run(self, root: Records[Node]) -> None:
        """Only the heaviest splits keep their candidates. So small nodes wait until it is known which those are."""
        first = self.per_thread[0]
        first.queue(root)
        while len(self.per_thread) > 1 and self._bring_forward_large_node(first):
            self._grow_together(first)
        may_wait = self.rules.candidate_floor == 0.0 and not len(first.state.fraction)  # The spill is a stack.
        if len(self.per_thread) == 1 and not may_wait:
            self._grow_pending(first)
            return
        subtrees: NDArray[Any] = first.pending.copy()
        least_rows = may_wait * 4 * int(root[0].stop) // MOST_NODES
        while True:
            self.rules.least_rows = least_rows if least_rows >= _FEWEST_ROWS_TO_WAIT else 0
            self._grow_apart(subtrees)
            subtrees = end_to_end([own.take_waiting() for own in self.per_thread])
            if not len(subtrees):
                return
            n_splits = self._raise_candidate_floor(self.per_thread)
            least_rows = int(0.8 * least_rows * n_splits / MOST_NODES) if n_splits < MOST_NODES else 0

    def _grow_apart(self, subtrees: NDArray[Any]) -> None:
        def grow_batch(thread: int, batch: Longs) -> None:
            self.per_thread[thread].queue(subtrees.take(batch))
            self._grow_pending(self.per_thread[thread])

        threads = len(self.per_thread)
        n_batches = min(len(subtrees), _BATCHES_FOR_A_THREAD * threads if threads > 1 else 1)
        if n_batches < len(subtrees) // 4:  # Neighbours share cache lines.
            batches = np.array_split(np.arange(len(subtrees)), n_batches)
        else:
            sizes = subtrees["stop"] - subtrees["start"] + subtrees["missing_stop"] - subtrees["missing_start"]
            largest_first = np.argsort(-sizes, kind="stable")
            batches = [largest_first[batch::n_batches] for batch in range(n_batches)]
        share_out(grow_batch, batches, threads)

    def _grow_pending(self, own: ThreadBuffers) -> None:
        while len(own.pending):
            before = own.n_rows_left if self.progress else 0
            self._step(own, ALL_STEPS)
            self._pause(own)
            if self.progress:
                self.rows_done += before - own.n_rows_left
                self.progress(self.rows_done / self.data.lists.shape[1])

    def _bring_forward_large_node(self, own: ThreadBuffers) -> bool:
        """Put next the latest pending node that is too large a part of the work to leave to one thread."""
        pending = own.pending
        sizes = (pending["stop"] - pending["start"]) * (pending["missing_start"] == pending["missing_stop"])
        too_much = sizes > sizes.sum() / (_SUBTREES_FOR_A_THREAD * len(self.per_thread))
        large = (too_much & (sizes * len(self.data.features) > _CELLS_WORTH_A_THREAD)).nonzero()[0]
        if len(large):
            pending[[large[-1], -1]] = pending[[-1, large[-1]]]
        return bool(len(large))

    def _grow_together(self, own: ThreadBuffers) -> None:
        self._pause(own)
        node = own.state.node[0]
        if not self._step(own, OPEN):
            return
        threads, n_rows = len(self.per_thread), int(node.stop - node.start)

        def in_ranges(step: int, first: int, end: int) -> None:
            n_ranges = min(n_rows * (end - first) // (_CELLS_WORTH_SHARING * threads), _BATCHES_FOR_A_THREAD) * threads
            width = max(-((first - end) // max(n_ranges, 1)), 1)

            def work_range(thread: int, start: int) -> None:
                scratch = self.per_thread[thread].scratch
                grow(self._work(own)._replace(scratch=scratch, share=(start, start + width)), step)

            share_out(work_range, range(first, end, width), threads)

        if node.action == REGROW or node.recorded:
            in_ranges(SEARCH, 0, len(self.data.features))
        else:
            self._step(own, SEARCH)
        if self._step(own, DIVIDE):
            in_ranges(PARTITION, 1, int(node.n_lists))

    def _step(self, own: ThreadBuffers, steps: int) -> bool:
        return grow(self._work(own), steps)

    def _work(self, own: ThreadBuffers) -> Work:
        scoring = self.scoring._replace(classes=own.state.classes)
        return Work(self.rules, scoring, self.data, own.state, own.scratch, own.output, self.plan)

    def _pause(self, own: ThreadBuffers) -> None:
        if sum(other.output.used[DRAFTS] for other in self.per_thread) > self.max_nodes:
            raise TreeTooLarge(
                f"The tree grew past {self.max_nodes:,} nodes. Limit it with max_depth or min_leaf_count, or "
                "leave out columns with very many values."
            )
        if CANDIDATES in own.make_room():
            self._raise_candidate_floor([own])

    def _raise_candidate_floor(self, per_thread: list[ThreadBuffers]) -> int:
        """Nodes lighter than enough others will not keep their candidates. Returns the number of splits so far."""
        drafts = [own.filled(DRAFTS, "drafts") for own in per_thread]
        weights = np.concatenate([own["weight"][own["test"] != LEAF] for own in drafts])
        if len(weights) >= MOST_NODES:
            self.rules.candidate_floor = max(
                self.rules.candidate_floor, np.partition(weights, -MOST_NODES)[-MOST_NODES]
            )
        return len(weights)
