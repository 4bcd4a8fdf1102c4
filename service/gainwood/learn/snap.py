"""Thresholds that read well. No training row changes sides."""

import numpy as np

from gainwood.learn.build import Grown
from gainwood.learn.grower import Grower
from gainwood.threads import share_out
from gainwood.tree.candidates import Candidates
from gainwood.tree.nodes import THRESHOLD, Nodes

_DAY_SECONDS = 86_400


def snap_thresholds(grown: Grown, grower: Grower, *, to_table: bool) -> None:
    """C4.5 moves each down to a value that occurs in the table. The others move one between days down to a day."""
    both: list[Nodes | Candidates] = [grown.nodes, grown.candidates]
    by_day = np.array([column.type == "datetime" and column.whole for column in grower.sample.columns], bool)
    if not to_table and not by_day.any():
        return
    cuts = [splits.test == THRESHOLD for splits in both]
    features = np.concatenate([splits.feature[own] for splits, own in zip(both, cuts, strict=True)])
    thresholds = np.concatenate([splits.threshold[own] for splits, own in zip(both, cuts, strict=True)])

    def snap(_thread: int, feature: int) -> None:
        own = np.flatnonzero(features == feature)
        if to_table:
            values = grower.sorted_values(feature)
            thresholds[own] = values[np.searchsorted(values, thresholds[own], "right") - 1] + 0.0
        elif by_day[feature]:
            thresholds[own] -= thresholds[own] % _DAY_SECONDS

    share_out(snap, np.bincount(features).nonzero()[0].tolist(), grower.threads)
    for splits, own, snapped in zip(both, cuts, np.split(thresholds, [cuts[0].sum()]), strict=True):
        splits.threshold[own] = snapped
