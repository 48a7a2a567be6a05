"""Load the results in a study's folder, group them by problem and variant, and score them.

The *cost* of a solution is its objective, plus the problem's charge for any work that it leaves undone. A
*score* is normally that cost divided by the best baseline's on the same instance. Lower is better.

A test set is identified here by its `size`: the label that tables give it.

A `StudyDesign` lists the study's cells and test sets. A cell has a `PlannedRun` for each problem that it
trains, with that run's `recipe`, its `variant` (the value on each axis) and its `test_sets`.
`read_if_present` returns the content of a JSON file, or None if there is no such file yet.
"""

import csv
import io
from collections.abc import Iterator
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

import numpy as np

from graphsched.core.registry.problems import get_problem
from graphsched.io.text import read_text
from graphsched.studies.cells import Cell, PlannedRun, StudyDesign
from graphsched.studies.folder import TRAINING_SUMMARY_FILE, read_if_present, results_file, run_folder
from graphsched.studies.statistics import Aggregate, IntervalEstimate, estimate, interquartile_mean
from graphsched.training.recipe import Recipe
from graphsched.training.run_folder import METRICS

InstanceRows = list[dict[str, Any]]
"""A row for each instance of a test set, with its `instance` name, `objective`, `shortfall` (the charge for
undone work), `feasible` and `seconds`."""

_RESERVED_COLUMNS = {
    "size",
    "instance",
    "objective",
    "shortfall",
    "feasible",
    "seconds",
    "baseline",
    "score",
    "cell",
}
"""Columns of results.csv. An axis of the grid that has one of these names gets the prefix "grid_"."""


@dataclass
class RunResults:
    """What is stored of one finished training run."""

    cell_name: str
    """The name of its cell's folder."""
    recipe: Recipe
    """Its training settings."""
    summary: dict[str, Any]
    """The totals of training. They include `parameters` (the policy's number of weights), `cpu_seconds`, and
    `pretraining_s` (the CPU seconds of pretraining on other problems, or 0)."""
    validations: dict[int, dict[str, str]]
    """The row of the run's metrics file for each update that was validated, by update number."""
    rows_by_size: dict[str, InstanceRows]
    """Its results on each test set that it has finished."""


@dataclass
class VariantResults:
    """The finished runs of one variant for one problem."""

    values: dict[str, str]
    """The variant's value on each axis of the grid."""
    runs: dict[int, RunResults] = field(default_factory=dict)
    """The runs by seed."""

    @property
    def label(self) -> str:
        """The name in tables and figures, such as "gin; depth 2". An empty grid gives "policy"."""
        parts = (
            value if axis in ("encoder", "regime") else f"{axis} {value}"
            for axis, value in self.values.items()
        )
        return "; ".join(parts) or "policy"

    def mean_of_summaries(self, key: str) -> float:
        """Return the mean over the runs of one entry of their training summaries."""
        return float(np.mean([run.summary[key] for run in self.runs.values()]))


@dataclass
class ProblemResults:
    """All of a study's results for one problem."""

    problem: str
    """The problem's name."""
    baseline_rows_by_size: dict[str, InstanceRows] = field(default_factory=dict)
    """The best baseline's results. A test set on which it failed is left out of everything."""
    variants: list[VariantResults] = field(default_factory=list)
    """The variants in the order of the grid, so the first one has the first value of every axis."""

    @property
    def sizes(self) -> list[str]:
        """The labels of the test sets."""
        return list(self.baseline_rows_by_size)

    @property
    def baseline_name(self) -> str:
        """The name of the problem's best baseline."""
        return get_problem(self.problem).best_baseline

    @property
    def scores_are_absolute(self) -> bool:
        """Whether a score is the cost itself, because a ratio to the baseline's would mean nothing.

        That is so if the problem declares it, or if the baseline's costs are ever negative or mostly 0.
        """
        baseline_costs = map(_costs, self.baseline_rows_by_size.values())
        has_scale = all(costs.min() >= 0 and np.median(costs) > 0 for costs in baseline_costs)
        # A game sets `absolute_objective`, since a baseline's exploitability may be near 0.
        return get_problem(self.problem).absolute_objective or not has_scale

    @property
    def score_label(self) -> str:
        """What a score is, in words for a caption."""
        return "objective" if self.scores_are_absolute else f"objective over that of {self.baseline_name}"

    def score_rows(self, rows: InstanceRows, size: str) -> np.ndarray:
        """Return the scores [instances] of some results on a test set."""
        if self.scores_are_absolute:
            return _costs(rows)
        baseline_costs = _costs(self.baseline_rows_by_size[size])
        # Where the baseline costs nothing, its median cost is added to both sides of the ratio.
        offsets = np.where(baseline_costs == 0, np.median(baseline_costs), 0.0)
        return (_costs(rows) + offsets) / (baseline_costs + offsets)

    def baseline_scores(self, size: str) -> np.ndarray:
        """Return the scores [instances] of the baseline itself on a test set."""
        return self.score_rows(self.baseline_rows_by_size[size], size)

    def scores_by_seed(self, variant: VariantResults, size: str) -> dict[int, np.ndarray]:
        """Return the scores [instances] of each of a variant's runs that has finished a test set."""
        return {
            seed: self.score_rows(run.rows_by_size[size], size)
            for seed, run in variant.runs.items()
            if size in run.rows_by_size
        }

    def aggregate_score(
        self, variant: VariantResults, size: str, aggregate: Aggregate = interquartile_mean
    ) -> IntervalEstimate | None:
        """Return the aggregate of a variant's scores on a test set, or None if it has none."""
        scores = self.scores_by_seed(variant, size)
        return estimate(np.array(list(scores.values())), aggregate) if scores else None


def _costs(rows: InstanceRows) -> np.ndarray:
    return np.array([row["objective"] + row["shortfall"] for row in rows])


def load_results(design: StudyDesign, out: Path) -> list[ProblemResults]:
    """Read whatever the study's folder `out` holds of the design, and return it by problem."""
    by_problem = {test_set.problem: ProblemResults(test_set.problem) for test_set in design.test_sets}
    for test_set in design.test_sets:
        if content := read_if_present(out / results_file(test_set, cell=None)):
            by_problem[test_set.problem].baseline_rows_by_size[test_set.size] = content["rows"]

    for cell in design.cells:
        for run in cell.runs:
            results = by_problem[run.recipe.problem]
            variant = next((variant for variant in results.variants if variant.values == run.variant), None)
            if variant is None:
                variant = VariantResults(run.variant)
                results.variants.append(variant)
            if run_results := _load_run(cell, run, results.sizes, out):
                variant.runs[run.recipe.seed] = run_results
    return list(by_problem.values())


def _load_run(cell: Cell, run: PlannedRun, sizes: list[str], out: Path) -> RunResults | None:
    """Read a run with its results on the test sets in `sizes`, or return None if it is not trained."""
    folder = out / run_folder(cell, run.recipe.problem)
    summary = read_if_present(folder / TRAINING_SUMMARY_FILE)
    if not summary:
        return None
    rows_by_size = {}
    for test_set in run.test_sets:
        if test_set.size in sizes and (content := read_if_present(out / results_file(test_set, cell))):
            rows_by_size[test_set.size] = content["rows"]
    return RunResults(cell.name, run.recipe, summary, _read_validations(folder / METRICS), rows_by_size)


def _read_validations(metrics_file: Path) -> dict[int, dict[str, str]]:
    """Return the validated rows of a run's metrics file, by update. In others, `validation` is empty."""
    if not metrics_file.is_file():
        return {}
    rows = csv.DictReader(io.StringIO(read_text(metrics_file)))
    return {int(row["update"]): row for row in rows if row["validation"]}


def csv_rows(results: ProblemResults) -> Iterator[dict[str, Any]]:
    """Yield a problem's rows of results.csv: one for each run and test instance."""
    for variant in results.variants:
        axis_columns = {
            f"grid_{axis}" if axis in _RESERVED_COLUMNS else axis: value
            for axis, value in variant.values.items()
        }
        for seed, run in variant.runs.items():
            recipe = run.recipe
            run_columns = {
                "problem": results.problem,
                "encoder": recipe.network.encoder,
                "seed": seed,
                "train_size": Path(recipe.dataset).name if recipe.dataset else ", ".join(recipe.sizes),
            }
            for size, rows in run.rows_by_size.items():
                baseline_rows = results.baseline_rows_by_size[size]
                scores = results.score_rows(rows, size).tolist()
                for row, baseline_row, score in zip(rows, baseline_rows, scores, strict=True):
                    yield {
                        **run_columns,
                        **axis_columns,
                        "size": size,
                        **row,
                        "baseline": results.baseline_name,
                        "baseline_objective": baseline_row["objective"],
                        "baseline_shortfall": baseline_row["shortfall"],
                        "score": score,
                        "parameters": run.summary["parameters"],
                        "train_cpu_seconds": run.summary["cpu_seconds"],
                        "cell": run.cell_name,
                    }
