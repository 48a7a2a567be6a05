"""The shortcuts in compiling a kernel's callees."""

import gc
import runpy

import numpy as np
import pytest
from numba import njit
from numba.core import event
from numba.core.errors import TypingError

from graphsched.core.compiled import kernel

SOURCE = """import numpy as np
from graphsched.core.compiled import hot, inline, kernel
@hot
def doubled(x):
    if x < 0:
        raise ValueError("negative")
    print(x)
    return 2 * x
@hot
def through_hot(x):
    return doubled(x)
@inline
def through_inline(x):
    return doubled(x)
@kernel
def repeated(x):
    return np.full(2, x)
@kernel
def total(x):
    return doubled(x) + through_hot(x + 1) + through_inline(x + 2) + repeated(x)[1]
"""


def test_callees_compile_once_and_can_still_print_and_raise(write, capsys):
    names = runpy.run_path(str(write("sums.py", SOURCE)), run_name="graphsched.sums")
    with event.install_recorder("numba:run_pass") as passes:
        assert names["total"](3) == 6 + 8 + 10 + 3
    lowered = [
        each.data["qualname"]
        for _, each in passes.buffer
        if each.is_start and each.data["name"].startswith("native_lowering")
    ]
    assert lowered.count("doubled") == 1
    assert capsys.readouterr().out.split() == ["3", "4", "5"]
    with pytest.raises(ValueError, match="negative"):
        names["total"](-1)

    # A kernel that only kernels have called has no wrapper yet, and gets one when Python calls it.
    assert not names["repeated"].signatures
    assert names["repeated"](7).tolist() == [7, 7]
    # The callees, Numba's own among them, serve code that is compiled in the usual way too.
    doubled = names["doubled"]
    assert njit(lambda x: np.full(2, doubled(x)))(4).tolist() == [8, 8]


def test_the_garbage_collector_runs_again_after_a_compilation_that_fails():
    with pytest.raises(TypingError):
        kernel(lambda: object())()
    assert gc.isenabled()
