"""Solving a game by any of its methods. Every evaluation is counted, so the check is part of the run."""

import math
import time
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from graphsched.core.errors import InputError
from graphsched.core.problem import Report
from graphsched.games.baselines import BASELINES
from graphsched.games.check import referee_of, report
from graphsched.games.game import Prices
from graphsched.games.history import GameHistory
from graphsched.games.meter import Meter
from graphsched.games.pool import ParallelEvaluatorPool
from graphsched.games.problem import GameProblem
from graphsched.games.settings import PlaySettings

if TYPE_CHECKING:
    from graphsched.nn.model import Model

LEARNERS = ("maddpg", "mfddpg", "iddpg")


class Effort(NamedTuple):
    play: PlaySettings
    seed: int
    samples: int
    seconds: float | None
    """A limit on learning or on a baseline, beside its evaluations."""
    model: "Model | None"
    """The model of `policy`, or the one that a learner starts from."""


def _model_actions(
    problem: GameProblem[Any], instance: Any, model: "Model", samples: int, seed: int
) -> list[np.ndarray]:
    """The first is greedy. None takes an evaluation."""
    from graphsched.nn.player import play, torch_threads

    if not problem.has_features(instance):
        raise InputError(
            "a model prices a game from its roads, and this one has none; use maddpg without --model"
        )
    game, rng = problem.game(instance), np.random.default_rng(seed)
    env = problem.rehearsal([instance], samples, rng, model.env)
    with torch_threads(1):
        play(model.policy, env, [problem.graph(instance)], np.arange(samples) == 0, rng)
    return [game.actions(np.array(list(env.solution(episode).prices.values()))) for episode in range(samples)]


def solve_game(
    problem: GameProblem[Any], instance: Any, method: str, effort: Effort
) -> tuple[Prices, Report]:
    game, (play, seed, samples, seconds, model) = problem.game(instance), effort
    priced = (
        _model_actions(problem, instance, model, samples if method == "policy" else 1, seed) if model else []
    )
    run = {
        "game": game.fingerprint,
        "method": method,
        "seed": seed,
        "preset": play.preset,
        "heads": play.heads,
    }
    seconds = math.inf if seconds is None else seconds
    # The pool closes first, so that whatever ends while it does is still recorded.
    with (
        GameHistory(
            game.shape, play.history, resume=play.resume, run=run | {"model": bool(priced)}
        ) as history,
        ParallelEvaluatorPool.of(game) as pool,
    ):
        referee = referee_of(game, pool, history)
        if method in LEARNERS:
            from graphsched.methods.fictitious.learning import algorithm_for, learn

            graph, start = problem.graph(instance), priced[0] if priced else None
            algorithm = algorithm_for(method, problem.schema, graph, game.shape, play, seed, start)
            found, course, critic, diagnosis = learn(algorithm, referee, history, play, seed, seconds)
            answer = game.solution(found.actions, course), report(game, found, history, critic, diagnosis)
        else:
            if method in BASELINES:
                meter = Meter(game, pool, history, "learning", play.evaluations)
                meter.deadline = time.perf_counter() + seconds
                priced = [BASELINES[method](meter, play.evaluations, np.random.default_rng(seed))]
            checked = [
                referee.measure(each, share=1 / (len(priced) - done)) for done, each in enumerate(priced)
            ]
            found = min(
                checked, key=lambda each: math.inf if each.exploitability is None else each.exploitability
            )
            answer = game.solution(found.actions), report(game, found, history)
        history.finish()
    return answer
