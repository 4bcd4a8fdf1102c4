"""numba's cache notices a change to a kernel's own file, but not to a kernel or a constant that it takes from another.

After an upgrade it would run old code. So here the cache holds only while none of those files changes.
"""

import hashlib
from functools import cache
from pathlib import Path

from numba.core import caching

_SOURCES = ("kernels.py", "tables/spec.py", "tree/*.py", "learn/*.py", "explain/*.py")


@cache
def _digest() -> bytes:
    files = sorted(file for pattern in _SOURCES for file in Path(__file__).parent.glob(pattern))
    return hashlib.sha256(b"".join(file.read_bytes() for file in files)).digest()


class _ByAllSources:
    def get_source_stamp(self) -> tuple[bytes, bytes]:
        return super().get_source_stamp(), _digest()  # type: ignore[misc]


class Chosen(_ByAllSources, caching.UserProvidedCacheLocator):  # type: ignore[misc]
    """In `NUMBA_CACHE_DIR`, if that is set."""


class BesideSource(_ByAllSources, caching.InTreeCacheLocator):  # type: ignore[misc]
    """In `__pycache__`, if that can be written."""


class InHome(_ByAllSources, caching.UserWideCacheLocator):  # type: ignore[misc]
    """In the user's own cache."""


LOCATORS = ",".join(f"{__name__}.{locator.__name__}" for locator in (Chosen, BesideSource, InHome))
