"""True exploitability on the pricing game. Every figure is from a noise-free check of the final prices."""

import argparse
from collections.abc import Iterator
from typing import Any

import numpy as np
from common import data_folder, print_markdown
from known_games import Noisy, box, edgeworth, known_games

import graphsched
from graphsched.core import get_problem

PROBLEM = get_problem("pricing")
SEEDS = range(5)
RUNS: dict[str, dict[str, Any]] = {
    "maddpg": {},
    "maddpg, 4 workers": {"workers": 4},
    "maddpg, 2% noise": {"noise": 0.02},
    "maddpg, all 1,000": {"tolerance": 0, "verify_evaluations": 0},
    "mfddpg": {"method": "mfddpg"},
    "iddpg": {"method": "iddpg"},
    "reference preset": {"preset": "reference"},
    "spsa": {"method": "spsa"},
    "spsa, 2% noise": {"method": "spsa", "noise": 0.02},
    "best-response": {"method": "best-response"},
    "best-response, 2% noise": {"method": "best-response", "noise": 0.02},
}
ANAHEIM_NODES = np.random.default_rng(0).permutation(np.arange(39, 417)).tolist()
PLENTY = 100_000


def sioux_falls() -> Any:
    network = data_folder("pricing") / "tntp/SiouxFalls/SiouxFalls_net.tntp"
    return graphsched.read("pricing", network, stations="5,12,14,18", time_unit=36)


def anaheim(stations: int) -> Any:
    network = data_folder("pricing") / "tntp/Anaheim/Anaheim_net.tntp"
    return graphsched.read("pricing", network, stations=ANAHEIM_NODES[:stations])


def truth(market: Any, result: Any) -> float:
    return graphsched.check("pricing", market, result, verify_evaluations=PLENTY).objective


def _cell(market: Any, noise: float = 0.0, **options: Any) -> str:
    found, evaluations = [], []
    for seed in SEEDS:
        noisy = {"evaluator": Noisy(PROBLEM.game(market).evaluator, noise, seed)} if noise else {}
        result = graphsched.solve("pricing", market, seed=seed, **options, **noisy)
        found.append(truth(market, result))
        evaluations.append(result.metrics["evaluations"])
        assert result.metrics["status"] != "converged" or found[-1] <= 0.01, "a false claim of convergence"
    return f"{np.median(found):.4f} ({sum(x <= 0.01 for x in found)}, {np.median(evaluations):,.0f})"


def known(arguments: argparse.Namespace) -> None:
    """Cells: the median of five seeds (how many are at most 0.01, the median evaluations)."""
    markets = {
        name: graphsched.read("pricing", each.game, evaluator=each.evaluator)
        for name, each in known_games(data_folder("pricing")).items()
    } | {"Sioux Falls": sioux_falls()}
    rows = ([name, *(_cell(each, **RUNS[name]) for each in markets.values())] for name in arguments.runs)
    print_markdown(["Method", *markets], rows)


def cycling(_: argparse.Namespace) -> None:
    for seed in SEEDS:
        metrics = graphsched.solve("pricing", box(2, 1, 0, 1), evaluator=edgeworth, seed=seed).metrics
        print(f"seed {seed}: {metrics['status']}: {metrics['reason']}", flush=True)


def transfer(arguments: argparse.Namespace) -> None:
    """Cells: the mean (the worst)."""
    model = graphsched.load_model(arguments.model)
    counts = {"2-5": 40, "12": 20, "20": 10, "40": 5}
    sets = {
        f"{n} generated, {size}": graphsched.generate("pricing", size, n, seed=2025)
        for size, n in counts.items()
    }
    sets |= {"Sioux Falls, 4": [sioux_falls()], "Anaheim, 20": [anaheim(20)], "Anaheim, 40": [anaheim(40)]}
    methods: dict[str, dict[str, Any]] = {
        "policy": {"method": "policy", "model": model},
        "markup": {"method": "markup"},
        "maddpg from the model, 100 evaluations": {"model": model, "evaluations": 100},
    }

    def cell(markets: list[Any], options: dict[str, Any]) -> str:
        found = [
            truth(each, graphsched.solve("pricing", each, verify_evaluations=0, **options))
            for each in markets
        ]
        return f"{np.mean(found):.4f}" + (f" ({max(found):.4f})" if len(found) > 1 else "")

    rows = (
        [name, *(cell(markets, options) for options in methods.values())] for name, markets in sets.items()
    )
    print_markdown(["Games, stations", *methods], rows)


def uxsim(_: argparse.Namespace) -> None:
    """The bundled town. Both checks have the same budget."""
    market = graphsched.read("pricing", evaluator="uxsim", workers=2, verify_evaluations=600)
    game = PROBLEM.game(market)

    def rows() -> Iterator[list[object]]:
        mid = graphsched.check("pricing", market, game.solution(np.full(game.shape, 0.5)))
        yield ["mid prices", mid.objective, 0, ""]
        result = graphsched.solve("pricing", market, verify_evaluations=0)
        checked = graphsched.check("pricing", market, result)
        yield ["maddpg", checked.objective, result.metrics["evaluations"], f"{result.seconds / 60:.1f}"]

    print_markdown(["Prices", "Exploitability", "Evaluations", "Minutes"], rows())


def main() -> None:
    tables = {each.__name__: each for each in (known, cycling, transfer, uxsim)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("table", choices=tables)
    parser.add_argument("--model", default="pricing")
    parser.add_argument("--runs", nargs="+", choices=RUNS, default=list(RUNS))
    arguments = parser.parse_args()
    tables[arguments.table](arguments)


if __name__ == "__main__":
    main()
