"""Run a study: train and test whatever its folder does not hold yet, and then write the report.

The *design* is the study's cells and test sets. A *job* trains and tests one cell or, if its `cell` is None,
tests a problem's best baseline. It returns `Files`: contents by their paths in the study's folder.
`STUDY_FILE` marks that folder as a study's. In a run folder, `RECIPE` is the recipe, and `SHIPPED` is the
finished model. `read_if_present` returns the content of a JSON file, or None if there is no such file yet.
"""

import contextlib
import json
import operator
import os
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import Any

from graphsched.core.errors import InputError, note, warn
from graphsched.core.stopping.signals import stop_requested
from graphsched.io.atomic import is_in_use, locked, write_atomic
from graphsched.nn.model import RECIPE, SHIPPED
from graphsched.processes.jobs import WorkerFailure, in_processes, on_dask, serially
from graphsched.processes.progress import progress_notes
from graphsched.studies.cells import STUDY_FILE, Cell, StudyDesign
from graphsched.studies.code_hash import side_effects_ignored
from graphsched.studies.design import design_of
from graphsched.studies.folder import (
    FORMAT_VERSION,
    is_trained,
    read_if_present,
    results_file,
    run_folder,
)
from graphsched.studies.holdout import stored_instances, with_test_files_held_out
from graphsched.studies.outcome import Study
from graphsched.studies.released import with_released_results
from graphsched.studies.report.files import write_report
from graphsched.studies.results import load_results
from graphsched.studies.work import Files, StudyJob
from graphsched.training.recipe import read_settings, write_recipe

Dataset = str | os.PathLike[str] | Iterable[Any]
"""A folder, or instances."""


def run_study(recipe: Path, out: Path, workers: int, scheduler: str | None, dataset: Dataset | None) -> Study:
    """Run or resume a study. A cell that fails is reported, and does not stop the others.

    Args:
        recipe: The study's TOML file.
        out: The study's folder, which is new, empty or that of an earlier study.
        workers: The number of local processes. With 1, the jobs run in this process.
        scheduler: The address of a Dask scheduler to use instead, or None.
        dataset: It takes the place of the recipe's key `dataset`, unless it is None.

    Raises:
        InputError: The recipe or the choice of workers is invalid, or `out` holds something else, is held by
            another process, or cannot be written.
    """
    if workers < 1 or (scheduler and workers > 1):
        raise InputError("give --workers of 1 or more, or --scheduler, which uses all of its cluster's")
    settings = read_settings(recipe)
    if isinstance(dataset, str | os.PathLike):
        settings["dataset"], dataset = str(Path(dataset).resolve()), None
    elif dataset is not None:
        settings.pop("dataset", None)
    design = design_of(settings, recipe)
    # A path is in use if it is a file, or a folder that is not empty.
    if is_in_use(out) and not read_if_present(out / STUDY_FILE):
        raise InputError("is in use, and not by a study; give another --out", out)

    parts = [part for cell in design.cells for part in cell.parts]
    with locked(out), side_effects_ignored(parts):
        if not (out / STUDY_FILE).exists():
            _write_study_file([], out)
        try:
            if dataset is not None:
                folder = stored_instances(_only_problem(design, recipe), dataset, out)
                design = design_of({**settings, "dataset": str(folder)}, recipe)
            design = with_released_results(with_test_files_held_out(design, out), out)
        except InterruptedError:
            warn("the study was interrupted before it began")
            return Study(out, [], {}, interrupted=True)
        _write_study_file(design.cells, out)

        jobs = list(_remaining_jobs(design, out))
        note(f"{len(design.cells)} cells, of which {sum(job.cell is not None for job in jobs)} are to do")
        failures = _run_jobs(jobs, out, workers, scheduler)
        interrupted = stop_requested() and any(_remaining_jobs(design, out))
        if interrupted:
            warn("the study was interrupted; its finished cells are kept, and running it again does the rest")
        rows = write_report(design.title, load_results(design, out), failures, interrupted, out)
    return Study(out, rows, failures, interrupted)


def _write_study_file(cells: list[Cell], out: Path) -> None:
    content = {"format": FORMAT_VERSION, "cells": [cell.name for cell in cells]}
    write_atomic(out / STUDY_FILE, json.dumps(content, indent=1))


def _only_problem(design: StudyDesign, source: Path) -> str:
    """Return the problem that a list of instances is for."""
    problems = {recipe.problem for recipe in design.recipes}
    if len(problems) > 1 or any(recipe.dataset for recipe in design.recipes):
        cause = "a list of instances needs a study of one problem, with no dataset in [grid] or [for]"
        raise InputError(cause, source, "dataset")
    return problems.pop()


def _remaining_jobs(design: StudyDesign, out: Path) -> Iterator[StudyJob]:
    """Yield the jobs for what `out` lacks. A cell that is trained only gets the tests that it has not had."""
    for test_set in design.test_sets:
        if not read_if_present(out / results_file(test_set, cell=None)):
            yield StudyJob(cell=None, test_sets=[test_set])

    # Variants that come to the same settings have the same name, and are trained once.
    for cell in {cell.name: cell for cell in design.cells}.values():
        test_sets = [test_set for run in cell.runs for test_set in run.test_sets]
        if not is_trained(cell, out):
            yield StudyJob(cell, test_sets)
            continue
        untested = [
            test_set for test_set in test_sets if not read_if_present(out / results_file(test_set, cell))
        ]
        if untested:
            model_files = [f"{run_folder(cell, recipe.problem)}/{SHIPPED}" for recipe in cell.recipes]
            models = {name: (out / name).read_bytes() for name in model_files if (out / name).exists()}
            yield StudyJob(cell, untested, models)


def _run_jobs(jobs: list[StudyJob], out: Path, workers: int, scheduler: str | None) -> dict[str, str]:
    """Run the jobs, and store the files of each as it ends. Return the causes of failures by job name."""
    if scheduler and jobs:
        # A worker on another machine needs copies of the job's input files.
        finished_jobs = on_dask(operator.call, (job.with_inputs() for job in jobs), scheduler)
    elif workers > 1:
        finished_jobs = in_processes(operator.call, jobs, workers)
    else:
        finished_jobs = serially(operator.call, jobs)

    failures = {}
    # Closing the generator stops the workers if this loop raises an error.
    with contextlib.closing(finished_jobs), progress_notes(len(jobs), "jobs done") as count_one:
        for count, (job, output) in enumerate(finished_jobs, 1):
            files, errors = ({}, [output.cause]) if isinstance(output, WorkerFailure) else output
            _store_files(job.cell, files, out)
            if errors and stop_requested():
                continue  # The job has not failed, but was cut short.
            if errors:
                failures[job.name] = "; ".join(errors)
                warn(f"{job.name} failed: {failures[job.name]}")
            count_one()
            note(f"{count} of {len(jobs)}: {job.name}")
    return dict(sorted(failures.items()))


def _store_files(cell: Cell | None, files: Files, out: Path) -> None:
    """Write a job's files. The recipes come from here, since a worker's may name its temporary paths."""
    if cell and files:
        for recipe in cell.recipes:
            recipe_file = out / run_folder(cell, recipe.problem) / RECIPE
            write_recipe(recipe_file, recipe.model_dump(exclude_none=True))
    for name, content in files.items():
        write_atomic(out / name, content)
