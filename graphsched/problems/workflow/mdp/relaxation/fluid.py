"""The fluid relaxation: estimates of a good schedule, which give the policy's features their scale.

It treats work as divisible and places no task. There are three steps:

1. Running every task as late as possible on unlimited VMs cuts the schedule into phases, in each of which a
   fixed set of tasks run. They can use only so many cores, in all and of each VM, which makes a load.
2. For each load, one subset of the cores does work at the least cost in time and carbon together.
3. The subsets give each phase a duration and a cost, and so each task its tail: the time that it should leave
   for all that follows it.

The units do not depend on the instance's size. Work is a share of the work of all tasks, and a cost is in
units of the objective. A carbon rate is the cost of the carbon of a unit of work, and a cost rate also
includes the cost of its time. Under the energy objective, energy takes the place of carbon throughout.

In `InstanceArrays`, `duration_s` [tasks, VMs] is infinite where a task does not fit a VM, and `host` [VMs] is
each VM's host. `parents` and `children` hold the edges by task: their `offsets`, the `task` at the other end,
and the `transfer_s` that the data takes between two hosts.

`parallelism_profile` gives each phase's `work` and number of `running` cores, from the last phase to the
first, and the phase that each task ends with (`end_index`). `best_vm_subsets` gives each load's `cores`,
`speed` and `cost_rate`. `time_price_within_limit` raises the cost of a second until those subsets keep
the makespan's limit. `fill_cleanest` does all the work in the cleanest hours of any host, and also returns
the footprint per MI of the dirtiest that it needs. The objective's `may_wait` holds under a deadline.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import kernel
from graphsched.core.memo import per_instance
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.arrays import InstanceArrays, arrays_of
from graphsched.problems.workflow.mdp.heft import heft_of, longest_path_after
from graphsched.problems.workflow.mdp.intensity import mean_intensity
from graphsched.problems.workflow.mdp.objective import policy_objective_of
from graphsched.problems.workflow.mdp.relaxation.capacity import capacity_intervals
from graphsched.problems.workflow.mdp.relaxation.profile import (
    ParallelismProfile,
    parallelism_profile,
    sum_over_later_phases,
)
from graphsched.problems.workflow.mdp.relaxation.usable_cores import Loads, loads_of
from graphsched.problems.workflow.mdp.relaxation.vm_subsets import (
    VmSubsets,
    best_vm_subsets,
    time_price_within_limit,
)

FORECAST_STEPS = 96
"""The number of equal steps into which the horizon is cut to follow the carbon rates."""
_HORIZON_OVER_HEFT = 1.5
"""The horizon is the deadline or, if tasks may not wait, at most this multiple of HEFT's makespan."""
_LEAST_COST = 0.01
"""The least cost of the horizon's time, and the least estimate of the objective. Features divide by both."""
_LOAD_SMOOTHING = 0.05
"""A load share that is spread over all VMs, so that a task that fits only unused VMs has some capacity."""


class TaskEstimates(NamedTuple):
    """What the relaxation knows of each task. Each field is [tasks]."""

    work_share: np.ndarray
    """Its work over that of all tasks."""
    length: np.ndarray
    """The work share of one of its cores."""
    work_done_by_end: np.ndarray
    """The work of all phases up to its end."""
    parallelism: np.ndarray
    """The mean number of cores in use in its phases."""
    cost_rate: np.ndarray
    """The mean cost rate of its phases."""
    carbon_rate: np.ndarray
    """The mean carbon rate of its phases."""
    tail_s: np.ndarray
    """The estimated time from its end to the end of the schedule."""
    least_tail_s: np.ndarray
    """A lower bound on the tail: the longest path after it, on the fastest VMs and with no transfers."""
    transfer_tail_s: np.ndarray
    """How much longer that path is if every edge takes its transfer time."""
    slack: np.ndarray
    """1 - the longest path through it over the critical path, both measured in lengths."""
    critical_child_edge: np.ndarray
    """int64: its edge in `InstanceArrays.children` of greatest transfer time plus HEFT rank, or -1."""
    ineligible_share: np.ndarray
    """The load share of the VMs that it does not fit."""
    serial_s: np.ndarray
    """Its shortest duration plus its longest incoming transfer: the most that it adds to HEFT's makespan."""


class FluidRelaxation(NamedTuple):
    """The estimates for one instance."""

    tasks: TaskEstimates
    mean_length: float
    """The mean of the tasks' lengths."""
    speed: np.ndarray
    """[VMs]: work per second, on one core."""
    capacity: np.ndarray
    """[tasks, VMs]: work per second, on all the VM's cores that the task's phases can use."""
    carbon_rate: np.ndarray
    """[VMs]: at the mean intensity over the horizon."""
    load_share: np.ndarray
    """[VMs]: the share of the work that the relaxation gives to the VM."""
    scarcity: np.ndarray
    """[VMs]: the relative excess of demand over load share, which comes from tasks that fit few other VMs."""
    serial_cost_rate: np.ndarray
    """[hosts]: the cost rate of the host's best VM, if it runs all tasks, one after another."""
    optimistic_cost: np.ndarray
    """[tasks, hosts]: the least cost of the costliest path after a task that runs on that host."""
    time_price: float
    """The cost of a second: that of the objective with idle power, or more if the limit requires it."""
    idle_cost_per_s: float
    """The part of the time price that is the carbon of idle power."""
    makespan_s: float
    """The estimated makespan."""
    objective: float
    """The estimated objective, which is the scale of every cost feature."""
    marginal_carbon_rate: float
    """The rate of the dirtiest host and hour that the work would need if it had no order."""
    cumulative_carbon_rate: np.ndarray
    """[FORECAST_STEPS + 1]: the running sum of the VMs' mean carbon rate, weighted by load share."""


@kernel
def _footprint_per_mi(arrays: InstanceArrays, boundaries_s: np.ndarray) -> np.ndarray:
    """Return the carbon of a million instructions between each two times, as [steps, VMs]."""
    footprint = np.empty((len(boundaries_s) - 1, len(arrays.host)))
    for step in range(len(footprint)):
        for vm, host in enumerate(arrays.host):
            # `curves` holds each host's footprint per kWh over time, and `kwh_per_mi` its energy for work.
            intensity = mean_intensity(arrays.curves, host, boundaries_s[step], boundaries_s[step + 1])
            footprint[step, vm] = arrays.kwh_per_mi[host] * intensity
    return footprint


@kernel
def _optimistic_costs(
    arrays: InstanceArrays, order: np.ndarray, cost: np.ndarray, time_price: float
) -> np.ndarray:
    """Return the optimistic cost table (OCT) of PEFT (Arabnejad and Barbosa 2014), with carbon in its costs.

        OCT(task, host) = max over children of min over hosts h of
            cost(child, h) + OCT(child, h) + (time_price * transfer time, unless h is host)

    It is optimistic because no task ever waits for a VM. Both `cost` and the result are [tasks, hosts].
    """
    hosts, children, table = cost.shape[1], arrays.children, np.zeros(cost.shape)
    for task in order[::-1]:
        for edge in range(children.offsets[task], children.offsets[task + 1]):
            child, cost_if_moved = children.task[edge], np.inf
            for host in range(hosts):
                cost_if_moved = min(cost_if_moved, cost[child, host] + table[child, host])
            cost_if_moved += time_price * children.transfer_s[edge]
            for host in range(hosts):
                cost_if_kept = cost[child, host] + table[child, host]
                table[task, host] = max(table[task, host], min(cost_if_moved, cost_if_kept))
    return table


def _work_shares_and_speeds(instance: Instance, heft_makespan_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Return each task's work share and each VM's speed. A duration table is approximated by its means."""
    # This is [tasks, VMs] if the file states durations. Otherwise they are `work_mi` over a VM's `mips`.
    table_s = instance.workflow.duration_s
    if table_s is None:
        work, speed = instance.workflow.work_mi, np.array([vm.mips for vm in instance.cluster.vms])
    else:
        # The small constant keeps the speed finite for a column of zeros.
        work, speed = table_s.mean(axis=1), (table_s.mean() + 1e-9) / (table_s.mean(axis=0) + 1e-9)
    if work.sum() == 0:
        return np.full(len(work), 1 / len(work)), speed / (speed @ instance.vm_cores) / heft_makespan_s
    work = work * instance.task_cores
    return work / work.sum(), speed / work.sum()


def _critical_child_edges(arrays: InstanceArrays, rank_s: np.ndarray) -> np.ndarray:
    children = arrays.children
    child_counts = np.diff(children.offsets)
    parent = np.repeat(np.arange(len(child_counts)), child_counts)
    most_urgent_first = np.lexsort((-(children.transfer_s + rank_s[children.task]), parent))
    # The appended entry is read by the childless tasks after the last edge.
    first_of_each_task = np.append(most_urgent_first, -1)[children.offsets[:-1]]
    return np.where(child_counts > 0, first_of_each_task, -1)


def _task_estimates(
    instance: Instance,
    profile: ParallelismProfile,
    loads: Loads,
    subsets: VmSubsets,
    eligible_share: np.ndarray,
    time_price: float,
    makespan_s: float,
) -> TaskEstimates:
    """Sum up the phases for each task."""
    arrays, heft = arrays_of(instance), heft_of(instance)
    # `heft.order` has every task after its parents, and `rank_s` is the longest path from a task on.
    phase_speed, phase_cost_rate = subsets.speed[loads.of_phase], subsets.cost_rate[loads.of_phase]
    shortest_s = arrays.duration_s.min(axis=1)
    least_tail_s = longest_path_after(arrays, heft.order, shortest_s)
    tail_with_transfers_s = longest_path_after(arrays, heft.order, shortest_s, with_transfers=True)
    time_after_phase_s = sum_over_later_phases(profile.work / phase_speed)
    # The phases are stretched to last as long as the estimated makespan.
    tail_s = time_after_phase_s[profile.end_index] * makespan_s / time_after_phase_s[-1]
    longest_input_s = np.zeros(len(shortest_s))
    np.maximum.at(longest_input_s, arrays.children.task, arrays.children.transfer_s)
    return TaskEstimates(
        # `task_work` holds the work shares, and `mean_during_tasks` averages over each task's phases.
        work_share=profile.task_work,
        length=profile.task_length,
        work_done_by_end=1 - sum_over_later_phases(profile.work)[profile.end_index],
        parallelism=profile.mean_during_tasks(profile.running.astype(float)),
        cost_rate=profile.mean_during_tasks(phase_cost_rate),
        carbon_rate=profile.mean_during_tasks(phase_cost_rate - time_price / phase_speed),
        tail_s=np.maximum(tail_s, least_tail_s),
        least_tail_s=least_tail_s,
        transfer_tail_s=tail_with_transfers_s - least_tail_s,
        slack=profile.slack,
        critical_child_edge=_critical_child_edges(arrays, heft.rank_s),
        ineligible_share=1 - eligible_share,
        serial_s=shortest_s + longest_input_s,
    )


def _least_on_each_host(arrays: InstanceArrays, vm_values: np.ndarray) -> np.ndarray:
    """Return [..., hosts]: the least of `vm_values` [..., VMs] on each. With no VM, the greatest of all."""
    host_values = vm_values.max(axis=-1, keepdims=True).repeat(len(arrays.kwh_per_mi), axis=-1)
    for host in np.unique(arrays.host):
        host_values[..., host] = vm_values[..., arrays.host == host].min(axis=-1)
    return host_values


def _costs_alone(
    arrays: InstanceArrays,
    tasks: TaskEstimates,
    speed: np.ndarray,
    carbon_rate: np.ndarray,
    time_price: float,
) -> np.ndarray:
    """Return [tasks, hosts]: the cost of a task's time and carbon on the host's best VM with enough cores."""
    cost = tasks.length[:, None] * (time_price / speed) + tasks.work_share[:, None] * carbon_rate
    has_the_cores = arrays.cores[:, None] <= arrays.vm_cores
    return _least_on_each_host(arrays, np.where(has_the_cores, cost, cost.max(axis=1, keepdims=True)))


def _time_price_and_makespan(
    instance: Instance,
    loads: Loads,
    speed: np.ndarray,
    carbon_rate: np.ndarray,
    cost_per_s: float,
    horizon_s: float,
) -> tuple[float, float]:
    """Return the price of a second, given its cost in the objective, and the makespan at that price."""
    reserved_until_s, heft_end_s = arrays_of(instance).reserved_until_s, heft_of(instance).timing.end_s.max()

    def within(least_price: float, limit_s: float) -> tuple[float, float]:
        return time_price_within_limit(loads, speed, carbon_rate, least_price, limit_s, heft_end_s or 1.0)

    least_price = _LEAST_COST / horizon_s
    time_price, makespan_s = within(max(cost_per_s, least_price), policy_objective_of(instance).limit_s)
    if makespan_s < reserved_until_s:
        # Ending before the last reservation gains nothing, so time needs only the price that ends with it.
        return min(time_price, within(least_price, reserved_until_s)[0]), reserved_until_s
    return time_price, makespan_s


@per_instance
def relaxation_of(instance: Instance) -> FluidRelaxation:
    """Solve the fluid relaxation of an instance. The result is cached, so callers must not change it."""
    arrays, heft, objective = arrays_of(instance), heft_of(instance), policy_objective_of(instance)
    heft_makespan_s = heft.makespan_s or 1.0
    work_share, speed = _work_shares_and_speeds(instance, heft_makespan_s)
    total_mi, vms = arrays.work_mi.sum(), len(speed)

    # The VMs' carbon rates over the horizon.
    # `limit_s` is the limit on the makespan. `cost_per_footprint` and `cost_per_s` are the objective's
    # factors on the footprint and on the makespan.
    if objective.may_wait:
        horizon_s = max(objective.limit_s, heft_makespan_s)
    else:
        horizon_s = min(objective.limit_s, _HORIZON_OVER_HEFT * heft_makespan_s)
    to_carbon_rate = objective.cost_per_footprint * total_mi
    carbon_rate_by_step = to_carbon_rate * _footprint_per_mi(
        arrays, np.linspace(0, horizon_s, FORECAST_STEPS + 1)
    )
    carbon_rate = carbon_rate_by_step.mean(axis=0)

    # Step 1: the phases.
    profile = parallelism_profile(arrays, heft.order, work_share)
    loads = loads_of(arrays, profile)

    # Step 2: the price of time, and the best VMs at that price.
    # This is the first value of each host's curve. `idle_kwh_per_s` is 0 unless idle power counts.
    first_intensity = arrays.curves.value[arrays.curves.offsets[:-1]]
    idle_cost_per_s = (objective.cost_per_footprint * arrays.idle_kwh_per_s) @ first_intensity
    cost_per_s = objective.cost_per_s + idle_cost_per_s
    time_price, makespan_s = _time_price_and_makespan(
        instance, loads, speed, carbon_rate, cost_per_s, horizon_s
    )
    subsets = best_vm_subsets(loads, speed, carbon_rate, time_price)
    load_share = (loads.work / subsets.speed) @ subsets.cores * speed

    # Step 3: what follows for the tasks and the hosts.
    fits = np.isfinite(arrays.duration_s)
    eligible_share = np.minimum(fits @ (load_share + _LOAD_SMOOTHING / vms) / (1 + _LOAD_SMOOTHING), 1.0)
    tasks = _task_estimates(instance, profile, loads, subsets, eligible_share, time_price, makespan_s)
    usable_cores = profile.mean_during_tasks(loads.usable_cores.T[:, loads.of_phase]).T
    costs_alone = _costs_alone(arrays, tasks, speed, carbon_rate, time_price)
    intervals = capacity_intervals(arrays, speed * arrays.vm_cores * total_mi)
    _, marginal_per_mi = intervals.fill_cleanest(total_mi, horizon_s if objective.may_wait else makespan_s)
    return FluidRelaxation(
        tasks=tasks,
        mean_length=float(tasks.length.mean()),
        speed=speed,
        capacity=np.ascontiguousarray(usable_cores * speed),
        carbon_rate=carbon_rate,
        load_share=load_share,
        scarcity=(work_share / eligible_share) @ fits - 1,
        serial_cost_rate=_least_on_each_host(arrays, time_price * tasks.length.sum() / speed + carbon_rate),
        optimistic_cost=_optimistic_costs(arrays, heft.order, costs_alone, float(time_price)),
        time_price=float(time_price),
        idle_cost_per_s=float(idle_cost_per_s),
        makespan_s=makespan_s,
        objective=max(float(work_share @ tasks.carbon_rate) + cost_per_s * makespan_s, _LEAST_COST),
        marginal_carbon_rate=to_carbon_rate * marginal_per_mi,
        cumulative_carbon_rate=np.append(0.0, np.cumsum(carbon_rate_by_step @ load_share)),
    )
