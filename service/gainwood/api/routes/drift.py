"""Live traffic against training."""

import time
from datetime import UTC, datetime
from typing import Annotated

from fastapi import APIRouter, Query
from pydantic import Field

from gainwood.api.http.openapi import TreeName
from gainwood.api.http.pagination import Cursor, Limit
from gainwood.api.http.replies import Reply, json_reply
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.api.service import TheService
from gainwood.explain.drift import Drift, drift, n_counters
from gainwood.explain.report import PAGE_SIZE
from gainwood.jobs.children import TaskContext
from gainwood.store import traffic

router = APIRouter(tags=["explanations"])

_MOST_INLINE_COUNTERS = 2_000  # A month of them is summed in a few milliseconds.


class DriftReport(Drift):
    since: Annotated[datetime, Field(description="The window's start, moved back to a whole minute or hour.")]
    until: datetime


@router.get("/trees/{tree}/drift", response_model=DriftReport)
async def get_drift(
    tree: TreeName,
    service: TheService,
    window_seconds: Annotated[
        int, Query(ge=1, le=traffic.KEPT_SECONDS, description="How far to look back: up to 30 days.")
    ] = 24 * traffic.HOUR,
    limit: Limit = PAGE_SIZE,
    cursor: Cursor = None,
) -> Reply:
    """Where the predicted rows went, against where the training rows went. The counts lag by up to 2 seconds."""
    loaded = await service.trees.get(tree)
    await service.traffic.flush()
    small = n_counters(loaded.tree) <= _MOST_INLINE_COUNTERS
    return await service.offload.run(_report, loaded, window_seconds, limit, int(cursor or 0), small=small, blocks=True)


def _report(context: TaskContext, loaded: LoadedTree, window_seconds: int, limit: int, start: int) -> Reply:
    tree, now = loaded.tree, time.time()
    since = traffic.period_of(now - window_seconds, now)
    counts = traffic.total(context.database, loaded.id, since, n_counters(tree))
    window = {"since": datetime.fromtimestamp(since, UTC), "until": datetime.fromtimestamp(now, UTC)}
    return json_reply({**drift(tree, loaded.id, counts, limit=limit, start=start), **window})
