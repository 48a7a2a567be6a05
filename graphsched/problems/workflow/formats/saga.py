"""Read the JSON of SAGA, the library of task graph schedulers (ANRGUSC/saga).

    {"task_graph": {"tasks": [{"name": "a", "cost": 3}, {"name": "b", "cost": 5}],
                    "dependencies": [{"source": "a", "target": "b", "size": 4}]},
     "network": {"nodes": [{"name": "x", "speed": 1}, {"name": "y", "speed": 2}],
                 "edges": [{"source": "x", "target": "y", "speed": 8}]}}

A task takes cost / speed on a node, and its data size / speed on a link. The task graph and the network may
also have a file each. Early versions write both in networkx's node-link form, where every figure is a
`weight`, and write a dataset as a list of `pairs` of a network and a task graph.

A `DagBuilder` collects tasks and edges by id, checks them, and later builds the `Workflow`. `build_cluster`
checks hosts and VMs likewise. `Curve.hourly(0.0)` is a constant carbon intensity of 0.
"""

import math
import os
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Any

from pydantic import AliasChoices, BeforeValidator, Field

from graphsched.core.errors import InputError, note, unknown, warn
from graphsched.core.settings import FileFields, validate
from graphsched.io.documents import looks_like_json, parse_json
from graphsched.io.text import read_text
from graphsched.problems.workflow.curve import Curve
from graphsched.problems.workflow.formats.cluster import VmEntry, build_cluster
from graphsched.problems.workflow.formats.dag import DagBuilder
from graphsched.problems.workflow.formats.fields import LARGEST, VmCores
from graphsched.problems.workflow.instance import Cluster, Host, Workflow

SAGA_KEYS = frozenset({"task_graph", "dependencies", "nodes", "pairs"})
"""Each of SAGA's files has one of these keys at its top."""
_NEGLIGIBLE_LOOP_RATIO = 1000
"""A node's link to itself counts as instant if it is this many times as fast as the links between nodes."""


def _untagged(value: Any) -> Any:
    """A dataset writes the number 2 as {"type": "float", "value": 2}."""
    return value["value"] if isinstance(value, dict) and "value" in value else value


_Figure = Annotated[float, BeforeValidator(_untagged)]
_LinkSpeed = Annotated[float, Field(ge=0, allow_inf_nan=True), BeforeValidator(_untagged)]


class _Named(FileFields):
    name: str = Field(validation_alias=AliasChoices("name", "id"))


class _Task(_Named):
    cost: _Figure = Field(validation_alias=AliasChoices("cost", "weight"))
    cores: _Figure | None = None
    """SAGA itself has no cores, but a file may add them to its tasks and its nodes."""


class _Dependency(FileFields):
    source: str
    target: str
    size: _Figure = Field(validation_alias=AliasChoices("size", "weight"))
    probability: float = 1.0
    """In a conditional task graph, the chance that this branch is taken."""


class _TaskGraph(FileFields):
    tasks: list[_Task] = Field(validation_alias=AliasChoices("tasks", "nodes"))
    dependencies: list[_Dependency] = Field(validation_alias=AliasChoices("dependencies", "links", "edges"))


class _Node(_Named):
    speed: _Figure = Field(gt=1 / LARGEST, lt=LARGEST, validation_alias=AliasChoices("speed", "weight"))
    cores: Annotated[VmCores, BeforeValidator(_untagged)] | None = None


class _Link(FileFields):
    source: str
    target: str
    speed: _LinkSpeed | None = Field(default=None, validation_alias=AliasChoices("speed", "weight"))
    """None is infinite, which JSON cannot write. With 0, the nodes are not linked."""


class _Network(FileFields):
    nodes: list[_Node] = Field(min_length=1)
    links: list[_Link] = Field(validation_alias=AliasChoices("edges", "links"))


class _ProblemInstance(FileFields):
    task_graph: _TaskGraph
    network: _Network | None = None


class _Dataset(FileFields):
    pairs: list[tuple[Any, Any]] = Field(min_length=1)


def read_saga(
    data: dict[str, Any], path: Path, cluster_path: Path | None
) -> tuple[Workflow | DagBuilder, Cluster | None]:
    """Return the task graph of a file, and the network that goes with it.

    Args:
        data: The parsed JSON.
        path: Its file.
        cluster_path: The user's file of machines, or None. It replaces the instance's own network, and is
            read here if it is another of SAGA's networks.

    Returns:
        The workflow and its cluster. Without a network, a builder whose costs stand for runtimes, and None.

    Raises:
        InputError: A key is missing or wrong, or the file holds only a network.
    """
    instance = _parse_instance(data, path)
    dag = _build_dag(instance.task_graph, str(path))
    network = _read_network(cluster_path) if cluster_path else instance.network
    if network is None:
        warn(f"{path}: SAGA states no units; a cost is read as a runtime in seconds, and a size as bytes")
        return dag, None
    source = str(cluster_path or path)
    cluster = _build_cluster(network, source)
    note(f"{source}: a SAGA network states no power, so every schedule has no energy and no carbon")
    workflow = dag.build()
    return replace(workflow, transfer_s=workflow.edge_bytes / _common_link_speed(network, source)), cluster


def _parse_instance(data: dict[str, Any], path: Path) -> _ProblemInstance:
    if "pairs" in data:
        pairs = validate(_Dataset, data, path).pairs
        if len(pairs) > 1:
            warn(f"{path}: is a dataset of {len(pairs)} instances, and only the first is read")
        network, task_graph = pairs[0]
        return validate(_ProblemInstance, {"task_graph": task_graph, "network": network}, f"{path}: pairs[0]")
    if "task_graph" in data:
        return validate(_ProblemInstance, data, path)
    if "nodes" in data and not data.get("directed"):
        cause = "holds a network, as it is not directed; give a task graph, and this file as --cluster"
        raise InputError(cause, path)
    return _ProblemInstance(task_graph=validate(_TaskGraph, data, path))


def _read_network(path: Path) -> _Network | None:
    """Return the network in a file, or None if it is not JSON and so must be one of our cluster files."""
    # A pipe can be read only once, and is left to the reader of cluster files.
    text = read_text(path) if os.path.isfile(path) else ""  # noqa: PTH113  Path.is_file fails on a long name.
    if not looks_like_json(text):
        return None
    data = parse_json(text, path)
    return validate(_Network, data.get("network", data) if isinstance(data, dict) else data, path)


def _build_dag(graph: _TaskGraph, source: str) -> DagBuilder:
    dag = DagBuilder(source)
    for task in graph.tasks:
        dag.add_task(task.name, task.cost, f"task '{task.name}'", cores=task.cores)
    for edge in graph.dependencies:
        dag.add_edge(edge.source, edge.target, f"dependency '{edge.source}' -> '{edge.target}'", edge.size)
    if branches := sum(edge.probability < 1 for edge in graph.dependencies):
        warn(f"{source}: {branches} dependencies have a probability, which is not used: every branch is run")
    return dag


def _build_cluster(network: _Network, source: str) -> Cluster:
    """Make each node one VM, on a host of its own that draws no power."""
    hosts = [
        Host(node.name, node.speed, idle_watts=0.0, peak_watts=0.0, curve=Curve.hourly(0.0))
        for node in network.nodes
    ]
    # The speeds are checked already, and may be below the least that a cluster file allows.
    vms = [
        VmEntry.model_construct(name=node.name, host=node.name, mips=node.speed, cores=node.cores)
        for node in network.nodes
    ]
    return build_cluster(hosts, vms, bandwidth_mbps=None, start=None, source=source)


def _common_link_speed(network: _Network, source: str) -> float:
    """Return the one speed that stands for all links, with a warning for each way in which that is not exact.

    It is that of the slowest link, so that no task of a schedule starts before its data could arrive.
    """
    names = {node.name for node in network.nodes}
    speeds: dict[frozenset[str], float] = {}
    for link in network.links:
        ends = frozenset((link.source, link.target))
        if strangers := ends - names:
            raise InputError(unknown("node", min(strangers), sorted(names)), source, "the network's links")
        if link.speed is None or link.speed > 1 / LARGEST:
            speeds[ends] = min(link.speed or math.inf, speeds.get(ends, math.inf))
    between_nodes = [speed for ends, speed in speeds.items() if len(ends) == 2]
    slowest, fastest = min(between_nodes, default=math.inf), max(between_nodes, default=math.inf)
    if not math.isclose(slowest, fastest):
        warn(
            f"{source}: the links' speeds range from {slowest:g} to {fastest:g}, but a cluster has one "
            "bandwidth; the slowest is used for all, so makespans can be longer than in SAGA"
        )
    if unlinked := math.comb(len(names), 2) - len(between_nodes):
        warn(f"{source}: {unlinked} pair(s) of nodes have no link, but may exchange data like the others")
    loops = [speed for ends, speed in speeds.items() if len(ends) == 1]
    if between_nodes and min(loops, default=math.inf) < _NEGLIGIBLE_LOOP_RATIO * slowest:
        warn(f"{source}: the speed of a node's link to itself is not used: data stays on a node at no cost")
    return slowest
