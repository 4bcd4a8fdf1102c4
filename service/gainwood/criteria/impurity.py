"""How mixed a node's classes are: entropy and Gini."""

import numpy as np

from gainwood.kernels import Floats, inline_kernel, kernel, lean_kernel


@inline_kernel
def sum_of(counts: Floats) -> float:
    """In a kernel, `counts.sum()` is a slower call, and slow to compile."""
    total = 0.0
    for index in range(len(counts)):
        total += counts[index]
    return total


@lean_kernel
def entropy(counts: Floats) -> float:
    """H = −Σ p·log₂ p, in bits."""
    total, bits = sum_of(counts), 0.0
    for count in counts:
        if 0.0 < count < total:  # At 1, and in the limit at 0, p·log p is 0.
            bits -= count / total * np.log2(count / total)
    return bits


@lean_kernel
def gini(counts: Floats) -> float:
    """1 − Σ p², which is Σ p·(1 − p)."""
    total, mixed = sum_of(counts), 0.0
    for count in counts:
        if count > 0.0:
            mixed += count / total * (1.0 - count / total)
    return mixed


@kernel
def impurities(counts: Floats, by_entropy: bool) -> Floats:
    """The entropy, or the Gini, of each row of counts."""
    each = np.empty(len(counts))
    for row in range(len(counts)):
        each[row] = entropy(counts[row]) if by_entropy else gini(counts[row])
    return each
