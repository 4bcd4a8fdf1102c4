"""The trees and aliases that a serving process holds in memory, kept true by polling one counter."""

import asyncio
import math
from collections.abc import Awaitable, Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress
from time import monotonic
from typing import Any

from cachetools import LRUCache

from gainwood.api.runtime.db_timeout import wait_for_database
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.errors import DatabaseUnavailable, Forbidden, NotFound
from gainwood.settings import Settings
from gainwood.store import aliases, counters, trees
from gainwood.store.database import Database
from gainwood.store.decisions import Recording
from gainwood.store.keys import Caller

POLL_SECONDS = 0.25
TRUSTED_SECONDS = 1.0  # No row is answered by an older view of the aliases, unless the database is out of reach.
_MOST_CATCH_UP_SECONDS = 0.5

Query = Callable[..., Awaitable[Any]]


class TreeCache:
    def __init__(self, settings: Settings, database: Database, query: Query, warm: asyncio.Event) -> None:
        self._settings, self._database, self._query, self._warm = settings, database, query, warm
        self._aliases: dict[str, str] = {}
        self.recordings: dict[str, Recording] = {}  # By alias.
        self._recorded_by: dict[str, list[str]] = {}  # By tree, the recording aliases that point at it.
        self._trusted_until = math.inf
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

    def at_hand(self, name: str, caller: Caller) -> LoadedTree | None:
        """The tree, if this caller's rows for it need no wait and no record. Otherwise `resolve` decides."""
        if monotonic() > self._trusted_until or name in self.recordings or not caller.may_use(name):
            return None
        return None if name in self._recorded_by else self.peek(name)

    async def resolve(self, name: str, caller: Caller) -> tuple[LoadedTree, Recording | None]:
        """The tree that is to answer rows sent to this id or alias, and how they are to be recorded."""
        if monotonic() > self._trusted_until:
            await self._await_refresh()
        loaded = self.peek(name) or await self.get(name)
        if name in self._aliases:
            return loaded, self.recordings.get(name)
        if name != loaded.id:  # An alias that is new to this process, or that has just been deleted.
            await self.refresh()
            if self._revision is None:
                raise DatabaseUnavailable("The database is down, so the alias cannot be read. Try again shortly.")
            return await self.resolve(name, caller)
        if name in self._recorded_by and caller.role == "predict":
            for alias in filter(caller.may_use, self._recorded_by[name]):
                raise Forbidden(f"The alias '{alias}' records what {name} answers. Send that alias in place of the id.")
        return loaded, None

    async def refresh(self) -> None:
        """Catch up with the database. While it is away, what is in memory stays in service."""
        async with self._refreshing:
            held, started = list(self._trees), monotonic()
            known = None if self._loaded_since_refresh else self._revision  # A tree may have been deleted as it loaded.
            self._loaded_since_refresh = False
            try:
                changes = await wait_for_database(self._poller, self._read_changes, known, held)
            except DatabaseUnavailable:
                self._revision, self._trusted_until = None, math.inf
                return
            self._trusted_until = started + TRUSTED_SECONDS
            if changes is not None:
                self._revision, targets, self.recordings, alive = changes
                moved = [
                    name for name, old in self._aliases.items() if old in self._trees and targets.get(name, old) != old
                ]
                self._aliases, self._recorded_by = targets, {}
                for name in self.recordings:
                    self._recorded_by.setdefault(targets[name], []).append(name)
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

    async def _await_refresh(self) -> None:
        """For a process that has been held up. A database that does not answer promptly counts as out of reach."""
        deadline = monotonic() + _MOST_CATCH_UP_SECONDS
        while (now := monotonic()) > self._trusted_until:
            if now > deadline:
                self._trusted_until = math.inf
            await asyncio.sleep(0.005)

    def _read_changes(
        self, known: float | None, held: list[str]
    ) -> tuple[float, dict[str, str], dict[str, Recording], set[str]] | None:
        revision = counters.revision(self._database)
        if revision == known:
            return None
        alive = trees.existing(self._database, held)  # Before the aliases: those never point at a deleted tree.
        return revision, *aliases.targets(self._database), alive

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
