"""What `inspect` reports."""

from datetime import UTC, timedelta
from typing import Any

import numpy as np

from graphsched.core.errors import InputError, warn
from graphsched.problems.workflow.instance import Cluster, Host, Instance


def _carbon(cluster: Cluster, host: Host) -> dict[str, Any]:
    curve, dated = host.curve, {}
    if cluster.start and not curve.repeats:
        first, last = (cluster.start.astimezone(UTC) + timedelta(seconds=s) for s in curve.times_s[[0, -2]])
        dated = {
            "file": curve.source,
            "column": curve.column,
            "first": first.isoformat(),
            "last": last.isoformat(),
        }
    values = {"min": curve.values.min(), "mean": curve.values.mean(), "max": curve.values.max()}
    figures = {name: float(value) for name, value in values.items()}
    return {"host": host.name, "rows": len(curve.values), **figures, "unit": "gCO2/kWh", **dated}


def summary(instance: Instance) -> dict[str, Any]:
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
        "work_mi": float(workflow.work_mi.sum()),
        "zero_work_tasks": int(np.count_nonzero(workflow.work_mi == 0)),
        "edge_bytes": float(workflow.edge_bytes.sum()),
        "largest_memory_mb": float(workflow.memory_mb.max()),
        "cluster": cluster.source,
        "start": cluster.start.isoformat() if cluster.start else None,
        "bandwidth_mbps": cluster.bandwidth_mbps,
        "carbon": [_carbon(cluster, host) for host in cluster.hosts],
    }
