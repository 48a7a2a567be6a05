"""The checker of the charging-price game.

A solution is valid if it gives every station a price within its range for every period. Its objective is its
exploitability, which is measured by searching for each station's best response on the game's evaluator.

The game's agents are the stations, and `low` and `high` [stations, 1] are the ends of their price ranges.
`actions_of` scales a solution's prices to [0, 1], and `check_equilibrium` makes that search.
"""

import math
from dataclasses import replace

from graphsched.core.errors import unknown
from graphsched.core.problem import Report
from graphsched.games.check import check_equilibrium
from graphsched.games.game import Game
from graphsched.io.tables import restore_names
from graphsched.problems.pricing.solution import Prices

_RANGE_TOLERANCE = 1e-8
"""How far a price may lie outside its range, relative to the range's ends, to allow for rounding."""


def check(game: Game, solution: Prices) -> Report:
    """Return the report on a solution. One that is not valid is not evaluated, and has no objective."""
    # A spreadsheet saves the name 01 as 1. A name that would then be there twice is left to be a violation.
    names = restore_names(solution.prices, game.agents, "station")
    if len(set(names)) == len(names):
        solution = replace(solution, prices=dict(zip(names, solution.prices.values(), strict=True)))
    if violations := _violations(game, solution):
        return Report(None, {}, tuple(violations))
    return check_equilibrium(game, game.actions_of(solution))


def _violations(game: Game, solution: Prices) -> list[str]:
    """Return a message for each unknown station, each wrong number of prices and each price out of range."""
    stations = game.agents
    violations = [unknown("station", name, stations) for name in solution.prices if name not in stations]
    for name, (low,), (high,) in zip(stations, game.low, game.high, strict=True):
        prices = solution.prices.get(name, ())
        if len(prices) != game.periods:
            violations.append(f"station '{name}' has {len(prices)} prices for {game.periods} periods")
        slack = _RANGE_TOLERANCE * max(abs(low), abs(high))
        violations += [
            f"station '{name}', period {period}: price {price:g} is outside {low:g} to {high:g}"
            for period, price in enumerate(prices, 1)
            if not (math.isfinite(price) and low - slack <= price <= high + slack)
        ]
    return violations
