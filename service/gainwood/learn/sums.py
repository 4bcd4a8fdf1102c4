"""How good a split is. A set of rows' loss is its weight times its impurity, and a split's gain the fall in loss."""

import numpy as np

from gainwood.kernels import Floats, Longs, inline_kernel, inner_kernel
from gainwood.learn.index.entries import class_of, row_of
from gainwood.learn.state import GINI, SQUARED_ERROR, Scoring
from gainwood.tree.impurity import x_log_x


@inline_kernel
def on_grid(value: float, grid: float) -> float:
    return np.rint(value / grid) * grid  # type: ignore[no-any-return]


@inline_kernel
def looked_up_x_log_x(known: Floats, weight: float) -> float:
    whole = int(weight)
    return known[whole] if whole == weight and 0 <= whole < len(known) else x_log_x(weight)


@inline_kernel
def class_term(scoring: Scoring, scaled_weight: float) -> float:
    return scaled_weight**2 if scoring.criterion == GINI else looked_up_x_log_x(scoring.x_log_x, scaled_weight)


@inline_kernel
def class_loss(scoring: Scoring, scaled_weight: float, class_terms: float) -> float:
    """W·Gini = W − Σw²/W, and W·H = W·log W − Σ w·log w."""
    if scoring.criterion == GINI:
        return scaled_weight - class_terms / scaled_weight if scaled_weight > 0.0 else 0.0
    return looked_up_x_log_x(scoring.x_log_x, scaled_weight) - class_terms


@inline_kernel
def weight_of(scoring: Scoring, sums: Floats) -> float:
    weight = sums[0]
    if scoring.criterion != SQUARED_ERROR:
        for column in range(1, len(sums)):
            weight += sums[column]
    return weight  # type: ignore[no-any-return]


@inline_kernel
def loss_of(scoring: Scoring, sums: Floats) -> float:
    """For regression, less the sum of squares, which no split changes."""
    if scoring.criterion == SQUARED_ERROR:
        return -(sums[1] ** 2) / sums[0] if sums[0] > 0.0 else 0.0
    scaled_weight = terms = 0.0
    for label in range(len(sums)):
        scaled_weight += sums[label] * scoring.factors[label]
        terms += class_term(scoring, sums[label] * scoring.factors[label])
    return class_loss(scoring, scaled_weight, terms)


@inner_kernel
def loss_of_sides(scoring: Scoring, left: Floats, totals: Floats, right: Floats) -> float:
    """The loss after a split in two. Fills in `right`."""
    for column in range(len(left)):
        right[column] = totals[column] - left[column]
    return loss_of(scoring, left) + loss_of(scoring, right)


@inline_kernel
def clear(sums: Floats) -> None:
    for column in range(len(sums)):
        sums[column] = 0.0


@inline_kernel
def add(sums: Floats, other: Floats, times: float) -> None:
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
