import csv
import itertools
import json
import re
import warnings

import networkx as nx
import pytest

import graphsched
from graphsched import InputError, InputWarning
from graphsched.problems.workflow.formats.instances import EXAMPLES
from graphsched.problems.workflow.problem import PROBLEM


def read(source, **options):
    return graphsched.read("workflow", source, cluster=EXAMPLES / "cluster.toml", **options).workflow


def edges(workflow):
    return {
        (workflow.ids[a], workflow.ids[b]): size
        for (a, b), size in zip(workflow.edges, workflow.edge_bytes, strict=True)
    }


def test_every_real_workflow_reads_to_its_figures(data):
    with (data / "expected_workflows.csv").open() as file:
        rows = [row for row in csv.DictReader(file) if "not a DAG" not in row["note"]]
    assert len(rows) == 22
    for row in rows:
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            warnings.filterwarnings("ignore", ".*_hourly.csv: the columns .* are not read")  # The cluster's.
            found = graphsched.inspect("workflow", data / row["file"], cluster=data / "cluster.toml")
        negative = int(row["negative_runtimes"])
        assert (found["tasks"], found["edges"]) == (int(row["tasks"]), int(row["edges"])), row
        assert found["work_mi"] / 1000 == pytest.approx(float(row["sum_of_runtimes_s"]), abs=1e-3)
        assert found["zero_work_tasks"] == int(row["zero_runtimes"]) + negative
        expected = [f"{negative} negative runtime"] * (negative > 0)
        expected += ["no ancestor of its reader"] * ("all parents/children lists empty" in row["note"])
        assert all(part in str(each.message) for part, each in zip(expected, said, strict=True)), row


def test_the_real_cyclic_trace_is_refused_with_a_true_cycle(data):
    path = data / "wfformat/defective/rnaseq-nextflow-chameleon-001.json"
    with pytest.raises(InputError, match="cycle") as refusal:
        read(path)
    cycle = str(refusal.value).split("the cycle ")[1].split(" -> ")
    parents = {task["name"]: task["parents"] for task in json.loads(path.read_text())["workflow"]["tasks"]}
    assert cycle[0] == cycle[-1]
    assert all(parent in parents[child] for parent, child in itertools.pairwise(cycle))


@pytest.mark.parametrize(
    ("old", "name"),
    [
        ("v1.2", "montage-chameleon-dss-05d-001.json"),
        ("v1.3", "epigenomics-chameleon-hep-2seq-100k-001.json"),
    ],
)
def test_one_run_in_two_versions_is_one_dag(data, old, name):
    one, other = (read(data / "wfformat" / version / name) for version in (old, "v1.5"))
    assert edges(one) == edges(other)
    assert dict(zip(one.ids, one.work_mi, strict=True)) == dict(zip(other.ids, other.work_mi, strict=True))


def old_task(name, runtime, parents, **files):
    uses = [{"name": file, "link": link, "size": size} for file, (link, size) in files.items()]
    return {"name": name, "runtime": runtime, "parents": parents, "files": uses}


OLD = {
    "workflow": {
        "jobs": [
            old_task("a", 1.5, [], x=("output", 70), unread=("output", 5)),
            old_task("b", 0, ["a", "a"], x=("input", 1)),
            old_task("c", 3, ["a", "b"], x=("input", 1)),
        ]
    }
}
NEW = {
    "workflow": {
        "specification": {
            "tasks": [
                {"id": "a", "name": "same", "children": ["b"], "outputFiles": ["x", "unread"]},
                {"id": "b", "name": "same", "inputFiles": ["x"]},
                {"id": "c", "name": "same", "parents": ["a", "b"], "inputFiles": ["x"]},
            ],
            "files": [{"id": "x", "sizeInBytes": 70}, {"id": "unread", "sizeInBytes": 5}],
        },
        "execution": {
            "tasks": [{"id": k, "runtimeInSeconds": s} for k, s in (("c", 3), ("a", 1.5), ("b", 0))]
        },
    }
}
DAX = """<?xml version="1.0" encoding="UTF-8"?><adag xmlns="http://pegasus.isi.edu/schema/DAX">
<job id="a" runtime="1.5"><uses file="x" link="output" size="70"/></job>
<job id="b" runtime="0"><uses file="x" link="input" size="999"/></job>
<job id="c" runtime="3"><uses file="x" link="input" size="1"/></job>
<child ref="b"><parent ref="a"/></child><child ref="c"><parent ref="a"/><parent ref="b"/></child></adag>"""
SAME = {
    "wfformat 1.2": json.dumps(OLD),
    "wfformat 1.5": json.dumps(NEW),
    "dax": DAX,
    "table": "id,runtime,parents,output_bytes\na,1.5,,70\nb,0,a,\nc,3,a b,\n",
    "spreadsheet": "Plan\n\nTask ID;Runtime (min);Depends on;Output bytes\n"
    'a;0,025;-;70\nb;0;a\nc;0,05;"a; b"\n;;\n',
    "dataframe": ",id,duration,parents,output_bytes\n"
    "0,a,0:00:01.5,[],70\n1,b,0:00:00,['a'],\n2,c,0:00:03,\"['a', 'b']\",\n",
}


@pytest.mark.parametrize("kind", SAME)
def test_every_format_is_recognised_by_content_and_gives_the_same_workflow(write, kind):
    workflow = read(write("input.dat", SAME[kind]), work_scale=2)
    assert workflow.ids == ("a", "b", "c")
    assert workflow.work_mi == pytest.approx([3000, 0, 6000])
    assert edges(workflow) == {("a", "b"): 70, ("a", "c"): 70, ("b", "c"): 0}


def test_a_networkx_graph():
    graph = nx.DiGraph([(1, 2, {"bytes": 9})])
    graph.add_node(1, runtime=2)
    with pytest.raises(InputError, match="node '2': runtime"):
        read(graph)
    graph.add_node(2, runtime=3)
    assert (read(graph).work_mi.tolist(), edges(read(graph))) == ([2000, 3000], {("1", "2"): 9})


def test_negative_figures_are_zero_with_one_warning(write):
    with pytest.warns(InputWarning, match=r"1 negative runtime\(s\) and 1 negative size") as said:
        workflow = read(write("w", DAX.replace('"1.5"', '"-1"').replace('"70"', '"-70"')))
    assert (len(said), workflow.work_mi[0], workflow.edge_bytes.sum()) == (1, 0, 0)


def cloudsim(count):
    tasks = [{"id": 0, "length": 10, "child_ids": [1]}, {"id": 1, "length": 20, "req_memory_mb": 8}]
    host = {
        "id": 3,
        "cpu_speed_mips": 10,
        "power_idle_watt": 1,
        "power_peak_watt": 2,
        "carbon_intensity_curve": list(range(24)),
    }
    workflows = [{"id": k, "arrival_time": 100 * k, "tasks": tasks} for k in range(count)]
    return json.dumps(
        {"workflows": workflows, "hosts": [host], "vms": [{"id": 7, "host_id": 3, "cpu_speed_mips": 5}]}
    )


def test_cloudsim_ids_are_prefixed_only_when_there_are_several_workflows(write):
    one, two = (
        graphsched.solve("workflow", write("w", cloudsim(n)), method="heft").solution.tasks for n in (1, 2)
    )
    assert [row[:4] for row in one] == [("0", "7", 0, 2), ("1", "7", 2, 6)]
    assert [(row.id, row.start) for row in two] == [("0:0", 0), ("0:1", 2), ("1:0", 100), ("1:1", 102)]
    assert graphsched.solve(
        "workflow", write("w", cloudsim(1)), method="heft", start="2024-05-01 13:00"
    ).metrics["carbon_g"] == pytest.approx(13 * 3 / 3.6e6)


def test_our_own_file_keeps_tables_and_the_goal(write, tmp_path):
    table = write("t", json.dumps({"cost": [[4, 2], [1, 9]], "edges": [[0, 1, 1.5]]}))
    stored = graphsched.read(
        "workflow", PROBLEM.write(graphsched.read("workflow", table, deadline=50), tmp_path / "x")
    )
    assert stored.goal.deadline == 50
    assert graphsched.solve("workflow", stored, method="heft").metrics["makespan_s"] == 4.5


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("id,runtime,parents\na,1,c\nb,1,a\nc,1,b\nd,1,", "the cycle c -> a -> b -> c"),
        ("id,runtime,parents\na,1,a", "the cycle a -> a"),
        (
            "id,runtime,parents\nalign,1,\nb,1,allign",
            "line 3: unknown parent 'allign'; did you mean 'align'?",
        ),
        ("id,runtime,parents\na,1,\na,2,", "line 3: task id 'a' is used twice"),
        ("id,runtime,parents\na,,", "line 2, column 'runtime': is empty"),
        ("id,runtime,parent_tasks_x\na,1,", "no column 'parents'"),
        ("id,runtime,parents\n", "no rows"),
        ("hello", "found no header row"),
        ('{"workflow": {"tasks": []}}', "has no tasks"),
        ('{"workflow": {"tasks": [{"name": "a", "runtime": NaN}]}}', "workflow.tasks[0].runtime"),
        ('{"workflow": {"tasks": [', "line 1, column 25: not valid JSON"),
        ("[1, 2]", "is JSON, but"),
        (
            json.dumps(NEW).replace('"id": "c", "runtimeInS', '"id": "z", "runtimeInS'),
            "task 'c' has no runtime",
        ),
        (DAX.replace('runtime="3"', 'runtime="soon"'), "line 4, <job>: runtime 'soon' is not a number"),
        (DAX.replace('runtime="3"', 'runtime="nan"'), "job 'c': nan is not a usable runtime"),
        (DAX[:-3], "not valid XML"),
        ('<!DOCTYPE adag [<!ENTITY e "x">]><adag>&e;</adag>', "line 1: declares an entity"),
        ('{"format": 2, "problem": "workflow"}', "has format 2"),
        ('{"cost": [[1, 2]]}', "has durations for 2 VMs"),
    ],
)
def test_a_bad_workflow_is_refused_with_file_place_and_cause(write, text, message):
    with pytest.raises(InputError, match=f"bad.txt: .*{re.escape(message)}"):
        read(write("bad.txt", text))


@pytest.mark.parametrize("name", ["s.json", "s.csv"])
def test_a_schedule_comes_back_from_its_file_unchanged(write, tmp_path, name):
    tasks = write("w.csv", 'id,runtime,parents\n=x,0.1,\n"é, $1$",7,=x\n007,3,')
    result = graphsched.solve("workflow", tasks, cluster=EXAMPLES / "cluster.toml", method="heft")
    result.save(tmp_path / name)
    assert PROBLEM.read_solution(tmp_path / name) == result.solution
