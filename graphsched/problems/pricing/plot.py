"""Prices by period, and the critic's exploitability beside the true one."""

from typing import Any

import numpy as np

from graphsched.games.game import Course, Prices
from graphsched.problems.pricing.instance import Market

_MOST_NAMED = 12
_FLOOR = 1e-7


def _prices(market: Market, solution: Prices, axes: Any) -> None:
    periods, lines = np.arange(1, len(market.profile) + 1), []
    for index, own in enumerate(solution.prices.values()):
        lines += axes.plot(
            periods[: len(own)], own[: len(periods)], "os^"[index // 10 % 3] + "-", markersize=4
        )
    axes.set(xlabel="period", ylabel="price", title="Prices", xlim=(0.5, len(periods) + 0.5))
    axes.locator_params(axis="x", integer=True, min_n_ticks=1)
    if len(lines) <= _MOST_NAMED:
        axes.legend(lines, list(solution.prices), title="station", fontsize="small")


def _course(course: Course, tolerance: float, axes: Any) -> None:
    for points, style, label in (
        (course.critic, ".-", "the critic's estimate"),
        (course.checked, "kD", "checked"),
    ):
        if points:
            evaluations, figures = np.transpose(points)
            axes.plot(evaluations, np.maximum(figures, _FLOOR), style, label=label)
    axes.axhline(max(tolerance, _FLOOR), color="grey", linestyle="--", label="tolerance")
    axes.set(xlabel="evaluations", ylabel="exploitability", yscale="log", title="Exploitability")
    # The usual labels of a logarithmic axis are formulas, and those are switched off.
    axes.yaxis.set_major_formatter("{x:g}")
    axes.yaxis.set_minor_formatter("")
    axes.legend(fontsize="small")


def plot(market: Market, solution: Prices, figure: Any) -> None:
    """A run without a critic has no course to show."""
    panels = figure.subplots(1, 2 if solution.course.critic else 1, squeeze=False)[0]
    figure.set_size_inches(5.5 * len(panels) + 1, 4.2)
    _prices(market, solution, panels[0])
    if len(panels) > 1:
        _course(solution.course, market.evaluation.tolerance, panels[1])
    for axes in panels:
        axes.grid(alpha=0.3)
