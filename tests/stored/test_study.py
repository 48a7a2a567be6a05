"""A study that format 1 wrote, with a cell of every regime. Its figures and its HTML page are left out."""

import csv
import shutil
from pathlib import Path

import numpy as np
import pytest
from safetensors import safe_open
from safetensors.numpy import load_file, save_file

import graphsched
from graphsched.studies.work import StudyJob

STORED = Path(__file__).parent / "format-1"


@pytest.fixture
def study_folder(tmp_path):
    """A copy of the stored study, beside a copy of the instance file that it tests job shops on."""
    shutil.copytree(STORED / "jobshop", tmp_path / "jobshop")
    return shutil.copytree(STORED / "study", tmp_path / "study")


def read_rows(folder):
    return list(csv.DictReader((folder / "out/results.csv").read_text().splitlines()))


def test_a_study_resumes_without_running_any_job_and_gives_the_same_report(study_folder, monkeypatch):
    monkeypatch.setattr(StudyJob, "__call__", lambda job: pytest.fail(f"{job.name} was run again"))
    graphsched.study(study_folder / "study.toml", out=study_folder / "out")
    for name in ("study.json", "results.csv"):
        assert (study_folder / "out" / name).read_text() == (STORED / "study/out" / name).read_text()
    # The stored tables are those of the interquartile mean, whose captions did not say so.
    for name in ("tables.md", "tables.tex"):
        text = (study_folder / "out" / name).read_text().replace(", interquartile mean", "")
        stored_tables = (STORED / "study/out" / name).read_text().split("\n", 1)[1].strip().split("\n\n")
        assert len(stored_tables) >= 4 and all(table in text for table in stored_tables)


def test_a_stored_cell_that_diverged_is_not_scored(study_folder, monkeypatch):
    model_file = study_folder / "out/cells/jobshop-gin-seed0-c82f4a064f/model.safetensors"
    with safe_open(model_file, "np") as file:
        metadata = file.metadata()
    save_file(
        {name: each * np.float32("nan") for name, each in load_file(model_file).items()}, model_file, metadata
    )
    monkeypatch.setattr(StudyJob, "__call__", lambda job: ({}, ["is to be run"]))
    with pytest.warns(graphsched.InputWarning, match="is to be run"):
        outcome = graphsched.study(study_folder / "study.toml", out=study_folder / "out")
    assert any(name.startswith("jobshop-gin-seed0") for name in outcome.failures)
    assert model_file.parent.name not in {row["cell"] for row in outcome.rows}


def test_the_stored_models_repeat_their_results_on_the_same_test_instances(study_folder):
    for results_file in list(study_folder.rglob("test-*.json")):
        results_file.unlink()
    assert not graphsched.study(study_folder / "study.toml", out=study_folder / "out").failures
    for new, stored in zip(read_rows(study_folder), read_rows(STORED / "study"), strict=True):
        # A cell that had been trained again would have taken another time.
        assert (new["cell"], new["train_cpu_seconds"]) == (stored["cell"], stored["train_cpu_seconds"])
        for column in ("objective", "baseline_objective"):
            assert float(new[column]) == pytest.approx(float(stored[column]), rel=1e-3)
