"""Arithmetic on sums, in the form that scans can update row by row.

The search compares W × impurity, where W is the rows' weight, and calls it their loss. The fall in loss is then
W × `criteria.gain.information_gain`, or W × its counterpart for Gini or variance.
"""

import numpy as np

from gainwood.compiling.spans import span
from gainwood.kernels import Floats, Longs, inline_kernel, inner_kernel, step_kernel, unsigned
from gainwood.learn.index.entries import class_of, row_of
from gainwood.learn.state import GINI, SQUARED_ERROR, Scoring


def all_classes(width: int) -> Longs:
    return np.array([width, *range(width)])


@step_kernel
def classes_in(classes: Longs) -> Longs:
    return span(classes, 1, 1 + classes[0])


@inline_kernel
def on_grid(value: float, grid: float) -> float:
    """The grid is a power of two, so its inverse is exact."""
    return np.rint(value * (1.0 / grid)) * grid  # type: ignore[no-any-return]


@inline_kernel
def x_log_x(known: Floats, weight: float) -> float:
    whole = int(weight)
    if whole == weight and 0 <= whole < len(known):
        return known[whole]  # type: ignore[no-any-return]
    return weight * np.log2(weight) if weight > 0.0 else 0.0


@inline_kernel
def class_term(scoring: Scoring, scaled_weight: float) -> float:
    return np.square(scaled_weight) if scoring.criterion == GINI else x_log_x(scoring.x_log_x, scaled_weight)


@inline_kernel
def class_loss(scoring: Scoring, scaled_weight: float, class_terms: float) -> float:
    """W × `gini` = W − Σw²/W, and W × `entropy` = W·log W − Σ w·log w."""
    if scoring.criterion == GINI:
        return scaled_weight - class_terms / scaled_weight if scaled_weight > 0.0 else 0.0
    return x_log_x(scoring.x_log_x, scaled_weight) - class_terms


@inline_kernel
def weight_of(scoring: Scoring, sums: Floats) -> float:
    if len(sums) == 2:
        return sums[0] + (0.0 if scoring.criterion == SQUARED_ERROR else sums[1])  # type: ignore[no-any-return]
    weight = 0.0
    for label in classes_in(scoring.classes):
        weight += sums[unsigned(label)]
    return weight


@inline_kernel
def weighted_impurity(scoring: Scoring, sums: Floats) -> float:
    """For regression, less the sum of squares, which no split changes."""
    if scoring.criterion == SQUARED_ERROR:
        return -np.square(sums[1]) / sums[0] if sums[0] > 0.0 else 0.0
    if len(sums) == 2:
        first, second = sums[0] * scoring.factors[0], sums[1] * scoring.factors[1]
        return class_loss(scoring, first + second, class_term(scoring, first) + class_term(scoring, second))
    scaled_weight = terms = 0.0
    for label in classes_in(scoring.classes):
        scaled = sums[unsigned(label)] * scoring.factors[unsigned(label)]
        scaled_weight, terms = scaled_weight + scaled, terms + class_term(scoring, scaled)
    return class_loss(scoring, scaled_weight, terms)


@inline_kernel
def impurity_after(scoring: Scoring, left: Floats, totals: Floats, right: Floats) -> float:
    """The loss after a split in two. Fills in `right`."""
    for column in range(len(left)):
        right[column] = totals[column] - left[column]
    return weighted_impurity(scoring, left) + weighted_impurity(scoring, right)


@inline_kernel
def clear(sums: Floats) -> None:
    sums[0] = sums[-1] = 0.0  # The loop becomes a call of memset, which two sums are not worth.
    for column in range(1, len(sums) - 1):
        sums[column] = 0.0


@inline_kernel
def add(sums: Floats, other: Floats, times: float) -> None:
    if len(sums) == 2:
        sums[0], sums[1] = sums[0] + times * other[0], sums[1] + times * other[1]
    else:
        for column in range(len(sums)):
            sums[column] += times * other[column]


@inner_kernel
def sum_entries(entries: Longs, weight: Floats, moment: Floats, sums: Floats) -> None:
    """An empty `weight` stands for weights of 1, and an empty `moment` for classification."""
    if len(sums) != 2:
        clear(sums)
        for entry in entries:
            sums[class_of(entry)] += weight[row_of(entry)] if len(weight) else 1.0
    elif not len(weight) and not len(moment):
        seconds = 0
        for index in range(len(entries)):
            seconds += class_of(entries[index])
        sums[0], sums[1] = len(entries) - seconds, seconds
    else:
        total = second = 0.0
        for entry in entries:
            row_weight = weight[row_of(entry)] if len(weight) else 1.0
            total += row_weight
            second += moment[row_of(entry)] if len(moment) else row_weight * class_of(entry)
        sums[0], sums[1] = total if len(moment) else total - second, second
