"""The smoke study, run in each way, and interrupted."""

import csv
import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor

import pytest

import graphsched
from graphsched.core import bundled
from graphsched.games.evaluation import NamedEvaluator
from tests.cluster import cluster, wait_for

SMOKE = bundled("train", "smoke.toml")


def table(out):
    rows = csv.DictReader((out / "results.csv").read_text().splitlines())
    return [{name: x for name, x in row.items() if "seconds" not in name} for row in rows]


def trained(out):
    return sorted(out.glob("cells/*/training.json"))


@pytest.fixture(scope="module")
def serial(tmp_path_factory):
    out = tmp_path_factory.mktemp("serial")
    assert not graphsched.study(SMOKE, out=out).failures
    assert len(table(out)) == 4 * 2 * 2 * 2 * 4
    return table(out)


def test_local_workers_killed_and_restarted_give_the_serial_table(serial, tmp_path):
    command = [sys.executable, "-m", "graphsched", "study", SMOKE, "--out", tmp_path, "--workers", "2"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: len(trained(tmp_path)) >= 9 or process.poll() is not None)
        process.kill()
    before = {file: file.stat().st_mtime_ns for file in trained(tmp_path)}
    assert 9 <= len(before) < 16
    assert not graphsched.study(SMOKE, out=tmp_path).failures
    assert table(tmp_path) == serial
    assert all(file.stat().st_mtime_ns == stamp for file, stamp in before.items())


def test_a_dask_cluster_that_loses_a_worker_gives_the_serial_table(serial, tmp_path):
    out = tmp_path / "study"
    with cluster(tmp_path / "cluster") as (address, workers), ThreadPoolExecutor(1) as thread:
        study = thread.submit(graphsched.study, SMOKE, out=out, scheduler=address)
        wait_for(lambda: len(trained(out)) >= 4 or study.done())
        workers[0].kill()
        assert len(trained(out)) < 16
        assert not study.result().failures
    assert table(out) == serial


def test_payoffs_are_evaluated_on_a_cluster_that_cannot_see_the_evaluator(tmp_path, monkeypatch):
    (tmp_path / "own").mkdir()
    monkeypatch.chdir(tmp_path / "own")
    (module := tmp_path / "own/hills.py").write_text(
        "def payoffs(prices):\n    return -((prices - 0.4) ** 2)\n"
    )
    options = {
        "method": "best-response",
        "evaluator": "hills:payoffs",
        "evaluations": 60,
        "verify_evaluations": 0,
    }
    game = graphsched.generate("pricing", "2x1")[0]
    here = graphsched.solve("pricing", game, **options)
    portable = NamedEvaluator("hills:payoffs", str(module.parent)).portable()
    with cluster(tmp_path / "cluster") as (address, _):
        there = graphsched.solve("pricing", game, scheduler=address, workers=2, **options)
    module.unlink()
    assert there.solution.prices == here.solution.prices
    assert portable.load()(1.4) == pytest.approx(-1)
