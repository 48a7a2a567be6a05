r"""Read the jobs of Snakemake's graph, as `snakemake --dag` (DOT) or `snakemake --d3dag` (JSON) prints it.

    digraph snakemake_dag {
        0[label = "align", style="rounded"];
        1[label = "trim\nsample: a", style="rounded,dashed"];
        1 -> 0
    }

A job is one run of a *rule*, with a value for each of the rule's *wildcards*. A label shows only those values
that none of the job's parents has, so job 0 is also for sample a. A dashed job has finished. The JSON has
neither wildcards nor dashes. Whatever the Snakefile prints stands above either graph.
"""

import re
from collections import Counter, defaultdict
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import NamedTuple

import networkx as nx

from graphsched.core.errors import InputError, unknown, warn
from graphsched.core.settings import FileFields, validate
from graphsched.io.documents import parse_json
from graphsched.problems.workflow.formats.dag import require_acyclic
from graphsched.problems.workflow.formats.engines.dot import from_match, parse_dot

_D3DAG_OPENING = re.compile(r'(?m)^[ \t]*\{\s*"(nodes|edges)"')
_D3DAG_JOB = re.compile(r'"value"\s*:\s*\{\s*"(jobid|label|rule)"')

Wildcards = Mapping[str, str]
"""The value of each wildcard, by its name."""


class Job(NamedTuple):
    """A node of the graph."""

    id: str
    """Its task id: the rule, with what tells it from the rule's other jobs, as in "trim:sample=a"."""
    number: str
    """What the file calls it."""
    rule: str
    wildcards: Wildcards
    """Those that its label shows, and those that it seems to share with its parents."""
    is_finished: bool


class JobGraph(NamedTuple):
    """The content of a file."""

    jobs: list[Job]
    edges: list[tuple[str, str]]
    """The ids of each parent and its child."""


class _D3Job(FileFields):
    rule: str


class _D3Node(FileFields):
    id: str
    value: _D3Job


class _D3Edge(FileFields):
    u: str
    """The parent."""
    v: str


class _D3Dag(FileFields):
    nodes: list[_D3Node]
    edges: list[_D3Edge]


def looks_like_d3dag(text: str) -> bool:
    """Say whether a text holds the JSON of `snakemake --d3dag`."""
    return bool(_D3DAG_JOB.search(text) and _D3DAG_OPENING.search(text))


def read_job_graph(text: str, path: Path) -> JobGraph:
    """Return the jobs and edges in `text`, the content of the file at `path`, in either form.

    Raises:
        InputError: The text is damaged, is another kind of graph, or has a cycle.
    """
    graph = _parse_d3dag(text, path) if looks_like_d3dag(text) else _parse_dag(text, path)
    require_acyclic(graph, str(path))
    rules, wildcards = dict(graph.nodes(data="rule")), _all_wildcards(graph)
    numbers_by_rule = defaultdict(list)
    for number, rule in rules.items():
        numbers_by_rule[rule].append(number)
    ids: dict[str, str] = {}
    for rule, numbers in numbers_by_rule.items():
        shown = {name for number in numbers for name in graph.nodes[number]["shown"]}
        of_jobs = _shared_names_only([wildcards[number] for number in numbers], shown)
        wildcards.update(zip(numbers, of_jobs, strict=True))
        ids.update(zip(numbers, _ids(rule, numbers, of_jobs, shown), strict=True))
    jobs = [
        Job(ids[number], number, rules[number], wildcards[number], is_finished)
        for number, is_finished in graph.nodes(data="is_finished")
    ]
    return JobGraph(jobs, [(ids[parent], ids[child]) for parent, child in graph.edges])


def _parse_dag(text: str, path: Path) -> nx.DiGraph:
    """Return the graph of job numbers. A node has its `rule`, its `shown` wildcards and `is_finished`."""
    graph = parse_dot(text, path)
    for number, attributes in graph.nodes(data=True):
        if attributes.get("shape") == "point":
            raise InputError("is Nextflow's graph of processes; give its trace, and this file as --dag", path)
        rule, *lines = re.split(r"\\n|\n", attributes.get("label", number))
        if not rule or rule.startswith("<") or (number.isdecimal() and "label" not in attributes):
            cause = "has no rule's name as its label; write the graph with snakemake --dag"
            raise InputError(cause, path, f"node {number}")
        shown = {name: value.strip() for name, _, value in (line.partition(":") for line in lines) if name}
        attributes.update(rule=rule, shown=shown, is_finished="dashed" in attributes.get("style", ""))
    return graph


def _parse_d3dag(text: str, path: Path) -> nx.DiGraph:
    """Do as `_parse_dag`, for the JSON."""
    opening = _D3DAG_OPENING.search(text)
    assert opening
    file = validate(_D3Dag, parse_json(from_match(text[: text.rfind("}") + 1], opening), path), path)
    graph = nx.DiGraph()
    for index, node in enumerate(file.nodes):
        if node.id in graph:
            raise InputError(f"job {node.id} is listed twice", path, f"nodes[{index}]")
        graph.add_node(node.id, rule=node.value.rule, shown={}, is_finished=False)
    for index, edge in enumerate(file.edges):
        if strangers := [number for number in (edge.u, edge.v) if number not in graph]:
            raise InputError(unknown("job", strangers[0], graph), path, f"edges[{index}]")
        graph.add_edge(edge.u, edge.v)
    if len(graph) > 1 and (isolated := nx.number_of_isolates(graph)):
        warn(
            f"{path}: {isolated} job(s) have no edge. They may have finished, as --d3dag then leaves out "
            "their edges, but are planned too; write the graph with --forceall, or with --dag"
        )
    return graph


def _all_wildcards(graph: nx.DiGraph) -> dict[str, Wildcards]:
    """Give each job the wildcards on which its parents agree. It gathers over one on which they differ."""
    wildcards: dict[str, Wildcards] = {}
    for number in nx.topological_sort(graph):
        values = defaultdict(set)
        for parent in graph.predecessors(number):
            for name, value in wildcards[parent].items():
                values[name].add(value)
        agreed = {name: min(found) for name, found in values.items() if len(found) == 1}
        wildcards[number] = agreed | graph.nodes[number]["shown"]
    return wildcards


def _shared_names_only(of_jobs: Sequence[Wildcards], shown: set[str]) -> list[Wildcards]:
    """Drop what only some of a rule's jobs inherit, as a lane does where a sample has just one."""
    names = shown | set.intersection(*map(set, of_jobs))
    return [{name: each[name] for name in sorted(names) if name in each} for each in of_jobs]


def _ids(rule: str, numbers: Sequence[str], of_jobs: Sequence[Wildcards], shown: set[str]) -> list[str]:
    """Name the jobs of a rule by their wildcards. Only jobs that these do not tell apart get their number."""
    varying = {name for name, value in of_jobs[0].items() if any(each.get(name) != value for each in of_jobs)}
    names = shown | varying
    ids = [":".join([rule, *(f"{name}={each[name]}" for name in each if name in names)]) for each in of_jobs]
    counts = Counter(ids)
    return [
        name if counts[name] == 1 else f"{name}#{number}" for name, number in zip(ids, numbers, strict=True)
    ]
