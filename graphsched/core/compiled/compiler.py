"""Compile our kernels and their *callees*, the functions that only kernels call, with less work than usual.

Numba's `register_jitable` compiles a callee anew for each kind of caller. Each time it optimises the callee
together with all that it calls, and turns it into machine code that never runs, because every kernel links
in a copy of its own. Here a callee is compiled once for its argument types, and only as far as the
intermediate representation (IR) of LLVM, the compiler behind Numba. Both kinds of function get a named tuple
of arrays as a `Reference`, which is a pointer to it.

In return, a function must not unpack, return or store such an argument. It must not give a tuple that it has
built to a kernel. A callee must not print, call itself or have default arguments. Nothing here changes how
Numba compiles other code.
"""

import functools
import inspect
from collections.abc import Callable
from typing import Any

from numba import types
from numba.core import compiler, typed_passes, untyped_passes
from numba.core.registry import cpu_target
from numba.extending import lower_builtin, type_callable

from graphsched.core.compiled.references import by_reference
from graphsched.core.compiled.shortcuts import shortcuts
from graphsched.core.garbage import garbage_collection_paused

_NEEDLESS_PASSES = (
    untyped_passes.WithLifting,
    untyped_passes.InlineClosureLikes,
    untyped_passes.MakeFunctionToJitFunction,
    untyped_passes.InlineInlinables,
    untyped_passes.FindLiterallyCalls,
    untyped_passes.LiteralUnroll,
    typed_passes.NopythonRewrites,
)
"""They deal with `with` blocks, nested functions, Numba's own inlining and literals, and fuse array
expressions. Each goes through the whole function even if it has none of these."""


class _PlainLoopCompiler(compiler.Compiler):
    """Leaves out the passes that plain loops over arrays do not need."""

    def define_pipelines(self) -> list[Any]:
        (pipeline,) = super().define_pipelines()
        if not any(map(inspect.iscode, self.state.func_id.code.co_consts)):  # It has no nested function.
            pipeline.passes = [each for each in pipeline.passes if each[0] not in _NEEDLESS_PASSES]
        return [pipeline]


class KernelCompiler(_PlainLoopCompiler):
    """Compiles a kernel that takes each named tuple of arrays from Python as a `Reference`."""

    def compile_extra(self, func: Any) -> Any:
        """Compile a Python function for the argument types that this compiler was made for."""
        given_types = self.state.args
        self.state.args = tuple(map(by_reference, given_types))
        with garbage_collection_paused(), shortcuts():
            result = super().compile_extra(func)
        # The dispatcher finds the code by the types of Python's values.
        return result._replace(signature=result.signature.replace(args=tuple(given_types)))


def register_callee(function: Callable[..., Any], *, allocates: bool, force_inline: bool = False) -> None:
    """Let kernels call a Python function.

    Args:
        function: A function that Numba can compile.
        allocates: Whether it has the Numba runtime, which allocates arrays and counts references to them.
        force_inline: Whether it is always inlined.
    """

    @functools.cache
    def compiled(argument_types: tuple[Any, ...]) -> Any:
        flags = compiler.Flags()
        flags.no_compile = flags.no_cpython_wrapper = flags.no_cfunc_wrapper = True
        flags.nrt, flags.forceinline, flags.error_model = allocates, force_inline, "numpy"
        contexts = cpu_target.typing_context, cpu_target.target_context
        with shortcuts():  # The caller may be a user's kernel.
            return compiler.compile_extra(
                *contexts, function, argument_types, None, flags, {}, pipeline_class=_PlainLoopCompiler
            )

    @functools.wraps(function)
    def signature_of_call(*positional: Any, **named: Any) -> Any:
        arguments = inspect.signature(function).bind(*positional, **named).args
        return compiled(tuple(map(by_reference, arguments))).signature

    def call(context: Any, builder: Any, signature: Any, arguments: Any) -> Any:
        result = compiled(signature.args)
        context.add_linking_libs([result.library])
        return context.call_internal(builder, result.fndesc, signature, arguments)

    type_callable(function)(lambda _: signature_of_call)
    lower_builtin(function, types.VarArg(types.Any))(call)
