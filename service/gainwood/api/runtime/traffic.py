"""What a serving process counts of its predictions, on its way to the database."""

import asyncio
import logging
import time
from collections import deque
from contextlib import suppress
from dataclasses import dataclass
from itertools import islice
from typing import Any

from gainwood.api.runtime.loaded import LoadedTree
from gainwood.api.runtime.tree_cache import Query
from gainwood.errors import DatabaseUnavailable
from gainwood.explain.drift.counts import Counters, counters_of
from gainwood.kernels import Ints, Longs
from gainwood.logs import log
from gainwood.store import traffic
from gainwood.tables.table import Table
from gainwood.tree.model import Model

FLUSH_SECONDS = 2.0
MOST_UNSENT_BYTES = 64 * 2**20
_PART_BYTES = 300  # Besides its counts.
_MOST_PARTS_SENT = 500  # In one transaction.


@dataclass(slots=True)
class Tally:
    """One request's predictions, to be counted. From a child process only the counts travel."""

    model: Model
    node_ids: Ints | None
    rows: Table

    @property
    def row_count(self) -> int:
        return self.rows.n_rows

    @property
    def absent(self) -> frozenset[str]:
        return self.rows.absent

    def add_to(self, counters: Counters, counts: Longs) -> None:
        counters.add(counts, self.node_ids, self.rows)

    def __reduce__(self) -> tuple[Any, ...]:
        counters = counters_of(self.model)
        self.add_to(counters, counts := counters.zeros())
        return Counted, (self.row_count, self.absent, traffic.pack_counts(counts))


@dataclass(frozen=True)
class Counted:
    row_count: int
    absent: frozenset[str]
    packed: bytes

    def add_to(self, _: Counters, counts: Longs) -> None:
        traffic.add_packed(counts, self.packed)


class TrafficCounter:
    def __init__(self, query: Query) -> None:
        self._query = query
        self._open: dict[str, Longs] = {}  # By tree. Only the event loop touches them.
        self._minute = _this_minute()  # In which they were opened.
        self._unsent: deque[traffic.Part] = deque()
        self._untidy: dict[str, int] = {}  # The number of counters of each tree that has new parts.
        self._flushing = asyncio.Lock()

    def count(self, loaded: LoadedTree, tally: Tally | Counted) -> None:
        counts = self._open.get(loaded.id)
        if counts is None:
            if not self._open:
                self._minute = _this_minute()
            counts = self._open[loaded.id] = loaded.counters.zeros()
        tally.add_to(loaded.counters, counts)

    async def flush(self) -> None:
        """Store all that has been counted. If the database is away, it is kept for the next time."""
        async with self._flushing:
            await self._close_counts()
            await self._send()

    async def keep_flushing(self) -> None:
        tidied = _this_minute()
        while True:
            await asyncio.sleep(FLUSH_SECONDS)
            with suppress(DatabaseUnavailable):
                async with self._flushing:
                    if not self._unsent or self._minute != _this_minute():  # In an outage, one part for each minute.
                        await self._close_counts()
                    await self._send()
                if tidied != _this_minute():
                    tidied, untidy, self._untidy = _this_minute(), self._untidy, {}
                    await self._query(traffic.tidy, untidy, time.time())

    async def _close_counts(self) -> None:
        minute, closed, self._open = self._minute, self._open, {}
        for tree_id, counts in closed.items():
            self._unsent.append(await asyncio.to_thread(traffic.Part.of, tree_id, minute, counts))
            self._untidy[tree_id] = len(counts)

    async def _send(self) -> None:
        try:
            while parts := list(islice(self._unsent, _MOST_PARTS_SENT)):
                await self._query(traffic.add, parts)
                for _ in parts:
                    self._unsent.popleft()
        except DatabaseUnavailable:
            self._drop_excess()
            raise

    def _drop_excess(self) -> None:
        excess = sum(len(part.counts) + _PART_BYTES for part in self._unsent) - MOST_UNSENT_BYTES
        if excess > 0:
            log("Dropped the oldest counts of traffic, for which the database has been away too long", logging.WARNING)
        while excess > 0:
            excess -= len(self._unsent.popleft().counts) + _PART_BYTES


def _this_minute() -> int:
    return int(time.time() // traffic.MINUTE * traffic.MINUTE)
