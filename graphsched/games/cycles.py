"""Explaining why a run did not converge, by following best-response dynamics from where it ended.

In each round the agents respond in turn. If the rounds settle, the game has an equilibrium that the run
missed. If they go round in a cycle, the game probably has no pure equilibrium, which is one in which no
agent randomises.

Actions are scaled to [0, 1]. A check measures a joint action's exploitability, and gives an
`ExploitabilityEstimate` with the `actions` [agents, periods] and their `exploitability`, or None if it could
not be measured. A quick check searches less thoroughly. All checks share the estimator's budget of
evaluations, and the tolerance is the largest exploitability that counts as an equilibrium.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.stopping.signals import stop_requested
from graphsched.games.exploitability import ExploitabilityEstimate, ExploitabilityEstimator
from graphsched.games.game import Game
from graphsched.games.oracle import BudgetExhaustedError

_MAX_ROUNDS = 80
_CHECKS_PER_ROUND = 5
"""A round begins only if this many quick checks fit in the budget, which leaves room for a final check."""
_SETTLED_CHANGE = 1e-3
"""The dynamics have settled when a round changes no action by this much."""
_MIN_CYCLE_WIDTH = 0.02
"""Some action must vary by more than this over a cycle."""
_MAX_CLOSING_GAP = 0.1
"""A cycle must end nearer to its start than this share of its width."""


class Diagnosis(NamedTuple):
    """What the best-response dynamics showed."""

    reason: str
    """A message for the user."""
    cycle: list[ExploitabilityEstimate]
    """A quick check of the joint action after each round of the cycle; empty if no cycle was seen."""


def diagnose(estimator: ExploitabilityEstimator, start: ExploitabilityEstimate) -> Diagnosis:
    """Follow best responses from the joint action of `start`, within the estimator's budget."""
    game = estimator.game
    path = [start]
    try:
        while len(path) <= _MAX_ROUNDS and estimator.can_afford(_CHECKS_PER_ROUND):
            previous_actions = path[-1].actions
            actions = previous_actions.copy()
            for agent in range(len(actions)):
                actions[agent] = estimator.quick_best_response(actions, agent)
            estimate = estimator.measure(actions, quick=True)
            if stop_requested():
                break
            path.append(estimate)
            settled = np.abs(actions - previous_actions).max() < _SETTLED_CHANGE
            # A check that could measure nothing counts as 0, which also ends the search.
            if settled or (estimate.exploitability or 0) <= game.settings.tolerance:
                return Diagnosis("best responses do settle; try more --evaluations, or best-response", [])
            if cycle := _latest_cycle(path):
                return Diagnosis(_describe_cycle(game, cycle), cycle)
    except BudgetExhaustedError:
        pass
    if stop_requested():
        return Diagnosis("a signal stopped the search for a cycle of best responses", [])
    return Diagnosis("the evaluations ran out, and the checks' budget showed no cycle of best responses", [])


def _latest_cycle(path: list[ExploitabilityEstimate]) -> list[ExploitabilityEstimate]:
    """Return the rounds of the loop that ends the path, if another loop came just before it, or else none."""
    points = np.array([estimate.actions for estimate in path]).reshape(len(path), -1)
    length = _closing_loop_length(points)
    if length and _closing_loop_length(points[:-length]):
        return path[-length:]
    return []


def _closing_loop_length(points: np.ndarray) -> int | None:
    """Return the fewest rounds in which `points` [rounds, actions] left their last point and came back.

    Return None if they never did.
    """
    for length in range(2, len(points)):
        loop = points[-length - 1 :]
        width = np.ptp(loop, axis=0).max()
        closing_gap = np.abs(loop[-1] - loop[0]).max()
        if closing_gap < _MAX_CLOSING_GAP * width and width > _MIN_CYCLE_WIDTH:
            return length
    return None


def _describe_cycle(game: Game, cycle: list[ExploitabilityEstimate]) -> str:
    # In the problem's own unit, for which `action_noun` is the plural word, such as "prices".
    unscaled = game.unscale(np.array([estimate.actions for estimate in cycle]))
    return (
        f"best responses cycle in {len(cycle)} rounds between {game.action_noun} of {unscaled.min():.3g} and"
        f" {unscaled.max():.3g}, so the game appears to have no pure equilibrium"
    )
