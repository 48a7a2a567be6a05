"""Greedy passes on fixed instances, beside the problem's best baseline."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphsched.core.problem import Problem
from graphsched.nn.model import Model
from graphsched.nn.player import play


class Validator:
    def __init__(self, problem: Problem[Any, Any], instances: Sequence[Any]) -> None:
        self._problem, self._instances = problem, instances
        self._graphs = [problem.graph(instance) for instance in instances]
        baseline, rng = problem.baselines[problem.best_baseline], np.random.default_rng(0)
        objectives = [problem.check(instance, baseline(instance, rng)).objective for instance in instances]
        self._baseline = float(np.mean(np.array(objectives, float)))

    def __call__(self, model: Model) -> dict[str, float]:
        """The mean objective, the baseline's, and the first over the second."""
        rng = np.random.default_rng(0)
        env = self._problem.env(self._instances, 1, rng, model.env)
        play(model.policy, env, self._graphs, np.ones(len(self._instances), bool), rng)
        objective = float(env.objectives().mean())
        ratio = objective / self._baseline if self._baseline else float("nan")
        return {"validation": objective, "baseline": self._baseline, "validation_ratio": ratio}
