"""Describe what Snakemake may use as a graphsched cluster of one VM, with the user's series and deadline.

That VM has two resources, cores and memory. Snakemake may limit any number, so a job's memory in a plan is
the largest share that it takes of any limit but the cores. A plan then keeps every limit, and where memory is
the only one, it wastes nothing.
"""

import sys
import tempfile
from collections.abc import Sequence
from datetime import datetime
from pathlib import Path
from typing import Any

import networkx as nx
import tomli_w
from snakemake_interface_common.exceptions import ApiError

import graphsched
from snakemake_scheduler_plugin_graphsched.settings import SchedulerSettings, flag
from snakemake_scheduler_plugin_graphsched.tasks import Resources

MEMORY = 1_000_000
"""The VM's memory, which stands for the whole of each limit."""
_UNLIMITED = sys.maxsize // 2
"""Snakemake gives a resource without a limit as `sys.maxsize`."""


def read_machine(settings: SchedulerSettings, started: datetime, with_series: bool) -> Any:
    """Return a workflow instance of one task, on a VM that does one unit of work a second.

    Args:
        settings: The user's settings.
        started: When the run started, which is the instance's second 0 unless the settings name another.
        with_series: Whether the instance has the series and the deadline, or a constant intensity and none.

    Raises:
        InputError: The series, the deadline or the start cannot be read.
        ApiError: A setting on how to read the series is wrong.
    """
    host = {"name": "Snakemake", "mips": 1, "idle_watts": 0, "peak_watts": 1, "carbon": 1}
    if with_series and settings.carbon:
        host |= {"carbon": str(settings.carbon), **settings.series_keys}
    vm = {"name": "Snakemake", "host": "Snakemake", "mips": 1, "cores": 1, "memory_mb": MEMORY}
    goal = {"deadline": settings.deadline} if with_series else {"carbon_weight": 0}
    graph = nx.DiGraph()
    graph.add_node("job", runtime=1)
    with tempfile.TemporaryDirectory() as folder:
        cluster = Path(folder, "cluster.toml")
        cluster.write_text(tomli_w.dumps({"reference_mips": 1, "hosts": [host], "vms": [vm]}), "utf-8")
        try:
            return graphsched.read(
                "workflow", graph, cluster=cluster, start=settings.start or started, **goal
            )
        except graphsched.InputError as error:
            # The user knows these keys as flags, and has never seen the cluster file.
            key, _, cause = str(error).removeprefix(f"{cluster}: hosts[0].").partition(": ")
            if key in (*settings.series_keys, "deadline", "start"):
                raise ApiError(f"{flag(key)}: {cause}") from None
            raise


def to_cores_and_memory(needs: Sequence[Resources], limits: Resources) -> tuple[int, list[int], list[int]]:
    """Return the VM's cores, and the cores and the memory of each job.

    On a cluster, Snakemake limits the number of jobs (`_nodes`) and not their cores. Each job then takes one
    of that many cores of the VM.
    """
    limited = {name: limit for name, limit in limits.items() if 0 < limit < _UNLIMITED}
    core_name = "_nodes" if "_cores" not in limited and "_nodes" in limited else "_cores"
    cores = [max(each.get(core_name, 1), 1) for each in needs]
    vm_cores = limited.pop(core_name, sum(cores))
    memory = [
        max((each.get(name, 0) * MEMORY // limited[name] for name in limited), default=0) for each in needs
    ]
    return vm_cores, [min(each, vm_cores) for each in cores], [min(max(each, 0), MEMORY) for each in memory]
