"""Cross-validation: each method is grown on all rows, and its pruning path scored on the folds."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property
from typing import Literal, TypeVar

import numpy as np

from gainwood.errors import TreeTooLarge
from gainwood.kernels import Floats, Longs
from gainwood.learn.grow.grower import Grower, RefusedTest
from gainwood.learn.prune.levels import gone_at
from gainwood.learn.prune.path import Path, first_gone, leaf_counts, levels, path_of
from gainwood.learn.sample import Sample
from gainwood.learn.select.distil import distil
from gainwood.learn.select.folds import Folds
from gainwood.learn.select.forest_comparison import ForestFold, HeldOut, forest_fold
from gainwood.learn.select.method import Grown, Method, Progress, build
from gainwood.learn.select.path_losses import N_LOSSES, row_losses
from gainwood.learn.select.spans import Arrivals
from gainwood.learn.select.subsample import Subsamples
from gainwood.threads import share_out
from gainwood.tree.nodes import Nodes

_FEWEST_CELLS_FOR_A_GROWER_EACH = 6_000  # With fewer, threads mostly wait for the interpreter.
_MOST_CELLS_FOR_A_GROWER_EACH = 1_000_000

_Result = TypeVar("_Result")
_Rows = Literal["all", "fold", "sample"]


@dataclass(eq=False)
class Trial:
    method: Method
    grown: Grown
    path: Path
    learnt_from: _Rows = "all"  # Which rows `grown` has seen.
    fold_losses: dict[int, Floats] = field(default_factory=dict)  # Each (n_shrinkages, n_steps, N_LOSSES).
    fold_trees: dict[int, tuple[Grown, Floats]] = field(default_factory=dict)  # With levels, if needed again.
    fold_forests: dict[int, ForestFold] = field(default_factory=dict)  # Those that it was distilled from.

    def held_out(self, but: int | None = None) -> Floats:
        """The losses over the folds so far, or over all but one."""
        return sum((self.fold_losses[fold] for fold in sorted(self.fold_losses) if fold != but), np.zeros(N_LOSSES))

    @cached_property
    def leaf_counts(self) -> Floats:
        return leaf_counts(self.grown.nodes, first_gone(self.path.level, self.path.values), len(self.path.values))

    def cut(self, step: int) -> Grown:
        return self.grown.without(gone_at(self.path.level, self.path.values[step]))


class Trials:
    """Small tables give each thread its own trees to grow. Large ones have one set of lists, which threads share."""

    def __init__(self, sample: Sample, folds: Folds | None, threads: int, max_nodes: int, progress: Progress) -> None:
        self.sample, self._folds, self._progress = sample, folds, progress
        self.threads, self.max_nodes = threads, max_nodes
        self._growers = self._make_growers(threads, max_nodes)
        self.n_planned, self._n_done = 1, 0.0

    @property
    def grower(self) -> Grower:
        return self._growers[0]

    @property
    def folds(self) -> Folds:
        assert self._folds is not None
        return self._folds

    def split(self, fold: int) -> tuple[Floats, Floats]:
        """As the folds do. The first is asked for again and again."""
        return self.folds.split(fold) if fold else self._first_split

    def allowed(self, methods: Sequence[Method]) -> list[Method]:
        """Those that can make their forced test on all rows."""

        def tried(thread: int, method: Method) -> Method:
            if method.first_test:
                self._growers[thread].grow(replace(method.growth, max_depth=1), plan=method.first_test)
            return method

        return self._each(tried, methods)

    def start(self, methods: Sequence[Method]) -> list[Trial]:
        """Each method's tree on all rows."""

        def start(thread: int, method: Method) -> Trial:
            return _trial(method, *self._grow(thread, method, None, alone=len(methods) == 1))

        return self._each(start, methods)

    def start_on_a_fold(self, methods: Sequence[Method]) -> list[Trial]:
        """Each method's tree on the first fold, scored. It stands in for that on all rows until it is `completed`."""

        def start(thread: int, method: Method) -> Trial:
            grown, level, forest = self._grow_fold(thread, method, *self.split(0), alone=len(methods) == 1)
            trial = _trial(method, grown, level, "fold")
            self._record(trial, 0, self.split(0)[1], grown, level, forest)
            return trial

        return self._each(start, methods)

    def on_sample(self, methods: Sequence[Method], training: Sample, held_out: Sample) -> list[Trial]:
        """Each method's tree on some of the rows, scored on others as if those were its one fold."""
        own = Trials(training, self.folds, self.threads, self.max_nodes, lambda _: self.advance(0.0))

        def start(thread: int, method: Method) -> Trial:
            grown, level = own._grow_freely(thread, method, training.weight, self.sample.total_weight)
            trial = _trial(method, grown, level, "sample")
            trial.fold_losses[0] = self._losses(trial, grown, level, held_out, held_out.weight)
            return trial

        return own._each(start, methods)

    def completed(self, trial: Trial) -> Trial:
        """The same method on all rows, with the folds' trees so far scored along its path."""
        if trial.learnt_from == "all":
            return trial
        (whole,) = self.start([trial.method])
        for fold, (grown, level) in trial.fold_trees.items():
            self._record(whole, fold, self.split(fold)[1], grown, level, trial.fold_forests.get(fold))
        whole.fold_trees |= trial.fold_trees
        return whole

    def halved(self, trial: Trial) -> Trial:
        """As if the halves of the first fold were two folds."""
        halves = Subsamples(self.folds, self.split(0)[1]).halves()
        losses = (self._losses(trial, *trial.fold_trees[0], half, half.weight) for half in halves)
        return replace(trial, fold_losses=dict(enumerate(losses)))

    def validate(self, trials: Sequence[Trial], n_folds: int) -> None:
        """Score these trials on the first folds, as far as that is not done yet."""

        def validate(thread: int, job: tuple[Trial, int]) -> None:
            (trial, fold), (training, tested) = job, self.split(job[1])
            result = self._grow_fold(thread, trial.method, training, tested, alone=n_distilled == 1)
            self._record(trial, fold, tested, *result)

        jobs = [(trial, fold) for trial in reversed(trials) for fold in range(n_folds) if fold not in trial.fold_losses]
        n_distilled = sum(trial.method.distilled for trial, _ in jobs)  # Beside one, the others take next to no time.
        share_out(validate, jobs, len(self._growers))

    def validate_forest(self, method: Method, tree_count: int, folds: range) -> list[ForestFold]:
        def validate(_thread: int, fold: int) -> ForestFold:
            (training, tested), threads = self.split(fold), self.threads if len(folds) == 1 else self.grower.threads
            return forest_fold(method, tree_count, self.folds, training, self.sample, tested, threads, self.max_nodes)

        return share_out(validate, folds, len(self._growers))

    def restarted_at(self, trial: Trial, step: int) -> Trial:
        """A distilled tree's path is priced on made-up rows. From its cut on, it gets one that `/prune` can follow."""
        method, grown = trial.method, trial.cut(step)
        restarted = Trial(method, grown, path_of(self._levels(method, grown), method.path_method, 0.0))
        for fold, (grown, level) in trial.fold_trees.items():
            cut, tested = grown.without(gone_at(level, trial.path.typical[step])), self.split(fold)[1]
            restarted.fold_losses[fold] = self._losses(restarted, cut, self._levels(method, cut), self.sample, tested)
        return restarted

    def advance(self, n_trees: float) -> None:
        self._n_done += n_trees
        self._report(0.0)

    def _make_growers(self, threads: int, max_nodes: int) -> list[Grower]:
        n_cells = self.sample.n_rows * len(self.sample.columns)
        apart = self._folds is not None and _FEWEST_CELLS_FOR_A_GROWER_EACH <= n_cells <= _MOST_CELLS_FOR_A_GROWER_EACH
        n_growers = threads if apart else 1
        return [Grower(self.sample, threads // n_growers, max_nodes) for _ in range(n_growers)]

    def _arrivals(self, nodes: Nodes, tested: Sample, weight: Floats, gone: Longs, n_steps: int) -> Arrivals:
        return Arrivals(nodes, tested, weight, gone, n_steps)

    @cached_property
    def _first_split(self) -> tuple[Floats, Floats]:
        return self.folds.split(0)

    def _each(self, work: Callable[[int, Method], _Result], methods: Sequence[Method]) -> list[_Result]:
        """A method whose tree is too large, or that refuses the forced test, is left out unless all are."""
        refusals: list[TreeTooLarge | RefusedTest] = []

        def attempt(thread: int, method: Method) -> _Result | None:
            try:
                return work(thread, method)
            except (TreeTooLarge, RefusedTest) as refusal:
                refusals.append(refusal)
                return None

        results = [result for result in share_out(attempt, methods, len(self._growers)) if result]
        if refusals and not results:
            raise refusals[0]
        return results

    def _record(
        self, trial: Trial, fold: int, tested: Floats, grown: Grown, level: Floats, forest: ForestFold | None
    ) -> None:
        if forest or trial.learnt_from != "all":
            trial.fold_trees[fold] = grown, level
        if forest:
            trial.fold_forests[fold] = forest
        trial.fold_losses[fold] = self._losses(trial, grown, level, self.sample, tested)

    def _losses(self, trial: Trial, grown: Grown, level: Floats, tested: Sample, weight: Floats) -> Floats:
        gone, n_steps = first_gone(level, trial.path.typical), len(trial.path.typical)
        arrivals = self._arrivals(grown.nodes, tested, weight, gone, n_steps)
        answers = (grown.answering(self.folds.weight_of(rows), tested).answer for rows in trial.method.shrinkages)
        return np.array([row_losses(arrivals, each, tested, n_steps) for each in answers])

    def _levels(self, method: Method, grown: Grown) -> Floats:
        return levels(grown.nodes, method.path_method, method.growth.criterion, self.sample.costs, grown.pinned)

    def _grow_fold(
        self, thread: int, method: Method, training: Floats, tested: Floats, *, alone: bool
    ) -> tuple[Grown, Floats, ForestFold | None]:
        held_out = HeldOut(self.sample, tested, self.grower.threads) if method.distilled else None
        grown, level = self._grow_freely(thread, method, training, self.sample.total_weight, alone, held_out)
        return grown, level, held_out.result() if held_out else None

    def _grow_freely(
        self,
        thread: int,
        method: Method,
        weight: Floats,
        total: float,
        alone: bool = False,
        held_out: HeldOut | None = None,
    ) -> tuple[Grown, Floats]:
        """On a part of rows that weigh `total` in all."""
        try:
            grown, level = self._grow(thread, method, weight, alone, held_out)
        except RefusedTest:  # This part lacks the rows for it, and so finds a test of its own.
            grown, level = self._grow(thread, replace(method, first_test=None), weight, alone, held_out)
        if method.path_method == "entropy_loss":  # It counts bits, of which a part has fewer.
            level = level * (total / grown.nodes.weight[0])
        return grown, level

    def _grow(
        self, thread: int, method: Method, weight: Floats | None, alone: bool, held_out: HeldOut | None = None
    ) -> tuple[Grown, Floats]:
        """A tree that is grown `alone` may use all threads."""
        grower = self._growers[thread]
        if method.distilled:
            weight = self.sample.weights_or_ones if weight is None else weight
            threads, on_members = self.threads if alone else grower.threads, held_out.add if held_out else None
            grown, level = distil(grower, method, self.folds, weight, threads, on_members)
        else:
            # Unless the cut leaves light splits, this one pass then gives the finished tree.
            final = alone and weight is None and (method.path_value == 0.0 or method.least_alpha > 0.0)
            grown = build(grower, method, weight, with_candidates=final, progress=self._report)
            level = self._levels(method, grown)
            if method.least_alpha:  # Below it, the tree is incomplete.
                grown = grown.without(gone_at(level, method.least_alpha))
                level = self._levels(method, grown)
        self.advance(1.0)
        return grown, level

    def _report(self, part: float) -> None:
        self._progress(min((self._n_done + part) / self.n_planned, 1.0))


def _trial(method: Method, grown: Grown, level: Floats, learnt_from: _Rows = "all") -> Trial:
    return Trial(method, grown, path_of(level, method.path_method, method.path_value, method.least_alpha), learnt_from)
