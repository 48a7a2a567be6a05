"""Work that Numba repeats, or does in vain, and that it skips while one of our kernels compiles.

Numba implements `min`, `np.zeros` and many others as small functions of its own. It turns each into machine
code that never runs, because every kernel links in a copy of the function's intermediate representation (IR)
for LLVM, the compiler behind Numba. It also looks up the type of `a + b` or `x[i]` anew at each use.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import llvmlite.binding as llvm
from numba import types
from numba.core.codegen import JITCodeLibrary, JITCPUCodegen
from numba.core.cpu import CPUContext
from numba.core.lowering import Lower
from numba.core.targetconfig import ConfigStack
from numba.core.types.functions import BaseFunction

from graphsched.core.compiled.indexing import read_element, write_element

_PLAIN_TYPES = types.Number, types.Boolean, types.Array, types.BaseAnonymousTuple
_known_calls: dict[Any, tuple[Any, Any]] = {}
"""The signature and the implementation that Numba has found for a function and its argument types."""
_resolve_call: Any = BaseFunction.get_call_type
_set_environment = JITCPUCodegen.set_env


class _Library(JITCodeLibrary):
    """One function's IR. It is optimised and turned into machine code only if Python can call it."""

    _is_only_for_linking = False

    def _optimize_functions(self, module: Any) -> None:
        """Keep variables in registers, which makes the IR much shorter. The kernel's passes do the rest."""
        module.data_layout = self._codegen._data_layout
        passes = llvm.create_new_module_pass_manager()
        passes.add_sroa_pass()
        passes.add_instruction_combine_pass()
        passes.add_simplify_cfg_pass()
        passes.add_refprune_pass()
        passes.run(module, self._codegen._pass_builder())

    def finalize(self) -> None:
        names = (function.name for function in self._final_module.functions)
        self._is_only_for_linking = not any(name.startswith("_ZN7cpython") for name in names)
        super().finalize()

    def _optimize_final_module(self) -> None:
        if not self._is_only_for_linking:
            super()._optimize_final_module()

    def _finalize_final_module(self) -> None:
        if not self._is_only_for_linking:
            super()._finalize_final_module()
        self._finalized = True


def _set_environment_of_machine_code(codegen: Any, name: str, environment: Any) -> None:
    """Give a function the Python objects that it needs. One without machine code has no place for them."""
    if codegen._engine.get_global_value_address(name):
        _set_environment(codegen, name, environment)


def _resolve_call_once(function: Any, context: Any, positional: Any, named: Any) -> Any:
    if named or not all(isinstance(each, _PLAIN_TYPES) for each in positional):
        return _resolve_call(function, context, positional, named)
    flags = ConfigStack.top_or_none()  # An implementation inherits these two from its caller.
    key = function, tuple(positional), flags and (flags.nrt, str(flags.fastmath))
    if key not in _known_calls:
        signature = _resolve_call(function, context, positional, named)
        _known_calls[key] = signature, function._impl_keys[signature.args]
    signature, implementation = _known_calls[key]
    function._impl_keys[signature.args] = implementation
    return signature


@contextlib.contextmanager
def shortcuts() -> Iterator[None]:
    """Take the shortcuts within a block. It must hold Numba's lock, so that no other thread compiles."""
    replacements = [
        (JITCPUCodegen, "_library_class", _Library),
        (JITCPUCodegen, "set_env", _set_environment_of_machine_code),
        (CPUContext, "create_cfunc_wrapper", lambda *_, **__: None),  # It lets C call a function.
        (BaseFunction, "get_call_type", _resolve_call_once),
        (Lower, "lower_getitem", read_element),
        (Lower, "lower_setitem", write_element),
    ]
    with contextlib.ExitStack() as stack:
        for owner, name, replacement in replacements:
            stack.callback(setattr, owner, name, getattr(owner, name))
            setattr(owner, name, replacement)
        yield
