"""Threads for kernels, which release the GIL. No result depends on how many there are."""

from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor, wait
from functools import cache
from typing import TypeVar

Item = TypeVar("Item")
Result = TypeVar("Result")


@cache
def _pool(n_helpers: int) -> ThreadPoolExecutor:
    return ThreadPoolExecutor(n_helpers, thread_name_prefix="gainwood-kernel")


def share_out(work: Callable[[int, Item], Result], items: Sequence[Item], threads: int) -> list[Result]:
    """`work(thread, item)` for each item, taken in order by whichever thread is free. The caller is thread 0."""
    results: dict[int, Result] = {}
    waiting = iter(enumerate(items))

    def take_items(thread: int) -> None:
        for index, item in waiting:
            results[index] = work(thread, item)

    helpers = [_pool(threads - 1).submit(take_items, thread) for thread in range(1, min(threads, len(items)))]
    try:
        take_items(0)
    finally:
        # One that has not started may be waiting for this very thread, and has nothing left to take.
        helpers = [helper for helper in helpers if not helper.cancel()]
        wait(helpers)
    for helper in helpers:
        helper.result()
    return [results[index] for index in range(len(items))]


def meanwhile(work: Callable[[], Result], threads: int) -> Callable[[], Result]:
    """Gives `work` to a helper, and returns what to call for its result. If it has not begun by then, that does it."""
    if threads == 1:
        return work
    future = _pool(threads - 1).submit(work)
    return lambda: work() if future.cancel() else future.result()
