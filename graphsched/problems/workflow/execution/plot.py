"""The picture of a simulation: how its runs advance beside the plan, and what they came to.

`figure` and `axes` are Matplotlib's. `unit_s` is the seconds in a unit of the time axis. A `Timing` has each
task's `end_s`, and `Costs` the makespan and the carbon of each run.
"""

from typing import Any

import numpy as np

from graphsched.problems.workflow.curve import HOUR_S, Curve
from graphsched.problems.workflow.execution.kernels import mean_intensities
from graphsched.problems.workflow.execution.replay import Costs, plan_costs
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.intensity import pack_curves
from graphsched.problems.workflow.mdp.state import Timing

_POINTS = 600
"""The time axis is sampled at this many points."""
_MAX_NAMED_HOSTS = 10
_FAR_DEADLINE = 5
"""A deadline of this many makespans or more is left off, since the runs would be hard to see."""
_PLAN_STYLE = {"color": "black", "linewidth": 1.3, "label": "first plan"}
_DEADLINE_STYLE = {"color": "crimson", "linestyle": "--", "linewidth": 1.2, "label": "deadline"}


def plot_runs(instance: Instance, plan: Timing, costs: Costs, ends_s: np.ndarray, figure: Any) -> None:
    """Draw a simulation on an empty figure. `ends_s` [runs, tasks] has the tasks' ends in some runs."""
    longest_s, deadline_s = max(costs.makespan_s.max(), plan.end_s.max()), instance.goal.deadline
    if deadline_s is not None and deadline_s >= _FAR_DEADLINE * longest_s:
        deadline_s = None
    until_s = 1.02 * max(longest_s, deadline_s or 0.0) or 1.0
    unit, unit_s = ("hours", HOUR_S) if until_s > 3 * HOUR_S else ("minutes", 60.0)
    time_s, planned = np.linspace(0, until_s, _POINTS), plan_costs(instance, plan)

    figure.set_size_inches(12, 6.5)
    (advance, makespans), (intensity, carbons) = figure.subplots(2, 2, width_ratios=(3, 2))
    intensity.sharex(advance)
    _draw_advance(advance, plan.end_s, ends_s, time_s, unit_s)
    _draw_intensity(intensity, instance, time_s, unit_s)
    intensity.set(xlabel=f"{unit} from the start", xlim=(0, until_s / unit_s))
    _draw_histogram(
        makespans, costs.makespan_s / unit_s, planned.makespan_s[0] / unit_s, f"makespan ({unit})"
    )
    _draw_histogram(carbons, costs.carbon_g, planned.carbon_g[0], "carbon (gCO2)")
    for axes in (advance, makespans):
        if deadline_s is not None:
            axes.axvline(deadline_s / unit_s, **_DEADLINE_STYLE)
    for axes in (advance, makespans, carbons):
        axes.legend(fontsize=8)
    means = f"{costs.makespan_s.mean() / unit_s:.3g} {unit} and {costs.carbon_g.mean():,.1f} gCO2"
    figure.suptitle(f"{len(costs.makespan_s):,} run(s) of {len(plan.vm):,} tasks: on average {means}")


def _draw_advance(
    axes: Any, planned_s: np.ndarray, ends_s: np.ndarray, time_s: np.ndarray, unit_s: float
) -> None:
    """Draw how many tasks have ended by each time."""
    ended = np.array([np.searchsorted(np.sort(run_s), time_s, "right") for run_s in (planned_s, *ends_s)])
    low, median, high = np.percentile(ended[1:], [5, 50, 95], axis=0)
    axes.fill_between(time_s / unit_s, low, high, alpha=0.25, linewidth=0, label="90% of the runs")
    axes.plot(time_s / unit_s, median, label="median")
    axes.plot(time_s / unit_s, ended[0], **_PLAN_STYLE)
    axes.set_ylabel("tasks that have ended")


def _draw_intensity(axes: Any, instance: Instance, time_s: np.ndarray, unit_s: float) -> None:
    """Draw each host's actual intensity and, dotted, its forecast."""

    def draw(curve: Curve, **style: Any) -> None:
        known_s = time_s[None, curve.repeats | (time_s <= curve.times_s[-1])]
        values = mean_intensities(pack_curves([curve]), np.zeros(known_s.size, np.int64), known_s, known_s)
        axes.plot(known_s[0] / unit_s, values[0], linewidth=1.2, **style)

    hosts = instance.cluster.hosts
    for index, host in enumerate(hosts):
        draw(host.actual_curve or host.curve, color=f"C{index % 10}", label=host.name)
        if host.actual_curve:
            draw(host.curve, color=f"C{index % 10}", linestyle=":")
    has_forecast = any(host.actual_curve for host in hosts)
    axes.set(ylabel="gCO2/kWh" + " (dotted: the forecast)" * has_forecast, ylim=(0, None))
    if len(hosts) <= _MAX_NAMED_HOSTS:
        axes.legend(fontsize=8, ncols=2)


def _draw_histogram(axes: Any, values: np.ndarray, planned: float, label: str) -> None:
    if np.ptp(values) > 1e-9 * values.max():
        axes.hist(values, bins=int(np.clip(np.sqrt(len(values)) * 1.5, 5, 60)), alpha=0.7)
        axes.axvline(np.percentile(values, 95), color="C0", linestyle=":", label="95th percentile")
        axes.set_ylabel("runs")
    else:
        axes.axvline(values[0], color="C0", linewidth=4, label="every run")
        axes.set_yticks([])
    axes.axvline(planned, **_PLAN_STYLE)
    axes.set_xlabel(label)
