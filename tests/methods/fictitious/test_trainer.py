"""The loop of fictitious play: noise resets, the order of beliefs, and memory."""

import tracemalloc
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

import numpy as np

import graphsched
from graphsched.core import get_problem
from graphsched.methods.fictitious import (
    MADDPG,
    GameHistory,
    GameTrainer,
    LearnerSettings,
    NashConvChecker,
    ParallelEvaluatorPool,
)
from tests.cluster import wait_for
from tests.games import cases
from tests.methods.fictitious.cases import FixedLearner

PROBLEM = get_problem("pricing")
GRAPH = PROBLEM.graph(graphsched.read("pricing", cases.DUOPOLY))
SHAPE = (2, 2)


def duopoly_trainer(learner, history, pool, **options):
    return GameTrainer(learner, pool, history, lambda actions: cases.MAX_PRICE * actions, **options)


def test_false_convergence_resets_the_noise():
    """With a learning rate of almost 0, the actor stands still far from what its critic prefers."""
    settings = LearnerSettings(actor_rate=1e-9, noise_decay=0.98)
    learner = MADDPG(PROBLEM.schema, GRAPH, SHAPE, settings, start=np.full(SHAPE, 0.15))
    with GameHistory(SHAPE) as history, ParallelEvaluatorPool(cases.duopoly, in_process=True) as pool:
        reviews = duopoly_trainer(learner, history, pool).play()
        first = next(reviews)
        assert (first.evaluations, first.review.stalled, learner.noise) == (100, False, settings.noise_floor)
        second = next(reviews)
        assert (second.evaluations, second.review.stalled, learner.noise) == (110, True, settings.noise)


def test_standing_still_at_the_critics_best_resets_nothing():
    learner = FixedLearner(best_actions=0.2)
    with GameHistory(SHAPE) as history, ParallelEvaluatorPool(cases.duopoly, in_process=True) as pool:
        duopoly_trainer(learner, history, pool, evaluations=200).run()
    assert learner.noise_resets == 0


class ThreadedRun(NamedTuple):
    records: list
    arrivals: list[int]
    """By id, a number that is larger for a result that arrived later."""
    last_belief: np.ndarray


def run_on_four_threads(ordered, late_id=0):
    """Train on an evaluator that takes a random time, and answers one task only after the fourth."""
    submitted = []

    def to_prices(actions):
        submitted.append(cases.MAX_PRICE * actions)
        return submitted[-1]

    def evaluator(prices):
        if len(submitted) > late_id and np.array_equal(prices, submitted[late_id]):
            wait_for(lambda: history.arrival(3))
        return cases.takes_random_time(prices)

    with (
        GameHistory(SHAPE) as history,
        ThreadPoolExecutor(4) as executor,
        ParallelEvaluatorPool(evaluator, 4, executor=executor) as pool,
    ):
        learner = MADDPG(PROBLEM.schema, GRAPH, SHAPE)
        trainer = GameTrainer(learner, pool, history, to_prices, evaluations=90, ordered=ordered)
        trainer.run()
        assert trainer.policy_version == 90 // 5
        return ThreadedRun(list(history), [history.arrival(id) for id in range(90)], history.belief)


def test_beliefs_follow_submission_order_when_results_do_not():
    run = run_on_four_threads(ordered=False)
    assert run.arrivals != sorted(run.arrivals)
    belief = np.full(SHAPE, 0.5)
    for task, result in run.records:
        assert np.array_equal(task.belief_before, belief)
        assert np.allclose(task.belief_after, 0.95 * belief + 0.05 * task.pure)
        assert np.array_equal(result.payoffs, cases.duopoly(cases.MAX_PRICE * task.noisy))
        belief = task.belief_after
    assert np.array_equal(belief, run.last_belief)
    assert np.abs(belief - 0.5).max() > 1e-3


def test_two_ordered_runs_end_with_the_same_beliefs():
    first, second = run_on_four_threads(ordered=True), run_on_four_threads(ordered=True, late_id=1)
    assert first.arrivals != second.arrivals
    assert np.array_equal(first.last_belief, second.last_belief)


def test_memory_stays_flat_over_20000_evaluations():
    rng = np.random.default_rng(0)

    class QuickMADDPG(MADDPG):
        """Acts without its network, so that the test takes less time."""

        def act(self, belief):
            return belief, np.clip(belief + rng.normal(0, 0.1, belief.shape), 0, 1)

    learner = QuickMADDPG(PROBLEM.schema, GRAPH, SHAPE)
    checker = NashConvChecker(first=2000, every=2000, steps=2)
    traced_bytes = {}
    with GameHistory(SHAPE) as history, ParallelEvaluatorPool(cases.duopoly, in_process=True) as pool:
        trainer = duopoly_trainer(
            learner, history, pool, checker=checker, evaluations=20_000, learn_every=1000
        )
        for point in trainer.play():
            tracemalloc.start()
            traced_bytes[point.evaluations] = tracemalloc.get_traced_memory()[0]
        tracemalloc.stop()
        assert len(history) == 20_000
    # The history's index takes 8 bytes for each evaluation. The record itself would take over 1,000.
    bytes_per_evaluation = (traced_bytes[20_000] - traced_bytes[4000]) / 16_000
    assert bytes_per_evaluation < 40
