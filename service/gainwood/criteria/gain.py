"""How much a split lowers the impurity: ID3's information gain, and CART's counterparts."""

from gainwood.criteria.impurity import entropy, gini, sum_of
from gainwood.kernels import Floats, inner_kernel, lean_kernel


@lean_kernel
def conditional_impurity(branches: Floats, by_entropy: bool) -> float:
    """Σ q·H(branch), or Σ q·Gini(branch), where q is a branch's share of the rows."""
    weighted = total = 0.0
    for branch in range(len(branches)):
        counts = branches[branch]
        size = sum_of(counts)
        weighted, total = weighted + size * (entropy(counts) if by_entropy else gini(counts)), total + size
    return weighted / total


@inner_kernel
def information_gain(counts: Floats, conditional_entropy: float) -> float:
    """H(node) − Σ q·H(branch)."""
    return max(entropy(counts) - conditional_entropy, 0.0)


@inner_kernel
def variance_reduction(sizes: Floats, means: Floats) -> float:
    """Σ q·(the branch's mean − the node's mean)², for regression."""
    total, mean, reduction = sum_of(sizes), 0.0, 0.0
    for branch in range(len(sizes)):  # Measured from the first mean, so that a target far from 0 costs no digits.
        mean += sizes[branch] * (means[branch] - means[0]) / total
    for branch in range(len(sizes)):
        reduction += sizes[branch] / total * (means[branch] - means[0] - mean) ** 2
    return reduction
