"""What each cut-off would flag, and how probabilities compare with what happened."""

import numpy as np

from gainwood.evaluate.intervals import means_by
from gainwood.evaluate.metrics import ratio
from gainwood.evaluate.ranking import Ranking, levels_of
from gainwood.evaluate.scored import Scored
from gainwood.evaluate.types import Band, CutoffScores
from gainwood.kernels import Floats, Longs
from gainwood.tree.model import DECISION_TOLERANCE
from gainwood.tree.predict import Predictions

MOST_CUTOFFS = 10_000
MOST_PLAIN_BANDS, N_QUANTILE_BANDS = 20, 10


def cutoffs_of(scored: Scored) -> list[CutoffScores]:
    """From the highest down. Past the limit: the model's own, and others that are evenly spread over the rows."""
    ranking = _ranking_of_votes(scored)
    positives, negatives = ranking.flagged
    levels = ranking.levels[::-1]
    # A cut-off also flags probabilities that fall short of it by rounding. Those that flag the same rows are one.
    last = len(levels) - 1 - ranking.levels.searchsorted(levels - DECISION_TOLERANCE)
    kept = np.flatnonzero(np.append(last[1:] != last[:-1], True))
    if not scored.model.votes[list(scored.model.about.fixed_predictions), scored.model.positive_class or 0].all():
        kept = kept[levels[kept] > DECISION_TOLERANCE]  # Such a tree takes no cut-off that flags every row.
    own = _own_level(scored, ranking)
    if len(kept) > MOST_CUTOFFS:
        spread = kept[evenly_spread((positives + negatives)[last[kept]], MOST_CUTOFFS - 1)]
        kept = np.union1d(spread, kept[last[kept] == own])
    n_positive, n_negative = float(positives[-1]), float(negatives[-1])
    total = n_positive + n_negative
    return [
        CutoffScores(
            cutoff,
            flagged_share=(found + mistaken) / total,
            precision=(precision := ratio(found, found + mistaken)),
            recall=ratio(found, n_positive),
            lift=ratio(precision or 0.0, n_positive / total),
            false_positive_rate=ratio(mistaken, n_negative),
            chosen=level == own,
        )
        for cutoff, level, found, mistaken in zip(
            *(array.tolist() for array in (levels[kept], last[kept], positives[last[kept]], negatives[last[kept]])),
            strict=True,
        )
    ]


def calibration_of(scored: Scored) -> list[Band]:
    """A band for each probability or, if there are many, bands of about equal weight."""
    has_two = scored.model.positive_class is not None
    levels, row_levels = (scored.ranking.levels, scored.ranking.row_levels) if has_two else levels_of(scored.predicted)
    ends = np.arange(len(levels))
    if len(levels) > MOST_PLAIN_BANDS:
        ends = quantile_ends(np.bincount(row_levels, scored.share).astype(np.float64), N_QUANTILE_BANDS)
    means = means_by(scored, bands_of(ends)[row_levels], len(ends))
    lows, highs = levels[np.append(0, ends[:-1] + 1)].tolist(), levels[ends].tolist()
    return [Band(low, high, *means.figures(band)) for band, (low, high) in enumerate(zip(lows, highs, strict=True))]


def quantile_ends(weights: Floats, n_bands: int) -> Longs:
    """The last level of each band. A band ends at the level that brings it nearest to its quantile."""
    middles = (weights.cumsum() - weights / 2) / weights.sum()
    bands = np.minimum((middles * n_bands).astype(np.int64), n_bands - 1)
    return np.flatnonzero(np.diff(bands, append=n_bands))


def bands_of(ends: Longs) -> Longs:
    """Each level's band."""
    return np.repeat(np.arange(len(ends)), np.diff(ends, prepend=-1))


def evenly_spread(rising: Floats, most: int) -> Longs:
    """The indices of at most so many of these values, evenly spread from the first to the last."""
    found = rising.searchsorted(np.linspace(rising[0], rising[-1], most)[:-1])
    return np.union1d(found, [len(rising) - 1])


def _ranking_of_votes(scored: Scored) -> Ranking:
    """A cut-off is compared with the probability, except that a fixed prediction counts as certain."""
    predictions, positive = scored.predictions, scored.model.positive_class or 0
    if not (isinstance(predictions, Predictions) and scored.model.about.fixed_predictions):
        return scored.ranking
    votes = scored.model.votes[predictions.node_ids, positive]
    votes[predictions.blended_rows] = predictions.blended_votes[:, positive]
    return Ranking.of(votes[scored.rows], scored.is_positive, scored.share)


def _own_level(scored: Scored, ranking: Ranking) -> int | None:
    """Counted from the highest, the last level that the model flags, if it flags just the rows from there up."""
    flagged = scored.decisions == scored.model.positive_class
    if not flagged.any():
        return None
    lowest = int(ranking.row_levels[flagged].min())
    return len(ranking.levels) - 1 - lowest if (flagged == (ranking.row_levels >= lowest)).all() else None
