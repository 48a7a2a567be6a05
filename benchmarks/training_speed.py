"""Measure decisions a second on one core at 50 tasks x 8 VMs, beside the classical design, in one run.

The classical design is the same network, environment and PPO settings with one unbatched encoder pass
for each decision: one episode at a time in rollouts, and one graph at a time in the update. The training
figures include generating the instances, and the rollout figures include building the environments.
"""

import time
from collections.abc import Callable
from unittest import mock

import numpy as np
import torch
from common import print_markdown

from graphsched.nn.policy import Policy
from graphsched.rl import ppo
from graphsched.rl.ppo import ScoredActions, score_actions
from graphsched.rl.rollout import Rollout, collect
from graphsched.training.distributed import ProcessGroup
from graphsched.training.recipe import resolve
from graphsched.training.trainer import Trainer

DURATION_S = 3.0
"""How long each measurement runs."""
ROUNDS = 3
DESIGNS = (
    "One unbatched pass a decision",
    "Defaults (`refresh = never`)",
    "`refresh = 4-times`",
    "`urgent_tasks = 1`, 96 instances an update",
)


def trainer(refresh: str, urgent_tasks: int = 2, **ppo_settings: int) -> Trainer:
    """Return a trainer on workflows of 50 x 8 with the default goal and no deadlines."""
    stated = {
        "problem": "workflow",
        "sizes": ["50x8"],
        "generator": {"vary_goal": False, "deadline_share": 0.0},
        "network": {"refresh": refresh},
        "env": {"urgent_tasks": urgent_tasks},
        "ppo": ppo_settings,
    }
    return Trainer(resolve(stated), ProcessGroup())


def rate(work: Callable[[], int]) -> float:
    """Return the decisions a second of a function that returns how many it made, after a warm-up call."""
    work()
    start_s, decisions = time.perf_counter(), 0
    while time.perf_counter() - start_s < DURATION_S:
        decisions += work()
    return decisions / (time.perf_counter() - start_s)


def rollouts(subject: Trainer) -> float:
    """Return a trainer's decisions a second in rollouts alone."""
    rng = np.random.default_rng(0)
    instances = list(subject.instances.draw(subject.recipe.ppo.instances, rng, rng))
    graphs = [subject.problem.graph(instance) for instance in instances]

    def work() -> int:
        env = subject.problem.env(instances, subject.recipe.ppo.repeats, rng, subject.model.env)
        return len(collect(subject.model.policy, env, graphs, rng).transitions.reward)

    return rate(work)


def training(subject: Trainer) -> float:
    """Return a trainer's decisions a second in whole updates."""

    def work() -> int:
        decisions_before = subject.progress.decisions
        subject.update()
        return subject.progress.decisions - decisions_before

    return rate(work)


def score_one_by_one(
    policy: Policy, rollout: Rollout, selected: np.ndarray, with_critic: bool
) -> ScoredActions:
    """Do what `ppo.score_actions` does, with a pass of the encoder for each decision."""
    parts = [
        score_actions(policy, rollout, np.arange(len(selected)) == row, with_critic)
        for row in np.flatnonzero(selected)
    ]
    rows, *tensors = zip(*parts, strict=True)
    return ScoredActions(np.concatenate(rows), *map(torch.cat, tensors))


def measure() -> list[tuple[float, float]]:
    """Return the speeds of rollouts and of training for each of `DESIGNS`."""
    classical = trainer("always", instances=1, repeats=1)
    with mock.patch.object(ppo, "score_actions", score_one_by_one):
        classical_speeds = rollouts(classical), training(classical)
    batched = trainer("never"), trainer("4-times"), trainer("never", urgent_tasks=1, instances=96)
    return [classical_speeds, *((rollouts(each), training(each)) for each in batched)]


def main() -> None:
    torch.set_num_threads(1)
    speeds = np.median([measure() for _ in range(ROUNDS)], axis=0)
    classical_rollouts, classical_training = speeds[0]
    rows = [
        (
            design,
            f"{rollout_speed:,.0f}",
            f"{rollout_speed / classical_rollouts:.0f} x",
            f"{training_speed:,.0f}",
            f"{training_speed / classical_training:.0f} x",
        )
        for design, (rollout_speed, training_speed) in zip(DESIGNS, speeds, strict=True)
    ]
    print_markdown(["Design", "Rollouts", "Ratio", "Whole PPO", "Ratio"], rows)


if __name__ == "__main__":
    main()
