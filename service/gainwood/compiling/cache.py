"""numba's cache notices a change to a kernel's own file, but not to a kernel or a constant that it takes from another.

After an upgrade it would run old code. So a kernel's cache holds only while no module that it imports changes.
"""

import hashlib
import re
from collections.abc import Callable
from functools import cache
from pathlib import Path
from typing import Any

from numba.core.caching import FunctionCache
from numba.core.runtime import rtsys

_IMPORT = re.compile(r"^from gainwood([\w.]*) import (\([^)]*\)|.*)", re.MULTILINE)


class KernelCache(FunctionCache):  # type: ignore[misc]
    def __init__(self, function: Callable[..., Any]) -> None:
        super().__init__(function)
        # The version is checked before the rest is unpickled, which may name types that are gone.
        self._cache_file._version += _stamp(Path(function.__code__.co_filename)).hex()

    def load_overload(self, signature: Any, context: Any) -> Any:
        """numba's own would first import all that it can compile, and SciPy. Loading takes only its runtime."""
        rtsys.initialize(context)
        with self._guard_against_spurious_io_errors():
            return self._load_overload(signature, context)


@cache
def _stamp(file: Path) -> bytes:
    """A hash of a module and, through their stamps, of those of ours that it imports."""
    source = file.read_text("utf-8")
    digest = hashlib.sha256(source.encode())
    for module, names in _IMPORT.findall(source):
        path = Path(__file__).parents[1].joinpath(*module.split("."))
        for imported in [path / name for name in re.findall(r"\w+", names)] if path.is_dir() else [path]:
            if imported.with_suffix(".py").exists():
                digest.update(_stamp(imported.with_suffix(".py")))
    return digest.digest()
