"""Drift reports from rows, without a service."""

from dataclasses import replace

import msgspec
from pydantic import TypeAdapter

from gainwood.explain.drift.counts import count_table
from gainwood.explain.drift.report import drift
from gainwood.explain.drift.types import Drift
from gainwood.tables.encode.stored import recode
from gainwood.tree.forest.predict import predict_model
from tests.support.trees import as_version_1, encode

_SHAPE = TypeAdapter(Drift)


def rows_of(table):
    return [dict(zip(table, cells, strict=True)) for cells in zip(*table.values(), strict=True)]


def counts_of(tree, rows):
    """`rows` is a list of dicts, a dict of lists or a table."""
    rows = rows_of(rows) if isinstance(rows, dict) else rows
    rows = encode(tree, rows) if isinstance(rows, list) else recode(rows, tree.columns, ())
    return count_table(tree, predict_model(tree, rows, strict=False).node_ids, rows)


def report(tree, counts, **paging):
    reply = msgspec.json.decode(msgspec.json.encode(drift(tree, "t", counts, **paging)))
    _SHAPE.validate_python(reply, extra="forbid")
    return reply


def after(tree, rows, **paging):
    return report(tree, counts_of(tree, rows), **paging)


def by_name(reply):
    return {column["name"]: column for column in reply["columns"]}


def drifted(reply):
    return [column["name"] for column in reply["columns"] if column["drifted"]]


def codes(reply):
    return [warning["code"] for warning in reply["warnings"]]


def as_released(tree):
    """As version 0.1.0 stored it."""
    tree = as_version_1(tree)
    return replace(tree, about=replace(tree.about, distributions={}, blended_rows=[]))
