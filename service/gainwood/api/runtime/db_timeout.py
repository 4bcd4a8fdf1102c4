"""A frozen database still holds its connections, so only a clock ends the wait for it."""

import asyncio
from collections.abc import Callable
from concurrent.futures import Executor
from typing import Any, TypeVar

from gainwood.errors import DatabaseUnavailable

Result = TypeVar("Result")

QUERY_TIMEOUT_SECONDS = 60


async def wait_for_database(
    threads: Executor, work: Callable[..., Result], *args: Any, seconds: float | None = None
) -> Result:
    try:
        async with asyncio.timeout(seconds or QUERY_TIMEOUT_SECONDS):
            return await asyncio.get_running_loop().run_in_executor(threads, work, *args)
    except TimeoutError:
        raise DatabaseUnavailable("The database does not answer. Try again shortly.") from None
