"""The first page's findings: what the figures say, and which of them call for a closer look."""

import math
from collections.abc import Iterable, Iterator, Mapping, Sequence
from statistics import NormalDist
from typing import NamedTuple

import numpy as np

from gainwood.errors import Notice
from gainwood.evaluate.types import Band, Evaluation, Group, Summary
from gainwood.explain.rules.types import Finding
from gainwood.report import wording
from gainwood.report.tables import Rates, deviation, reach
from gainwood.report.wording import counted, decimals, label, number, percent, span
from gainwood.tree.model import Tree

SOME_SHIFT, LARGE_SHIFT = 0.1, 0.25  # The customary marks of the stability index.
_FEW_ROWS = 30
_ALPHA = 0.05


class Point(NamedTuple):
    topic: str
    section: str  # The id of the section that has the figures.
    text: str
    needs_a_look: bool


def points_of(
    tree: Tree,
    evaluation: Evaluation | None,
    bands: Sequence[Band],
    groups: Mapping[str, Sequence[Group]],
    findings: Mapping[str, Sequence[Finding]],
    warnings: Iterable[Notice],
) -> Iterator[Point]:
    if evaluation:
        yield _against_baseline(tree, evaluation) if tree.positive_class is None else _ranking(tree, evaluation)
        if tree.positive_class is not None:
            yield _decisions(evaluation)
        yield _level(tree, evaluation, bands)
        if tree.depth:
            leaves = [(f"node {leaf.node_id}", leaf) for leaf in evaluation.leaves or ()]
            yield Point("Leaves", "leaves", *_deviations(tree, leaves, "leaf", "leaves"))
            yield _stability(tree, evaluation)
    for name, parts in groups.items():
        yield _subgroups(tree, name, parts)
    if results := [finding for results in findings.values() for finding in results]:
        n_proved = sum(finding["status"] == "proved" for finding in results)
        text = f"{n_proved} of {counted(len(results), 'rule')} {'is' if n_proved == 1 else 'are'} proved"
        yield Point("Rules", "rules", f"{text}, over all possible rows.", n_proved < len(results))
    if tree.about.edits:
        yield Point("Edits", "making", f"{counted(len(tree.about.edits), 'edit')} followed the training.", False)
    if codes := dict.fromkeys(warning.code for warning in warnings):
        text = ", ".join(code.replace("_", " ") for code in codes)
        yield Point("Warnings", "warnings", f"There are warnings about: {text}.", False)


def has_shifted(tree: Tree, rows: Summary) -> bool:
    """Whether the stability index is past its first mark, and past what chance gives one time in a hundred."""
    degrees = max(_n_endings(tree) - 1, 1)
    quantile = (1 - 2 / (9 * degrees) + 2.326 * math.sqrt(2 / (9 * degrees))) ** 3  # Wilson and Hilferty's, of χ²/df.
    return (rows.psi or 0.0) >= max(SOME_SHIFT, quantile * _psi_by_chance(tree, rows))


def _n_endings(tree: Tree) -> int:
    return tree.leaf_count - int(tree.nodes.empty_branches.sum())


def _psi_by_chance(tree: Tree, rows: Summary) -> float:
    """The mean index of two samples of one population."""
    return (_n_endings(tree) - 1) * (1 / rows.row_count + 1 / max(float(tree.nodes.weight[0]), 1.0))


def _ranking(tree: Tree, evaluation: Evaluation) -> Point:
    name = label(evaluation.positive_class)
    if (interval := evaluation.roc_auc_interval) is None:
        text = f"{'All' if evaluation.observed else 'No'} rows are {name}, so there is nothing to rank."
        return Point("Ranking", "scores", text, True)
    text, doubts = f"The AUC is {decimals(evaluation.roc_auc)}, with a 95% interval of {span(interval, decimals)}.", []
    if interval[0] <= 0.5:
        doubts.append("That is not shown to be better than chance.")
    scores = tree.about.scores
    source = "cross-validation gave" if scores.cross_validated else "the training rows gave"
    if (expected := (scores.cross_validated or scores.training).get("roc_auc")) is not None:
        if expected > interval[1]:
            doubts.append(f"That is below the {decimals(expected)} that {source}.")
        else:
            text += f" {source.capitalize()} {decimals(expected)}."
    rarer = min((evaluation.by_class or [])[:2], key=lambda each: each.count)
    if rarer.count < _FEW_ROWS and evaluation.weight_kind != "sampling":
        doubts.append(f"The table has only {counted(rarer.count, 'row')} of {label(rarer.label)}.")
    return Point("Ranking", "scores", " ".join([text, *doubts]), bool(doubts))


def _against_baseline(tree: Tree, evaluation: Evaluation) -> Point:
    metric, better = ("accuracy", 1) if tree.classes else ("rmse", -1)
    (name, show), expected = wording.METRICS[metric], (tree.about.scores.cross_validated or {}).get(metric)
    own, baseline = getattr(evaluation, metric), getattr(evaluation.baseline, metric)
    text = f"It is {show(own)}, against {show(baseline)} for a tree that gives every row the same answer."
    text += "" if expected is None else f" Cross-validation gave {show(expected)}."
    return Point(name, "scores", text, better * (own - baseline) <= 0)


def _level(tree: Tree, evaluation: Evaluation, bands: Sequence[Band]) -> Point:
    show = percent if tree.classes else number
    predicted, observed = show(evaluation.predicted), show(evaluation.observed)
    if tree.positive_class is not None:
        text = f"The tree expects {predicted} of the rows to be {label(evaluation.positive_class)}, and {observed} are"
    elif tree.classes:
        text = f"The tree expects {predicted} of its predictions to be right, and {observed} are"
    else:
        text = f"The mean prediction is {predicted}, and the mean true value is {observed}"
    is_off = bool(deviation(evaluation))
    text += f" ({span(evaluation.observed_interval, show)})" if evaluation.observed_interval else ""
    text += ". The difference is more than chance explains." if is_off else "."
    if len(bands) < 2:
        return Point("Calibration", "charts", text, is_off)
    named = [(f"the one at {show(band.predicted)}", band) for band in bands]
    of_bands, are_off = _deviations(tree, named, "band of the chart", "bands of the chart")
    return Point("Calibration", "charts", f"{text} {of_bands}", is_off or are_off)


def _decisions(evaluation: Evaluation) -> Point:
    name = label(evaluation.positive_class)
    if evaluation.flagged_share in (0, 1):
        text = f"The tree predicts {name} for {'every' if evaluation.flagged_share else 'no'} row."
        return Point("Decisions", "cutoffs", f"{text} The table of cut-offs shows what a cut-off would do.", True)
    text = f"The tree flags {percent(evaluation.flagged_share)} of the rows as {name}, "
    text += f"and {percent(evaluation.precision)} of those are."
    if evaluation.recall is not None:
        text += f" It finds {percent(evaluation.recall)} of all that are {name}."
    return Point("Decisions", "cutoffs", text, False)


def _deviations(tree: Tree, named: Iterable[tuple[str, Rates]], noun: str, plural: str) -> tuple[str, bool]:
    """They need a look if more are off than chance explains, or if one is far off."""
    reaches = [(abs(reach(rates)), name) for name, rates in named if rates.observed_interval]
    off, what = [name for size, name in sorted(reaches, reverse=True) if size > 1], "rate" if tree.classes else "value"
    if not off:
        return f"In no {noun} is the predicted {what} outside the 95% interval of the observed one.", False
    far = NormalDist().inv_cdf(_ALPHA / 2 / len(reaches)) / NormalDist().inv_cdf(_ALPHA / 2)  # Bonferroni's bound.
    is_beyond_chance = _chance_of_at_least(len(off), len(reaches)) < _ALPHA or max(reaches)[0] > far
    text = (
        f"In {len(off):,} of {counted(len(reaches), noun, plural)}, the predicted {what} is outside the 95% interval "
        f"of the observed one{', most of all in' if len(off) > 1 else ':'} {off[0]}. "
        f"Chance {'does not' if is_beyond_chance else 'can'} explain that."
    )
    return text, is_beyond_chance


def _chance_of_at_least(n_off: int, n_all: int) -> float:
    """The binomial tail, with each one off by chance one time in twenty."""
    counts = np.arange(n_all)
    odds = np.log((n_all - counts) / (counts + 1) * _ALPHA / (1 - _ALPHA))
    return float(np.exp(n_all * math.log(1 - _ALPHA) + odds.cumsum())[n_off - 1 :].sum())


def _stability(tree: Tree, evaluation: Evaluation) -> Point:
    index, is_shifted = evaluation.psi or 0.0, has_shifted(tree, evaluation)
    if is_shifted:
        verdict = f"That is a {'large' if index >= LARGE_SHIFT else 'moderate'} shift."
    elif index < SOME_SHIFT:
        verdict = f"Below {SOME_SHIFT} is customarily read as stable."
    else:
        verdict = f"With so few rows to a leaf, chance alone gives about {decimals(_psi_by_chance(tree, evaluation))}."
    text = f"The population stability index (PSI) of the leaves against training is {decimals(index)}. {verdict}"
    return Point("Stability", "leaves", text, is_shifted)


def _subgroups(tree: Tree, name: str, groups: Sequence[Group]) -> Point:
    text, needs_a_look = _deviations(
        tree, [(wording.group_name(group.value), group) for group in groups], "group", "groups"
    )
    large = [group for group in groups if group.row_count >= _FEW_ROWS]
    if tree.positive_class is not None and len({group.flagged_share for group in large}) > 1:
        ends = (pick(large, key=lambda group: group.flagged_share or 0.0) for pick in (min, max))
        low, high = (f"{percent(group.flagged_share)} ({wording.group_name(group.value)})" for group in ends)
        text += f" The share predicted {label(tree.classes[tree.positive_class])} runs from {low} to {high}."
    return Point(f"By {name}", "groups", text, needs_a_look)
