"""Reading the workflows of Pegasus: DAX 3, and the YAML or JSON of Pegasus 5."""

import json
import re

import pytest
import yaml

import graphsched
from graphsched import InputError
from tests.problems.workflow.formats.test_workflows import edges

CHAIN_DAX = """<adag xmlns="http://pegasus.isi.edu/schema/DAX" version="3.6" name="x">
<job id="a" name="a"><profile namespace="pegasus" key="runtime">300</profile>
<uses name="f" link="output" size="1000"/></job>
<job id="b" name="b"><profile namespace="pegasus" key="runtime">100</profile>
<uses name="f" link="input"/></job>
<child ref="b"><parent ref="a"/></child>
</adag>"""
CHAIN_YAML = """pegasus: "5.0"
name: x
jobs:
  - type: job
    id: a
    name: a
    profiles: {pegasus: {runtime: 300}}
    uses: [{lfn: f, type: output}]
  - type: job
    id: b
    name: b
    profiles: {pegasus: {runtime: 100}}
    uses: [{lfn: f, type: input}]
jobDependencies:
  - id: a
    children: [b]
"""
FORK_DAX = """<?xml version="1.0" encoding="UTF-8"?>
<!-- generator: python -->
<adag xmlns="http://pegasus.isi.edu/schema/DAX" version="3.6" name="fork">
  <metadata key="time">999</metadata>
  <file name="right"><metadata key="size">20</metadata><pfn url="file:///right" site="local"/></file>
  <executable namespace="demo" name="count" version="2.0">
    <profile namespace="pegasus" key="runtime">1</profile>
  </executable>
  <executable namespace="demo" name="count" version="1.0">
    <profile namespace="pegasus" key="runtime">60</profile>
    <pfn url="file:///bin/wc" site="local"><profile namespace="pegasus" key="memory">512</profile></pfn>
  </executable>
  <job id="007" name="cut">
    <argument>-i <file name="whole"/></argument>
    <profile namespace="pegasus" key="job.runtime">
      12.5
    </profile>
    <profile namespace="condor" key="request_memory">2 GB</profile>
    <stdout name="right" link="output"/>
    <uses name="whole" link="input"/>
    <uses name="left" link="output" transfer="false"><metadata key="size">10</metadata></uses>
  </job>
  <job id="no" namespace="demo" name="count"><uses name="left" link="input" size="99"/></job>
  <job id="c" namespace="demo" name="count">
    <profile namespace="pegasus" key="runtime">7</profile><uses name="right" link="input"/>
  </job>
  <child ref="no"><parent ref="007"/></child>
  <child ref="c"><parent ref="007" edge-label="x"/></child>
</adag>"""
FORK_YAML = """x-pegasus: {apiLang: python, createdOn: 07-24-20T10:08:48Z}
pegasus: 5.0.4
name: fork
metadata: {time: 999}
replicaCatalog:
  replicas:
  - lfn: right
    pfns: [{site: local, pfn: /right}]
    metadata: {size: 20}
transformationCatalog:
  transformations:
  - {namespace: demo, name: count, version: '2.0', profiles: {pegasus: {runtime: 1}}}
  - namespace: demo
    name: count
    version: 1.0
    profiles:
      pegasus: {runtime: '60'}
    sites:
    - {name: local, pfn: /bin/wc, type: installed, profiles: {pegasus: {memory: 512}}}
jobs:
- type: job
  id: 007
  name: cut
  arguments: [-i, whole]
  stdout: right
  profiles:
    pegasus: {job.runtime: 12.5}
    condor: {request_memory: 2 GB}
    env:
  uses:
  - {lfn: whole, type: input}
  - {lfn: left, type: output, stageOut: false, metadata: {size: 10}}
  - {lfn: right, type: output}
- &count
  type: job
  id: no
  namespace: demo
  name: count
  uses: [{lfn: left, type: input, size: '99'}]
- <<: *count
  id: c
  profiles: {pegasus: {runtime: 7}}
  uses: [{lfn: right, type: input}]
jobDependencies:
- id: 007
  children: [no, c]
"""


@pytest.mark.parametrize(
    "text", [CHAIN_DAX, CHAIN_YAML, json.dumps(yaml.safe_load(CHAIN_YAML))], ids=["dax", "yaml", "json"]
)
def test_a_chain_takes_the_sum_of_its_runtimes(write, one_vm, text):
    result = graphsched.solve("workflow", write("chain", text), cluster=one_vm, method="heft")
    assert result.metrics["makespan_s"] == 400


@pytest.mark.parametrize(
    "text", [FORK_DAX, FORK_YAML, FORK_YAML.replace(": ", ":\xa0")], ids=["dax", "yaml", "pasted"]
)
def test_figures_come_from_the_job_or_else_from_the_catalogs(read_with_warnings, text):
    workflow, said = read_with_warnings(text)
    assert workflow.ids == ("007", "no", "c")
    assert workflow.work_mi.tolist() == [12_500, 60_000, 7000]
    assert workflow.memory_mb.tolist() == [2048, 512, 512]
    assert edges(workflow) == {("007", "no"): 10, ("007", "c"): 20}
    assert said == []


@pytest.mark.parametrize(
    ("stated", "runtime_s", "warning"),
    [
        ("metadata: {time: '60'}", 60, "metadata.time, which has no unit and is read as seconds"),
        ("profiles: {globus: {maxWallTime: 2}}", 120, "only a limit, in minutes"),
        ("arguments: []", 0, "1 of 2 task(s) have no runtime, first 'a'; each is read as 0 s"),
        ("profiles: {pegasus: {runtime: 5, cores: 8}}", 5, "up to 8 cores"),
        (
            "profiles: {pegasus: {runtime: 5}, condor: {request_memory: 2*X}}",
            5,
            "request_memory that is no amount",
        ),
    ],
)
def test_whatever_is_assumed_of_a_job_gives_one_warning(read_with_warnings, stated, runtime_s, warning):
    workflow, (said,) = read_with_warnings(CHAIN_YAML.replace("profiles: {pegasus: {runtime: 300}}", stated))
    assert workflow.work_mi[0] == 1000 * runtime_s
    assert warning in said


@pytest.mark.parametrize(
    "text",
    [
        CHAIN_DAX.replace('<job id="a" name="a">', '<dax id="a" file="a">').replace("</job>", "</dax>", 1),
        CHAIN_YAML.replace("type: job", "type: pegasusWorkflow", 1),
    ],
    ids=["dax", "yaml"],
)
def test_a_subworkflow_is_one_task(read_with_warnings, text):
    workflow, (said,) = read_with_warnings(text)
    assert list(edges(workflow)) == [("a", "b")]
    assert "first 'a', are sub-workflows" in said


@pytest.mark.parametrize(
    "text", [re.sub("<child.*", "", CHAIN_DAX), CHAIN_YAML.split("jobDependencies")[0]], ids=["dax", "yaml"]
)
def test_an_edge_that_a_file_implies_is_added_as_the_planner_does(read_with_warnings, text):
    workflow, (said,) = read_with_warnings(text)
    assert list(edges(workflow)) == [("a", "b")]
    assert "no ancestor of its reader, first 'f' from 'a' to 'b'; an edge is added" in said


ALIAS_BOMB = "a0: &a0 [x, x]\n" + "".join(f"a{n + 1}: &a{n + 1} [*a{n}, *a{n}]\n" for n in range(40))


@pytest.mark.parametrize(
    ("text", "message"),
    [
        (CHAIN_DAX.replace("300", "soon"), "line 2, job 'a': pegasus.runtime 'soon' is not a number"),
        (CHAIN_DAX.replace('"1000"', '"big"'), "line 3, <uses>: size 'big' is not a number"),
        (CHAIN_YAML.replace("300", "5:00"), "job 'a': pegasus.runtime '5:00' is not a number"),
        (CHAIN_YAML.replace("output", "outptu"), "job 'a': file 'f': unknown direction 'outptu'"),
        (CHAIN_YAML.replace("[b]", "[z]"), "jobDependencies[0]: unknown child 'z'"),
        (CHAIN_YAML.replace("id: a\n    children: [b]", "id: b\n    children: [a]"), "is not a DAG"),
        (CHAIN_YAML.replace("    id: b\n", ""), "jobs[1].id: Field required"),
        (CHAIN_YAML.replace("name: x", "name: x: y"), "line 2, column 8: not valid YAML"),
        (CHAIN_YAML.replace("name: x", "name: !!python/name:len x"), "line 2, column 7: not valid YAML"),
        (CHAIN_YAML + "deep: " + "[" * 200 + "]" * 200, "its nesting is above the limit"),
        (CHAIN_YAML + ALIAS_BOMB, "its number of values is above the limit"),
    ],
    ids=range(11),
)
def test_a_fault_is_named_with_its_place(read_with_warnings, text, message):
    with pytest.raises(InputError, match=f"input: {re.escape(message)}"):
        read_with_warnings(text)
