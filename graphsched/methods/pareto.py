"""Trace the Pareto front between two metrics, such as makespan and carbon.

This is the weighted-sum method. The same instance is solved under several weights between the two metrics,
and the results that no other one dominates are kept. Both metrics are minimised.

A *weight* is the one number that says how the objective mixes the two. The problem's `tradeoffs` names the
metrics, and gives a copy of the instance for each weight to try. `solver(instance, method)` returns a checked
`Result`, whose `metrics` hold the two by name.
"""

import functools
from collections.abc import Iterable, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Any

import numpy as np

from graphsched.io.atomic import require_output
from graphsched.io.figures import drawing
from graphsched.methods.result import Result
from graphsched.methods.solver import Solver, until_stopped

_MIN_RELATIVE_GAIN = 1e-9
"""A smaller gain in the second metric is taken for rounding, and earns no point on the front."""
_LABEL_SPACING = 0.03
"""Points share a label if they are within this share of the plotted range on both axes."""
_BASELINE_MARKERS = "osD^v<>"


@dataclass(frozen=True)
class Front:
    """The Pareto front of one instance between two metrics, which `graphsched.pareto` returns."""

    axes: tuple[str, str]
    """The names of the two metrics in `Result.metrics`."""
    points: Mapping[float, Result]
    """The results that no other one dominates, by their weight, in rising order of the first metric."""
    baselines: Mapping[str, Result]
    """The result of each baseline by name, under the weight that the instance itself has."""

    def plot(self, path: str | Path | None = None) -> Any:
        """Draw the front, with the weight of each point and a marker for each baseline.

        Args:
            path: A file to save the picture in, or None. Its suffix gives the format: `.png`, `.svg`, `.pdf`.

        Returns:
            The matplotlib `Figure`.

        Raises:
            InputError: The format is unknown, or the file cannot be written or is an input.
        """
        if path is not None:
            require_output(Path(path))
        with drawing(path) as figure:
            figure.set_size_inches(8, 5.5)
            chart = figure.subplots()
            self._draw_points(chart)
            self._draw_baselines(chart)
            chart.set(
                xlabel=self.axes[0], ylabel=self.axes[1], title="Pareto front; each point shows its weight"
            )
            chart.margins(x=0.1)
            chart.grid(alpha=0.3)
            chart.legend()
        return figure

    def _draw_points(self, chart: Any) -> None:
        results = list(self.points.values())
        chart.plot(*self._coordinates(results), "o-", color="black", markersize=4, label=results[0].method)
        for label, point in self._weight_labels():
            chart.annotate(label, point, xytext=(-7, -12), textcoords="offset points", size=7, ha="right")

    def _draw_baselines(self, chart: Any) -> None:
        for index, (name, result) in enumerate(self.baselines.items()):
            chart.scatter(
                *self._coordinates([result]),
                # The marker's area. The first is larger, so that it shows around others at the same place.
                s=200 if index == 0 else 60,
                label=name,
                marker=_BASELINE_MARKERS[index % len(_BASELINE_MARKERS)],
                facecolors="none",
                edgecolors=f"C{index % 10}",  # The ten colours of matplotlib's cycle.
                linewidths=1.5,
            )

    def _weight_labels(self) -> list[tuple[str, tuple[float, float]]]:
        """Return each label's text and place.

        A label stands at a point, its anchor. The following points share it while they lie within
        `_LABEL_SPACING` of the anchor, and it then gives their range of weights.
        """
        points = np.transpose(self._coordinates(self.points.values()))
        all_coordinates = self._coordinates([*self.points.values(), *self.baselines.values()])
        spacing = _LABEL_SPACING * np.ptp(all_coordinates, axis=1)
        anchors: list[np.ndarray] = []
        weight_groups: list[list[float]] = []
        for weight, point in zip(self.points, points, strict=True):
            if not anchors or (abs(point - anchors[-1]) > spacing).any():
                anchors.append(point)
                weight_groups.append([])
            weight_groups[-1].append(weight)
        return [
            (_range_text(weights), (x, y)) for weights, (x, y) in zip(weight_groups, anchors, strict=True)
        ]

    def _coordinates(self, results: Iterable[Result]) -> list[list[float]]:
        """Return the first metric of each result, and then the second metric of each."""
        results = list(results)
        return [[result.metrics[metric] for result in results] for metric in self.axes]


def _range_text(weights: list[float]) -> str:
    lowest, highest = min(weights), max(weights)
    return f"{lowest:g}" if lowest == highest else f"{lowest:g} to {highest:g}"


def trace_front(solver: Solver, instance: Any, method: str) -> Front:
    """Solve an instance with one method at each of its problem's weights, and run every baseline once.

    After a signal, the front is that of the weights which were solved.
    """
    (x_metric, y_metric), instances_by_weight = solver.problem.tradeoffs(instance)
    runs = [
        (weighted, method, f"{method} at weight {weight:g}")
        for weight, weighted in instances_by_weight.items()
    ]
    runs += [(instance, name, name) for name in solver.problem.baselines]
    finished = until_stopped(functools.partial(solver, *run) for run in runs)
    results = dict(zip(instances_by_weight, finished, strict=False))

    def coordinates(weight: float) -> tuple[float, float]:
        return results[weight].metrics[x_metric], results[weight].metrics[y_metric]

    # From left to right, a result is on the front if it lies below all before it.
    points = {}
    lowest_y = float("inf")
    for weight in sorted(results, key=coordinates):
        y = results[weight].metrics[y_metric]
        if y < lowest_y * (1 - _MIN_RELATIVE_GAIN):
            points[weight] = results[weight]
            lowest_y = y
    baselines = {result.method: result for result in finished[len(instances_by_weight) :]}
    return Front((x_metric, y_metric), points, baselines)
