"""Cross-validation: each method is grown on all rows, and its pruning path scored on the folds."""

from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from functools import cached_property

import numpy as np

from gainwood.errors import TreeTooLarge
from gainwood.kernels import Floats
from gainwood.learn.grow.grower import Grower, RefusedTest
from gainwood.learn.prune.levels import gone_at
from gainwood.learn.prune.path import Path, first_gone, leaf_counts, levels, path_of
from gainwood.learn.sample import Sample
from gainwood.learn.select.distil import distil, small_forest
from gainwood.learn.select.folds import Folds
from gainwood.learn.select.forest_comparison import ForestFold, HeldOut
from gainwood.learn.select.method import Grown, Method, Progress, build
from gainwood.learn.select.path_losses import N_LOSSES, row_losses
from gainwood.learn.select.spans import Arrivals
from gainwood.threads import share_out

_FEWEST_CELLS_FOR_A_GROWER_EACH = 6_000  # With fewer, threads mostly wait for the interpreter.
_MOST_CELLS_FOR_A_GROWER_EACH = 1_000_000


@dataclass(eq=False)
class Trial:
    method: Method
    grown: Grown
    path: Path
    fold_losses: dict[int, Floats] = field(default_factory=dict)  # Each (n_shrinkages, n_steps, N_LOSSES).
    fold_trees: dict[int, tuple[Grown, Floats]] = field(default_factory=dict)  # With levels; kept if distilled.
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
        n_cells = sample.n_rows * len(sample.columns)
        apart = folds is not None and _FEWEST_CELLS_FOR_A_GROWER_EACH <= n_cells <= _MOST_CELLS_FOR_A_GROWER_EACH
        n_growers = threads if apart else 1
        self._growers = [Grower(sample, threads // n_growers, max_nodes) for _ in range(n_growers)]
        self.n_planned, self._n_done = 1, 0

    @property
    def grower(self) -> Grower:
        return self._growers[0]

    def start(self, methods: Sequence[Method]) -> list[Trial]:
        """Each method's tree on all rows. One that is too large, or refuses the forced test, is left out."""
        refusals: list[TreeTooLarge | RefusedTest] = []

        def start(thread: int, method: Method) -> Trial | None:
            try:
                grown, level = self._grow(thread, method, None, final=len(methods) == 1)
            except (TreeTooLarge, RefusedTest) as refusal:
                refusals.append(refusal)
                return None
            return Trial(method, grown, path_of(level, method.path_method, method.path_value))

        trials = [trial for trial in share_out(start, methods, len(self._growers)) if trial]
        if not trials:
            raise refusals[0]
        return trials

    def validate(self, trials: Sequence[Trial], n_folds: int) -> None:
        """Score these trials on the first folds, as far as that is not done yet."""

        def validate(thread: int, job: tuple[Trial, int]) -> None:
            trial, fold = job
            training, tested = self.folds.split(fold)
            held_out = HeldOut(self.sample, tested, self.grower.threads) if trial.method.distilled else None
            try:
                grown, level = self._grow(thread, trial.method, training, final=False, held_out=held_out)
            except RefusedTest:  # This fold lacks the rows for it, and so finds a test of its own.
                free = replace(trial.method, first_test=None)
                grown, level = self._grow(thread, free, training, final=False, held_out=held_out)
            if trial.method.path_method == "entropy_loss":  # It counts bits, of which a fold has fewer.
                level = level * (self.sample.total_weight / grown.nodes.weight[0])
            if held_out:
                trial.fold_trees[fold], trial.fold_forests[fold] = (grown, level), held_out.result()
            self._score(trial, fold, grown, level)

        jobs = [(trial, fold) for trial in reversed(trials) for fold in range(n_folds) if fold not in trial.fold_losses]
        share_out(validate, jobs, len(self._growers))

    def validate_forest(self, method: Method, tree_count: int, n_folds: int) -> list[ForestFold]:
        """On the first folds, a forest like the one that this method would be distilled from."""

        def validate(thread: int, fold: int) -> ForestFold:
            (training, tested), grower = self.folds.split(fold), self._growers[thread]
            held_out, random = HeldOut(self.sample, tested, grower.threads), np.random.default_rng(method.options.seed)
            for members in small_forest(grower, method, self.folds, training, tree_count, random):
                held_out.add(members)
            return held_out.result()

        return share_out(validate, range(n_folds), len(self._growers))

    def restarted_at(self, trial: Trial, step: int) -> Trial:
        """A distilled tree's path is priced on made-up rows. From its cut on, it gets one that `/prune` can follow."""
        method, grown = trial.method, trial.cut(step)
        restarted = Trial(method, grown, path_of(self._levels(method, grown), method.path_method, 0.0))
        for fold, (grown, level) in trial.fold_trees.items():
            cut = grown.without(gone_at(level, trial.path.typical[step]))
            self._score(restarted, fold, cut, self._levels(method, cut))
        return restarted

    @property
    def folds(self) -> Folds:
        assert self._folds is not None
        return self._folds

    def _score(self, trial: Trial, fold: int, grown: Grown, level: Floats) -> None:
        gone, n_steps = first_gone(level, trial.path.typical), len(trial.path.typical)
        arrivals = Arrivals(grown.nodes, self.sample, self.folds.split(fold)[1], gone, n_steps)
        answers = (grown.answering(self.folds.weight_of(rows), self.sample).answer for rows in trial.method.shrinkages)
        trial.fold_losses[fold] = np.array([row_losses(arrivals, each, self.sample, n_steps) for each in answers])

    def _levels(self, method: Method, grown: Grown) -> Floats:
        return levels(grown.nodes, method.path_method, method.growth.criterion, self.sample.costs, grown.pinned)

    def _grow(
        self, thread: int, method: Method, weight: Floats | None, *, final: bool, held_out: HeldOut | None = None
    ) -> tuple[Grown, Floats]:
        if method.distilled:
            weight = self.sample.weights_or_ones if weight is None else weight
            result = distil(self._growers[thread], method, self.folds, weight, held_out.add if held_out else None)
        else:
            result = self._built(self._growers[thread], method, weight, final)
        self._n_done += 1
        self._advance(0.0)
        return result

    def _built(self, grower: Grower, method: Method, weight: Floats | None, final: bool) -> tuple[Grown, Floats]:
        uncut = final and method.path_value == 0.0  # Then one pass gives the finished tree.
        grown = build(grower, method, weight, with_candidates=uncut, progress=self._advance)
        return grown, self._levels(method, grown)

    def _advance(self, part: float) -> None:
        self._progress(min((self._n_done + part) / self.n_planned, 1.0))
