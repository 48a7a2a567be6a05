"""Run any method on an instance with progress or uncertain runtimes, and check how often a plan is on time.

The methods know only instances with certain runtimes in which nothing has started. A `Remainder` gives them
one, and `safe_plan` runs them for several earlier deadlines. A `Timing` has each task's `vm`, `start_s` and
`end_s`, and a `Schedule` the same under the user's names.
"""

from dataclasses import replace

import numpy as np

from graphsched.core.errors import InputError, note, warn
from graphsched.core.method import Answer, Method, Request
from graphsched.core.problem import Report
from graphsched.io.tables import restore_names
from graphsched.problems.workflow.execution.noise import log_deviations
from graphsched.problems.workflow.execution.remainder import Remainder
from graphsched.problems.workflow.execution.replay import progress_of, task_costs
from graphsched.problems.workflow.execution.safety import THOROUGH, Effort, Sample, safe_plan
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.conversion import to_schedule, to_timing
from graphsched.problems.workflow.mdp.state import Timing
from graphsched.problems.workflow.solution import Schedule


def run_method(method: Method, request: Request) -> Answer:
    """Solve the request's instance with a method, under its progress, deadline and confidence."""
    instance: Instance = request.instance
    goal = instance.goal
    if goal.runtime_noise and goal.deadline is None:
        warn("--runtime-noise changes a plan only under --deadline; simulate shows what it does to one")
    confidence = goal.required_share
    if not (instance.progress or confidence):
        return method.run(request)
    progress = progress_of(instance)
    plan = plan_rest(method, request, Remainder(instance, progress))
    if confidence and Sample(instance, progress).on_time_share(plan) < confidence:
        wanted = f"on time in {100 * confidence:g}% of replays"
        note(f"{method.name} found no plan that is {wanted}; this is the safest that it found")
    return Answer(_schedule_of(instance, plan))


def plan_rest(method: Method, request: Request, remainder: Remainder, effort: Effort = THOROUGH) -> Timing:
    """Plan the tasks that have not started, and return the timing of the whole workflow.

    Raises:
        InputError: The plan outlasts the carbon data, or a user's method leaves out a task.
    """
    instance, progress = remainder.instance, remainder.progress

    def plan_for(deadline_s: float | None, request: Request) -> Timing:
        rest = remainder.as_instance(deadline_s)
        schedule = method.run(replace(request, instance=rest)).solution
        if not _places_every_task(rest, schedule):
            raise InputError(
                f"the method {method.name} did not place each remaining task once, on a known VM"
            )
        return remainder.joined(to_timing(rest, schedule))

    if not len(remainder.tasks):
        return remainder.started
    if instance.goal.required_share is None or not log_deviations(instance).any():
        return plan_for(instance.goal.deadline, request)
    return safe_plan(plan_for, Sample(instance, progress, effort), request, effort)


def _places_every_task(instance: Instance, schedule: Schedule) -> bool:
    has_all_ids = sorted(row.id for row in schedule.tasks) == sorted(instance.workflow.ids)
    return has_all_ids and all(row.vm in instance.vm_index for row in schedule.tasks)


def _schedule_of(instance: Instance, plan: Timing) -> Schedule:
    """Return the schedule of a timing, in which a started task's energy follows its real runtime."""
    rows = list(to_schedule(instance, plan).tasks)
    (energy_j,), (carbon_g,) = task_costs(instance, plan.vm, plan.start_s[None], plan.end_s[None])
    for task in np.flatnonzero(progress_of(instance).vm >= 0):
        rows[task] = rows[task]._replace(energy_j=float(energy_j[task]), carbon_g=float(carbon_g[task]))
    return Schedule(tuple(rows))


def broken_rules(report: Report) -> list[str]:
    """Return the violations that keep a schedule from being followed. A late one can be."""
    return [violation for violation in report.violations if not violation.startswith("deadline:")]


def timing_of(instance: Instance, schedule: Schedule) -> Timing:
    """Return the arrays of a schedule that breaks no rule, also if a spreadsheet has changed its names."""
    ids = restore_names((row.id for row in schedule.tasks), instance.task_index, "task", once=True)
    vms = restore_names((row.vm for row in schedule.tasks), instance.vm_index, "VM")
    rows = (row._replace(id=task, vm=vm) for row, task, vm in zip(schedule.tasks, ids, vms, strict=True))
    return to_timing(instance, Schedule(tuple(rows)))


def with_on_time_share(instance: Instance, schedule: Schedule, report: Report) -> Report:
    """Add to the checker's report how often the schedule is on time, if the goal asks for a confidence."""
    confidence = instance.goal.required_share
    if confidence is None or broken_rules(report):
        return report
    sample = Sample(instance, progress_of(instance))
    share = sample.on_time_share(timing_of(instance, schedule))
    report = replace(report, metrics={**report.metrics, "on_time_share": share})
    if share >= confidence:
        return report
    shortfall = (
        f"confidence: the schedule is on time in {share:.1%} of {sample.runs:,} replays, "
        f"not in {100 * confidence:g}%"
    )
    return replace(report, violations=(*report.violations, shortfall), shortfalls=report.shortfalls + 1)
