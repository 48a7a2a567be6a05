"""What the benchmark scripts share."""

import csv
import os
import sys
from collections.abc import Iterable, Sequence
from pathlib import Path


def data_folder(problem: str = "workflow") -> Path:
    folder = Path(os.environ.get("GRAPHSCHED_DATA", "/nonexistent"), problem)
    if not folder.is_dir():
        sys.exit("skipped: this benchmark needs the real data files; set GRAPHSCHED_DATA to their folder")
    return folder


def real_workflows() -> list[Path]:
    """Every listed file that is a DAG."""
    with (data_folder() / "expected_workflows.csv").open() as file:
        return [data_folder() / row["file"] for row in csv.DictReader(file) if "not a DAG" not in row["note"]]


def print_markdown(header: Sequence[str], rows: Iterable[Sequence[object]]) -> None:
    """Rows are printed as they come, since a table can take minutes."""
    print(f"\n| {' | '.join(header)} |\n|---|{'--:|' * (len(header) - 1)}", flush=True)
    for row in rows:
        print(f"| {' | '.join(f'{x:.3f}' if isinstance(x, float) else str(x) for x in row)} |", flush=True)
