"""Calling a game's evaluator once, and importing an evaluator that is given by name.

The evaluator is often the user's own code. It may answer in several forms, or raise, and `evaluate` turns
each of those into an `Evaluation`.

Unscaled actions are in the problem's own unit, such as prices, and not in the [0, 1] that learners work with.
"""

import contextlib
import functools
import importlib
import json
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from inspect import ismodule
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from graphsched.core.errors import InputError, unknown

Evaluator = Callable[[np.ndarray], Any]
"""Maps unscaled actions [agents, periods] to payoffs. `evaluate` lists the forms that it may return."""


class EvaluationStoppedError(Exception):
    """Ctrl-C or SIGTERM has ended an evaluation. It has no result, and does not count as a failure."""


class Evaluation(NamedTuple):
    """The result of evaluating one joint action. The field names are keys of the history file."""

    payoffs: np.ndarray | None
    """float64 [agents] or [agents, periods], or None if the evaluation failed."""
    flows: Any = None
    """What the evaluator returned under this name, such as the demand that each agent served."""
    diagnostics: Any = None
    """Anything else that the evaluator returned, such as its solver's residual."""
    error: str | None = None
    """Why the evaluation failed, or None."""
    seconds: float = 0.0
    """The wall time of the last call of the evaluator."""
    calls: int = 1
    """How often the evaluator was called: 2 if the evaluation was retried."""


def evaluate(evaluator: Evaluator, unscaled_actions: np.ndarray) -> Evaluation:
    """Call the evaluator on one joint action.

    Args:
        evaluator: Returns payoffs [agents] or [agents, periods], a tuple (payoffs, flows, diagnostics) of
            which the last may be left out, or a dict with those keys.
        unscaled_actions: [agents, periods]. The evaluator gets a copy, which it may change.

    Returns:
        The result. It has an `error` if the evaluator raised, or if a payoff is not finite.

    Raises:
        InputError: The answer has the wrong form, so trying again would not help.
        EvaluationStoppedError: The evaluator raised it.
    """
    began = time.perf_counter()
    try:
        answer = evaluator(unscaled_actions.copy())
    except (InputError, EvaluationStoppedError):
        raise
    except (Exception, SystemExit) as error:
        return Evaluation(None, error=f"{type(error).__name__}: {error}", seconds=time.perf_counter() - began)
    seconds = time.perf_counter() - began

    shape = unscaled_actions.shape
    raw_payoffs, flows, diagnostics = _split_answer(answer, shape)
    try:
        payoffs = np.array(raw_payoffs, float)
    except (TypeError, ValueError):
        cause = f"the evaluator returned {str(raw_payoffs)[:60]!r}, not an array of payoffs"
        raise InputError(cause) from None
    if not np.isfinite(payoffs).all():
        return Evaluation(None, error="a payoff is NaN, infinite or None", seconds=seconds)
    if payoffs.shape not in (shape, shape[:1]):
        expected = f"{shape[:1]} or {shape}"
        raise InputError(f"the evaluator returned payoffs of shape {payoffs.shape}, not {expected}")
    if flows is not None and not isinstance(flows, np.ndarray):
        flows = to_json_types(flows)
    if diagnostics is not None:
        diagnostics = to_json_types(diagnostics)
    return Evaluation(payoffs, flows, diagnostics, None, seconds)


def _split_answer(answer: Any, shape: tuple[int, ...]) -> tuple[Any, Any, Any]:
    """Return the payoffs, flows and diagnostics in an answer to a joint action of this shape."""
    if isinstance(answer, Mapping) and "payoffs" in answer:
        others = {key: value for key, value in answer.items() if key not in ("payoffs", "flows")}
        diagnostics = others["diagnostics"] if list(others) == ["diagnostics"] else others
        return answer["payoffs"], answer.get("flows"), diagnostics
    is_short_tuple = isinstance(answer, tuple) and len(answer) in (2, 3)
    if not is_short_tuple or np.shape(answer[0]) not in (shape, shape[:1]):
        return answer, None, None
    if len(answer) == shape[0] == shape[1] and all(np.shape(part) == shape[:1] for part in answer):
        raise InputError(
            "the evaluator's tuple may be rows of payoffs, or payoffs and flows; return an array or a dict"
        )
    if len(answer) == 3:
        return answer[0], answer[1], answer[2]
    if isinstance(answer[1], Mapping):
        return _split_answer({**answer[1], "payoffs": answer[0]}, shape)
    return answer[0], answer[1], None


def to_json_types(value: Any) -> Any:
    """Convert a value to dicts, lists, numbers and text, which any process and any file can take."""
    # Every evaluation passes here, and printing its floats could take longer than computing them.
    if isinstance(value, float):
        return float(value)
    if isinstance(value, np.ndarray) and value.dtype == np.float64:
        return value.tolist()
    if isinstance(value, dict) and all(type(key) is str for key in value):
        return {key: to_json_types(each) for key, each in value.items()}
    return json.loads(json.dumps(value, default=_to_list_or_text, skipkeys=True))


def _to_list_or_text(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


@dataclass(frozen=True)
class NamedEvaluator:
    """An evaluator that is given by name, and imported in whichever process calls it."""

    name: str
    """`module:function` or `path/file.py:function`."""
    folder: str
    """The folder in which the module is looked for before the import path."""
    source: bytes | None = None
    """The contents of the module's file, for a machine that cannot see `folder`. None imports the file."""

    def portable(self) -> "NamedEvaluator":
        """Return a copy that carries its module's source, if that module is one file in `folder`.

        Whatever the module imports must still be installed on the other machine.
        """
        module_name, _, function_name = self.name.rpartition(":")
        file = Path(self.folder, module_name if module_name.endswith(".py") else f"{module_name}.py")
        if not file.is_file():
            return self
        return NamedEvaluator(f"{file.stem}:{function_name}", self.folder, file.read_bytes())

    def load(self) -> Evaluator:
        """Import the module and return the function, or raise an InputError that says what is missing."""
        module = self._import()
        target: Any = module
        for attribute in self.name.rpartition(":")[2].split("."):
            if not hasattr(target, attribute):
                public_names = [name for name in dir(target) if not name.startswith("_")]
                cause = f"in '{module.__name__}': {unknown('function', attribute, public_names)}"
                raise InputError(cause, None, "evaluator")
            target = getattr(target, attribute)
        if not callable(target):
            raise InputError(f"'{self.name}' is not a function", None, "evaluator")
        return target

    def files(self) -> list[Path]:
        """Import the module, and return its file and those of the other loaded modules in its folder."""
        if not (own_file := getattr(self._import(), "__file__", None)):
            return []
        # The evaluator's code may be spread over the user's own modules, which usually lie side by side.
        names = (vars(module).get("__file__") for module in list(sys.modules.values()) if ismodule(module))
        return [Path(name) for name in names if name and Path(name).parent == Path(own_file).parent]

    def _import(self) -> ModuleType:
        module_name, _, function_name = self.name.rpartition(":")
        if not (module_name and function_name):
            raise InputError(f"'{self.name}' is none of builtin, uxsim or module:function", None, "evaluator")
        folder = Path(self.folder)
        if module_name.endswith(".py"):
            folder = (folder / module_name).parent
            module_name = Path(module_name).stem
        if str(folder) not in sys.path:
            sys.path.insert(0, str(folder))
        try:
            # What the module prints must not mix with the output of --json.
            with contextlib.redirect_stdout(sys.stderr):
                if self.source:
                    return _module_from_source(module_name, self.source)
                return importlib.import_module(module_name)
        except (Exception, SystemExit) as error:
            cause = f"cannot import '{module_name}' ({type(error).__name__}: {error})"
            raise InputError(cause, None, "evaluator") from None


@functools.cache
def _module_from_source(name: str, source: bytes) -> ModuleType:
    """Run the source as a module.

    The source is part of the cache's key, so that a cluster's worker that outlives one run does not keep an
    old version of the module for the next.
    """
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = f"{name}.py"
    exec(compile(source, module.__file__, "exec"), vars(module))
    return module
