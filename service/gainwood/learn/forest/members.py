"""A forest's trees, for a user or for `auto`."""

from collections.abc import Callable, Iterator

import numpy as np

from gainwood.kernels import Floats
from gainwood.learn.grow.batches import BatchGrower
from gainwood.learn.grow.grower import GrowthOptions
from gainwood.learn.sample import Sample
from gainwood.tree.forest.predict import Cells
from gainwood.tree.nodes import Nodes


def members(
    grower: BatchGrower, growth: GrowthOptions, draw: Callable[[int], Floats], which: range, random: np.random.Generator
) -> Iterator[Nodes]:
    """The members in batches, each joined end to end. `draw` gives the rows' weights for a member."""
    for start in range(0, len(which), grower.size):
        drawn = [(draw(member), int(random.integers(2**30))) for member in which[start : start + grower.size]]
        yield grower.grow_batch(growth, np.array([weight for weight, _ in drawn]), [seed for _, seed in drawn])


def cells_of(sample: Sample) -> Cells:
    return Cells(sample.slots, sample.numbers, sample.codes, np.tile([-np.inf, np.inf], (len(sample.slots), 1)))
