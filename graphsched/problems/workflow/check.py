"""The checker of workflow schedules: the rules and costs in plain Python, apart from the solvers' code.

A schedule must place every task once, on a VM with enough cores and memory, for exactly its duration. A task
starts after it arrives and after its parents' data has reached its host. The tasks on a VM fit its cores and
its memory at every moment; if no VM states cores, each runs one task at a time. The schedule ends by the
deadline if there is one. The objective is

    (1 - w) * makespan / HEFT's makespan + w * footprint / HEFT's footprint,

where the footprint is carbon or, under the energy objective, energy. The weight w is the instance's
`carbon_weight`, or 1 under a deadline. The caller supplies HEFT's two numbers.

Of a running workflow, `progress` tells which tasks have started. The schedule must show them as they ran, and
start no other before `now_s`. What has happened breaks no rule, even where the model would not allow it. A
`Reservation` takes a part of a VM from second 0 on, and a `Delivery` is an input from outside the workflow.

A schedule's rows are `Placement`s: a task's `id`, the name of its `vm`, and its `start` and `end` in seconds.
`task_index` and `vm_index` turn those names into indices. A workflow's `duration_s` [tasks, VMs] and
`transfer_s` [edges] are None unless its file states them. A host's `Curve` is its gCO2/kWh: `values[i]` holds
from `times_s[i]` up to `times_s[i + 1]`, and if it `repeats`, so it goes on in every period.
"""

import heapq
import math
from bisect import bisect_right
from collections import defaultdict
from collections.abc import Callable, Iterator
from typing import NamedTuple

from graphsched.core.errors import warn
from graphsched.core.problem import Report
from graphsched.io.tables import restore_names
from graphsched.problems.workflow.curve import J_PER_KWH, Curve
from graphsched.problems.workflow.instance import Goal, Instance, Progress, Vm
from graphsched.problems.workflow.labels import warn_of_edited_labels
from graphsched.problems.workflow.solution import Placement, Schedule

_ABSOLUTE_TOLERANCE_S = 2e-6
_RELATIVE_TOLERANCE = 1e-9
"""Two times are equal within the sum of these, so that a schedule still passes after it was rounded to six
decimals, or to the ten digits that a spreadsheet keeps."""
_STATED_TOLERANCE = 1e-4
"""How far the energy and carbon that a schedule states may be from the true ones, without a warning."""
_LARGEST_TIME_S = 1e100
"""A placement with a larger time is a violation, and is left out of the sums, which it could overflow."""
_MAX_NAMED_TASKS = 8
"""A violation of a VM's cores or memory names this many of the tasks, and counts the rest."""

PlacementByTask = dict[int, Placement]
"""The placements that can be checked, by the position of their task in the workflow."""


class ObjectiveScales(NamedTuple):
    """What the two terms of the objective are divided by: the figures of HEFT's schedule."""

    makespan_s: float
    footprint: float
    """Carbon in grams or, under the energy objective, energy in joules."""


class _Occupant(NamedTuple):
    """What holds a part of a VM for a while: a task or a reservation."""

    start_s: float
    end_s: float
    name: str
    """What a message calls it."""
    cores: int
    memory_mb: float
    is_fact: bool
    """Whether it has started already, so that the schedule had no say in it."""


def _is_before(time_s: float, other_s: float) -> bool:
    """Return whether `time_s` is earlier than `other_s` by more than rounding."""
    return time_s < other_s - _ABSOLUTE_TOLERANCE_S - _RELATIVE_TOLERANCE * abs(other_s)


def _differ(time_s: float, other_s: float) -> bool:
    return _is_before(time_s, other_s) or _is_before(other_s, time_s)


def _has_started(instance: Instance, task: int) -> bool:
    return instance.progress is not None and instance.progress.vm[task] >= 0


def _duration_s(instance: Instance, task: int, vm: int) -> float:
    """Return how long a task is estimated to take on a VM."""
    workflow = instance.workflow
    if workflow.duration_s is not None:
        return workflow.duration_s[task, vm]
    return workflow.work_mi[task] / instance.cluster.vms[vm].mips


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
    rows = _with_known_names(instance, schedule)
    warn_of_edited_labels(instance, rows, schedule.labels)
    for row in rows:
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
    """Check the rules that concern one task alone."""
    for task, row in placed.items():
        if instance.progress and _has_started(instance, task):
            yield from _started_task_violations(instance, instance.progress, task, row)
        else:
            yield from _planned_task_violations(instance, task, row)


def _planned_task_violations(instance: Instance, task: int, row: Placement) -> Iterator[str]:
    """Check the duration, memory, cores and earliest start of a task that has not started."""
    workflow, vm = instance.workflow, instance.vm_index[row.vm]
    duration_s, memory_mb = _duration_s(instance, task, vm), instance.cluster.vms[vm].memory_mb
    if _differ(row.end, row.start + duration_s):
        stated_s = row.end - row.start
        yield f"duration: task '{row.id}' takes {duration_s:.12g} s on '{row.vm}', not {stated_s:.12g} s"
    if (needed_mb := workflow.memory_mb[task]) > memory_mb:
        yield f"memory: task '{row.id}' needs {needed_mb:g} MB; '{row.vm}' has {memory_mb:g}"
    if (needed_cores := instance.task_cores[task]) > instance.vm_cores[vm]:
        yield f"cores: task '{row.id}' needs {needed_cores} cores; '{row.vm}' has {instance.vm_cores[vm]}"
    if _is_before(row.start, arrival_s := workflow.arrival_s[task]):
        yield f"arrival: task '{row.id}' starts at {row.start:.12g} s, but arrives at {arrival_s:.12g} s"
    if instance.progress and _is_before(row.start, now_s := instance.progress.now_s):
        yield f"now: task '{row.id}' starts at {row.start:.12g} s, but had not started by {now_s:.12g} s"


def _started_task_violations(
    instance: Instance, progress: Progress, task: int, row: Placement
) -> Iterator[str]:
    """Check that a started task is shown as it ran. A running one ends as estimated, but not in the past."""
    vm, start_s, end_s = progress.vm[task], progress.start_s[task], progress.end_s[task]
    has_ended = not math.isnan(end_s)
    if not has_ended:
        end_s = max(start_s + _duration_s(instance, task, vm), progress.now_s)
    if row.vm != (vm_name := instance.cluster.vms[vm].name):
        yield f"progress: task '{row.id}' started on '{vm_name}', not on '{row.vm}'"
    elif _differ(row.start, start_s):
        yield f"progress: task '{row.id}' started at {start_s:.12g} s, not at {row.start:.12g} s"
    elif _differ(row.end, end_s):
        ends = "ended" if has_ended else "is running, and is expected to end"
        yield f"progress: task '{row.id}' {ends} at {end_s:.12g} s, not at {row.end:.12g} s"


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
        if parent_task not in placed or child_task not in placed or _has_started(instance, child_task):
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


def _delivery_violations(instance: Instance, placed: PlacementByTask) -> Iterator[str]:
    """Check that each task starts after its inputs from outside the workflow have reached it."""
    for delivery in instance.deliveries:
        if delivery.task not in placed or _has_started(instance, delivery.task):
            continue
        row = placed[delivery.task]
        same_host = instance.cluster.vms[instance.vm_index[row.vm]].host == delivery.host
        delivered_s = delivery.on_host_s if same_host else delivery.elsewhere_s
        if _is_before(row.start, delivered_s):
            yield (
                f"transfer: task '{row.id}' starts at {row.start:.12g} s, before its input from host "
                f"'{instance.cluster.hosts[delivery.host].name}' arrives at {delivered_s:.12g} s"
            )


def _occupants_by_vm(instance: Instance, placed: PlacementByTask) -> dict[int, list[_Occupant]]:
    """Return what runs on each VM, in the order of starting. What takes no time occupies nothing."""
    occupants = defaultdict(list)
    for vm, end_s, cores, memory_mb in instance.reservations:
        if _is_before(0.0, end_s):
            name = f"(the reservation until {end_s:.12g} s)"
            occupants[vm].append(_Occupant(0.0, end_s, name, cores, memory_mb, is_fact=True))
    for task, row in placed.items():
        if _is_before(row.start, row.end):
            needs = int(instance.task_cores[task]), float(instance.workflow.memory_mb[task])
            occupant = _Occupant(row.start, row.end, f"'{row.id}'", *needs, _has_started(instance, task))
            occupants[instance.vm_index[row.vm]].append(occupant)
    return {vm: sorted(on_vm, key=lambda occupant: occupant.start_s) for vm, on_vm in occupants.items()}


def _overlap_violations(vm_name: str, occupants: list[_Occupant]) -> Iterator[str]:
    """Check that a VM runs one task at a time."""
    running, *later_occupants = occupants
    for later in later_occupants:
        if _is_before(later.start_s, running.end_s) and not (running.is_fact and later.is_fact):
            both = f"{running.name} and {later.name}"
            yield f"overlap: tasks {both} both run on '{vm_name}' at {later.start_s:.12g} s"
        running = max(running, later, key=lambda occupant: occupant.end_s)


def _capacity_violations(vm: Vm, occupants: list[_Occupant]) -> Iterator[str]:
    """Check that a VM's tasks fit it together. The load rises only when one starts, so it is summed then."""
    running: list[tuple[float, _Occupant]] = []  # A heap, by the end.
    for starting in occupants:
        while running and not _is_before(starting.start_s, running[0][0]):
            heapq.heappop(running)
        heapq.heappush(running, (starting.end_s, starting))
        together = [occupant for _, occupant in running]
        # A task that is too large on its own has its violation already.
        if len(together) == 1 or all(occupant.is_fact for occupant in together):
            continue
        for kind, unit, needed, available in (
            ("cores", "cores", sum(occupant.cores for occupant in together), vm.cores or 1),
            ("memory", "MB", math.fsum(occupant.memory_mb for occupant in together), vm.memory_mb),
        ):
            if needed > available * (1 + _RELATIVE_TOLERANCE):
                yield (
                    f"{kind}: tasks {_listed(together)} need {needed:.12g} {unit} on '{vm.name}' at "
                    f"{starting.start_s:.12g} s; it has {available:.12g}"
                )


def _listed(occupants: list[_Occupant]) -> str:
    """Name two or more occupants, the latest to start first."""
    names = [occupant.name for occupant in heapq.nlargest(_MAX_NAMED_TASKS, occupants)]
    if unnamed := len(occupants) - len(names):
        names.append(f"{unnamed} more")
    return f"{', '.join(names[:-1])} and {names[-1]}"


def _sharing_violations(instance: Instance, placed: PlacementByTask) -> Iterator[str]:
    """Check each VM's tasks against each other."""
    cluster = instance.cluster
    has_cores = cluster.has_cores
    for vm, occupants in _occupants_by_vm(instance, placed).items():
        if has_cores:
            yield from _capacity_violations(cluster.vms[vm], occupants)
        else:
            yield from _overlap_violations(cluster.vms[vm].name, occupants)


def _work_mi(instance: Instance, task: int, row: Placement) -> float:
    """Return the work of a task on each of its cores. That of a started task follows its real runtime."""
    workflow, vm = instance.workflow, instance.vm_index[row.vm]
    if not _has_started(instance, task):
        return workflow.work_mi[task]
    runtime_s = max(row.end - row.start, 0.0)
    if workflow.duration_s is None:  # This also holds for a task that was estimated to take no time.
        return runtime_s * instance.cluster.vms[vm].mips
    estimated_s = workflow.duration_s[task, vm]
    return workflow.work_mi[task] * (runtime_s / estimated_s if estimated_s else 1.0)


def _is_misstated(stated: float | None, true: float) -> bool:
    if stated is None:
        return False
    return not math.isclose(stated, true, rel_tol=_STATED_TOLERANCE, abs_tol=_STATED_TOLERANCE)


def _metrics(instance: Instance, placed: PlacementByTask) -> dict[str, float]:
    """Compute the makespan, energy and carbon. Figures that the schedule states are only compared."""
    cluster, energy_j, carbon_g, misstated = instance.cluster, 0.0, 0.0, []
    ends_s = [row.end for row in placed.values()] + [each.end_s for each in instance.reservations]
    makespan_s = max(ends_s, default=0.0)
    for task, row in placed.items():
        host = cluster.hosts[cluster.vms[instance.vm_index[row.vm]].host]
        # A host's power rises linearly from idle to peak at its full speed, `mips`. A task pays for that
        # rise, on each of its cores.
        total_work_mi = instance.task_cores[task] * _work_mi(instance, task, row)
        task_energy_j = total_work_mi * (host.peak_watts - host.idle_watts) / host.mips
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
    violations += _delivery_violations(instance, placed)
    violations += _sharing_violations(instance, placed)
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
