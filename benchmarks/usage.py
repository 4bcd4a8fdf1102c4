"""Time and peak memory of one call. Peers' environments import this too, so it needs no package."""

import ctypes
import re
import time
from pathlib import Path


def measured(work, pause=0.2):
    """Its result, its seconds, and the most bytes that it added to the process. Linux only."""
    time.sleep(pause)  # The threads of the peer that ran last spin for a while.
    ctypes.CDLL(None).malloc_trim(0)  # Or memory that an earlier call freed would be used again unseen.
    Path("/proc/self/clear_refs").write_text("5")
    before, started = _status("VmRSS"), time.perf_counter()
    result = work()
    return result, time.perf_counter() - started, _status("VmHWM") - before


def _status(name):
    return 1024 * int(re.search(rf"{name}:\s+(\d+)", Path("/proc/self/status").read_text())[1])
