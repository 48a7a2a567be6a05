"""The shipped timetabling model: how it solves, and fine-tuning it."""

import pytest

import graphsched
from graphsched.core import bundled
from tests.problems.timetable.cases import four_classes
from tests.problems.timetable.solving import PROBLEM, generated_terms, solve, standing


def test_the_shipped_policy_beats_greedy_on_unseen_terms():
    wins = [
        standing(solve(term, method="policy")) < standing(solve(term, method="greedy"))
        for term in generated_terms()
    ]
    assert sum(wins) >= 5


@pytest.mark.parametrize("reward", ["cost", "reference"])
def test_fine_tuning_on_a_folder_of_ones_own(tmp_path, reward):
    dataset, start = tmp_path / "terms", tmp_path / "start.safetensors"
    graphsched.generate("timetable", 30, 3, out=dataset)
    shipped = graphsched.load_model("timetable")
    shipped.save(start)
    settings = {"env": {"reward": reward}, "ppo": {"instances": 2}, "network": {"refresh": "never"}}
    graphsched.train("timetable", out=tmp_path / "run", init=start, dataset=dataset, updates=1, **settings)
    tuned = graphsched.load_model(tmp_path / "run/latest.safetensors")
    weight_changes = [
        (after - before).abs().max().item()
        for after, before in zip(tuned.policy.parameters(), shipped.policy.parameters(), strict=True)
    ]
    assert 0 < max(weight_changes) < 0.05
    assert tuned.env == PROBLEM.env_settings(reward=reward)


def test_the_reference_recipe_trains_a_selector_that_the_reference_scheduler_can_use(tmp_path):
    small = {"sizes": ["12"], "ppo": {"instances": 2}, "validation": {"instances": 1}}
    model = graphsched.train(bundled("train", "reference-timetable.toml"), out=tmp_path, updates=1, **small)
    assert model.env == PROBLEM.env_settings(reward="reference")
    result = solve(four_classes(), method="hierarchical", preset="reference", passes=5, model=model)
    assert result.feasible
