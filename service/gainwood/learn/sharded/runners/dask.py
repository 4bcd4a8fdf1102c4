"""Tasks on a Dask cluster. Importing this does not import Dask."""

import math
import warnings
import weakref
from collections import defaultdict
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from itertools import chain, islice
from operator import getitem
from typing import Any

from gainwood.learn.sharded.runners.base import (
    POLL_SECONDS,
    Combine,
    Items,
    Kept,
    Measured,
    Result,
    Runner,
    Task,
    dealt,
    reduce_measured,
    size_of,
)

_WORKER_SHARE = 0.3  # Of a Dask worker's limit. It starts to spill kept results at 0.6.
_USUAL_WORKER_BYTES = 2**32  # For a worker that has no limit.
_MOST_DRIVER_BYTES = 2**29  # Its machine may be far smaller than the workers'.
_DRIVER_SHARE = 0.3  # Of its own memory. Dask's client takes some too.
_FAN_IN = 8
_MOST_BYTES_IN_TASKS = 2**21  # Of a pass. Larger keywords go to each worker once.


class DaskRunner(Runner):
    """Dask schedules the tasks, spills what is kept, and makes again what a dead worker held.

    `memory_bytes` is that of one worker, and `own_bytes` what this process may plan with. Nothing stays on the
    cluster once the client is gone.
    """

    most_copied_together = 32  # Each part of a result is a task for the scheduler.

    def __init__(self, client: Any, memory_bytes: int | None = None, own_bytes: int = _USUAL_WORKER_BYTES) -> None:
        workers = client.scheduler_info(n_workers=-1)["workers"].values()
        rooms = [(memory_bytes or each["memory_limit"] or _USUAL_WORKER_BYTES) / each["nthreads"] for each in workers]
        room = min(rooms, default=memory_bytes or _USUAL_WORKER_BYTES)
        super().__init__(int(_WORKER_SHARE * room), sum(each["nthreads"] for each in workers) or 1)
        self.driver_bytes = min(self.task_bytes, int(_DRIVER_SHARE * own_bytes), _MOST_DRIVER_BYTES)
        self._client = client
        self._futures: weakref.WeakSet[Any] = weakref.WeakSet()
        # Held until the next tasks are submitted. Dask's client pauses after each message, also one that lets go.
        self._spent: list[Any] = []

    def close(self) -> None:
        for future in list(self._futures):
            future.release()

    def _groups(self, items: Items, most: int, are_copied: bool) -> list[Sequence[int]]:
        """Those of a group lie on one worker, and fit there with their result. Results are slow, so groups are few."""
        if not (kept := [list(own) for own in items if hasattr(own[0], "key")]):
            return dealt(range(len(items[0])), self.n_slots, 1)
        # Items that are still being made are not waited for. They are taken to be like the largest of the others.
        made = [own for own in kept if all(future.done() for future in own)] or [self._waited(kept[0])]
        by_key = self._client.nbytes([future.key for own in made for future in own], summary=False)
        sizes = [max(by_key.get(future.key, 0) for future in own) for own in made]
        room = 2 * self.task_bytes - (self.task_bytes if are_copied else self.driver_bytes)  # Before Dask spills.
        fitting = room // (1 + sum(sizes) + max(sizes) * (len(kept) - len(made)))
        largest, by_worker = made[sizes.index(max(sizes))], defaultdict[str, list[int]](list)
        holders = self._client.who_has(largest)
        for at, future in enumerate(largest):
            by_worker[min(holders.get(future.key) or [""])].append(at)
        n_slots, most = math.ceil(self.n_slots / len(by_worker)), min(max(fitting, 1), most)
        return [group for calls in by_worker.values() for group in dealt(calls, n_slots, most)]

    def _reduce(self, combine: Combine[Result], task: Task[Measured[Result]], items: Items) -> Measured[Result]:
        """By a tree of tasks, until few results are left. Those pass through the scheduler, which is slow."""
        futures = self._map(task, items)
        while len(futures) > (most := min(self.n_slots, _FAN_IN)):
            step = min(math.ceil(len(futures) / most), _FAN_IN)
            batches = [futures[at : at + step] for at in range(0, len(futures), step)]
            futures = self._map(partial(reduce_measured, combine), [batches], priority=1)
            del batches  # Or Dask would keep what they name.
        self._spent = futures
        return reduce_measured(combine, self._client.gather(self._waited(futures)))

    def _keep(self, task: Task[Any], items: Items) -> list[Kept]:
        return self._map(task, items)

    def _split(self, task: Task[Any], n_parts: int, items: Items) -> tuple[list[list[Kept]], int]:
        wholes, by_call, sizes = self._waited(self._map(task, items)), [], []
        holders = self._client.who_has(wholes)
        for whole in wholes:
            # Left to itself, Dask deals these tasks to all workers, and sends the whole to each.
            there = list(holders.get(whole.key, ())) or None
            by_call.append(self._map(getitem, [[whole] * n_parts, range(n_parts)], workers=there))
            sizes += self._map(size_of, [[whole]], workers=there)
        self._waited([*sizes, *chain.from_iterable(by_call)])
        return by_call, sum(self._client.gather(sizes))

    def _each(self, task: Task[Result], items: Items, at_once: int) -> Iterator[tuple[int, Result]]:
        calls, places = enumerate(zip(*items, strict=True)), dict[Any, int]()

        def submit() -> None:
            if more := dict(islice(calls, at_once - len(places))):
                places.update(zip(self._map(task, list(zip(*more.values(), strict=True))), more, strict=True))

        submit()
        while places:
            done = {places.pop(future): future for future in self._done(list(places), "FIRST_COMPLETED")}
            submit()
            yield from self._client.gather(done).items()

    def _map(self, task: Task[Any], items: Items, priority: int = 0, workers: Any = None) -> list[Any]:
        """`workers` are only preferred, since they may die."""
        placing = {"priority": priority, "workers": workers, "allow_other_workers": bool(workers)}
        name = _name(task)
        with warnings.catch_warnings():
            # Scattered data would spare the scheduler, but could not be made again.
            warnings.filterwarnings("ignore", "Sending large graph")
            if size_of(task) * len(items[0]) > _MOST_BYTES_IN_TASKS:
                shared = self._client.submit(partial(partial, task), key=None, pure=False)
                task, items = _call, [[shared] * len(items[0]), *items]
            futures: list[Any] = self._client.map(task, *map(list, items), key=name, pure=False, **placing)
        self._futures.update(futures)
        self._spent = []
        return futures

    def _waited(self, futures: list[Any]) -> list[Any]:
        done: list[Any] = []
        while len(done) < len(futures):
            done = self._done(futures, "ALL_COMPLETED")
        return futures

    def _done(self, futures: list[Any], return_when: str) -> list[Any]:
        from distributed import wait

        with self._client.as_current(), suppress(TimeoutError):
            wait(futures, POLL_SECONDS, return_when)
        self.between_tasks()
        for future in futures:
            if future.status in ("error", "cancelled"):
                future.result()  # Raises.
        return [future for future in futures if future.status == "finished"]


def _name(task: Any) -> str:
    """Dask learns how long tasks take by their name."""
    while isinstance(task, partial):  # One that wraps another has it as its last argument.
        task = task.args[-1] if task.args else task.func
    return str(task.__name__).strip("_")


def _call(task: Task[Result], *arguments: Any) -> Result:
    return task(*arguments)
