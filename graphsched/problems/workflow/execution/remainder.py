"""Turn the rest of a running workflow into an instance of its own, and join its schedule to what has run.

The rest counts time from now. Running tasks become its `reservations`, and the data of started parents its
`deliveries`. Its objective is scaled by its own HEFT schedule, with the makespan M0' and the footprint F0'.
If a second costs a and a unit of footprint b in the whole instance, the rest gets the weight

    w' = b * F0' / (a * M0' + b * F0'),

under which a gram is worth as many seconds as in the whole. So both have the same best schedule.

A `Timing` has each task's `vm`, `start_s` and `end_s`. `objective_of` gives a as `cost_per_s`, and b as
`cost_per_footprint`. In `InstanceArrays`, `parents` has each task's incoming edges.
"""

from dataclasses import replace
from datetime import timedelta

import numpy as np

from graphsched.core.errors import InputError
from graphsched.problems.workflow.execution.replay import estimates_s, plan_costs
from graphsched.problems.workflow.instance import Cluster, Delivery, Instance, Progress, Reservation, Workflow
from graphsched.problems.workflow.mdp.arrays import arrays_of
from graphsched.problems.workflow.mdp.heft import heft_of
from graphsched.problems.workflow.mdp.objective import objective_of, objective_value
from graphsched.problems.workflow.mdp.state import Timing
from graphsched.problems.workflow.solvers.bound import lower_bound


class Remainder:
    """The tasks of a workflow that have not started.

    Args:
        instance: The whole workflow. Its own `progress` is not read.
        progress: What has happened.
        factors: [tasks]: each running task is expected to take this multiple of its estimate, or else to
            end now.

    Attributes:
        tasks: int64: the index of each remaining task in the whole workflow.
        started: The VM, start and real or expected end of the others.
    """

    def __init__(self, instance: Instance, progress: Progress, factors: np.ndarray | float = 1.0) -> None:
        self.instance, self.progress = instance, progress
        self.tasks = np.flatnonzero(progress.vm < 0)
        expected_s = np.maximum(
            progress.start_s + factors * estimates_s(instance, progress.vm), progress.now_s
        )
        end_s = np.where(np.isnan(progress.end_s), expected_s, progress.end_s)
        self.started = Timing(progress.vm.astype(np.int64), progress.start_s.astype(float), end_s)

    def as_instance(self, deadline_s: float | None) -> Instance:
        """Return the remaining tasks, of which there must be some, as an instance with certain runtimes.

        Args:
            deadline_s: The deadline to plan for, from the start of the whole workflow, or None. Once it has
                passed, the goal is the least makespan.
        """
        whole, now_s = self.instance, self.progress.now_s
        goal = whole.goal.model_copy(update={"deadline": None, "runtime_noise": None, "confidence": None})
        if deadline_s is not None:
            change = {"deadline": deadline_s - now_s} if deadline_s > now_s else {"carbon_weight": 0.0}
            goal = goal.model_copy(update=change)
        rest = Instance(
            self._workflow(), self._cluster(), goal, None, self._reservations(), self._deliveries()
        )
        if deadline_s is not None:
            return rest
        time_cost, footprint_cost = self._heft_costs(rest)
        if time_cost + footprint_cost == 0:
            return rest
        weight = footprint_cost / (time_cost + footprint_cost)
        return replace(rest, goal=goal.model_copy(update={"carbon_weight": weight}))

    def joined(self, rest: Timing) -> Timing:
        """Return the timing of the whole workflow, given that of the remaining tasks."""
        vm, start_s, end_s = (array.copy() for array in self.started)
        now_s, tasks = self.progress.now_s, self.tasks
        vm[tasks], start_s[tasks], end_s[tasks] = rest.vm, rest.start_s + now_s, rest.end_s + now_s
        return Timing(vm, start_s, end_s)

    def lower_bound(self) -> float | None:
        """Return a lower bound on the whole objective, or None if the deadline has passed."""
        deadline_s = self.instance.goal.deadline
        if not len(self.tasks):
            return self._objective(self.started)
        if deadline_s is not None and deadline_s <= self.progress.now_s:
            return None
        # The whole objective is linear in that of the rest, in which HEFT scores 1.
        rest = self.as_instance(deadline_s)
        slope = sum(self._heft_costs(rest))
        return self._objective(self.joined(heft_of(rest).timing)) - slope * (1 - lower_bound(rest))

    def _objective(self, timing: Timing) -> float:
        costs = plan_costs(self.instance, timing)
        footprint = costs.footprint(self.instance)[0]
        return float(objective_value(objective_of(self.instance), costs.makespan_s[0], footprint))

    def _heft_costs(self, rest: Instance) -> tuple[float, float]:
        """Return a * M0' and b * F0'."""
        objective, heft = objective_of(self.instance), heft_of(rest)
        return objective.cost_per_s * heft.makespan_s, objective.cost_per_footprint * heft.footprint

    def _new_index(self) -> np.ndarray:
        """Return int64 [tasks]: each task's index in the rest. It means nothing for a started one."""
        return np.cumsum(self.progress.vm < 0) - 1

    def _workflow(self) -> Workflow:
        whole, tasks = self.instance.workflow, self.tasks
        edges = np.flatnonzero(self.progress.vm[whole.edges[:, 0]] < 0)  # Their children remain too.

        def part(array: np.ndarray | None, rows: np.ndarray) -> np.ndarray | None:
            return None if array is None else array[rows]

        return replace(
            whole,
            ids=tuple(whole.ids[task] for task in tasks.tolist()),
            work_mi=whole.work_mi[tasks],
            memory_mb=whole.memory_mb[tasks],
            arrival_s=np.maximum(whole.arrival_s[tasks] - self.progress.now_s, 0.0),
            edges=self._new_index()[whole.edges[edges]],
            edge_bytes=whole.edge_bytes[edges],
            duration_s=part(whole.duration_s, tasks),
            transfer_s=part(whole.transfer_s, edges),
            cores=part(whole.cores, tasks),
            runtime_cv=None,
        )

    def _cluster(self) -> Cluster:
        cluster, now_s = self.instance.cluster, self.progress.now_s
        try:
            start = cluster.start and cluster.start + timedelta(seconds=float(now_s))
        except OverflowError:
            raise InputError("lies beyond the year 9999", None, "now") from None
        hosts = tuple(replace(host, curve=host.curve.with_origin(now_s)) for host in cluster.hosts)
        return replace(cluster, hosts=hosts, start=start)

    def _reservations(self) -> tuple[Reservation, ...]:
        left_s = self.started.end_s - self.progress.now_s
        running = np.flatnonzero((left_s > 0) & np.isnan(self.progress.end_s))
        columns = self.started.vm, left_s, self.instance.task_cores, self.instance.workflow.memory_mb
        return tuple(map(Reservation, *(column[running].tolist() for column in columns)))

    def _deliveries(self) -> tuple[Delivery, ...]:
        arrays, started = arrays_of(self.instance), self.started
        parent = arrays.parents.task
        child = np.repeat(np.arange(len(started.vm)), np.diff(arrays.parents.offsets))
        on_host_s = started.end_s[parent] - self.progress.now_s  # NaN if the parent has not started.
        elsewhere_s = on_host_s + arrays.parents.transfer_s
        pending = np.flatnonzero((elsewhere_s > 0) & (started.vm[child] < 0))
        columns = self._new_index()[child], arrays.host[started.vm[parent]], on_host_s.clip(0), elsewhere_s
        return tuple(map(Delivery, *(column[pending].tolist() for column in columns)))
