"""Our HEFT beside anrg-saga's (`pip install anrg-saga`) at 1,000 tasks x 8 VMs, in one run.

Ours is timed through `graphsched.solve` on a fresh instance, so it includes building the arrays, costing
the carbon and checking the schedule. Saga's is `HeftScheduler.schedule` alone.
"""

import time
from dataclasses import replace
from typing import Any

from common import print_markdown
from saga import Network, TaskGraph
from saga.schedulers.heft import HeftScheduler

import graphsched


def for_saga(instance: Any) -> tuple[Network, TaskGraph]:
    w, vms = instance.workflow, instance.cluster.vms
    bytes_per_s = instance.cluster.bandwidth_mbps * 1e6 / 8
    links = [
        (a.name, b.name, 1e30 if a.host == b.host else bytes_per_s)
        for k, a in enumerate(vms)
        for b in vms[k:]
    ]
    edges = [(w.ids[a], w.ids[b], size) for (a, b), size in zip(w.edges, w.edge_bytes.tolist(), strict=True)]
    network = Network.create([(vm.name, vm.mips) for vm in vms], links)
    return network, TaskGraph.create(list(zip(w.ids, w.work_mi.tolist(), strict=True)), edges)


def row(shape: str) -> list[object]:
    instances = graphsched.generate("workflow", "1000x8", 9, shape=shape, transfers=0.5)
    # Saga knows no memory limits, and its tasks of zero work take a place in the queue.
    instance = next(x for x in instances if not x.workflow.memory_mb.any() and x.workflow.work_mi.all())
    graphsched.solve("workflow", replace(instance), method="heft")
    began = time.perf_counter()
    ours = [graphsched.solve("workflow", replace(instance), method="heft") for _ in range(10)]
    ours_s, inputs = (time.perf_counter() - began) / 10, for_saga(instance)
    began = time.perf_counter()
    theirs = HeftScheduler().schedule(*inputs)
    theirs_s = time.perf_counter() - began
    return [
        shape,
        f"{1000 * ours_s:.1f}",
        f"{1000 * theirs_s:,.0f}",
        f"{theirs_s / ours_s:.0f} x",
        ours[0].metrics["makespan_s"] / theirs.makespan,
    ]


if __name__ == "__main__":
    header = ["DAG", "Ours (ms)", "Saga (ms)", "Ratio", "Our makespan over Saga's"]
    print_markdown(header, map(row, ("layered", "gnp", "trace")))
