"""A run that diverges stops, says so, and keeps the last finite model."""

import math
from unittest import mock

import pytest
import torch

import graphsched
from graphsched.core import get_problem
from graphsched.core.registry.plugins import REGISTERED
from graphsched.rl.guards import DivergenceError
from graphsched.rl.learner import Learner
from graphsched.training.validation import Validator
from tests.running import run
from tests.training.runs import CASES, SMALL, assert_same_weights, checkpoint, metrics_without_times


def assert_keeps_finite_models(folder):
    for name in ("latest", "best"):
        model, _, extra_tensors = checkpoint(folder, name)
        assert all(each.isfinite().all() for each in (*model.policy.parameters(), *extra_tensors.values()))
        validate = Validator(get_problem(model.problem), graphsched.generate(model.problem, "3x3"))
        assert math.isfinite(validate(model)["validation"])
    assert len(metrics_without_times(folder)) == checkpoint(folder).notes["update"]


@pytest.mark.parametrize(("case", "updates"), [("diverge", 20), ("diverge-pricing", 10)])
def test_the_command_gives_one_message_and_status_1(case, updates, tmp_path, capsys):
    assert run("train", CASES / f"{case}.toml", "--updates", updates, "--out", tmp_path) == 1
    (message,) = [
        line for line in capsys.readouterr().err.splitlines() if line.startswith(("error", "warning"))
    ]
    assert "training diverged" in message and "ppo.learning_rate" in message
    assert_keeps_finite_models(tmp_path)


@pytest.mark.parametrize(("algorithm", "table"), [("reinforce",) * 2, ("imitation",) * 2, ("maddpg", "ddpg")])
def test_every_learner_stops(algorithm, table, tmp_path):
    settings = {table: {"learning_rate": 1e15, "instances": 2}}
    with pytest.raises(DivergenceError, match=f"{table}.learning_rate"):
        graphsched.train(SMALL, out=tmp_path, algorithm=algorithm, updates=20, **settings)
    assert_keeps_finite_models(tmp_path)


@mock.patch.dict(REGISTERED.learners)
@pytest.mark.parametrize(
    ("fault", "updates", "message"),
    [
        ("loss", 9, "update 3: the loss is not finite"),
        ("reported loss", 9, "update 3: the loss is not finite"),
        ("weight", 9, "update 3: a weight is not finite"),
        ("huge weights", 9, "update 4: the policy's scores are not finite"),  # The next episodes show it.
        ("huge weights", 3, "update 3: the policy's scores are not finite"),  # The last validation does.
    ],
)
def test_the_run_goes_back_to_before_the_update_that_broke_it(fault, updates, message, tmp_path):
    class BreaksInItsThirdUpdate(Learner):
        updates = 0

        def update(self, batch):
            self.updates += 1
            now = fault if self.updates == 3 else None
            batch.step(batch.score(batch.play(1)).log_prob.mean() * (math.inf if now == "loss" else 1))
            with torch.no_grad():
                for weight in self.policy.parameters():
                    weight *= {"weight": math.nan, "huge weights": 1e30}.get(now, 1)
            return {"own_loss": math.nan if now == "reported loss" else 0}

    graphsched.register_learner("breaks", BreaksInItsThirdUpdate)
    recipe = {"algorithm": "breaks", "breaks": {"instances": 2}}
    graphsched.train(SMALL, out=tmp_path / "two", updates=2, **recipe)
    with pytest.raises(DivergenceError, match=f"{message}.* from before update 3"):
        graphsched.train(SMALL, out=tmp_path / "broken", updates=updates, **recipe)
    assert_same_weights(tmp_path / "two", tmp_path / "broken")
    assert_keeps_finite_models(tmp_path / "broken")


def test_the_cells_of_a_study_that_diverge_fail(tmp_path):
    failures = graphsched.study(CASES / "diverge-study.toml", out=tmp_path).failures
    assert len(failures) == 2
    assert all("diverged" in str(message) for message in failures.values())
