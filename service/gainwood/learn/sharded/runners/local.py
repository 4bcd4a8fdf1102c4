"""Tasks on this process's threads, with scratch files for what does not fit in memory."""

import mmap
import os
import pickle
import tempfile
import threading
import weakref
from collections.abc import Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from typing import Any

from gainwood.learn.sharded.runners.base import POLL_SECONDS, Items, Kept, Result, Runner, Task, pickled

_TASKS_SHARE, _HELD_SHARE = 0.5, 0.125  # Of a local runner's memory. The driver has the rest.
_DRIVER_IN_TASKS = 1.5  # What the driver may plan with if there are several, each of which holds a part of that too.
_ALIGNMENT = 64


class _Stored:
    """The parts of one result, in memory or in a file."""

    def __init__(self, values: Sequence[Any] = (), path: Path | None = None) -> None:
        self.values, self.path = values, path
        self.places: list[list[slice]] = []

    def write(self, parts: list[list[memoryview]]) -> None:
        assert self.path is not None
        with self.path.open("wb") as file:
            for buffers in parts:
                self.places.append([])
                for buffer in buffers:
                    file.write(bytes(-file.tell() % _ALIGNMENT))
                    self.places[-1].append(slice(file.tell(), file.tell() + len(buffer)))
                    file.write(buffer)

    def read(self, part: int) -> Any:
        """Only the pages that a task reads take memory, and only until it ends."""
        if self.path is None:
            return self.values[part]
        with self.path.open("rb", buffering=0) as file:
            mapped = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        # An empty array is often passed on as it is, and as a view it would keep the whole file in memory.
        head, *buffers = (mapped[place] or bytearray() for place in self.places[part])
        return pickle.loads(head, buffers=buffers)


@dataclass(frozen=True, eq=False)
class _Local:
    stored: _Stored
    part: int


class _Loading(Sequence[Any]):
    """A list of kept results, each loaded when it is needed."""

    def __init__(self, kept: list[_Local]) -> None:
        self._kept = kept

    def __len__(self) -> int:
        return len(self._kept)

    def __getitem__(self, index: Any) -> Any:
        return _loaded(self._kept[index])


def _loaded(item: Any) -> Any:
    if isinstance(item, _Local):
        return item.stored.read(item.part)
    return _Loading(item) if isinstance(item, list) else item


class LocalRunner(Runner):
    """Kept results that do not fit in `memory_bytes` go to files in `scratch`. It opens no port."""

    def __init__(self, scratch: Path, threads: int, memory_bytes: int) -> None:
        super().__init__(int(_TASKS_SHARE * memory_bytes / threads), threads)
        self.driver_bytes = int(min(_DRIVER_IN_TASKS, threads) * self.task_bytes)
        self._scratch, self._room = scratch, int(_HELD_SHARE * memory_bytes)
        self._lock = threading.RLock()  # A finalizer may run in a thread that holds it.
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="gainwood-task")
        self._files: list[weakref.finalize[Any, _Stored]] = []

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        for remove in self._files:
            remove()

    def _keep(self, task: Task[Any], items: Items) -> list[Kept]:
        return [parts[0] for parts in self._split(lambda *arguments: [task(*arguments)], 1, items)[0]]

    def _split(self, task: Task[Any], n_parts: int, items: Items) -> tuple[list[list[Kept]], int]:
        stored = dict(self._each(lambda *arguments: self._store(task(*arguments)), items, len(items[0])))
        by_call = [[_Local(stored[call][0], part) for part in range(n_parts)] for call in range(len(stored))]
        return by_call, sum(size for _, size in stored.values())

    def _each(self, task: Task[Result], items: Items, at_once: int) -> Iterator[tuple[int, Result]]:
        def run(index: int, arguments: tuple[Any, ...]) -> tuple[int, Result]:
            return index, task(*map(_loaded, arguments))

        futures = (self._pool.submit(run, *call) for call in enumerate(zip(*items, strict=True)))
        running = set(islice(futures, min(at_once, self.n_slots + 1)))  # No more, or results would pile up.
        while running:
            done = wait(running, POLL_SECONDS, FIRST_COMPLETED).done
            self.between_tasks()
            running -= done
            while done:
                running.update(islice(futures, 1))
                yield done.pop().result()

    def _store(self, values: Sequence[Any]) -> tuple[_Stored, int]:
        parts = [pickled(value) for value in values]
        size = sum(len(buffer) for buffers in parts for buffer in buffers)
        if self._reserve(size):
            weakref.finalize(stored := _Stored(values), self._reserve, -size)
            return stored, size
        descriptor, name = tempfile.mkstemp(dir=self._scratch)
        os.close(descriptor)
        stored = _Stored(path=Path(name))
        self._files.append(weakref.finalize(stored, Path(name).unlink, missing_ok=True))
        stored.write(parts)
        return stored, size

    def _reserve(self, size: int) -> bool:
        with self._lock:
            fits = size <= self._room
            self._room -= size * fits
        return fits
