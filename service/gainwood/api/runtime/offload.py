"""Where work runs: in the serving process when it is small, and otherwise in one of a few child processes."""

import asyncio
import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from cachetools import LRUCache, cached

from gainwood.api.http.replies import Reply
from gainwood.api.runtime.db_timeout import wait_for_database
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.errors import Busy, DiskFull, GainwoodError, TimedOut, TooLarge
from gainwood.jobs.children import Children, TaskContext
from gainwood.kernels import Bytes
from gainwood.settings import Settings
from gainwood.store.database import Database
from gainwood.tree.stored import unpack_tree

Result = TypeVar("Result")

# Work within these takes a few milliseconds.
INLINE_BYTES = 2**20
INLINE_CELLS = 150_000

_MOST_TREES_IN_A_CHILD = 4


class Offload:
    """A task is a module's function that takes a `TaskContext` first. Its other arguments may include loaded trees."""

    def __init__(self, settings: Settings, database: Database, scratch: Path, threads: ThreadPoolExecutor) -> None:
        limits = settings.limits
        small = replace(
            limits,
            max_file_bytes=min(limits.max_file_bytes, INLINE_BYTES),
            max_cells=min(limits.max_cells, INLINE_CELLS),
        )
        self.inline = TaskContext(settings, database, small)
        self.most_inline_json_bytes = min(small.max_file_bytes, small.max_json_bytes)
        self._settings, self._scratch, self._threads = settings, scratch, threads
        self._children = Children(settings.large_request_processes, settings, "gainwood.api.preload")
        self._watchers = ThreadPoolExecutor(settings.large_request_processes, "gainwood-watch")
        self._uploads = self._tasks = 0

    async def run(self, task: Callable[..., Result], *args: Any, small: bool, blocks: bool = False) -> Result:
        """A small task runs on the event loop or, if it `blocks` on the database, in a thread.

        It gets tight limits there. If it meets one, as a small file that unpacks to a large table does, it starts
        again in a child.
        """
        loop = asyncio.get_running_loop()
        if small:
            with suppress(TooLarge):
                if blocks:
                    return await wait_for_database(self._threads, task, self.inline, *args)
                return task(self.inline, *args)
        self._require_room(self._tasks)
        self._tasks += 1
        try:
            return await loop.run_in_executor(self._watchers, self._run_in_child, task, args, time.monotonic())
        finally:
            self._tasks -= 1

    @contextmanager
    def admit(self) -> Iterator[None]:
        """Holds a place for a body on disk."""
        self._require_room(self._uploads)
        self._uploads += 1
        try:
            yield
        finally:
            self._uploads -= 1

    def scratch_file(self) -> Path:
        return self._scratch / f"body-{secrets.token_hex(8)}"

    def remove(self, file: Path) -> None:
        """In a thread, since freeing a large file takes a while."""
        asyncio.get_running_loop().run_in_executor(None, file.unlink, True)

    def start(self) -> None:
        self._watchers.submit(self._children.start, gently=True)

    def stop(self) -> None:
        self._children.stop()

    def _require_room(self, held: int) -> None:
        if held >= self._settings.max_large_requests:
            raise Busy(f"The service is at work on {held} large requests. Try again shortly.")

    def _run_in_child(self, task: Callable[..., Result], args: tuple[Any, ...], queued: float) -> Result:
        seconds, started = self._settings.large_request_timeout_seconds, time.monotonic()
        if started - queued > seconds:
            raise Busy(f"The request waited {seconds:g} seconds behind other large ones. Try again later.")

        def watch() -> None:
            if time.monotonic() - started > seconds:
                raise TimedOut(
                    f"The request was stopped after {seconds:g} seconds. Send a smaller table, or raise the setting "
                    "large_request_timeout_seconds."
                )

        def attempt(*, with_trees: bool) -> Result:
            sent = [
                _SentTree(arg.id, np.asarray(arg.packed) if with_trees else None)
                if isinstance(arg, LoadedTree)
                else arg
                for arg in args
            ]
            result: Result = child.run(_perform, task, sent, self.scratch_file(), watch=watch)
            return result

        with self._children.borrow() as child:
            try:
                return attempt(with_trees=False)
            except _TreeMissing:
                return attempt(with_trees=True)


@contextmanager
def disk_errors() -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise DiskFull(f"The service cannot write to its data directory: {error.strerror}. Try again later.") from error


@dataclass(frozen=True)
class _SentTree:
    """A tree on its way to a child. It comes from the parent, which has it even while the database is down."""

    id: str
    packed: Bytes | None


class _TreeMissing(GainwoodError):
    """The child does not have a tree, and the parent has sent only its id."""


def _perform(context: TaskContext, task: Callable[..., Result], args: list[Any], spare_file: Path) -> Result:
    result = task(context, *(_load(context, arg) if isinstance(arg, _SentTree) else arg for arg in args))
    pa.default_memory_pool().release_unused()  # Or the child would be replaced for its size, while the caller waits.
    if isinstance(result, Reply) and len(result.body) > INLINE_BYTES:
        with disk_errors():
            try:
                result.move_to(spare_file)
            except OSError:
                spare_file.unlink(missing_ok=True)
                raise
    return result


@cached(LRUCache(_MOST_TREES_IN_A_CHILD), key=lambda _, sent: sent.id)
def _load(context: TaskContext, sent: _SentTree) -> LoadedTree:
    if sent.packed is None:
        raise _TreeMissing(sent.id)
    return LoadedTree(sent.id, unpack_tree(sent.packed.data), sent.packed.data, context.limits)
