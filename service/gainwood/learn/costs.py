"""Misclassification costs as growing and pruning see them: a costly class's rows count for more."""

import numpy as np

from gainwood.kernels import Floats
from gainwood.learn.plan import DEFAULT_CONFIDENCE

MIN_LEAF_COUNT_WITH_COSTS = 5.0  # For C4.5. A leaf of two rows says too little to risk a dear mistake on.
_LEAST_FACTOR = 1e-6  # A class that may be missed for free must still weigh something.


def class_factors(costs: Floats | None, class_weights: Floats) -> Floats:
    """What each class's weight is scaled by (Breiman's altered priors). The total weight stays the same."""
    if costs is None or len(class_weights) < 2:
        return np.ones(len(class_weights))
    factors = _regrets(costs).sum(axis=1)
    factors = np.maximum(factors, _LEAST_FACTOR * factors.max())
    return factors * (class_weights.sum() / (factors @ class_weights))  # type: ignore[no-any-return]


def error_weights(costs: Floats | None) -> Floats:
    """How many errors a row counts for, [actual, predicted]: 1 for a mistake of average cost. Empty without costs."""
    if costs is None or len(costs) < 2:
        return np.empty((0, 0))
    regrets = _regrets(costs)
    return regrets / regrets[regrets > 0].mean()  # type: ignore[no-any-return]


def are_uneven(costs: Floats | None) -> bool:
    """Whether some mistakes cost more than others."""
    return costs is not None and len(np.unique(_regrets(costs)[~np.eye(len(costs), dtype=bool)])) > 1


def default_confidence(costs: Floats | None) -> float:
    """Quinlan's. Uneven costs rest on the few dear mistakes, which makes a leaf's estimate less sure."""
    return 0.1 if are_uneven(costs) else DEFAULT_CONFIDENCE


def _regrets(costs: Floats) -> Floats:
    return costs - costs.diagonal()[:, None]
