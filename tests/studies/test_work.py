"""A study's jobs."""

import shutil

import torch

import graphsched
from graphsched.studies.design import design_of
from graphsched.studies.folder import run_folder
from graphsched.studies.work import StudyJob
from graphsched.training.recipe import read_settings


def test_a_job_takes_its_dataset_and_starting_model_along(write_study, tmp_path):
    graphsched.generate("jobshop", "4x3", 3, out=tmp_path / "data")
    graphsched.train(
        "jobshop", updates=0, network={"width": 8}, validation={"instances": 1}, out=tmp_path / "start"
    )
    path = write_study('dataset = "data"\ninit = "start"')
    design = design_of(read_settings(path), path)
    job = StudyJob(design.cells[0], design.test_sets).with_inputs()
    results_file = f"cells/{job.name}/test-{design.test_sets[0].name}.json"
    for folder in ("data", "start"):
        shutil.rmtree(tmp_path / folder)
    files, errors = job()
    assert not errors and results_file in files


def test_a_model_whose_finite_weights_overflow_is_not_scored(write_study, tmp_path):
    model = graphsched.load_model("jobshop")
    with torch.no_grad():
        for parameter in model.policy.parameters():
            parameter.mul_(1e30)
    model.save(tmp_path / "model")
    path = write_study("test.instances = 2")
    design = design_of(read_settings(path), path)
    cell = design.cells[0]
    models = {f"{run_folder(cell, 'jobshop')}/model.safetensors": (tmp_path / "model").read_bytes()}
    files, (error,) = StudyJob(cell, design.test_sets, models)()
    assert not files and "not finite" in error
