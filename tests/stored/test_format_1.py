"""Files that format 1 wrote. They are never regenerated: every later release must open them."""

import json
import shutil
from pathlib import Path

import pytest

import graphsched
from graphsched import InputError

STORED = Path(__file__).parent / "format-1"
EXPECTED = json.loads((STORED / "objectives.json").read_text())


@pytest.mark.parametrize("name", EXPECTED)
def test_a_dataset_a_solution_and_a_model_give_what_they_gave(name):
    (file,) = (dataset := graphsched.load_dataset(STORED / name / "dataset")).files
    assert dataset[0].y.item() == pytest.approx(EXPECTED[name]["baseline"])
    solution = next((STORED / name).glob("solution.*"))
    assert graphsched.check(name, file, solution).objective == pytest.approx(EXPECTED[name]["baseline"])
    found = graphsched.solve(name, file, method="policy", model=STORED / name / "model.safetensors")
    assert found.objective == pytest.approx(EXPECTED[name]["policy"], rel=1e-3)


def test_a_run_resumes(tmp_path):
    run = shutil.copytree(STORED / "run", tmp_path / "run")
    graphsched.train("jobshop", out=run, resume=True, updates=3)
    before, after = ((folder / "metrics.csv").read_text().splitlines() for folder in (STORED / "run", run))
    assert after[:3] == before and len(after) == 4


def test_a_model_that_is_cut_short_or_for_another_problem_or_release_is_refused(write):
    whole = (STORED / "jobshop/model.safetensors").read_bytes()
    newer = whole.replace(b'\\"format\\": 1', b'\\"format\\": 9')
    for name, content, message in (
        ("jobshop", whole[:-9], "not a whole graphsched model"),
        ("edge", whole, "is a model for jobshop, not for edge"),
        ("jobshop", newer, "has format 9"),
    ):
        with pytest.raises(InputError, match=message):
            graphsched.solve(name, None, model=write("model.safetensors", content))
