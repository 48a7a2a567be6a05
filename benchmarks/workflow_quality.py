"""Objectives over `green-heft`'s, on real and generated workflows. Every schedule is checked."""

import argparse
import warnings
from collections.abc import Iterator
from dataclasses import replace
from typing import Any

import numpy as np
from common import data_folder, print_markdown, real_workflows

import graphsched

STARTS = ["2023-03-06T00:00", "2023-03-08T06:00", "2023-03-11T12:00", "2023-03-14T18:00"]
Suite = Iterator[tuple[str, list[Any]]]


def _real(**options: Any) -> list[Any]:
    """The real workflows whose HEFT schedule, and deadline if any, lie within the carbon data."""
    day_late, bandwidth, instances = options.pop("day_late", False), options.pop("bandwidth", True), []
    for path in real_workflows():
        instance = graphsched.read("workflow", path, cluster=data_folder() / "cluster.toml", **options)
        if not bandwidth:
            instance = replace(instance, cluster=replace(instance.cluster, bandwidth_mbps=None))
        try:
            end_s = graphsched.solve("workflow", instance, method="heft").metrics["makespan_s"]
        except graphsched.InputError:
            continue
        if not day_late:
            instances.append(instance)
        elif end_s + 86_400 <= instance.cluster.horizon_s:
            instances.append(graphsched.read("workflow", instance, deadline=end_s + 86_400))
    return instances


def real() -> Suite:
    for scale in (1, 100):
        for bandwidth in (True, False):
            for w in (0.5, 0.75):
                name = f"work x {scale}, {'with' if bandwidth else 'no'} bandwidth, w = {w}"
                yield name, _real(work_scale=scale, bandwidth=bandwidth, carbon_weight=w)


def deadline() -> Suite:
    for start in STARTS:
        yield f"from {start}", _real(work_scale=100, start=start, day_late=True)


def generated() -> Suite:
    for w in (0.5, 0.75):
        for size, count in ((50, 200), (500, 60), (2000, 30)):
            yield (
                f"{size} tasks, w = {w}",
                graphsched.generate("workflow", size, count, seed=2026, carbon_weight=w),
            )


def deep() -> Suite:
    for w in (0.5, 0.75):
        settings: dict[str, Any] = {"shape": "deep", "transfers": 1.0, "carbon_weight": w}
        yield (
            f"deep with transfers, 100 tasks, w = {w}",
            graphsched.generate("workflow", 100, 20, seed=2026, **settings),
        )


def _row(name: str, instances: list[Any], methods: list[str], **effort: Any) -> list[object]:
    ratios = []
    for instance in instances:
        found = graphsched.compare("workflow", instance, methods=["green-heft", "heft", *methods], **effort)
        assert all(result.feasible for result in found.results.values()), instance.workflow.source
        objectives = np.array([*(result.objective for result in found.results.values()), found.bound])
        ratios.append(objectives[1:] / objectives[0])
    mean, worst = np.mean(ratios, axis=0), np.max(ratios, axis=0)
    learned = [x for column in range(1, 1 + len(methods)) for x in (mean[column], worst[column])]
    return [name, len(instances), mean[0], *learned, mean[-1]]


def main() -> None:
    suites = {suite.__name__: suite for suite in (real, deadline, generated, deep)}
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("suites", nargs="+", choices=suites)
    parser.add_argument("--model", default="workflow", help="a model or run folder; default: the shipped one")
    parser.add_argument("--time-limit", type=float, default=5.0, help="for search; 0 leaves search out")
    arguments = parser.parse_args()
    warnings.simplefilter("ignore", graphsched.InputWarning)
    methods, model = (
        ["policy", "search"][: 1 + (arguments.time_limit > 0)],
        graphsched.load_model(arguments.model),
    )
    header = ["Set", "Instances", "heft", *(x for method in methods for x in (method, "worst")), "bound"]
    for suite in arguments.suites:
        rows = (
            _row(*each, methods, model=model, time_limit=arguments.time_limit) for each in suites[suite]()
        )
        print_markdown(header, rows)


if __name__ == "__main__":
    main()
