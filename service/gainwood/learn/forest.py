"""Breiman's random forest: trees on bootstrap samples, whose nodes each choose among a few features drawn at random."""

from collections.abc import Iterator
from dataclasses import replace

import numpy as np

from gainwood.kernels import Floats
from gainwood.learn.grow.grower import Grower, GrowthOptions
from gainwood.learn.select.folds import Folds
from gainwood.tree.nodes import Nodes


def members(
    grower: Grower, growth: GrowthOptions, folds: Folds, weight: Floats, count: int, random: np.random.Generator
) -> Iterator[tuple[Nodes, Floats]]:
    """Each tree, and how often it drew each row."""
    for _ in range(count):
        drawn = folds.bootstrap(weight, random)
        yield grower.grow(replace(growth, seed=int(random.integers(2**30))), drawn)[0], drawn
