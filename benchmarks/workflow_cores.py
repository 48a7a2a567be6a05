"""Workflows on clusters with cores: quality on the real workflows, and the time that planning takes.

The clusters are made from the data folder's `cluster.toml`. A workflow's tasks take either the cores that its
file states, or cores and memory that are drawn for them. `quality` gives each method's objective over
`green-heft`'s, as `workflow_quality.py` does, and checks every schedule. `speed` gives the CPU time of
planning 1,000 tasks with cores, over that of planning the same DAG on the same VMs without.
"""

import argparse
import itertools
import time
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from common import print_markdown
from workflow_quality import CARBON_WEIGHTS, real_instances, table_row

import graphsched

CLUSTERS = {
    "12 VMs of 4 cores": (4,) * 12,
    "12 VMs of 2 to 16 cores": (4, 8, 16, 2, 8, 16, 4, 8, 16, 2, 4, 16),
    "4 VMs of 32 cores": (32, 0, 0) * 4,
}
"""The cores of each VM of `cluster.toml`. A VM with 0 is left out."""
VM_MB_PER_CORE = 4096
DRAWN_CORES = (1, 1, 1, 2, 2, 4, 8)
DRAWN_MB_PER_CORE = (512, 2048, 4096, 8192)
TIMINGS = 3
"""A time is the least of this many."""


def on_cluster(instance: Any, vm_cores: tuple[int, ...], rng: np.random.Generator | None) -> Any:
    """Give an instance's VMs these cores. With `rng`, also draw its tasks' cores, and let memory count."""
    workflow, most_cores = instance.workflow, max(vm_cores)
    vms = [
        replace(vm, cores=cores) for vm, cores in zip(instance.cluster.vms, vm_cores, strict=True) if cores
    ]
    if rng is not None:
        cores = np.minimum(rng.choice(DRAWN_CORES, len(workflow.ids)), most_cores)
        memory_mb = np.minimum(cores * rng.choice(DRAWN_MB_PER_CORE, len(cores)), most_cores * VM_MB_PER_CORE)
        workflow = replace(workflow, cores=cores, memory_mb=memory_mb.astype(float))
        vms = [replace(vm, memory_mb=float(vm.cores * VM_MB_PER_CORE)) for vm in vms]
    elif workflow.cores is not None:
        workflow = replace(workflow, cores=np.minimum(workflow.cores, most_cores))
    return replace(instance, workflow=workflow, cluster=replace(instance.cluster, vms=tuple(vms)))


def without_cores(instance: Any) -> Any:
    vms = tuple(replace(vm, cores=None) for vm in instance.cluster.vms)
    return replace(instance, cluster=replace(instance.cluster, vms=vms))


def real_sets(weight: float) -> Iterator[tuple[str, list[Any]]]:
    instances = real_instances(work_scale=100, carbon_weight=weight)
    for (name, vm_cores), task_cores in itertools.product(CLUSTERS.items(), ("stated", "drawn")):
        rng = np.random.default_rng(0) if task_cores == "drawn" else None
        yield f"{name}, {task_cores} cores", [on_cluster(each, vm_cores, rng) for each in instances]


def print_quality(model: Any, time_limit_s: float) -> None:
    methods = ["policy", "search"] if time_limit_s > 0 else ["policy"]
    columns = [title for method in methods for title in (method, "worst")]
    rows = (
        table_row(f"{name}, w = {weight}", instances, methods, model=model, time_limit=time_limit_s)
        for weight in CARBON_WEIGHTS
        for name, instances in real_sets(weight)
    )
    print_markdown(["Set", "Instances", "heft", *columns, "bound"], rows)


def cpu_s(instance: Any, **arguments: Any) -> float:
    times_s = []
    for _ in range(TIMINGS):
        began_s = time.process_time()
        # The copy has none of the results that are cached for an instance.
        assert graphsched.solve("workflow", replace(instance), **arguments).feasible
        times_s.append(time.process_time() - began_s)
    return min(times_s)


def print_speed(model: Any) -> None:
    sets = {
        f"Generated, {size}": graphsched.generate("workflow", size, count, seed=2026, cores_share=1)
        for size, count in (("1000x12", 12), ("1000x2", 6))
    }
    for name, instances in real_sets(CARBON_WEIGHTS[0]):
        sets[f"Real, {name}"] = [each for each in instances if 990 <= len(each.workflow.ids) <= 1010]
    methods = {"heft": {}, "green-heft": {}, "policy": {"model": model}}

    def row(name: str) -> list[object]:
        cells: list[object] = [name, len(sets[name])]
        for method, arguments in methods.items():
            with_s, without_s = np.transpose(
                [
                    [cpu_s(one, method=method, **arguments) for one in (each, without_cores(each))]
                    for each in sets[name]
                ]
            )
            cells += [
                f"{1000 * with_s.mean():.0f}",
                f"{with_s.sum() / without_s.sum():.1f} ({max(with_s / without_s):.1f})",
            ]
        return cells

    columns = [title for method in methods for title in (f"{method} (ms)", "ratio (worst)")]
    print_markdown(["Set", "Instances", *columns], map(row, sets))


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("tables", nargs="+", choices=["quality", "speed"])
    parser.add_argument("--model", default="workflow", help="a model or run folder; default: the shipped one")
    parser.add_argument("--time-limit", type=float, default=1.0, help="for search; 0 leaves search out")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", graphsched.InputWarning)
    model = graphsched.load_model(arguments.model)
    if "quality" in arguments.tables:
        print_quality(model, arguments.time_limit)
    if "speed" in arguments.tables:
        print_speed(model)


if __name__ == "__main__":
    main()
