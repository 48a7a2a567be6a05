"""Small workflow instances for tests: written out, or drawn by Hypothesis with many corner cases."""

from dataclasses import replace

import numpy as np
from hypothesis import strategies as st

from graphsched.problems.workflow.curve import Curve
from graphsched.problems.workflow.instance import (
    Cluster,
    Delivery,
    Goal,
    Host,
    Instance,
    Reservation,
    Vm,
    Workflow,
)

METHODS = ["search", "policy", "green-heft", "heft", "cpop", "min-min", "max-min", "round-robin", "random"]


def make_instance(
    work, edges=(), vms=((0, 1.0),), curves=(100.0,), memory=None, arrival=None, cores=None, **goal
):
    """Build an instance with the tasks t0, t1, ... and the VMs v0, v1, ...

    On every host, a unit of work takes 1 kWh, and the idle power is 0.25 kWh a second.

    Args:
        work: Each task's work, in millions of instructions.
        edges: (parent, child, transfer time in seconds).
        vms: (host, MIPS), and perhaps then its memory and its cores.
        curves: Each host's carbon intensity: a constant, or hourly values that repeat.
        memory: Each task's memory; none by default.
        arrival: Each task's arrival in seconds; 0 by default.
        cores: Each task's cores; 1 by default.
        **goal: The fields of `Goal`.
    """
    zeros, edge_table = [0] * len(work), np.array(edges, float).reshape(-1, 3)
    workflow = Workflow(
        ids=tuple(f"t{task}" for task in range(len(work))),
        work_mi=np.array(work, float),
        memory_mb=np.array(memory or zeros, float),
        arrival_s=np.array(arrival or zeros, float),
        edges=edge_table[:, :2].astype(int),
        edge_bytes=edge_table[:, 2] * 1e6,
        cores=cores and np.array(cores),
    )
    hosts = tuple(
        Host(f"h{host}", mips=1.0, idle_watts=9e5, peak_watts=4.5e6, curve=Curve.hourly(curve))
        for host, curve in enumerate(curves)
    )
    named_vms = tuple(Vm(f"v{index}", *vm) for index, vm in enumerate(vms))
    return Instance(workflow, Cluster(hosts, named_vms, bandwidth_mbps=8.0), Goal(**goal))


@st.composite
def instances(draw, most_tasks=12, most_vms=4):
    """Draw an instance that may have zero work, zero carbon, hosts with no VM and tasks in any order."""

    def draw_list(elements, count):
        return draw(st.lists(elements, min_size=count, max_size=count))

    tasks, hosts = draw(st.integers(1, most_tasks)), draw(st.integers(1, 3))
    seconds = st.sampled_from([0, 0, 1e-3, 600, 3600]) | st.floats(1, 20_000)
    task_at = draw(st.permutations(range(tasks)))
    pairs = draw(st.sets(st.tuples(st.integers(0, tasks - 1), st.integers(0, tasks - 1)), max_size=2 * tasks))
    host, mips, memory = (
        st.integers(0, hosts - 1),
        st.sampled_from([0.5, 1.0, 3.0]),
        st.sampled_from([1.0, 2.0, 4.0]),
    )
    vms = draw(st.lists(st.tuples(host, mips, memory), min_size=1, max_size=most_vms))
    largest_memory = max(vm_memory for *_, vm_memory in vms)
    curve = st.lists(st.sampled_from([0.0, 20.0, 150.0, 700.0]), min_size=1, max_size=5)
    return make_instance(
        work=draw_list(seconds, tasks),
        edges=[
            (task_at[first], task_at[second], draw(seconds))
            for first, second in sorted(pairs)
            if first < second
        ],
        vms=vms,
        curves=draw_list(curve, hosts),
        memory=draw_list(st.sampled_from([0, 1, largest_memory]), tasks),
        arrival=draw_list(st.sampled_from([0, 0, 0, 5000]), tasks),
        carbon_weight=draw(st.sampled_from([0, 0.5, 0.75, 1])),
        objective=draw(st.sampled_from(["carbon", "carbon", "energy"])),
        insertion=draw(st.booleans()),
        idle_energy=draw(st.booleans()),
    )


def shared_instance(seed, most_tasks=25, **goal):
    """Draw an instance whose tasks share VMs, and that may be the rest of a running workflow.

    Every fourth has no cores. Many have zero work, memory that binds, and times that coincide.
    """
    rng = np.random.default_rng(seed)
    tasks, hosts = int(rng.integers(1, most_tasks + 1)), int(rng.integers(1, 4))

    def seconds():
        return float(rng.choice([0, 600, 3600, rng.uniform(1, 9000), rng.uniform(1, 9000)]))

    vms = [
        (int(rng.integers(hosts)), rng.choice([0.5, 1, 3]), rng.choice([0.3, 1, np.inf]), None)
        for _ in range(rng.integers(1, 4))
    ]
    if seed % 4:
        vms = [(*vm[:3], int(rng.choice([1, 2, 4, 7]))) for vm in vms]
    homes = [vms[index] for index in rng.integers(len(vms), size=tasks)]  # A VM that each task fits.
    task_at = rng.permutation(tasks)
    pairs = {tuple(sorted(pair)) for pair in rng.integers(tasks, size=(rng.integers(2 * tasks), 2)).tolist()}
    drawn_goal = {
        "carbon_weight": rng.choice([0, 0.5, 0.75, 1]),
        "insertion": bool(rng.random() < 0.7),
        "idle_energy": bool(rng.random() < 0.2),
    }
    instance = make_instance(
        work=[seconds() for _ in range(tasks)],
        edges=[(task_at[one], task_at[other], seconds()) for one, other in sorted(pairs) if one < other],
        vms=vms,
        curves=[rng.choice([0, 20, 150, 700], rng.integers(1, 6)) for _ in range(hosts)],
        memory=[min(rng.choice([0, 0.1, 0.2, 0.7]), home[2]) for home in homes],
        arrival=rng.choice([0, 0, 0, 5000], tasks).tolist(),
        cores=[int(rng.integers(1, (home[3] or 4) + 1)) for home in homes],
        **drawn_goal | goal,
    )
    if rng.random() < 0.4:
        return instance
    reservations = [
        Reservation(vm, 3 * seconds(), 1, 0.1)
        for vm, cores in enumerate(instance.vm_cores)
        for _ in range(rng.integers(min(cores, 3) + 1))
    ]
    deliveries = [
        Delivery(int(task), vms[rng.integers(len(vms))][0], end_s, end_s + seconds())
        for task in rng.integers(tasks, size=rng.integers(tasks + 1))
        for end_s in [seconds()]
    ]
    return replace(instance, reservations=tuple(reservations), deliveries=tuple(deliveries))
