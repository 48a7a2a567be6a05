"""The checker of a game: it turns a joint action's measured exploitability into a status and a `Report`.

The status is "converged" if the exploitability is within the tolerance, and "not converged" if it is above.
It is "inconclusive" if noise hides which holds, and "unverified" if nothing could be measured. It is
"diverged" if the learner was, whatever the check found. That and "not converged" are the violations.

A joint action is [agents, periods], scaled to [0, 1]. The estimator measures it by searching for each agent's
best response. It runs the evaluator on a pool of workers, and the history counts the calls: under `CHECKING`
those of such checks, and under `LEARNING` those of the method. An agent's regret is what its best response
would gain. The tolerance is the largest exploitability that counts as an equilibrium.
"""

import numpy as np

from graphsched.core.errors import note
from graphsched.core.problem import Report
from graphsched.games.cycles import Diagnosis
from graphsched.games.exploitability import ExploitabilityEstimate, ExploitabilityEstimator
from graphsched.games.game import Game
from graphsched.games.history import CHECKING, LEARNING, GameHistory
from graphsched.games.pool import ParallelEvaluatorPool


def check_equilibrium(game: Game, actions: np.ndarray) -> Report:
    """Check a joint action [agents, periods] outside any run, with the whole budget for checks."""
    with ParallelEvaluatorPool.of(game) as pool, GameHistory(game.shape) as history:
        estimate = ExploitabilityEstimator(game, pool, history).measure(actions)
        return build_report(game, estimate, history)


def build_report(
    game: Game,
    estimate: ExploitabilityEstimate,
    history: GameHistory,
    critic_exploitability: float | None = None,
    diagnosis: Diagnosis | None = None,
    divergence: str | None = None,
) -> Report:
    """Make the report on a joint action that has been checked, and give a note if an action sits at a bound.

    Args:
        game: The game that was played.
        estimate: The check of the joint action.
        history: Gives the run's counts of evaluations.
        critic_exploitability: The last estimate of the learner's critics, if there was a learner.
        diagnosis: Why the run did not converge, if that was looked into: a `reason` in words, and the checked
            joint actions of any `cycle` in which best responses go round.
        divergence: A message that says how the learner diverged, or None if it did not.

    Returns:
        A report whose objective is the exploitability. Its metrics give actions in the problem's own unit.
    """
    status, reason = _status_and_reason(estimate, game.settings.tolerance, diagnosis)
    if divergence:
        status, reason = "diverged", divergence
    if bound_note := game.bound_note(estimate.actions):
        note(bound_note)
    cycle = diagnosis.cycle if diagnosis else []
    metrics = {
        "status": status,
        "reason": reason,
        "exploitability": estimate.exploitability,
        "standard_error": estimate.standard_error,
        "critic_exploitability": critic_exploitability,
        "evaluations": history.calls[LEARNING],
        "verification_evaluations": history.calls[CHECKING],
        # The problem's own entries for the joint action, such as the stations and their prices.
        **game.action_metrics(estimate.actions, estimate.evaluation),
        "payoffs": None if estimate.payoffs is None else estimate.payoffs.tolist(),
        "regrets": None if estimate.regrets is None else estimate.regrets.tolist(),
        "cycle": [game.unscale(point.actions).tolist() for point in cycle] or None,
    }
    # It counts as a shortfall, since a missed tolerance breaks no rule.
    violations = (f"{status}: {reason}",) if status in ("not converged", "diverged") else ()
    return Report(estimate.exploitability, metrics, violations, shortfalls=len(violations))


def _status_and_reason(
    estimate: ExploitabilityEstimate, tolerance: float, diagnosis: Diagnosis | None
) -> tuple[str, str | None]:
    if estimate.exploitability is None:
        return "unverified", estimate.unverified_reason
    # With noisy payoffs, this requires a margin of three standard errors.
    if estimate.is_within(tolerance):
        return "converged", None
    if estimate.exploitability <= tolerance:
        return "inconclusive", "the tolerance is within three standard errors; raise --verify-evaluations"
    reason = f"exploitability {estimate.exploitability:.3g} is above the tolerance {tolerance:g}"
    if diagnosis:
        reason += f"; {diagnosis.reason}"
    return "not converged", reason
