"""Requests that wait for trainings to end. One query serves them all."""

import asyncio
import time
from contextlib import suppress

from gainwood.api.runtime.tree_cache import Query
from gainwood.errors import DatabaseUnavailable
from gainwood.store import trainings

# Looks come quickly after a request starts to wait, when a small training is about to end, and then slow down.
_QUICK_SECONDS, _SLOW_SECONDS, _QUICK_FOR_SECONDS = 0.004, 0.025, 0.25
MOST_WAITERS = 10_000  # A request waits on after its client has left.


class TrainingWaiters:
    def __init__(self, query: Query) -> None:
        self._query = query
        self._waiters: dict[asyncio.Event, str] = {}
        self._anybody = asyncio.Event()
        self._latest = 0.0
        self._closed = False

    async def until_ended(self, tree_id: str, seconds: float) -> None:
        """Returns when the training has ended or been deleted, when the time is up, or when the service stops.

        If too many wait already, it returns at once.
        """
        if self._closed or len(self._waiters) >= MOST_WAITERS:
            return
        ended = asyncio.Event()
        self._waiters[ended], self._latest = tree_id, time.monotonic()
        self._anybody.set()
        try:
            with suppress(TimeoutError):
                await asyncio.wait_for(ended.wait(), seconds)
        finally:
            del self._waiters[ended]

    def close(self) -> None:
        self._closed = True
        for ended in self._waiters:
            ended.set()

    async def keep_watch(self) -> None:
        while await self._anybody.wait():
            await asyncio.sleep(
                _QUICK_SECONDS if time.monotonic() - self._latest < _QUICK_FOR_SECONDS else _SLOW_SECONDS
            )
            waiters = dict(self._waiters)  # Later ones may wait for trees that the query does not see yet.
            if not waiters:
                self._anybody.clear()
                continue
            with suppress(DatabaseUnavailable):
                unfinished = await self._query(trainings.unfinished_ids)
                for ended, tree_id in waiters.items():
                    if tree_id not in unfinished:
                        ended.set()
