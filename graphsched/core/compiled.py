"""How kernels are compiled, and a clock that leaves compilation out."""

import logging
import time
from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit
from numba.core import event

F = TypeVar("F", bound=Callable[..., Any])


def kernel(function: F) -> F:
    """A compiled function that may allocate arrays."""
    return njit(cache=True, error_model="numpy")(function)


def hot(function: F) -> F:
    """A compiled function that neither allocates nor returns arrays.

    It skips reference counting, which otherwise costs two atomic operations for every array in every
    named tuple passed.
    """
    return njit(cache=True, error_model="numpy", _nrt=False)(function)


def inline(function: F) -> F:
    """A small `hot` function, merged into its callers so that its arguments are never copied."""
    return njit(cache=True, error_model="numpy", _nrt=False, forceinline=True)(function)


class _CompileTimer(event.Listener):
    """Adds up compile time, and says once why the user is waiting."""

    depth = 0
    began = 0.0
    total_s = 0.0

    def on_start(self, _: Any) -> None:
        if self.depth == 0:
            if self.total_s == 0:
                logging.getLogger("graphsched").info("Compiling kernels; later runs reuse them.")
            self.began = time.perf_counter()
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.total_s += time.perf_counter() - self.began


_timer = _CompileTimer()
event.register("numba:compile", _timer)


def clock() -> float:
    """Wall seconds that stand still during compilation, so that a first run gets its whole budget."""
    return time.perf_counter() - _timer.total_s
