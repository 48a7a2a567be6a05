"""Learners that are written outside the package, and the order in which the trainer calls them."""

import functools
import re
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import numpy as np
import pytest

import graphsched
from graphsched.core import get_problem
from graphsched.games.evaluation import Evaluation
from graphsched.methods.fictitious import MADDPG, Algorithm, GameHistory, GameTrainer, ParallelEvaluatorPool
from tests.games import cases
from tests.methods.fictitious.cases import FixedLearner

SHAPE = (2, 2)


class LoggingLearner(FixedLearner):
    """Writes a letter for each call. Its action tells how many updates it has made."""

    def __init__(self):
        super().__init__(best_actions=0.2)
        self.log, self.experiences = "", []

    def act(self, belief):
        self.log += "a"
        pure = np.full(belief.shape, 0.1 * self.log.count("L"))
        return pure, pure + 0.01

    def store(self, belief, action, payoffs, next_belief):
        self.log += "s"
        self.experiences.append((belief, action, payoffs, next_belief))

    def learn(self, belief, progress):
        self.log += "L"


def train(learner, history, pool=None, **options):
    with pool or ParallelEvaluatorPool(cases.duopoly, in_process=True) as pool:
        GameTrainer(learner, pool, history, lambda actions: cases.MAX_PRICE * actions, **options).run()
    return list(history)


def test_the_order_is_record_store_learn_submit():
    with GameHistory(SHAPE) as history:

        class Learner(LoggingLearner):
            def store(self, belief, action, payoffs, next_belief):
                super().store(belief, action, payoffs, next_belief)
                assert len(history) == len(self.experiences)

        learner = Learner()
        tasks = [task for task, _ in train(learner, history, evaluations=11)]
    assert learner.log == 2 * (5 * "as" + "L") + "as"
    assert [task.policy_version for task in tasks] == [0, 0, 0, 0, 0, 1, 1, 1, 1, 1, 2]
    assert [task.pure[0, 0] for task in tasks] == [0.1 * task.policy_version for task in tasks]


def test_the_next_observation_is_the_belief_after_the_tasks_own_update():
    """Three tasks are submitted before the first ends, so the current belief has moved on by then."""
    learner = LoggingLearner()
    with GameHistory(SHAPE) as history, ThreadPoolExecutor(3) as threads:
        pool = ParallelEvaluatorPool(cases.duopoly, 3, executor=threads)
        train(learner, history, pool, evaluations=5, ordered=True)
    assert len(learner.experiences) == 5
    for step, (belief, action, payoffs, next_belief) in enumerate(learner.experiences):
        assert belief == pytest.approx(np.full(SHAPE, 0.5 * 0.95**step))
        assert next_belief == pytest.approx(0.95 * belief)
        assert np.array_equal(payoffs, cases.duopoly(cases.MAX_PRICE * action))


@pytest.mark.parametrize(
    ("store", "gets_next_belief"),
    [
        (lambda b, a, r: [b, a, r], False),
        (lambda belief, action, payoffs, weight=None: [belief, action, payoffs, weight], False),
        (lambda *experience, **_: experience, False),
        (lambda b, a, r, b2: [b, a, r, b2], True),
        (lambda b, a, r, *, next_belief=None: [b, a, r, next_belief], True),
    ],
)
def test_only_a_store_that_asks_for_the_next_belief_gets_it(store, gets_next_belief):
    stored = []
    learner = FixedLearner(best_actions=0.2)
    learner.store = functools.wraps(store)(lambda *args, **kwargs: stored.extend(store(*args, **kwargs)))
    with GameHistory(SHAPE) as history:
        train(learner, history, evaluations=1)
    assert sum(part is not None for part in stored) == 3 + gets_next_belief


def test_a_run_that_submitted_before_it_learned_is_replayed_in_that_order(tmp_path):
    path, actions = tmp_path / "run.jsonl", np.full(SHAPE, 0.3)
    with GameHistory(SHAPE, path) as history:
        for version in [0] * 6 + [1] * 2:
            history.record(history.submit(actions, actions, version), Evaluation(np.ones(2)))
    learner = LoggingLearner()
    with GameHistory(SHAPE, path, resume=True) as history:
        records = train(learner, history, evaluations=11)
        assert history.calls["learning"] == 11
    assert learner.log == 5 * "as" + "aLs" + 4 * "as" + "Las"
    assert [task.policy_version for task, _ in records] == [0] * 6 + [1] * 4 + [2]


def test_the_manuals_learner_finds_the_equilibrium():
    page = (Path(__file__).parents[3] / "docs/pricing.md").read_text()
    (code,) = [code for code in re.findall(r"(?ms)^```python\n(.*?)^```", page) if "class " in code]
    names = {}
    exec(code, names)
    assert isinstance(names["learner"], Algorithm)
    # The first-order condition of (p - 1) (10 - 2 p + 0.5 q) is 12 - 4 p + 0.5 q = 0.
    assert names["prices"] == pytest.approx(np.full(SHAPE, 12 / 3.5), abs=0.05)


def test_the_built_in_learners_are_algorithms_and_an_incomplete_class_is_not():
    problem = get_problem("pricing")
    graph = problem.graph(graphsched.read("pricing", cases.DUOPOLY))
    learner = MADDPG(problem.schema, graph, SHAPE, start=np.full(SHAPE, 0.9))
    assert isinstance(learner, Algorithm) and not isinstance(object(), Algorithm)
    with GameHistory(SHAPE) as history:
        train(learner, history, evaluations=1)
    assert learner._next_beliefs[0] == pytest.approx(np.full(SHAPE, 0.95 * 0.5 + 0.05 * 0.9))
