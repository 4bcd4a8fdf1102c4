"""The members of a forest that `auto` grows on a fold's rows, uses and throws away."""

from collections.abc import Iterator

import numpy as np

from gainwood.kernels import Floats
from gainwood.learn.grow.batches import BatchGrower
from gainwood.learn.grow.grower import GrowthOptions
from gainwood.learn.sample import Sample
from gainwood.tree.forest.predict import Cells
from gainwood.tree.nodes import Nodes


def members(
    grower: BatchGrower, growth: GrowthOptions, bags: Iterator[Floats], count: int, random: np.random.Generator
) -> Iterator[Nodes]:
    """In batches, each joined end to end."""
    for start in range(0, count, grower.size):
        drawn = [(next(bags), int(random.integers(2**30))) for _ in range(count)[start:][: grower.size]]
        yield grower.grow_batch(growth, np.array([bag for bag, _ in drawn]), [seed for _, seed in drawn])


def cells_of(sample: Sample) -> Cells:
    return Cells(sample.slots, sample.numbers, sample.codes, np.tile([-np.inf, np.inf], (len(sample.slots), 1)))
