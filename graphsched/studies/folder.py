"""The layout of a study's folder, apart from the report.

    study.json                          marks the folder as a study's, and lists its cells
    baselines/PROBLEM/test-NAME.json    the best baseline's result on each instance of a test set
    cells/NAME/                         a cell's run folder, or in a joint cell one for each problem
        training.json                   the totals of training; written last, so it marks the run as trained
        test-NAME.json                  the model's result on each instance of a test set
    datasets/HASH/FOLDER/               instances that were given as a list, or a folder that was split

NAME is the `name` of the test set or the cell: a short label with a hash of its settings and its code.

The paths that this module returns are relative to the study's folder.
"""

from pathlib import Path
from typing import Any

from graphsched.core.errors import InputError
from graphsched.io.documents import parse_json, require_format
from graphsched.io.text import read_text
from graphsched.studies.cells import Cell, TestSet

FORMAT_VERSION = 1
"""The value of the key "format" in each of the JSON files above."""
TRAINING_SUMMARY_FILE = "training.json"
DATASETS = "datasets"


def run_folder(cell: Cell, problem: str) -> str:
    """Return the folder that holds a cell's model for a problem."""
    return f"cells/{cell.name}/{problem}" if cell.regime == "joint" else f"cells/{cell.name}"


def results_file(test_set: TestSet, cell: Cell | None) -> str:
    """Return the file with the results of a cell on a test set, or of the baseline if `cell` is None."""
    folder = run_folder(cell, test_set.problem) if cell else f"baselines/{test_set.problem}"
    return f"{folder}/test-{test_set.name}.json"


def is_trained(cell: Cell, out: Path) -> bool:
    """Say whether the study's folder `out` holds the finished training of all of a cell's runs."""
    folders = (out / run_folder(cell, recipe.problem) for recipe in cell.recipes)
    return all(read_if_present(folder / TRAINING_SUMMARY_FILE) for folder in folders)


def read_if_present(path: Path) -> dict[str, Any] | None:
    """Return the content of one of a study's JSON files, or None if it is yet to be written.

    Raises:
        InputError: The file is damaged, or has another format version.
    """
    if not path.is_file():
        return None
    content = parse_json(read_text(path), path)
    if not isinstance(content, dict):
        raise InputError("is not a file of a study; delete it to have it made again", path)
    require_format(content.get("format"), FORMAT_VERSION, path)
    return content
