"""A small study gives the same results wherever its jobs run, even if it is interrupted."""

import csv
import subprocess
import sys
import uuid
from concurrent.futures import ThreadPoolExecutor

import pytest

import graphsched
from graphsched.core import bundled
from graphsched.processes.jobs import on_dask
from tests.cluster import cluster, wait_for

RECIPE = bundled("train", "smoke.toml")
CELLS = 16
"""The recipe's training runs."""
ROWS_PER_CELL = 8


def results_without_times(out):
    rows = csv.DictReader((out / "results.csv").read_text().splitlines())
    return [{column: value for column, value in row.items() if "seconds" not in column} for row in rows]


def trained_cells(out):
    """Return one file for each cell whose training has finished."""
    return sorted(out.glob("cells/*/training.json"))


@pytest.fixture(scope="module")
def serial_results(tmp_path_factory):
    out = tmp_path_factory.mktemp("serial")
    assert not graphsched.study(RECIPE, out=out).failures
    results = results_without_times(out)
    assert len(results) == CELLS * ROWS_PER_CELL
    return results


def test_a_killed_study_on_local_workers_resumes_to_the_serial_results(serial_results, tmp_path):
    command = [sys.executable, "-m", "graphsched", "study", RECIPE, "--out", tmp_path, "--workers", "2"]
    with subprocess.Popen(command, stderr=subprocess.DEVNULL) as process:
        wait_for(lambda: len(trained_cells(tmp_path)) >= 9 or process.poll() is not None)
        process.kill()
    modified_ns = {file: file.stat().st_mtime_ns for file in trained_cells(tmp_path)}
    assert 9 <= len(modified_ns) < CELLS
    assert not graphsched.study(RECIPE, out=tmp_path).failures
    assert results_without_times(tmp_path) == serial_results
    assert {file: file.stat().st_mtime_ns for file in modified_ns} == modified_ns


def test_a_dask_cluster_that_loses_a_worker_gives_the_serial_results(serial_results, tmp_path):
    out = tmp_path / "study"
    with cluster(tmp_path / "cluster") as (address, workers), ThreadPoolExecutor(1) as thread:
        study = thread.submit(graphsched.study, RECIPE, out=out, scheduler=address)
        wait_for(lambda: len(trained_cells(out)) >= 4 or study.done())
        workers[0].kill()
        assert len(trained_cells(out)) < CELLS
        assert not study.result().failures
        # Dask would answer an equal call from its cache, if it took the call for a pure one.
        assert len({output for _, output in on_dask(lambda _: uuid.uuid4(), ["job", "job"], address)}) == 2
    assert results_without_times(out) == serial_results
