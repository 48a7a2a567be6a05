"""How kernels are compiled, and a clock that leaves compilation out."""

import time
from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit
from numba.core import event

from graphsched.core.errors import note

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


class _Pauses(event.Listener):
    """Adds up the time spent compiling kernels, or loading them from the cache."""

    depth = 0
    began = 0.0
    total_s = 0.0

    def on_start(self, _: Any) -> None:
        if self.depth == 0:
            self.began = time.perf_counter()
        self.depth += 1

    def on_end(self, _: Any) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.total_s += time.perf_counter() - self.began


class _Notice(event.Listener):
    """Says once why the user is waiting."""

    said = False

    def on_start(self, compiling: Any) -> None:
        if not self.said and compiling.data["dispatcher"].py_func.__module__.startswith("graphsched"):
            self.said = True
            note("compiling kernels, which can take a minute; later runs reuse them")

    def on_end(self, _: Any) -> None:
        pass


_pauses = _Pauses()
event.register("numba:compiler_lock", _pauses)
event.register("numba:compile", _Notice())


def clock() -> float:
    """Wall seconds that stand still during compilation, so that a first run gets its whole budget."""
    return time.perf_counter() - _pauses.total_s
