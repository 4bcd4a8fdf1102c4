"""A training as the service does it, from the arguments of `fit`."""

import sys
from collections.abc import Mapping
from dataclasses import replace
from functools import cache
from typing import Any, NamedTuple

import numpy as np
import pyarrow as pa

from gainwood.compiling.lock import compile_under_lock
from gainwood.errors import InvalidValue
from gainwood.frames import arrow_column
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.learn.plan import Plan, make_plan
from gainwood.learn.warm import compile_kernels
from gainwood.sklearn.classes import Labels
from gainwood.sklearn.inputs import (
    Features,
    answers_of,
    as_series,
    as_weights,
    read_features,
    with_column,
    with_weights,
)
from gainwood.sklearn.options import part_of, plain_options
from gainwood.tables.infer.columns import TypedTable, infer_table
from gainwood.tables.options import ReadOptions
from gainwood.tables.raw import RawTable
from gainwood.tables.values.cells import NESTED
from gainwood.tree.forest.model import Forest
from gainwood.tree.model import Tree
from gainwood.tree.report import Origin


class Trained(NamedTuple):
    model: Tree | Forest
    features: Features
    labels: Labels | None  # None for regression.


def train(X: Any, y: Any, sample_weight: Any, parameters: Mapping[str, Any], threads: int) -> Trained:
    """`parameters` are the API's options, with `task` and without `target`."""
    name = y if isinstance(y, str) else None
    y = as_series(answers_of(X, y))
    features = read_features(X, without=name)
    given = plain_options(parameters, features.names)
    name, has_classes = name or getattr(y, "name", None), given["task"] == "classification"
    has_truths = not has_classes and (cells := arrow_column(y)).type == pa.bool_()
    if has_truths:
        y = np.asarray(cells.cast(pa.float64()))
    raw, given["target"] = with_column(features.raw, y, "y", name, has_classes=has_classes)
    if sample_weight is not None:
        raw, given["weight"] = with_weights(raw, weights := as_weights(sample_weight), given.get("weight"))
        given.setdefault("weight_kind", "sampling" if (weights % 1).any() else "frequency")  # Boosting's add up to 1.
    typed, options = _typed(raw, given), part_of(given, TrainingOptions)
    labels, target = None, raw.position(options.target)
    if has_classes:
        labels = Labels.of(y, raw.cells[target], typed.table, target)
    elif (kind := typed.table.columns[target].type) != "numeric":
        raise InvalidValue(f"A regressor needs numbers, but y is {kind}. Use a classifier.", column=options.target)
    plan = make_plan(options, typed.table.columns)  # A mistake is reported before the wait for the compiler.
    if features.is_matrix:
        options = _with_all_features(options, plan)
    _compile()
    model = fit(typed.table, options, threads=threads)
    warnings = [*typed.warnings, *(labels.warnings() if labels else ()), *model.about.warnings]
    about = replace(model.about, warnings=warnings, origin=Origin(None, None, raw.n_rows))
    if has_truths:  # So that it can be evaluated on them too.
        about = replace(about, target=replace(about.target, booleans=True))
    return Trained(replace(model, about=about), features, labels)


def _typed(raw: RawTable, given: Mapping[str, Any]) -> TypedTable:
    try:
        return infer_table(raw, part_of(given, ReadOptions), target=given["target"])
    except InvalidValue as error:
        if not error.detail.endswith(NESTED):
            raise
        raise TypeError(f"The argument must be made of strings, dates and numbers. {error.detail}") from None


def _with_all_features(options: TrainingOptions, plan: Plan) -> TrainingOptions:
    """Whoever built a matrix has chosen its columns. With no names, ranks or days could not be told from an ID."""
    features = [plan.columns[index].name for index in plan.features]
    return options.model_copy(update={"features": features, "ignore": None}) if features else options


@cache
def _compile() -> None:
    compile_under_lock(compile_kernels, "training", lambda message: print(f"Gainwood: {message}", file=sys.stderr))
