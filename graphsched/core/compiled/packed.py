"""Hand a kernel many named tuples of arrays at once, such as the episodes of a vectorised environment.

Numba's typed list would do, but it copies a tuple and counts a reference to each of its arrays at every
access, which is slow to compile and to run. Here each tuple's *words*, the 8-byte numbers in which Numba
holds its scalars and its arrays' addresses and shapes, are written once to a row of a table. A kernel gets a
`Reference` to that row.
"""

import zlib
from collections.abc import Callable, Iterable
from typing import Any, Generic, TypeVar

import numpy as np
from numba import typeof, types
from numba.core import cgutils
from numba.extending import NativeValue, intrinsic, make_attribute_wrapper, models, register_model, unbox

from graphsched.core.compiled.references import Reference, fields_of, set_owner

ItemT = TypeVar("ItemT")

_TABLE = types.Array(types.uint64, 2, "C")


class Rows:
    """What a kernel takes in place of the tuples. It reads one with `item_at`.

    Attributes:
        words: uint64 [tuples, words].
    """

    def __init__(self, example: Any, words: np.ndarray) -> None:
        self.words = words
        self._numba_type_ = _RowsType(typeof(example))  # Numba reads this at each call, in place of a tuple.


class _RowsType(types.Type):
    def __init__(self, item: Any) -> None:
        self.item = item
        super().__init__(f"Rows({item})")

    @property
    def key(self) -> Any:
        return self.item

    @property
    def mangling_args(self) -> tuple[str, tuple[Any, ...]]:
        return "Rows", (self.item,)


@register_model(_RowsType)
class _RowsModel(models.StructModel):
    def __init__(self, manager: Any, rows: _RowsType) -> None:
        super().__init__(manager, rows, [("words", _TABLE)])


make_attribute_wrapper(_RowsType, "words", "words")


@unbox(_RowsType)
def _rows_from_python(rows: _RowsType, python_rows: Any, unboxing: Any) -> NativeValue:
    python_words = unboxing.pyapi.object_getattr_string(python_rows, "words")
    words = unboxing.unbox(_TABLE, python_words)
    unboxing.pyapi.decref(python_words)
    return NativeValue(cgutils.make_anonymous_struct(unboxing.builder, [words.value]), words.is_error)


class Packed(Generic[ItemT]):
    """Some named tuples of one Numba type, whose arrays Python and kernels share.

    Args:
        items: At least one tuple.
        write: A kernel `write(item, row)` that returns `write_words(item, row)`. It belongs beside the
            tuples' class, so that its cached code is dropped when that changes.

    Attributes:
        items: The tuples. They keep the arrays alive.
        rows: The argument for kernels.

    Raises:
        TypeError: The tuples differ in the type of a field.
    """

    def __init__(self, items: Iterable[ItemT], write: Any) -> None:
        self.items = tuple(items)
        self._write = write
        word_count, _ = write(self.items[0], np.empty(0, np.uint64))
        self.rows = Rows(self.items[0], np.empty((len(self.items), word_count), np.uint64))
        if len({write(item, row) for item, row in zip(self.items, self.rows.words, strict=True)}) > 1:
            raise TypeError(f"the tuples of the class {type(self.items[0]).__name__} differ in their types")

    def __reduce__(self) -> tuple[Callable[..., Any], tuple[Any, ...]]:
        """Let a copy write rows of its own, which point to its own arrays."""
        return Packed, (self.items, self._write)


@intrinsic
def write_words(_: Any, item: Reference, row: Any) -> Any:
    """Copy a tuple's words to a row, if they fit. Return their number, and a hash of its type."""
    result_type = types.UniTuple(types.int64, 2)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        source, words = arguments[0], context.make_array(row)(context, builder, arguments[1])
        word_count = context.get_abi_sizeof(context.get_value_type(item.target)) // 8
        with builder.if_then(builder.icmp_signed("==", words.nitems, words.nitems.type(word_count))):
            target = builder.bitcast(words.data, source.type)
            cgutils.raw_memcpy(builder, target, source, words.nitems, 8)
            # The argument's owner lasts only for this call. `Packed.items` keeps the arrays instead.
            for path, field_type in fields_of(item.target):
                if isinstance(field_type, types.Array):
                    address = cgutils.gep_inbounds(builder, target, 0, *path)
                    set_owner(context, builder, field_type, address, cgutils.voidptr_t(None))
        return context.get_constant_generic(
            builder, result_type, (word_count, zlib.crc32(item.name.encode()))
        )

    return result_type(item, row), emit


@intrinsic
def item_at(_: Any, rows: _RowsType, index: Any) -> Any:
    """Return the tuple at an index of `Rows`, within a kernel. The index is not checked."""
    item_type = Reference(rows.item)

    def emit(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        table = context.make_array(_TABLE)(context, builder, builder.extract_value(arguments[0], 0))
        return builder.gep(builder.bitcast(table.data, context.get_value_type(item_type)), [arguments[1]])

    return item_type(rows, types.intp), emit
