"""Cores and `runtime_cv` from each reader, and the manual's examples with cores."""

import json
import re
import shlex
import warnings
from pathlib import Path

import networkx as nx
import numpy as np
import pytest

import graphsched
from graphsched import InputError
from graphsched.core import bundled
from tests.running import run

EXAMPLES = bundled("datasets", "examples", "workflow")
CLUSTER = EXAMPLES / "cores.toml"
CLOUDSIM = {
    "workflows": [{"id": 0, "tasks": [{"id": 0, "length": 1, "pes": "CORES"}]}],
    "vms": [{"id": 0, "host_id": 0, "cpu_speed_mips": 1, "cpu_cores": 8}],
    "hosts": [{"id": 0, "cores": 64, "cpu_speed_mips": 64, "power_idle_watt": 0, "power_peak_watt": 1}],
}
SAGA = {
    "task_graph": {"tasks": [{"name": "a", "cost": 1, "cores": "CORES"}], "dependencies": []},
    "network": {"nodes": [{"name": "x", "speed": 1, "cores": 8}], "edges": []},
}
SPECIFIED = {
    "specification": {"tasks": [{"id": "a"}]},
    "execution": {"tasks": [{"id": "a", "coreCount": "CORES"}]},
}
TEXTS = {
    **{name: f"id,runtime,parents,{name}\na,1,,CORES\n" for name in ("cores", "CPUs", "threads")},
    "wfformat 1.4": json.dumps({"workflow": {"tasks": [{"name": "a", "runtime": 1, "cores": "CORES"}]}}),
    "wfformat 1.5": json.dumps({"workflow": SPECIFIED}),
    "dax": '<adag><job id="a" runtime="1" cores="CORES"/></adag>',
    "pegasus 5": "pegasus: '5.0'\njobs:\n  - {id: a, profiles: {condor: {request_cpus: CORES}}}\n",
    "cloudsim": json.dumps(CLOUDSIM),
    "saga": json.dumps(SAGA),
    "cost table": '{"cost": [[1, 1, 1]], "cores": [CORES]}',
}

pytestmark = pytest.mark.filterwarnings("ignore::graphsched.InputWarning")


@pytest.mark.parametrize("name", TEXTS)
def test_task_cores_are_rounded_up_and_checked(write, name):
    def read(cores):
        return graphsched.read("workflow", write("w", TEXTS[name].replace("CORES", cores)), cluster=CLUSTER)

    assert [read(cores).task_cores[0] for cores in ("0", "2.1", "16")] == [1, 3, 16]
    for cores, message in (("-2", "-2 cores"), ("1e300", "cores"), ("17", "it needs 17 cores")):
        with pytest.raises(InputError, match=message):
            read(cores)


@pytest.mark.parametrize("name", ["cloudsim", "saga"])
def test_a_file_with_machines_may_state_their_cores(write, name):
    instance = graphsched.read("workflow", write("w", TEXTS[name].replace("CORES", "2")))
    assert (instance.vm_cores.tolist(), instance.task_cores.tolist()) == ([8], [2])


def test_runtime_cv_from_a_table_and_a_graph(write):
    graph = nx.DiGraph()
    graph.add_nodes_from([("a", {"runtime": 1, "threads": 2, "runtime_cv": 0.25}), ("b", {"runtime": 1})])
    table = "id,parents,runtime_cv{},cores,runtime\na,,{},2,1\nb,,,,1\n"
    for source in (graph, write("a", table.format("", 0.25)), write("b", table.format(" (%)", 25))):
        workflow = graphsched.read("workflow", source, cluster=CLUSTER).workflow
        np.testing.assert_equal([workflow.runtime_cv, workflow.cores], [[0.25, np.nan], [2, 1]])
    with pytest.raises(InputError, match=r"line 2: task 'a' has runtime_cv -1"):
        graphsched.read("workflow", write("c", table.format("", -1)))


def test_unused_cores_give_one_warning_and_used_ones_none(write, one_vm):
    path = write("w", "id,runtime,parents,cores\na,1,,4\n")
    for cluster, count in ((one_vm, 1), (CLUSTER, 0)):
        with warnings.catch_warnings(record=True) as said:
            warnings.simplefilter("always")
            graphsched.read("workflow", graphsched.read("workflow", path, cluster=cluster), deadline=9)
        assert ["task cores are not used" in str(each.message) for each in said] == [True] * count


def test_inspect_gives_the_cores(write, capsys):
    path = write("w", "id,runtime,parents,cores\na,1,,4\n")
    assert run("inspect", "workflow", str(path), "--cluster", str(CLUSTER), "--json") == 0
    found = json.loads(capsys.readouterr().out)
    assert (found["cores"], found["largest_vm_cores"], found["largest_task_cores"]) == (32, 16, 4)


def test_the_manuals_commands_for_the_engines_run_without_warnings(monkeypatch, capsys):
    page = (Path(__file__).parents[4] / "docs" / "formats.md").read_text()
    monkeypatch.chdir(EXAMPLES)
    commands = re.findall(r"```sh\ngraphsched (.*)\n", page)
    assert [run(*shlex.split(command)) for command in commands] == [0, 0]
    assert "warning" not in capsys.readouterr().err.lower()
