"""The reference Scheduler: its moves, its mask, and Q-updates that are worked by hand."""

import math

import numpy as np
import pytest

from graphsched.methods.order_learning import SchedulerSettings
from graphsched.methods.order_learning.reference import ReferenceScheduler
from tests.problems.timetable.cases import four_classes
from tests.problems.timetable.solving import choose, ordered_env

ORDER = np.array([3, 0, 4, 1, 2])


def scheduler(first_standing=(0, 100), **settings):
    return ReferenceScheduler(first_standing, SchedulerSettings(**settings), np.random.default_rng(0))


def test_the_table_starts_at_zero_and_moves_towards_minus_the_standardised_cost():
    learner = scheduler((0, 100), rate=0.5)
    assert learner.q_table == {}
    # The costs 100 and 80 have the mean 90 and the deviation 10, so the reward is 1.
    learner.learn([(4, 0), (2, 3), (4, 0)], (0, 80))
    assert learner.q_table == {4: {0: 0.5}, 2: {3: 0.5}}
    # With 120, the mean is 100 and the variance 800 / 3, so the reward is -sqrt(1.5).
    learner.learn([(4, 0), (4, 1)], (0, 120))
    half_reward = -math.sqrt(1.5) / 2
    assert learner.q_table == {4: pytest.approx({0: 0.25 + half_reward, 1: half_reward}), 2: {3: 0.5}}


def test_an_unplaced_class_counts_before_any_cost():
    learner = scheduler((1, 10), rate=1.0)
    learner.learn([(0, 1)], (0, 10**9))
    assert learner.q_table[0][1] == pytest.approx(1)

    learner = scheduler((1, 10), rate=1.0)
    learner.learn([], (1, 14))
    # The totals differ by up to 4, so a class counts 5. The costs 15, 19 and 11 have the variance 32 / 3.
    learner.learn([(0, 1)], (0, 11))
    assert learner.q_table[0][1] == pytest.approx(4 / math.sqrt(32 / 3))


@pytest.mark.parametrize(("move_by", "expected"), [("insertion", [1, 3, 0, 4, 2]), ("swap", [1, 0, 4, 3, 2])])
def test_the_row_is_the_position_and_the_action_is_the_target(move_by, expected):
    """Agent 1 is at position 3. Row 1 would send it to the end."""
    learner = scheduler(epsilon=0, move_by=move_by)
    learner.q_table = {3: {0: 0.2, 2: 0.1}, 1: {4: 9.0}}
    candidate, moves = learner.propose(ORDER, [1])
    assert (candidate.tolist(), moves) == (expected, [(3, 0)])


def test_every_agent_of_the_mask_moves_and_the_others_keep_their_order():
    learner = scheduler()
    for _ in range(20):
        candidate, moves = learner.propose(ORDER, [2, 0])
        assert [position for position, _ in moves] == [4, 1]
        assert sorted(candidate) == [0, 1, 2, 3, 4]
        assert [agent for agent in candidate if agent not in (2, 0)] == [3, 4, 1]


@pytest.mark.parametrize(
    ("row", "epsilon", "targets"),
    [({2: 0.1}, 0, {2}), ({2: 0.1}, 1, {0, 1, 2, 3, 4}), ({2: -0.1}, 0, {0, 1, 3, 4})],
)
def test_greedy_moves_take_the_best_targets_and_random_ones_take_any(row, epsilon, targets):
    learner = scheduler(epsilon=epsilon)
    learner.q_table = {0: row}
    assert {learner.propose(ORDER, [3])[1][0][1] for _ in range(60)} == targets


def test_the_mask_is_the_unplaced_class_and_its_blocker():
    env = ordered_env(four_classes(), np.arange(4))
    while env.observe():
        choose(env, 0)
    assert scheduler().draw_mask(env, 0) == [1, 0]
