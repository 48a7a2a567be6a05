"""A Numba type for a named tuple of arrays that is passed by reference.

Numba passes an array as seven or more numbers, such as its address and its shape, and a named tuple as those
of all its fields. Our states hold dozens of arrays, so each call would have hundreds of arguments, and
compiling those takes longer than compiling the function. A `Reference` is one pointer instead. It can be
passed on, and asked for its fields by name. It cannot be unpacked, returned or stored, since it points into a
caller's stack frame.

Numba keeps the memory of an array alive by counting references to its *owner*, the field `meminfo`.
"""

from collections.abc import Iterator
from typing import Any

from numba import types
from numba.core import cgutils
from numba.core.errors import TypingError
from numba.core.imputils import impl_ret_borrowed
from numba.core.typeconv import Conversion
from numba.core.typing.templates import AttributeTemplate
from numba.extending import (
    NativeValue,
    infer_getattr,
    lower_cast,
    lower_getattr_generic,
    models,
    register_model,
    unbox,
)


class Reference(types.Type):
    """The type of a pointer to a named tuple of the type `target`."""

    def __init__(self, target: Any) -> None:
        self.target = target
        super().__init__(f"Reference({target})")

    @property
    def key(self) -> Any:
        """What makes two types equal. The name would not do, since two classes may share one."""
        return self.target

    @property
    def mangling_args(self) -> tuple[str, tuple[Any, ...]]:
        """What stands for the type in the names of compiled functions."""
        return "Reference", (self.target,)

    def can_convert_from(self, _: Any, other: Any) -> Any:
        """Let a named tuple be given where its reference is expected."""
        return Conversion.safe if other == self.target else None

    def unify(self, _: Any, other: Any) -> Any:
        """Make a variable that may hold either a tuple, since a reference keeps no array alive."""
        return self.target if other == self.target else None


def by_reference(numba_type: Any) -> Any:
    """Return the type as which to pass a value: a `Reference` for a named tuple with arrays, else its own."""
    if isinstance(numba_type, types.BaseNamedTuple) and any(
        isinstance(field_type, types.Array) for _, field_type in fields_of(numba_type)
    ):
        return Reference(numba_type)
    return numba_type


def fields_of(numba_type: Any, path: tuple[int, ...] = ()) -> Iterator[tuple[tuple[int, ...], Any]]:
    """Yield the indices that lead to each value in nested tuples, and that value's type."""
    if isinstance(numba_type, types.BaseTuple):
        for index, field_type in enumerate(numba_type.types):
            yield from fields_of(field_type, (*path, index))
    else:
        yield path, numba_type


def set_owner(context: Any, builder: Any, array_type: Any, address: Any, owner: Any) -> None:
    """Emit the code that gives the array at an address this owner."""
    position = context.data_model_manager[array_type].get_field_position("meminfo")
    builder.store(owner, cgutils.gep_inbounds(builder, address, 0, position))


@register_model(Reference)
class _ReferenceModel(models.PrimitiveModel):
    def __init__(self, manager: Any, reference: Reference) -> None:
        super().__init__(manager, reference, manager.lookup(reference.target).get_value_type().as_pointer())

    def from_argument(self, _: Any, pointer: Any) -> Any:
        # A tuple never changes. Told so, LLVM keeps an array's address in a register across stores.
        pointer.attributes.add("noalias")
        return pointer

    def get_data_type(self) -> Any:
        raise TypingError(f"an argument of the class {self.fe_type.target.instance_class} cannot be kept")

    get_return_type = get_data_type


@infer_getattr
class _FieldType(AttributeTemplate):
    key = Reference

    def generic_resolve(self, reference: Reference, name: str) -> Any:
        fields = reference.target.fields
        return by_reference(reference.target[fields.index(name)]) if name in fields else None


@lower_getattr_generic(Reference)
def _field(context: Any, builder: Any, reference: Reference, pointer: Any, name: str) -> Any:
    index = reference.target.fields.index(name)
    field_type, address = reference.target[index], cgutils.gep_inbounds(builder, pointer, 0, index)
    if by_reference(field_type) != field_type:
        return address
    return impl_ret_borrowed(context, builder, field_type, builder.load(address))


def _stack_slot(builder: Any, llvm_type: Any) -> Any:
    with builder.goto_entry_block():
        return builder.alloca(llvm_type)


@lower_cast(types.BaseNamedTuple, Reference)
def _from_tuple(context: Any, builder: Any, target: Any, reference: Reference, value: Any) -> Any:
    slot = _stack_slot(builder, value.type)
    builder.store(value, slot)
    return slot


@lower_cast(Reference, types.BaseNamedTuple)
def _to_tuple(context: Any, builder: Any, reference: Reference, target: Any, pointer: Any) -> Any:
    return builder.load(pointer)


@unbox(Reference)
def _from_python(reference: Reference, python_tuple: Any, unboxing: Any) -> NativeValue:
    """Copy a kernel's argument to the stack. All its arrays get one owner, which holds the whole tuple."""
    context, builder, python = unboxing.context, unboxing.builder, unboxing.pyapi
    python_without_owners = context.subtarget(enable_nrt=False).get_python_api(builder)
    slot = _stack_slot(builder, context.get_value_type(reference.target))
    owner = python.nrt_meminfo_new_from_pyobject(cgutils.get_null_value(cgutils.voidptr_t), python_tuple)
    owned, failed = [(types.MemInfoPointer(types.voidptr), owner)], cgutils.false_bit
    items: dict[tuple[int, ...], Any] = {(): python_tuple}
    for path, field_type in fields_of(reference.target):
        for depth in range(1, len(path) + 1):
            if path[:depth] not in items:
                items[path[:depth]] = python.tuple_getitem(items[path[: depth - 1]], path[depth - 1])
        address = cgutils.gep_inbounds(builder, slot, 0, *path)
        if isinstance(field_type, types.Array):  # The dispatcher has checked its type, so this cannot fail.
            python_without_owners.numba_array_adaptor(items[path], builder.bitcast(address, python.voidptr))
            set_owner(context, builder, field_type, address, owner)
        else:
            native = unboxing.unbox(field_type, items[path])
            builder.store(native.value, address)
            owned.append((field_type, native.value))
            failed = builder.or_(failed, native.is_error)

    def release() -> None:
        for field_type, value in owned:
            context.nrt.decref(builder, field_type, value)

    return NativeValue(slot, is_error=failed, cleanup=release)
