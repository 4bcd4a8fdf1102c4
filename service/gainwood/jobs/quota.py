"""The CPUs and the memory that this process may use: the machine's, or less in a container."""

import math
import os
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

import psutil

from gainwood.errors import NotEnoughMemory
from gainwood.settings import Settings


def cpu_count(root: Path = Path("/")) -> int:
    cpus = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for files in (("cpu.max",), ("cpu.cfs_quota_us", "cpu.cfs_period_us")):
        for quota, period in _limits(root, "cpu", files):
            cpus = min(cpus, math.ceil(quota / period))
    return cpus


def memory_bytes(root: Path = Path("/")) -> int:
    files = ("memory.max", "memory.limit_in_bytes")
    limits = [limit for name in files for (limit,) in _limits(root, "memory", (name,))]
    return min([int(psutil.virtual_memory().total), *limits])


def request_memory(settings: Settings) -> int:
    """What one large request may take."""
    sharers = settings.processes * settings.large_request_processes
    return settings.large_request_memory_bytes or memory_bytes() // 2 // sharers


def require_memory(needed: int, available: int) -> None:
    if needed > available:
        raise NotEnoughMemory(
            f"This training needs about {needed / 2**20:,.1f} MiB of memory, and a training may take "
            f"{available / 2**20:,.1f} MiB. Use fewer rows or columns, or raise the setting training_memory_bytes.",
            needed_bytes=needed,
        )


def _limits(root: Path, controller: str, files: tuple[str, ...]) -> Iterator[list[int]]:
    """The numbers in these files, for our cgroup and each one above it, in cgroups of version 1 or 2."""
    membership = root / "proc/self/cgroup"
    for line in membership.read_text().splitlines() if membership.exists() else ():
        _, controllers, group = line.split(":", 2)
        if controllers and controller not in controllers.split(","):
            continue
        own = Path(group.lstrip("/"))
        for level in (own, *own.parents):
            directory = root / "sys/fs/cgroup" / (controllers and controller) / level
            with suppress(OSError):
                words = [word for name in files for word in (directory / name).read_text().split()]
                if words and all(word.isdigit() for word in words):  # No limit reads "max" or "-1".
                    yield [int(word) for word in words]
