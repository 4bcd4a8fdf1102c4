"""Child processes that take one task at a time, so that a crash, a hang or a cancel costs only that task.

Children are forked from a fork server that has already loaded the kernels, and so are replaced in milliseconds.
"""

import ctypes
import logging
import multiprocessing
import os
import queue
import signal
import threading
from collections.abc import Callable, Iterator
from concurrent import futures
from contextlib import contextmanager, suppress
from dataclasses import dataclass, field, replace
from functools import partial
from multiprocessing import forkserver, resource_tracker
from multiprocessing.context import ForkServerContext, ForkServerProcess
from pathlib import Path
from typing import Any, TypeVar

import psutil
from pebble import ProcessExpired, ProcessPool

from gainwood import logs
from gainwood.errors import (
    Crashed,
    DatabaseUnavailable,
    GainwoodError,
    InvalidTable,
    NotEnoughMemory,
    NotReady,
    unexpected,
)
from gainwood.jobs.quota import request_memory
from gainwood.settings import Settings
from gainwood.store import datasets
from gainwood.store.database import Database
from gainwood.tables.options import Limits
from gainwood.tables.sources.root import root_at

Result = TypeVar("Result")

WATCH_SECONDS = 0.1
_MOST_BYTES_KEPT = 256 * 2**20  # A child whose allocators hold on to more after a task is replaced.
# Not SIGKILL, which is how a lack of memory ends a process.
_EXIT_CODES_OF_A_FAULT = (-signal.SIGSEGV, -signal.SIGBUS, -signal.SIGABRT, -signal.SIGFPE, -signal.SIGILL)


class _Process(ForkServerProcess):
    """It takes no SIGTERM, so that one sent to the whole process group leaves it to finish its request."""

    def start(self) -> None:
        _start_fork_server()
        super().start()

    def terminate(self) -> None:
        self.kill()


class _Context(ForkServerContext):
    Process = _Process


_CONTEXT = _Context()


class ChildStatus(ctypes.Structure):
    """Memory that a child shares with its parent."""

    _fields_ = (
        ("pid", ctypes.c_int64),
        ("idle_bytes", ctypes.c_int64),
        ("progress", ctypes.c_double),
        ("is_parsing", ctypes.c_bool),
    )


@dataclass(frozen=True)
class TaskContext:
    """What a task may use, in whichever process it runs. It is every task's first argument."""

    settings: Settings
    database: Database
    limits: Limits
    status: ChildStatus = field(default_factory=ChildStatus)
    is_inline: bool = False  # In a serving process, where other requests wait for the task.


class Child:
    """A Pebble pool of one. A death can leave a pool's pipe or lock broken, so the pool goes with its process."""

    def __init__(self, settings: Settings, stopping: threading.Event) -> None:
        self.status = _CONTEXT.RawValue(ChildStatus)
        self._settings, self._stopping = settings, stopping
        self._pool: ProcessPool | None = None

    def run(self, task: Callable[..., Result], *args: Any, watch: Callable[[], None] = lambda: None) -> Result:
        """`watch` is called while the task runs. If it raises, the child is stopped."""
        self.status.progress, self.status.is_parsing = 0.0, False
        try:
            outcome: Result | GainwoodError = self._await(task, args, watch)
        except BaseException:
            self.stop()
            raise
        if isinstance(outcome, GainwoodError):
            raise outcome
        return outcome

    def grown_bytes(self) -> int:
        """The memory that the child holds beyond what it started with."""
        return _resident_bytes(self.status.pid) - int(self.status.idle_bytes)

    def pause(self, seconds: float) -> None:
        self._stopping.wait(seconds)
        self._refuse_if_stopping()

    def stop(self) -> None:
        pool, self._pool = self._pool, None
        if pool is not None:
            pool.stop()  # type: ignore[no-untyped-call]
            pool.join()
        self.status.pid = 0

    def _await(self, task: Callable[..., Any], args: tuple[Any, ...], watch: Callable[[], None]) -> Any:
        try:
            pool = self._living_pool()
            future = pool.schedule(_perform, (task, *args))
            while not futures.wait([future], WATCH_SECONDS).done:
                self._refuse_if_stopping()
                if not pool.active:
                    raise futures.BrokenExecutor
                watch()
            return future.result()
        except (ProcessExpired, RuntimeError, EOFError, OSError) as error:
            self._refuse_if_stopping()
            exit_code = getattr(error, "exitcode", None)
            logs.log("A child process died", logging.WARNING, exit_code=exit_code)
            if self.status.is_parsing and exit_code in _EXIT_CODES_OF_A_FAULT:
                raise InvalidTable("The file is damaged, and cannot be read. Save it again, or send CSV.") from error
            raise Crashed("The process that did the work died, perhaps for lack of memory. Try again.") from error

    def _living_pool(self) -> ProcessPool:
        self._refuse_if_stopping()
        if self._pool is None or not self._pool.active or not _resident_bytes(self.status.pid):
            self.stop()
            self._pool = ProcessPool(
                1, initializer=_initialize, initargs=(self._settings, self.status, os.getpid()), context=_CONTEXT
            )
        return self._pool

    def _refuse_if_stopping(self) -> None:
        if self._stopping.is_set():
            raise NotReady("The service is stopping. Try again.")


class Children:
    def __init__(self, count: int, settings: Settings, *preload: str, most_bytes_kept: int = _MOST_BYTES_KEPT) -> None:
        """`preload` names the modules that the fork server imports."""
        self._most_bytes_kept = min(most_bytes_kept, _MOST_BYTES_KEPT)
        _CONTEXT.set_forkserver_preload(["gainwood.cli", *preload])
        self._stopping = threading.Event()
        self._count, self._niceness = count, settings.niceness
        self._idle: queue.LifoQueue[Child] = queue.LifoQueue()
        for _ in range(count):
            self._idle.put(Child(settings, self._stopping))

    @contextmanager
    def borrow(self) -> Iterator[Child]:
        child = self._idle.get()
        try:
            yield child
        finally:
            if child.grown_bytes() > self._most_bytes_kept:
                child.stop()
            self._idle.put(child)

    def start(self, *, gently: bool = False) -> None:
        """Have a child running and connected before the first task comes. `gently` yields the CPU meanwhile."""
        if gently:
            _start_fork_server()
            for server in _fork_servers():
                _lower_priority(server.pid, os.getpid(), self._niceness)
        with self.borrow() as child:
            child.run(_connect)

    def stop(self) -> None:
        """Tasks that are running end with `NotReady`."""
        self._stopping.set()
        children: list[Child] = []
        while len(children) < self._count:
            try:
                children.append(self._idle.get(timeout=1))
            except queue.Empty:
                _end_fork_server()  # Somebody waits for it to start.
        for child in children:
            child.stop()
            self._idle.put(child)
        _end_fork_server()


def exit_with_parent() -> None:
    """Even after `kill -9`, which gives a parent no chance to stop its children."""

    def wait_and_exit(parent: multiprocessing.process.BaseProcess) -> None:
        parent.join()
        _end_fork_server()
        os._exit(1)

    if parent := multiprocessing.parent_process():
        threading.Thread(target=wait_and_exit, args=(parent,), daemon=True).start()


def _start_fork_server() -> None:
    """With SIGTERM blocked, which it and its children inherit."""
    resource_tracker.ensure_running()  # Its start would unblock the signal.
    usual = signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGTERM])
    try:
        forkserver.ensure_running()
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, usual)


def _end_fork_server() -> None:
    """It leaves by itself once its parent has, but not while it is still compiling."""
    for server in _fork_servers():
        with suppress(psutil.Error):
            server.kill()


def _fork_servers() -> Iterator[psutil.Process]:
    for process in psutil.Process().children():
        with suppress(psutil.Error):
            if "multiprocessing.forkserver" in " ".join(process.cmdline()):
                yield process


def _lower_priority(pid: int, below_pid: int, niceness: int) -> None:
    with suppress(OSError):
        os.setpriority(os.PRIO_PROCESS, pid, os.getpriority(os.PRIO_PROCESS, below_pid) + niceness)


def _resident_bytes(pid: int) -> int:
    """0 for a process that is dead or not yet started."""
    try:
        return int(psutil.Process(pid).memory_info().rss) if pid else 0
    except psutil.Error:
        return 0


_context: TaskContext


def _initialize(settings: Settings, status: ChildStatus, parent_pid: int) -> None:
    global _context
    exit_with_parent()
    _lower_priority(os.getpid(), parent_pid, settings.niceness)
    with suppress(OSError):  # When memory runs out, Linux is to take a child and not the service.
        Path("/proc/self/oom_score_adj").write_text("1000")
    logs.configure(settings)
    limits = replace(settings.limits, note_parsing=partial(setattr, status, "is_parsing"))
    datasets.offer(root_at(settings.sources.get_secret_value()) if settings.sources else None, request_memory(settings))
    _context = TaskContext(settings, Database(settings.database), limits, status)
    status.idle_bytes = _resident_bytes(os.getpid())
    status.pid = os.getpid()


def _connect(context: TaskContext) -> None:
    with suppress(DatabaseUnavailable), context.database.connect():
        pass


def _perform(task: Callable[..., Result], *args: Any) -> Result | GainwoodError:
    try:
        return task(_context, *args)
    except GainwoodError as error:
        return error
    except MemoryError:
        return NotEnoughMemory("The work ran out of memory. Send a smaller table, or give the service more.")
    except Exception as error:
        logs.log("A task failed", logging.ERROR, error)
        return unexpected()
