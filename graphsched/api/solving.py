"""Solve an instance with one method or several, and check solutions."""

import os
from collections.abc import Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphsched.api.instances import read
from graphsched.core.errors import InputError, note, unknown
from graphsched.core.extras import MissingExtraError
from graphsched.core.problem import Report
from graphsched.core.registry.problems import get_problem
from graphsched.methods.pareto import Front, trace_front
from graphsched.methods.result import Result
from graphsched.methods.solver import Solver

if TYPE_CHECKING:
    from graphsched.nn.model import Model


@dataclass(frozen=True)
class Comparison:
    """The results of several methods on one instance, which `compare` returns."""

    results: Mapping[str, Result]
    """The result of each method, by its name."""
    bound: float | None
    """A lower bound on the objective, or None if the problem has none."""


def solve(
    problem: str,
    source: Any = None,
    *,
    method: str | None = None,
    model: "str | Path | Model | None" = None,
    samples: int = 1,
    time_limit: float | None = None,
    seed: int = 0,
    **options: Any,
) -> Result:
    """Solve an instance with one method, and check the solution.

    Args:
        problem: The name of the problem.
        source: A path, an instance, or None for the bundled example; see `read`.
        method: The name of a method, such as "policy", "search" or a baseline. None is the problem's default.
        model: A model, anything that `load_model` opens, or None for the problem's shipped model.
        samples: How many passes of the policy to take the best of. The first is greedy.
        time_limit: Wall seconds for a method that can use more time, such as search. None is its default.
        seed: The seed of everything random.
        **options: The problem's options, and the settings of its methods.

    Returns:
        The solution with its objective and metrics. An infeasible one is returned too, so read `feasible`.

    Raises:
        InputError: The instance or the model cannot be read, or the method or a value is invalid.

    Examples:
        >>> result = graphsched.solve("jobshop", method="policy", samples=8)
        >>> result.feasible
        True
        >>> result.save("schedule.csv")
    """
    method_settings, read_options = split_options(problem, options)
    solver = Solver(get_problem(problem), model, samples, time_limit, seed, method_settings)
    return solver(read(problem, source, **read_options), method or solver.default_method)


def check(problem: str, source: Any, solution: Any, **options: Any) -> Report:
    """Verify a solution and compute its cost, whichever program it came from.

    Args:
        problem: The name of the problem.
        source: A path, an instance, or None for the bundled example; see `read`.
        solution: The path of a solution file, a `Result`, or a solution of the problem's own type.
        **options: The problem's options, as they were when the instance was solved.

    Returns:
        The objective, the metrics and the violations. An infeasible solution raises no error.

    Raises:
        InputError: The instance or the solution file cannot be read.

    Examples:
        >>> result = graphsched.solve("jobshop", method="mwkr")
        >>> graphsched.check("jobshop", result.instance, result).violations
        ()
    """
    definition = get_problem(problem)
    instance = read(problem, source, **options)
    if isinstance(solution, str | os.PathLike):
        solution = definition.read_solution(Path(solution))
    elif isinstance(solution, Result):
        solution = solution.solution
    return definition.check(instance, solution)


def compare(
    problem: str,
    source: Any = None,
    *,
    methods: Sequence[str] | None = None,
    model: "str | Path | Model | None" = None,
    samples: int = 1,
    time_limit: float | None = None,
    seed: int = 0,
    **options: Any,
) -> Comparison:
    """Solve one instance with several methods.

    Args:
        problem: The name of the problem.
        source: A path, an instance, or None for the bundled example; see `read`.
        methods: The names of the methods. By default all run that suit the instance, and one whose optional
            dependency is not installed is left out with a note.
        model: A model, anything that `load_model` opens, or None for the problem's shipped model.
        samples: How many passes of the policy to take the best of. The first is greedy.
        time_limit: Wall seconds for each method that can use more time. None is its default.
        seed: The seed that each method starts from.
        **options: The problem's options, and the settings of its methods.

    Returns:
        The checked result of each method, and the lower bound.

    Raises:
        InputError: The instance or the model cannot be read, a value is invalid, or a method in `methods`
            is unknown or lacks its optional dependency.

    Examples:
        >>> comparison = graphsched.compare("jobshop", methods=["policy", "mwkr"])
        >>> objectives = {name: result.objective for name, result in comparison.results.items()}
    """
    method_settings, read_options = split_options(problem, options)
    solver = Solver(get_problem(problem), model, samples, time_limit, seed, method_settings)
    instance = read(problem, source, **read_options)
    for method in methods or ():  # A misspelt name should fail before any method has run.
        solver.require(method)
    results = {}
    for method in methods or solver.methods_for(instance):
        try:
            results[method] = solver(instance, method)
        except MissingExtraError as error:
            if methods:
                raise
            note(f"left out, since {error}")
    return Comparison(results, solver.problem.bound(instance))


def pareto(
    problem: str,
    source: Any = None,
    *,
    method: str = "policy",
    model: "str | Path | Model | None" = None,
    samples: int = 1,
    time_limit: float | None = None,
    seed: int = 0,
    **options: Any,
) -> Front:
    """Trace the Pareto front of a problem with two objectives, by solving it under a range of weights.

    Args:
        problem: The name of the problem. Of the built-in ones, "workflow" has two objectives.
        source: A path, an instance, or None for the bundled example; see `read`.
        method: The name of the method that solves the instance at each weight.
        model: A model, anything that `load_model` opens, or None for the problem's shipped model.
        samples: How many passes of the policy to take the best of, at each weight.
        time_limit: Wall seconds for each weight, if the method can use more time.
        seed: The seed that each weight starts from.
        **options: The problem's options.

    Returns:
        The results that no other one dominates, and those of the baselines.

    Raises:
        InputError: The instance has only one objective or cannot be read, or a value is invalid.

    Examples:
        >>> figure = graphsched.pareto("workflow").plot("front.png")
    """
    solver = Solver(get_problem(problem), model, samples, time_limit, seed)
    return trace_front(solver, read(problem, source, **options), method)


def split_options(problem: str, options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split keywords into the settings of the problem's methods, and the options for reading an instance.

    Raises:
        InputError: A keyword is neither.
    """
    definition = get_problem(problem)
    method_keys = definition.method_settings.model_fields
    known_keys = [*definition.options.model_fields, *method_keys]
    for name in options:
        if name not in known_keys:
            raise InputError(unknown("key", name, known_keys))
    method_settings = {name: value for name, value in options.items() if name in method_keys}
    read_options = {name: value for name, value in options.items() if name not in method_keys}
    return method_settings, read_options
