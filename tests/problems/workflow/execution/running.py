"""Random workflows, their progress, and a simulation by events that shares no code with the replay."""

from dataclasses import replace

import numpy as np

from graphsched.problems.workflow import Progress, mean_intensity
from tests.problems.workflow.cases import shared_instance

CLUSTER = """start = 2023-03-08T06:00:00Z
hosts = [{name = "h", mips = 1000, idle_watts = 0, peak_watts = 3600, carbon = 100}]
vms = [{name = "w", host = "h", mips = 1000, memory_mb = 10}, {name = "v", host = "h", mips = 1000}]"""
"""A second of work takes 3,600 J and emits 0.1 g."""
TASKS = "id,runtime,parents,memory (MB)\na,600,,0\nb,900,a,0\nc,300,a,20\nd,60,b;c,0\n"


def whole_instance(seed, **goal):
    return replace(shared_instance(seed, **goal), reservations=(), deliveries=())


def progress_at(instance, rows, now_s):
    """Return what is known at a time of a run, whose rows are (VM's name, start, end) by task."""
    progress = Progress.nothing_started(len(rows), now_s)
    for task, (vm, start_s, end_s) in enumerate(rows):
        if start_s < now_s:
            progress.vm[task], progress.start_s[task] = instance.vm_index[vm], start_s
            progress.end_s[task] = end_s if end_s <= now_s else np.nan
    return progress


def run_by_events(instance, schedule, factors):
    """Step a clock from event to event, and return each task's (VM's name, start, end)."""
    workflow, vms, rows = instance.workflow, instance.cluster.vms, schedule.tasks
    vm_of = [instance.vm_index[row.vm] for row in rows]
    parents = [[] for _ in rows]
    for (parent, child), size in zip(workflow.edges, workflow.edge_bytes, strict=True):
        is_local = vms[vm_of[parent]].host == vms[vm_of[child]].host
        parents[child].append((parent, 0 if is_local else size / 1e6))
    waiting, order = sorted(range(len(rows)), key=lambda t: (rows[t].start, workflow.work_mi[t] > 0)), []
    while waiting:
        order.append(next(task for task in waiting if all(parent in order for parent, _ in parents[task])))
        waiting.remove(order[-1])
    queues = [[task for task in order if vm_of[task] == vm] for vm in range(len(vms))]
    start_s, end_s, now_s = {}, {}, 0.0

    def ready_s(task):
        return max(
            [rows[task].start, *(end_s.get(parent, np.inf) + delay for parent, delay in parents[task])]
        )

    def has_room(task):
        together = [task, *(t for t in end_s if vm_of[t] == vm_of[task] and end_s[t] > now_s)]
        return workflow.work_mi[task] == 0 or (
            instance.task_cores[together].sum() <= instance.vm_cores[vm_of[task]]
            and workflow.memory_mb[together].sum() <= vms[vm_of[task]].memory_mb + 1e-12
        )

    while any(queues):
        queue = next((q for q in queues if q and ready_s(q[0]) <= now_s and has_room(q[0])), None)
        if queue:
            task = queue.pop(0)
            start_s[task] = now_s
            end_s[task] = now_s + factors[task] * workflow.work_mi[task] / vms[vm_of[task]].mips
        else:
            now_s = min(t for t in [*end_s.values(), *(ready_s(q[0]) for q in queues if q)] if t > now_s)
    return [(row.vm, start_s[task], end_s[task]) for task, row in enumerate(rows)]


def carbon_of(instance, rows):
    """Return the carbon of a run on the hosts of `make_instance`, where a unit of work takes 1 kWh."""
    hosts, carbon_g = instance.cluster.hosts, 0.0
    for cores, (name, start_s, end_s) in zip(instance.task_cores, rows, strict=True):
        vm = instance.cluster.vms[instance.vm_index[name]]
        carbon_g += cores * (end_s - start_s) * vm.mips * mean_intensity(hosts[vm.host], start_s, end_s)
    makespan_s = max(end_s for *_, end_s in rows)
    idle_g = sum(0.25 * makespan_s * mean_intensity(host, 0, makespan_s) for host in hosts)
    return carbon_g + instance.goal.idle_energy * idle_g
