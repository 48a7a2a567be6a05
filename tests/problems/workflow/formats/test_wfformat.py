"""What WfFormat's traces may leave out, and the figures of theirs that are converted or not used."""

import json

import pytest

from tests.problems.workflow.formats.test_workflows import edges


def legacy(*tasks):
    return json.dumps({"workflow": {"tasks": tasks}})


def current(tasks, executed, files=()):
    execution = {"execution": {"tasks": executed}} if executed else {}
    return json.dumps({"workflow": {"specification": {"tasks": tasks, "files": files}, **execution}})


def test_a_legacy_kilobyte_is_1000_bytes(read_with_warnings):
    in_kb, _ = read_with_warnings(legacy({"name": "a", "runtime": 10, "memory": 1_060_000}))
    in_bytes, _ = read_with_warnings(legacy({"name": "a", "runtime": 10, "memoryInBytes": 1_060_000_000}))
    assert in_kb.memory_mb[0] == in_bytes.memory_mb[0] == pytest.approx(1010.9, abs=0.01)


STAGE_THEN_A = [{"id": "stage"}, {"id": "a", "parents": ["stage"]}]


@pytest.mark.parametrize(
    ("text", "work_mi", "count"),
    [
        (
            legacy({"name": "stage"}, {"name": "a", "runtimeInSeconds": 10, "parents": ["stage"]}),
            [0, 10_000],
            1,
        ),
        (current(STAGE_THEN_A, [{"id": "a", "runtimeInSeconds": 10}]), [0, 10_000], 1),
        (current(STAGE_THEN_A, []), [0, 0], 2),
    ],
    ids=["1.4", "1.5", "never-run"],
)
def test_a_missing_runtime_is_0_with_a_warning(read_with_warnings, text, work_mi, count):
    workflow, (said,) = read_with_warnings(text)
    assert workflow.work_mi.tolist() == work_mi
    assert f"{count} of 2 task(s) have no runtime, first 'stage'" in said


@pytest.mark.parametrize(
    "text",
    [
        legacy({"name": "a", "runtime": 1, "cores": 16}, {"name": "b", "runtime": 1, "cores": 1}),
        current([{"id": "a"}], [{"id": "a", "runtimeInSeconds": 3600, "coreCount": 16}]),
    ],
    ids=["1.3", "1.6"],
)
def test_several_cores_give_one_warning(read_with_warnings, text):
    _, (said,) = read_with_warnings(text)
    assert "1 task(s) state up to 16 cores, but task cores are not used" in said


def test_inputs_without_any_output_give_a_warning(read_with_warnings):
    tasks = [{"id": "a", "outputFiles": []}, {"id": "b", "parents": ["a"], "inputFiles": ["mid"]}]
    executed = [{"id": name, "runtimeInSeconds": 1} for name in "ab"]
    workflow, (said,) = read_with_warnings(current(tasks, executed, [{"id": "mid", "sizeInBytes": 4e9}]))
    assert edges(workflow) == {("a", "b"): 0}
    assert "children read files, but no task lists an output" in said
