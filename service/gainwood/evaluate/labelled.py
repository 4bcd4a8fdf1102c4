"""Scoring a model on a labelled table, sent or stored."""

from collections.abc import Iterable
from dataclasses import replace
from typing import Any

import numpy as np
from numpy.typing import NDArray

from gainwood.errors import InvalidOption
from gainwood.evaluate.scored import Scored, WeightKind, score_rows
from gainwood.evaluate.scores import evaluation_of
from gainwood.evaluate.subgroups import By, Period
from gainwood.evaluate.types import Evaluation
from gainwood.kernels import Flags, Longs
from gainwood.tables.encode.either import column_named, encode, names_of
from gainwood.tables.encode.encoder import Encoder, labelled_as
from gainwood.tables.infer.columns import infer_table
from gainwood.tables.options import ReadOptions
from gainwood.tables.raw import RawTable, find_name
from gainwood.tables.spec import MISSING, UNSEEN, Column, Label
from gainwood.tables.table import Table
from gainwood.tables.values.categories import Markers, categories_of
from gainwood.tables.values.cells import distinct
from gainwood.tree.forest.model import Forest
from gainwood.tree.model import About, Tree

_AS_FOUND = ReadOptions()


def evaluate_table(
    model: Tree | Forest,
    table: RawTable | Table,
    options: ReadOptions = _AS_FOUND,
    *,
    by: str | None = None,
    period: Period | None = None,
    **given: Any,
) -> Evaluation:
    """`given` is for `score_table`."""
    scored = score_table(model, table, options, **given)
    return evaluation_of(scored, *dividing_columns(scored, table, [by] if by else [], period, options))


def score_table(
    model: Tree | Forest,
    table: RawTable | Table,
    options: ReadOptions = _AS_FOUND,
    *,
    target: str | None = None,
    weight: str | None = None,
    weight_kind: WeightKind | None = None,
    group: str | None = None,
    rows: Table | None = None,
    is_part: bool = False,
) -> Scored:
    """`target`, `weight` and `group` name columns, by default those of training.

    `rows` is the table through the model's columns, from a caller that has it already. A table that `is_part`
    of a larger one need not have a row that can be scored.
    """
    about = model.about

    def cells(column: Column) -> NDArray[Any]:
        return encode(table, Encoder([column], ()), options).cells(0)

    answers = replace(about.target, name=column_named(table, target or about.target.name, "target"))
    actual = cells(answers)
    unseen = _labels_at(table, answers, actual == UNSEEN, options) if answers.is_categorical else []
    weight = _column_for(table, "weight", weight, [about.parameters.get("weight")])
    if weight_kind and not weight:
        detail = "`weight_kind` describes the weights, and this table has none. Name their column as `weight`."
        raise InvalidOption(detail, option="weight_kind")
    weights = cells(Column(weight, "numeric", decimal=about.target.decimal)) if weight else None
    found_in_training = [warning.column for warning in about.warnings if warning.code == "group_column"]
    group = _column_for(table, "group", group, [about.parameters.get("group"), *found_in_training])
    rows = rows or encode(table, Encoder(model.columns, model.required_columns), options)
    scored = score_rows(model, rows, actual, weights, unseen, is_part=is_part)
    return replace(
        scored,
        target_column=answers.name,
        weight_column=weight,
        weight_kind=weight_kind or scored.weight_kind,
        group_column=group,
        row_cases=_cases(table, group, _markers(about, options)) if group else None,
    )


def dividing_columns(
    scored: Scored,
    table: RawTable | Table,
    names: Iterable[str],
    period: Period | None,
    options: ReadOptions = _AS_FOUND,
) -> list[By]:
    found = [_dividing_column(scored, table, name, options)._replace(period=period) for name in names]
    if period and not any(by.column.type == "datetime" and not by.column.time_only for by in found):
        raise InvalidOption("`period` says how `by` divides dates. Name a column of dates as `by`.", option="period")
    return found


def _dividing_column(scored: Scored, table: RawTable | Table, name: str, options: ReadOptions) -> By:
    """One of the model's own columns is read as the model reads it, but keeps the names of unseen categories."""
    name, model = column_named(table, name, "by"), scored.model
    known = [column.name for column in model.columns if not column.is_void]
    if not (own_name := find_name(name, known)):
        return By(*_typed(table, name, model.about, options, as_categories=False))
    feature = [column.name for column in model.columns].index(own_name)
    own, own_cells = replace(model.columns[feature], name=name), scored.table.cells(feature)
    if not own.is_categorical or not (is_unseen := own_cells == UNSEEN).any():
        return By(own, own_cells)
    as_sent, cells = _typed(table, name, model.about, options, as_categories=True)
    own_cells = np.where(is_unseen, MISSING, own_cells)
    is_unseen &= cells != MISSING if as_sent.is_categorical else ~np.isnan(cells)  # A spreadsheet's error is missing.
    unseen, codes = np.unique(cells[is_unseen], return_inverse=True)
    own_cells[is_unseen] = len(own.categories) + codes
    return By(replace(own, categories=(*own.categories, *map(as_sent.label, unseen))), own_cells)


def _column_for(table: RawTable | Table, option: str, given: str | None, usual: list[str | None]) -> str | None:
    """The column that is given, or else the first of the usual ones that the table has."""
    if given:
        return column_named(table, given, option)
    return next(filter(None, (find_name(name, names_of(table)) for name in usual if name)), None)


def _markers(about: About, options: ReadOptions) -> list[str | int | float]:
    return [*about.target.missing_markers, *(options.missing or ())]


def _typed(
    table: RawTable | Table, name: str, about: About, options: ReadOptions, *, as_categories: bool
) -> tuple[Column, NDArray[Any]]:
    position = names_of(table).index(name)
    if isinstance(table, RawTable):
        alone = replace(table, names=[name], cells=[table.cells[position]])
        reading = {
            "categorical": [name] * bool(as_categories or find_name(name, options.categorical or ())),
            "numeric": [name] * bool(not as_categories and find_name(name, options.numeric or ())),
            "missing": _markers(about, options),
            "decimal": options.decimal or ("," if about.target.decimal == "," else None),
        }
        table, position = infer_table(alone, options.model_copy(update=reading)).table, 0
    return table.columns[position], table.cells(position)


def _cases(table: RawTable | Table, name: str, markers: list[str | int | float]) -> Longs:
    """A number for each value of the column. A row without one is a case of its own."""
    position = names_of(table).index(name)
    if isinstance(table, RawTable):
        values = Markers(markers).blank(distinct(table.cells[position]))
        numbers: dict[Any, int] = {None: MISSING}
        cases = values.spread([numbers.setdefault(_hashable(value), len(numbers)) for value in values.values], np.int64)
    elif table.columns[position].is_categorical:
        cases = table.cells(position).astype(np.int64)
    else:
        cells = table.cells(position)
        cases = np.where(np.isnan(cells), MISSING, np.unique(cells, return_inverse=True)[1])
    return np.where(cases == MISSING, cases.max() + 1 + np.arange(len(cases)), cases)


def _hashable(value: Any) -> Any:
    return repr(value) if isinstance(value, list | dict) else value


def _labels_at(table: RawTable | Table, column: Column, rows: Flags, options: ReadOptions) -> list[Label]:
    """The classes of these rows, as a training on this table would name them."""
    if not rows.any():
        return []
    position = names_of(table).index(column.name)
    if isinstance(table, Table):
        return [table.columns[position].class_label(cell) for cell in table.cells(position)[rows].tolist()]
    cells = distinct(labelled_as([column], table, options).cells[position])
    labels, codes = categories_of(cells, has_types=table.has_types, is_target=True)
    return [labels[code] for code in codes[rows].tolist()]
