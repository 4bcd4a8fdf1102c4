"""Copying a record. In a kernel, `records[index] = record` moves it one byte at a time."""

from typing import Any

from numba import types
from numba.core import cgutils
from numba.extending import lower_builtin, type_callable


def copy_record(source: Any, target: Any) -> None:
    for name in source.dtype.names:
        target[name] = source[name]


@type_callable(copy_record)
def _type(_: Any) -> Any:
    return lambda source, target: types.none if isinstance(source, types.Record) and source == target else None


@lower_builtin(copy_record, types.Record, types.Record)
def _lower(context: Any, builder: Any, signature: Any, records: Any) -> Any:
    source, target = records
    cgutils.raw_memmove(builder, target, source, context.get_constant(types.intp, signature.args[0].size), 1)
    return context.get_dummy_value()
