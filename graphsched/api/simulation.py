"""Replay a solution under what may really happen, for a problem that has a `simulate` hook."""

import os
from collections.abc import Callable, Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np

from graphsched.api.instances import read
from graphsched.api.solving import protect_models, split_options
from graphsched.core.errors import InputError, unknown
from graphsched.core.problem import Problem
from graphsched.core.registry.problems import get_problem
from graphsched.core.settings import validate
from graphsched.core.stopping.progress import PROGRESS, showing_progress
from graphsched.core.stopping.signals import interruptible_call, was_stopped
from graphsched.io.atomic import protect, require_output
from graphsched.io.figures import drawing
from graphsched.methods.result import Result
from graphsched.methods.solver import Solver, SolveSettings

if TYPE_CHECKING:
    from graphsched.nn.model import Model


@dataclass(frozen=True)
class Simulation:
    """The runs of a simulation, which `graphsched.simulate` returns."""

    problem: str
    """The name of the problem."""
    runs: int
    """How many runs there were."""
    objective: float
    """The mean objective of the runs."""
    metrics: Mapping[str, Any]
    """The `mean`, `p50` and `p95` of each figure over the runs, and shares such as `on_time_share`."""
    details: Mapping[str, Any]
    """How the runs were controlled, such as by which `method`."""
    samples: Mapping[str, np.ndarray] = field(repr=False)
    """Each figure in each run. Under one seed, the runs of two simulations are paired."""
    _draw: Callable[[Any], None] = field(repr=False)
    interrupted: bool = field(default=False, repr=False)
    """Whether Ctrl-C or SIGTERM ended it early, so that it has only the runs up to then."""

    def plot(self, path: str | Path | None = None) -> Any:
        """Draw the runs, and return the matplotlib `Figure`. `path` saves it, as in `Result.plot`."""
        if path is not None:
            require_output(Path(path))
        with drawing(path) as figure:
            self._draw(figure)
        return figure


def simulate(
    problem: str,
    source: Any = None,
    plan: Any = None,
    *,
    method: str = "policy",
    model: "str | Path | Model | None" = None,
    samples: int = 1,
    time_limit: float | None = None,
    seed: int = 0,
    **options: Any,
) -> Simulation:
    """Replay a plan under uncertain inputs. Of the built-in problems, "workflow" can be simulated.

    Args:
        problem: The name of the problem.
        source: A path, an instance, or None for the bundled example; see `read`.
        plan: The path of a solution file, a `Result`, a solution, or None for the one that `method` finds.
        method: The name of the method that plans, and that plans again under `control="replan"`.
        model: A model, anything that `load_model` opens, or None for the problem's shipped model.
        samples: How many passes of the policy to take the best of, for each plan.
        time_limit: Wall seconds for each plan, if the method can use more time.
        seed: The seed of everything random. Under one seed, all methods meet the same runs.
        **options: The problem's options, the settings of its simulation, and the other keywords of `solve`.

    Returns:
        The figures of each run, and their summary. After Ctrl-C or SIGTERM, those of the runs so far.

    Raises:
        InputError: The problem has no simulation, a file cannot be read, the plan breaks a rule, or a value
            is invalid.

    Examples:
        >>> simulation = graphsched.simulate("workflow", method="heft", runtime_noise=0.2, runs=50)
        >>> sorted(simulation.metrics["makespan_s"])
        ['mean', 'p50', 'p95']
    """
    definition = get_problem(problem)
    own_keys = _simulation_keys(definition, options)
    settings = validate(definition.simulation_settings, {key: options.pop(key) for key in own_keys})
    method_settings, read_options = split_options(problem, options)
    with showing_progress():
        solver = Solver(definition, model, samples, time_limit, seed, method_settings)
        planner = solver.require(method)
        protect_models(model)
        instance = read(problem, source, **read_options)
        plan_path = Path(plan) if isinstance(plan, str | os.PathLike) else None
        if plan_path:
            protect(plan_path)
            plan = definition.read_solution(plan_path)
        elif isinstance(plan, Result):
            plan = plan.solution
        with interruptible_call():
            PROGRESS.begin(method)
            replays = definition.simulate(planner, solver.request_for(instance), plan, plan_path, settings)
            objectives = replays.samples["objective"]
            return Simulation(
                problem=problem,
                runs=len(objectives),
                objective=float(objectives.mean()),
                metrics=replays.metrics,
                details=replays.details,
                samples=replays.samples,
                _draw=replays.draw,
                interrupted=was_stopped(),
            )


def _simulation_keys(problem: Problem[Any, Any], options: Mapping[str, Any]) -> list[str]:
    """Return the keywords that are settings of the problem's simulation.

    Raises:
        InputError: The problem has no simulation, or a keyword is unknown.
    """
    if type(problem).simulate is Problem.simulate:
        raise InputError(f"{problem.name} has no simulation; solve and check give its figures")
    classes = problem.simulation_settings, problem.options, problem.method_settings, SolveSettings
    known_keys = [key for settings in classes for key in settings.model_fields]
    for key in options:
        if key not in known_keys:
            raise InputError(unknown("key", key, known_keys))
    return [key for key in options if key in problem.simulation_settings.model_fields]
