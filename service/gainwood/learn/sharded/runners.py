"""Where tasks run: on this process's threads, or on a Dask cluster.

A task is a pure function. Like `map`, a runner calls it with one item of each sequence, and always with the keywords.
A result that is `Kept` stays where it was made until its last reference goes. Given as an item, alone or in a list,
it reaches the task as the value itself, which the task must not change.
"""

import mmap
import os
import pickle
import tempfile
import threading
import warnings
import weakref
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterator, Sequence
from concurrent.futures import FIRST_COMPLETED, ThreadPoolExecutor, wait
from contextlib import suppress
from dataclasses import dataclass
from functools import partial, reduce
from itertools import groupby, islice
from operator import getitem
from pathlib import Path
from typing import Any, Self, TypeVar

Kept = Any
Result = TypeVar("Result")
Task = Callable[..., Result]

_TASKS_SHARE, _HELD_SHARE = 0.5, 0.125  # Of a local runner's memory. The driver has the rest.
_WORKER_SHARE = 0.3  # Of a Dask worker's limit. It starts to spill kept results at 0.6.
_USUAL_WORKER_BYTES = 2**32  # For a worker that has no limit.
_ALIGNMENT = 64
_FAN_IN = 8
_MOST_BYTES_IN_A_TASK = 2**16  # Larger keywords go to each worker once.
_POLL_SECONDS = 0.25


@dataclass
class Traffic:
    """The bytes of one stage of the work."""

    sent: int = 0  # The keywords, which every worker needs once.
    returned: int = 0  # The tasks' results, before any are added up.
    shuffled: int = 0  # The parts that go from task to task.


class Runner(ABC):
    def __init__(self, task_bytes: int, n_slots: int) -> None:
        self.task_bytes = task_bytes  # The memory that one task may use.
        self.n_slots = n_slots  # How many run at once.
        self.between_tasks: Callable[[], None] = lambda: None  # An exception from it stops the work.
        self.stage = "reading"
        self.traffic: defaultdict[str, Traffic] = defaultdict(Traffic)

    def keep(self, task: Task[Any], *items: Sequence[Any], **keywords: Any) -> list[Kept]:
        return self._keep(self._bound(task, keywords), items)

    def split(
        self, task: Task[Sequence[Any]], n_parts: int, *items: Sequence[Any], **keywords: Any
    ) -> list[list[Kept]]:
        """Each result has `n_parts`, which are kept apart. Returns them by part, and then by call."""
        by_call, size = self._split(self._bound(task, keywords), n_parts, items)
        self.traffic[self.stage].shuffled += size
        return [[parts[part] for parts in by_call] for part in range(n_parts)]

    def each(self, task: Task[Result], *items: Sequence[Any], **keywords: Any) -> Iterator[tuple[int, Result]]:
        """Each call's place and its result, as they complete."""
        for index, (result, size) in self._each(partial(_measured, self._bound(task, keywords)), items):
            self.traffic[self.stage].returned += size
            yield index, result

    def collect(self, task: Task[Result], *items: Sequence[Any], **keywords: Any) -> list[Result]:
        """For small results."""
        results = dict(self.each(task, *items, **keywords))
        return [results[index] for index in range(len(results))]

    def reduce(
        self, combine: Callable[[Result, Result], Result], task: Task[Result], *items: Sequence[Any], **keywords: Any
    ) -> Result:
        """The results are combined in any order."""
        return reduce(combine, (result for _, result in self.each(task, *items, **keywords)))

    def _bound(self, task: Task[Result], keywords: dict[str, Any]) -> Task[Result]:
        self.traffic[self.stage].sent += _size(keywords)
        return partial(task, **keywords)

    @abstractmethod
    def _keep(self, task: Task[Any], items: Sequence[Sequence[Any]]) -> list[Kept]: ...

    @abstractmethod
    def _split(self, task: Task[Any], n_parts: int, items: Sequence[Sequence[Any]]) -> tuple[list[list[Kept]], int]: ...

    @abstractmethod
    def _each(self, task: Task[Result], items: Sequence[Sequence[Any]]) -> Iterator[tuple[int, Result]]: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def _pickled(value: Any) -> list[memoryview]:
    """The pickle, and then its arrays, which are not copied."""
    buffers: list[pickle.PickleBuffer] = []
    return [memoryview(pickle.dumps(value, 5, buffer_callback=buffers.append)), *(each.raw() for each in buffers)]


def _size(value: Any) -> int:
    return sum(map(len, _pickled(value)))


def _measured(task: Task[Result], *arguments: Any) -> tuple[Result, int]:
    return (result := task(*arguments)), _size(result)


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
        with self.path.open("rb") as file:
            mapped = memoryview(mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_COPY))
        head, *buffers = (mapped[place] for place in self.places[part])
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
        self._scratch, self._room = scratch, int(_HELD_SHARE * memory_bytes)
        self._lock = threading.RLock()  # A finalizer may run in a thread that holds it.
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="gainwood-task")
        self._files: list[weakref.finalize[Any, _Stored]] = []

    def close(self) -> None:
        self._pool.shutdown(cancel_futures=True)
        for remove in self._files:
            remove()

    def _keep(self, task: Task[Any], items: Sequence[Sequence[Any]]) -> list[Kept]:
        return [parts[0] for parts in self._split(lambda *arguments: [task(*arguments)], 1, items)[0]]

    def _split(self, task: Task[Any], n_parts: int, items: Sequence[Sequence[Any]]) -> tuple[list[list[Kept]], int]:
        stored = dict(self._each(lambda *arguments: self._store(task(*arguments)), items))
        by_call = [[_Local(stored[call][0], part) for part in range(n_parts)] for call in range(len(stored))]
        return by_call, sum(size for _, size in stored.values())

    def _each(self, task: Task[Result], items: Sequence[Sequence[Any]]) -> Iterator[tuple[int, Result]]:
        def run(index: int, arguments: tuple[Any, ...]) -> tuple[int, Result]:
            return index, task(*map(_loaded, arguments))

        futures = (self._pool.submit(run, *call) for call in enumerate(zip(*items, strict=True)))
        running = set(islice(futures, self.n_slots + 1))  # No more, or results would pile up.
        while running:
            done = wait(running, _POLL_SECONDS, FIRST_COMPLETED).done
            self.between_tasks()
            running -= done
            while done:
                running.update(islice(futures, 1))
                yield done.pop().result()

    def _store(self, values: Sequence[Any]) -> tuple[_Stored, int]:
        parts = [_pickled(value) for value in values]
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


class DaskRunner(Runner):
    """Dask schedules the tasks, spills what is kept, and makes again what a dead worker held.

    `memory_bytes` is that of one worker. Nothing stays on the cluster once the client is gone.
    """

    def __init__(self, client: Any, memory_bytes: int | None = None) -> None:
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        rooms = [(memory_bytes or each["memory_limit"] or _USUAL_WORKER_BYTES) / each["nthreads"] for each in workers]
        room = min(rooms, default=memory_bytes or _USUAL_WORKER_BYTES)
        super().__init__(int(_WORKER_SHARE * room), sum(each["nthreads"] for each in workers) or 1)
        self._client = client
        self._futures: weakref.WeakSet[Any] = weakref.WeakSet()

    def close(self) -> None:
        for future in list(self._futures):
            future.release()

    def reduce(
        self, combine: Callable[[Result, Result], Result], task: Task[Result], *items: Sequence[Any], **keywords: Any
    ) -> Result:
        """By a tree of tasks, whose first level adds up results that lie on one worker."""
        holders = self._client.who_has([item for item in items[0] if hasattr(item, "key")])
        places = [min(holders.get(getattr(item, "key", None), ()), default="") for item in items[0]]
        futures = self._map(partial(_measured, self._bound(task, keywords)), items)
        by_place = groupby(sorted(range(len(places)), key=places.__getitem__), places.__getitem__)
        groups = [[futures[index] for index in indices] for _, indices in by_place]
        while len(futures) > 1:
            batches = [group[at : at + _FAN_IN] for group in groups for at in range(0, len(group), _FAN_IN)]
            groups = [futures := self._map(partial(_combined, combine), [batches], priority=1)]
            del batches  # Or Dask would keep what they name.
        result, size = self._waited(futures)[0].result()
        self.traffic[self.stage].returned += size
        return result  # type: ignore[no-any-return]

    def _keep(self, task: Task[Any], items: Sequence[Sequence[Any]]) -> list[Kept]:
        return self._waited(self._map(task, items))

    def _split(self, task: Task[Any], n_parts: int, items: Sequence[Sequence[Any]]) -> tuple[list[list[Kept]], int]:
        wholes = self._map(task, items)
        sizes = self._map(_size, [wholes], priority=1)
        places = [*range(n_parts)] * len(wholes)
        parts = self._map(getitem, [[whole for whole in wholes for _ in range(n_parts)], places], priority=1)
        del wholes
        self._waited(parts)
        return [parts[at : at + n_parts] for at in range(0, len(parts), n_parts)], sum(self._client.gather(sizes))

    def _each(self, task: Task[Result], items: Sequence[Sequence[Any]]) -> Iterator[tuple[int, Result]]:
        places = {future: index for index, future in enumerate(self._map(task, items))}
        while places:
            done = self._done(list(places), "FIRST_COMPLETED")
            yield from zip([places.pop(future) for future in done], self._client.gather(done), strict=True)

    def _map(self, task: Task[Any], items: Sequence[Sequence[Any]], priority: int = 0) -> list[Any]:
        name = _name(task)
        with warnings.catch_warnings():
            # Scattered data would spare the scheduler, but could not be made again.
            warnings.filterwarnings("ignore", "Sending large graph")
            if _size(task) > _MOST_BYTES_IN_A_TASK:
                shared = self._client.submit(partial(partial, task), key=None, pure=False)
                task, items = _call, [[shared] * len(items[0]), *items]
            futures: list[Any] = self._client.map(task, *map(list, items), key=name, pure=False, priority=priority)
        self._futures.update(futures)
        return futures

    def _waited(self, futures: list[Any]) -> list[Any]:
        done: list[Any] = []
        while len(done) < len(futures):
            done = self._done(futures, "ALL_COMPLETED")
        return futures

    def _done(self, futures: list[Any], return_when: str) -> list[Any]:
        from distributed import wait

        with self._client.as_current(), suppress(TimeoutError):
            wait(futures, _POLL_SECONDS, return_when)
        self.between_tasks()
        for future in futures:
            if future.status in ("error", "cancelled"):
                future.result()  # Raises.
        return [future for future in futures if future.status == "finished"]


def _name(task: Any) -> str:
    """Dask learns how long tasks take by their name."""
    while isinstance(task, partial):
        task = task.args[0] if task.func is _measured else task.func
    return str(task.__name__).strip("_")


def _call(task: Task[Result], *arguments: Any) -> Result:
    return task(*arguments)


def _combined(combine: Callable[[Result, Result], Result], results: list[tuple[Result, int]]) -> tuple[Result, int]:
    return reduce(combine, (result for result, _ in results)), sum(size for _, size in results)
