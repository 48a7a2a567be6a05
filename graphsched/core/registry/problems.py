"""Register problems, and look them up by name."""

import functools
import importlib
from typing import Any

from graphsched.core.errors import InputError
from graphsched.core.problem import Problem
from graphsched.core.registry.plugins import REGISTERED, installed, load_entry_point

_BUILT_IN_PROBLEMS = ("workflow", "edge", "pricing", "timetable", "jobshop")


def register(problem: Problem[Any, Any]) -> None:
    """Make a problem available under its name, in this process and in the workers of its studies.

    Args:
        problem: The problem. It replaces one that was registered under the same name.

    Raises:
        ValueError: A built-in problem has that name.
    """
    if problem.name in _BUILT_IN_PROBLEMS:
        raise ValueError(f"'{problem.name}' is the name of a built-in problem")
    REGISTERED.problems[problem.name] = problem


def problem_names() -> list[str]:
    """Return the sorted names of all problems, without importing any."""
    return sorted({*_BUILT_IN_PROBLEMS, *REGISTERED.problems, *installed("problem")})


def get_problem(name: str) -> Problem[Any, Any]:
    """Return the problem of this name. Its module is imported when it is first asked for.

    Args:
        name: The name of a built-in, registered or installed problem.

    Returns:
        The `Problem` object.

    Raises:
        InputError: There is no such problem, or its entry point cannot be loaded.
    """
    if name in _BUILT_IN_PROBLEMS:
        return importlib.import_module(f"graphsched.problems.{name}.problem").PROBLEM
    return REGISTERED.problems.get(name) or _installed_problem(name)


@functools.cache
def _installed_problem(name: str) -> Problem[Any, Any]:
    """Load another package's problem. Its entry point may name a `Problem` or a subclass."""
    problem = load_entry_point("problem", name, problem_names())
    if isinstance(problem, type) and issubclass(problem, Problem):
        problem = problem()
    if not isinstance(problem, Problem) or problem.name != name:
        entry_point = installed("problem")[name]
        raise InputError(f"is not a Problem whose name is '{name}'", f"entry point {entry_point.value}")
    return problem
