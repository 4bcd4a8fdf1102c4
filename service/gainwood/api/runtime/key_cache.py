"""The named keys that a serving process accepts, kept true by polling one counter."""

import asyncio
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from gainwood.api.runtime.db_timeout import wait_for_database
from gainwood.errors import DatabaseUnavailable
from gainwood.store import counters, keys
from gainwood.store.database import Database

POLL_SECONDS = 0.5


class KeyCache:
    def __init__(self, database: Database) -> None:
        self._database = database
        self.callers: dict[bytes, keys.Caller] = {}  # By the key's digest.
        self._revision: float | None = None
        self._n_reads = 0
        self._reading = asyncio.Lock()
        self._poller = ThreadPoolExecutor(1, "gainwood-keys")  # Its own thread, so that slow writes cannot hold it up.

    async def refresh(self) -> None:
        """Catch up with the database. Calls that wait together share one read. In an outage the keys stay."""
        n_reads = self._n_reads
        async with self._reading:
            if self._n_reads == n_reads:
                self._n_reads += 1
                with suppress(DatabaseUnavailable):
                    await wait_for_database(self._poller, self._read)

    async def notice_new(self) -> None:
        """Call before refusing a key, which another process may have just made."""
        await self.refresh()
        if self._revision is None:
            raise DatabaseUnavailable("The database is down, so the key cannot be checked. Try again shortly.")

    async def keep_fresh(self) -> None:
        while True:
            await self.refresh()
            await asyncio.sleep(POLL_SECONDS)

    def _read(self) -> None:
        revision = counters.revision(self._database, counters.KEYS_REVISION)
        if revision != self._revision:
            self.callers, self._revision = keys.callers_by_digest(self._database), revision
