"""`evaluate`: its rows and means against values worked by hand, its inputs, and its refusals."""

import csv
import json
import os
import re
import signal
from pathlib import Path
from types import MappingProxyType

import pytest

import graphsched
from graphsched import InputError, InputWarning
from graphsched.core.registry.plugins import REGISTERED
from graphsched.problems.jobshop.problem import JobShopProblem
from graphsched.problems.jobshop.solution import Schedule
from tests.running import run
from tests.studies.signalling import read_until, started

SHOPS = {"a": "1 2\n0 5 1 6\n", "b": "1 2\n0 10 1 20\n", "c": "1 3\n0 1 1 2 2 3\n"}
"""With one job, every method has the sum of its times as the makespan: 11, 30 and 6."""


@pytest.fixture
def shops(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    Path("shops").mkdir()
    for name, text in SHOPS.items():
        Path(f"shops/{name}.txt").write_text(text)
    Path("shops/LICENSE").write_text("MIT")
    Path("shops/README.md").write_text("Three shops")
    Path("shops/best.csv").write_text("instance,best_known\na,10\nB.txt,20\nc,6\n")
    return "shops"


def test_the_command_gives_rows_means_and_tables(shops, capsys):
    flags = "--methods", "mwkr,spt", "--best-known", "shops/best.csv", "--out", "out"
    assert run("evaluate", "jobshop", shops, *flags, "--json") == 0
    printed = capsys.readouterr()
    assert "warning" not in printed.err
    means = json.loads(printed.out)["methods"]["spt"]
    assert means["mean_gap"] == pytest.approx((0.1 + 0.5 + 0) / 3)
    assert means["mean_objective"] == pytest.approx(47 / 3)
    gaps_by_size = {size: each["mean_gap"] for size, each in means["by_size"].items()}
    assert gaps_by_size == pytest.approx({"1x2": 0.3, "1x3": 0})

    rows = list(csv.DictReader(Path("out/results.csv").read_text().splitlines()))
    assert [(row["instance"], row["method"], float(row["objective"])) for row in rows] == [
        (name, method, makespan)
        for name, makespan in zip("abc", (11, 30, 6), strict=True)
        for method in ("mwkr", "spt")
    ]
    assert "| 1x2 | 2 | 30.00% | 30.00% |" in Path("out/tables.md").read_text()
    assert r"1x2 & 2 & 30.00\% & 30.00\% \\" in Path("out/tables.tex").read_text()
    assert run("evaluate", "jobshop", shops, *flags) == 0
    assert "11 (10.00%)" in capsys.readouterr().out


def test_the_published_table_is_read_as_it_is(all_data, recwarn):
    folder = all_data / "jobshop"
    inputs = [folder / "brandimarte", *sorted(folder.glob("jsp/ta*.txt"))]
    evaluation = graphsched.evaluate("jobshop", inputs, methods="spt", best_known=folder / "best_known.csv")
    assert not recwarn.list
    # The rule has no ties that matter here, so it repeats the published makespans.
    published = list(csv.DictReader((folder / "published_taillard.csv").read_text().splitlines()))
    expected = sum(int(row["spt"]) / int(row["ub_used"]) - 1 for row in published) / len(published)
    by_folder = evaluation.methods["spt"]["by_folder"]
    assert by_folder["jsp"]["mean_gap"] == pytest.approx(expected, abs=0.005)
    assert by_folder["brandimarte"]["with_best_known"] == 10


@pytest.mark.parametrize(
    "table",
    [
        "Name;Makespan\na;10,0\nb;20\n",
        "file,optimum,upper bound\nshops/a.txt,10,\nb.fjs,,20\nc,,\n",
        "Instance\tBest known makespan\tLB\na\t10\t9\nb\t20\t\n",
    ],
)
def test_an_instance_without_a_best_known_value_is_named_and_left_out(shops, table):
    Path("shops/best.csv").write_text(table)
    with pytest.warns(InputWarning, match="1 of 3 instance.* left out of the mean gaps: c"):
        means = graphsched.evaluate("jobshop", shops, methods="spt", best_known="shops/best.csv").methods[
            "spt"
        ]
    assert (means["mean_gap"], means["with_best_known"]) == (pytest.approx(0.3), 2)


def test_a_row_that_seems_to_be_another_instances_gives_warnings(shops):
    Path("best.csv").write_text("instance,jobs,lower_bound,upper_bound,source\na,7,50,60,me\n")
    with pytest.warns(InputWarning) as caught:
        graphsched.evaluate("jobshop", "shops/a.txt", methods="spt", best_known="best.csv")
    text = " ".join(str(each.message) for each in caught)
    assert all(
        part in text for part in ("'source' is not read", "has 7 jobs", "below the table's lower bound")
    )


def test_two_files_of_one_name_stay_apart_and_share_no_best_known_value(shops):
    Path("more").mkdir()
    Path("more/a.txt").write_text(SHOPS["b"])
    files = ["shops/a.txt", "more/a.txt", "more/../more/a.txt"]
    with pytest.warns(InputWarning) as caught:
        rows = graphsched.evaluate("jobshop", files, methods="spt", best_known={"a": 10}).rows
    assert "fits different instances" in str(caught[0].message)
    assert [(row["instance"], row["gap"]) for row in rows] == [("shops/a", None), ("more/a", None)]
    rows = graphsched.evaluate("jobshop", files, methods="spt", best_known={"a": 11, "more/a": 15}).rows
    assert [row["gap"] for row in rows] == [0, 1]


def test_a_dataset_gives_its_test_split_and_instances_give_the_same(tmp_path):
    instances = graphsched.generate("workflow", "6x2", 20, out=tmp_path)
    references = [
        each["reference"] for each in json.loads((tmp_path / "manifest.json").read_text())["splits"]["test"]
    ]
    for inputs in (tmp_path, instances[-2:], {"x": instances[-2], "y": instances[-1]}):
        rows = graphsched.evaluate("workflow", inputs, methods=["green-heft"]).rows
        assert [row["objective"] for row in rows] == pytest.approx(references)
        assert {row["size"] for row in rows} == {"6x2"}
    assert len(graphsched.evaluate("workflow", tmp_path, methods="heft", split="train").rows) == 16

    methods = {"all": {"method": "green-heft"}, "own": {"method": "green-heft", "carbon_weight": 0.9}}
    rows = graphsched.evaluate("workflow", instances[0], methods=methods, carbon_weight=0.1).rows
    for row, weight in zip(rows, (0.1, 0.9), strict=True):
        result = graphsched.solve("workflow", instances[0], method="green-heft", carbon_weight=weight)
        assert row["objective"] == result.objective


def test_models_and_settings_stand_side_by_side_with_the_answers_of_solve():
    (shop,) = graphsched.generate("jobshop", "8x5")
    methods = "policy,policy:samples=4:seed=3:name=sampled,mwkr"
    rows = graphsched.evaluate("jobshop", shop, methods=methods, model=["jobshop", "jobshop-raw"]).rows
    expected = {
        f"{name}:model={model}": graphsched.solve(
            "jobshop", shop, method="policy", model=model, **keywords
        ).objective
        for name, keywords in (("policy", {}), ("sampled", {"samples": 4, "seed": 3}))
        for model in ("jobshop", "jobshop-raw")
    }
    expected["mwkr"] = graphsched.solve("jobshop", shop, method="mwkr").objective
    assert {row["method"]: row["objective"] for row in rows} == expected


class Flawed(JobShopProblem):
    """Its methods go wrong on the shop with three machines."""

    name = "flawed"

    def __init__(self):
        good = self.baselines["spt"]

        def short(shop, rng):
            return Schedule(good(shop, rng).operations[:2])

        def failing(shop, rng):
            return good(shop, rng) if shop.machines == 2 else 1 / 0

        self.baselines = MappingProxyType({"spt": good, "short": short, "failing": failing})


def test_an_infeasible_answer_or_an_error_is_never_averaged_in_silence(shops, monkeypatch, capsys):
    monkeypatch.setitem(REGISTERED.problems, "flawed", Flawed())
    flags = "--methods", "spt,short,failing", "--best-known", "shops/best.csv", "--out", "out", "--json"
    assert run("evaluate", "flawed", shops, *flags) == 1
    printed = capsys.readouterr()
    assert (
        "failing on c: failed: ZeroDivisionError" in printed.err and "short on c: infeasible" in printed.err
    )
    methods = json.loads(printed.out)["methods"]
    assert methods["spt"]["mean_gap"] == pytest.approx(0.2)
    for name, status in (("short", "infeasible"), ("failing", "failed")):
        assert (methods[name]["mean_gap"], methods[name]["mean_objective"], methods[name][status]) == (
            None,
            None,
            1,
        )
        assert methods[name]["of_solved"]["mean_gap"] == pytest.approx(0.3)
    assert "| 30.00% (2 of 3) |" in Path("out/tables.md").read_text()


@pytest.mark.parametrize(
    ("keywords", "message"),
    [
        ({"methods": "mkwr"}, "did you mean 'mwkr'"),
        ({"methods": "spt:sample=2"}, "the method 'spt:sample=2': unknown key 'sample'"),
        ({"methods": "policy:samples=0"}, "samples: Input should be greater"),
        ({"methods": "policy:128"}, "METHOD:KEY=VALUE"),
        ({"methods": "spt:name=x,mor:name=x"}, "two of them are named 'x'"),
        ({"methods": "policy", "model": "workflow"}, "is a model for workflow"),
        ({"inputs": "shops", "best_known": None}, "best.csv"),
        ({"best_known": "shops/a.txt", "inputs": "shops/b.txt"}, "found no header row"),
        ({"out": "shops/a.txt/below", "inputs": "absent.txt"}, "cannot be written"),
        ({"out": "shops"}, "is an input too"),
        ({"out": ".", "best_known": "results.csv"}, "results.csv: is an input too"),
        ({"out": "."}, "results.csv: would be replaced"),
    ],
)
def test_bad_usage_is_refused_before_anything_is_solved(shops, keywords, message, monkeypatch):
    Path("results.csv").write_text("instance,best\na,1\n")
    monkeypatch.setattr("graphsched.api.evaluation.run_evaluation", pytest.fail)
    with pytest.raises(InputError, match=message):
        graphsched.evaluate(
            "jobshop", **{"inputs": shops, "methods": "spt", "best_known": "shops/best.csv", **keywords}
        )


STALLING = """
import os, sys, time
from graphsched.cli import main
from graphsched.core import register
from graphsched.core.stopping.signals import stop_requested
from graphsched.problems.jobshop.problem import JobShopProblem

def stall(shop, seconds, rng):
    if shop.machines == 3:
        os.write(2, f"stalling in {os.getpid()}\\n".encode())
        while not stop_requested():
            time.sleep(0.01)
    return JobShopProblem.baselines["spt"](shop, rng)

class Stalling(JobShopProblem):
    name, solvers = "stalling", {"stall": stall}

register(Stalling())
main(sys.argv[1:])
"""


@pytest.mark.parametrize(("number", "workers"), [(signal.SIGTERM, 1), (signal.SIGINT, 2)])
def test_a_signal_writes_the_finished_rows_and_ends_the_workers(shops, number, workers):
    flags = "--methods", "stall", "--best-known", "shops/best.csv", "--out", "out", "--json"
    with started("-c", STALLING, "evaluate", "stalling", shops, *flags, "--workers", workers) as process:
        # The two lines can come in either order.
        lines = []
        while not all(any(text in line for line in lines) for text in ("stalling in", "2 of 3 runs done")):
            lines.append(read_until(process, ""))
        os.killpg(process.pid, number)
        assert "Traceback" not in process.stderr.read()
        summary = json.loads(process.stdout.read())
        assert process.wait() == 1
        with pytest.raises(ProcessLookupError):
            os.kill(int(re.search(r"stalling in (\d+)", "".join(lines))[1]), 0)
    assert summary["interrupted"] and summary["methods"]["stall"]["mean_gap"] is None
    assert [row["instance"] for row in csv.DictReader(Path("out/results.csv").read_text().splitlines())] == [
        "a",
        "b",
    ]


def test_searches_with_their_own_starts_and_iterations_give_the_answers_of_solve():
    (shop,) = graphsched.generate("jobshop", "8x5")
    methods = "search:iterations=5,search:start=mwkr"
    rows = graphsched.evaluate(
        "jobshop", shop, methods=methods, model=["jobshop", "jobshop-raw"], iterations=2
    ).rows
    keywords_by_name = {
        "search:iterations=5:model=jobshop": {"iterations": 5},
        "search:iterations=5:model=jobshop-raw": {"iterations": 5, "model": "jobshop-raw"},
        "search:start=mwkr": {"iterations": 2, "start": "mwkr"},
    }
    assert {row["method"]: row["objective"] for row in rows} == {
        name: graphsched.solve("jobshop", shop, method="search", **keywords).objective
        for name, keywords in keywords_by_name.items()
    }
