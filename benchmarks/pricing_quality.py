"""How near each pricing method comes to an equilibrium. The argument names the table to print.

Unless a table says otherwise, each figure is the exploitability of a method's final prices, from a separate
check that has an ample budget and no noise.
"""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
from common import data_folder, print_markdown
from known_games import NoisyEvaluator, black_box_game, edgeworth, known_games

import graphsched
from graphsched.core import get_problem
from graphsched.problems.pricing.instance import Market

PROBLEM = get_problem("pricing")
SEEDS = range(5)
TOLERANCE = 0.01
"""The default of --tolerance."""
AMPLE_EVALUATIONS = 100_000
RUNS: dict[str, dict[str, Any]] = {
    "maddpg": {},
    "maddpg, 4 workers": {"workers": 4},
    "maddpg, 2% noise": {"noise_std": 0.02},
    "maddpg, all 1,000": {"tolerance": 0, "verify_evaluations": 0},
    "mfddpg": {"method": "mfddpg"},
    "iddpg": {"method": "iddpg"},
    "reference preset": {"preset": "reference"},
    "spsa": {"method": "spsa"},
    "spsa, 2% noise": {"method": "spsa", "noise_std": 0.02},
    "best-response": {"method": "best-response"},
    "best-response, 2% noise": {"method": "best-response", "noise_std": 0.02},
}
"""The rows of the table `known`, each with its keywords for `summarise_seeds`."""
ANAHEIM_NODES = np.random.default_rng(0).permutation(np.arange(39, 417)).tolist()
"""The nodes that are not zones, in a fixed random order. Stations are put at the first ones."""


def sioux_falls() -> Market:
    network = data_folder("pricing") / "tntp/SiouxFalls/SiouxFalls_net.tntp"
    return graphsched.read("pricing", network, stations="5,12,14,18", time_unit=36)


def anaheim(stations: int) -> Market:
    network = data_folder("pricing") / "tntp/Anaheim/Anaheim_net.tntp"
    return graphsched.read("pricing", network, stations=ANAHEIM_NODES[:stations])


def true_exploitability(market: Market, result: Any) -> float:
    """Check the result of `graphsched.solve` again, with an ample budget."""
    return graphsched.check("pricing", market, result, verify_evaluations=AMPLE_EVALUATIONS).objective


def summarise_seeds(market: Market, seeds: int, noise_std: float = 0.0, **options: Any) -> str:
    """Return "median exploitability (seeds within the tolerance, median evaluations)" over the seeds."""
    exploitabilities, evaluations = [], []
    for seed in range(seeds):
        if noise_std:
            options["evaluator"] = NoisyEvaluator(PROBLEM.game(market).evaluator, noise_std, seed)
        result = graphsched.solve("pricing", market, seed=seed, **options)
        exploitabilities.append(true_exploitability(market, result))
        evaluations.append(result.metrics["evaluations"])
        if result.metrics["status"] == "converged":
            assert exploitabilities[-1] <= TOLERANCE, "a false claim of convergence"
    within_tolerance = sum(exploitability <= TOLERANCE for exploitability in exploitabilities)
    return f"{np.median(exploitabilities):.4f} ({within_tolerance}, {np.median(evaluations):,.0f})"


def summarise_markets(markets: list[Market], options: dict[str, Any]) -> str:
    """Solve each market once, and return "mean exploitability (the worst)"."""
    exploitabilities = [
        true_exploitability(market, graphsched.solve("pricing", market, verify_evaluations=0, **options))
        for market in markets
    ]
    mean = f"{np.mean(exploitabilities):.4f}"
    return f"{mean} ({max(exploitabilities):.4f})" if len(markets) > 1 else mean


def known_markets() -> dict[str, Market]:
    """Return the games with known equilibria, and Sioux Falls, by name."""
    markets = {
        name: graphsched.read("pricing", game.description, evaluator=game.evaluator)
        for name, game in known_games(data_folder("pricing")).items()
    }
    return markets | {"Sioux Falls": sioux_falls()}


def known(arguments: argparse.Namespace) -> None:
    """Print every method's results on the games with known equilibria, and on Sioux Falls."""
    markets = known_markets()
    rows = (
        [run, *(summarise_seeds(market, len(SEEDS), **RUNS[run]) for market in markets.values())]
        for run in arguments.runs
    )
    print_markdown(["Method", *markets], rows)


def reference(_: argparse.Namespace) -> None:
    """Print the reference formulation beside the default, with 3 seeds and the same budgets."""
    markets = known_markets()

    def row(preset: str) -> list[object]:
        # A budget of evaluations for the checks too, so that the machine's speed decides nothing.
        options = {"preset": preset, "evaluations": 1000, "verify_evaluations": AMPLE_EVALUATIONS}
        return [preset, *(summarise_seeds(market, 3, **options) for market in markets.values())]

    print_markdown(["Preset", *markets], map(row, ("reference", "graph")))


def cycling(_: argparse.Namespace) -> None:
    """Print what MADDPG reports on a game that has no pure equilibrium."""
    game = black_box_game(stations=2, periods=1, low=0, high=1)
    for seed in SEEDS:
        metrics = graphsched.solve("pricing", game, evaluator=edgeworth, seed=seed).metrics
        print(f"seed {seed}: {metrics['status']}: {metrics['reason']}", flush=True)


def transfer(arguments: argparse.Namespace) -> None:
    """Print a trained model's results on larger games and on real road networks."""
    model = graphsched.load_model(arguments.model)
    counts_by_size = {"2-5": 40, "12": 20, "20": 10, "40": 5}
    test_sets = {
        f"{count} generated, {size}": graphsched.generate("pricing", size, count, seed=2025)
        for size, count in counts_by_size.items()
    }
    test_sets |= {
        "Sioux Falls, 4": [sioux_falls()],
        "Anaheim, 20": [anaheim(20)],
        "Anaheim, 40": [anaheim(40)],
    }
    methods: dict[str, dict[str, Any]] = {
        "policy": {"method": "policy", "model": model},
        "markup": {"method": "markup"},
        "maddpg from the model, 100 evaluations": {"model": model, "evaluations": 100},
    }
    rows = (
        [name, *(summarise_markets(markets, options) for options in methods.values())]
        for name, markets in test_sets.items()
    )
    print_markdown(["Games, stations", *methods], rows)


def uxsim(_: argparse.Namespace) -> None:
    """Print MADDPG's result on the bundled town under UXsim. It is slow, so a check has 600 evaluations."""
    market = graphsched.read("pricing", evaluator="uxsim", workers=2, verify_evaluations=600)
    game = PROBLEM.game(market)

    def rows() -> Iterator[list[object]]:
        mid_prices = game.solution(np.full(game.shape, 0.5))
        yield ["mid prices", graphsched.check("pricing", market, mid_prices).objective, 0, ""]
        result = graphsched.solve("pricing", market, verify_evaluations=0)
        report = graphsched.check("pricing", market, result)
        yield ["maddpg", report.objective, result.metrics["evaluations"], f"{result.seconds / 60:.1f}"]

    print_markdown(["Prices", "Exploitability", "Evaluations", "Minutes"], rows())


def main() -> None:
    tables = {table.__name__: table for table in (known, reference, cycling, transfer, uxsim)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--model", default="pricing", help="the model of the table transfer")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS), help="rows of the table known")
    arguments = parser.parse_args()
    tables[arguments.table](arguments)


if __name__ == "__main__":
    main()
