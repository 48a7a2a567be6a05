"""Brandimarte's and Taillard's instances, which nothing was trained or tuned on. All are checked."""

import argparse
import csv
from collections.abc import Iterator
from typing import Any

import numpy as np
from common import data_folder, print_markdown

import graphsched

SETS = {"Brandimarte": ("brandimarte", "mk", 100), "Taillard": ("jsp", "ta", 128)}
PUBLISHED = {
    "Brandimarte": {
        "DANIELG+15x10": "DANIEL, greedy",
        "DANIELS+15x10": "DANIEL, 100 samples",
        "MWKR": "MWKR",
        "OR": "OR-Tools",
    },
    "Taillard": {
        "slim_greedy": "SLIM, greedy",
        "slim_sample128": "SLIM, 128 samples",
        "l2d_greedy_rerun": "L2D, greedy",
        "mwr": "Most work remaining",
        "cpsat": "CP-SAT",
    },
}


def table(name: str) -> list[dict[str, str]]:
    return list(csv.DictReader((data_folder("jobshop") / name).read_text().splitlines()))


def gap(makespans: dict[str, float], best: dict[str, int]) -> str:
    return f"{np.mean([makespans[name] / best[name] - 1 for name in best]):.1%}"


def ours(group: str, best: dict[str, int], arguments: argparse.Namespace) -> Iterator[list[object]]:
    folder, _, samples = SETS[group]
    shops = {
        name: graphsched.read("jobshop", data_folder("jobshop") / folder / f"{name}.txt") for name in best
    }
    model = graphsched.load_model(arguments.model)
    methods: dict[str, dict[str, Any]] = {
        "`policy`, greedy": {"model": model},
        f"`policy`, {samples} samples": {"model": model, "samples": samples},
        **{f"`{rule}`": {"method": rule} for rule in ("mwkr", "mor", "spt")},
    }
    if arguments.time_limit:
        methods[f"`cpsat`, {arguments.time_limit:g} s"] = {
            "method": "cpsat",
            "time_limit": arguments.time_limit,
        }
    for label, how in methods.items():
        found = {name: graphsched.solve("jobshop", shop, **how) for name, shop in shops.items()}
        assert all(result.feasible for result in found.values())
        seconds = np.mean([result.seconds for result in found.values()])
        yield [label, gap({name: result.objective for name, result in found.items()}, best), f"{seconds:.2g}"]


def reported(group: str, best: dict[str, int]) -> Iterator[list[object]]:
    rows = table(f"published_{group.lower()}.csv")
    for key, label in PUBLISHED[group].items():
        if group == "Taillard":
            makespans, seconds = {row["instance"]: float(row[key]) for row in rows}, ""
        else:
            (row,) = (row for row in rows if row["method"] == key)
            makespans, seconds = {name: float(row[name]) for name in best}, row["mean_seconds"]
        yield [f"{label} (as reported)", gap(makespans, best), seconds]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--model", default="jobshop")
    parser.add_argument("--time-limit", type=float, default=5, help="for CP-SAT; 0 leaves it out")
    arguments, known = parser.parse_args(), table("best_known.csv")
    for group, (_, prefix, _) in SETS.items():
        best = {
            row["instance"]: int(row["upper_bound"]) for row in known if row["instance"].startswith(prefix)
        }
        rows = [*ours(group, best, arguments), *reported(group, best)]
        print_markdown([f"{group}, {len(best)} instances", "Mean gap", "Seconds each"], rows)


if __name__ == "__main__":
    main()
