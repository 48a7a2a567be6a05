"""Run one named method on one instance, and check its answer.

A `Method` has a function `run`, which takes a `Request` (the instance and all settings). It returns the
solution, with the checker's report if it has checked the solution itself, or else None. Its `claims_feasible`
is False if it does not set out to pass the check. `methods_of` gives a problem's methods by name, the default
first.
"""

from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any, TypeVar

import numpy as np
from pydantic import Field

from graphsched.core.errors import InputError, note, unknown, warn
from graphsched.core.method import Method, Request
from graphsched.core.problem import Problem
from graphsched.core.settings import Settings, validate
from graphsched.core.stopping.clock import clock
from graphsched.core.stopping.progress import PROGRESS
from graphsched.core.stopping.signals import Interrupted, stop_requested, was_stopped
from graphsched.games.problem import GameProblem
from graphsched.methods.model_source import ModelSource
from graphsched.methods.result import Result
from graphsched.methods.table import methods_of
from graphsched.nn.settings import DEVICE_PATTERN

if TYPE_CHECKING:
    from graphsched.nn.model import Model

ResultT = TypeVar("ResultT")


class _CommonSettings(Settings):
    """The arguments of `graphsched.solve` that all methods share, as a class so that they are validated."""

    samples: int = Field(ge=1)
    time_limit: float | None = Field(ge=0)
    seed: int = Field(ge=0)


class SolveSettings(Settings):
    """The keywords and flags that every problem has. If it has a setting of the same name, that gets it."""

    iterations: int | None = Field(default=None, ge=0)
    """Bound a search by work in place of the default time limit, so that the seed fixes its answer."""
    temperature: float = Field(default=1.0, ge=0, le=1e6)
    """Divide the policy's logits by this in --samples and --beam. Default 1."""
    beam: int | None = Field(default=None, ge=1, le=100_000)
    """Decode the policy by a beam search of this width."""
    device: str | None = Field(default=None, pattern=DEVICE_PATTERN)
    """Where the trained model runs: cpu or cuda. Searches and baselines always run on the CPU."""


def until_stopped(runs: Iterable[Callable[[], ResultT]]) -> list[ResultT]:
    """Call each function in turn, and return their results. After a signal, no further one is begun.

    Raises:
        Interrupted: A signal ended the first function before it had a result.
    """
    results: list[ResultT] = []
    for run in runs:
        if results and stop_requested():
            note("stopped; what had not run yet is left out")
            break
        try:
            results.append(run())
        except Interrupted:
            if not results:
                raise
    return results


class Solver:
    """Runs a problem's methods under one set of settings. The model loads when a method first needs it.

    Args:
        problem: The problem whose instances are solved.
        model: A model, its path, or None for the shipped one.
        samples: How many passes of the policy to take the best of.
        time_limit: Seconds for each call, or None for the method's default.
        seed: Each call starts a new random generator from it.
        settings: Values of the problem's `method_settings`, the keywords that only its own methods have,
            and of `SolveSettings`. None leaves all at their defaults.

    Raises:
        InputError: A setting is unknown or out of range, or does not apply to the problem.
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
        self._common = validate(_CommonSettings, {"samples": samples, "time_limit": time_limit, "seed": seed})
        own = dict(settings or {})
        shared_keys = (own.keys() & SolveSettings.model_fields) - problem.method_settings.model_fields.keys()
        self._shared = validate(SolveSettings, {key: own.pop(key) for key in shared_keys})
        self._settings = validate(problem.method_settings, own)
        self._require_decodable()
        self._model_source = ModelSource(problem.name, model, self._shared.device)
        self._model_given = model is not None

    def _require_decodable(self) -> None:
        problem, shared = self.problem, self._shared
        if shared.beam and any(role.action != "choice" for role in problem.schema.roles):
            raise InputError(
                f"needs actions that are only choices, but {problem.name} has real ones", None, "beam"
            )
        if shared.temperature != 1 and isinstance(problem, GameProblem):
            raise InputError(f"is for sequential problems, but {problem.name} is a game", None, "temperature")
        if shared.temperature not in (0, 1) and self._common.samples == 1 and not shared.beam:
            warn("--temperature has no effect without --samples or --beam, since the first pass is greedy")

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

    def request_for(self, instance: Any) -> Request:
        """Return what a method is given to solve the instance. Its time counts from now."""
        began = clock()
        return Request(
            problem=self.problem,
            instance=instance,
            settings=self._settings,
            seed=self._common.seed,
            rng=np.random.default_rng(self._common.seed),
            samples=self._common.samples,
            time_limit_s=self._common.time_limit,
            model_given=self._model_given,  # False if `load_model` would fall back on the shipped model
            load_model=self._model_source,
            elapsed_s=lambda: clock() - began,
            **self._shared.model_dump(exclude={"device"}),
        )

    def __call__(self, instance: Any, name: str, label: str | None = None) -> Result:
        """Solve the instance with the method of this name, and check it. `label` names the run's progress."""
        method = self.require(name)
        if self._shared.iterations is not None and not method.honours_iterations:
            warn(f"{name} does not count iterations, so --iterations has no effect on it")
        PROGRESS.begin(label or name)
        request = self.request_for(instance)
        solution, report = self.problem.run_method(method, request)
        seconds = request.elapsed_s()
        if interrupted := was_stopped():
            note(f"stopped; this is the best {self.problem.solution_name} so far")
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
            interrupted=interrupted,
        )
