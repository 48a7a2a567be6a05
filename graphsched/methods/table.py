"""The table of solution methods by name.

A problem has each method of `LIBRARY_METHODS` whose needs it meets, and then its `Problem.own_methods`.
The first is its default. Modules that import torch are imported inside the functions that run them, because
that takes seconds, and the baselines do without it.

A `Request` is one call of a method, with the user's `settings`, `samples` (the passes to take the best of)
and `time_limit_s` (None if there is none). Its `load_model` gives the user's model, or else the shipped one.
An `Answer` holds the `solution`.
"""

import functools
import math
from typing import Any, cast

from graphsched.core.method import Answer, Method, Request
from graphsched.core.ordered import OrderedProblem
from graphsched.core.problem import Problem
from graphsched.core.stopping.budget import Budget
from graphsched.games.problem import GameProblem
from graphsched.methods import equilibrium


def _run_policy(request: Request, shuffled: bool = False) -> Answer:
    """Decode the policy greedily, or take the best of several samples. `shuffled` scrambles its edges."""
    model = request.load_model()
    from graphsched.methods.decoding import decode

    return Answer(decode(request.problem, request.instance, model, request.samples, request.rng, shuffled))


def _run_search(request: Request) -> Answer:
    """Improve the policy's solution, or the start that the problem chooses, by the problem's local search."""
    problem, instance = request.problem, request.instance
    # A solution of the problem's own choosing, or None to start from the policy's.
    start = problem.search_start(instance, request.settings, request.rng)
    if start is None:
        start = _run_policy(request).solution
    # `budget_s` is the user's time limit, or else the problem's default. The search gets what is left of it.
    budget = Budget(request.budget_s - request.elapsed_s())
    return Answer(problem.search_within(instance, start, budget, request.rng))


def _run_hierarchical(request: Request) -> Answer:
    """Decode the policy many times, while Q-learning chooses the order in which the agents act."""
    model = request.load_model()
    from graphsched.methods.order_learning import learn_order

    # The agents of an `OrderedProblem` take turns. Its setting `passes` is the most episodes to play.
    problem = cast(OrderedProblem[Any, Any], request.problem.with_features(model.features))
    limit_s = math.inf if request.time_limit_s is None else request.time_limit_s
    return Answer(
        learn_order(problem, request.instance, model, request.settings.passes, limit_s, request.rng)
    )


def _has_search(problem: Problem[Any, Any]) -> bool:
    return problem.has_search


def _has_agent_order(problem: Problem[Any, Any]) -> bool:
    return isinstance(problem, OrderedProblem)


def _is_game(problem: Problem[Any, Any]) -> bool:
    return isinstance(problem, GameProblem)


def _is_sequential(problem: Problem[Any, Any]) -> bool:
    return not _is_game(problem)


def _only_by_name(problem: Problem[Any, Any], instance: Any) -> bool:
    """Keep an ablation out of `compare`, unless it is asked for."""
    return False


def _game_has_features(problem: Problem[Any, Any], instance: Any) -> bool:
    return cast(GameProblem[Any], problem).has_features(instance)


# `needs` says whether a problem has the method at all, and `suits` whether `compare` runs it on an instance.
# With `claims_feasible=False`, failing the check is no error of the command. The first three learn one game
# by multi-agent, mean-field and independent DDPG.
LIBRARY_METHODS = (
    Method("maddpg", functools.partial(equilibrium.run_learner, "maddpg"), needs=_is_game),
    Method("mfddpg", functools.partial(equilibrium.run_learner, "mfddpg"), needs=_is_game),
    Method("iddpg", functools.partial(equilibrium.run_learner, "iddpg"), needs=_is_game),
    Method("policy", equilibrium.run_policy, needs=_is_game, suits=_game_has_features, claims_feasible=False),
    Method("search", _run_search, needs=_has_search),
    Method("policy", _run_policy, needs=_is_sequential),
    Method(
        "shuffled-edges",
        functools.partial(_run_policy, shuffled=True),
        needs=_is_sequential,
        suits=_only_by_name,
    ),
    Method("hierarchical", _run_hierarchical, needs=_has_agent_order),
)


def methods_of(problem: Problem[Any, Any]) -> dict[str, Method]:
    """Return a problem's methods by name, the default first."""
    methods = (*LIBRARY_METHODS, *problem.own_methods())
    return {method.name: method for method in methods if method.needs(problem)}
