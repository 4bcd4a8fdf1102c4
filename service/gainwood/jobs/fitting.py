"""A training, or an edit that needs rows, as a child process does it: load the table, fit the tree, store it."""

import time
from dataclasses import replace
from functools import partial

import msgspec

from gainwood.errors import Busy, DatabaseUnavailable
from gainwood.jobs.children import TaskContext
from gainwood.jobs.large import LargeTraining
from gainwood.jobs.quota import require_memory
from gainwood.jobs.sizing import needs_shards
from gainwood.learn.edit.apply import Dataset, apply_edit
from gainwood.learn.edit.options import Edit, memory_to_edit
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.learn.plan import make_plan
from gainwood.learn.select.method import Progress
from gainwood.store import blobs, datasets, publishing
from gainwood.store.database import Row
from gainwood.tables.table import packed_columns, unpack_table
from gainwood.tree.forest.model import Forest
from gainwood.tree.model import Tree
from gainwood.tree.report import Origin
from gainwood.tree.stored import unpack_tree

_MOST_PROGRESS_WHILE_FITTING = 0.99
_MOST_SHARE_LOADED = 0.25  # Of a training's memory, by a table that may turn out to need shards.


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
    tree = _fitted(context, row, threads, memory_bytes, report)
    return replace(tree, about=replace(tree.about, origin=msgspec.convert(row.summary.get("origin"), Origin | None)))


def _fitted(context: TaskContext, row: Row, threads: int, memory_bytes: int, report: Progress) -> Tree | Forest:
    settings, database, options = context.settings, context.database, TrainingOptions.model_validate(row.options)
    large = LargeTraining.within(settings, options, threads, memory_bytes, report)
    plan_for = partial(make_plan, options, max_classes=settings.max_classes)
    dataset = datasets.get(database, row.dataset) if row.dataset else None
    if dataset and datasets.is_source(dataset):
        source, (root, _) = datasets.load_source(database, dataset), datasets.offered()
        if needs_shards(plan_for(source.columns), source.listing.n_rows, memory_bytes):
            return large.of_source(source, root)
        table = source.load(root, memory_bytes)
    else:
        blob = dataset.table_blob if dataset else row.table_blob
        about = dataset.summary if dataset else row.summary.get("origin")
        if about and blobs.size_of(blob) > _MOST_SHARE_LOADED * memory_bytes:
            columns = packed_columns(blobs.read_pieces(database, blob))
            if needs_shards(plan_for(columns), about["row_count"], memory_bytes):
                return large.of_blob(database, blob, about["row_count"])
        table = unpack_table(blobs.read(database, blob))
        if needs_shards(plan_for(table.columns), n_rows := table.n_rows, memory_bytes):
            del table
            return large.of_blob(database, blob, n_rows)
    limits = {"max_nodes": settings.max_nodes, "max_classes": settings.max_classes}
    return fit(table, options, threads=threads, progress=report, **limits)


def _edited(context: TaskContext, row: Row, threads: int, memory_bytes: int, report: Progress) -> Tree | Forest:
    """The row's `table_blob` is a copy of the parent, which may have been deleted while the edit waited."""
    database, edit = context.database, Edit.model_validate(row.options)
    parent, stored = unpack_tree(blobs.read(database, row.table_blob)), datasets.get(database, row.dataset)
    origin = datasets.origin_of(stored)
    require_memory(memory_to_edit(parent, origin.row_count), memory_bytes)
    dataset = Dataset(datasets.load_table(database, stored, memory_bytes), origin)
    return apply_edit(
        parent, row.parent, edit, dataset, threads=threads, max_nodes=context.settings.max_nodes, progress=report
    )
