"""The summary of a workflow instance that `graphsched inspect` prints.

A host's `curve` has the gCO2/kWh `values` between the boundaries `times_s`, in seconds from `cluster.start`.
Unless it `repeats`, it is a dated series from a `column` of the file `source`. `require_cover(0.0)` raises an
error if such a series does not hold second 0. A start, a bandwidth or cores not stated are None.
"""

from datetime import UTC, timedelta
from typing import Any

import numpy as np

from graphsched.core.errors import InputError, warn
from graphsched.problems.workflow.instance import Cluster, Host, Instance


def summary(instance: Instance) -> dict[str, Any]:
    """Return the instance's counts, totals and carbon data, as values that JSON can hold.

    It warns if a host has no carbon data for the time at which the schedule would start.
    """
    workflow, cluster = instance.workflow, instance.cluster
    try:
        cluster.require_cover(0.0)
    except InputError as error:
        warn(str(error))
    return {
        "tasks": len(workflow.ids),
        "edges": len(workflow.edges),
        "vms": len(cluster.vms),
        "hosts": len(cluster.hosts),
        "work_mi": float(workflow.work_mi.sum()),  # Millions of instructions.
        "zero_work_tasks": int(np.count_nonzero(workflow.work_mi == 0)),
        # An edge's bytes are the data that its parent sends to its child.
        "edge_bytes": float(workflow.edge_bytes.sum()),
        "largest_memory_mb": float(workflow.memory_mb.max()),
        # The cores of all VMs together, and the most that a task states, even if the cluster has no cores.
        "cores": int(instance.vm_cores.sum()) if cluster.has_cores else None,
        "largest_vm_cores": int(instance.vm_cores.max()) if cluster.has_cores else None,
        "largest_task_cores": 1 if workflow.cores is None else int(workflow.cores.max()),
        "cluster": cluster.source,
        "start": cluster.start.isoformat() if cluster.start else None,
        "bandwidth_mbps": cluster.bandwidth_mbps,
        "carbon": [_carbon_summary(cluster, host) for host in cluster.hosts],
    }


def _carbon_summary(cluster: Cluster, host: Host) -> dict[str, Any]:
    """Describe a host's carbon intensity curve. A dated series also gets its file and its span."""
    curve = host.curve
    description = {
        "host": host.name,
        "rows": len(curve.values),
        "min": float(curve.values.min()),
        "mean": float(curve.values.mean()),
        "max": float(curve.values.max()),
        "unit": "gCO2/kWh",
    }
    if cluster.start and not curve.repeats:
        start = cluster.start.astimezone(UTC)
        step_starts_s = curve.times_s[:-1]
        description |= {
            "file": curve.source,
            "column": curve.column,
            "first": (start + timedelta(seconds=step_starts_s[0])).isoformat(),
            "last": (start + timedelta(seconds=step_starts_s[-1])).isoformat(),
        }
    return description
