"""Compile `x[i]` and `x[i, j]` on a contiguous array into few instructions.

Numba's general code first copies the array's description to the stack, and leaves it to LLVM, the compiler
behind Numba, to undo that. Our kernels are mostly such accesses. `lowering` is Numba's `Lower`, the object
that turns one function into LLVM's instructions, and the variables are those of Numba's own representation.
"""

from typing import Any

from numba import types
from numba.core.lowering import Lower

_general_read, _general_write = Lower.lower_getitem, Lower.lower_setitem


def read_element(lowering: Any, result_type: Any, expression: Any, array: Any, index: Any, *rest: Any) -> Any:
    """Take the place of `Lower.lower_getitem`."""
    address = _address(lowering, array, index)
    if address is None:
        return _general_read(lowering, result_type, expression, array, index, *rest)
    context, builder, array_type = lowering.context, lowering.builder, lowering.typeof(array.name)
    element = context.unpack_value(builder, array_type.dtype, address)
    return context.cast(builder, element, array_type.dtype, result_type)


def write_element(lowering: Any, array: Any, index: Any, value: Any, *rest: Any) -> Any:
    """Take the place of `Lower.lower_setitem`."""
    value_type = lowering.typeof(value.name)
    address = (
        _address(lowering, array, index) if isinstance(value_type, types.Number | types.Boolean) else None
    )
    if address is None:
        return _general_write(lowering, array, index, value, *rest)
    context, builder, array_type = lowering.context, lowering.builder, lowering.typeof(array.name)
    element = context.cast(builder, lowering.loadvar(value.name), value_type, array_type.dtype)
    return context.pack_value(builder, array_type.dtype, element, address)


def _address(lowering: Any, array: Any, index: Any) -> Any:
    """Emit the code that finds one element. Return None for any other access, or if bounds are checked."""
    context, builder = lowering.context, lowering.builder
    array_type, index_type = lowering.typeof(array.name), lowering.typeof(index.name)
    is_tuple = isinstance(index_type, types.BaseTuple)
    index_types = list(index_type) if is_tuple else [index_type]
    if (
        context.enable_boundscheck
        or type(array_type) is not types.Array
        or array_type.layout != "C"
        or not array_type.aligned
        or not isinstance(array_type.dtype, types.Number | types.Boolean | types.Record)
        or [isinstance(each, types.Integer) for each in index_types] != [True] * max(array_type.ndim, 1)
    ):
        return None
    field = context.data_model_manager[array_type].get_field_position
    description, indices, offset = lowering.loadvar(array.name), lowering.loadvar(index.name), None
    for axis, axis_type in enumerate(index_types):
        given = builder.extract_value(indices, axis) if is_tuple else indices
        position = context.cast(builder, given, axis_type, types.intp)
        length = builder.extract_value(description, [field("shape"), axis])
        if axis_type.signed:  # A negative index counts from the end.
            is_negative = builder.icmp_signed("<", position, position.type(0))
            position = builder.select(is_negative, builder.add(position, length), position)
        offset = position if offset is None else builder.add(builder.mul(offset, length), position)
    return builder.gep(builder.extract_value(description, field("data")), [offset])
