"""The members of a forest that `auto` grows on a fold's rows, uses and throws away."""

from collections.abc import Iterator

import numpy as np

from gainwood.kernels import Floats
from gainwood.learn.grow.batches import BatchGrower
from gainwood.learn.grow.grower import GrowthOptions
from gainwood.learn.sample import Sample
from gainwood.threads import share_out
from gainwood.tree.forest.predict import Cells
from gainwood.tree.nodes import Nodes


def members(
    grower: BatchGrower, growth: GrowthOptions, bags: Iterator[Floats], random: np.random.Generator
) -> Iterator[Nodes]:
    """In batches, each joined end to end. All is drawn on this thread, in one order."""

    def grow(thread: int, drawn: list[tuple[Floats, int]]) -> Nodes:
        return grower.grow(thread, growth, np.array([bag for bag, _ in drawn]), [seed for _, seed in drawn])

    for first in range(0, len(grower.batches), grower.threads):
        sizes = [batch.stop - batch.start for batch in grower.batches[first:][: grower.threads]]
        drawn = [[(next(bags), int(random.integers(2**30))) for _ in range(size)] for size in sizes]
        yield from share_out(grow, drawn, grower.threads)


def cells_of(sample: Sample) -> Cells:
    return Cells(sample.slots, sample.numbers, sample.codes, np.tile([-np.inf, np.inf], (len(sample.slots), 1)))
