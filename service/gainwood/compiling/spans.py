"""Slicing without the code for negative and overlong bounds, which takes as long as a pass over a few rows."""

from typing import Any, TypeVar

import numpy as np
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.extending import lower_builtin, type_callable
from numba.np.arrayobj import make_view

Array = TypeVar("Array", bound=np.ndarray[Any, Any])


def span(array: Array, start: int, stop: int) -> Array:
    """`array[start:stop]`, for a contiguous array and bounds within it."""
    if not 0 <= start <= stop <= len(array):
        raise IndexError(f"{start}:{stop} is not within {len(array)} items.")
    return array[start:stop]  # type: ignore[return-value]


@type_callable(span)
def _type(_: Any) -> Any:
    return lambda array, start, stop: array if array.layout == "C" else None


@lower_builtin(span, types.Array, types.Integer, types.Integer)
def _lower(context: Any, builder: Any, signature: Any, values: Any) -> Any:
    kind = signature.return_type
    array = context.make_array(kind)(context, builder, values[0])
    start, stop = (context.cast(builder, values[at], signature.args[at], types.intp) for at in (1, 2))
    shape, strides = cgutils.unpack_tuple(builder, array.shape), cgutils.unpack_tuple(builder, array.strides)
    first = cgutils.get_item_pointer(context, builder, kind, array, [start] + [start.type(0)] * (kind.ndim - 1))
    view = make_view(context, builder, kind, array, kind, first, [builder.sub(stop, start), *shape[1:]], strides)
    return impl_ret_borrowed(context, builder, kind, view._getvalue())
