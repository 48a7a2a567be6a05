"""Nextflow's trace, and the edges that its graph of processes implies."""

import itertools

import pytest

import graphsched
from graphsched import InputError

OPERATORS = ("map", "collect")


def trace(*rows, header="name|status|realtime"):
    return "\n".join([header, *rows]).replace("|", "\t") + "\n"


def completed(*names):
    return trace(*(f"{name}|COMPLETED|1s" for name in names))


def chain(*steps):
    """Return the graph of processes and operators that each feed the next, as Nextflow writes it."""
    nodes = [
        f'v{at} [shape=circle,label="",xlabel="{step}"];' if step in OPERATORS else f'v{at} [label="{step}"];'
        for at, step in enumerate(steps)
    ]
    edges = [f"{nodes[at]}\n{nodes[at + 1]}\nv{at} -> v{at + 1};\n" for at in range(len(steps) - 1)]
    return 'digraph "dag" {\nrankdir=TB;\n' + "\n".join(edges) + "}\n"


@pytest.mark.parametrize(
    "rows",
    [
        ["A|1h|1m 13s|4|2 GB|1 GB", "B|1h|31ms|-|-|512 KB", "C|1h|1d 2h 3m 4s|1|-|0", "D|1h|0|1|-|-"],
        ["A|9|73000|4|2147483648|1", "B|9|31|-|-|524288", "C|9|93784000|1|-|0", "D|9|0|1|-|-"],
    ],
    ids=["human", "raw"],
)
def test_figures(read, rows):
    text = trace(*rows, header="name|duration|realtime|cpus|memory|peak_rss")
    tasks, _, said = read(text, dag=chain(*"ABCD"))
    assert tasks == {"A": (73, 4, 2048), "B": (0.031, 1, 0.5), "C": (93784, 1, 0), "D": (0, 1, 0)}
    assert said == []


def test_the_last_completed_attempt_counts(read):
    text = trace(
        *("1|a1|A (x)|FAILED|1|9s", "2|a2|A (x)|COMPLETED|2|2s", "3|a3|A (lost)|ABORTED|1|-"),
        *("4|b1|B (x)|COMPLETED|1|9s", "9|b1|B (x)|CACHED|1|3s"),
        *("5|c1|C|COMPLETED|1|9s", "6|c2|C|COMPLETED|2|4s"),
        *("11|d1|D (x)|COMPLETED|1|6s", "7|d2|D (x)|COMPLETED|1|5s"),
        header="task_id|hash|name|status|attempt|realtime",
    )
    tasks, _, (said,) = read(text, dag=chain(*"ABCD"))
    runtimes_s = {task_id: runtime_s for task_id, (runtime_s, _, _) in tasks.items()}
    assert runtimes_s == {"A (x)": 2, "B (x)": 3, "C": 4, "D (x)": 5, "D (x)#2": 6}
    assert "1 task(s) were never completed, first 'A (lost)'" in said


@pytest.mark.parametrize(
    ("between", "parent_tags", "child_tags", "linked"),
    [
        ([], "xy", "xy", "xx yy"),
        (["map", "SKIPPED", "map"], "xy", "xy", "xx yy"),
        (["map"], "xy", "xz", "xx xz yz"),
        (["collect", "map"], "xy", "xy", "xx xy yx yy"),
        ([], "12", "12", "11 22"),
        ([], "12", "1", "11 21"),
    ],
)
def test_tasks_are_linked_by_tag_or_else_all_to_all(read, between, parent_tags, child_tags, linked):
    names = [f"A ({tag})" for tag in parent_tags] + [f"B ({tag})" for tag in child_tags]
    _, edges, _ = read(completed(*names), dag=chain("A", *between, "B"))
    assert edges == {(f"A ({parent})", f"B ({child})") for parent, child in linked.split()}


def test_process_and_tag_may_have_columns_and_the_graph_longer_names(read):
    text = trace("A|x (1)|1s", "A|y|1s", "B|x (1)|1s", "OTHER|-|1s", header="process|tag|realtime")
    _, edges, (said,) = read(text, dag=chain("MAIN:A", "MAIN:B"))
    assert edges == {("A (x (1))", "B (x (1))")}
    assert "lacks 1 process(es) of the trace, first 'OTHER'" in said


def test_many_tasks_are_linked_through_a_join(read, caplog):
    parents, children = ([f"{process} ({process}{number})" for number in range(80)] for process in "AB")
    with caplog.at_level("INFO", "graphsched"):
        tasks, edges, _ = read(completed(*parents, *children), dag=chain("A", "B"))
    join = ["join of A"]
    assert tasks["join of A"] == (0, 1, 0)
    assert edges == {*itertools.product(parents, join), *itertools.product(join, children)}
    assert "the edges are inferred" in caplog.text


def test_without_the_graph_there_is_a_warning(read):
    _, edges, (said,) = read(completed("A", "B"))
    assert not edges
    assert "give --dag" in said


@pytest.mark.parametrize(
    ("text", "dag", "message"),
    [
        (trace("A|ab/12|1s", header="name|hash|duration"), chain(*"AB"), "input: has no column 'realtime'"),
        (trace("A|FAILED|1s"), chain(*"AB"), "input: has no completed task"),
        (trace("A|COMPLETED|soon"), chain(*"AB"), "input: line 2, column 'realtime'"),
        (trace("A|COMPLETED|1s", "echo"), chain(*"AB"), "input: line 3, column 'status': is empty"),
        (completed("A"), "flowchart TB\n  v0 --> v1", "dag: is not a graph in DOT"),
        (completed("A"), chain(*"XY"), "dag: has none of the trace's processes"),
        ("name,runtime,realtime,parents\na,1,1,\n", chain(*"AB"), "--dag goes only with Nextflow's trace"),
    ],
    ids=range(7),
)
@pytest.mark.filterwarnings("ignore::graphsched.InputWarning")
def test_bad_input_is_refused(read, text, dag, message):
    with pytest.raises(InputError, match=message):
        read(text, dag=dag)


@pytest.mark.filterwarnings("ignore::graphsched.InputWarning")
def test_a_real_trace(data):
    folder = data / "nextflow"
    instance = graphsched.read("workflow", folder / "execution_trace.txt", dag=folder / "pipeline_dag.dot")
    workflow, index = instance.workflow, instance.task_index
    assert len(workflow.ids) == 209
    retried = index["run_method (label_projection:mlp_scran-pancreas_batch:openproblems-r-base)"]
    assert workflow.work_mi[retried] == 613 * 1000
    assert [index["list_tasks"], index["list_metrics (denoising)"]] in workflow.edges.tolist()
