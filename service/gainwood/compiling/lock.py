"""Compile kernels, or load them from numba's cache, and tell the person who has to wait."""

import gc
import inspect
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path

from filelock import lock_descriptor
from numba.core import event

_OBJECTS_BETWEEN_COLLECTIONS = 100_000  # At the usual 700, a fifth of compiling is looking for garbage.


class _Announcer(event.Listener):  # type: ignore[misc]
    def __init__(self, purpose: str, say: Callable[[str], object]) -> None:
        self._message = f"Compiling the {purpose} kernels. This happens once, and takes about a minute."
        self._say = say

    def on_start(self, _: object) -> None:
        if self._message:
            self._say(self._message)
            self._message = ""

    def on_end(self, _: object) -> None:
        """Only the start is worth a word."""


def compile_under_lock(warm: Callable[[], object], purpose: str, say: Callable[[str], object]) -> None:
    """One process compiles while the others wait for its cache. The lock is on a source file, as the cache is."""
    with Path(inspect.getfile(warm)).open() as lock, event.install_listener("numba:compile", _Announcer(purpose, say)):
        with suppress(OSError):  # A file system without locks only costs time.
            lock_descriptor(lock.fileno())
        usual = gc.get_threshold()
        gc.set_threshold(_OBJECTS_BETWEEN_COLLECTIONS)
        try:
            warm()
        finally:
            gc.set_threshold(*usual)
