"""ID3, C4.5 and CART, as three rows of choices. There is one grower, and it reads only the choices."""

from typing import Any, Literal, NamedTuple

from gainwood.learn.options import Criterion, PruningMethod

J48_TOLERANCE = 1e-6  # Within which Weka's C4.5 takes weights and gains to be equal.


class Choices(NamedTuple):
    criterion: Criterion  # The impurity of classes. With entropy, the gain is the information gain.
    chooses_by: Literal["gain", "gain_ratio"]
    categories: Literal["multiway", "two_groups"]
    missing: Literal["best_branch", "fractional"]  # Fractional: a part of the row goes down every branch.
    unseen: Literal["stop", "heavier_branch"]  # For a value of a kind that training did not see at the node.
    pruning: PruningMethod
    # Quinlan's refinements, in Release 8:
    min_leaf_count: float | None = None
    small_branches: bool = False  # Only two branches of a multiway split need `min_leaf_count`, and some may be empty.
    penalises_thresholds: bool = False  # They pay for the number of cuts, and lie on values that occur.
    collapses: bool = False  # Splits that correct no training error are removed.
    raises_subtrees: bool = False  # In error-based pruning.
    tolerance: float = 0.0


_RELEASE_8: dict[str, Any] = {"min_leaf_count": 2.0, "tolerance": J48_TOLERANCE}
_RELEASE_8 |= dict.fromkeys(["small_branches", "penalises_thresholds", "collapses", "raises_subtrees"], True)

ALGORITHMS = {
    "id3": Choices("entropy", "gain", "multiway", "best_branch", "stop", "none"),
    "c4.5": Choices("entropy", "gain_ratio", "multiway", "fractional", "stop", "error_based", **_RELEASE_8),
    "cart": Choices("gini", "gain", "two_groups", "best_branch", "heavier_branch", "cost_complexity"),
}
