"""Problems by name. A built-in one is imported when it is first asked for."""

import importlib
from typing import Any

from graphsched.core.errors import InputError, unknown
from graphsched.core.problem import Problem

_BUILT_IN = {
    name: f"graphsched.problems.{name}.problem" for name in ("workflow", "edge", "pricing", "timetable")
}
_problems: dict[str, Problem[Any, Any]] = {}


def register(problem: Problem[Any, Any]) -> None:
    """Make a problem available under its name, in this process."""
    if problem.name in _BUILT_IN:
        raise ValueError(f"'{problem.name}' is the name of a built-in problem")
    _problems[problem.name] = problem


def problem_names() -> list[str]:
    return sorted({*_BUILT_IN, *_problems})


def get_problem(name: str) -> Problem[Any, Any]:
    if name in _BUILT_IN:
        return importlib.import_module(_BUILT_IN[name]).PROBLEM
    if name not in _problems:
        raise InputError(unknown("problem", name, problem_names()))
    return _problems[name]
