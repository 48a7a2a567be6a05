"""Draw the two figures that a study's report has for each problem, each on an empty matplotlib figure.

A *score* is normally an objective over the best baseline's on the same instance. For a problem whose scores
are *absolute*, it is the objective itself. Lower is better.

`results.variants` has a label for each variant, its `values` by axis, and its training `runs` by seed. A
run's `validations` map an update's number to its metrics, as text: "validation" is the model's mean objective
on the validation instances, "baseline" is the best baseline's, and "validation_ratio" is the first over the
second. `results.sizes` are the labels of the test sets.
"""

from typing import Any

import numpy as np

from graphsched.studies.results import ProblemResults, VariantResults

_COLOUR_COUNT = 10
"""The length of matplotlib's colour cycle. Further variants repeat the colours with another line style."""
_LINE_STYLES = ("-", "--", ":")


def draw_learning_curves(results: ProblemResults, figure: Any) -> None:
    """Plot each variant's validation score by update: the mean over its seeds, in a band of their range."""
    figure.set_size_inches(6.4, 3.8)
    axes = figure.subplots()
    metric = "validation" if results.scores_are_absolute else "validation_ratio"
    lines_by_label = {}
    for index, variant in enumerate(results.variants):
        updates, scores = _validation_scores(variant, metric)
        if not updates:
            continue
        colour = f"C{index % _COLOUR_COUNT}"
        line_style = _LINE_STYLES[index // _COLOUR_COUNT % len(_LINE_STYLES)]
        mean = np.ma.masked_invalid(scores).mean(axis=0)
        (line,) = axes.plot(updates, mean, marker=".", color=colour, linestyle=line_style)
        lines_by_label[variant.label] = line
        axes.fill_between(updates, np.fmin.reduce(scores), np.fmax.reduce(scores), color=colour, alpha=0.12)
    lines_by_label[results.baseline_name] = axes.axhline(
        _baseline_validation_score(results), color="black", linewidth=0.8
    )
    axes.set(
        xlabel="Update",
        ylabel=f"Validation {results.score_label}",
        title=f"{results.problem}: learning curves",
    )
    figure.legend(
        lines_by_label.values(), lines_by_label.keys(), loc="outside right center", fontsize=8, frameon=False
    )


def _validation_scores(variant: VariantResults, metric: str) -> tuple[list[int], np.ndarray]:
    """Return the updates at which any run was validated, and a metric [seeds, updates] with NaN for gaps."""
    updates = sorted({update for run in variant.runs.values() for update in run.validations})
    scores = [
        [
            float(run.validations[update][metric]) if update in run.validations else np.nan
            for update in updates
        ]
        for run in variant.runs.values()
    ]
    return updates, np.array(scores)


def _baseline_validation_score(results: ProblemResults) -> float:
    """Return the height of the baseline's line: 1 for ratios, and otherwise its mean validation objective."""
    objectives = [
        float(metrics["baseline"])
        for variant in results.variants
        for run in variant.runs.values()
        for metrics in run.validations.values()
    ]
    return float(np.mean(objectives)) if results.scores_are_absolute and objectives else 1.0


def draw_heat_map(results: ProblemResults, figure: Any) -> None:
    """Show the aggregate test scores, with a row for each variant and a column for each test size."""
    sizes = results.sizes
    labels = [_label_with_training_sizes(variant) for variant in results.variants]
    scores = np.full((len(labels), len(sizes)), np.nan)
    for row, variant in enumerate(results.variants):
        for column, size in enumerate(sizes):
            # The interquartile mean over seeds and instances, or None if no run has this result.
            if estimate := results.aggregate_score(variant, size):
                scores[row, column] = estimate.value

    # A margin, plus room for each character of the longest label and for each column.
    width_inches = 2.6 + 0.06 * max(map(len, labels)) + 0.9 * len(sizes)
    height_inches = min(1.6 + 0.36 * len(labels), 60)
    figure.set_size_inches(width_inches, height_inches)
    axes = figure.subplots()
    image = axes.imshow(scores, cmap="viridis_r", aspect="auto")
    for (row, column), score in np.ndenumerate(scores):
        text = f"{score:.4g}" if np.isfinite(score) else "missing"
        on_dark_colour = np.isfinite(score) and image.norm(score) > 0.5
        axes.text(column, row, text, ha="center", va="center", color="white" if on_dark_colour else "black")
    axes.set_xticks(range(len(sizes)), sizes)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="Test size", ylabel="Training")
    figure.suptitle(f"{results.problem}: {results.score_label},\ninterquartile mean", size=11)


def _label_with_training_sizes(variant: VariantResults) -> str:
    """Add the training sizes to a variant's label, unless it has them already or trains on a dataset."""
    recipe = next((run.recipe for run in variant.runs.values()), None)
    if recipe is None or recipe.dataset or "sizes" in variant.values:
        return variant.label
    return f"{variant.label}; sizes {', '.join(recipe.sizes)}"
