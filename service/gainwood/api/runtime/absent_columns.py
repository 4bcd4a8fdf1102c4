"""The columns that each alias's callers leave out, on their way to the database."""

import asyncio
import time
from contextlib import suppress

from gainwood.api.runtime.loaded import LoadedTree
from gainwood.api.runtime.tree_cache import Query
from gainwood.errors import DatabaseUnavailable
from gainwood.store.promotion import absent_columns

_RESEND_SECONDS = 30.0
_PAUSE_SECONDS = 0.1


class AbsentColumns:
    """A column is stored as soon as it is first missed, since a move may follow at once, and then now and again."""

    def __init__(self, query: Query) -> None:
        self._query = query
        self._noted: dict[str, frozenset[str]] = {}  # By alias, as is `_unsent`.
        self._unsent: dict[str, frozenset[str]] = {}
        self._has_unsent, self._flushing = asyncio.Event(), asyncio.Lock()

    def note(self, alias: str, loaded: LoadedTree, columns: frozenset[str]) -> None:
        """`alias` may be the tree's id, whose callers no move affects."""
        noted = self._noted.get(alias)
        if noted is columns or alias == loaded.id or columns <= (noted or frozenset()):
            return
        self._noted[alias] = noted | columns if noted else columns
        self._unsent[alias] = columns.union(self._unsent.get(alias, ()))
        self._has_unsent.set()

    async def flush(self) -> None:
        """If the database is away, they are kept for the next time."""
        async with self._flushing:
            self._has_unsent.clear()
            unsent, self._unsent = self._unsent, {}
            try:
                if unsent:
                    await self._query(absent_columns.add, unsent, time.time())
            except DatabaseUnavailable:
                for alias, columns in unsent.items():
                    self._unsent[alias] = columns.union(self._unsent.get(alias, ()))

    async def keep_flushing(self) -> None:
        while True:
            with suppress(TimeoutError):
                async with asyncio.timeout(_RESEND_SECONDS):
                    while True:
                        await self._has_unsent.wait()
                        await asyncio.shield(self.flush())
                        await asyncio.sleep(_PAUSE_SECONDS)
            self._noted = {}
            await self.flush()
