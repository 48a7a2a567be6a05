"""Finding the files that are written by no ancestor of their reader."""

import random

import networkx as nx
import pytest

from graphsched.problems.workflow.formats import dataflow

UNORDERED_DAX = """<adag xmlns="http://pegasus.isi.edu/schema/DAX" version="2.1" name="x">
<job id="a" name="a" runtime="300"><uses file="f" link="output" size="1000"/></job>
<job id="b" name="b" runtime="100"><uses file="f" link="input" size="1000"/></job>
</adag>"""


def test_a_reader_that_waits_for_no_writer_gives_a_warning(read_with_warnings):
    workflow, (said,) = read_with_warnings(UNORDERED_DAX)
    assert len(workflow.edges) == 0
    assert "written by a task that is no ancestor of its reader, first 'f' from 'a' to 'b'" in said


@pytest.mark.parametrize("seed", range(5))
def test_the_reads_are_those_that_a_search_of_all_ancestors_finds(seed, monkeypatch):
    monkeypatch.setattr(dataflow, "_FILES_PER_PASS", 3)
    rng, tasks, files = random.Random(seed), [f"t{n}" for n in range(25)], [f"f{n}" for n in range(20)]
    graph = nx.DiGraph((a, b) for n, a in enumerate(tasks) for b in tasks[n + 1 :] if rng.random() < 0.15)
    graph.add_nodes_from(tasks)
    inputs, outputs = ({task: rng.sample(files, count) for task in tasks} for count in (3, 1))
    expected = {
        (task, file)
        for task in tasks
        for file in inputs[task]
        if any(file in written for written in outputs.values())
        and not any(file in outputs[other] for other in {task, *nx.ancestors(graph, task)})
    }
    assert expected
    assert {read[:2] for read in dataflow.unordered_reads(graph, inputs, outputs)} == expected
