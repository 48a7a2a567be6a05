"""The table of solution methods by name.

A problem has each method of `LIBRARY_METHODS` whose needs it meets, and then its `Problem.own_methods`.
The first is its default, unless `Problem.default_method` names another. Modules that use a network are
imported inside the functions that run them, because that is slow, and the baselines do without it.

A `Request` is one call of a method, with the user's `settings`, `samples` (the passes to take the best of)
and `time_limit_s` (None if there is none). Its `load_model` gives the user's model, or else the shipped one.
`acting_model` gives the same model for playing alone, which may need no torch.
Its `budget` is what is left of the time limit, or the user's `iterations`. An `Answer` holds the `solution`.
"""

import contextlib
import functools
import math
from typing import TYPE_CHECKING, Any, cast

from graphsched.core.errors import InputError, note
from graphsched.core.method import Answer, Method, Request
from graphsched.core.ordered import OrderedProblem, OrderSettings
from graphsched.core.problem import Problem
from graphsched.core.stopping.budget import Budget
from graphsched.core.stopping.clock import PAUSES
from graphsched.core.stopping.signals import Interrupted, stop_requested
from graphsched.games.problem import GameProblem
from graphsched.methods import equilibrium
from graphsched.methods.model_source import ActingModel, acting_model

if TYPE_CHECKING:
    from graphsched.methods.decoding import Decoder

_DECODING_SHARE = 0.5
"""The samples or the beam from which a search starts get at most this share of its time."""
_LEAST_TEMPERATURE = 1e-9
"""A lower one could overflow the logits, and would choose no differently."""


def _decode(request: Request, model: ActingModel, seconds: float, shuffled: bool = False) -> "Decoder":
    """Play the greedy pass, and then the user's samples and beam, for at most `seconds`."""
    from graphsched.methods.beam import beam_search
    from graphsched.methods.decoding import decode
    from graphsched.nn.runner import on_one_core

    budget, rng = Budget(seconds), request.rng
    samples = request.samples if request.temperature else 1  # At 0, every sample is the greedy pass.
    temperature = max(request.temperature, _LEAST_TEMPERATURE)
    with on_one_core(model.policy):
        decoder = decode(
            request.problem, request.instance, model, samples, rng, shuffled, temperature, seconds
        )
        if request.beam and request.beam > 1:  # A beam of 1 is the greedy pass.
            beam_search(decoder, request.beam, temperature, budget, rng)
    return decoder


def _run_policy(request: Request, shuffled: bool = False) -> Answer:
    """Decode the policy. Only a time limit that the user gives applies. `shuffled` scrambles its edges."""
    if shuffled and request.beam:
        raise InputError("is not for the method shuffled-edges", None, "beam")
    seconds = math.inf if request.time_limit_s is None else request.time_limit_s
    return Answer(_decode(request, acting_model(request), seconds, shuffled).best)


def _run_search(request: Request) -> Answer:
    """Improve the policy's solution, or the start that the problem chooses, by the problem's local search."""
    problem, instance = request.problem, request.instance
    # A solution of the problem's own choosing, or None to start from the policy's.
    start = problem.search_start(instance, request.settings, request.rng)
    if start is None:
        start = _decode(request, acting_model(request), _DECODING_SHARE * request.budget().seconds).best
    with contextlib.suppress(
        Interrupted
    ):  # It is raised if a signal comes while the search's kernels compile.
        if not stop_requested():
            return Answer(problem.search_within(instance, start, request.budget(), request.rng))
    return Answer(start)


def _run_active_search(request: Request) -> Answer:
    """Decode the policy, and then fine-tune a copy of it on the instance."""
    model = request.load_model()
    decoder = _decode(request, model, _DECODING_SHARE * request.budget().seconds)
    with PAUSES:  # Like loading the model, the imports do not count.
        from graphsched.methods.active_search import active_search
        from graphsched.nn.runner import torch_threads

    with torch_threads(1), contextlib.suppress(Interrupted):
        active_search(decoder, model.policy, request.budget(), request.rng)
    return Answer(decoder.best)


def _run_hierarchical(request: Request) -> Answer:
    """Decode the policy many times, while Q-learning chooses the order in which the agents act."""
    model = acting_model(request)
    from graphsched.methods.order_learning import learn_order, scheduler_settings

    # The agents of an `OrderedProblem` take turns. Its setting `passes` is the most episodes to play.
    problem = cast(OrderedProblem[Any, Any], request.problem.with_features(model.features))
    user, iterations = request.settings, request.iterations
    if not isinstance(user, OrderSettings):  # A problem's own settings need only have `passes`.
        user = OrderSettings(passes=user.passes)
    if iterations is not None and iterations > user.passes:
        note(f"hierarchical ends after {user.passes:,} passes; for more iterations, raise --passes too")
    solution = learn_order(
        problem,
        request.instance,
        model,
        passes=user.passes if iterations is None else min(user.passes, iterations),
        # The passes bound the work, so the problem's default time limit does not apply.
        seconds=math.inf if request.time_limit_s is None else request.budget().seconds,
        rng=request.rng,
        settings=scheduler_settings(user),
        paced_by_clock=iterations is None,
    )
    return Answer(solution)


def _has_search(problem: Problem[Any, Any]) -> bool:
    return problem.has_search


def _has_agent_order(problem: Problem[Any, Any]) -> bool:
    return isinstance(problem, OrderedProblem)


def _is_game(problem: Problem[Any, Any]) -> bool:
    return isinstance(problem, GameProblem)


def _is_sequential(problem: Problem[Any, Any]) -> bool:
    return not _is_game(problem)


def _only_by_name(problem: Problem[Any, Any], instance: Any) -> bool:
    """Keep a method out of `compare`, unless it is asked for."""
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
    Method("search", _run_search, needs=_has_search, honours_iterations=True),
    Method("policy", _run_policy, needs=_is_sequential, honours_iterations=True),
    Method(
        "shuffled-edges",
        functools.partial(_run_policy, shuffled=True),
        needs=_is_sequential,
        suits=_only_by_name,
        honours_iterations=True,
    ),
    Method(
        "active-search",
        _run_active_search,
        needs=_is_sequential,
        suits=_only_by_name,
        honours_iterations=True,
    ),
    Method("hierarchical", _run_hierarchical, needs=_has_agent_order, honours_iterations=True),
)


def methods_of(problem: Problem[Any, Any]) -> dict[str, Method]:
    """Return a problem's methods by name, the default first."""
    methods = (*LIBRARY_METHODS, *problem.own_methods())
    return {method.name: method for method in methods if method.needs(problem)}
