"""Read a workflow in the form of the HEFT literature: a task-by-processor table of durations, as JSON.

    {"cost": [[14, 16, 9], [13, 19, 18]], "edges": [[0, 1, 18]]}

Tasks and processors are numbered from 0, and all times are seconds.

A `DagBuilder` collects tasks and edges by id, checks them, and later builds the `Workflow`. Its `place`
arguments say where in the source something stands, for error messages. Here every task is added with no
work. `NonNegative` is a finite number of at least 0, and `Curve.hourly(0.0)` a constant carbon intensity of
0.
"""

from dataclasses import replace
from typing import Any

import numpy as np
from pydantic import Field

from graphsched.core.errors import InputError
from graphsched.core.settings import FileFields, validate
from graphsched.problems.workflow.curve import Curve
from graphsched.problems.workflow.formats.dag import DagBuilder
from graphsched.problems.workflow.formats.fields import NonNegative
from graphsched.problems.workflow.instance import Cluster, Host, Vm, Workflow


class _CostTableFile(FileFields):
    cost: list[list[NonNegative]] = Field(min_length=1)
    """For each task, its duration on each processor."""
    edges: list[tuple[int, int, NonNegative]] = Field(default_factory=list)
    """The parent, the child, and the transfer time if they run on different processors."""
    cores: list[float] | None = None
    """The cores of each task. They count on a cluster file whose VMs state theirs."""


def read_cost_table(data: Any, source: str) -> tuple[Workflow, Cluster]:
    """Return the workflow and the cluster of a cost table.

    Each processor becomes one VM on a host of its own. The table states no work or power, so every schedule
    has no energy and no carbon.

    Args:
        data: The parsed JSON.
        source: The file's name, for messages.

    Raises:
        InputError: The rows differ in length, or the edges do not form a DAG.
    """
    file = validate(_CostTableFile, data, source)
    processors = len(file.cost[0])
    if file.cores is not None and len(file.cores) != len(file.cost):
        raise InputError(f"needs one number for each of the {len(file.cost)} tasks", source, "cores")
    dag = DagBuilder(source)
    for task, durations_s in enumerate(file.cost):
        if len(durations_s) != processors or not durations_s:
            raise InputError("every row needs one duration for each processor", source, f"cost[{task}]")
        dag.add_task(str(task), 0.0, f"cost[{task}]", cores=file.cores[task] if file.cores else None)
    # The transfer times pass through the builder as sizes, so that they stay aligned with its distinct edges.
    for index, (parent, child, transfer_s) in enumerate(file.edges):
        dag.add_edge(str(parent), str(child), f"edges[{index}]", size_bytes=transfer_s)
    built = dag.build()
    # `duration_s` [tasks, VMs] and `transfer_s` [edges] take the place of times derived from work and bytes.
    workflow = replace(
        built,
        duration_s=np.array(file.cost),
        transfer_s=built.edge_bytes,
        edge_bytes=np.zeros(len(built.edges)),
    )
    hosts = tuple(
        Host(str(processor), mips=1.0, idle_watts=0.0, peak_watts=0.0, curve=Curve.hourly(0.0))
        for processor in range(processors)
    )
    vms = tuple(Vm(str(processor), host=processor, mips=1.0) for processor in range(processors))
    return workflow, Cluster(hosts, vms, source=source)
