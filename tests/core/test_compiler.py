"""The package's own way of compiling: named tuples by reference, callees without machine code, `Packed`."""

import copy
import gc
import itertools
import weakref
from types import SimpleNamespace
from typing import NamedTuple

import numpy as np
import pytest
from numba import cfunc, njit
from numba.core.errors import TypingError

from graphsched.core.compiled import deferred, hot, kernel
from graphsched.core.compiled.compiler import KernelCompiler, register_callee
from graphsched.core.compiled.packed import Packed, item_at, write_words

our_kernel = njit(pipeline_class=KernelCompiler)


class Inner(NamedTuple):
    values: np.ndarray
    more: np.ndarray


class Outer(NamedTuple):
    flag: bool
    inner: Inner
    scale: float
    pair: tuple
    total: np.ndarray


def outer(scale=2.0):
    inner = Inner(np.arange(3.0), np.arange(6.0)[3:])
    return Outer(True, inner, scale, (np.arange(8)[::2], 7), np.zeros(1))


def weighted(inner, scale, offset):
    return scale * (inner.values[2] + inner.more[0]) + offset


def add_to_total(state):
    state.total[0] += (
        weighted(state.inner, offset=0.5, scale=state.scale) * state.flag + state.pair[0][3] + state.pair[1]
    )


def doubled(inner):
    return Inner(2 * inner.values, inner.more)


register_callee(weighted, allocates=False, force_inline=True)
register_callee(add_to_total, allocates=False)
register_callee(doubled, allocates=True)


@our_kernel
def write(state, row):
    return write_words(state, row)


def test_a_kernel_and_its_callees_compute_what_python_does_and_compile_once():
    def run(state):
        add_to_total(state)
        inner = state.inner
        for _ in range(3):
            inner = doubled(inner)
        return weighted(inner, 1.0, 0.0)

    compiled, ours, pythons = our_kernel(run), outer(), outer()
    assert [compiled(ours) for _ in range(2)] == [run(pythons) for _ in range(2)] == [19.0, 19.0]
    assert ours.total == pythons.total == 2 * 23.5
    assert len(compiled.signatures) == 1


def test_a_returned_view_keeps_its_array_alive_and_nothing_else_does():
    state = outer()
    array = weakref.ref(state.inner.values)
    view = our_kernel(lambda state: state.inner.values[1:])(state)
    del state
    gc.collect()
    assert array() is not None
    assert view.tolist() == [1, 2]
    del view
    gc.collect()
    assert array() is None


def test_a_reference_cannot_outlive_its_call():
    with pytest.raises(TypingError, match=r"Inner.* cannot be kept"):
        our_kernel(lambda state: (state.inner, 1))(outer())

    def inner_of(state):
        return state.inner

    register_callee(inner_of, allocates=False)
    with pytest.raises(TypingError, match=r"Inner.* cannot be kept"):
        our_kernel(lambda state: inner_of(state).values[0])(outer())


def test_packed_tuples_share_their_arrays_with_kernels_and_a_copy_has_its_own():
    @our_kernel
    def add_to_last_two(rows):
        for index in range(1, len(rows.words)):
            add_to_total(item_at(rows, index))

    packed = Packed(map(outer, (1.0, 2.0, 3.0)), write)
    copied = copy.deepcopy(packed)
    add_to_last_two(packed.rows)
    assert [each.total[0] for each in packed.items] == [0, 23.5, 28.5]
    assert [each.total[0] for each in copied.items] == [0, 0, 0]


@pytest.mark.parametrize("change", [{"scale": 2}, {"total": np.zeros((1, 1))}])
def test_tuples_of_different_types_cannot_be_packed(change):
    with pytest.raises(TypeError, match="Outer differ in their types"):
        Packed([outer(), outer()._replace(**change)], write)


def test_a_user_s_functions_may_unpack_return_and_print(capsys):
    @hot
    def first_sum(inner):
        values, more = inner
        print(values[1])
        return values[1] + more[1]

    total, inner = kernel(lambda state: (first_sum(state.inner), state.inner))(outer())
    assert (total, inner.values.tolist(), capsys.readouterr().out) == (5.0, [0, 1, 2], "1.0\n")


def test_other_code_can_use_the_parts_of_numba_that_were_first_compiled_for_our_kernel():
    def ramp(length):
        values = np.full(length, 3, np.int16)
        return np.cumsum(values)[-1]

    assert our_kernel(ramp)(4) == njit(ramp)(4) == cfunc("int64(int64)")(ramp).ctypes(4) == 12
    with pytest.raises(ValueError, match="negative dimensions"):
        njit(ramp)(-1)


def test_numba_compiles_as_usual_after_one_of_our_kernels_has_failed():
    with pytest.raises(TypingError):
        our_kernel(lambda x: x + "text")(1)
    assert cfunc("int64(int64)")(lambda x: x + 1).ctypes(1) == 2


def move_elements(values, i, j, unsigned):
    values[i, j, -1] = values[-1, unsigned, 0] + 0.75
    values[0, 0, 0] = True
    values[1][j][i] = values[j][i, 2]
    return values[i, j, unsigned]


@pytest.mark.parametrize(
    "layout",
    [np.copy, np.asfortranarray, lambda x: x.repeat(2, axis=1)[:, ::2], lambda x: x.astype(np.float32)],
)
def test_elements_are_read_and_written_as_in_numpy(layout):
    compiled = our_kernel(move_elements)
    for i, j in itertools.product(range(-3, 3), repeat=2):
        ours, numpys = (layout(np.arange(60).reshape(3, 4, 5)) for _ in range(2))
        assert compiled(ours, i, np.int8(j), np.uint8(2)) == move_elements(numpys, i, j, 2)
        np.testing.assert_array_equal(ours, numpys)


def test_bounds_are_checked_on_request():
    with pytest.raises(IndexError):
        njit(pipeline_class=KernelCompiler, boundscheck=True)(lambda x, i: x[i])(np.zeros(2), 2)


def test_a_kernel_may_have_a_comprehension_and_an_array_expression():
    assert our_kernel(lambda x: sum([2 * each for each in x]))(np.arange(4)) == 12
    assert our_kernel(lambda x: 2 * x + x * x)(np.arange(3)).tolist() == [0, 3, 8]


def reciprocals(values):
    return 1 / values


def test_a_deferred_kernel_compiles_only_for_a_large_input():
    compiled = our_kernel(reciprocals)
    run = deferred.in_python_at_first(lambda values: len(values) < 3)(compiled)
    with np.errstate(all="raise"):
        assert run(np.array([0.0, 2.0])).tolist() == [np.inf, 0.5]
    assert not compiled.signatures
    assert run(np.array([1.0, 2.0, 4.0])).tolist() == [1, 0.5, 0.25]
    assert compiled.signatures


def test_a_deferred_kernel_compiles_once_its_calls_have_added_up(monkeypatch):
    monkeypatch.setattr(deferred, "time", SimpleNamespace(perf_counter=itertools.count(0, 0.15).__next__))
    compiled = our_kernel(reciprocals)
    run = deferred.in_python_at_first(lambda _: True)(compiled)
    is_compiled = [run(np.ones(1)).any() and bool(compiled.signatures) for _ in range(3)]
    assert is_compiled == [False, False, True]
