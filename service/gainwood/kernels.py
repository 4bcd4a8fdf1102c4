"""How functions are compiled. Under `NUMBA_DISABLE_JIT=1` they run as plain Python, with bounds checked."""

from collections.abc import Callable
from functools import cache
from typing import TYPE_CHECKING, Annotated, Any, Generic, TypeVar, cast, overload

import numpy as np
from numba import njit
from numpy.typing import NDArray

from gainwood.compiling.cache import KernelCache
from gainwood.compiling.linking import PartCompiler, ProgramCompiler

Floats = NDArray[np.float64]
Ints = NDArray[np.int32]
Longs = NDArray[np.int64]
Bytes = NDArray[np.uint8]
Flags = NDArray[np.bool_]
Int32 = Annotated[int, np.int32]  # A narrow field of a record.
Record = TypeVar("Record")

# Inside kernels, to fix an integer's type: numba compiles a callee again for each type and each literal, and
# adds code for negative values to every signed index.
signed = cast(Callable[[Any], int], np.int64)
unsigned = cast(Callable[[Any], int], np.uint32)

Function = TypeVar("Function", bound=Callable[..., Any])

_OPTIONS = {"nogil": True, "error_model": "numpy", "no_cfunc_wrapper": True}
_INNER_OPTIONS = _OPTIONS | {"_nrt": False, "no_cpython_wrapper": True, "pipeline_class": PartCompiler}


class Records(Generic[Record], np.ndarray[Any, Any]):
    """For mypy: a structured array, whose items are views with the fields of the class `Record`."""

    if TYPE_CHECKING:

        @overload  # type: ignore[override, no-overload-impl]
        def __getitem__(self, index: int | np.integer[Any]) -> Record: ...
        @overload
        def __getitem__(self, index: Any) -> "Records[Record]": ...


def records(kind: type[Record], length: int, make: Callable[..., Any] = np.zeros) -> Records[Record]:
    return cast(Records[Record], make(length, _record_type(cast(type, kind))))


def record(kind: type[Record], **fields: float) -> Record:
    values = tuple(fields[name] for name in kind.__annotations__)
    return cast(Record, np.array([values], _record_type(cast(type, kind)))[0])


@cache
def _record_type(kind: type) -> np.dtype[Any]:
    fields = [(name, getattr(hint, "__metadata__", [hint])[0]) for name, hint in kind.__annotations__.items()]
    return np.dtype((np.record, np.dtype(fields, align=True)))


def _cached(function: Function, **options: bool) -> Function:
    compiled = njit(**_OPTIONS, **options, pipeline_class=ProgramCompiler)(function)
    compiled._cache = KernelCache(function)  # What `cache=True` does, but with our own stamp.
    return cast(Function, compiled)


def kernel(function: Function) -> Function:
    """A kernel that Python calls and that may allocate arrays."""
    return _cached(function)


def lean_kernel(function: Function) -> Function:
    """A kernel that allocates nothing, and so counts no references to the arrays that it passes on."""
    return _cached(function, _nrt=False)


def inner_kernel(function: Function) -> Function:
    """A lean kernel that only other kernels can call, and that is compiled with them."""
    return cast(Function, njit(**_INNER_OPTIONS, forceinline=False)(function))  # Or it inherits its caller's.


def step_kernel(function: Function) -> Function:
    """A named part of the kernel that calls it, compiled with it. Each level of real calls is optimised anew."""
    return cast(Function, njit(inline="always")(function))


def inline_kernel(function: Function) -> Function:
    """A small inner kernel of a hot loop."""
    return cast(Function, njit(**_INNER_OPTIONS, forceinline=True)(function))
