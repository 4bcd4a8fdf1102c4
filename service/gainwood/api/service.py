"""What the routes of one serving process share."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request

from gainwood.api.http.metrics import Metrics
from gainwood.api.http.replies import Reply
from gainwood.api.runtime.absent_columns import AbsentColumns
from gainwood.api.runtime.db_timeout import wait_for_database
from gainwood.api.runtime.key_cache import KeyCache
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.api.runtime.offload import Offload
from gainwood.api.runtime.recorder import Recorder
from gainwood.api.runtime.traffic import Counted, Tally, TrafficCounter
from gainwood.api.runtime.training_waiters import TrainingWaiters
from gainwood.api.runtime.tree_cache import TreeCache
from gainwood.jobs.run_directory import RunDirectory
from gainwood.settings import Settings
from gainwood.store.database import MOST_CONNECTIONS, Database
from gainwood.store.keys import Caller

Result = TypeVar("Result")


class Service:
    def __init__(self, settings: Settings, run_dir: RunDirectory) -> None:
        self.settings, self.run_dir = settings, run_dir
        self.database = Database(settings.database)
        self.warm = asyncio.Event()
        self._threads = ThreadPoolExecutor(MOST_CONNECTIONS - 3, "gainwood-query")
        self.trees = TreeCache(settings, self.database, self.query, self.warm)
        self.offload = Offload(settings, self.database, run_dir.scratch, self._threads)
        self.waiting = TrainingWaiters(self.query)
        self.traffic = TrafficCounter(self.query)
        self.absent_columns = AbsentColumns(self.query)
        self.recorder = Recorder(self.database)
        self.keys = KeyCache(self.database)
        self.metrics = Metrics(self.database, settings.lease_seconds)

    async def query(self, function: Callable[..., Result], *args: Any, **kwargs: Any) -> Result:
        """`function(database, …)`, in a thread."""
        return await wait_for_database(self._threads, partial(function, self.database, *args, **kwargs))

    async def answer(
        self,
        name: str,
        caller: Caller,
        task: Callable[..., Reply],
        *args: Any,
        small: bool,
        version: LoadedTree | None = None,
    ) -> tuple[LoadedTree, Reply]:
        """`task(context, loaded, recording, …)`, for rows sent to this id or alias. Its decisions are committed."""
        current, recording = await self.trees.resolve(name, caller)
        loaded = version or current
        reply = await self.offload.run(task, loaded, recording, *args, small=small)
        if recording is None and name in self.trees.recordings:  # The record began while a child was at work.
            if reply.file:
                self.offload.remove(reply.file)
            return await self.answer(name, caller, task, *args, small=small, version=version)
        if reply.decisions:
            await self.recorder.commit(reply.decisions)
        return loaded, reply

    def count_served(self, name: str, loaded: LoadedTree, tally: Tally | Counted) -> None:
        """Every prediction that is served passes here, in the serving process. `name` is the id or alias called."""
        self.metrics.predicted_rows.inc(tally.row_count)
        self.traffic.count(loaded, tally)
        if tally.absent:
            self.absent_columns.note(name, loaded, tally.absent)


async def _service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service_of)]
