"""Numba's compiler, without the work that our kernels do not need.

Numba treats a function that only kernels call, a *callee*, like any other: it optimises it with all of its
own callees, and turns the result into machine code. Each caller then links in a copy and does both again, so
only the kernel's machine code ever runs. Numba also compiles a callee anew for each kind of caller.
"""

import gc
from typing import Any

from llvmlite import binding, ir  # type: ignore[import-untyped]
from numba.core import event
from numba.core.codegen import JITCodeLibrary
from numba.core.compiler import Compiler

_ENVIRONMENT_PREFIX = "_ZN08NumbaEnv"
"""How Numba names the global variable that points to a function's Python constants."""
_compiled_callees: dict[tuple[Any, ...], Any] = {}
"""Numba's result for each function, with its argument types and its own options."""


class KernelCompiler(Compiler):
    """Compiles a kernel, and with it the callees, while Python's garbage collector rests.

    Numba makes millions of objects that live until the end, and the collector would visit them many times.
    """

    def compile_extra(self, func: Any) -> Any:
        """Compile a Python function for the argument types that this compiler was made for."""
        was_collecting = gc.isenabled()
        gc.disable()
        try:
            with event.install_listener("numba:compile", _NumbaFunctionsAsCallees()):
                return super().compile_extra(func)
        finally:
            if was_collecting:
                gc.enable()


class CalleeCompiler(Compiler):
    """Compiles a callee once for each signature, and only as far as its callers need."""

    def compile_extra(self, func: Any) -> Any:
        """Compile a Python function for the argument types that this compiler was made for."""
        state = self.state
        key = func, tuple(state.args), state.flags.copy()
        if key not in _compiled_callees:
            state.library = _CalleeLibrary(state.targetctx.codegen(), func.__qualname__)
            _compiled_callees[key] = super().compile_extra(func)
        # Each dispatcher that gets a result writes its timings into the metadata, and refuses to do so twice.
        return _compiled_callees[key]._replace(metadata={})


class _NumbaFunctionsAsCallees(event.Listener):
    """Hands Numba's own forms of `np.zeros`, `sorted` and the like to the `CalleeCompiler` too."""

    def on_start(self, compilation: Any) -> None:
        dispatcher = compilation.data["dispatcher"]
        options = getattr(dispatcher, "targetoptions", {})
        # Python cannot call a function that has no wrapper.
        if options.get("no_cpython_wrapper") and str(dispatcher.py_func.__module__).startswith("numba."):
            options["no_cfunc_wrapper"] = True
            dispatcher._compiler.pipeline_class = CalleeCompiler

    def on_end(self, _: Any) -> None:
        pass


class _CalleeLibrary(JITCodeLibrary):
    """A callee's LLVM code. Each of its functions is simplified, and the rest is left to the kernel."""

    _final_module: Any

    def _optimize_final_module(self) -> None:
        pass

    def _finalize_final_module(self) -> None:
        """Load none of the code, but only the global variables that Numba goes on to write to."""
        code, variables = self._final_module, self._codegen._create_empty_module(self.name)
        for name in (variable.name for variable in code.global_variables):
            if name.startswith(_ENVIRONMENT_PREFIX):
                pointer = ir.GlobalVariable(variables, ir.IntType(8).as_pointer(), name)
                pointer.linkage, pointer.initializer = "common", ir.Constant(pointer.value_type, None)
        self._final_module = binding.parse_assembly(str(variables))
        super()._finalize_final_module()
        self._final_module = code
