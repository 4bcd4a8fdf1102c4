"""Scoring a model on a labelled table, sent or stored."""

from dataclasses import replace
from typing import Any

from numpy.typing import NDArray

from gainwood.evaluate.scores import Evaluation, evaluate
from gainwood.kernels import Flags
from gainwood.tables.encode.either import column_named, encode, names_of
from gainwood.tables.encode.encoder import Encoder, labelled_as
from gainwood.tables.options import ReadOptions
from gainwood.tables.raw import RawTable, find_name
from gainwood.tables.spec import UNSEEN, Column, Label
from gainwood.tables.table import Table
from gainwood.tables.values.categories import categories_of
from gainwood.tables.values.cells import distinct
from gainwood.tree.forest.model import Forest
from gainwood.tree.model import Tree

_AS_FOUND = ReadOptions()


def evaluate_table(
    model: Tree | Forest,
    table: RawTable | Table,
    options: ReadOptions = _AS_FOUND,
    *,
    target: str | None = None,
    weight: str | None = None,
    rows: Table | None = None,
) -> Evaluation:
    """`target` and `weight` name columns, by default the model's own.

    `rows` is the table through the model's columns, from a caller that has it already.
    """
    about = model.about

    def cells(column: Column) -> NDArray[Any]:
        return encode(table, Encoder([column], ()), options).cells(0)

    answers = replace(about.target, name=column_named(table, target or about.target.name, "target"))
    actual = cells(answers)
    unseen = _labels_at(table, answers, actual == UNSEEN, options) if answers.is_categorical else []
    trained_with = about.parameters.get("weight")
    weight = weight or (find_name(trained_with, names_of(table)) if trained_with else None)
    weight = weight and column_named(table, weight, "weight")
    weights = cells(Column(weight, "numeric", decimal=about.target.decimal)) if weight else None
    rows = rows or encode(table, Encoder(model.columns, model.required_columns), options)
    return replace(evaluate(model, rows, actual, weights, unseen), weight=weight)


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
