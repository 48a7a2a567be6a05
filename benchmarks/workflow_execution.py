"""What workflow plans are worth when runtimes are noisy and the carbon forecast is wrong.

The cases are the real workflows of up to 200 tasks, each scaled so that HEFT takes three hours. Every cluster
is used as it is, and *with cores*: four on each VM, for tasks of one, two or four. A search is bounded by its
moves, so every figure but the milliseconds is the same on any machine. The suites are:

- safety: plans for a confidence of 0.95 under 20% noise, in fresh replays, beside plans blind to the noise.
- replanning: a fixed plan against replanning, under 50% noise.
- forecasts: the carbon saved by planning on a real day-ahead forecast, and with perfect knowledge.
- corrections: the same after correcting the forecast with the errors so far.
"""

import argparse
import functools
import itertools
import tempfile
import time
import warnings
from collections.abc import Callable, Iterator, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from unittest import mock

import numpy as np
from common import data_folder, print_markdown, real_workflows
from scipy import stats

import graphsched
from graphsched.problems.workflow.execution.replay import Replay

HOUR_S, DAY_H = 3600, 24
MAKESPAN_S = 3 * HOUR_S
MOST_TASKS = 200
MOVES = 20_000
REGIONS = ("CISO", "DE", "ERCO")
JULY = [f"2021-07-{day:02}" for day in range(8, 32)]
"""The days on which corrections are compared. Each has a week of data before it."""
AUGUST = [f"2021-08-{day:02}" for day in range(1, 32)]
"""The days that are reported."""
CLUSTERS = {"no cores": False, "cores": True}
PLANNERS: dict[str, dict[str, Any]] = {
    "green-heft": {"method": "green-heft"},
    "policy": {},
    "policy, best of 8": {"samples": 8},
    "policy, raw features": {"model": "workflow-raw"},
}
"""The settings of each row of the suite `replanning`. The others are compared with the first."""

Row = list[object]
Correction = Callable[[np.ndarray, np.ndarray, np.ndarray], np.ndarray]
"""Given the day's forecast [24], and the last week's forecasts and actual values [7, 24], a new forecast."""
CORRECTIONS: dict[str, Correction] = {
    "none": lambda day, _, __: day,
    "smoothed over 3 h": lambda day, _, __: np.convolve(np.pad(day, 1, "edge"), [0.25, 0.5, 0.25], "valid"),
    "a quarter of last week's profile": lambda day, _, actual: 0.75 * day + 0.25 * actual.mean(axis=0),
    "plus last week's error by hour": lambda day, past, actual: day + (actual - past).mean(axis=0),
    "plus the latest error, fading": lambda day, past, actual: (
        day + (actual - past)[-1, -1] * 0.85 ** np.arange(1, DAY_H + 1)
    ),
}


@functools.cache
def model(name: str = "workflow") -> Any:
    return graphsched.load_model(name)


def solve(instance: Any, method: str, **options: Any) -> graphsched.Result:
    return graphsched.solve("workflow", instance, method=method, model=model(), iterations=MOVES, **options)


def with_cores(instance: Any) -> Any:
    cluster, tasks = instance.cluster, len(instance.workflow.ids)
    hosts = tuple(replace(host, mips=4 * host.mips) for host in cluster.hosts)
    vms = tuple(replace(vm, cores=4) for vm in cluster.vms)
    workflow = replace(instance.workflow, cores=np.random.default_rng(0).choice([1, 1, 2, 4], tasks))
    return replace(instance, workflow=workflow, cluster=replace(cluster, hosts=hosts, vms=vms))


@functools.cache
def workflow_files() -> list[Path]:
    """Return the small real workflows. Of a run that is there in several formats, the first counts."""
    by_name = {path.name: path for path in reversed(real_workflows())}
    sizes = {path: graphsched.inspect("workflow", path)["tasks"] for path in sorted(by_name.values())}
    return [path for path, tasks in sizes.items() if tasks <= MOST_TASKS]


@functools.cache
def cases(cluster_path: Path, has_cores: bool) -> list[Any]:
    cluster, instances = graphsched.read("workflow", cluster=cluster_path).cluster, []
    for path in workflow_files():
        instance = replace(graphsched.read("workflow", path), cluster=cluster)
        instance = with_cores(instance) if has_cores else instance
        for _ in range(3):  # Transfers do not scale with the work.
            scale = MAKESPAN_S / solve(instance, "heft").metrics["makespan_s"]
            instance = graphsched.read("workflow", instance, work_scale=scale)
        instances.append(instance)
    return instances


def mean_with_interval(values: np.ndarray) -> str:
    half_width = stats.t.ppf(0.975, len(values) - 1) * stats.sem(values)
    return f"{values.mean():+.3f} ± {half_width:.3f}"


def safety_row(instances: list[Any], method: str, deadline_h: float) -> Row:
    shares, blind_shares, ratios = [], [], []
    for instance in instances:
        certain = graphsched.read("workflow", instance, deadline=deadline_h * HOUR_S)
        noisy = graphsched.read("workflow", certain, runtime_noise=0.2)
        if (safe := solve(noisy, method)).feasible:
            fresh, blind = (
                graphsched.simulate("workflow", noisy, plan, runs=2000, seed=1).metrics
                for plan in (safe, solve(certain, method))
            )
            shares.append(fresh["on_time_share"])
            blind_shares.append(blind["on_time_share"])
            ratios.append(fresh["carbon_g"]["mean"] / blind["carbon_g"]["mean"])
    figures = np.mean(blind_shares), np.mean(shares), min(shares), np.mean(ratios), max(ratios)
    return [f"{len(shares)} of {len(instances)}", *map(float, figures)]


def safety() -> None:
    header = [
        "Cluster, deadline",
        "Method",
        "Found",
        "On time if blind",
        "On time",
        "worst",
        "Carbon",
        "worst",
    ]
    rows = (
        [
            f"{name}, {hours:g} h",
            method,
            *safety_row(cases(data_folder() / "cluster.toml", cores), method, hours),
        ]
        for (name, cores), hours in itertools.product(CLUSTERS.items(), (4.5, 12))
        for method in ("green-heft", "policy", "search")
    )
    print_markdown(header, rows)


def replanning_rows(name: str, has_cores: bool, planners: Sequence[str]) -> Iterator[Row]:
    instances, replanned = cases(data_folder() / "cluster.toml", has_cores), {}
    for method in planners:
        keys = {"method": "policy", "runtime_noise": 0.5, "runs": 5, **PLANNERS[method]}
        keys["model"] = model(keys.get("model", "workflow"))
        simulate = functools.partial(graphsched.simulate, "workflow", **keys)
        fixed = np.array([simulate(instance, seed=seed).objective for seed, instance in enumerate(instances)])
        # The ablation: the plan's VMs and order, but no task waits for its planned start.
        with mock.patch.object(Replay, "times_s", functools.partialmethod(Replay.times_s, waits=False)):
            early = np.mean(
                [simulate(instance, seed=seed).objective for seed, instance in enumerate(instances)]
            )
        began_s = time.process_time()
        again = [simulate(instance, seed=seed, control="replan") for seed, instance in enumerate(instances)]
        plans = sum(1 + each.runs * each.details["replans_per_run"] for each in again)
        replan_ms = 1000 * (time.process_time() - began_s) / plans
        replanned[method] = np.array([each.objective for each in again])
        gain = replanned[method] - fixed
        against = (
            mean_with_interval(replanned[method] - replanned["green-heft"]) if method != "green-heft" else ""
        )
        means = float(fixed.mean()), float(early), float(replanned[method].mean())
        wins = f"{(gain < 0).sum()} of {len(gain)}"
        yield [name, method, *means, mean_with_interval(gain), wins, against, f"{replan_ms:.1f}"]


def replanning(planners: Sequence[str] = tuple(PLANNERS)) -> None:
    header = [
        "Cluster",
        "Method",
        "Fixed",
        "Starting early",
        "Replanned",
        "Difference",
        "Better in",
        "Less green-heft's",
        "CPU ms a plan",
    ]
    print_markdown(
        header, (row for cluster in CLUSTERS.items() for row in replanning_rows(*cluster, planners))
    )


@functools.cache
def regional_cases(regions: tuple[str, ...], has_cores: bool) -> list[Any]:
    """Return the cases on a cluster with three VMs in each region."""
    text = "start = 2021-07-01\nbandwidth_mbps = 1000\n"
    for region in regions:
        path = (data_folder() / "forecast" / f"{region}_2021_forecast.csv").resolve()
        text += f"[[hosts]]\nname = '{region}'\nmips = 16000\nidle_watts = 60\npeak_watts = 380\n"
        text += f"carbon = '{path}'\nforecast_column = 'carbon_from_src_forecasts'\n"
        for mips in (3000, 2000, 1000):
            text += f"[[vms]]\nname = '{region}-{mips}'\nhost = '{region}'\nmips = {mips}\n"
    with tempfile.TemporaryDirectory() as folder:
        (cluster_path := Path(folder, "cluster.toml")).write_text(text)
        return cases(cluster_path, has_cores)


def planning_on(instance: Any, correction: Correction | None) -> Any:
    """Return the instance with corrected forecasts of its first day or, for None, with perfect ones."""
    hosts = []
    for host in instance.cluster.hosts:
        now = int(np.searchsorted(host.curve.times_s, 0))
        day, week = slice(now, now + DAY_H), slice(now - 7 * DAY_H, now)
        forecast, actual = host.curve.values.copy(), host.actual_curve.values
        past = (values[week].reshape(-1, DAY_H) for values in (forecast, actual))
        forecast[day] = correction(forecast[day], *past) if correction else actual[day]
        hosts.append(replace(host, curve=replace(host.curve, values=forecast)))
    return replace(instance, cluster=replace(instance.cluster, hosts=tuple(hosts)))


@functools.cache
def carbon_ratio(
    regions: tuple[str, ...], has_cores: bool, day: str, method: str, correction: str | None
) -> float:
    """Return the actual carbon over HEFT's, with a deadline of 24 h. Each day has its own workflow."""
    instances = regional_cases(regions, has_cores)
    instance = graphsched.read(
        "workflow", instances[int(day[-2:]) % len(instances)], start=day, deadline="24h"
    )
    plan = solve(planning_on(instance, CORRECTIONS[correction] if correction else None), method)
    ours = graphsched.simulate("workflow", instance, plan)
    if not ours.metrics["on_time_share"]:
        print(f"late: {regions}, cores {has_cores}, {day}, {method}, {correction}")
    hefts = graphsched.simulate("workflow", instance, method="heft")
    return ours.metrics["carbon_g"]["mean"] / hefts.metrics["carbon_g"]["mean"]


def saving(
    regions: tuple[str, ...], has_cores: bool, days: list[str], method: str, correction: str | None
) -> float:
    return 1 - float(np.mean([carbon_ratio(regions, has_cores, day, method, correction) for day in days]))


def forecasts() -> None:
    def row(regions: tuple[str, ...], name: str) -> Iterator[str]:
        yield f"{' + '.join(regions)}, {name}"
        for method in ("policy", "search"):
            real, perfect = (saving(regions, CLUSTERS[name], AUGUST, method, each) for each in ("none", None))
            yield from (f"{real:.1%}", f"{perfect:.1%}", f"{real / perfect:.0%}")

    grids = [*((region,) for region in REGIONS), REGIONS]
    header = ["Grid", "policy", "perfect", "share", "search", "perfect", "share"]
    print_markdown(header, (list(row(regions, name)) for regions in grids for name in CLUSTERS))


def corrections() -> None:
    columns = list(itertools.product({"July": JULY, "August": AUGUST}.items(), REGIONS))

    def shares(correction: str) -> Iterator[str]:
        for (_, days), region in columns:
            real, perfect = (saving((region,), False, days, "policy", each) for each in (correction, None))
            yield f"{real / perfect:.0%}"

    header = ["Correction", *(f"{region}, {month}" for (month, _), region in columns)]
    print_markdown(header, ([name, *shares(name)] for name in CORRECTIONS))


SUITES = {suite.__name__: suite for suite in (safety, replanning, forecasts, corrections)}

if __name__ == "__main__":
    parser = argparse.ArgumentParser(
        description=__doc__, formatter_class=argparse.RawDescriptionHelpFormatter
    )
    parser.add_argument("suites", nargs="+", choices=SUITES)
    warnings.simplefilter("ignore", graphsched.InputWarning)
    for suite_name in parser.parse_args().suites:
        SUITES[suite_name]()
