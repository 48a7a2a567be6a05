"""The result of `graphsched.study`. It has a module of its own so that importing it does not import torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Study:
    """A study that has been run.

    Attributes:
        folder: The folder that holds its cells, its tables and its report.
        rows: The rows of results.csv, one for each training run and test instance, as values by column.
        failures: The cause of each failure, by the name of the cell. If a problem's best baseline failed on
            a test set, the name is PROBLEM-baseline-TEST_SET.
        interrupted: Whether Ctrl-C or SIGTERM ended the study early. The rows are then of the finished cells.
    """

    folder: Path
    rows: Sequence[Mapping[str, Any]] = field(repr=False)
    failures: Mapping[str, str]
    interrupted: bool = False
