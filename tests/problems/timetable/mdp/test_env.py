"""The two forms of the reward."""

from dataclasses import replace

import numpy as np
import pytest

import graphsched
from graphsched.core import Actions
from graphsched.problems.timetable.mdp.class_statistics import cost_unit
from graphsched.problems.timetable.mdp.env import EnvSettings, VectorEnv
from graphsched.problems.timetable.mdp.episode import start_pass
from graphsched.rl.rollout import collect
from tests.problems.timetable.cases import four_classes, tangle
from tests.problems.timetable.solving import PROBLEM

TERM = replace(tangle(3, "NotOverlap", classes=12), ignore_students=True)


def play(passes, reward, take_last=False):
    """Always take the first candidate, or the last. Return each stream's return, and the environment."""
    env, returns = VectorEnv(passes, EnvSettings(reward=reward)), 0.0
    while pending := env.observe():
        choices = (np.diff(pending[0].offsets) - 1) * take_last
        returns += env.step([Actions(choices, np.empty(0))]).reward
    return returns, env


def formula(term, timetable):
    """Return each class's reference reward, from the instance and the checker's penalties."""
    metrics, weights = PROBLEM.check(term, timetable).metrics, term.weights
    cost = sum(getattr(weights, name) * metrics[name] for name in ("time", "room", "distribution"))
    rewards = []
    for each in term.classes:
        max_cost = weights.time * max(each.times.values()) + weights.room * max(each.rooms.values())
        is_unplaced = each.id in timetable.unplaced
        rewards.append(
            -max_cost if is_unplaced else max_cost - metrics["unassigned"] / len(term.classes) * cost
        )
    return rewards


def test_each_class_gets_the_reference_reward_that_is_worked_by_hand():
    """Pmax is 2 * 4 + 2, 2 * 3 + 1, 2 * 5 + 6 and 0.

    In the first order B stays unplaced. The cost is A's 2 * 1 + 2 and the distribution's 3 * 2, without the
    student's conflict, and a quarter of it is 2.5. In the second order all are placed, so no cost counts.
    """
    term = four_classes()
    passes = [start_pass(term, np.array(order)) for order in ([0, 1, 2, 3], [1, 0, 2, 3])]
    returns, env = play(passes, "reference")
    assert PROBLEM.check(term, env.solution(0)).metrics["student"] == 1
    assert env.stream_episode.tolist() == [0, 0, 0, 0, 1, 1, 1, 1]
    assert returns.tolist() == [7.5, -7, 13.5, -2.5, 10, 7, 16, 0]


def test_the_reference_reward_follows_its_formula():
    returns, env = play([start_pass(TERM)], "reference")
    assert env.solution(0).unplaced
    assert returns == pytest.approx(formula(TERM, env.solution(0)))


@pytest.mark.parametrize("tier", ["expert", "raw"])
def test_each_decision_belongs_to_the_stream_of_its_own_class(tier):
    problem, terms = PROBLEM.with_features(tier), [four_classes(), TERM]
    env = problem.env(terms, 1, np.random.default_rng(0), EnvSettings(reward="reference"))
    (decisions,) = env.observe()
    assert decisions.stream.tolist() == [decisions.agent[0], 4 + decisions.agent[1]]


def test_training_credits_each_decision_with_the_reward_of_the_class_that_made_it():
    terms, rng = [four_classes(), TERM], np.random.default_rng(0)
    env = PROBLEM.env(terms, 2, rng, EnvSettings(reward="reference"))
    rollout = collect(graphsched.load_model("timetable").policy, env, list(map(PROBLEM.graph, terms)), rng)
    rewards = [formula(terms[episode // 2], env.solution(episode)) for episode in range(4)]
    decisions = rollout.records[0].decisions
    expected = [
        rewards[episode][agent] for episode, agent in zip(decisions.episode, decisions.agent, strict=True)
    ]
    assert rollout.transitions.reward == pytest.approx(expected)
    assert not rollout.transitions.discount.any()


def test_the_cost_rewards_add_up_to_a_constant_minus_the_cost_and_60_units_for_each_unplaced_class():
    costs, constants = [], []
    for take_last in (False, True):
        (total_reward,), env = play([start_pass(TERM)], "cost", take_last)
        unplaced, cost = env.passes[0].result.standing
        costs.append(cost)
        constants.append(total_reward + 60 * unplaced + cost / cost_unit(TERM))
    assert costs[0] != costs[1]
    assert constants[0] - constants[1] == pytest.approx(0, abs=1e-9)
