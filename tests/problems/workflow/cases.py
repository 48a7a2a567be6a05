"""Small instances for tests: built by hand, or drawn by Hypothesis with every awkward corner."""

import numpy as np
from hypothesis import strategies as st

from graphsched.problems.workflow.curve import Curve
from graphsched.problems.workflow.instance import Cluster, Goal, Host, Instance, Vm, Workflow

METHODS = ["search", "policy", "green-heft", "heft", "cpop", "min-min", "max-min", "round-robin", "random"]


def make(work, edges=(), vms=((0, 1.0),), curves=(100.0,), memory=None, arrival=None, **goal):
    """Edges are (parent, child, transfer seconds), VMs (host, MIPS[, memory]). One MI takes 1 kWh."""
    zeros, table = [0] * len(work), np.array(edges, float).reshape(-1, 3)
    numbers = (np.array(column, float) for column in (work, memory or zeros, arrival or zeros))
    workflow = Workflow(
        tuple(f"t{k}" for k in range(len(work))), *numbers, table[:, :2].astype(int), table[:, 2] * 1e6
    )
    hosts = tuple(Host(f"h{k}", 1.0, 9e5, 4.5e6, Curve.hourly(curve)) for k, curve in enumerate(curves))
    return Instance(
        workflow, Cluster(hosts, tuple(Vm(f"v{k}", *vm) for k, vm in enumerate(vms)), 8.0), Goal(**goal)
    )


@st.composite
def instances(draw, most_tasks=12, most_vms=4):
    def some(elements, count):
        return draw(st.lists(elements, min_size=count, max_size=count))

    tasks, hosts = draw(st.integers(1, most_tasks)), draw(st.integers(1, 3))
    seconds = st.sampled_from([0, 0, 1e-3, 600, 3600]) | st.floats(1, 20_000)
    label = draw(st.permutations(range(tasks)))
    pairs = draw(st.sets(st.tuples(st.integers(0, tasks - 1), st.integers(0, tasks - 1)), max_size=2 * tasks))
    vm = st.tuples(
        st.integers(0, hosts - 1), st.sampled_from([0.5, 1.0, 3.0]), st.sampled_from([1.0, 2.0, 4.0])
    )
    vms = draw(st.lists(vm, min_size=1, max_size=most_vms))
    curve = st.lists(st.sampled_from([0.0, 20.0, 150.0, 700.0]), min_size=1, max_size=5)
    return make(
        some(seconds, tasks),
        [(label[a], label[b], draw(seconds)) for a, b in sorted(pairs) if a < b],
        vms,
        some(curve, hosts),
        some(st.sampled_from([0, 1, max(memory for *_, memory in vms)]), tasks),
        some(st.sampled_from([0, 0, 0, 5000]), tasks),
        carbon_weight=draw(st.sampled_from([0, 0.5, 0.75, 1])),
        objective=draw(st.sampled_from(["carbon", "carbon", "energy"])),
        insertion=draw(st.booleans()),
        idle_energy=draw(st.booleans()),
    )
