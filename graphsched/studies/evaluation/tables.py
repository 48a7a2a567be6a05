"""Build the tables of an evaluation.

A method's *means* are a dictionary with `mean_gap`, `mean_objective`, `mean_seconds`, and the counts
`instances`, `with_best_known` and `solved`. Unless all instances are solved, the first two are None, and
`of_solved` has them for the solved ones. Under `by_size` and `by_folder` it has the same for each group.
"""

from collections.abc import Mapping
from typing import Any

import numpy as np

from graphsched.studies.evaluation.outcome import Evaluation, Row
from graphsched.studies.report.markup import ReportTable

_HEADINGS = {"mean_objective": "Mean objective", "mean_gap": "Mean gap", "mean_seconds": "Seconds each"}


def tables_of(evaluation: Evaluation) -> list[ReportTable]:
    """Return the tables: the means of all instances, those by folder and by size, and then each instance."""
    methods = evaluation.methods
    first = next(iter(methods.values()))
    keys = [key for key in _HEADINGS if key != "mean_gap" or first["with_best_known"]]
    tables = [
        ReportTable(
            f"{evaluation.problem}: means of {_instance_count(first, 'mean_gap' in keys)} instances",
            ["Method", "Solved", *(_HEADINGS[key] for key in keys)],
            [
                [name, str(means["solved"]), *(_format_mean(means, key) for key in keys)]
                for name, means in methods.items()
            ],
        )
    ]
    for group in ("folder", "size") if len(first["by_folder"]) > 1 else ("size",):
        tables += [_group_table(evaluation, group, key) for key in keys]
    return [*tables, _instance_table(evaluation, has_gaps="mean_gap" in keys)]


def _group_table(evaluation: Evaluation, group: str, key: str) -> ReportTable:
    """Tabulate one of the means, with a row for each size or folder and a column for each method."""
    columns = [means[f"by_{group}"] for means in evaluation.methods.values()]
    rows = [
        [
            label,
            _instance_count(means, key == "mean_gap"),
            *(_format_mean(each[label], key) for each in columns),
        ]
        for label, means in columns[0].items()
    ]
    caption = f"{evaluation.problem}: {_HEADINGS[key].lower()}, by {group}"
    return ReportTable(caption, [group.capitalize(), "Instances", *evaluation.methods], rows)


def _instance_table(evaluation: Evaluation, has_gaps: bool) -> ReportTable:
    by_instance: dict[str, dict[str, Row]] = {}
    for row in evaluation.rows:
        by_instance.setdefault(row["instance"], {})[row["method"]] = row
    rows = []
    for name, by_method in by_instance.items():
        any_row = next(iter(by_method.values()))
        best_known = [_format_objective(any_row["best_known"])] if has_gaps else []
        results = (_format_result(by_method.get(method)) for method in evaluation.methods)
        rows.append([name, any_row["size"], *best_known, *results])
    header = ["Instance", "Size", *(["Best known"] if has_gaps else []), *evaluation.methods]
    caption = f"{evaluation.problem}: objective{' and gap' if has_gaps else ''}, by instance"
    return ReportTable(caption, header, rows)


def _instance_count(means: Mapping[str, Any], for_gaps: bool) -> str:
    count, with_best_known = means["instances"], means["with_best_known"]
    return f"{count} ({with_best_known} with a gap)" if for_gaps and with_best_known < count else str(count)


def _format_mean(means: Mapping[str, Any], key: str) -> str:
    if key == "mean_seconds":
        return _format_seconds(means[key])
    value = means.get("of_solved", means)[key]
    text = f"{value:.2%}" if key == "mean_gap" and value is not None else _format_objective(value)
    return f"{text} ({means['solved']} of {means['instances']})" if "of_solved" in means else text


def _format_seconds(seconds: float | None) -> str:
    if seconds is None:
        return "-"
    return np.format_float_positional(seconds, 3, fractional=False, trim="-")  # Three significant digits.


def _format_result(row: Row | None) -> str:
    if row is None or row["objective"] is None:
        return row["status"] if row else "not run"
    objective = _format_objective(row["objective"])
    if row["status"] != "solved":
        return f"{objective} ({row['status']})"
    return objective if row["gap"] is None else f"{objective} ({row['gap']:.2%})"


def _format_objective(value: float | None) -> str:
    if value is None:
        return "-"
    return f"{value:,.1f}".removesuffix(".0") if abs(value) >= 1000 else f"{value:.5g}"
