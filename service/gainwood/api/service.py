"""What the routes of one serving process share."""

import asyncio
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from functools import partial
from typing import Annotated, Any, TypeVar

from fastapi import Depends, Request

from gainwood.api.loaded import LoadedTree
from gainwood.api.meter import Counted, Meter, Tally
from gainwood.api.metrics import Metrics
from gainwood.api.offload import Offload
from gainwood.api.patience import wait_for_database
from gainwood.api.registry import Registry
from gainwood.api.waiting import Waiting
from gainwood.jobs.berth import Berth
from gainwood.settings import Settings
from gainwood.store.database import MOST_CONNECTIONS, Database

Result = TypeVar("Result")


class Service:
    def __init__(self, settings: Settings, berth: Berth) -> None:
        self.settings, self.berth = settings, berth
        self.database = Database(settings.database)
        self.warm = asyncio.Event()
        self._threads = ThreadPoolExecutor(MOST_CONNECTIONS - 2, "gainwood-query")
        self.trees = Registry(settings, self.database, self.query, self.warm)
        self.offload = Offload(settings, self.database, berth.scratch, self._threads)
        self.waiting = Waiting(self.query)
        self.meter = Meter(self.query)
        self.metrics = Metrics(self.database, settings.lease_seconds)

    async def query(self, function: Callable[..., Result], *args: Any, **kwargs: Any) -> Result:
        """`function(database, …)`, in a thread."""
        return await wait_for_database(self._threads, partial(function, self.database, *args, **kwargs))

    def count_served(self, loaded: LoadedTree, tally: Tally | Counted) -> None:
        """Every prediction that is served passes here, in the serving process."""
        self.metrics.predicted_rows.inc(tally.row_count)
        self.meter.count(loaded, tally)


async def _service_of(request: Request) -> Service:
    service: Service = request.app.state.service
    return service


TheService = Annotated[Service, Depends(_service_of)]
