"""A forest's losses on rows, in the terms in which cross-validation scores a tree."""

import numpy as np

from gainwood.kernels import Floats
from gainwood.learn.sample import Sample
from gainwood.learn.select.path_losses import losses_of
from gainwood.learn.select.spans import Spans


def losses_on(sample: Sample, weight: Floats, answers: Floats) -> Floats:
    """One row of losses. `answers` has one for each row whose `weight` is not 0."""
    rows = np.flatnonzero(weight)
    if sample.n_classes:
        sums = np.zeros((len(rows), sample.n_classes))
        sums[np.arange(len(rows)), sample.labels[rows]] = weight[rows]
    else:
        sums = np.column_stack([weight[rows], sample.target[rows], np.zeros(len(rows))])
    return _losses(sample, answers, sums)


def losses_of_one_answer(sample: Sample, usual: Floats, variance: Floats) -> Floats:
    """If all rows get the `usual` one: their class shares, or their mean."""
    sums = sample.class_weights if sample.n_classes else np.array([sample.total_weight, *usual, *variance])
    return _losses(sample, usual[None], sums[None])


def _losses(sample: Sample, answers: Floats, sums: Floats) -> Floats:
    spans = Spans(np.zeros(len(sums), np.int64), np.ones(len(sums), np.int64), answers, sums)
    return losses_of(spans, sample.costs, 1, regression=not sample.n_classes, cutoff=sample.cutoff)[0]  # type: ignore[no-any-return]
