"""Running one named method on one instance, and checking what it gives."""

import math
from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from graphsched.core.compiled import clock
from graphsched.core.errors import InputError, unknown
from graphsched.core.ordered import OrderedProblem
from graphsched.core.problem import Problem
from graphsched.core.settings import Settings, validate
from graphsched.games.problem import GameProblem
from graphsched.methods.equilibrium import LEARNERS, Effort, solve_game
from graphsched.methods.result import Result

if TYPE_CHECKING:
    from graphsched.nn.model import Model


class _Effort(Settings):
    samples: int = Field(ge=1)
    time_limit: float | None = Field(ge=0)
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
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.problem, self._model, self._has_own_model = problem, model, model is not None
        self._effort = validate(_Effort, {"samples": samples, "time_limit": time_limit, "seed": seed})
        self._settings: Any = validate(problem.method_settings, settings or {})
        first = LEARNERS if isinstance(problem, GameProblem) else ["search"] if problem.has_search else []
        self.learned = [*first, "policy", *["hierarchical"] * isinstance(problem, OrderedProblem)]
        """The methods that use a network, the default first."""
        self.methods = [*self.learned, *problem.baselines, *problem.solvers]

    def require(self, method: str) -> None:
        if method not in self.methods:
            raise InputError(unknown("method", method, self.methods))

    def methods_for(self, instance: Any) -> list[str]:
        blind = isinstance(self.problem, GameProblem) and not self.problem.has_features(instance)
        return [method for method in self.methods if not (blind and method == "policy")]

    def _loaded_model(self) -> "Model":
        from graphsched.nn.model import find_model

        self._model = find_model(self.problem.name, self._model)
        return self._model

    def __call__(self, instance: Any, method: str) -> Result:
        self.require(method)
        problem, effort = self.problem, self._effort
        if isinstance(problem, GameProblem):
            wants_model = method == "policy" or (method in LEARNERS and self._has_own_model)
            model, began = self._loaded_model() if wants_model else None, clock()
            allowed = Effort(self._settings, effort.seed, effort.samples, effort.time_limit, model)
            solution, report = solve_game(problem, instance, method, allowed)
            seconds, claims = clock() - began, method in LEARNERS
        else:
            solution, seconds = self._schedule(instance, method)
            report, claims = problem.check(instance, solution), True
        verdict = (report.feasible, report.objective, report.metrics, report.violations)
        return Result(problem.name, method, *verdict, seconds, instance, solution, claims)

    def _schedule(self, instance: Any, method: str) -> tuple[Any, float]:
        problem, effort, rng = self.problem, self._effort, np.random.default_rng(self._effort.seed)
        began, limit_s = clock(), problem.time_limit_s if effort.time_limit is None else effort.time_limit
        if method in problem.baselines:
            return problem.baselines[method](instance, rng), clock() - began
        if method in problem.solvers:
            return problem.solvers[method](instance, limit_s, rng), clock() - began
        solution = problem.search_start(instance, self._settings, rng) if method == "search" else None
        if solution is None:
            from graphsched.methods.decoding import decode
            from graphsched.methods.scheduler import learn_order

            model, began = self._loaded_model(), clock()
            if method == "hierarchical" and isinstance(problem, OrderedProblem):
                limit_s = math.inf if effort.time_limit is None else effort.time_limit
                solution = learn_order(problem, instance, model, self._settings.passes, limit_s, rng)
            else:
                solution = decode(problem, instance, model, effort.samples, rng)
        if method == "search":
            solution = problem.search(instance, solution, limit_s - (clock() - began), rng)
        return solution, clock() - began
