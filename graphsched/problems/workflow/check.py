"""The checker of workflow schedules: the rules and costs in plain Python, apart from the solvers' code.

A schedule must place every task once, on a VM with enough memory, for exactly its duration. A task starts
after it arrives and after its parents' data has reached its host. A VM runs one task at a time, and the
schedule ends by the deadline if there is one. The objective is

    (1 - w) * makespan / HEFT's makespan + w * footprint / HEFT's footprint,

where the footprint is carbon or, under the energy objective, energy. The weight w is the instance's
`carbon_weight`, or 1 under a deadline. The caller supplies HEFT's two numbers.

A schedule's rows are `Placement`s: a task's `id`, the name of its `vm`, and its `start` and `end` in seconds.
`task_index` and `vm_index` turn those names into indices. A workflow's `duration_s` [tasks, VMs] and
`transfer_s` [edges] are None unless its file states them. A host's `Curve` is its gCO2/kWh: `values[i]` holds
from `times_s[i]` up to `times_s[i + 1]`, and if it `repeats`, so it goes on in every period.
"""

import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from graphsched.core.errors import warn
from graphsched.core.problem import Report
from graphsched.io.tables import restore_names
from graphsched.problems.workflow.curve import J_PER_KWH, Curve
from graphsched.problems.workflow.instance import Goal, Instance
from graphsched.problems.workflow.solution import Placement, Schedule

_ABSOLUTE_TOLERANCE_S = 2e-6
_RELATIVE_TOLERANCE = 1e-9
"""Two times are equal within the sum of these, so that a schedule still passes after it was rounded to six
decimals, or to the ten digits that a spreadsheet keeps."""
_STATED_TOLERANCE = 1e-4
"""How far the energy and carbon that a schedule states may be from the true ones, without a warning."""
_LARGEST_TIME_S = 1e100
"""A placement with a larger time is a violation, and is left out of the sums, which it could overflow."""

PlacementByTask = dict[int, Placement]
"""The placements that can be checked, by the position of their task in the workflow."""


class ObjectiveScales(NamedTuple):
    """What the two terms of the objective are divided by: the figures of HEFT's schedule."""

    makespan_s: float
    footprint: float
    """Carbon in grams or, under the energy objective, energy in joules."""


def _is_before(time_s: float, other_s: float) -> bool:
    """Return whether `time_s` is earlier than `other_s` by more than rounding."""
    return time_s < other_s - _ABSOLUTE_TOLERANCE_S - _RELATIVE_TOLERANCE * abs(other_s)


def mean_intensity(curve: Curve, start_s: float, end_s: float) -> float:
    """Return the time-weighted mean of a step curve by walking its steps, or its value at an instant."""
    times_s, values = curve.times_s, curve.values
    period_s, length_s = times_s[-1] - times_s[0], end_s - start_s
    integral, remaining_s = 0.0, length_s
    if curve.repeats:
        start_s = times_s[0] + (start_s - times_s[0]) % period_s
        whole_periods, remaining_s = divmod(length_s, period_s)
        if whole_periods > 0:
            integral = whole_periods * math.fsum(values * (times_s[1:] - times_s[:-1]))
    step = min(max(bisect_right(times_s, start_s) - 1, 0), len(values) - 1)
    if length_s <= 0:
        return float(values[step])
    while remaining_s > times_s[step + 1] - start_s and (curve.repeats or step + 1 < len(values)):
        integral += values[step] * (times_s[step + 1] - start_s)
        remaining_s -= times_s[step + 1] - start_s
        step = (step + 1) % len(values)
        start_s = times_s[step]
    return float((integral + values[step] * remaining_s) / length_s)


def _with_known_names(instance: Instance, schedule: Schedule) -> list[Placement]:
    """Return the rows, with the ids and VMs that a spreadsheet has changed, as 007 to 7, spelt as before."""
    ids = restore_names((row.id for row in schedule.tasks), instance.task_index, "task", once=True)
    vms = restore_names((row.vm for row in schedule.tasks), instance.vm_index, "VM")
    return [
        Placement(task_id, vm, *row[2:]) for row, task_id, vm in zip(schedule.tasks, ids, vms, strict=True)
    ]


def _match_tasks(instance: Instance, schedule: Schedule) -> tuple[PlacementByTask, list[str]]:
    """Return the placements that can be checked, and a violation for every other row and missing task."""
    placed, seen_ids, violations = {}, set(), []
    for row in _with_known_names(instance, schedule):
        if row.id not in instance.task_index:
            violations.append(f"unknown task: '{row.id}' is not in the workflow")
        elif row.id in seen_ids:
            violations.append(f"duplicate: task '{row.id}' is scheduled more than once")
        elif row.vm not in instance.vm_index:
            violations.append(f"unknown VM: task '{row.id}' is on '{row.vm}', which is not in the cluster")
        elif not abs(row.start) + abs(row.end) < _LARGEST_TIME_S:  # In this form it also catches NaN.
            violations.append(f"time: task '{row.id}' runs from {row.start} to {row.end}")
        else:
            placed[instance.task_index[row.id]] = row
        seen_ids.add(row.id)
    missing_ids = [task_id for task_id in instance.workflow.ids if task_id not in seen_ids]
    violations += [f"missing: task '{task_id}' is not scheduled" for task_id in missing_ids]
    return placed, violations


def _task_violations(instance: Instance, placed: PlacementByTask) -> Iterator[str]:
    """Check each task's duration, memory and arrival."""
    workflow = instance.workflow
    for task, row in placed.items():
        vm_index = instance.vm_index[row.vm]
        vm, table_s = instance.cluster.vms[vm_index], workflow.duration_s
        duration_s = workflow.work_mi[task] / vm.mips if table_s is None else table_s[task, vm_index]
        if _is_before(row.end, row.start + duration_s) or _is_before(row.start + duration_s, row.end):
            stated_s = row.end - row.start
            yield f"duration: task '{row.id}' takes {duration_s:.12g} s on '{row.vm}', not {stated_s:.12g} s"
        if (needed_mb := workflow.memory_mb[task]) > vm.memory_mb:
            yield f"memory: task '{row.id}' needs {needed_mb:g} MB; '{row.vm}' has {vm.memory_mb:g}"
        if _is_before(row.start, arrival_s := workflow.arrival_s[task]):
            yield f"arrival: task '{row.id}' starts at {row.start:.12g} s, but arrives at {arrival_s:.12g} s"


def _transfer_s(instance: Instance, edge: int) -> float:
    """Return how long an edge's data takes between two different hosts."""
    workflow, bandwidth_mbps = instance.workflow, instance.cluster.bandwidth_mbps
    if workflow.transfer_s is not None:
        return workflow.transfer_s[edge]
    # The bandwidth is in megabits a second. Without one, transfers take no time.
    return workflow.edge_bytes[edge] * 8 / (bandwidth_mbps * 1e6) if bandwidth_mbps else 0.0


def _precedence_violations(instance: Instance, placed: PlacementByTask) -> Iterator[str]:
    """Check that each task starts after its parents have ended and their data has reached it."""
    host_of_vm = {vm.name: vm.host for vm in instance.cluster.vms}
    for edge, (parent_task, child_task) in enumerate(instance.workflow.edges.tolist()):
        if parent_task not in placed or child_task not in placed:
            continue
        parent, child = placed[parent_task], placed[child_task]
        same_host = host_of_vm[parent.vm] == host_of_vm[child.vm]
        delivered_s = parent.end + (0.0 if same_host else _transfer_s(instance, edge))
        if _is_before(child.start, delivered_s):
            too_early = f"task '{child.id}' starts at {child.start:.12g} s, before its parent '{parent.id}'"
            if _is_before(child.start, parent.end):
                yield f"precedence: {too_early} ends at {parent.end:.12g} s"
            else:
                yield f"transfer: {too_early} delivers its data at {delivered_s:.12g} s"


def _overlap_violations(placed: PlacementByTask) -> Iterator[str]:
    """Check that each VM runs one task at a time. A task of zero duration occupies nothing."""
    rows_by_vm = defaultdict(list)
    for row in placed.values():
        if _is_before(row.start, row.end):
            rows_by_vm[row.vm].append(row)
    for vm, rows in rows_by_vm.items():
        running, *later_rows = sorted(rows, key=lambda row: row.start)
        for row in later_rows:
            if _is_before(row.start, running.end):
                yield f"overlap: tasks '{running.id}' and '{row.id}' both run on '{vm}' at {row.start:.12g} s"
            running = max(running, row, key=lambda row: row.end)


def _is_misstated(stated: float | None, true: float) -> bool:
    if stated is None:
        return False
    return not math.isclose(stated, true, rel_tol=_STATED_TOLERANCE, abs_tol=_STATED_TOLERANCE)


def _metrics(instance: Instance, placed: PlacementByTask) -> dict[str, float]:
    """Compute the makespan, energy and carbon. Figures that the schedule states are only compared."""
    cluster, energy_j, carbon_g, misstated = instance.cluster, 0.0, 0.0, []
    makespan_s = max((row.end for row in placed.values()), default=0.0)
    for task, row in placed.items():
        host = cluster.hosts[cluster.vms[instance.vm_index[row.vm]].host]
        # A host's power rises linearly from idle to peak at its full speed, `mips`. A task pays for that
        # rise.
        task_energy_j = instance.workflow.work_mi[task] * (host.peak_watts - host.idle_watts) / host.mips
        task_carbon_g = task_energy_j / J_PER_KWH * mean_intensity(host.curve, row.start, row.end)
        energy_j += task_energy_j
        carbon_g += task_carbon_g
        if _is_misstated(row.energy_j, task_energy_j) or _is_misstated(row.carbon_g, task_carbon_g):
            misstated.append(row.id)
    if misstated:
        warn(f"the schedule misstates energy or carbon for {len(misstated)} task(s), first '{misstated[0]}'")
    # `idle_energy` also counts every host's idle power, up to the makespan.
    if instance.goal.idle_energy:
        for host in cluster.hosts:
            idle_energy_j = host.idle_watts * makespan_s
            energy_j += idle_energy_j
            carbon_g += idle_energy_j / J_PER_KWH * mean_intensity(host.curve, 0.0, makespan_s)
    return {"makespan_s": float(makespan_s), "energy_j": float(energy_j), "carbon_g": float(carbon_g)}


def _objective(goal: Goal, metrics: dict[str, float], scales: ObjectiveScales) -> float:
    """Weigh the two ratios. One whose scale is 0 counts as 1."""
    footprint = metrics["carbon_g" if goal.objective == "carbon" else "energy_j"]
    makespan_ratio = metrics["makespan_s"] / scales.makespan_s if scales.makespan_s else 1.0
    footprint_ratio = footprint / scales.footprint if scales.footprint else 1.0
    weight = goal.carbon_weight if goal.deadline is None else 1.0
    return (1 - weight) * makespan_ratio + weight * footprint_ratio


def check(instance: Instance, schedule: Schedule, scales_of: Callable[[Instance], ObjectiveScales]) -> Report:
    """Verify a schedule and compute its metrics and objective.

    Args:
        instance: The instance that was scheduled.
        schedule: The schedule, from any source.
        scales_of: Gives the two scales of the objective. It is called only if every task is placed, so an
            incomplete schedule gets its report even where HEFT's would outlast the carbon data.

    Returns:
        The violations, the metrics `makespan_s`, `energy_j` and `carbon_g`, and the objective, which is None
        if a task has no usable placement.

    Raises:
        InputError: If the schedule is otherwise valid, but runs past the end of a host's carbon data.
    """
    placed, violations = _match_tasks(instance, schedule)
    violations += _task_violations(instance, placed)
    violations += _precedence_violations(instance, placed)
    violations += _overlap_violations(placed)
    metrics = _metrics(instance, placed)
    makespan_s, deadline_s = metrics["makespan_s"], instance.goal.deadline
    if not violations:
        # This raises the error if a host has no carbon data up to that time.
        instance.cluster.require_cover(makespan_s * (1 - _RELATIVE_TOLERANCE))
    if deadline_s is not None and _is_before(deadline_s, makespan_s):
        violations.append(f"deadline: the schedule ends at {makespan_s:.12g} s, after {deadline_s:.12g} s")
    is_complete = len(placed) == len(instance.workflow.ids)
    objective = _objective(instance.goal, metrics, scales_of(instance)) if is_complete else None
    return Report(objective, metrics, tuple(violations))
