"""The interface of a learner: the manual's example, entry points, settings, and state in checkpoints."""

import re
import tomllib
from importlib.metadata import EntryPoint
from pathlib import Path
from unittest import mock

import pytest
import torch

import graphsched
from graphsched import InputError
from graphsched.core.registry.plugins import REGISTERED, installed
from graphsched.rl.learner import Learner
from tests.running import run
from tests.training.runs import assert_same_weights, checkpoint, metrics_without_times

PAGE = Path(__file__).parents[2] / "docs" / "learners.md"


def test_the_manuals_learner_trains_resumes_and_leaves_a_model_that_needs_no_learner(
    arms, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    (code,) = re.findall(r"(?ms)^```python\n(.*?)^```", PAGE.read_text())
    assert len(code.splitlines()) < 60
    exec(code, namespace := {})
    whole, resumed = Path("runs/weighted"), Path("runs/resumed")
    recipe = tomllib.loads((whole / "recipe.toml").read_text())
    assert (recipe["weighted"]["temperature"], recipe["weighted"]["repeats"]) == (0.3, 8)
    assert all(float(row["largest_weight"]) > 1 for row in metrics_without_times(whole))
    graphsched.train(whole / "recipe.toml", out=resumed, updates=2)
    graphsched.train("jobshop", out=resumed, updates=4, resume=True)
    assert_same_weights(whole, resumed)
    with pytest.raises(InputError, match="weighted: differs"):
        graphsched.train("jobshop", out=resumed, resume=True, weighted={"temperature": 1})
    with pytest.raises(InputError, match=r"\[weighted\]: unknown key 'temprature'; did you mean"):
        graphsched.train("jobshop", out="other", algorithm="weighted", weighted={"temprature": 1})
    graphsched.train(arms, out="arms", algorithm="weighted", updates=10)
    assert float(metrics_without_times(Path("arms"))[-1]["validation_ratio"]) == pytest.approx(1, abs=0.01)

    del REGISTERED.learners["weighted"]
    result = graphsched.solve("jobshop", model=graphsched.load_model(whole))
    assert (
        result.feasible
        and result.objective == graphsched.solve("jobshop", model=namespace["model"]).objective
    )
    with pytest.raises(InputError, match="weighted"):
        graphsched.train("jobshop", out=resumed, resume=True)


class LearnedBaseline(Learner):
    """REINFORCE with a baseline that is a weight of its own."""

    def __init__(self, problem, policy, settings):
        super().__init__(problem, policy, settings)
        self.networks = torch.nn.Linear(1, 1)

    def update(self, batch):
        rollout = batch.play()
        scored = batch.score(rollout)
        returns = self.policy.tensor(rollout.returns.ravel()[rollout.transitions.episode[scored.rows]])
        advantages = returns - self.networks.bias
        batch.step((advantages**2 - advantages.detach() * scored.log_prob).mean())


def build_learned_baseline(problem, policy, settings):
    return LearnedBaseline(problem, policy, settings)


def test_an_installed_learners_own_weights_are_trained_and_resumed(arms, tmp_path):
    entry_point = EntryPoint("mine", f"{__name__}:build_learned_baseline", "graphsched.learners")
    with mock.patch.dict(installed("learner"), mine=entry_point):
        for out, updates in (("untrained", 0), ("whole", 4), ("resumed", 2), ("resumed", 4)):
            arguments = "--algorithm", "mine", "--updates", updates, "--resume", "--out", tmp_path / out
            assert run("train", arms, *arguments) == 0
    assert_same_weights(tmp_path / "whole", tmp_path / "resumed")
    before, after = (
        checkpoint(tmp_path / out).extra_tensors["learner.bias"] for out in ("untrained", "whole")
    )
    assert after != before


def test_bad_learners_are_refused(arms, tmp_path):
    with pytest.raises(ValueError, match="built-in"):
        graphsched.register_learner("ppo", LearnedBaseline)
    graphsched.register_learner("network", LearnedBaseline)
    graphsched.register_learner("nothing", lambda *_: None)
    for algorithm, message in [
        ("reinfroce", "algorithm: unknown learner 'reinfroce'; did you mean 'reinforce'"),
        ("network", "another key of a recipe"),
        ("nothing", "returned a NoneType, not a Learner"),
    ]:
        with pytest.raises(InputError, match=message):
            graphsched.train(arms, out=tmp_path / "run", algorithm=algorithm)
    assert list(tmp_path.iterdir()) == []


def test_the_tables_of_other_learners_are_checked_but_not_stored(arms, tmp_path):
    with pytest.raises(InputError, match=r"\[reinforce\]: repeats"):
        graphsched.train(arms, out=tmp_path, reinforce={"repeats": 1})
    graphsched.train(arms, out=tmp_path, updates=0, reinforce={"repeats": 3})
    assert "reinforce" not in tomllib.loads((tmp_path / "recipe.toml").read_text())


@pytest.mark.parametrize(
    ("problem", "features", "refresh", "algorithm", "teacher"),
    [
        ("jobshop", "raw", "always", "imitation", "mwkr"),
        ("jobshop", "expert", "always", "imitation", "mwkr"),
        ("jobshop", "raw", "always", "reinforce", None),
        ("workflow", "raw", "always", "imitation", "heft"),
        ("workflow", "expert", "never", "imitation", "heft"),
        ("workflow", "expert", "always", "reinforce", None),
        ("timetable", "expert", "never", "imitation", None),
        ("edge", "expert", "never", "reinforce", None),
        ("pricing", "raw", "never", "reinforce", None),
    ],
)
def test_the_learners_run_on_our_problems(problem, features, refresh, algorithm, teacher, tmp_path):
    settings = {"instances": 2, "repeats": 3} | ({"teacher": teacher, "epochs": 1} if teacher else {})
    graphsched.train(
        problem,
        out=tmp_path,
        updates=1,
        sizes=["12x3" if problem == "timetable" else "4x2"],
        generator={"length": 4} if problem == "edge" else {},
        features=features,
        network={"refresh": refresh},
        validation={"instances": 1},
        algorithm=algorithm,
        **{algorithm: settings},
    )
    (row,) = metrics_without_times(tmp_path)
    assert float(row["policy_loss"]) != 0
