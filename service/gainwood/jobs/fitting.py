"""A training, or an edit that needs rows, as a child process does it: load the table, fit the tree, store it."""

import time
from dataclasses import replace

import msgspec

from gainwood.errors import Busy, DatabaseUnavailable
from gainwood.jobs.children import TaskContext
from gainwood.jobs.quota import require_memory
from gainwood.learn.edit.apply import Dataset, apply_edit
from gainwood.learn.edit.options import Edit, memory_to_edit
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.learn.plan import make_plan, memory_needed
from gainwood.learn.select.method import Progress
from gainwood.store import blobs, datasets, publishing
from gainwood.store.database import Row
from gainwood.tables.table import unpack_table
from gainwood.tree.forest.model import Forest
from gainwood.tree.model import Tree
from gainwood.tree.report import Origin
from gainwood.tree.stored import unpack_tree

_MOST_PROGRESS_WHILE_FITTING = 0.99


def fit_and_publish(context: TaskContext, row: Row, threads: int, memory_bytes: int) -> None:
    settings, database, status = context.settings, context.database, context.status

    def report(progress: float) -> None:
        status.progress = min(progress, _MOST_PROGRESS_WHILE_FITTING)

    tree = (_edited if row.parent else _trained)(context, row, threads, memory_bytes, report)
    while True:
        try:
            return publishing.publish_trained(database, row, tree, settings.max_aliases)
        except (DatabaseUnavailable, Busy):
            status.progress = 1.0  # Stops the training's clock: the tree is finished, and only waits for the database.
            time.sleep(1)


def _trained(context: TaskContext, row: Row, threads: int, memory_bytes: int, report: Progress) -> Tree | Forest:
    settings, database = context.settings, context.database
    if row.dataset:
        table = datasets.load_table(database, datasets.get(database, row.dataset))
    else:
        table = unpack_table(blobs.read(database, row.table_blob))
    options = TrainingOptions.model_validate(row.options)
    plan = make_plan(options, table.columns, max_classes=settings.max_classes)
    require_memory(memory_needed(plan, table.n_rows), memory_bytes)
    tree = fit(
        table, options, threads=threads, max_nodes=settings.max_nodes, max_classes=settings.max_classes, progress=report
    )
    return replace(tree, about=replace(tree.about, origin=msgspec.convert(row.summary.get("origin"), Origin | None)))


def _edited(context: TaskContext, row: Row, threads: int, memory_bytes: int, report: Progress) -> Tree | Forest:
    """The row's `table_blob` is a copy of the parent, which may have been deleted while the edit waited."""
    database, edit = context.database, Edit.model_validate(row.options)
    parent, stored = unpack_tree(blobs.read(database, row.table_blob)), datasets.get(database, row.dataset)
    origin = datasets.origin_of(stored)
    require_memory(memory_to_edit(parent, origin.row_count), memory_bytes)
    dataset = Dataset(datasets.load_table(database, stored), origin)
    return apply_edit(
        parent, row.parent, edit, dataset, threads=threads, max_nodes=context.settings.max_nodes, progress=report
    )
