"""The scripts take minutes or hours, so only the parts that reach into the library are tried here."""

import importlib
from pathlib import Path

import pytest

FOLDER = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture
def script(monkeypatch):
    monkeypatch.syspath_prepend(FOLDER)
    return importlib.import_module


def test_every_script_loads_and_is_named_in_the_results(script, all_data):
    results = (FOLDER.parent / "docs/results.md").read_text()
    for name in {path.stem for path in FOLDER.glob("*.py")} - {"common", "known_games"}:
        assert f"benchmarks/{name}.py" in results
        assert name == "heft_speed" or script(name).__doc__


def test_the_speed_scripts_still_fit_the_trainer_and_the_player(script, monkeypatch):
    speed = script("training_speed")
    monkeypatch.setattr(speed, "rate", lambda work: work())
    trainer = speed.trainer("never", instances=2, repeats=2)
    assert speed.rollouts(trainer) == speed.training(trainer) == 2 * 2 * 50
    assert script("edge_speed").decision_us(4, 1) > 0
