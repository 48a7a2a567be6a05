"""The teacher of `imitation`: a method of the problem, which solves the training instances.

A problem's `own_methods` are its baselines, its solvers such as CP-SAT, and any that a user has added. Each
is run on a `Request`, which holds the instance and the settings, and returns an `Answer` with the solution.
"""

import contextlib
import functools
import logging
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from graphsched.core.errors import InputError, unknown
from graphsched.core.memo import per_instance
from graphsched.core.method import Answer, Request
from graphsched.core.problem import Problem
from graphsched.core.stopping.budget import Budget
from graphsched.core.stopping.clock import clock
from graphsched.nn.model import find_model
from graphsched.nn.runner import play
from graphsched.rl.guards import raise_if_stop_requested
from graphsched.rl.settings import ImitationSettings

_SEED = 0
"""Every instance is solved with this seed, so a remembered answer is the one that a resumed run finds."""


class Teacher:
    """Solves instances by the method `settings.teacher`. An instance of a dataset is solved only once.

    Raises:
        InputError: The problem has no such method.
    """

    def __init__(self, problem: Problem[Any, Any], settings: ImitationSettings) -> None:
        methods: dict[str, Callable[[Request], Answer]] = {"policy": _run_shipped_policy}
        if problem.has_search:
            methods["search"] = functools.partial(_run_search, iterations=settings.teacher_iterations)
        methods |= {method.name: method.run for method in problem.own_methods() if method.needs(problem)}
        if settings.teacher not in methods:
            raise InputError(unknown("method", settings.teacher, methods), None, "imitation.teacher")
        self._run = methods[settings.teacher]
        self._problem = problem
        self._time_limit_s = settings.teacher_seconds
        self._load_model = functools.cache(lambda: find_model(problem.name, None))
        self._remembered = per_instance(self._solve)

    def __call__(self, instance: Any) -> Any:
        """Return the teacher's solution."""
        # The memory needs an instance that has a hash and weak references, which a plain dict lacks.
        can_remember = instance.__hash__ is not None and hasattr(instance, "__weakref__")
        return self._remembered(instance) if can_remember else self._solve(instance)

    def _solve(self, instance: Any) -> Any:
        began_s = clock()
        request = Request(
            problem=self._problem,
            instance=instance,
            settings=self._problem.method_settings(),
            seed=_SEED,
            rng=np.random.default_rng(_SEED),
            samples=1,
            time_limit_s=self._time_limit_s,
            model_given=False,
            load_model=self._load_model,
            elapsed_s=lambda: clock() - began_s,
        )
        with _without_notes():
            solution = self._run(request).solution
        raise_if_stop_requested()  # A signal cuts a search short, and that answer must not be learned.
        return solution


@contextlib.contextmanager
def _without_notes() -> Iterator[None]:
    """Drop what a method has to say about each of thousands of instances. Its warnings still show."""
    logger = logging.getLogger("graphsched")
    was_disabled, logger.disabled = logger.disabled, True
    try:
        yield
    finally:
        logger.disabled = was_disabled


def _run_search(request: Request, iterations: int | None) -> Answer:
    """Search from the best baseline's solution, so that nothing is learned from another model."""
    problem, instance = request.problem, request.instance
    start = problem.baselines[problem.best_baseline](instance, request.rng)
    budget = Budget(request.budget_s, iterations)
    return Answer(problem.search_within(instance, start, budget, request.rng))


def _run_shipped_policy(request: Request) -> Answer:
    """Make one greedy pass with the shipped model."""
    model = request.load_model()
    problem = request.problem.with_features(model.features)
    env = problem.rehearsal([request.instance], 1, request.rng, model.env)
    play(model.policy, env, [problem.graph(request.instance)], np.ones(1, bool), request.rng)
    return Answer(env.solution(0))
