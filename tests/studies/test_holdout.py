"""A study never tests a model on an instance that it was trained or validated on."""

import shutil
import tomllib
from pathlib import Path

import pytest

import graphsched
from graphsched import InputError
from graphsched.core import get_problem
from graphsched.studies import runner


@pytest.fixture
def shops():
    return graphsched.generate("jobshop", "4x3", 20)


@pytest.fixture
def plain_folder(shops, tmp_path):
    folder = tmp_path / "mine"
    folder.mkdir()
    for number, shop in enumerate(shops):
        get_problem("jobshop").write(shop, folder / f"shop{number}")
    (folder / "LICENSE").write_text("MIT")
    return folder


@pytest.mark.parametrize("given_as", ["folder", "list"])
def test_test_instances_are_held_out(given_as, shops, plain_folder, write_study, tmp_path, monkeypatch):
    path, out = write_study(""), plain_folder / "out"  # The study must not take its own files for new data.
    path.write_text(path.read_text().replace("[0, 1]", "[0]"))
    dataset = plain_folder if given_as == "folder" else shops
    monkeypatch.setattr("graphsched.studies.report.files._FIGURES", ())
    rows = graphsched.study(path, out=out, dataset=dataset).rows

    trained_on = Path(tomllib.loads((out / "cells" / rows[0]["cell"] / "recipe.toml").read_text())["dataset"])
    splits = [
        [file.read_text() for file in (trained_on / name).iterdir()] for name in ("train", "validation")
    ]
    tested = [(trained_on / "test" / row["instance"]).read_text() for row in rows]
    assert [len(each) for each in (*splits, tested)] == [16, 2, 2]
    assert {*splits[0], *splits[1], *tested} == {file.read_text() for file in plain_folder.glob("*.txt")}

    monkeypatch.setattr(runner.StudyJob, "__call__", lambda job: pytest.fail(f"{job.name} was run again"))
    assert graphsched.study(path, out=out, dataset=dataset).rows == rows


def test_overlapping_or_too_few_instances_are_refused(shops, plain_folder, write_study, tmp_path):
    (tmp_path / "other").mkdir()
    shutil.copy(plain_folder / "shop3.txt", tmp_path / "other/renamed.txt")
    with pytest.raises(InputError, match=r"renamed.txt: is a test instance, but training uses .*shop3.txt"):
        graphsched.study(write_study('dataset = "mine"\ntest.dataset = "other"'), out=tmp_path / "out")
    with pytest.raises(InputError, match="needs 3 different instances"):
        graphsched.study(write_study(""), out=tmp_path / "out", dataset=shops[:2])
    with pytest.raises(InputError, match="needs a study of one problem"):
        graphsched.study(write_study("", '["jobshop", "relay"]'), out=tmp_path / "out", dataset=shops)
