"""C4.5's correction of the information gain, which on its own favours splits with many branches."""

from gainwood.criteria.impurity import entropy
from gainwood.kernels import Floats, inline_kernel


@inline_kernel
def split_information(sizes: Floats) -> float:
    """−Σ q·log₂ q: the entropy of the branches' sizes. Rows whose value is missing are one more size."""
    return entropy(sizes)


@inline_kernel
def gain_ratio(gain: float, information: float) -> float:
    """Information gain / split information."""
    return gain / information if information > 0.0 else 0.0
