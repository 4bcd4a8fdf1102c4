"""C4.5 moves each threshold down to a value that occurs in the table. No training row changes sides."""

import numpy as np

from gainwood.learn.grow.grower import Grower
from gainwood.learn.select.method import Grown
from gainwood.threads import share_out
from gainwood.tree.candidates import Candidates
from gainwood.tree.nodes import THRESHOLD, Nodes


def snap_thresholds(grown: Grown, grower: Grower) -> None:
    both: list[Nodes | Candidates] = [grown.nodes, grown.candidates]
    cuts = [splits.test == THRESHOLD for splits in both]
    features = np.concatenate([splits.feature[own] for splits, own in zip(both, cuts, strict=True)])
    thresholds = np.concatenate([splits.threshold[own] for splits, own in zip(both, cuts, strict=True)])

    def snap(_thread: int, feature: int) -> None:
        own, values = np.flatnonzero(features == feature), grower.sorted_values(feature)
        thresholds[own] = values[np.searchsorted(values, thresholds[own], "right") - 1] + 0.0

    share_out(snap, np.bincount(features).nonzero()[0].tolist(), grower.threads)
    for splits, own, snapped in zip(both, cuts, np.split(thresholds, [cuts[0].sum()]), strict=True):
        splits.threshold[own] = snapped
