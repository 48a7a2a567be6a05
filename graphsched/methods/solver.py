"""Run one named method on one instance, and check its answer.

A `Method` has a function `run`, which takes a `Request` (the instance and all settings). It returns the
solution, with the checker's report if it has checked the solution itself, or else None. Its `claims_feasible`
is False if it does not set out to pass the check. `methods_of` gives a problem's methods by name, the default
first.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

import numpy as np
from pydantic import Field

from graphsched.core.errors import InputError, unknown
from graphsched.core.method import Method, Request
from graphsched.core.problem import Problem
from graphsched.core.settings import Settings, validate
from graphsched.core.stopping.clock import clock
from graphsched.methods.result import Result
from graphsched.methods.table import methods_of

if TYPE_CHECKING:
    from graphsched.nn.model import Model


class _CommonSettings(Settings):
    """The arguments of `graphsched.solve` that all methods share, as a class so that they are validated."""

    samples: int = Field(ge=1)
    time_limit: float | None = Field(ge=0)
    seed: int = Field(ge=0)


class Solver:
    """Runs a problem's methods under one set of settings. The model loads when a method first needs it.

    Args:
        problem: The problem whose instances are solved.
        model: A model, its path, or None for the shipped one.
        samples: How many passes of the policy to take the best of.
        time_limit: Seconds for each call, or None for the method's default.
        seed: Each call starts a new random generator from it.
        settings: Values of the problem's `method_settings`, the keywords that only its own methods have.
            None leaves all at their defaults.

    Raises:
        InputError: A setting is unknown or out of range.
    """

    def __init__(
        self,
        problem: Problem[Any, Any],
        model: "str | Path | Model | None",
        samples: int,
        time_limit: float | None,
        seed: int,
        settings: Mapping[str, Any] | None = None,
    ) -> None:
        self.problem = problem
        self._methods = methods_of(problem)
        self._model, self._model_given = model, model is not None
        self._common = validate(_CommonSettings, {"samples": samples, "time_limit": time_limit, "seed": seed})
        self._settings = validate(problem.method_settings, settings or {})
        self._loading_s = 0.0

    @property
    def default_method(self) -> str:
        """The name of the method that runs when the user names none."""
        return self.problem.default_method or next(iter(self._methods))

    def require(self, name: str) -> Method:
        """Return the method of this name, or raise an InputError that suggests the nearest one."""
        if name not in self._methods:
            raise InputError(unknown("method", name, self._methods))
        return self._methods[name]

    def methods_for(self, instance: Any) -> list[str]:
        """Return the names of the methods that can solve this instance."""
        # `suits` is a method's own test of that, such as whether a game has features for a model to read.
        return [name for name, method in self._methods.items() if method.suits(self.problem, instance)]

    def __call__(self, instance: Any, name: str) -> Result:
        """Solve the instance with the method of this name, and return the checked result."""
        method, began = self.require(name), self._clock()
        request = Request(
            problem=self.problem,
            instance=instance,
            settings=self._settings,
            seed=self._common.seed,
            rng=np.random.default_rng(self._common.seed),
            samples=self._common.samples,
            time_limit_s=self._common.time_limit,
            model_given=self._model_given,  # False if `load_model` would fall back on the shipped model
            load_model=self._load_model,
            elapsed_s=lambda: self._clock() - began,
        )
        solution, report = method.run(request)
        seconds = request.elapsed_s()
        report = report or self.problem.check(instance, solution)
        return Result(
            problem=self.problem.name,
            method=name,
            feasible=report.feasible,
            objective=report.objective,
            metrics=report.metrics,
            violations=report.violations,
            seconds=seconds,
            instance=instance,
            solution=solution,
            claims_feasible=method.claims_feasible,
        )

    def _clock(self) -> float:
        """Return wall seconds that stand still while the model loads and while kernels compile."""
        return clock() - self._loading_s

    def _load_model(self) -> "Model":
        began = clock()
        # Importing the runner here keeps that time, like torch's import, out of the method's seconds.
        from graphsched.nn import model, runner  # noqa: F401

        # This opens a path, or the shipped model for None. A model that is loaded already is kept.
        self._model = model.find_model(self.problem.name, self._model)
        self._loading_s += clock() - began
        return self._model
