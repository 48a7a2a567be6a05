"""The result of `graphsched.evaluate`: its rows, and their means.

A `Case` is one instance, with its `source` (name and folder), its `size` and its `best_known` objective.
"""

import statistics
from collections import Counter
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from typing import Any

from graphsched.studies.evaluation.inputs import Case

Row = Mapping[str, Any]


@dataclass(frozen=True)
class Evaluation:
    """The results of several methods on several instances.

    Attributes:
        problem: The name of the problem.
        methods: By each method's name, its means and counts, as `evaluate --json` prints them. `mean_gap` is
            the mean of objective / best known - 1 over the instances that have a best known value. It and
            `mean_objective` are None unless the method has solved every instance.
        rows: The rows of results.csv, one for each instance and method, as values by column.
        interrupted: Whether Ctrl-C or SIGTERM ended it early, so that rows are missing.
    """

    problem: str
    methods: Mapping[str, Mapping[str, Any]]
    rows: Sequence[Row] = field(repr=False)
    interrupted: bool = False

    @property
    def complete(self) -> bool:
        """Whether every method has solved every instance."""
        return not self.interrupted and all(row["status"] == "solved" for row in self.rows)


def means_by_method(names: Sequence[str], cases: Sequence[Case], rows: Sequence[Row]) -> dict[str, Any]:
    """Return each method's means over all instances, over those of each size, and those of each folder."""
    by_size = _grouped(sorted(cases, key=_size_order), lambda case: case.size)
    by_folder = _grouped(cases, lambda case: case.source.folder)
    summaries = {}
    for name in names:
        own_rows = {row["instance"]: row for row in rows if row["method"] == name}
        summaries[name] = {
            **_means(cases, own_rows),
            "by_size": {size: _means(group, own_rows) for size, group in by_size.items()},
            "by_folder": {folder: _means(group, own_rows) for folder, group in by_folder.items()},
        }
    return summaries


def _means(cases: Sequence[Case], row_by_instance: Mapping[str, Row]) -> dict[str, Any]:
    """Summarise one method on some instances."""
    rows = [row_by_instance[case.source.name] for case in cases if case.source.name in row_by_instance]
    statuses = Counter(row["status"] for row in rows)
    solved = [row for row in rows if row["status"] == "solved"]
    of_solved = {"mean_gap": _mean(solved, "gap"), "mean_objective": _mean(solved, "objective")}
    is_whole = len(solved) == len(cases)
    return {
        # Leaving out what a method could not solve would flatter it, so such means get a key of their own.
        **(of_solved if is_whole else {**dict.fromkeys(of_solved), "of_solved": of_solved}),
        "mean_seconds": _mean(rows, "seconds"),
        "instances": len(cases),
        "with_best_known": sum(case.best_known is not None for case in cases),
        **{status: statuses[status] for status in ("solved", "infeasible", "failed")},
    }


def _mean(rows: Sequence[Row], column: str) -> float | None:
    values = [row[column] for row in rows if row[column] is not None]
    return statistics.fmean(values) if values else None


def _grouped(cases: Sequence[Case], label_of: Callable[[Case], str]) -> dict[str, list[Case]]:
    groups: dict[str, list[Case]] = {}
    for case in cases:
        groups.setdefault(label_of(case), []).append(case)
    return groups


def _size_order(case: Case) -> list[int]:
    return [int(count) for count in case.size.split("x") if count.isdigit()]
