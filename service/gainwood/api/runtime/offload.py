"""Where work runs: in the serving process when it is quick, and otherwise in one of a few child processes."""

import asyncio
import secrets
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager, suppress
from contextvars import ContextVar
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np
import pyarrow as pa
from cachetools import LRUCache, cached

from gainwood.api.http.replies import Reply
from gainwood.api.runtime.db_timeout import wait_for_database
from gainwood.api.runtime.loaded import LoadedTree
from gainwood.errors import Busy, DiskFull, GainwoodError, MalformedRequest, NotEnoughMemory, TimedOut, TooLarge
from gainwood.jobs import quota
from gainwood.jobs.children import Child, Children, TaskContext
from gainwood.kernels import Bytes
from gainwood.settings import Settings
from gainwood.store.database import Database
from gainwood.store.resources import Retry
from gainwood.tree.forest.stored import unpack_model

Result = TypeVar("Result")

# Work within these takes a few milliseconds.
INLINE_BYTES = 2**20
INLINE_CELLS = 150_000

_MOST_TREES_IN_A_CHILD = 4

# Done once the caller of the present request has hung up.
connection_closed: ContextVar[asyncio.Future[None]] = ContextVar("connection_closed")


class NeedsChild(Exception):
    """A task that runs inline has found that its work would hold up other requests."""


@dataclass
class _Lane:
    """A queue of tasks. Each of its threads watches one child at work."""

    threads: ThreadPoolExecutor
    n_tasks: int = 0


class Offload:
    """A task is a module's function that takes a `TaskContext` first. Its other arguments may include loaded trees."""

    def __init__(self, settings: Settings, database: Database, scratch: Path, threads: ThreadPoolExecutor) -> None:
        limits = settings.limits
        small = replace(
            limits,
            max_file_bytes=min(limits.max_file_bytes, INLINE_BYTES),
            max_cells=min(limits.max_cells, INLINE_CELLS),
            shares_process=True,
        )
        self.inline = TaskContext(settings, database, small, is_inline=True)
        self.most_inline_json_bytes = min(small.max_file_bytes, small.max_json_bytes)
        self._settings, self._scratch, self._threads = settings, scratch, threads
        n_children = settings.large_request_processes
        self._children = Children(n_children + 1, settings, "gainwood.api.preload")
        self._lane = _Lane(ThreadPoolExecutor(n_children, "gainwood-watch"))
        self._alias_lane = _Lane(ThreadPoolExecutor(1, "gainwood-watch-alias"))
        self._memory_bytes = quota.request_memory(settings)
        self._uploads = 0

    async def run(
        self, task: Callable[..., Result], *args: Any, small: bool, blocks: bool = False, moves_alias: bool = False
    ) -> Result:
        """A small task runs on the event loop or, if it `blocks` on the database, in a thread.

        It gets tight limits there. If it meets one, as a small file that unpacks to a large table does, or raises
        `NeedsChild`, it starts again in a child. One that `moves_alias` waits only for others that do.
        """
        if small:
            with suppress(TooLarge, NeedsChild):
                if blocks:
                    return await wait_for_database(self._threads, task, self.inline, *args)
                return task(self.inline, *args)
        lane = self._alias_lane if moves_alias else self._lane
        self._require_room(lane.n_tasks)
        # A caller that sent an idempotency key will come back for what its request created.
        will_return = any(isinstance(arg, Retry) for arg in args)
        abandoned = asyncio.Future[None]() if will_return else connection_closed.get()
        job = lane.threads.submit(self._run_in_child, task, args, time.monotonic(), abandoned)

        def leave_queue(_: object) -> None:
            job.cancel()

        abandoned.add_done_callback(leave_queue)
        lane.n_tasks += 1
        try:
            return await asyncio.wrap_future(job)
        except asyncio.CancelledError:
            _refuse_if(abandoned)
            raise
        finally:
            lane.n_tasks -= 1
            abandoned.remove_done_callback(leave_queue)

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
        self._lane.threads.submit(self._children.start, gently=True)

    def stop(self) -> None:
        self._children.stop()

    def _require_room(self, held: int) -> None:
        if held >= self._settings.max_large_requests:
            raise Busy(f"The service is at work on {held} large requests. Try again shortly.")

    def _run_in_child(
        self, task: Callable[..., Result], args: tuple[Any, ...], queued: float, abandoned: asyncio.Future[None]
    ) -> Result:
        seconds, reply_file = self._settings.large_request_timeout_seconds, self.scratch_file()
        if time.monotonic() - queued > seconds:
            raise Busy(f"The request waited {seconds:g} seconds behind other large ones. Try again later.")
        _refuse_if(abandoned)

        def attempt(*, with_trees: bool) -> Result:
            sent = [
                _SentTree(arg.id, np.asarray(arg.packed) if with_trees else None)
                if isinstance(arg, LoadedTree)
                else arg
                for arg in args
            ]
            result: Result = child.run(_perform, task, sent, reply_file, watch=watch)
            return result

        with self._children.borrow() as child:
            watch = self._watch(child, abandoned)
            try:
                with suppress(_TreeMissing):
                    return attempt(with_trees=False)
                return attempt(with_trees=True)
            except GainwoodError:
                reply_file.unlink(missing_ok=True)
                raise

    def _watch(self, child: Child, abandoned: asyncio.Future[None]) -> Callable[[], None]:
        """A check that raises once the child's task is to be stopped."""
        seconds, started = self._settings.large_request_timeout_seconds, time.monotonic()
        held_before = max(child.grown_bytes(), 0)

        def watch() -> None:
            _refuse_if(abandoned)
            if time.monotonic() - started > seconds:
                raise TimedOut(
                    f"The request was stopped after {seconds:g} seconds. Send a smaller table, or raise the setting "
                    "large_request_timeout_seconds."
                )
            if child.grown_bytes() - held_before > self._memory_bytes:
                raise NotEnoughMemory(
                    f"The request was stopped when it took more than {self._memory_bytes / 2**20:,.0f} MiB of memory. "
                    "Send fewer rows at a time, or raise the setting large_request_memory_bytes."
                )

        return watch


def _refuse_if(abandoned: asyncio.Future[None]) -> None:
    if abandoned.done():
        raise MalformedRequest("The connection was closed before the reply was ready.")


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


def _perform(context: TaskContext, task: Callable[..., Result], args: list[Any], reply_file: Path) -> Result:
    result = task(context, *(_load(context, arg) if isinstance(arg, _SentTree) else arg for arg in args))
    pa.default_memory_pool().release_unused()  # Or the child would be replaced for its size, while the caller waits.
    if isinstance(result, Reply) and (result.parts or len(result.body) > INLINE_BYTES):
        with disk_errors():
            result.move_to(reply_file)
    return result


@cached(LRUCache(_MOST_TREES_IN_A_CHILD), key=lambda _, sent: sent.id)
def _load(context: TaskContext, sent: _SentTree) -> LoadedTree:
    if sent.packed is None:
        raise _TreeMissing(sent.id)
    return LoadedTree(sent.id, unpack_model(sent.packed.data), sent.packed.data, context.limits)
