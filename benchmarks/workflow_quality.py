"""Each workflow method's objective over `green-heft`'s, on real and generated workflows.

A suite is one table, with a row for each set of instances. A cell is the mean ratio, and `worst` is the
largest ratio of the method to its left. Every schedule is checked. In a set's name, w is the weight of
carbon.
"""

import argparse
import itertools
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from common import data_folder, print_markdown, real_workflows

import graphsched

CARBON_WEIGHTS = (0.5, 0.75)
START_TIMES = ["2023-03-06T00:00", "2023-03-08T06:00", "2023-03-11T12:00", "2023-03-14T18:00"]
DAY_S = 86_400

Suite = Iterator[tuple[str, list[Any]]]
"""The name and the instances of each set."""


def real_instances(*, with_bandwidth: bool = True, slack_s: float | None = None, **options: Any) -> list[Any]:
    """Read the real workflows whose HEFT schedule, and deadline if any, lie within the carbon data.

    Args:
        with_bandwidth: Whether transfers take time.
        slack_s: If given, each instance has a deadline this long after HEFT's makespan.
        **options: The options of `graphsched.read`.
    """
    instances = []
    for path in real_workflows():
        instance = graphsched.read("workflow", path, cluster=data_folder() / "cluster.toml", **options)
        if not with_bandwidth:
            instance = replace(instance, cluster=replace(instance.cluster, bandwidth_mbps=None))
        try:
            makespan_s = graphsched.solve("workflow", instance, method="heft").metrics["makespan_s"]
        except graphsched.InputError:
            continue
        if slack_s is None:
            instances.append(instance)
        elif makespan_s + slack_s <= instance.cluster.horizon_s:
            instances.append(graphsched.read("workflow", instance, deadline=makespan_s + slack_s))
    return instances


def real_suite() -> Suite:
    for scale, with_bandwidth, weight in itertools.product((1, 100), (True, False), CARBON_WEIGHTS):
        name = f"work x {scale}, {'with' if with_bandwidth else 'no'} bandwidth, w = {weight}"
        yield name, real_instances(with_bandwidth=with_bandwidth, work_scale=scale, carbon_weight=weight)


def deadline_suite() -> Suite:
    for start in START_TIMES:
        yield f"from {start}", real_instances(slack_s=DAY_S, work_scale=100, start=start)


def generated_suite() -> Suite:
    for weight in CARBON_WEIGHTS:
        for tasks, count in ((50, 200), (500, 60), (2000, 30)):
            instances = graphsched.generate("workflow", tasks, count, seed=2026, carbon_weight=weight)
            yield f"{tasks} tasks, w = {weight}", instances


def deep_suite() -> Suite:
    for weight in CARBON_WEIGHTS:
        settings: dict[str, Any] = {"shape": "deep", "transfers": 1.0, "carbon_weight": weight}
        instances = graphsched.generate("workflow", 100, 20, seed=2026, **settings)
        yield f"deep with transfers, 100 tasks, w = {weight}", instances


SUITES = {"real": real_suite, "deadline": deadline_suite, "generated": generated_suite, "deep": deep_suite}


def table_row(name: str, instances: list[Any], methods: list[str], **solve_options: Any) -> list[object]:
    ratios: dict[str, list[float]] = {column: [] for column in ["heft", *methods, "bound"]}
    for instance in instances:
        comparison = graphsched.compare(
            "workflow", instance, methods=["green-heft", "heft", *methods], **solve_options
        )
        assert all(result.feasible for result in comparison.results.values()), instance.workflow.source
        objectives: dict[str, Any] = {
            method: result.objective for method, result in comparison.results.items()
        }
        objectives["bound"] = comparison.bound
        for column, values in ratios.items():
            values.append(objectives[column] / objectives["green-heft"])
    mean_and_worst = [summary(ratios[method]) for method in methods for summary in (np.mean, np.max)]
    return [name, len(instances), np.mean(ratios["heft"]), *mean_and_worst, np.mean(ratios["bound"])]


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=SUITES)
    parser.add_argument("--model", default="workflow", help="a model or run folder; default: the shipped one")
    parser.add_argument("--time-limit", type=float, default=5.0, help="for search; 0 leaves search out")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", graphsched.InputWarning)
    methods = ["policy", "search"] if arguments.time_limit > 0 else ["policy"]
    time_limit_s = arguments.time_limit or None  # A limit of 0 would also cut `green-heft` short.
    model = graphsched.load_model(arguments.model)
    header = [
        "Set",
        "Instances",
        "heft",
        *(title for method in methods for title in (method, "worst")),
        "bound",
    ]
    for suite in arguments.suites:
        rows = (
            table_row(name, instances, methods, model=model, time_limit=time_limit_s)
            for name, instances in SUITES[suite]()
        )
        print_markdown(header, rows)


if __name__ == "__main__":
    main()
