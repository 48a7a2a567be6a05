"""Replay a workflow many times, and summarise the runs. This is `graphsched simulate workflow`.

Plans are made for the instance, with its estimates and forecasts. The runs take place on the *actual*
instance, which has the runtimes and the carbon curves that came true. A `Timing` has each task's `vm`,
`start_s` and `end_s`, and a factor is the noise on a task's runtime.
"""

import functools
import math
from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

import numpy as np
from pydantic import Field

from graphsched.core.errors import InputError, note, warn
from graphsched.core.method import Method, Request
from graphsched.core.problem import Replays
from graphsched.core.settings import Settings
from graphsched.core.stopping.progress import PROGRESS
from graphsched.core.stopping.signals import Interrupted, stop_requested
from graphsched.io.atomic import protect
from graphsched.problems.workflow.execution.actual import with_actual_curves, with_actual_runtimes
from graphsched.problems.workflow.execution.noise import draw_factors, log_deviations
from graphsched.problems.workflow.execution.planning import broken_rules, timing_of
from graphsched.problems.workflow.execution.plot import plot_runs
from graphsched.problems.workflow.execution.replanning import Replanner, replanned_run
from graphsched.problems.workflow.execution.replay import Costs, Replay, least_factors, progress_of, run_costs
from graphsched.problems.workflow.formats.progress import is_later
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.objective import objective_of, objective_value
from graphsched.problems.workflow.mdp.state import Timing
from graphsched.problems.workflow.solution import Schedule

_DEFAULT_RUNS = 100
_DEFAULT_REPLANS = 20
"""By default a run is planned again about this often."""
_BATCH_CELLS = 250_000
"""A fixed plan is replayed in batches of about this many runtimes."""
_PLOTTED_RUNS = 100

Batch = tuple[np.ndarray, np.ndarray, np.ndarray]
"""Some runs: each task's VM [tasks], and its start and end [runs, tasks]."""


class SimulationSettings(Settings):
    """How a workflow is replayed. Each is a flag of `simulate`."""

    control: Literal["plan", "replan"] = "plan"
    """Follow the plan (the default), or let --method plan the unstarted tasks again as tasks end."""
    actual_runtimes: Path | None = None
    """The runtimes that came true: a second trace, or a table with id and runtime."""
    runs: int | None = Field(default=None, ge=1, le=10_000_000)
    """The number of replays. Default 100, or 1 if nothing is random."""
    replan_every: int | None = Field(default=None, ge=1)
    """Plan again each time that this many more tasks have ended. Default: a twentieth of the tasks."""


def simulate(
    method: Method,
    request: Request,
    schedule: Schedule | None,
    path: Path | None,
    settings: SimulationSettings,
) -> Replays:
    """Replay a schedule or, if it is None, the one that the method finds. See `Problem.simulate`."""
    instance: Instance = request.instance
    if settings.replan_every and settings.control != "replan":
        raise InputError("is for --control replan", None, "replan_every")
    actual = with_actual_curves(instance)
    if settings.actual_runtimes:
        protect(settings.actual_runtimes)
        actual = with_actual_runtimes(actual, settings.actual_runtimes)
    is_random = log_deviations(actual).any()
    runs = settings.runs or (_DEFAULT_RUNS if is_random else 1)
    if actual is instance and not is_random and instance.goal.runtime_noise is None:
        note("without --runtime-noise, --actual-runtimes or a forecast, a run goes just as planned")
    first = Replay(actual, progress_of(instance), _first_plan(method, request, schedule, path))

    replanner = Replanner(method, request) if settings.control == "replan" else None
    every = settings.replan_every or max(math.ceil((first.progress.vm < 0).sum() / _DEFAULT_REPLANS), 1)
    costs, ends_s = _play(first, runs if is_random else 1, request.seed, replanner, every)
    details: dict[str, Any] = {"control": settings.control}
    if schedule is None or replanner:
        details["method"] = method.name
    if replanner:
        details["replan_every"] = every
        details["replans_per_run"] = replanner.plans / len(costs.makespan_s)
        details["replan_ms"] = 1000 * replanner.seconds / replanner.plans if replanner.plans else None
    if not is_random:
        costs = Costs(*(np.repeat(values, runs) for values in costs))

    objective = objective_value(objective_of(instance), costs.makespan_s, costs.footprint(instance))  # type: ignore[arg-type]
    samples = {**costs._asdict(), "objective": objective}
    metrics: dict[str, Any] = {name: _distribution(values) for name, values in samples.items()}
    if (deadline_s := instance.goal.deadline) is not None:
        metrics["on_time_share"] = float(np.mean(~is_later(costs.makespan_s, deadline_s)))
    return Replays(
        metrics, samples, details, functools.partial(plot_runs, instance, first.plan, costs, ends_s)
    )


def _first_plan(method: Method, request: Request, schedule: Schedule | None, path: Path | None) -> Timing:
    """Return the user's plan, if it can be followed, or else the one that `solve` would give."""
    problem, instance = request.problem, request.instance
    certain = replace(
        instance, goal=instance.goal.model_copy(update={"runtime_noise": None, "confidence": None})
    )
    if schedule is None:
        planned = certain if instance.goal.deadline is None else instance
        schedule = problem.run_method(method, replace(request, instance=planned)).solution
        for violation in problem.check(planned, schedule).violations:
            warn(f"the plan of {method.name} fails its check: {violation}")
    if violations := broken_rules(problem.check(certain, schedule)):
        others = f" (and {len(violations) - 1} more, which check lists)" if len(violations) > 1 else ""
        raise InputError(f"the plan cannot be followed: {violations[0]}{others}", path)
    return timing_of(instance, schedule)


def _play(
    first: Replay, runs: int, seed: int, replanner: Replanner | None, every: int
) -> tuple[Costs, np.ndarray]:
    """Return the costs of each run, and the tasks' ends in the first runs. A signal leaves out the rest."""
    actual, costs, ends_s, done = first.instance, [], [], 0
    PROGRESS.begin("replaying")
    try:
        for vm, start_s, end_s in _batches(first, runs, seed, replanner, every):
            actual.cluster.require_cover(end_s.max())
            costs.append(run_costs(actual, vm, start_s, end_s))
            ends_s.append(end_s[: max(_PLOTTED_RUNS - done, 0)].copy())
            done += len(end_s)
            PROGRESS.share = done / runs
            if stop_requested():
                break
    except Interrupted:
        if not done:
            raise
    if done < runs:
        note(f"stopped after {done:,} of {runs:,} runs")
    return Costs(*map(np.concatenate, zip(*costs, strict=True))), np.concatenate(ends_s)


def _batches(first: Replay, runs: int, seed: int, replanner: Replanner | None, every: int) -> Iterator[Batch]:
    """Yield the runs. Their factors depend only on the seed, so every method and control gets the same."""
    sigma, least = log_deviations(first.instance), least_factors(first.instance, first.progress)
    rng = np.random.default_rng([seed, 1])  # A method's own random numbers come from the seed alone.
    size = 1 if replanner else max(_BATCH_CELLS // len(sigma), 1)
    for done in range(0, runs, size):
        factors = draw_factors(sigma, least, min(size, runs - done), rng)
        if replanner is None:
            yield first.plan.vm, *first.times_s(factors)
            continue
        run = replanned_run(first, factors[0], replanner, every)
        if done and stop_requested():  # The signal has cut this run's searches short.
            return
        yield run.vm, run.start_s[None], run.end_s[None]


def _distribution(values: np.ndarray) -> dict[str, float]:
    p50, p95 = np.percentile(values, [50, 95]).tolist()
    return {"mean": float(values.mean()), "p50": p50, "p95": p95}
