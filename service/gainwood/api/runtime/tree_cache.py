"""The trees and aliases that a serving process holds in memory, kept true by polling one counter."""

import asyncio
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from typing import Any

from cachetools import LRUCache

from gainwood.api.runtime.db_timeout import wait_for_database
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.errors import DatabaseUnavailable, NotFound
from gainwood.settings import Settings
from gainwood.store import aliases, counters, trees
from gainwood.store.database import Database

POLL_SECONDS = 0.25

Query = Callable[..., Awaitable[Any]]


class TreeCache:
    def __init__(self, settings: Settings, database: Database, query: Query, warm: asyncio.Event) -> None:
        self._settings, self._database, self._query, self._warm = settings, database, query, warm
        self._aliases: dict[str, str] = {}
        self._trees: LRUCache[str, LoadedTree] = LRUCache(settings.tree_cache_bytes, self._charge)
        self._extra: str | None = None  # The one tree that is held beyond `tree_cache_bytes`.
        self._loading: dict[tuple[str, str | None], asyncio.Task[LoadedTree]] = {}
        self._revision: float | None = None
        self._loaded_since_refresh = False
        self._refreshing = asyncio.Lock()
        self._poller = ThreadPoolExecutor(1, "gainwood-poll")  # Its own thread, so that slow writes cannot hold it up.

    def __len__(self) -> int:
        return len(self._trees)

    def peek(self, name: str) -> LoadedTree | None:
        """The tree of this id or alias, if it is in memory."""
        try:  # Its `get` would look twice.
            return self._trees[self._aliases.get(name, name)]
        except KeyError:
            return None

    async def get(self, name: str) -> LoadedTree:
        return self.peek(name) or await asyncio.shield(self._load_once(name))

    async def refresh(self) -> None:
        """Catch up with the database. While it is away, what is in memory stays in service."""
        async with self._refreshing:
            held = list(self._trees)
            known = None if self._loaded_since_refresh else self._revision  # A tree may have been deleted as it loaded.
            self._loaded_since_refresh = False
            try:
                changes = await wait_for_database(self._poller, self._read_changes, known, held)
            except DatabaseUnavailable:
                self._revision = None
                return
            if changes is not None:
                self._revision, targets, alive = changes
                moved = [
                    name for name, old in self._aliases.items() if old in self._trees and targets.get(name, old) != old
                ]
                self._aliases = targets
                for tree_id in set(held) - alive:
                    self._trees.pop(tree_id, None)
                for name in moved:  # An alias in use is to have its tree at hand, should the database go down next.
                    self._load_once(name)

    async def notice(self, alias: str, tree_id: str) -> None:
        """Call before telling a client that an alias has moved, so that its next request finds it so."""
        if self._aliases.get(alias) != tree_id:
            await self.refresh()

    async def keep_fresh(self) -> None:
        while True:
            await asyncio.sleep(POLL_SECONDS)
            await self.refresh()

    def _read_changes(self, known: float | None, held: list[str]) -> tuple[float, dict[str, str], set[str]] | None:
        revision = counters.revision(self._database)
        if revision == known:
            return None
        alive = trees.existing(self._database, held)  # Before the aliases: those never point at a deleted tree.
        return revision, aliases.targets(self._database), alive

    def _load_once(self, name: str) -> asyncio.Task[LoadedTree]:
        key = name, self._aliases.get(name)
        if key not in self._loading:

            def forget(task: asyncio.Task[LoadedTree]) -> None:
                del self._loading[key]
                if not task.cancelled():
                    task.exception()  # Whoever waits gets it; without this, asyncio logs one that nobody waits for.

            self._loading[key] = asyncio.create_task(self._load(name))
            self._loading[key].add_done_callback(forget)
        return self._loading[key]

    async def _load(self, name: str) -> LoadedTree:
        await self._warm.wait()
        row = await self._query(trees.get_ready, name)
        if row.id in self._trees:
            return self._trees[row.id]
        with suppress(NotFound):
            return self._keep(await self._query(self._read_tree, row))
        return await self._load(name)  # Deleted in between, so an alias points elsewhere by now.

    def _read_tree(self, database: Database, row: Any) -> LoadedTree:
        return LoadedTree(row.id, *trees.load(database, row), self._settings.limits).prepare()

    def _keep(self, loaded: LoadedTree) -> LoadedTree:
        """Trees without an alias make room first. Those with one make room only for a modest tree that has one too."""
        trees, named = self._trees, set(self._aliases.values())
        unnamed = [held for held in trees if held not in named]
        room = trees.maxsize - trees.currsize + sum(self._charge(trees[held]) for held in unnamed)
        if loaded.footprint <= room or (loaded.id in named and loaded.footprint <= trees.maxsize / 2):
            for held in unnamed:
                if held != self._extra and trees.currsize + loaded.footprint > trees.maxsize:
                    del trees[held]
            self._extra = None if self._extra == loaded.id else self._extra
        else:
            trees.pop(self._extra or "", None)
            self._extra = loaded.id
        trees[loaded.id] = loaded
        self._loaded_since_refresh = True
        return loaded

    def _charge(self, loaded: LoadedTree) -> int:
        return 0 if loaded.id == self._extra else loaded.footprint
