"""Read a workflow from a `networkx.DiGraph`, whose nodes are the tasks.

A `DagBuilder` collects tasks and edges by id, checks them, and later builds the `Workflow`. Its `place`
arguments say where in the source something stands, for error messages.
"""

from typing import Any

from pydantic import AliasChoices, Field

from graphsched.core.errors import InputError
from graphsched.core.settings import FileFields, validate
from graphsched.problems.workflow.formats.dag import DagBuilder

_SOURCE = "the graph"
"""What messages say in place of a file's name."""


class _NodeAttributes(FileFields):
    runtime: float
    """In seconds."""
    memory_mb: float = 0.0
    arrival_s: float = 0.0
    """The earliest time at which the task may start."""
    cores: float | None = Field(default=None, validation_alias=AliasChoices("cores", "cpus", "threads"))
    runtime_cv: float | None = None
    """The coefficient of variation of its runtime."""


class _EdgeAttributes(FileFields):
    size_bytes: float = Field(default=0.0, alias="bytes")
    """The data that the parent sends to the child."""


def read_digraph(graph: Any) -> DagBuilder:
    """Return the tasks and edges of a graph. A node's name, as a string, is the task's id.

    Raises:
        InputError: The graph is undirected, or an attribute is missing or is not a number.
    """
    if not graph.is_directed():
        raise InputError("must be directed", _SOURCE)
    dag = DagBuilder(_SOURCE)
    for name, attributes in graph.nodes(data=True):
        place = f"node '{name}'"
        node = validate(_NodeAttributes, attributes, f"{_SOURCE}: {place}")
        dag.add_task(
            str(name),
            node.runtime,
            place,
            node.memory_mb,
            node.arrival_s,
            cores=node.cores,
            runtime_cv=node.runtime_cv,
        )
    for parent, child, attributes in graph.edges(data=True):
        place = f"edge '{parent}' -> '{child}'"
        edge = validate(_EdgeAttributes, attributes, f"{_SOURCE}: {place}")
        dag.add_edge(str(parent), str(child), place, edge.size_bytes)
    return dag
