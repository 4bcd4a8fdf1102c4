"""The memory of a running service."""

import threading
from contextlib import contextmanager, suppress

import psutil


def resident_bytes(process):
    """With all of its descendants. A page that several of them share counts once."""
    total = 0
    for member in [process, *process.children(recursive=True)]:
        with suppress(psutil.NoSuchProcess):
            total += member.memory_full_info().pss
    return total


@contextmanager
def peak_resident_bytes(process, every):
    """Yields a function that gives the most seen so far. It looks once in `every` seconds."""
    seen, ended = [resident_bytes(process)], threading.Event()

    def watch():
        while not ended.wait(every):
            seen.append(resident_bytes(process))

    watcher = threading.Thread(target=watch)
    watcher.start()
    try:
        yield lambda: max(seen)
    finally:
        ended.set()
        watcher.join()
