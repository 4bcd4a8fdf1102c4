"""On a large table the methods race on growing samples, and only those that may still win go on to the folds.

The samples come from the first fold's training rows, and all are judged on the same of its held-out rows.
"""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

import numpy as np

from gainwood.kernels import Floats
from gainwood.learn.sample import Sample
from gainwood.learn.select.choice import Choice, best, choose, is_noiseless, standard_error
from gainwood.learn.select.cross_validation import Trials
from gainwood.learn.select.folds import Folds
from gainwood.learn.select.method import Method
from gainwood.learn.select.subsample import Subsamples, rows_with

_GROWTH = 4  # From one sample to the next.
_MOST_KEPT = 4
# Each a number of rows, and how many of the rarer of two classes must be among them.
_SMALLEST_SAMPLE = 8_000, 100
_HELD_OUT = 50_000, 2_000
_DECISIVE_SAMPLE = 80_000, 3_500  # It can name the winner, one of half its size the best two, and so on.
_NOTHING_TO_GAIN = 0.005  # Of a single leaf's loss.
_FLOOR_SHARE = 0.25  # Of the price of a leaf that was chosen on fewer rows.


class Race:
    def __init__(self, trials: Trials) -> None:
        self._trials, self._folds = trials, trials.folds
        self.results: list[Choice] = []  # Of each method on each sample, from the smallest.

    @cached_property
    def sizes(self) -> list[float]:
        """The samples' numbers of rows. None, unless the table is large."""
        if not self._folds.n_folds or self._folds.n_rows < _GROWTH * _SMALLEST_SAMPLE[0]:
            return []
        sizes, fewest = [self.training.n_rows / _GROWTH], rows_with(*_SMALLEST_SAMPLE, self._folds.sample)
        while sizes[0] / _GROWTH >= fewest:
            sizes.insert(0, sizes[0] / _GROWTH)
        return sizes if sizes[0] >= _SMALLEST_SAMPLE[0] else []

    @cached_property
    def training(self) -> Subsamples:
        return Subsamples(self._folds, self._trials.split(0)[0])

    @cached_property
    def held_out(self) -> Sample:
        return Subsamples(self._folds, self._trials.split(0)[1]).of_size(rows_with(*_HELD_OUT, self._folds.sample))

    def finalists(self, methods: Sequence[Method]) -> list[Method]:
        """In their order, each with a floor under its growth."""
        folds, earlier = self._folds, dict[int, float]()
        running, decisive = list(methods), rows_with(*_DECISIVE_SAMPLE, folds.sample)
        for size in self.sizes:
            trials = self._trials.on_sample(running, self.training.of_size(size), self.held_out)
            share = self.held_out.total_weight / folds.sample.total_weight
            choices = choose(trials, folds, automatic=True, share=share)
            self.results += choices
            self._trials.advance(1 / len(self.sizes))
            choices = [_handicapped(choice, folds) for choice in choices]
            leader = best(choices, folds)
            if is_noiseless(leader.trial, leader.step, within=_NOTHING_TO_GAIN):
                return [with_floor(leader, folds.sample)]
            places = [methods.index(trial.method) for trial in trials]
            losses = np.array([earlier[place] for place in places]) if earlier else None
            n_kept = int(np.clip(decisive / size, 1 if size == self.sizes[-1] else 2, _MOST_KEPT))
            kept = _promising(choices, leader, losses, n_kept, standard_error(leader, folds))
            earlier = {place: choice.loss for place, choice in zip(places, choices, strict=True)}
            running = [with_floor(choice, folds.sample, _GROWTH * size / folds.n_rows) for choice in kept]
        return [with_floor(choice, folds.sample) for choice in kept] if self.sizes else running


def with_floor(choice: Choice, sample: Sample, share: float = 1.0) -> Method:
    """The method for this share of the `sample`'s rows, without the splits that pruning will surely remove.

    Counted in rows, the price that keeps noise out of a tree hardly depends on how many rows there are.
    """
    trial, method = choice.trial, choice.trial.method
    if method.path_value is not None or method.path_method != "cost_complexity" or method.growth.choices.collapses:
        return method
    price = float(trial.path.values[choice.step] * trial.grown.nodes.weight[0])
    return replace(method, least_alpha=_FLOOR_SHARE * price / (share * sample.total_weight))


def _handicapped(choice: Choice, folds: Folds) -> Choice:
    """Subtree raising takes as long as several trees, so a method with it must lead by more than chance."""
    method = choice.trial.method
    raises = method.options.pruning == "error_based" and method.growth.choices.raises_subtrees
    return choice._replace(loss=choice.loss + raises * standard_error(choice, folds))


def _promising(choices: list[Choice], first: Choice, earlier: Floats | None, n_kept: int, error: float) -> list[Choice]:
    """The leader and the nearest others. One that is catching up counts as where it would be on the next sample."""
    leader = [choice.trial for choice in choices].index(first.trial)
    gap = np.array([choice.loss for choice in choices]) - choices[leader].loss
    outlook = gap if earlier is None else np.minimum(gap, 2 * gap - (earlier - earlier[leader]))
    ranked = [at for at in np.argsort((outlook / (error or 1.0)).round(6), kind="stable").tolist() if at != leader]
    kept = {leader, *ranked[: n_kept - 1], *(at for at in ranked[:1] if outlook[at] < -error)}
    if earlier is None and choices[leader].trial.method.most_categories:
        # A column with very many categories shows its worth late, so the method that uses it gets a second chance.
        kept |= {at for at in [len(choices) - 1] if not choices[at].trial.method.most_categories}
    return [choices[at] for at in sorted(kept)]
