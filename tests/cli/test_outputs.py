"""No output replaces an input, and one that cannot be written is refused before the work starts."""

import shutil

import pytest

import graphsched
from graphsched import InputError
from graphsched.core import bundled
from graphsched.methods.solver import Solver
from tests.problems.timetable.cases import SMALL
from tests.running import run

CLUSTER = """start = 2023-03-08T00:00:00Z
hosts = [{name = "h", mips = 9, idle_watts = 1, peak_watts = 2, carbon = "carbon.csv"}]
vms = [{name = "v", host = "h", mips = 1000}]"""


@pytest.fixture
def inputs(write, tmp_path, monkeypatch):
    """A workflow whose cluster names a carbon series, with links to that, and a run folder."""
    monkeypatch.chdir(tmp_path)
    write("tasks.csv", "id,runtime,parents\na,9,\n")
    write("cluster.toml", CLUSTER)
    carbon = write("carbon.csv", "time,gCO2/kWh\n2023-03-08T00:00Z,50\n2023-03-08T01:00Z,60\n")
    (tmp_path / "soft.png").symlink_to(carbon)
    (tmp_path / "hard.png").hardlink_to(carbon)
    (tmp_path / "loop").symlink_to("loop")
    (tmp_path / "run").mkdir()
    shutil.copy(bundled("models", "workflow", "model.safetensors"), "run/best.safetensors")
    (tmp_path / "model.csv").hardlink_to("run/best.safetensors")
    write("run/recipe.toml", "updates = 1")


@pytest.mark.parametrize(
    ("flags", "message"),
    [
        ("--out tasks.csv", "is an input"),
        ("--out run/../cluster.toml", "is an input"),
        ("--out carbon.csv", "is an input"),
        ("--plot soft.png", "is an input"),
        ("--plot hard.png", "is an input"),
        ("--out a.png --plot ./a.png", "another output"),
        ("--out run/best.safetensors", "is a model"),
        ("--model run --out run/recipe.toml", "is an input"),
        ("--model run --out model.csv", "is an input"),
        ("--out run", "is a folder"),
        ("--out tasks.csv/new/a.json", "cannot be written (Not a directory)"),
        ("--plot tasks.csv/a.png", "cannot be written (Not a directory)"),
        ("--out loop", "cannot be written"),
        (f"--out {'a' * 300}", "cannot be written (File name too long)"),
    ],
    ids=lambda text: text[:30],
)
def test_a_bad_output_is_refused_before_any_method_runs(flags, message, inputs, monkeypatch, capsys):
    monkeypatch.setattr(Solver, "__call__", lambda *_: pytest.fail("it ran"))
    assert run("solve", "workflow", "tasks.csv", "--cluster", "cluster.toml", *flags.split()) == 2
    assert message in capsys.readouterr().err


def test_a_result_is_saved_over_old_results_but_not_over_inputs(inputs):
    instance = graphsched.read("workflow", "tasks.csv", cluster="cluster.toml")
    result = graphsched.solve("workflow", instance, method="heft", model="run")
    for save, path in [(result.save, "carbon.csv"), (result.plot, "hard.png"), (result.save, "model.csv")]:
        with pytest.raises(InputError, match="is an input"):
            save(path)
    for _ in range(2):
        result.save("run/schedule.csv")
        assert graphsched.check("workflow", result.instance, "run/schedule.csv").feasible


def test_only_the_solution_may_replace_the_initial_timetable(write, tmp_path):
    term, out = write("term.xml", SMALL), tmp_path / "timetable.png"
    assert run("solve", "timetable", term, "--method", "greedy", "--out", out) == 0
    assert run("solve", "timetable", term, "--initial", out, "--iterations", 100, "--out", out) == 0
    assert run("solve", "timetable", term, "--initial", out, "--plot", out) == 2
    assert graphsched.check("timetable", term, out).feasible
