"""The Gantt chart of a workflow schedule.

Each host gets two panels on a shared time axis: its carbon intensity, and below that a row for each of its
VMs, with a bar for each task. A VM's row has a lane for each of its cores, and a task covers as many lanes as
it has cores. Tasks that have started are grey. `axes` and `figure` are Matplotlib's.

A `Placement` has a task's `id`, the name of its `vm`, and its `start` and `end` in seconds. A host's `Curve`
is a step function: `values[i]` holds from `times_s[i]` up to `times_s[i + 1]`, in every period if it
`repeats`. `cluster.start` is the date and time of second 0, or None for any midnight. `unit_s` is the seconds
in a unit of the time axis, and a name that ends in `_in` is in inches.
"""

from collections.abc import Iterator
from datetime import UTC
from typing import Any, NamedTuple

import numpy as np

from graphsched.problems.workflow.curve import HOUR_S, Curve
from graphsched.problems.workflow.instance import Cluster, Instance
from graphsched.problems.workflow.solution import Schedule

_MAX_SEPARATE_HOSTS = 8
"""With more hosts than this, all of them share one pair of panels."""
_MAX_PERIODS = 1000
"""How many periods of a periodic curve are drawn at most."""
_FAR_DEADLINE = 50
"""A deadline of this many makespans or more is left off the chart, since the tasks would be invisible."""
_CHARACTERS_ACROSS = 170
"""About how many characters of a task's label fit in the width of the chart."""
_MIN_OUTLINED_SHARE = 1 / 400
"""A bar narrower than this share of the chart gets no white outline, which would hide it."""
_MIN_OUTLINED_HEIGHT_IN = 0.02
"""Nor does a bar that is lower than this."""
_ROW_HEIGHT_IN = 0.24
"""The height of the row of a VM with one core. It grows with the square root of the cores."""
_MAX_ROW_HEIGHT_IN = 2.0
_LABEL_HEIGHT_IN = 0.085
_STARTED_COLOUR = "0.55"
_TOUCH_TOLERANCE_S = 1e-5
"""A task may take the lane of one that ends this much after its start, as rounding can make it seem."""


class _Bar(NamedTuple):
    """A task or a reservation."""

    start_s: float
    end_s: float
    name: str
    cores: int
    has_started: bool


def plot(instance: Instance, schedule: Schedule, figure: Any) -> None:
    """Draw the schedule on an empty figure."""
    cluster, deadline_s = instance.cluster, instance.goal.deadline
    bars_by_vm = _bars_by_vm(instance, schedule)
    makespan_s = max(bar.end_s for bars in bars_by_vm for bar in bars)
    now_s = instance.progress.now_s if instance.progress else None
    shown_deadline_s = deadline_s if deadline_s and deadline_s < _FAR_DEADLINE * makespan_s else 0
    until_s = 1.01 * max(makespan_s, shown_deadline_s, now_s or 0) or 1.0
    unit_name, unit_s = _time_unit(until_s)

    hosts = sorted({vm.host for vm in cluster.vms})
    host_groups = [[host] for host in hosts] if len(hosts) <= _MAX_SEPARATE_HOSTS else [hosts]
    vm_groups = [[index for index, vm in enumerate(cluster.vms) if vm.host in group] for group in host_groups]
    steps = {host: _visible_steps(cluster.hosts[host].curve, until_s) for host in hosts}
    # One scale for all hosts, with room above the curves for a host's name.
    intensity_limit = 1.35 * max(values.max() for _, values in steps.values()) or 1.0

    rows_in = np.minimum(_ROW_HEIGHT_IN * np.sqrt(instance.vm_cores), _MAX_ROW_HEIGHT_IN)
    heights_in = [height for vms in vm_groups for height in (0.8, rows_in[vms].sum() + 0.1)]
    figure.set_size_inches(12, min(sum(heights_in) + 1.2, 60))
    panels = figure.subplots(len(heights_in), sharex=True, height_ratios=heights_in)
    panels[0].set_xlim(0, until_s / unit_s)
    for group, vms, upper, lower in zip(host_groups, vm_groups, panels[::2], panels[1::2], strict=True):
        _draw_intensity(upper, cluster, {host: steps[host] for host in group}, unit_s)
        upper.set_ylim(0, intensity_limit)
        _draw_rows(lower, cluster, {vm: bars_by_vm[vm] for vm in vms}, rows_in[vms], unit_s)
    for axes in panels:
        if deadline_s is not None and deadline_s <= until_s:
            axes.axvline(deadline_s / unit_s, color="black", linestyle="--", linewidth=1)
        if now_s is not None:
            axes.axvline(now_s / unit_s, color="crimson", linewidth=1.2)

    start = f"{cluster.start.astimezone(UTC):%Y-%m-%d %H:%M} UTC" if cluster.start else "midnight"
    legend = "" if deadline_s is None else " (dashed: the deadline)"
    legend += "" if now_s is None else " (red line: now; grey: has started)"
    panels[-1].set_xlabel(f"{unit_name} from {start}{legend}")
    carbon_g = sum(task.carbon_g or 0.0 for task in schedule.tasks)
    makespan = f"{makespan_s / unit_s:.3g} {unit_name}"
    figure.suptitle(f"{len(schedule.tasks):,} tasks: {makespan}, {carbon_g:,.1f} gCO2")


def _bars_by_vm(instance: Instance, schedule: Schedule) -> list[list[_Bar]]:
    bars: list[list[_Bar]] = [[] for _ in instance.cluster.vms]
    for vm, end_s, cores, _ in instance.reservations:
        bars[vm].append(_Bar(0.0, end_s, "reserved", cores, has_started=True))
    for row in schedule.tasks:
        task = instance.task_index[row.id]
        has_started = instance.progress is not None and instance.progress.vm[task] >= 0
        bar = _Bar(row.start, row.end, row.id, int(instance.task_cores[task]), has_started)
        bars[instance.vm_index[row.vm]].append(bar)
    return bars


def _time_unit(until_s: float) -> tuple[str, float]:
    """Return the name and the seconds of a unit that suits an axis of this length."""
    if until_s > 3 * HOUR_S:
        return "hours", HOUR_S
    return ("minutes", 60) if until_s > 600 else ("seconds", 1)


def _host_colour(host: int) -> str:
    return f"C{host % 10}"


def _visible_steps(curve: Curve, until_s: float) -> tuple[np.ndarray, np.ndarray]:
    """Return the boundaries and the values of the curve's steps from second 0 to `until_s`."""
    period_s = curve.times_s[-1] - curve.times_s[0]
    periods = min(int(until_s // period_s) + 2, _MAX_PERIODS) if curve.repeats else 1
    starts_s = (curve.times_s[:-1] + period_s * np.arange(periods)[:, None]).ravel()
    visible = slice(max(np.searchsorted(starts_s, 0, "right") - 1, 0), np.searchsorted(starts_s, until_s))
    return np.append(np.maximum(starts_s[visible], 0), until_s), np.tile(curve.values, periods)[visible]


def _draw_intensity(
    axes: Any, cluster: Cluster, steps_by_host: dict[int, tuple[np.ndarray, np.ndarray]], unit_s: float
) -> None:
    """Draw the carbon intensity of some hosts. One that has the panel to itself is named and filled in."""
    alone = len(steps_by_host) == 1
    for host, (boundaries_s, values) in steps_by_host.items():
        axes.stairs(values, boundaries_s / unit_s, color=_host_colour(host), baseline=None)
        axes.stairs(values, boundaries_s / unit_s, color=_host_colour(host), fill=alone, alpha=0.15)
        if alone:
            axes.text(
                0.004, 0.95, cluster.hosts[host].name, transform=axes.transAxes, va="top", weight="bold"
            )
    axes.set_ylabel("gCO2/kWh", size=8)
    axes.tick_params(labelsize=7)


def _draw_rows(
    axes: Any, cluster: Cluster, bars_by_vm: dict[int, list[_Bar]], rows_in: np.ndarray, unit_s: float
) -> None:
    """Draw a row for each VM, from the top down. The vertical axis counts inches."""
    bottoms_in = np.cumsum(rows_in)
    margin_in = 0.1 * _ROW_HEIGHT_IN
    names = []
    for (index, bars), bottom_in, row_in in zip(bars_by_vm.items(), bottoms_in, rows_in, strict=True):
        vm, span_in = cluster.vms[index], (bottom_in - row_in + margin_in, bottom_in - margin_in)
        cores = vm.cores or 1
        if cores > 1:
            axes.axhspan(*span_in, color="0.94", linewidth=0, zorder=0)
        _draw_bars(axes, bars, cores, span_in, _host_colour(vm.host), unit_s)
        names.append(vm.name if cores == 1 else f"{vm.name}\n{cores} cores")
    axes.set_yticks(bottoms_in - rows_in / 2, names, size=8)
    axes.set_ylim(bottoms_in[-1], 0)


def _draw_bars(
    axes: Any, bars: list[_Bar], cores: int, span_in: tuple[float, float], colour: str, unit_s: float
) -> None:
    """Draw the bars of one VM, and write a task's id in its bar where it fits."""
    from matplotlib.collections import PolyCollection

    chart_width, lane_in = np.ptp(axes.get_xlim()), (span_in[1] - span_in[0]) / cores
    rectangles, colours, outlines = [], [], []
    for bar, blocks in _in_lanes(bars, cores):
        left, right = bar.start_s / unit_s, bar.end_s / unit_s
        is_outlined = right - left > chart_width * _MIN_OUTLINED_SHARE
        fits_name = right - left > chart_width * (len(bar.name) + 1) / _CHARACTERS_ACROSS
        for block in blocks:
            top, bottom = span_in[0] + lane_in * block.start, span_in[0] + lane_in * block.stop
            rectangles.append([(left, top), (right, top), (right, bottom), (left, bottom)])
            colours.append(_STARTED_COLOUR if bar.has_started else colour)
            outlines.append(0.5 if is_outlined and bottom - top > _MIN_OUTLINED_HEIGHT_IN else 0.0)
            if fits_name and bottom - top >= _LABEL_HEIGHT_IN:
                centre = (left + right) / 2, (top + bottom) / 2
                axes.text(*centre, bar.name, ha="center", va="center", size=6, color="white")
    collection = PolyCollection(rectangles, facecolors=colours, edgecolors="white", linewidths=outlines)
    axes.add_collection(collection, autolim=False)


def _in_lanes(bars: list[_Bar], cores: int) -> Iterator[tuple[_Bar, list[range]]]:
    """Yield each bar that takes time, with its blocks of adjacent lanes. A schedule does not name the cores.

    A bar gets the first free block that holds it. If there is none, it is split among the first lanes to
    be free, which also draws an overfull VM.
    """
    free_at_s = np.full(min(cores, sum(bar.cores for bar in bars)), -np.inf)
    for bar in sorted(bars, key=lambda bar: (bar.start_s, -bar.end_s)):
        if bar.end_s <= bar.start_s:
            continue
        waits_s = np.maximum(free_at_s - bar.start_s - _TOUCH_TOLERANCE_S, 0)
        roomy = [block for block in _blocks(np.flatnonzero(waits_s == 0)) if len(block) >= bar.cores]
        lanes = (
            np.array(roomy[0][: bar.cores])
            if roomy
            else np.sort(np.argsort(waits_s, kind="stable")[: bar.cores])
        )
        free_at_s[lanes] = np.maximum(free_at_s[lanes], bar.end_s)
        yield bar, _blocks(lanes)


def _blocks(lanes: np.ndarray) -> list[range]:
    """Split rising numbers into runs of consecutive ones."""
    runs = np.split(lanes, np.flatnonzero(np.diff(lanes) > 1) + 1)
    return [range(run[0], run[-1] + 1) for run in runs if len(run)]
