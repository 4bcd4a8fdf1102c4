"""Named tuples that kernels pass by reference.

numba passes a tuple by value, as seven words or more for each array in it. At a node of a few rows, copying the
grower's arrays from call to call would take longer than the search.
"""

import hashlib
from typing import Any, TypeVar

from llvmlite import ir
from numba import types
from numba.core import cgutils
from numba.core.imputils import impl_ret_borrowed
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_getattr_generic,
    models,
    register_model,
    typeof_impl,
    unbox,
)

Kind = TypeVar("Kind", bound=type)


class Reference(types.Type):  # type: ignore[misc]
    def __init__(self, target: types.BaseNamedTuple) -> None:
        self.target = target
        digest = hashlib.sha256(target.name.encode()).hexdigest()[:16]  # The name goes into every symbol.
        super().__init__(f"{target.instance_class.__name__}_{digest}")

    @property
    def key(self) -> types.BaseNamedTuple:
        return self.target


def by_reference(kind: Kind) -> Kind:
    """For a named tuple that Python hands to kernels. They read its fields by name, and cannot unpack or return it."""
    typeof_impl.register(kind)(lambda value, context: Reference(typeof_impl.dispatch(tuple)(value, context)))
    return kind


@register_model(Reference)
class _Pointer(models.PrimitiveModel):  # type: ignore[misc]
    def __init__(self, manager: Any, reference: Reference) -> None:
        super().__init__(manager, reference, manager.lookup(reference.target).get_value_type().as_pointer())


@unbox(Reference)
def _unbox(reference: Reference, value: Any, call: Any) -> NativeValue:
    """The tuple lies on the stack of the call from Python."""
    target = call.unbox(reference.target, value)

    def release() -> None:
        if call.context.enable_nrt:
            call.context.nrt.decref(call.builder, reference.target, target.value)

    return NativeValue(cgutils.alloca_once_value(call.builder, target.value), target.is_error, release)


@infer_getattr
class _Fields(AttributeTemplate):  # type: ignore[misc]
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> types.Type | None:
        return dict(zip(reference.target.fields, reference.target.types, strict=True)).get(name)


@lower_getattr_generic(Reference)
def _read_field(context: Any, builder: ir.IRBuilder, reference: Reference, pointer: ir.Value, name: str) -> ir.Value:
    index = reference.target.fields.index(name)
    field = _load_constant(builder, cgutils.gep_inbounds(builder, pointer, 0, index))
    return impl_ret_borrowed(context, builder, reference.target.types[index], field)


def _load_constant(builder: ir.IRBuilder, pointer: ir.Value) -> ir.Value:
    """Word by word, each marked as unchanging, so that a loop that writes to an array need not look it up again."""
    kind = pointer.type.pointee
    if not isinstance(kind, ir.Aggregate):
        word = builder.load(pointer)
        word.set_metadata("invariant.load", builder.module.add_metadata([]))
        return word
    whole = kind(ir.Undefined)
    for index in range(len(kind)):
        part = _load_constant(builder, cgutils.gep_inbounds(builder, pointer, 0, index))
        whole = builder.insert_value(whole, part, index)
    return whole
