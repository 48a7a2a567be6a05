"""Solve an instance with one method or several, and check solutions.

On Ctrl-C or SIGTERM a search returns its best result so far; see `core.stopping.signals.interruptible_call`.
"""

import contextlib
import functools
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
from graphsched.core.stopping.progress import PROGRESS, showing_progress
from graphsched.core.stopping.signals import Interrupted, interruptible_call, stop_requested
from graphsched.io.atomic import protect
from graphsched.io.paths import bundled
from graphsched.methods.pareto import Front, trace_front
from graphsched.methods.result import Result
from graphsched.methods.solver import Solver, SolveSettings, until_stopped

if TYPE_CHECKING:
    from graphsched.nn.model import Model

_RUN_FILES = ("*.safetensors", "recipe.toml", "metrics.csv")
"""The files of a run folder. A joint run has them in its subfolders too."""


@dataclass(frozen=True)
class Comparison:
    """The results of several methods on one instance, which `compare` returns."""

    results: Mapping[str, Result]
    """The result of each method, by its name."""
    bound: float | None
    """A lower bound on the objective, or None if the problem has none or a signal ended the comparison."""


def solve(
    problem: str,
    source: Any = None,
    *,
    method: str | None = None,
    model: "str | Path | Model | None" = None,
    samples: int = 1,
    time_limit: float | None = None,
    seed: int = 0,
    iterations: int | None = None,
    temperature: float | None = None,
    beam: int | None = None,
    device: str | None = None,
    **options: Any,
) -> Result:
    """Solve an instance with one method, and check the solution.

    Args:
        problem: The name of the problem.
        source: A path, an instance, or None for the bundled example; see `read`.
        method: The name of a method, such as "policy", "search" or a baseline. None is the problem's default.
        model: A model, anything that `load_model` opens, or None for the problem's shipped model.
        samples: How many passes of the policy to take the best of. The first is greedy.
        time_limit: Wall seconds for a method that can use more time, such as search or sampling. None is
            its default.
        seed: The seed of everything random.
        iterations: Bounds a search by work, so that the seed fixes its answer. The default time limit then
            does not apply. A method that cannot count iterations warns.
        temperature: Divides the policy's logits for `samples` and `beam`. None is 1.
        beam: The width of a beam search over the policy's choices, or None for no such search.
        device: Where a copy of the trained model runs: "cpu" or "cuda". None is the CPU, or wherever the
            weights of `model` are.
        **options: The problem's options, and the settings of its methods.

    Returns:
        The solution with its objective and metrics. An infeasible one is returned too, so read `feasible`.
            After Ctrl-C or SIGTERM it is the best so far, and `interrupted` is true.

    Raises:
        InputError: The instance or the model cannot be read, or the method or a value is invalid.

    Examples:
        >>> result = graphsched.solve("jobshop", method="policy", samples=8)
        >>> result.feasible
        True
        >>> result.save("schedule.csv")
    """
    options |= _given(iterations=iterations, temperature=temperature, beam=beam, device=device)
    with showing_progress():
        solver, instance = _prepare(problem, source, model, samples, time_limit, seed, options)
        with interruptible_call():
            return solver(instance, method or solver.default_method)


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
    iterations: int | None = None,
    temperature: float | None = None,
    beam: int | None = None,
    device: str | None = None,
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
        iterations: Bounds each search by work; see `solve`.
        temperature: See `solve`.
        beam: See `solve`.
        device: See `solve`.
        **options: The problem's options, and the settings of its methods.

    Returns:
        The checked result of each method, and the lower bound. After Ctrl-C or SIGTERM, the methods that
            had not begun are left out.

    Raises:
        InputError: The instance or the model cannot be read, a value is invalid, or a method in `methods`
            is unknown or lacks its optional dependency.

    Examples:
        >>> comparison = graphsched.compare("jobshop", methods=["policy", "mwkr"])
        >>> objectives = {name: result.objective for name, result in comparison.results.items()}
    """

    def result_of(method: str) -> Result | None:
        try:
            return solver(instance, method)
        except MissingExtraError as error:
            if methods:
                raise
            note(f"left out, since {error}")
            return None

    options |= _given(iterations=iterations, temperature=temperature, beam=beam, device=device)
    with showing_progress():
        solver, instance = _prepare(problem, source, model, samples, time_limit, seed, options)
        for method in methods or ():  # A misspelt name should fail before any method has run.
            solver.require(method)
        with interruptible_call():
            names = methods or solver.methods_for(instance)
            finished = until_stopped(functools.partial(result_of, method) for method in names)
            results = {result.method: result for result in finished if result}
            bound = None
            if not stop_requested():
                PROGRESS.begin("lower bound")
                with contextlib.suppress(Interrupted):
                    bound = solver.problem.bound(instance)
            return Comparison(results, bound)


def pareto(
    problem: str,
    source: Any = None,
    *,
    method: str = "policy",
    model: "str | Path | Model | None" = None,
    samples: int = 1,
    time_limit: float | None = None,
    seed: int = 0,
    iterations: int | None = None,
    temperature: float | None = None,
    beam: int | None = None,
    device: str | None = None,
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
        iterations: Bounds the search at each weight by work; see `solve`.
        temperature: See `solve`.
        beam: See `solve`.
        device: See `solve`.
        **options: The problem's options, and the settings of its methods.

    Returns:
        The results that no other one dominates, and those of the baselines. After Ctrl-C or SIGTERM, the
            weights and baselines that had not begun are left out.

    Raises:
        InputError: The instance has only one objective or cannot be read, or a value is invalid.

    Examples:
        >>> figure = graphsched.pareto("workflow").plot("front.png")
    """
    options |= _given(iterations=iterations, temperature=temperature, beam=beam, device=device)
    with showing_progress():
        solver, instance = _prepare(problem, source, model, samples, time_limit, seed, options)
        with interruptible_call():
            return trace_front(solver, instance, method)


def split_options(problem: str, options: Mapping[str, Any]) -> tuple[dict[str, Any], dict[str, Any]]:
    """Split keywords into the settings of the methods, and the options for reading an instance.

    Raises:
        InputError: A keyword is neither.
    """
    definition = get_problem(problem)
    read_keys = definition.options.model_fields
    shared_keys = [key for key in SolveSettings.model_fields if key not in read_keys]
    method_keys = [*definition.method_settings.model_fields, *shared_keys]
    known_keys = [*read_keys, *method_keys]
    for name in options:
        if name not in known_keys:
            raise InputError(unknown("key", name, known_keys))
    method_settings = {name: value for name, value in options.items() if name in method_keys}
    read_options = {name: value for name, value in options.items() if name not in method_keys}
    return method_settings, read_options


def protect_models(model: "str | Path | Model | None") -> None:
    """Keep solutions and pictures from replacing the shipped models, or the files of this model's run."""
    _protect_shipped_models()
    if isinstance(model, str | os.PathLike):
        path = Path(model)
        protect(path)
        is_in_run = path.suffix == ".safetensors" and path.with_name("latest.safetensors").exists()
        for pattern in _RUN_FILES:
            for file in (*(path.parent if is_in_run else path).glob(pattern), *path.glob(f"*/{pattern}")):
                protect(file)


@functools.cache
def _protect_shipped_models() -> None:
    for file in bundled("models").glob("*/*"):
        protect(file)


def _given(**keywords: Any) -> dict[str, Any]:
    return {name: value for name, value in keywords.items() if value is not None}


def _prepare(
    problem: str,
    source: Any,
    model: "str | Path | Model | None",
    samples: int,
    time_limit: float | None,
    seed: int,
    options: Mapping[str, Any],
) -> tuple[Solver, Any]:
    """Check the settings and read the instance, which it returns with its solver."""
    method_settings, read_options = split_options(problem, options)
    solver = Solver(get_problem(problem), model, samples, time_limit, seed, method_settings)
    protect_models(model)
    return solver, read(problem, source, **read_options)
