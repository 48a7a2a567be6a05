"""The charging-price game as a `Problem`: the one object through which the library reaches this package.

An instance is a `Market`: charging stations, a profile of demand over the periods, and usually a road
network. A solution is `Prices`, and its objective is its exploitability.

The profile is each period's factor on the network's trips. A zone is a node at which trips begin or end. The
relative gap of a user equilibrium is the share by which all trips take longer than they would on their
shortest paths. The baseline "markup" gives all stations and periods the same price above cost.
"""

from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from graphsched.core.errors import InputError
from graphsched.core.features import Tier
from graphsched.core.problem import Report
from graphsched.core.schema import Graph
from graphsched.games.baselines import GameBaseline
from graphsched.games.history import is_history
from graphsched.games.problem import GameProblem
from graphsched.problems.pricing.check import check
from graphsched.problems.pricing.formats.instances import read_game, write_game
from graphsched.problems.pricing.formats.solutions import read_prices, write_prices
from graphsched.problems.pricing.generate import GeneratorSettings, generate
from graphsched.problems.pricing.instance import Market
from graphsched.problems.pricing.mdp.env import EnvSettings, VectorEnv
from graphsched.problems.pricing.mdp.graph import SCHEMA, build_graph
from graphsched.problems.pricing.mdp.raw.env import RawEnv
from graphsched.problems.pricing.mdp.raw.graph import RAW_SCHEMA, build_raw_graph
from graphsched.problems.pricing.network import Network
from graphsched.problems.pricing.options import Options
from graphsched.problems.pricing.plot import plot
from graphsched.problems.pricing.solution import Prices
from graphsched.problems.pricing.solvers.baselines import uniform_markup
from graphsched.problems.pricing.solvers.evaluators import PricingGame, game_of
from graphsched.problems.pricing.solvers.user_equilibrium import beckmann, solve_network

_INSPECT_RELATIVE_GAP = 1e-10
"""How precisely `inspect` solves the roads' user equilibrium, for comparison with published ones."""


class PricingProblem(GameProblem[Market]):
    """The charging-price game. `Problem` and `GameProblem` document the attributes and the methods."""

    name = "pricing"
    schema = SCHEMA
    options = Options
    generator_settings = GeneratorSettings
    env_settings = EnvSettings
    game_baselines: ClassVar[Mapping[str, GameBaseline]] = {
        **GameProblem.game_baselines,
        "markup": uniform_markup,
    }
    best_baseline = "markup"
    no_features_reason = "a model prices a game from its roads, and this one has none"
    recipe: ClassVar[Mapping[str, Any]] = {
        "sizes": ["2-5x2-10", "4-5x6-10"],  # Ranges of stations x periods.
        # One gradient step on each batch, since a second moves a station's prices far outside PPO's clip.
        "ppo": {"instances": 12, "repeats": 8, "minibatches": 1, "learning_rate": 0.002, "entropy": 0.0},
        # An update takes `steps` gradient steps of `batch` decisions, from the latest `replay` updates.
        "ddpg": {"instances": 16, "steps": 4, "batch": 256, "replay": 8, "reward_scale": 10},
        "validation": {"instances": 24, "every": 500},  # `every` counts updates.
    }

    def read(self, source: Any, options: Options) -> Market:
        return read_game(source, options)

    def write(self, instance: Market, stem: Path) -> Path:
        path = stem.with_suffix(".toml")
        write_game(instance, path)
        return path

    def inspect(self, instance: Market) -> dict[str, Any]:
        summary: dict[str, Any] = {"stations": len(instance.stations), "periods": len(instance.profile)}
        if instance.network:
            summary |= _describe_roads(instance, instance.network)
        return {**summary, "sites": _describe_stations(instance)}

    def generate(
        self, a: int, b: int | None, rng: np.random.Generator, settings: GeneratorSettings
    ) -> Market:
        """Draw a market with `a` stations and `b` periods."""
        return generate(a, b, rng, settings)

    def game(self, instance: Market) -> PricingGame:
        return game_of(instance)

    def has_features(self, instance: Market) -> bool:
        """Return whether the market has a road network, from which all its features are computed."""
        return instance.network is not None

    def graph(self, instance: Market) -> Graph:
        return build_graph(instance)

    def env(
        self, instances: Sequence[Market], repeats: int, rng: np.random.Generator, settings: EnvSettings
    ) -> VectorEnv:
        return VectorEnv(instances, repeats, settings, with_rewards=True)

    def rehearsal(
        self, instances: Sequence[Market], repeats: int, rng: np.random.Generator, settings: EnvSettings
    ) -> VectorEnv:
        return VectorEnv(instances, repeats, settings, with_rewards=False)

    def check(self, instance: Market, solution: Prices) -> Report:
        return check(self.game(instance), solution)

    def read_solution(self, path: Path) -> Prices:
        return read_prices(path)

    def write_solution(self, solution: Prices, path: Path) -> None:
        if is_history(path):
            raise InputError("is the history of a run, which no output may replace", path)
        write_prices(solution, path)

    def plot(self, instance: Market, solution: Prices, figure: Any) -> None:
        plot(instance, solution, figure)

    def with_features(self, tier: Tier) -> "PricingProblem":
        # A user's subclass may have a schema of its own, so it stands for itself.
        return _TIERS[tier] if self in _TIERS.values() else self


class RawPricingProblem(PricingProblem):
    """The same game, as a policy sees it that has only raw features: a graph of stations and trips."""

    schema = RAW_SCHEMA
    recipe: ClassVar[Mapping[str, Any]] = {
        **PricingProblem.recipe,
        "sizes": ["3-10x2-6"],
        # Three layers lead from a station to its trips, on to its rivals, and then to their slots.
        "network": {"depth": 3},
        "ppo": {
            **PricingProblem.recipe["ppo"],
            "instances": 8,
            "repeats": 6,
            "learning_rate": 0.004,
            "decay": "linear",
        },
    }

    def graph(self, instance: Market) -> Graph:
        return build_raw_graph(instance)

    def env(
        self, instances: Sequence[Market], repeats: int, rng: np.random.Generator, settings: EnvSettings
    ) -> RawEnv:
        return RawEnv(instances, repeats, settings, with_rewards=True)

    def rehearsal(
        self, instances: Sequence[Market], repeats: int, rng: np.random.Generator, settings: EnvSettings
    ) -> RawEnv:
        return RawEnv(instances, repeats, settings, with_rewards=False)


def _describe_roads(market: Market, network: Network) -> dict[str, Any]:
    """Return the network's counts, and the Beckmann objective, which its user equilibrium minimises.

    That objective is the sum, over the links, of the integral of travel time from no flow to the link's flow.
    """
    equilibrium = solve_network(network, _INSPECT_RELATIVE_GAP)
    return {
        "period_s": market.period_s,
        "nodes": len(network.nodes),
        "links": len(equilibrium.flow),
        "zones": len(np.union1d(network.trips.origin, network.trips.destination)),
        "trips_per_hour": float(market.trips_by_period(network).sum() / sum(market.profile)),
        "time_unit_s": network.time_unit_s,
        "beckmann": beckmann(network.links, equilibrium.flow),
        "relative_gap": equilibrium.relative_gap,
    }


def _describe_stations(market: Market) -> list[dict[str, Any]]:
    """Return each station's price range and cost, and on a road network also its node and capacity."""
    rows: list[dict[str, Any]] = [
        {
            "station": station.name,
            "low": station.low,
            "high": station.high,
            "cost": np.array(station.cost).tolist(),
        }
        for station in market.stations
    ]
    if rows and (network := market.network):
        capacities = market.capacities(network).tolist()
        for row, station, capacity in zip(rows, market.stations, capacities, strict=True):
            # With roads every station has a node, so `or 0` only satisfies the type checker.
            row |= {"node": network.nodes[station.node or 0], "capacity": capacity}
    return rows


PROBLEM = PricingProblem()
_TIERS = {"expert": PROBLEM, "raw": RawPricingProblem()}
