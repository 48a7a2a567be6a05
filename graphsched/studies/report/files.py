"""Write a study's report: results.csv, tables in Markdown and LaTeX, figures, and one HTML page.

A `ProblemResults` holds all results of one problem. Its `sizes` are the labels of the test sets on which the
best baseline has results. A job is the training and testing of one cell, or one test of a baseline.
`drawing(path)` gives an empty matplotlib figure and then saves it, and `render` fills a package's HTML
template.
"""

import base64
import re
from collections.abc import Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from graphsched.io.atomic import write_atomic
from graphsched.io.figures import drawing
from graphsched.io.html import render
from graphsched.io.tables import format_csv
from graphsched.studies.report.charts import draw_heat_map, draw_learning_curves
from graphsched.studies.report.markup import ReportTable, write_tables
from graphsched.studies.report.tables import differences_table, scores_table
from graphsched.studies.results import ProblemResults, csv_rows
from graphsched.studies.statistics import AGGREGATES, CONFIDENCE_LEVEL

_READING_GUIDE = (
    "Lower is better. A figure is the interquartile mean or the mean over seeds and test instances, as its "
    f"table says, with a {CONFIDENCE_LEVEL:.0%} bootstrap interval over both. A paired difference is between "
    "runs with the same seed on the same instance; it counts only with two or more seeds, and intervals are "
    "not widened for the number of comparisons. Work that a solution leaves undone is charged to its "
    "objective. CPU seconds are of training, and after a + of pretraining."
)
_INTERRUPTED = "This study was interrupted, so the report has only the cells that had finished. "
_FIRST_CSV_COLUMNS = ("problem", "encoder", "seed", "size", "instance", "objective")
_LAST_CSV_COLUMN = "cell"
_FIGURES = (
    ("curves", "learning curves", draw_learning_curves),
    ("transfer", "heat map", draw_heat_map),
)
"""For each of a problem's figures: the end of its file's name, its description, and what draws it."""


class _ReportSection(NamedTuple):
    """The part of the HTML page about one problem."""

    problem: str
    """The problem's name."""
    tables: list[ReportTable]
    """Its scores and its paired differences."""
    images: dict[str, str]
    """Each figure as a PNG in base64, by its description, so that the page needs no other file."""


def write_report(
    title: str,
    results_by_problem: Sequence[ProblemResults],
    failures: Mapping[str, str],
    interrupted: bool,
    out: Path,
) -> list[dict[str, Any]]:
    """Write the report's files into the study's folder.

    Args:
        title: The heading of the page.
        results_by_problem: The results. A problem whose baseline has none gets no tables or figures.
        failures: The cause of each failed job, by the job's name.
        interrupted: Whether a signal ended the study before all jobs had run.
        out: The study's folder.

    Returns:
        The rows of results.csv.
    """
    rows = [row for results in results_by_problem for row in csv_rows(results)]
    _write_csv(rows, out / "results.csv")

    failure_table = None
    if failures:
        failure_table = ReportTable("Failed", ["Cell", "Cause"], [list(pair) for pair in failures.items()])
    sections = [_build_section(results, out) for results in results_by_problem if results.sizes]

    tables = [failure_table] if failure_table else []
    tables += [table for section in sections for table in section.tables]
    reading_guide = _INTERRUPTED + _READING_GUIDE if interrupted else _READING_GUIDE
    write_tables(tables, reading_guide, out)
    page = render(
        "graphsched.studies.report",
        "report.html",
        title=title,
        reading_guide=reading_guide,
        failure_table=failure_table,
        sections=sections,
    )
    write_atomic(out / "report.html", page)
    return rows


def _write_csv(rows: Sequence[Mapping[str, Any]], path: Path) -> None:
    """Write rows whose columns may differ, since each problem can have its own axes. Gaps stay empty."""
    other_columns = (column for row in rows for column in row if column != _LAST_CSV_COLUMN)
    columns = [*dict.fromkeys([*_FIRST_CSV_COLUMNS, *other_columns]), _LAST_CSV_COLUMN]
    write_atomic(path, format_csv(columns, ([row.get(column, "") for column in columns] for row in rows)))


def _build_section(results: ProblemResults, out: Path) -> _ReportSection:
    """Build a problem's tables and figures. The figures are also written to the folder `figures`."""
    tables = [table(results, name) for name in AGGREGATES for table in (scores_table, differences_table)]
    file_stem = re.sub(r"[^\w-]", "-", results.problem)
    images = {}
    for suffix, description, draw in _FIGURES:
        path = out / "figures" / f"{file_stem}-{suffix}.png"
        with drawing(path) as figure:
            draw(results, figure)
        images[description] = base64.b64encode(path.read_bytes()).decode()
    return _ReportSection(results.problem, tables, images)
