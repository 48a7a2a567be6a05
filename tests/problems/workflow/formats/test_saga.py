"""Reading the task graphs and networks of the SAGA library."""

import json
import math

import pytest

import graphsched
from graphsched import InputError, InputWarning
from tests.problems.workflow.formats.test_workflows import edges

COSTS = {"a": 2, "b": 8, "c": 8}
SIZES = {("a", "b"): 4, ("a", "c"): 4}
SPEEDS = {"x": 2, "y": 2}
LINKS = {("x", "y"): 8, ("x", "x"): math.inf, ("y", "y"): None}
MAKESPAN = 2 / 2 + 4 / 8 + 8 / 2
"""One child follows `a` on its node. The other waits for its data, and ends last."""


def graph(nodes, links, nodes_key="nodes", links_key="edges", node_figure="speed", link_figure="speed"):
    return {
        nodes_key: [{"name": name, node_figure: value} for name, value in nodes.items()],
        links_key: [{"source": a, "target": b, link_figure: value} for (a, b), value in links.items()],
    }


def node_link(nodes, links, directed, wrap=lambda value: value):
    return {
        "directed": directed,
        "nodes": [{"id": name, "weight": wrap(value)} for name, value in nodes.items()],
        "links": [
            {"source": a, "target": b, "weight": wrap(value or 1e9)} for (a, b), value in links.items()
        ],
    }


def tagged(value):
    return {"type": "float", "value": value}


TASK_GRAPH = graph(COSTS, SIZES, "tasks", "dependencies", "cost", "size")
INSTANCE = {"name": "fork", "task_graph": TASK_GRAPH, "network": graph(SPEEDS, LINKS)}
PAIR = [node_link(SPEEDS, LINKS, False, tagged), node_link(COSTS, SIZES, True, tagged)]


@pytest.fixture
def makespan(write):
    def solve(data, network=None):
        options = {"cluster": write("network", json.dumps(network))} if network else {}
        result = graphsched.solve("workflow", write("saga", json.dumps(data)), method="heft", **options)
        return result.metrics["makespan_s"]

    return solve


@pytest.mark.filterwarnings("error::graphsched.InputWarning")
@pytest.mark.parametrize(
    ("data", "network"),
    [
        (INSTANCE, None),
        (TASK_GRAPH, graph(SPEEDS, LINKS)),
        (node_link(COSTS, SIZES, True), node_link(SPEEDS, LINKS, False)),
        ({"name": "forks", "pairs": [PAIR]}, None),
    ],
    ids=["instance", "two-files", "node-link", "dataset"],
)
def test_a_task_takes_cost_over_speed_and_its_data_size_over_speed(makespan, data, network):
    assert makespan(data, network) == MAKESPAN


@pytest.mark.parametrize("data", [TASK_GRAPH, INSTANCE], ids=["task-graph", "instance"])
def test_on_a_cluster_of_ours_costs_are_seconds_and_sizes_bytes(read_with_warnings, data):
    workflow, (said,) = read_with_warnings(json.dumps(data))
    assert (workflow.work_mi.tolist(), edges(workflow)) == ([2000, 8000, 8000], SIZES)
    assert "SAGA states no units" in said


THREE_NODES = {**SPEEDS, "z": 0.01}
BRANCHING = [{**edge, "probability": 0.5} for edge in TASK_GRAPH["dependencies"]]


@pytest.mark.parametrize(
    ("changes", "warning"),
    [
        ({"network": graph(THREE_NODES, {**LINKS, ("x", "z"): 80, ("y", "z"): 80})}, "from 8 to 80.*slowest"),
        ({"network": graph(THREE_NODES, {**LINKS, ("x", "z"): 0})}, r"2 pair\(s\) of nodes have no link"),
        ({"network": graph(SPEEDS, {**LINKS, ("x", "x"): 8})}, "link to itself is not used"),
        ({"task_graph": {**TASK_GRAPH, "dependencies": BRANCHING}}, "every branch is run"),
        ({"pairs": [PAIR, PAIR]}, "2 instances, and only the first is read"),
    ],
)
def test_what_the_model_lacks_gives_a_warning(makespan, changes, warning):
    with pytest.warns(InputWarning, match=warning):
        assert makespan({**INSTANCE, **changes}) == MAKESPAN


@pytest.mark.parametrize(
    ("data", "message"),
    [
        (graph(SPEEDS, LINKS), "holds a network.*--cluster"),
        ({**INSTANCE, "network": graph({"x": 0}, {})}, r"network.nodes\[0\].speed"),
        ({**INSTANCE, "network": graph(SPEEDS, {("x", "w"): 1})}, "unknown node 'w'"),
        ({**TASK_GRAPH, "tasks": [{"name": "a"}]}, r"tasks\[0\].cost"),
    ],
)
def test_a_fault_is_named(makespan, data, message):
    with pytest.raises(InputError, match=f"saga: .*{message}"):
        makespan(data)
