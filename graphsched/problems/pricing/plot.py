"""The plot of a pricing solution: each station's price, vehicles, wait and profit by period, and convergence.

A solution's `by_period` has those of the vehicles, waits and profits that the evaluator gave. Its `course` is
its trace: two lists of (evaluations so far, exploitability). `critic` has the estimates of the learner's
critics, and `checked` has the measurements on the real evaluator. Both are empty unless a learner found the
solution. The tolerance is the largest exploitability that counts as an equilibrium. A market's `profile` has
one entry for each period.
"""

from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np

from graphsched.games.game import ConvergenceTrace, bound_sides
from graphsched.problems.pricing.instance import Market
from graphsched.problems.pricing.solution import Prices

_MAX_LEGEND_STATIONS = 12
_COLOURS = 10
"""The length of matplotlib's colour cycle. The marker changes each time that the colours repeat."""
_MARKERS = "os^"  # a circle, a square and a triangle
_MIN_EXPLOITABILITY = 1e-7
"""Smaller values are drawn at this one, since a logarithmic axis cannot show 0."""
_PANELS = {
    "vehicles": ("Vehicles", "vehicles", 1.0),
    "wait_s": ("Wait", "minutes", 1 / 60),
    "profit": ("Profit", "profit", 1.0),
}
"""For each entry of `by_period`: its title, the label of its axis, and the factor to that axis's unit."""


def plot(market: Market, solution: Prices, figure: Any) -> None:
    """Draw the prices and any convergence trace on an empty matplotlib figure, and `by_period` below them."""
    trace, periods = solution.course, len(market.profile)
    top_names = ["prices", "trace"] if trace.critic else ["prices"]
    rows = [names for names in (top_names, list(solution.by_period)) if names]
    figure.set_size_inches(
        max(5.5 * len(top_names), 4.0 * len(solution.by_period)) + 1, 3.8 * len(rows) + 0.4
    )
    # Six columns divide evenly among one, two or three panels.
    panels = figure.subplot_mosaic([np.repeat(names, 6 // len(names)).tolist() for names in rows])
    _draw_prices(market, solution, panels["prices"])
    if trace.critic:
        _draw_convergence(trace, market.evaluation.tolerance, panels["trace"])
    for name, table in solution.by_period.items():
        title, label, factor = _PANELS[name]
        _draw_by_period(factor * np.array(table), periods, panels[name])
        panels[name].set(title=title, ylabel=label)
        panels[name].axhline(0, color="grey", linewidth=0.8)
    for axes in panels.values():
        axes.grid(alpha=0.3)


def _draw_by_period(by_station: Iterable[Sequence[float]], period_count: int, axes: Any) -> list[Any]:
    """Draw a line for each station, in the same colours in every panel, and return the lines."""
    periods = np.arange(1, period_count + 1)
    lines = []
    for index, values in enumerate(by_station):
        marker = _MARKERS[index // _COLOURS % len(_MARKERS)]
        # A solution that fails the check may have too many prices, or too few.
        lines += axes.plot(periods[: len(values)], values[:period_count], f"{marker}-", markersize=4)
    axes.set(xlabel="period", xlim=(0.5, period_count + 0.5))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    return lines


def _draw_prices(market: Market, solution: Prices, axes: Any) -> None:
    """Draw the prices, with a ring round each that sits at a bound, and the costs that differ by period."""
    lines = _draw_by_period(solution.prices.values(), len(market.profile), axes)
    axes.set(ylabel="price", title="Prices")
    line_of = dict(zip(solution.prices, lines, strict=True))
    keys = {}
    for station in (station for station in market.stations if station.name in line_of):
        periods, prices = map(np.array, line_of[station.name].get_data())
        if station.high > station.low:
            is_at_bound = bound_sides((prices - station.low) / (station.high - station.low)) != 0
            if is_at_bound.any():
                points = periods[is_at_bound], prices[is_at_bound]
                keys["at a bound"] = axes.plot(*points, "ko", fillstyle="none", markersize=10)[0]
        if np.ndim(station.cost):
            is_shared = all(np.array_equal(other.cost, station.cost) for other in market.stations)
            colour = "grey" if is_shared else line_of[station.name].get_color()
            keys["cost"] = axes.plot(np.arange(len(market.profile)) + 1, station.cost, ":", color=colour)[0]
    stations = line_of if len(lines) <= _MAX_LEGEND_STATIONS else {}
    if stations or keys:
        # Beside the panel, where it hides no price.
        handles, labels = [*stations.values(), *keys.values()], [*stations, *keys]
        axes.legend(handles, labels, fontsize="small", loc="upper left", bbox_to_anchor=(1, 1))


def _draw_convergence(trace: ConvergenceTrace, tolerance: float, axes: Any) -> None:
    """Draw the critics' estimates of exploitability as a line, and the checked values as points."""
    for points, style, label in (
        (trace.critic, ".-", "the critic's estimate"),
        (trace.checked, "kD", "checked"),
    ):
        if points:
            evaluations, exploitability = np.transpose(points)
            axes.plot(evaluations, np.maximum(exploitability, _MIN_EXPLOITABILITY), style, label=label)
    axes.axhline(max(tolerance, _MIN_EXPLOITABILITY), color="grey", linestyle="--", label="tolerance")
    axes.set(xlabel="evaluations", ylabel="exploitability", yscale="log", title="Exploitability")
    # The usual labels of a logarithmic axis are math text, which is switched off in our plots.
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")
    axes.legend(fontsize="small")
