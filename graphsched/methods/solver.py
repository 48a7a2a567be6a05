"""Running one named method on one instance, and checking what it gives."""

from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from graphsched.core.compiled import clock
from graphsched.core.errors import InputError, unknown
from graphsched.core.problem import Problem
from graphsched.core.settings import Settings, validate
from graphsched.methods.result import Result

if TYPE_CHECKING:
    from graphsched.nn.model import Model


class _Effort(Settings):
    samples: int = Field(ge=1)
    time_limit: float = Field(ge=0)
    seed: int = Field(ge=0)


class Solver:
    """Holds the settings that methods share, and loads the model (and torch) only if one needs it."""

    def __init__(
        self,
        problem: Problem[Any, Any],
        model: "str | Path | Model | None",
        samples: int,
        time_limit: float | None,
        seed: int,
    ) -> None:
        self.problem, self._model = problem, model
        time_limit = problem.time_limit_s if time_limit is None else time_limit
        self._effort = validate(_Effort, {"samples": samples, "time_limit": time_limit, "seed": seed})
        self.learned = ["search", "policy"] if problem.has_search else ["policy"]
        """The methods that use the network, the default first."""
        self.methods = [*self.learned, *problem.baselines]

    def require(self, method: str) -> None:
        if method not in self.methods:
            raise InputError(unknown("method", method, self.methods))

    def __call__(self, instance: Any, method: str) -> Result:
        self.require(method)
        problem, rng = self.problem, np.random.default_rng(self._effort.seed)
        if method in problem.baselines:
            began = clock()
            solution = problem.baselines[method](instance, rng)
        else:
            from graphsched.methods.decoding import decode
            from graphsched.nn.model import find_model

            self._model = find_model(problem.name, self._model)
            began = clock()
            solution = decode(problem, instance, self._model, self._effort.samples, rng)
            if method == "search":
                solution = problem.search(
                    instance, solution, self._effort.time_limit - (clock() - began), rng
                )
        seconds, report = clock() - began, problem.check(instance, solution)
        verdict = (report.feasible, report.objective, report.metrics, report.violations)
        return Result(problem.name, method, *verdict, seconds, instance, solution)
