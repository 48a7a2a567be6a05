"""Train on job shops beside RL4CO's L2D: episodes per CPU second, and the gap on Taillard's instances.

All train on one thread, on the same generated 10 x 10 shops, and are tested by one greedy pass. Our checker
verifies every schedule. RL4CO runs in an environment of its own, whose interpreter `--python` names:

    python -m venv runs/rl4co && runs/rl4co/bin/pip install --constraint constraints.txt rl4co torch_geometric
"""

import argparse
import csv
import json
import subprocess
import time
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import Any

import numpy as np
from common import data_folder, print_markdown

import graphsched
from graphsched.core import bundled
from graphsched.problems.jobshop.instance import Shop
from graphsched.problems.jobshop.solution import build_schedule
from graphsched.processes.memory import keep_freed_memory

TRAINING_SHOPS = 4096
RECIPES = {"every-decision": "jobshop-raw", "once": "jobshop"}
"""Our rows, by when the encoder runs, with the shipped recipe whose network and settings each takes."""


def as_array(shop: Shop) -> np.ndarray:
    """Return int64 [2, jobs, machines]: the machine and the processing time of each operation."""
    return np.stack([shop.machine, shop.time]).reshape(2, -1, shop.machines).astype(np.int64)


def run_rl4co(
    given: argparse.Namespace, training: list[Shop], tests: Mapping[str, Shop]
) -> Iterator[dict[str, Any]]:
    """Yield the episodes, the CPU seconds and the test makespans of one run, at each budget."""
    files = given.out / "training.npy", given.out / "tests.npz"
    np.save(files[0], [as_array(shop) for shop in training])
    np.savez(files[1], **{name: as_array(shop) for name, shop in tests.items()})
    command = [given.python, Path(__file__).with_name("rl4co_l2d.py"), *files]
    command += ["--settings", given.rl4co_settings, "--cpu-minutes", *map(str, given.cpu_minutes)]
    for line in subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True).stdout.splitlines():
        result = json.loads(line)
        makespans = {}
        for name, starts in result.pop("starts").items():
            schedule = build_schedule(tests[name], np.arange(len(starts)), np.array(starts))
            report = graphsched.check("jobshop", tests[name], schedule)
            assert report.feasible, report.violations
            makespans[name] = report.objective
        yield {**result, "makespans": makespans}


def run_ours(
    name: str, given: argparse.Namespace, training: list[Shop], tests: Mapping[str, Shop]
) -> Iterator[dict[str, Any]]:
    """Yield the same as `run_rl4co`. The run is resumed for each further budget."""
    episodes, cpu_s = 0, 0.0
    for budget in sorted(given.cpu_minutes):
        updates: list[tuple[float, float]] = []
        model = graphsched.train(
            bundled("train", f"{RECIPES[name]}.toml"),
            out=given.out / name,
            resume=True,
            dataset=training,
            cpu_minutes=budget,
            threads=1,
            validation={"instances": 1, "every": 10**9, "keep": "last"},  # All the time goes to learning.
            on_update=lambda _, metrics, log=updates: log.append((metrics["decisions"], time.process_time())),
        )
        decisions, spent_s = np.subtract(updates[-1], updates[0])  # The first update compiles.
        episodes, cpu_s = episodes + round(decisions / training[0].operations), cpu_s + spent_s
        results = {key: graphsched.solve("jobshop", shop, model=model) for key, shop in tests.items()}
        assert all(result.feasible for result in results.values())
        makespans = {key: result.objective for key, result in results.items()}
        yield {"budget": budget, "episodes": episodes, "cpu_s": cpu_s, "makespans": makespans}


def stored(path: Path, run: Callable[[], Iterator[dict[str, Any]]]) -> list[dict[str, Any]]:
    """Return the results that `path` holds, after running them if it does not exist."""
    if not path.exists():
        path.write_text(json.dumps(list(run())))
    return json.loads(path.read_text())


def main() -> None:
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("--python", default="runs/rl4co/bin/python")
    parser.add_argument("--rl4co-settings", default="small", help="a key of SETTINGS in rl4co_l2d.py")
    parser.add_argument("--cpu-minutes", type=float, nargs="+", default=[5, 20])
    parser.add_argument("--rows", nargs="+", choices=RECIPES, default=list(RECIPES))
    parser.add_argument("--out", type=Path, default=Path("runs/against-rl4co"), help="finished rows are kept")
    given = parser.parse_args()
    keep_freed_memory()
    given.out.mkdir(parents=True, exist_ok=True)
    folder = data_folder("jobshop")
    listed = csv.DictReader((folder / "best_known.csv").read_text().splitlines())
    best_known = {row["instance"]: float(row["upper_bound"]) for row in listed}
    tests = {path.stem: graphsched.read("jobshop", path) for path in sorted(folder.glob("jsp/ta*.txt"))}
    training = graphsched.generate("jobshop", "10x10", TRAINING_SHOPS, seed=0, flexible=0)
    theirs = stored(
        given.out / f"rl4co-{given.rl4co_settings}.json", lambda: run_rl4co(given, training, tests)
    )

    def row(label: str, results: list[dict[str, Any]]) -> list[str]:
        rate, their_rate = (each[-1]["episodes"] / each[-1]["cpu_s"] for each in (results, theirs))
        ratios = ([value / best_known[key] for key, value in each["makespans"].items()] for each in results)
        return [
            label,
            f"{rate:.1f}",
            f"{rate / their_rate:.1f} x",
            *(f"{np.mean(x) - 1:.1%}" for x in ratios),
        ]

    def rows() -> Iterator[list[str]]:
        yield row(f"RL4CO's L2D, {given.rl4co_settings}", theirs)
        for name in given.rows:
            results = stored(given.out / f"{name}.json", lambda n=name: run_ours(n, given, training, tests))
            yield row(f"graphsched, encoding {name}", results)

    gaps = (f"Gap after {minutes:g} CPU minutes" for minutes in sorted(given.cpu_minutes))
    print_markdown(["", "Episodes per CPU second", "Ratio", *gaps], rows())


if __name__ == "__main__":
    main()
