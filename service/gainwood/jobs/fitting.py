"""A training as a child process does it: load the table, fit the tree, store it."""

import time
from dataclasses import replace

import msgspec

from gainwood.errors import Busy, DatabaseUnavailable
from gainwood.jobs.children import TaskContext
from gainwood.jobs.quota import require_memory
from gainwood.learn.fit import fit
from gainwood.learn.options import TrainingOptions
from gainwood.learn.plan import make_plan, memory_needed
from gainwood.store import blobs, datasets, publishing
from gainwood.store.database import Row
from gainwood.tables.table import unpack_table
from gainwood.tree.report import Origin

_MOST_PROGRESS_WHILE_FITTING = 0.99


def fit_and_publish(context: TaskContext, row: Row, threads: int, memory_bytes: int) -> None:
    settings, database, status = context.settings, context.database, context.status
    if row.dataset:
        table = datasets.load_table(database, datasets.get(database, row.dataset))
    else:
        table = unpack_table(blobs.read(database, row.table_blob))
    options = TrainingOptions.model_validate(row.options)
    plan = make_plan(options, table.columns, max_classes=settings.max_classes)
    require_memory(memory_needed(plan, table.n_rows), memory_bytes)

    def report(progress: float) -> None:
        status.progress = min(progress, _MOST_PROGRESS_WHILE_FITTING)

    tree = fit(
        table, options, threads=threads, max_nodes=settings.max_nodes, max_classes=settings.max_classes, progress=report
    )
    del table
    origin = msgspec.convert(row.summary.get("origin"), Origin | None)
    tree = replace(tree, about=replace(tree.about, origin=origin))
    while True:
        try:
            return publishing.publish_trained(database, row, tree, settings.max_aliases)
        except (DatabaseUnavailable, Busy):
            status.progress = 1.0  # Stops the training's clock: the tree is finished, and only waits for the database.
            time.sleep(1)
