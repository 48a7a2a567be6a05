"""Follow a fixed plan under other runtimes, and count what that costs. `kernels.py` has the rule.

A `Timing` has each task's `vm`, `start_s` and `end_s`. A `Progress` has the same for the tasks that have
started, with a `vm` of -1 for the others, and an `end_s` of NaN for those that have not ended. A *factor* is
a task's real runtime over its estimate.

In `InstanceArrays`, `duration_s` [tasks, VMs] holds the estimates, and `host` [VMs] each VM's host. `parents`
and `children` hold the edges by task. `priority_order` sorts tasks by falling priority, each after its
parents.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.errors import InputError
from graphsched.core.memo import per_instance
from graphsched.problems.workflow.curve import J_PER_KWH
from graphsched.problems.workflow.execution.kernels import PlanArrays, mean_intensities, replay_starts_s
from graphsched.problems.workflow.instance import Instance, Progress
from graphsched.problems.workflow.mdp.arrays import InstanceArrays, arrays_of
from graphsched.problems.workflow.mdp.heft import priority_order
from graphsched.problems.workflow.mdp.intensity import PackedCurves, pack_curves
from graphsched.problems.workflow.mdp.state import Timing


class Costs(NamedTuple):
    """What each of some runs came to. The fields are [runs], and named as the checker's metrics are."""

    makespan_s: np.ndarray
    energy_j: np.ndarray
    carbon_g: np.ndarray

    def footprint(self, instance: Instance) -> np.ndarray:
        """Return the carbon or, under the energy objective, the energy."""
        return self.carbon_g if instance.goal.objective == "carbon" else self.energy_j


def progress_of(instance: Instance) -> Progress:
    """Return the instance's progress, in which nothing has started if it has none."""
    return instance.progress or Progress.nothing_started(len(instance.workflow.ids))


def estimates_s(instance: Instance, vm: np.ndarray) -> np.ndarray:
    """Return [tasks]: each task's estimated duration on its VM, or 0 where that is -1."""
    return np.where(vm >= 0, arrays_of(instance).duration_s[np.arange(len(vm)), vm], 0.0)


def least_factors(instance: Instance, progress: Progress) -> np.ndarray:
    """Return [tasks]: the factor that a running task has reached already, and 0 for the others."""
    estimate_s = estimates_s(instance, progress.vm)
    is_running = (estimate_s > 0) & np.isnan(progress.end_s)
    return np.divide(
        progress.now_s - progress.start_s, estimate_s, np.zeros(len(estimate_s)), where=is_running
    )


@per_instance
def _carbon_curves(instance: Instance) -> PackedCurves:
    return pack_curves([host.curve for host in instance.cluster.hosts])


def task_costs(
    instance: Instance, vm: np.ndarray, start_s: np.ndarray, end_s: np.ndarray
) -> tuple[np.ndarray, np.ndarray]:
    """Return the energy in joules and the carbon in grams of each task. Both follow its real runtime.

    Args:
        instance: The tasks, and the curves to charge.
        vm: int64 [tasks]
        start_s: [runs, tasks]
        end_s: [runs, tasks]
    """
    workflow, cluster = instance.workflow, instance.cluster
    if workflow.duration_s is None:
        work_mi = (end_s - start_s) * np.array([each.mips for each in cluster.vms])[vm]
    else:
        estimate_s = estimates_s(instance, vm)
        factor = np.divide(end_s - start_s, estimate_s, np.ones(start_s.shape), where=estimate_s > 0)
        work_mi = workflow.work_mi * factor
    host = arrays_of(instance).host[vm]
    joules_per_mi = np.array([(each.peak_watts - each.idle_watts) / each.mips for each in cluster.hosts])
    energy_j = work_mi * (instance.task_cores * joules_per_mi[host])
    return energy_j, energy_j / J_PER_KWH * mean_intensities(_carbon_curves(instance), host, start_s, end_s)


def run_costs(instance: Instance, vm: np.ndarray, start_s: np.ndarray, end_s: np.ndarray) -> Costs:
    """Return the totals of each run, with the hosts' idle power if it counts. See `task_costs`."""
    makespan_s = end_s.max(axis=1)
    energy_j, carbon_g = (cost.sum(axis=1) for cost in task_costs(instance, vm, start_s, end_s))
    if instance.goal.idle_energy:
        hosts = np.arange(len(instance.cluster.hosts))
        until_s = np.repeat(makespan_s[:, None], len(hosts), axis=1)
        idle_j = until_s * [host.idle_watts for host in instance.cluster.hosts]
        intensity = mean_intensities(_carbon_curves(instance), hosts, np.zeros(until_s.shape), until_s)
        energy_j += idle_j.sum(axis=1)
        carbon_g += (idle_j / J_PER_KWH * intensity).sum(axis=1)
    return Costs(makespan_s, energy_j, carbon_g)


def plan_costs(instance: Instance, plan: Timing) -> Costs:
    """Return the costs of the one run in which everything goes as planned."""
    return run_costs(instance, plan.vm, plan.start_s[None], plan.end_s[None])


def _plan_arrays(
    instance: Instance, arrays: InstanceArrays, plan: Timing, has_started: np.ndarray
) -> PlanArrays:
    # Of tasks with one planned start, one that takes no time goes first, since it needs no room.
    position = np.lexsort((plan.end_s > plan.start_s, plan.start_s, ~has_started)).argsort()
    parents, host = arrays.parents, arrays.host[plan.vm]
    crosses_hosts = host[parents.task] != np.repeat(host, np.diff(parents.offsets))
    return PlanArrays(
        order=priority_order(arrays, -position.astype(float)),
        vm=plan.vm,
        not_before_s=plan.start_s,
        has_started=has_started,
        cores=instance.task_cores,
        memory_mb=instance.workflow.memory_mb,
        offsets=parents.offsets,
        parent=parents.task,
        transfer_s=parents.transfer_s * crosses_hosts,
        vm_cores=instance.vm_cores,
        vm_memory_mb=np.array([vm.memory_mb for vm in instance.cluster.vms], float),
    )


class Replay:
    """A plan that is ready to be followed.

    Args:
        instance: The tasks and the cluster. Its own `progress` is not read.
        progress: What has happened. Its tasks keep their starts, and the finished ones their ends.
        plan: The VM, start and end of every task, the started ones too.

    Raises:
        InputError: The instance is only the rest of a workflow.
    """

    def __init__(self, instance: Instance, progress: Progress, plan: Timing) -> None:
        if instance.reservations or instance.deliveries:
            raise InputError(
                "a replay needs the whole workflow with its progress, not reservations or deliveries"
            )
        self.instance, self.progress, self.plan = instance, progress, plan
        self._has_started = progress.vm >= 0
        self._arrays = _plan_arrays(instance, arrays_of(instance), plan, self._has_started)
        self._estimate_s = estimates_s(instance, plan.vm)

    def durations_s(self, factors: np.ndarray) -> np.ndarray:
        """Return [runs, tasks]: the durations under these factors, where the progress leaves them open."""
        progress, started = self.progress, self._has_started
        duration_s = factors * self._estimate_s
        ran_s = np.fmin(progress.end_s, progress.now_s)[started] - progress.start_s[started]
        is_running = np.isnan(progress.end_s[started])
        duration_s[:, started] = np.maximum(ran_s, is_running * duration_s[:, started])
        return duration_s

    def times_s(self, factors: np.ndarray, waits: bool = True) -> tuple[np.ndarray, np.ndarray]:
        """Return the starts and the ends under these factors. All three are [runs, tasks].

        Without `waits`, a task may start before its planned start.
        """
        duration_s = self.durations_s(factors)
        start_s = replay_starts_s(self._arrays if waits else self._waiting_at_most_until(0.0), duration_s)
        return start_s, start_s + duration_s

    def tails_s(self, factors: np.ndarray) -> np.ndarray:
        """Return [runs, tasks]: how long the plan goes on from each task's start, if no task waits by choice.

        That is the task's end when the plan is followed backwards, from its last task to its first.
        """
        plan, arrays, nothing = self.plan, arrays_of(self.instance), np.zeros(len(self.plan.vm))
        backwards = _plan_arrays(
            self.instance,
            arrays._replace(parents=arrays.children, children=arrays.parents),
            Timing(plan.vm, -plan.end_s, -plan.start_s),
            has_started=nothing.astype(bool),
        )
        duration_s = self.durations_s(factors)
        return replay_starts_s(backwards._replace(not_before_s=nothing), duration_s) + duration_s

    def advanced(self, latest_start_s: np.ndarray | float) -> Timing:
        """Return the plan in which no task waits past its latest start, unless the rules make it."""
        plan, arrays = self.plan, self._waiting_at_most_until(latest_start_s)
        duration_s = np.where(self._has_started, plan.end_s - plan.start_s, self._estimate_s)
        (start_s,) = replay_starts_s(arrays, duration_s[None])
        return Timing(plan.vm, start_s, np.where(self._has_started, plan.end_s, start_s + duration_s))

    def _waiting_at_most_until(self, latest_start_s: np.ndarray | float) -> PlanArrays:
        planned_s = self.plan.start_s
        release_s = np.maximum(self.instance.workflow.arrival_s, self.progress.now_s)
        wanted_s = np.maximum(np.minimum(planned_s, latest_start_s), release_s)
        return self._arrays._replace(not_before_s=np.where(self._has_started, planned_s, wanted_s))
