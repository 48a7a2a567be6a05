"""Make a workflow of a Nextflow trace and of the graph that `nextflow run -with-dag dag.dot` writes.

The trace has the tasks, each with its `process` and its `tag`, but no dependencies. The graph has only the
processes, as labelled nodes, and between them channels and operators, as points and circles. So the edges are
inferred: a task waits for those tasks of an upstream process that have its tag or, if none has, for them all.

A `DagBuilder` collects tasks and edges by id, checks them, and later builds the `Workflow`.
"""

from collections import defaultdict
from collections.abc import Collection, Iterator, Mapping, Sequence
from pathlib import Path

import networkx as nx

from graphsched.core.errors import InputError, note, warn
from graphsched.io.tables import Table
from graphsched.io.text import read_text
from graphsched.problems.workflow.formats.dag import DagBuilder
from graphsched.problems.workflow.formats.engines.dot import looks_like_dot, parse_dot
from graphsched.problems.workflow.formats.engines.nextflow_trace import TracedTask, read_traced_tasks

_GATHERING_OPERATORS = frozenset(
    {"collect", "collectFile", "count", "last", "max", "min", "reduce", "sum", "toList", "toSortedList"}
)
"""The operators that emit nothing until their whole input has come."""
_MAX_DIRECT_EDGES = 5000
"""If linking tasks all to all takes more edges, they lead through a join: a task of no duration."""


def read_nextflow(trace: Table, dag_path: Path | None) -> DagBuilder:
    """Return the completed tasks of a trace, with the edges that the graph in the file `dag_path` implies.

    Raises:
        InputError: A file cannot be read, or the graph has none of the trace's processes.
    """
    dag, tasks_by_process = DagBuilder(str(trace.path)), defaultdict(list)
    for task in read_traced_tasks(trace):
        memory_mb = task.memory_mb or 0.0
        dag.add_task(
            task.id, task.runtime_s, task.place, memory_mb, cores=task.cores, runtime_cv=task.runtime_cv
        )
        tasks_by_process[task.process].append(task)
    if dag_path is None:
        warn(f"{trace.path}: a Nextflow trace has no dependencies, so no task waits for another; give --dag")
    else:
        _link_tasks(dag, tasks_by_process, dag_path)
    return dag


def _link_tasks(dag: DagBuilder, tasks_by_process: Mapping[str, Sequence[TracedTask]], path: Path) -> None:
    text = read_text(path)
    if not looks_like_dot(text):
        raise InputError("is not a graph in DOT; have Nextflow write one, as by -with-dag dag.dot", path)
    graph = parse_dot(text, path)
    process_links = _process_links(graph, _match_nodes(graph, tasks_by_process, path))
    joins: set[str] = set()
    by_tag = to_all = 0
    for (upstream, process), gathers in process_links.items():
        parents, children = tasks_by_process[upstream], tasks_by_process[process]
        parents_by_tag = {} if gathers or _numbers_differ(parents, children) else _ids_by_tag(parents)
        for tag, child_ids in _ids_by_tag(children).items():
            if tag in parents_by_tag:
                _link_all(dag, parents_by_tag[tag], child_ids, f"join of {upstream} ({tag})", joins)
        unmatched_ids = [child.id for child in children if child.tag not in parents_by_tag]
        _link_all(dag, [parent.id for parent in parents], unmatched_ids, f"join of {upstream}", joins)
        by_tag += len(children) - len(unmatched_ids)
        to_all += len(unmatched_ids)
    through = f"; {len(joins)} join task(s) of no duration are added, to save edges" if joins else ""
    note(
        f"{path}: joins processes, not tasks, so the edges are inferred: tasks are linked where their tags "
        f"match ({by_tag} cases), and otherwise all to all ({to_all} cases){through}"
    )


def _match_nodes(graph: nx.DiGraph, processes: Collection[str], path: Path) -> dict[str, str]:
    """Return the process of each node whose process has tasks in the trace."""
    nodes_by_label = defaultdict(list)
    for node, label in graph.nodes(data="label"):
        if label:
            nodes_by_label[label].append(node)
    process_of_node, missing = {}, []
    for process in processes:
        # One of the two names may lack the workflows around the process, as in "RNASEQ:ALIGN".
        labels = (
            [process]
            if process in nodes_by_label
            else [
                label
                for label in nodes_by_label
                if label not in processes and (label.endswith(f":{process}") or process.endswith(f":{label}"))
            ]
        )
        if len(labels) == 1 and nodes_by_label[labels[0]][0] not in process_of_node:
            process_of_node.update(dict.fromkeys(nodes_by_label[labels[0]], process))
        else:
            missing.append(process)
    if not process_of_node:
        raise InputError(f"has none of the trace's processes, such as '{missing[0]}'", path)
    if missing:
        warn(
            f"{path}: lacks {len(missing)} process(es) of the trace, first '{missing[0]}'; they get no edges"
        )
    return process_of_node


def _process_links(graph: nx.DiGraph, process_of_node: Mapping[str, str]) -> dict[tuple[str, str], bool]:
    """Return each pair of a process and one that it feeds, and whether an operator between them gathers."""
    links: dict[tuple[str, str], bool] = defaultdict(bool)
    for node, upstream in process_of_node.items():
        for process, gathers in _next_processes(graph, node, process_of_node):
            if process != upstream:
                links[upstream, process] |= gathers
    return links


def _next_processes(
    graph: nx.DiGraph, start: str, process_of_node: Mapping[str, str]
) -> Iterator[tuple[str, bool]]:
    """Walk downstream through operators, and through processes that ran no task, to the next that did."""
    pending, seen = [(start, False)], set()
    while pending:
        node, gathers = pending.pop()
        for successor in graph.successors(node):
            step = successor, gathers or graph.nodes[successor].get("xlabel") in _GATHERING_OPERATORS
            if successor in process_of_node:
                yield process_of_node[successor], gathers
            elif step not in seen:
                seen.add(step)
                pending.append(step)


def _numbers_differ(parents: Sequence[TracedTask], children: Sequence[TracedTask]) -> bool:
    """Say whether the tags are only Nextflow's 1, 2, ... for untagged tasks, and cannot pair them all."""
    return len(parents) != len(children) and all(
        {task.tag for task in tasks} == {str(number + 1) for number in range(len(tasks))}
        for tasks in (parents, children)
    )


def _ids_by_tag(tasks: Sequence[TracedTask]) -> dict[str, list[str]]:
    ids = defaultdict(list)
    for task in tasks:
        if task.tag:
            ids[task.tag].append(task.id)
    return ids


def _link_all(
    dag: DagBuilder, parent_ids: list[str], child_ids: list[str], join: str, joins: set[str]
) -> None:
    """Make each child wait for all the parents. `join` names their join, and `joins` those added so far."""
    if len(parent_ids) * len(child_ids) > _MAX_DIRECT_EDGES and min(len(parent_ids), len(child_ids)) > 1:
        if join not in joins:
            joins.add(join)
            dag.add_task(join, 0.0, join)
            _link_all(dag, parent_ids, [join], join, joins)
        parent_ids = [join]
    for child_id in child_ids:
        for parent_id in parent_ids:
            dag.add_edge(parent_id, child_id, None)
