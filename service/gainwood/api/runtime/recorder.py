"""Commits the decisions of small requests. Those that come during one commit share the next."""

import asyncio
import logging
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, field

from gainwood.api.runtime.db_timeout import wait_for_database
from gainwood.errors import Busy, DatabaseUnavailable
from gainwood.logs import log
from gainwood.store import decisions
from gainwood.store.database import Database, KeptConnection
from gainwood.store.decisions import Decision

COMMIT_TIMEOUT_SECONDS = 12  # Longer than the wait for a lock.
MOST_WAITING_BYTES = 8 * 2**20
_DECISION_BYTES = 300  # Besides its row and its answer.


@dataclass
class _Batch:
    decisions: list[Decision] = field(default_factory=list)
    n_bytes: int = 0
    ended: asyncio.Event = field(default_factory=asyncio.Event)
    is_committed: bool = False


class Recorder:
    def __init__(self, database: Database) -> None:
        self._connection = KeptConnection(database)
        self._thread = ThreadPoolExecutor(1, "gainwood-record")  # Its own, so that slow queries cannot hold it up.
        self._waiting = _Batch()
        self._has_waiting = asyncio.Event()

    async def commit(self, new: list[Decision]) -> None:
        batch = self._waiting
        if batch.n_bytes > MOST_WAITING_BYTES:
            raise Busy("Decisions come faster than the database records them. Try again shortly.")
        batch.decisions += new
        batch.n_bytes += sum(len(each.cells) + len(each.answer) + _DECISION_BYTES for each in new)
        self._has_waiting.set()
        await batch.ended.wait()
        if not batch.is_committed:
            raise DatabaseUnavailable(
                f"The alias '{new[0].alias}' answers only what it has recorded, and the database is down, locked or "
                "out of space. Try again shortly."
            )

    async def keep_committing(self) -> None:
        while True:
            await self._has_waiting.wait()
            self._has_waiting.clear()
            batch, self._waiting = self._waiting, _Batch()
            try:
                await wait_for_database(
                    self._thread,
                    decisions.add_through,
                    self._connection,
                    batch.decisions,
                    seconds=COMMIT_TIMEOUT_SECONDS,
                )
                batch.is_committed = True
            except Exception as error:  # The other aliases are to go on answering.
                if not isinstance(error, DatabaseUnavailable):
                    log("Decisions could not be recorded", logging.ERROR, error)
            finally:
                batch.ended.set()
