"""Turning a `Market`, the instance of the pricing problem, into a game with an evaluator.

The agents are the stations, and an action is a price scaled to [0, 1]. The market names its evaluator: the
built-in traffic model, a simulation in UXsim, or the user's own function.

A market's `profile` has a factor on the trips for each period, its `terms` say how drivers choose, and its
`simulation` sets up the traffic simulator UXsim. `market.column` gives one field of all stations as
[stations, 1], where "low" and "high" are the ends of the price range. A trace is the exploitability over a
learner's run. A `NamedEvaluator` is a function that is imported by its `name`.
"""

import contextlib
import hashlib
from collections.abc import Iterable
from dataclasses import dataclass
from typing import Any, ClassVar

import numpy as np

from graphsched.core.errors import InputError
from graphsched.core.memo import per_instance
from graphsched.games.evaluation import Evaluation, EvaluationStoppedError, Evaluator, NamedEvaluator
from graphsched.games.game import ConvergenceTrace, Game
from graphsched.problems.pricing.instance import Market
from graphsched.problems.pricing.solution import Prices
from graphsched.problems.pricing.solvers.traffic import traffic_of


@dataclass(frozen=True, eq=False, kw_only=True)
class PricingGame(Game):
    """A game whose agents are charging stations, and whose unscaled actions are prices."""

    action_noun: ClassVar[str] = "prices"
    """What messages call the unscaled actions."""

    cost: np.ndarray
    """float64 [stations, 1] or [stations, periods]: what each pays for a kWh, in the unit of the prices."""

    def prices(self, actions: np.ndarray) -> np.ndarray:
        """Map actions [..., stations, periods] in [0, 1] to prices within each station's range."""
        return self.unscale(actions)

    def actions(self, prices: np.ndarray) -> np.ndarray:
        """Map prices [..., stations, periods] to actions in [0, 1]. A price out of range is clipped."""
        return self.scale(prices)

    def solution(
        self, actions: np.ndarray, trace: ConvergenceTrace | None = None, evaluation: Evaluation | None = None
    ) -> Prices:
        prices_by_station = dict(zip(self.agents, self.prices(actions).tolist(), strict=True))
        return Prices(prices_by_station, trace or ConvergenceTrace(), self._by_period(evaluation))

    def actions_of(self, solution: Prices) -> np.ndarray:
        return self.actions(np.array([solution.prices[station] for station in self.agents], float))

    def action_metrics(self, actions: np.ndarray, evaluation: Evaluation | None) -> dict[str, Any]:
        return {
            "prices_at_bound": int(np.count_nonzero(self.bounds(actions))),
            "stations": list(self.agents),
            "prices": self.prices(actions).tolist(),
            **dict.fromkeys(("vehicles", "wait_s", "profit")),
            **self._by_period(evaluation),
        }

    def _by_period(self, evaluation: Evaluation | None) -> dict[str, list[list[float]]]:
        """Return those of the vehicles, waits and profits that the evaluator gave as [stations, periods]."""
        if evaluation is None or evaluation.payoffs is None:
            return {}
        diagnostics = evaluation.diagnostics if isinstance(evaluation.diagnostics, dict) else {}
        given = {
            "vehicles": evaluation.flows,
            "wait_s": diagnostics.get("wait_s"),
            "profit": evaluation.payoffs,
        }
        tables = {}
        for name, values in given.items():
            with contextlib.suppress(TypeError, ValueError):  # The user's evaluator may give anything here.
                table = np.array(values, float)
                if table.shape == (len(self.agents),):  # Totals say enough only if there is one period.
                    table = table[:, None]
                if table.shape == self.shape and np.isfinite(table).all():
                    tables[name] = table.tolist()
        return tables


@per_instance
def game_of(market: Market) -> PricingGame:
    """Return the market's game, which is built once. Raise an InputError if the market has no stations."""
    if not market.stations:
        raise InputError("has no stations; name their nodes, as in --stations 5,12,14,18", market.source)
    is_builtin = market.evaluator == "builtin"
    # `fingerprint` identifies the game in a history, so that only the same game resumes from it.
    return PricingGame(
        agents=tuple(station.name for station in market.stations),
        periods=len(market.profile),
        low=market.column("low"),
        high=market.column("high"),
        cost=market.column("cost"),
        evaluator=_build_evaluator(market),
        fingerprint=_fingerprint(market),
        settings=market.evaluation,  # the workers, and the tolerance and budget of checks
        smooth=is_builtin,  # whether the payoffs are known to have no kinks
        in_process=is_builtin or callable(market.evaluator),  # whether it may run without a worker process
    )


def _build_evaluator(market: Market) -> Evaluator | NamedEvaluator:
    if not isinstance(market.evaluator, str):
        return market.evaluator
    if market.evaluator == "builtin":
        evaluator = traffic_of(market)
        # One call compiles the kernels here, so that no worker's first evaluation is taken for a slow one.
        with contextlib.suppress(EvaluationStoppedError):
            evaluator(np.repeat(market.column("high"), len(market.profile), axis=1))
        return evaluator
    # UXsim is an optional dependency.
    from graphsched.problems.pricing.solvers.simulation import SimulatedEvaluator

    return SimulatedEvaluator(market)


def _fingerprint(market: Market) -> str:
    """Return a digest of all that the payoffs depend on, except the code of the user's own evaluator.

    Histories store it, and resume only if it matches. It is made from `repr`, so it depends on the names of
    the classes and fields below, as well as on their values.
    """
    evaluator = market.evaluator
    evaluator_name = evaluator if isinstance(evaluator, str) else getattr(evaluator, "name", "a function")
    description = (
        evaluator_name,
        market.stations,
        market.profile,
        market.period_s,
        market.terms,
        market.simulation,
    )
    network = market.network
    if network is None:
        return _digest(repr(description), ())
    # `passable` marks the nodes that paths may go through, and `time_unit_s` is the unit of link times.
    roads = (*network.links, *network.trips, network.passable, np.array(network.time_unit_s))
    fingerprint = _digest(repr(description), roads)
    # Only the simulation reads the links' lengths, speeds, jam densities and merge priorities. They follow a
    # "+", so that a history which lacks them still resumes.
    if evaluator == "uxsim" and network.dynamics:
        fingerprint += f"+{_digest('', network.dynamics)}"
    return fingerprint


def _digest(text: str, arrays: Iterable[np.ndarray]) -> str:
    return hashlib.sha256(b"".join([text.encode(), *(array.tobytes() for array in arrays)])).hexdigest()[:16]
