"""The frame around every method that solves a game: it opens the history, the workers and the estimator.

Every evaluation of a run is counted and recorded, those that check its answer too. So a method for games
checks its own answer before its session ends, and returns the report with the solution.

A check measures the exploitability of a joint action [agents, periods] in [0, 1]. A `Request` is one call of
a method, and an `Answer` is the solution with its report. A baseline gets its payoffs from an oracle, which
counts them under `LEARNING`, apart from the checks', and stops at its budget or its time limit.
"""

import contextlib
import math
from collections.abc import Iterator, Sequence
from typing import NamedTuple

import numpy as np

from graphsched.core.errors import note
from graphsched.core.method import Answer, Request
from graphsched.core.stopping.budget import Budget
from graphsched.core.stopping.signals import stop_requested
from graphsched.games.baselines import GameBaseline
from graphsched.games.check import build_report
from graphsched.games.exploitability import ExploitabilityEstimator
from graphsched.games.game import Game
from graphsched.games.history import LEARNING, GameHistory
from graphsched.games.oracle import BudgetedOracle
from graphsched.games.pool import ParallelEvaluatorPool
from graphsched.games.settings import GameMethodSettings


class GameSession(NamedTuple):
    """What a method works with during one run on one game."""

    game: Game
    """The game to solve."""
    history: GameHistory
    """Records and counts every evaluation."""
    pool: ParallelEvaluatorPool
    """Runs the evaluator, for the method and for the checks."""
    estimator: ExploitabilityEstimator
    """Checks joint actions, from a budget of its own."""
    time_limit_s: float
    """The method's time limit, or infinity."""

    def least_exploitable(self, joint_actions: Sequence[np.ndarray]) -> Answer:
        """Check each joint action with an equal share of the budget, and return the best with its report.

        Once the time limit has passed, no check begins but the first.
        """
        limit = Budget(self.time_limit_s, len(joint_actions))
        # `share` is a part of what is left of the checks' budget. Each estimate has the `actions`, and their
        # `exploitability`, which is None if it could not be measured.
        estimates = [
            self.estimator.measure(actions, share=1 / (len(joint_actions) - checked))
            for checked, actions in enumerate(joint_actions)
            if checked == 0 or limit.spent(checked) < 1
        ]
        best = min(
            estimates,
            key=lambda estimate: math.inf if estimate.exploitability is None else estimate.exploitability,
        )
        solution = self.game.solution(best.actions, evaluation=best.evaluation)
        return Answer(solution, build_report(self.game, best, self.history))


@contextlib.contextmanager
def open_session(game: Game, method: str, request: Request, from_model: bool) -> Iterator[GameSession]:
    """Begin or resume a run. The history is marked as finished unless an error or a signal ends the block.

    Args:
        game: The game to solve.
        method: The method's name.
        request: The user's seed, time limit and settings. The settings give the `history` file, whether to
            `resume` it, and the learner's setup.
        from_model: Whether the method uses a trained model. It is only stored, and compared on resuming.

    Raises:
        InputError: The history cannot be opened, or is of another game, method, seed, setup or model choice.
    """
    settings: GameMethodSettings = request.settings
    # A run resumes only if all of these match. The fingerprint is a digest of what the payoffs depend on.
    run_description = {
        "game": game.fingerprint,
        "method": method,
        "seed": request.seed,
        "preset": settings.preset,
        "heads": settings.heads,
        "model": from_model,
        "learn_every": settings.learn_every,
    }
    time_limit_s = math.inf if request.time_limit_s is None else request.time_limit_s
    # The pool closes before the history, so that an evaluation that ends meanwhile is still recorded.
    with (
        GameHistory(
            game.shape,
            settings.history,
            resume=settings.resume,
            run=run_description,
            ema_lambda=settings.ema_lambda,
        ) as history,
        ParallelEvaluatorPool.of(game) as pool,
    ):
        yield GameSession(game, history, pool, ExploitabilityEstimator(game, pool, history), time_limit_s)
        if not stop_requested():
            history.finish()
        elif history.path:
            note(f"{history.path}: has every finished evaluation; --resume continues the run")


def run_baseline(game: Game, name: str, baseline: GameBaseline, request: Request) -> Answer:
    """Run a baseline within the user's budget and time limit, and check its answer."""
    evaluations = request.settings.evaluations  # The baseline's budget, without that of the check.
    with open_session(game, name, request, from_model=False) as session:
        limit = Budget(session.time_limit_s, evaluations)
        oracle = BudgetedOracle(game, session.pool, session.history, LEARNING, evaluations, limit)
        return session.least_exploitable([baseline(oracle, evaluations, request.rng)])
