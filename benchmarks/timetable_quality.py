"""The quality of timetables on twelve real instances, on which nothing was trained or tuned.

It prints one of two Markdown tables. Each cell is the checker's total cost, with the number of unplaced
classes in brackets if there are any.

- scheduler: order learning (the Scheduler) beside random changes to the order of the classes.
- search: the local search from different starts, beside published results. Each run is printed as it ends.
"""

import argparse
import csv
import time
from collections import defaultdict
from collections.abc import Iterator
from itertools import product
from typing import Any

import numpy as np
from common import data_folder, print_markdown

import graphsched
from graphsched.core import get_problem
from graphsched.methods.order_learning import SchedulerSettings, learn_order

PROBLEM = get_problem("timetable")
ORDER_LEARNING_PASSES = 100
ORDER_LEARNING_SEEDS = range(3)
ORDER_LEARNING_CANDIDATE_LIMIT = 50_000
"""Instances with this many pairs of a time and a room are left out, since their passes take too long."""
REFERENCE_COLUMNS = ("cpsolver_60s", "best_known")
"""The columns of instances.csv with the total of UniTime's CPSolver after 60 s, and the best known total."""
INFEASIBLE_RATIO = 10.0
"""What an infeasible timetable counts in the mean ratio to a reference."""
LEFT_OUT_OF_MEANS = "bet-fal17"
"""The instance that is shown, but is not part of the mean ratios."""


def read_instances(names: list[str] | None) -> Iterator[tuple[dict[str, str], Any]]:
    """Yield the row of instances.csv and the instance, for the given names or else for all."""
    folder = data_folder("timetable")
    for listing in csv.DictReader((folder / "instances.csv").read_text().splitlines()):
        if not names or listing["instance"] in names:
            yield listing, graphsched.read("timetable", folder / f"instances/{listing['instance']}.xml.gz")


def standing(result: Any) -> tuple[int, int]:
    """Return the number of unplaced classes and the total cost, by which timetables are ranked."""
    return result.metrics["unassigned"], result.metrics["total"]


def format_cell(result: Any) -> str:
    unplaced, total = standing(result)
    return f"{total:,}" + (f" ({unplaced})" if unplaced else "")


def print_scheduler_table(arguments: argparse.Namespace) -> None:
    """Both columns have the same start and number of passes, and the same rule for which classes may move."""
    model = graphsched.load_model(arguments.model)
    standing_pairs = []

    def reports_by_seed(term: Any, settings: SchedulerSettings) -> Iterator[Any]:
        for seed in ORDER_LEARNING_SEEDS:
            rng = np.random.default_rng(seed)
            timetable = learn_order(PROBLEM, term, model, ORDER_LEARNING_PASSES, np.inf, rng, settings)
            yield PROBLEM.check(term, timetable)

    def rows() -> Iterator[list[object]]:
        for listing, term in read_instances(arguments.only):
            if int(listing["candidates"]) < ORDER_LEARNING_CANDIDATE_LIMIT:
                learned = list(reports_by_seed(term, SchedulerSettings()))
                random = list(reports_by_seed(term, SchedulerSettings(epsilon=1)))
                standing_pairs.extend(zip(map(standing, learned), map(standing, random), strict=True))
                cells = ("; ".join(map(format_cell, reports)) for reports in (learned, random))
                yield [listing["instance"], *cells]

    print_markdown(["Instance", "hierarchical, by seed", "Random moves"], rows())
    wins = sum(learned < random for learned, random in standing_pairs)
    ties = sum(learned == random for learned, random in standing_pairs)
    print(f"\n{wins} wins, {ties} ties and {len(standing_pairs) - wins - ties} losses.")


def print_search_table(arguments: argparse.Namespace) -> None:
    """All runs of one seed come before the next seed's. Few CPU seconds show a busy machine."""
    options = {"time_limit": arguments.time_limit, "model": arguments.model, "workers": arguments.workers}
    ratios_by_start_and_reference = defaultdict(list)

    def record_ratios(listing: dict[str, str], start: str, result: Any) -> None:
        for reference in REFERENCE_COLUMNS:
            if listing[reference] and listing["instance"] != LEFT_OUT_OF_MEANS:
                ratio = result.objective / int(listing[reference]) if result.feasible else INFEASIBLE_RATIO
                ratios_by_start_and_reference[start, reference].append(ratio)

    def rows() -> Iterator[list[object]]:
        for seed, start in product(arguments.seeds, arguments.starts):
            for listing, term in read_instances(arguments.only):
                began_cpu_s = time.process_time()
                result = graphsched.solve("timetable", term, start=start, seed=seed, **options)
                seconds = f"{result.seconds:.1f}", f"{time.process_time() - began_cpu_s:.1f}"
                record_ratios(listing, start, result)
                references = (
                    f"{int(listing[name]):,}" if listing[name] else "" for name in REFERENCE_COLUMNS
                )
                run = listing["instance"], start, seed
                yield [*run, format_cell(result), result.feasible, *references, *seconds]

    header = ["Instance", "Start", "Seed", "Total", "Feasible", *REFERENCE_COLUMNS, "Seconds", "CPU seconds"]
    print_markdown(header, rows())
    for (start, reference), ratios in ratios_by_start_and_reference.items():
        mean_ratio = np.exp(np.log(ratios).mean())
        print(f"From {start}, the geometric mean over {reference} of {len(ratios)} runs: {mean_ratio:.3f}")


def main() -> None:
    tables = {"scheduler": print_scheduler_table, "search": print_search_table}
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("table", choices=tables)
    parser.add_argument("--model", default="timetable", help="a model's folder, or a shipped model's name")
    parser.add_argument("--time-limit", type=float, default=60, help="seconds for each search")
    parser.add_argument("--workers", type=int, default=1, help="cores for each search")
    parser.add_argument("--starts", nargs="+", default=["policy"], help="where searches start")
    parser.add_argument("--seeds", nargs="+", type=int, default=[0], help="the seeds of the searches")
    parser.add_argument("--only", nargs="+", help="instance names")
    arguments = parser.parse_args()
    tables[arguments.table](arguments)


if __name__ == "__main__":
    main()
