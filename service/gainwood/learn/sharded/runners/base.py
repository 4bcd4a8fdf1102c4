"""What the learner asks of a runner.

A task is a pure function. Like `map`, a runner calls it with one item of each sequence, and always with the keywords.
A result that is `Kept` stays where it was made until its last reference goes. Given as an item, alone or in a list,
it reaches the task as the value itself, which the task must not change. `keep` may return before its tasks have run,
and then the error of one is raised by the call that needs its result.
"""

import math
import pickle
from abc import ABC, abstractmethod
from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from functools import partial, reduce
from typing import Any, Self, TypeVar

Kept = Any
Result = TypeVar("Result")
Task = Callable[..., Result]
Combine = Callable[[Result, Result], Result]
Measured = tuple[Result, int]  # With its bytes.
Items = Sequence[Sequence[Any]]

POLL_SECONDS = 0.25
_MOST_IN_A_GROUP = 256


@dataclass
class Traffic:
    """The bytes of one stage of the work."""

    sent: int = 0  # The keywords, which every worker needs once.
    returned: int = 0  # The tasks' results, before those of different tasks are added up.
    shuffled: int = 0  # The parts that go from task to task.


class Runner(ABC):
    most_copied_together = 1  # Shards, by a task whose result is as large as they are.

    def __init__(self, task_bytes: int, n_slots: int) -> None:
        self.task_bytes = task_bytes  # The memory that one task may use.
        self.driver_bytes = task_bytes  # And that for what the caller makes of their results.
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
        """Each call's place and its result, as they complete. For long tasks with large items.

        A call waits here until a slot is free. On a cluster its items would else be copied ahead to a busy worker.
        """
        return self._counted(self._bound(task, keywords), items, self.n_slots)

    def collect(self, task: Task[Result], *items: Sequence[Any], **keywords: Any) -> list[Result]:
        """For small results."""
        results = dict(self._counted(self._bound(task, keywords), items, len(items[0])))
        return [results[index] for index in range(len(results))]

    def reduce(self, combine: Combine[Result], task: Task[Result], *items: Sequence[Any], **keywords: Any) -> Result:
        """The results are combined in any order."""
        return self.reduce_groups(combine, partial(_reduced, combine, task), *items, **keywords)

    def reduce_groups(
        self, combine: Combine[Result], task: Task[Result], *items: Sequence[Any], **keywords: Any
    ) -> Result:
        """A call gets sequences of items that lie together, and so can add them all to one large result."""
        result, size = self._reduce(combine, partial(measured, self._bound(task, keywords)), self.grouped(*items))
        self.traffic[self.stage].returned += size
        return result

    def grouped(self, *items: Sequence[Any], are_copied: bool = False) -> list[list[list[Any]]]:
        """Each sequence as lists of items that lie together. Those that a task will copy come in shorter lists."""
        groups = self._groups(items, self.most_copied_together if are_copied else _MOST_IN_A_GROUP, are_copied)
        return [[[own[at] for at in group] for group in groups] for own in items]

    def _counted(self, task: Task[Result], items: Items, at_once: int) -> Iterator[tuple[int, Result]]:
        for index, (result, size) in self._each(partial(measured, task), items, at_once):
            self.traffic[self.stage].returned += size
            yield index, result

    def _reduce(self, combine: Combine[Result], task: Task[Measured[Result]], items: Items) -> Measured[Result]:
        return reduce_measured(combine, (result for _, result in self._each(task, items, len(items[0]))))

    def _groups(self, items: Items, most: int, are_copied: bool) -> list[Sequence[int]]:
        return dealt(range(len(items[0])), self.n_slots, most)

    def _bound(self, task: Task[Result], keywords: dict[str, Any]) -> Task[Result]:
        self.traffic[self.stage].sent += size_of(keywords)
        return partial(task, **keywords)

    @abstractmethod
    def _keep(self, task: Task[Any], items: Items) -> list[Kept]: ...

    @abstractmethod
    def _split(self, task: Task[Any], n_parts: int, items: Items) -> tuple[list[list[Kept]], int]: ...

    @abstractmethod
    def _each(self, task: Task[Result], items: Items, at_once: int) -> Iterator[tuple[int, Result]]: ...

    @abstractmethod
    def close(self) -> None: ...

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()


def added(some: list[Any], others: list[Any]) -> list[Any]:
    """For `reduce`, of results that are lists of sums."""
    return [one + other for one, other in zip(some, others, strict=True)]


def dealt(calls: Sequence[int], n_slots: int, most: int) -> list[Sequence[int]]:
    """Into even groups, of which each slot gets as many."""
    n_groups = min(n_slots * math.ceil(len(calls) / (most * n_slots)), len(calls))
    return [calls[first::n_groups] for first in range(n_groups)]


def _reduced(combine: Combine[Result], task: Task[Result], /, *items: Sequence[Any], **keywords: Any) -> Result:
    return reduce(combine, map(partial(task, **keywords), *items))


def pickled(value: Any) -> list[memoryview]:
    """The pickle, and then its arrays, which are not copied."""
    buffers: list[pickle.PickleBuffer] = []
    return [memoryview(pickle.dumps(value, 5, buffer_callback=buffers.append)), *(each.raw() for each in buffers)]


def size_of(value: Any) -> int:
    return sum(map(len, pickled(value)))


def measured(task: Task[Result], *arguments: Any) -> Measured[Result]:
    return (result := task(*arguments)), size_of(result)


def reduce_measured(combine: Combine[Result], results: Iterable[Measured[Result]]) -> Measured[Result]:
    return reduce(lambda one, other: (combine(one[0], other[0]), one[1] + other[1]), results)
