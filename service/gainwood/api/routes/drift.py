"""Live traffic, or a stored table, against training."""

import time
from datetime import UTC, datetime
from typing import Annotated

import numpy as np
from fastapi import APIRouter, Query
from pydantic import Field

from gainwood.api.http.openapi import TreeName
from gainwood.api.http.pagination import Cursor, Limit
from gainwood.api.http.replies import Reply, json_reply
from gainwood.api.requests.options import RowOptions
from gainwood.api.requests.sources import rows_for
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.api.service import TheService
from gainwood.errors import InvalidOption, InvalidValue
from gainwood.explain.drift.counts import count_table
from gainwood.explain.drift.reference import weights_are_copies
from gainwood.explain.drift.report import drift
from gainwood.explain.drift.types import Drift
from gainwood.explain.report import PAGE_SIZE
from gainwood.jobs.children import TaskContext
from gainwood.kernels import Floats, Longs
from gainwood.store import datasets, traffic
from gainwood.store.database import Row
from gainwood.tables.encode.either import names_of
from gainwood.tables.encode.stored import recode
from gainwood.tables.raw import find_name
from gainwood.tables.spec import Column
from gainwood.tables.table import Table
from gainwood.tree.forest.predict import predict_model
from gainwood.tree.model import Model

router = APIRouter(tags=["explanations"])

_MOST_INLINE_COUNTERS = 2_000  # A month of them is summed, and their columns compared, in some milliseconds.
_MOST_COPIES = 1e15


class DriftReport(Drift):
    since: Annotated[datetime | None, Field(description="The window's start, moved back to a whole minute or hour.")]
    until: datetime | None
    dataset: Annotated[str | None, Field(description="The table that was compared. It has no `since` or `until`.")]


@router.get("/trees/{tree}/drift", response_model=DriftReport)
async def get_drift(
    tree: TreeName,
    service: TheService,
    window_seconds: Annotated[
        int | None,
        Query(ge=1, le=traffic.KEPT_SECONDS, description="How far to look back: up to 30 days. Default: a day."),
    ] = None,
    dataset: Annotated[str | None, Query(description="A stored table to compare, in place of live traffic.")] = None,
    allow_absent: Annotated[bool, Query(description="Treat a column that the dataset lacks as missing.")] = False,
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = None,
) -> Reply:
    """Whether the predicted rows differ from the training rows beyond chance. The counts lag by up to 2 seconds."""
    loaded, start = await service.trees.get(tree), int(cursor or 0)
    if dataset is not None:
        if window_seconds is not None:
            raise InvalidOption("`window_seconds` is for live traffic. Send it or `dataset`.", option="window_seconds")
        stored, reading = await service.query(datasets.get, dataset), RowOptions(allow_absent=allow_absent)
        return await service.offload.run(_of_dataset, loaded, stored, reading, limit, start, small=False)
    await service.traffic.flush()
    small, seconds = loaded.counters.size <= _MOST_INLINE_COUNTERS, window_seconds or 24 * traffic.HOUR
    return await service.offload.run(_of_traffic, loaded, seconds, limit, start, small=small, blocks=True)


def _of_traffic(context: TaskContext, loaded: LoadedTree, window_seconds: int, limit: int, start: int) -> Reply:
    now = time.time()
    since = traffic.period_of(now - window_seconds, now)
    counts = traffic.total(context.database, loaded.id, since, loaded.counters.size)
    window = {"since": datetime.fromtimestamp(since, UTC), "until": datetime.fromtimestamp(now, UTC), "dataset": None}
    return json_reply({**drift(loaded.tree, loaded.id, counts, limit=limit, start=start), **window})


def _of_dataset(
    context: TaskContext, loaded: LoadedTree, dataset: Row, reading: RowOptions, limit: int, start: int
) -> Reply:
    tree, table = loaded.tree, datasets.load_table(context.database, dataset)
    rows = rows_for(context, loaded, table, reading)
    counts = count_table(tree, predict_model(tree, rows, strict=False).node_ids, rows, _copies(tree, table))
    source = {"since": None, "until": None, "dataset": dataset.id}
    return json_reply({**drift(tree, loaded.id, counts, limit=limit, start=start), **source})


def _copies(tree: Model, table: Table) -> Longs | None:
    """How many rows each stands for, if the tree was trained on such counts and the table has them too."""
    name = find_name(str(tree.about.parameters["weight"]), names_of(table)) if weights_are_copies(tree) else None
    if name is None:
        return None
    weights: Floats = np.nan_to_num(recode(table, [Column(name, "numeric")], ()).cells(0))
    if not ((weights >= 0) & (weights <= _MOST_COPIES / len(weights)) & (weights == np.rint(weights))).all():
        raise InvalidValue(
            f"The tree takes '{name}' as a count of rows, and the dataset has other values there. "
            "Store it with whole numbers from 0 up, or without that column.",
            column=name,
        )
    return weights.astype(np.int64)
