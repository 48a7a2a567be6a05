"""The commands, their output and their exit status, tested on the workflow problem."""

import json
import subprocess
import sys
from typing import NamedTuple

import pytest

from graphsched.cli import main
from graphsched.problems.workflow.formats.instances import EXAMPLES
from tests.problems.workflow.cases import METHODS


class Finished(NamedTuple):
    status: int
    stdout: str
    stderr: str


@pytest.fixture
def run(capsys):
    """Run a command in this process, and capture what it prints."""

    def run(*arguments):
        with pytest.raises(SystemExit) as stop:
            main([str(argument) for argument in arguments])
        return Finished(stop.value.code, *capsys.readouterr())

    return run


@pytest.fixture
def tasks(write):
    """A small workflow. Its task names look like a matplotlib formula and like rich's markup."""
    return write("tasks.csv", "id,runtime,parents\na,9000,\n$b^$,5000,a\n[red]c,7000,a\n")


def test_solve_writes_what_check_confirms(run, tasks, tmp_path):
    flags = "--carbon-weight", 0.75, "--no-insertion", "--json"
    solution, plot = tmp_path / "new" / "schedule.csv", tmp_path / "gantt.png"

    solved = run("solve", "workflow", tasks, "--iterations", 1000, "--out", solution, "--plot", plot, *flags)
    result = json.loads(solved.stdout)
    assert solved.status == 0
    assert (result["problem"], result["method"], result["feasible"]) == ("workflow", "search", True)
    assert set(result["metrics"]) == {"makespan_s", "energy_j", "carbon_g"}
    assert "bundled cluster" in solved.stderr
    assert plot.read_bytes().startswith(b"\x89PNG")

    checked = run("check", "workflow", tasks, solution, *flags)
    report = json.loads(checked.stdout)
    assert checked.status == 0
    assert report["objective"] == result["objective"]
    assert report["violations"] == []


def test_an_infeasible_answer_is_written_and_exits_with_1(run, tasks, tmp_path):
    solution = tmp_path / "schedule.json"
    solved = run("solve", "workflow", tasks, "--method", "policy", "--deadline", 1, "--out", solution)
    assert solved.status == 1
    assert "deadline: the schedule ends" in solved.stdout
    assert run("check", "workflow", tasks, solution).status == 0
    assert run("check", "workflow", tasks, solution, "--deadline", 1).status == 1


def test_the_bundled_example_has_a_pareto_front(run, tmp_path):
    solved = run("solve", "workflow", "--pareto", "--plot", tmp_path / "front.svg", "--json")
    assert solved.status == 0
    assert len(json.loads(solved.stdout)["pareto"]) > 3
    assert "green-heft" in (tmp_path / "front.svg").read_text()


def test_inspect_gives_counts_at_the_top_level_and_warnings(run, tasks):
    summary = json.loads(run("inspect", "workflow", tasks, "--json").stdout)
    assert (summary["tasks"], summary["edges"], len(summary["warnings"])) == (3, 2, 1)
    assert "gCO2/kWh" in run("inspect", "workflow", tasks).stdout


def test_generate_train_and_compare(run, tmp_path):
    dataset, same_dataset, run_folder = tmp_path / "first", tmp_path / "second", tmp_path / "run"
    flags = "--size", "12x3", "--count", 2, "--shape", "deep"
    assert run("generate", "workflow", *flags, "--out", dataset).status == 0
    assert run("generate", "workflow", *flags, "--out", same_dataset).status == 0
    files = sorted((dataset / "train").iterdir())
    for file in files:
        assert file.read_text() == (same_dataset / "train" / file.name).read_text()

    trained = run("train", "workflow", "--dataset", dataset, "--updates", 1, "--out", run_folder)
    assert (trained.status, trained.stdout) == (0, "")

    compared = run("compare", "workflow", *files, "--model", run_folder, "--iterations", 1000)
    assert compared.status == 0
    for name in [*METHODS, "lower bound"]:
        assert compared.stdout.count(f"\n{name} ") == 2


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["solve", "workflw"], "did you mean 'workflow'"),
        (["solve", "workflow", "absent.json"], "absent.json: cannot be read"),
        (["solve", "workflow", "--method", "greenheft"], "did you mean 'green-heft'"),
        (
            ["solve", "workflow", "--carbon-weight", "2"],
            "carbon_weight: Input should be less than or equal to 1",
        ),
        (["solve", "workflow", "--deadline", "nan"], "deadline"),
        (["solve", "workflow", "--samples", "0"], "samples"),
        (["solve", "workflow", "--start", "soon"], "'soon' is not one clear time"),
        (["solve", "workflow", "--model", "nowhere"], "nowhere: does not exist"),
        (["solve", "workflow", "--plot", "x.doc"], "unknown picture format"),
        (["solve", "workflow", "--pareto", "--deadline", "9"], "no Pareto front"),
        (["solve", "workflow", "x.csv", "--out", "x.csv"], "is an input"),
        (["solve", "workflow", "--colour"], "No such option"),
        (["generate", "workflow", "--size", "5", "--out", EXAMPLES], "is in use"),
        (["train", "workflow", "--encoder", "gcn", "--out", "unused"], "network.encoder"),
    ],
)
def test_bad_usage_exits_with_2_and_one_message(run, arguments, message):
    refused = run(*arguments)
    assert (refused.status, refused.stdout) == (2, "")
    assert message in refused.stderr


def test_commands_without_a_network_do_not_import_torch(tasks, tmp_path):
    solution = str(tmp_path / "schedule.json")
    commands = [
        ["--help"],
        ["solve", "workflow", str(tasks), "--method", "heft", "--out", solution],
        ["inspect", "workflow", str(tasks)],
        ["check", "workflow", str(tasks), solution],
    ]
    script = f"""
import sys
from graphsched.cli import main
for command in {commands!r}:
    try:
        main(command)
    except SystemExit as stop:
        assert stop.code == 0, command
assert "torch" not in sys.modules
"""
    assert subprocess.run([sys.executable, "-c", script], capture_output=True).returncode == 0
