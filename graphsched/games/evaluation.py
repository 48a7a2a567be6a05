"""One call of an evaluator, with whatever it returns or raises made into a record."""

import contextlib
import functools
import importlib
import json
import sys
import time
from collections.abc import Callable, Mapping
from dataclasses import dataclass
from pathlib import Path
from types import ModuleType
from typing import Any, NamedTuple

import numpy as np

from graphsched.core.errors import InputError, unknown

Evaluator = Callable[[np.ndarray], Any]
"""Unscaled prices [agents, periods] -> payoffs; see `evaluate` for what it may return."""


class Evaluation(NamedTuple):
    payoffs: np.ndarray | None
    """[agents] or [agents, periods]; None if the evaluation failed."""
    flows: Any = None
    diagnostics: Any = None
    error: str | None = None
    seconds: float = 0.0
    calls: int = 1
    """2 if it was retried."""


def plain(value: Any) -> Any:
    """`value` as lists, numbers and text, which any process and any file can take."""
    return json.loads(json.dumps(value, default=_listed, skipkeys=True))


def _listed(value: Any) -> Any:
    return value.tolist() if hasattr(value, "tolist") else str(value)


def _parts(answer: Any, shape: tuple[int, ...]) -> tuple[Any, Any, Any]:
    """Payoffs, flows and diagnostics."""
    if isinstance(answer, Mapping) and "payoffs" in answer:
        rest = {key: value for key, value in answer.items() if key not in ("payoffs", "flows")}
        return (
            answer["payoffs"],
            answer.get("flows"),
            rest.pop("diagnostics") if [*rest] == ["diagnostics"] else rest,
        )
    if not (
        isinstance(answer, tuple) and len(answer) in (2, 3) and np.shape(answer[0]) in (shape, shape[:1])
    ):
        return answer, None, None
    if len(answer) == shape[0] == shape[1] and all(np.shape(part) == shape[:1] for part in answer):
        raise InputError(
            "the evaluator's tuple may be rows of payoffs, or payoffs and flows; return an array or a dict"
        )
    if isinstance(answer[1], Mapping) and len(answer) == 2:
        return _parts({**answer[1], "payoffs": answer[0]}, shape)
    return answer[0], answer[1], answer[2] if len(answer) == 3 else None


def evaluate(evaluator: Evaluator, prices: np.ndarray) -> Evaluation:
    """The evaluator returns payoffs, a tuple (payoffs, flows, diagnostics), or a dict with those keys.

    An answer of the wrong form is an InputError, since trying again would not help.
    """
    began = time.perf_counter()
    try:
        answer = evaluator(prices.copy())
    except InputError:
        raise
    except (Exception, SystemExit) as error:
        return Evaluation(None, error=f"{type(error).__name__}: {error}", seconds=time.perf_counter() - began)
    seconds = time.perf_counter() - began
    stated, flows, diagnostics = _parts(answer, prices.shape)
    try:
        payoffs = np.array(stated, float)
    except (TypeError, ValueError):
        raise InputError(f"the evaluator returned {str(stated)[:60]!r}, not an array of payoffs") from None
    if not np.isfinite(payoffs).all():
        return Evaluation(None, error="a payoff is NaN, infinite or None", seconds=seconds)
    if payoffs.shape not in (prices.shape, prices.shape[:1]):
        wanted = f"{prices.shape[:1]} or {prices.shape}"
        raise InputError(f"the evaluator returned payoffs of shape {payoffs.shape}, not {wanted}")
    flows = flows if flows is None or isinstance(flows, np.ndarray) else plain(flows)
    return Evaluation(payoffs, flows, None if diagnostics is None else plain(diagnostics), None, seconds)


@functools.cache
def _module_of(name: str, source: bytes) -> ModuleType:
    """By its source, so that a worker that outlives one run does not keep an old version for the next."""
    module = sys.modules[name] = ModuleType(name)
    module.__file__ = f"{name}.py"
    exec(compile(source, module.__file__, "exec"), vars(module))
    return module


@dataclass(frozen=True)
class NamedEvaluator:
    """`module:function`, imported in whichever process calls it, from `folder` or the import path."""

    name: str
    folder: str
    source: bytes | None = None
    """The module's file, for a machine that cannot see `folder`."""

    def portable(self) -> "NamedEvaluator":
        """With its module's source, if that is one file of the user's. Its imports must be installed."""
        module, _, attribute = self.name.rpartition(":")
        file = Path(self.folder, module if module.endswith(".py") else f"{module}.py")
        return (
            NamedEvaluator(f"{file.stem}:{attribute}", self.folder, file.read_bytes())
            if file.is_file()
            else self
        )

    def load(self) -> Evaluator:
        module, _, attribute = self.name.rpartition(":")
        if not (module and attribute):
            raise InputError(f"'{self.name}' is none of builtin, uxsim or module:function", None, "evaluator")
        folder = Path(self.folder)
        if module.endswith(".py"):
            folder, module = (folder / module).parent, Path(module).stem
        if str(folder) not in sys.path:
            sys.path.insert(0, str(folder))
        try:
            with contextlib.redirect_stdout(sys.stderr):
                found: Any = (
                    _module_of(module, self.source) if self.source else importlib.import_module(module)
                )
        except (Exception, SystemExit) as error:
            cause = f"cannot import '{module}' ({type(error).__name__}: {error})"
            raise InputError(cause, None, "evaluator") from None
        for part in attribute.split("."):
            if not hasattr(found, part):
                public = [name for name in dir(found) if not name.startswith("_")]
                raise InputError(f"in '{module}': {unknown('function', part, public)}", None, "evaluator")
            found = getattr(found, part)
        if not callable(found):
            raise InputError(f"'{self.name}' is not a function", None, "evaluator")
        return found
