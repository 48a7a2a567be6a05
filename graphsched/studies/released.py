"""Find the results in a study's folder whose names say nothing of their code, as those of version 0.1.0.

The name of a cell or a test set ends in a hash of its settings and its `code`: the library's version, and a
hash of each plug-in (a problem, encoder, head or learner of the user's). With an empty `code` it has the name
that 0.1.0 gave it. `read_if_present` returns the content of a JSON file, or None if there is no such file.
"""

import json
from dataclasses import replace
from pathlib import Path

from graphsched.core.errors import InputError, note, warn
from graphsched.io.atomic import write_atomic
from graphsched.nn.model import SHIPPED, read_model
from graphsched.studies.cells import Cell, StudyDesign, TestSet
from graphsched.studies.folder import FORMAT_VERSION, is_trained, read_if_present, results_file, run_folder
from graphsched.studies.work import require_finite_weights

_PLUGINS_FILE = "plugins.json"
"""In such a cell's folder, the hashes that its plug-ins had when it was first opened here."""


def with_released_results(design: StudyDesign, out: Path) -> StudyDesign:
    """Return the design with the earlier names of the cells and test sets that `out` holds under those."""
    cells = [replace(cell, code=()) if _is_stored(cell, out) else cell for cell in design.cells]
    stored_count = sum(not cell.code for cell in cells)
    if not stored_count:
        return design
    note(f"{stored_count} cell(s) were stored without the version of graphsched, and are taken as they are")
    design = replace(design, cells=cells)
    return design.with_test_sets(
        {each.name: replace(each, code=()) for each in design.test_sets if _is_tested(each, cells, out)}
    )


def _is_stored(cell: Cell, out: Path) -> bool:
    """Say whether the cell is trained under its earlier name only, and that training can be used."""
    stored = replace(cell, code=())
    if not is_trained(stored, out) or is_trained(cell, out):
        return False
    plugins = list(cell.code[1:])
    plugins_file = out / "cells" / stored.name / _PLUGINS_FILE
    if recorded := read_if_present(plugins_file):
        return recorded.get("plugins") == plugins

    model_files = (out / run_folder(stored, recipe.problem) / SHIPPED for recipe in cell.recipes)
    try:
        for file in filter(Path.exists, model_files):
            require_finite_weights(read_model(file).model)
    except InputError:
        return False  # It had diverged, or its weights do not fit an encoder that has been edited.
    if plugins:
        warn(
            f"{plugins_file.parent}: does not record the code of your own that it was trained with; "
            "if you have edited that code since, delete this folder"
        )
        write_atomic(plugins_file, json.dumps({"format": FORMAT_VERSION, "plugins": plugins}))
    return True


def _is_tested(test_set: TestSet, cells: list[Cell], out: Path) -> bool:
    """Say whether the baseline and every cell have results under the test set's earlier name.

    If any lacks them, all are tested again, since another version might not generate the same instances.
    """
    stored = replace(test_set, code=())
    tested_cells = [cell for cell in cells if any(test_set in run.test_sets for run in cell.runs)]
    return all((out / results_file(stored, cell)).is_file() for cell in (None, *tested_cells))
