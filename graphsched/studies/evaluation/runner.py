"""Run every entry of an evaluation on every instance, and turn the checked results into rows.

An `Entry` is a method with its settings and its `name` in tables. A `Case` is one instance, with its `source`
(name, folder and file), its `size`, and perhaps its `best_known` objective and a `lower_bound`. A *run* is
one entry on one instance.
"""

import contextlib
import math
import time
import warnings
from collections.abc import Callable, Mapping, Sequence
from pathlib import Path
from typing import Any, NamedTuple

from graphsched.core.errors import InputWarning, note, warn
from graphsched.core.registry.problems import get_problem
from graphsched.core.stopping.signals import stop_on_signals, stop_requested
from graphsched.methods.result import Result
from graphsched.methods.solver import Solver
from graphsched.processes.jobs import WorkerFailure, described, in_processes, serially
from graphsched.processes.progress import progress_notes
from graphsched.studies.evaluation.entries import Entry
from graphsched.studies.evaluation.folder import write_evaluation
from graphsched.studies.evaluation.inputs import Case, Source
from graphsched.studies.evaluation.outcome import Evaluation, Row, means_by_method

Read = Callable[..., Any]
"""Reads an instance from its source. Keywords are options, besides those that all entries have."""

_SAVE_EVERY_S = 10.0
"""The folder is also written while the runs go on, so that a killed evaluation keeps most of its rows."""


class _Run(NamedTuple):
    case_index: int
    entry_index: int
    instance: Any


class _Measurement(NamedTuple):
    """What a run gave. Unlike a `Result`, it is small enough to send between processes."""

    status: str
    """One of solved, infeasible and failed."""
    cause: str = ""
    """The first violation, or the error."""
    feasible: bool = False
    objective: float | None = None
    seconds: float | None = None
    metrics: Mapping[str, float] = {}
    warnings: Sequence[str] = ()


class _Measurer:
    """Makes runs. It keeps each entry's solver, so a process loads a model only once."""

    def __init__(self, problem: str, entries: Sequence[Entry]) -> None:
        self._problem, self._entries = problem, entries
        self._solvers: dict[str, Solver] = {}

    def __call__(self, run: _Run) -> _Measurement | None:
        """Return None if a signal came, since the answer is then not what the method can do."""
        entry = self._entries[run.entry_index]
        with stop_on_signals(), warnings.catch_warnings(record=True) as caught:
            warnings.simplefilter("always", InputWarning)
            try:
                if entry.name not in self._solvers:
                    self._solvers[entry.name] = entry.solver(get_problem(self._problem))
                measurement = _measured(self._solvers[entry.name](run.instance, entry.method))
            except Exception as error:
                measurement = _Measurement("failed", described(error))
            if stop_requested():
                return None
        messages = (str(each.message) for each in caught if issubclass(each.category, InputWarning))
        return measurement._replace(warnings=list(dict.fromkeys(messages)))


def _measured(result: Result) -> _Measurement:
    has_objective = result.objective is not None and math.isfinite(result.objective)
    # A game's baseline does not claim an equilibrium, and its objective says how far from one it is.
    is_solved = has_objective and (result.feasible or not result.claims_feasible)
    return _Measurement(
        status="solved" if is_solved else "infeasible",
        cause=next(iter(result.violations), "" if has_objective else "the objective is not finite"),
        feasible=result.feasible,
        objective=float(result.objective or 0) if has_objective else None,
        seconds=result.seconds,
        metrics={name: value for name, value in result.metrics.items() if isinstance(value, int | float)},
    )


def read_cases(problem: str, sources: Sequence[Source], read: Read) -> list[Case]:
    """Read all instances, so that a bad file fails before any is solved. A signal ends it early."""
    cases = []
    with progress_notes(len(sources), "instances read") as count_one:
        for source in sources:
            instance = read(source.value)
            summary = get_problem(problem).inspect(instance)
            counts = {name: value for name, value in summary.items() if type(value) is int}
            cases.append(Case(source, instance, counts))
            count_one()
            if stop_requested():
                break
    return cases


def run_evaluation(
    problem: str, cases: Sequence[Case], entries: Sequence[Entry], read: Read, workers: int, out: Path | None
) -> Evaluation:
    """Make all runs, or those that end before a signal. A run that fails does not stop the others.

    Args:
        problem: The problem's name.
        cases: The instances.
        entries: The methods.
        read: Reads an instance again for an entry that has options of its own.
        workers: The number of local processes. With 1, the runs are made in this process.
        out: The folder to write to, or None.
    """
    # Instance by instance, so that an evaluation that is stopped has comparable rows of every method.
    runs = [
        _Run(
            case_index,
            entry_index,
            read(case.source.value, **entry.options) if entry.options else case.instance,
        )
        for case_index, case in enumerate(cases)
        for entry_index, entry in enumerate(entries)
    ]
    row_by_run: dict[tuple[int, int], Row] = {}

    def results_so_far() -> Evaluation:
        rows = [row_by_run[indices] for indices in sorted(row_by_run)]
        means = means_by_method([entry.name for entry in entries], cases, rows)
        evaluation = Evaluation(problem, means, rows, interrupted=len(rows) < len(runs))
        if out and rows:
            write_evaluation(evaluation, out)
        return evaluation

    note(f"running {len(entries)} method(s) on {len(cases)} instance(s)")
    measure = _Measurer(problem, entries)
    finished_runs = in_processes(measure, runs, workers) if workers > 1 else serially(measure, runs)
    told: set[tuple[str, str]] = set()
    saved_s = time.perf_counter()
    with contextlib.closing(finished_runs), progress_notes(len(runs), "runs done") as count_one:
        for run, output in finished_runs:
            if output is None:
                continue
            measurement = (
                _Measurement("failed", output.cause) if isinstance(output, WorkerFailure) else output
            )
            case, entry = cases[run.case_index], entries[run.entry_index]
            row_by_run[run.case_index, run.entry_index] = _row(case, entry, measurement)
            _warn_of(case, entry, measurement, told)
            count_one()
            if out and time.perf_counter() - saved_s > _SAVE_EVERY_S:
                results_so_far()
                saved_s = time.perf_counter()

    evaluation = results_so_far()
    if evaluation.interrupted:
        warn(f"the evaluation was interrupted after {len(row_by_run)} of {len(runs)} runs")
    for name, means in evaluation.methods.items():
        if means["infeasible"] or means["failed"]:
            counts = f"{means['infeasible']} infeasible and {means['failed']} failed of {means['instances']}"
            warn(f"{name} has no mean of all instances: {counts}")
    return evaluation


def _row(case: Case, entry: Entry, measurement: _Measurement) -> Row:
    objective = measurement.objective
    has_gap = measurement.status == "solved"
    row = {
        "instance": case.source.name,
        "folder": case.source.folder,
        "size": case.size,
        "method": entry.name,
        "status": measurement.status,
        "feasible": measurement.feasible,
        "objective": objective,
        "best_known": case.best_known,
        "gap": objective / case.best_known - 1
        if has_gap and objective is not None and case.best_known
        else None,
        "seconds": measurement.seconds,
        "file": str(case.source.file or ""),
        "message": "; ".join(filter(None, [measurement.cause, *measurement.warnings])),
    }
    return row | {name: value for name, value in measurement.metrics.items() if name not in row}


def _warn_of(case: Case, entry: Entry, measurement: _Measurement, told: set[tuple[str, str]]) -> None:
    """Warn of what is amiss with a run. `told` keeps a method from repeating itself for each instance."""
    message_by_kind = {message: message for message in measurement.warnings}
    objective, bound = measurement.objective, case.lower_bound
    if measurement.status != "solved":
        message_by_kind[measurement.status] = f"{measurement.status}: {measurement.cause}"
    elif objective is not None and bound is not None and objective < bound:
        message_by_kind[case.source.name] = (
            f"{objective:g} is below the table's lower bound of {bound:g}; is it the same instance?"
        )
    for kind, message in message_by_kind.items():
        if (entry.name, kind) not in told:
            told.add((entry.name, kind))
            warn(f"{entry.name} on {case.source.name}: {message}")
