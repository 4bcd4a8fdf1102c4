"""Short ways to a table and a tree, for tests below HTTP."""

from dataclasses import replace
from functools import cache

from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.tables.encode.encoder import Encoder
from gainwood.tables.formats.json import read_rows
from gainwood.tables.infer.columns import infer_table
from gainwood.tables.options import Limits, ReadOptions
from gainwood.tables.read import read_file
from gainwood.tree.forest.predict import predict_model
from tests.support.shared import dataset_entry


def table_of(columns, **reading):
    """A typed table from a dict of equally long lists."""
    rows = [list(row) for row in zip(*columns.values(), strict=True)]
    return infer_table(read_rows(rows, list(columns), Limits()), ReadOptions(**reading)).table


def train(table, target="y", algorithm="cart", pruning="none", threads=1, **options):
    """An unpruned CART tree unless told otherwise. `table` may be a dict of lists."""
    table = table_of(table) if isinstance(table, dict) else table
    options = TrainingOptions(target=target, algorithm=algorithm, pruning=pruning, **options)
    return fit(table, options, threads=threads)


def as_version_1(tree):
    """The tree as version 1 would have stored it."""
    return replace(tree, about=replace(tree.about, category_counts={}, fingerprint_version=1))


def encode(tree, rows):
    """Rows, as dicts, through the tree's columns."""
    return Encoder(tree.columns, tree.required_columns).encode_rows(rows, None, ReadOptions())


def labels(tree, rows):
    return predict_model(tree, encode(tree, rows)).labels()


@cache
def dataset(name):
    """A public dataset's table, and the options that name its target, task and weight."""
    entry = dataset_entry(name)
    reading = ReadOptions(categorical=entry["categorical"])
    table = infer_table(read_file(entry["path"], reading, Limits()), reading, target=entry["target"]).table
    return table, {"target": entry["target"], "task": entry["task"], "weight": entry.get("weight")}
