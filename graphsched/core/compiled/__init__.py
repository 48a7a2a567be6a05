"""Decorators that compile functions with Numba.

A kernel is a compiled function that Python calls. The functions that kernels call are marked `hot`,
`inline` or `subroutine`. All of them divide as NumPy does: division by zero raises no error.
"""

import contextlib
from collections.abc import Callable
from typing import Any, TypeVar

from numba import njit
from numba.core import event
from numba.extending import register_jitable

from graphsched.core.compiled.cache import CheckedCacheFiles, follow_package_of, source_stamp
from graphsched.core.compiled.compiler import KernelCompiler, register_callee
from graphsched.core.errors import note
from graphsched.core.stopping.clock import PAUSES
from graphsched.core.stopping.signals import give_up_if_overdue

__all__ = ["hot", "inline", "kernel"]

FunctionT = TypeVar("FunctionT", bound=Callable[..., Any])


def kernel(function: FunctionT) -> FunctionT:
    """Compile a function that Python calls.

    It compiles at its first call, and the machine code is cached on disk. The cache is dropped when the
    function's module changes, or a module that it imports, and is rebuilt if it is damaged.

    Args:
        function: A function that Numba can compile in nopython mode. It may allocate and return arrays.

    Returns:
        The compiled function, which takes the same arguments.
    """
    return _compile_with_cache(function, nogil=False)


def threaded_kernel(function: FunctionT) -> FunctionT:
    """Compile a kernel that several threads can run at once. They must not write to the same arrays."""
    return _compile_with_cache(function, nogil=True)


def subroutine(function: FunctionT) -> FunctionT:
    """Mark a function that allocates arrays for kernels. When Python calls it, it runs as plain Python."""
    register_callee(function, allocates=True)
    return function


def hot(function: FunctionT) -> FunctionT:
    """Mark a function on a kernel's hot path, to be compiled into the kernels that call it.

    It is compiled without Numba's reference counting, which otherwise costs two atomic operations for every
    array in every named tuple that is passed. So it must neither allocate nor return arrays.

    It must not call an array's methods either. `x.max()` compiles here only if some kernel has used it
    before, whereas `max(x)` always does.

    Args:
        function: A function that Numba can compile in nopython mode, and that keeps to these rules.

    Returns:
        The same function. When Python calls it, it runs as plain Python.
    """
    return _register_callee(function, force_inline=False)


def inline(function: FunctionT) -> FunctionT:
    """Mark a small `hot` function that is always inlined, so that its arguments are never copied.

    Args:
        function: A function that keeps to the rules of `hot`.

    Returns:
        The same function. When Python calls it, it runs as plain Python.
    """
    return _register_callee(function, force_inline=True)


def _is_ours(function: FunctionT) -> bool:
    """Say whether it keeps to the rules of `compiler.py`. A user's function may do all that Numba allows."""
    return str(function.__module__).startswith("graphsched.")


def _compile_with_cache(function: FunctionT, nogil: bool) -> FunctionT:
    options = {"pipeline_class": KernelCompiler} if _is_ours(function) else {}
    dispatcher = njit(error_model="numpy", no_cfunc_wrapper=True, nogil=nogil, **options)(function)
    # Where neither the install folder nor the user's cache can be written, every run compiles.
    with contextlib.suppress(RuntimeError, AttributeError):
        dispatcher.enable_caching()
    follow_package_of(function)
    # Numba watches only a kernel's own file, and would go on running an old copy of what it imports.
    cache: Any = getattr(dispatcher, "_cache", None)
    if hasattr(cache, "_cache_file"):
        files = CheckedCacheFiles(cache.cache_path, cache._impl.filename_base, source_stamp(function))
        cache._cache_file = files
    return dispatcher


def _register_callee(function: FunctionT, force_inline: bool) -> FunctionT:
    follow_package_of(function)
    if _is_ours(function):
        register_callee(function, allocates=False, force_inline=force_inline)
        return function
    # `_nrt=False` turns off the Numba runtime, which allocates arrays and counts references to them.
    register = register_jitable(
        error_model="numpy", _nrt=False, forceinline=force_inline, no_cfunc_wrapper=True
    )
    return register(function)


class _ClockPauser(event.Listener):
    """Stops the clock of all budgets while a kernel compiles, or loads from the cache."""

    def on_start(self, _: Any) -> None:
        PAUSES.__enter__()

    def on_end(self, _: Any) -> None:
        PAUSES.__exit__()


class _CompilationNotice(event.Listener):
    """Tells the user why they are waiting, the first time that one of our kernels compiles."""

    shown = False

    def on_start(self, compilation: Any) -> None:
        if not self.shown and compilation.data["dispatcher"].py_func.__module__.startswith("graphsched"):
            self.shown = True
            note("compiling kernels, which can take a minute; later runs reuse them")

    def on_end(self, _: Any) -> None:
        pass


class _SignalHeeder(event.Listener):
    """Lets a signal end a compilation between two of the compiler's passes, where an exception is safe."""

    def on_start(self, _: Any) -> None:
        give_up_if_overdue()

    def on_end(self, _: Any) -> None:
        pass


event.register("numba:run_pass", _SignalHeeder())
event.register("numba:compiler_lock", _ClockPauser())
event.register("numba:compile", _CompilationNotice())
