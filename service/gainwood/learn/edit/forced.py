"""A test in a user's words, as a plan for the grower."""

import math
from collections import Counter
from itertools import chain
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import InvalidOption, did_you_mean
from gainwood.kernels import Floats
from gainwood.learn.checks import split_feature
from gainwood.learn.grow.node_plan import NodePlan, forcing
from gainwood.learn.options import ForcedSplit
from gainwood.learn.ordered import cut_between
from gainwood.learn.sample import Sample
from gainwood.tables.encode.encoder import parse_cell
from gainwood.tables.spec import MISSING, UNSEEN, Column, Label
from gainwood.tables.values.cells import listed
from gainwood.tables.values.levels import ranks_of
from gainwood.tree.nodes import STOP


def forced_plan(split: ForcedSplit, sample: Sample, option: str, weight: Floats | None = None) -> NodePlan:
    """`sample` has its ordered categories as they were, and the plan tests their ranks. `weight` selects rows."""
    feature = split_feature(split, sample.columns, option)
    column = sample.columns[feature]
    cells = sample.cells(feature) if weight is None else sample.cells(feature)[weight > 0]
    missing_branch = STOP if split.missing_branch is None else split.missing_branch
    if split.groups:
        groups = _groups(column, split.groups, option)
        with_missing = {branch for branch, group in enumerate(groups) if MISSING in group} | {missing_branch} - {STOP}
        if len(with_missing) > 1:
            raise InvalidOption(f"`{option}` sends missing values down two branches. Choose one.", option=option)
        missing_branch = max(with_missing, default=STOP)
        groups = [[code for code in group if code != MISSING] for group in groups]
        if column.levels:
            return _cutting(feature, column, cells, cut_between(column, groups), missing_branch, option)
        _check_groups(column, groups, missing_branch, cells, option)
        return forcing(feature, groups=groups, missing_branch=missing_branch)
    if split.threshold is None:
        return forcing(feature)
    threshold = code_of(column, split.threshold, option) if column.levels else parse_cell(column, split.threshold)
    if math.isnan(threshold) or (column.levels and threshold == MISSING):
        detail = f"In '{column.name}', {split.threshold!r} stands for a missing value. Give a known one as `threshold`."
        raise InvalidOption(detail, column=column.name, option=option)
    cut = float(ranks_of(column)[int(threshold)]) if column.levels else threshold
    return _cutting(feature, column, cells, cut, missing_branch, option)


def code_of(column: Column, label: Label | None, option: str) -> int:
    """A category's code, or MISSING. One that the column lacks is refused, since it is most likely a slip."""
    if (code := int(parse_cell(column, label))) == UNSEEN:
        advice = did_you_mean(str(label), map(str, column.categories)) or f" It has {listed(column.categories)}."
        detail = f"`{option}` names {label!r}, which is no value of '{column.name}'.{advice}"
        raise InvalidOption(detail, column=column.name, option=option)
    return code


def _groups(column: Column, labels: list[list[Label | None]], option: str) -> list[list[int]]:
    groups = [[code_of(column, label, option) for label in group] for group in labels]
    if twice := [code for code, count in Counter(chain(*groups)).items() if count > 1 and code != MISSING]:
        detail = f"`{option}` lists {column.categories[twice[0]]!r} twice. Give each category one branch."
        raise InvalidOption(detail, column=column.name, option=option)
    return groups


def _check_groups(
    column: Column, groups: list[list[int]], missing_branch: int, cells: NDArray[Any], option: str
) -> None:
    present = set((np.flatnonzero(np.bincount(cells - MISSING)) + MISSING).tolist())
    if unlisted := sorted(present - {MISSING, *chain(*groups)}):
        names = listed(column.categories[code] for code in unlisted)
        detail = f"Rows here have {names} in '{column.name}', for which `{option}` has no branch. Add each to a group."
        raise InvalidOption(detail, column=column.name, option=option)
    for branch, group in enumerate(groups):
        if present.isdisjoint([*group, *[MISSING] * (branch == missing_branch)]):
            raise _empty(column, listed(column.categories[code] for code in group) or "no value", option)


def _cutting(
    feature: int, column: Column, cells: NDArray[Any], cut: float, missing_branch: int, option: str
) -> NodePlan:
    values = np.append(ranks_of(column), np.nan)[cells] if column.levels else cells
    shown = column.levels[int(cut)] if column.levels else column.label(cut)
    for words, taken in (("at most", values <= cut), ("more than", values > cut)):
        if not taken.any():
            raise _empty(column, f"{words} {shown}", option)
    return forcing(feature, cut, missing_branch=missing_branch)


def _empty(column: Column, values: str, option: str) -> InvalidOption:
    detail = f"The forced test leaves a branch without rows: none here has {values} in '{column.name}'. Force another."
    return InvalidOption(detail, column=column.name, option=option)
