"""A problem's learning curves and its heat map."""

from typing import Any

import numpy as np

from graphsched.studies.findings import Findings
from graphsched.studies.tables import summary


def learning_curves(found: Findings, figure: Any) -> None:
    """The mean over the seeds, and their range, on each run's validation instances."""
    figure.set_size_inches(6.4, 3.8)
    axes, column, lines = figure.subplots(), "validation" if found.absolute else "validation_ratio", {}
    for index, variant in enumerate(found.variants):
        curves = [run.curve for run in variant.runs.values()]
        if updates := sorted({update for curve in curves for update in curve}):
            values = np.array([[float(c[u][column]) if u in c else np.nan for u in updates] for c in curves])
            style = {"color": f"C{index % 10}", "linestyle": ("-", "--", ":")[index // 10 % 3]}
            (lines[variant.label],) = axes.plot(
                updates, np.ma.masked_invalid(values).mean(axis=0), marker=".", **style
            )
            axes.fill_between(
                updates, np.fmin.reduce(values), np.fmax.reduce(values), color=style["color"], alpha=0.12
            )
    levels = [
        float(row["baseline"])
        for v in found.variants
        for run in v.runs.values()
        for row in run.curve.values()
    ]
    level = float(np.mean(levels)) if found.absolute and levels else 1.0
    lines[found.baseline] = axes.axhline(level, color="black", linewidth=0.8)
    axes.set(xlabel="Update", ylabel=f"Validation {found.measure}", title=f"{found.problem}: learning curves")
    figure.legend(lines.values(), lines.keys(), loc="outside right center", fontsize=8, frameon=False)


def heat_map(found: Findings, figure: Any) -> None:
    """Each variant with its training size, by test size."""
    sizes, labels = list(found.baselines), []
    values = np.array(
        [[e.value if (e := summary(found, v, s)) else np.nan for s in sizes] for v in found.variants]
    )
    for variant in found.variants:
        recipe = next((run.recipe for run in variant.runs.values()), None)
        known = "sizes" in variant.values or recipe is None or recipe.dataset
        labels.append(variant.label + ("" if known or not recipe else f"; sizes {', '.join(recipe.sizes)}"))
    figure.set_size_inches(
        2.6 + 0.06 * max(map(len, labels)) + 0.9 * len(sizes), min(1.6 + 0.36 * len(labels), 60)
    )
    axes = figure.subplots()
    image = axes.imshow(values, cmap="viridis_r", aspect="auto")
    for (row, column), value in np.ndenumerate(values):
        colour = "white" if np.isfinite(value) and image.norm(value) > 0.5 else "black"
        axes.text(
            column,
            row,
            f"{value:.4g}" if np.isfinite(value) else "missing",
            ha="center",
            va="center",
            color=colour,
        )
    axes.set_xticks(range(len(sizes)), sizes)
    axes.set_yticks(range(len(labels)), labels)
    axes.set(xlabel="Test size", ylabel="Training")
    figure.suptitle(f"{found.problem}: {found.measure}", size=11)
