"""Validation during training: greedy passes on fixed instances, compared with the problem's best baseline.

A baseline returns only a solution, so the checker has to compute its objective, which is done once. The
model's episodes run in an environment, which gives their objectives itself. Every environment must agree with
its checker on those, so the two can be compared, and the many validations of a run need no checker.
"""

from collections.abc import Hashable, Sequence
from typing import Any

import numpy as np

from graphsched.core.problem import Problem
from graphsched.core.stopping.signals import stop_requested
from graphsched.nn.model import Model
from graphsched.nn.runner import PolicyRunner
from graphsched.rl.guards import raise_if_stop_requested, until_stop_requested, watch_step

_SEED = 0
"""Every validation has the same random numbers, so that only the weights make a difference."""
_baseline_scores: dict[Hashable, float] = {}
"""By the key of the instances. The runs of a study share theirs, and a baseline may take minutes."""


class Validator:
    """Scores models on some instances. It solves them with the baseline once, when it is made.

    A score is the mean objective plus the mean cost of the shortfalls, so an incomplete solution cannot
    look cheap.

    Args:
        problem: The problem.
        instances: The validation instances.
        key: Is equal only for the same problem and instances, so that the baseline's score can be reused.
    """

    def __init__(self, problem: Problem[Any, Any], instances: Sequence[Any], key: Hashable = None) -> None:
        self._problem = problem
        self._instances = instances
        self._graphs = [problem.graph(instance) for instance in until_stop_requested(instances)]
        self._baseline_score = _baseline_scores.get(key) or self._score_of_baseline()
        if key is not None and not stop_requested():  # A signal cuts the baseline short.
            _baseline_scores[key] = self._baseline_score

    def _score_of_baseline(self) -> float:
        problem, rng = self._problem, np.random.default_rng(_SEED)
        # A function from an instance and a random generator to a solution.
        baseline = problem.baselines[problem.best_baseline]
        solutions, objectives = [], []
        for instance in until_stop_requested(self._instances):
            solutions.append(baseline(instance, rng))
            objectives.append(problem.check(instance, solutions[-1]).objective)
        return self._score(np.array(objectives, float), solutions)

    def __call__(self, model: Model) -> dict[str, float]:
        """Return the model's score, the baseline's, and their ratio, under their names in `metrics.csv`.

        Raises:
            DivergenceError: The model's scores are not finite.
            StopRequested: A signal has come.
        """
        raise_if_stop_requested()
        rng = np.random.default_rng(_SEED)
        # The 1 is the repeats. `model.env` is the environment settings that the model is trained under.
        env = self._problem.rehearsal(self._instances, 1, rng, model.env)
        # Every episode takes the likeliest actions, and samples none.
        greedy = np.ones(len(self._instances), bool)
        runner = PolicyRunner(model.policy, env, self._graphs, learning=False)
        while pending := env.observe():
            records = runner.act(pending, greedy, rng)
            watch_step(records)
            env.step([record.actions for record in records])
        # `objectives()` and `lengths` have one entry for each episode.
        score = self._score(env.objectives(), [env.solution(episode) for episode in range(len(env.lengths))])
        raise_if_stop_requested()  # A signal cuts a game's checks short, and leaves it without a score.
        ratio = score / self._baseline_score if self._baseline_score else float("nan")
        return {"validation": score, "baseline": self._baseline_score, "validation_ratio": ratio}

    def _score(self, objectives: np.ndarray, solutions: Sequence[Any]) -> float:
        # The problem's charge for work left undone, in the unit of the objective. It is 0 if there is none.
        shortfall_costs = list(map(self._problem.shortfall_cost, self._instances, solutions))
        return float(objectives.mean()) + float(np.mean(shortfall_costs))
