"""The baseline that is particular to pricing: one markup over cost for all stations and periods.

The baselines that suit any game are in `graphsched.games.baselines`.

A markup is a price less the station's cost, for a kWh. The game's `low` and `high` [stations, 1] are each
station's price range, its `cost` may differ by period, and `game.actions` scales prices to [0, 1] within that
range. The oracle maps a batch of such joint actions to payoffs [batch, stations], with NaN for a failed
evaluation, and raises `BudgetExhaustedError` once its budget is spent.
"""

import contextlib
from typing import cast

import numpy as np

from graphsched.games.oracle import BudgetedOracle, BudgetExhaustedError
from graphsched.problems.pricing.solvers.evaluators import PricingGame

_BISECTIONS = 10
_PERTURBATION_SHARE = 0.02
"""How far a station moves its markup to measure a slope, as a share of the range of all markups."""


def uniform_markup(oracle: BudgetedOracle, evaluations: int, rng: np.random.Generator) -> np.ndarray:
    """Bisect for the common markup at which the stations, in total, gain nothing by changing their own.

    At each midpoint every station in turn raises and lowers all its prices a little, while the others keep
    theirs. If the raises earn more in total, the markup is too low.

    Args:
        oracle: Gives payoffs. Bisection stops early if its budget runs out.
        evaluations: Unused, since the number of bisections is fixed.
        rng: Unused, since the method is deterministic.

    Returns:
        [stations, periods]: the prices, scaled to [0, 1].
    """
    game = cast(PricingGame, oracle.game)
    stations = len(game.agents)  # `agents` holds their names, and `periods` is a count.
    low = float((game.low - game.cost).min())
    high = float((game.high - game.cost).max())

    def actions_at(markups: np.ndarray | float) -> np.ndarray:
        return game.actions(game.cost + markups + np.zeros(game.periods))

    # [2 * stations, stations, 1]: row i raises station i's markup, and row stations + i lowers it.
    one_station = np.eye(stations)[:, :, None]
    perturbations = _PERTURBATION_SHARE * (high - low) * np.vstack([one_station, -one_station])
    with contextlib.suppress(BudgetExhaustedError):
        for _ in range(_BISECTIONS):
            middle = (low + high) / 2
            payoffs = oracle.payoffs(actions_at(middle + perturbations))
            raised_payoffs, lowered_payoffs = payoffs.reshape(2, stations, -1)
            if np.nansum(np.diag(raised_payoffs - lowered_payoffs)) > 0:
                low = middle
            else:
                high = middle
    return actions_at((low + high) / 2)
