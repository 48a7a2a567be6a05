"""The benchmarks take minutes or hours, so this only tests that they still fit the library."""

import importlib
from pathlib import Path

import pytest

BENCHMARKS = Path(__file__).parents[1] / "benchmarks"


@pytest.fixture
def import_script(monkeypatch):
    """Import a benchmark by its name."""
    monkeypatch.syspath_prepend(BENCHMARKS)
    return importlib.import_module


def test_every_script_loads_and_is_named_in_the_results(import_script, all_data):
    results = (BENCHMARKS.parent / "docs/results.md").read_text()
    for name in {path.stem for path in BENCHMARKS.glob("*.py")} - {"common", "known_games"}:
        assert f"benchmarks/{name}.py" in results
        if name not in ("heft_speed", "rl4co_l2d"):  # They need anrg-saga and rl4co, which are not installed.
            assert import_script(name).__doc__


def test_the_speed_scripts_still_fit_the_trainer_and_the_policy_runner(import_script, monkeypatch):
    speed = import_script("training_speed")
    monkeypatch.setattr(speed, "rate", lambda work: work())
    trainer = speed.trainer("never", instances=2, repeats=2)
    assert speed.rollouts(trainer) == speed.training(trainer) == 2 * 2 * 50  # Each episode places 50 tasks.
    assert import_script("edge_speed").decision_us(4, 1) > 0
