"""Read the table of a running workflow's started tasks, and refuse progress that cannot have happened.

    id,vm,start,end
    fetch,paris-1,0,15m
    align,paris-1,2023-03-08T06:15:00Z,

A time is seconds or a duration from the cluster's start, or a date and time. A task without an end is still
running. A schedule file that was cut down to the started tasks is such a table too, also as JSON.

A `Progress` has each task's `vm` (-1 if it has not started), `start_s` and `end_s` (NaN if there is none).
`table.quantities` gives a column in seconds, with None for a blank cell.
"""

import contextlib
import heapq
import math
from collections import defaultdict
from collections.abc import Iterator, Mapping
from dataclasses import replace
from datetime import UTC, datetime, tzinfo
from pathlib import Path
from typing import Any

import numpy as np

from graphsched.core.errors import InputError, note, unknown, warn
from graphsched.core.settings import FileFields
from graphsched.io.documents import looks_like_json
from graphsched.io.numerals import clean_numeral
from graphsched.io.solution_tables import parse_json_solution
from graphsched.io.tables import (
    Table,
    has_columns,
    header_key,
    naming_unread_columns,
    parse_table,
    restore_names,
)
from graphsched.io.text import NumberCell, read_text
from graphsched.io.times import is_stamp, parse_stamp, parse_zone, zone_named_in
from graphsched.io.units import SECONDS, with_units
from graphsched.problems.workflow.formats.solutions import FORMAT
from graphsched.problems.workflow.instance import Cluster, Instance, Progress
from graphsched.problems.workflow.labels import warn_of_edited_labels
from graphsched.problems.workflow.solution import Label, Placement

_ID_HEADERS = ("id", "task", "taskid", "jobid", "job", "name")
_START_HEADERS = with_units(("start", "started", "starttime", "startedat"), SECONDS)
_END_HEADERS = with_units(("end", "ended", "endtime", "endedat", "finish", "finished", "finishedat"), SECONDS)
_COST_HEADERS = ("energyj", "carbong")
"""The columns that mark a table as one of our schedules."""

Contradiction = tuple[int, str]
"""A task, and what is impossible about it."""


class _JsonRow(FileFields):
    id: str
    vm: str
    start: float | str | None = None
    end: float | str | None = None
    energy_j: float | None = None


class _JsonFile(FileFields):
    tasks: list[_JsonRow]


def is_later(time_s: Any, other_s: float) -> Any:
    """Return whether a time, or each of an array, is after another by more than a saved table's rounding."""
    return time_s > other_s + 2e-6 + 1e-9 * abs(other_s)


def seconds_from_start(moment: datetime, cluster: Cluster) -> float:
    """Return the second of the schedule at which a date and time lies.

    Raises:
        ValueError: The cluster has no start, or starts later.
    """
    if cluster.start is None:
        raise ValueError("is a date and time, so the cluster needs a start; set start, or give --start")
    if moment < cluster.start:
        raise ValueError(f"{moment.isoformat()} is before the start, {cluster.start.isoformat()}")
    return moment.timestamp() - cluster.start.timestamp()


@naming_unread_columns()
def read_progress(path: Path, instance: Instance, now_s: float) -> Progress:
    """Read which of an instance's tasks have started by `now_s`.

    Raises:
        InputError: A cell cannot be read, or a row contradicts the DAG, the cluster or `now_s`.
    """
    table = _parse(path)
    id_column, vm_column = table.find(_ID_HEADERS) or 0, table.find(["vm"]) or 0
    ids = restore_names(table.texts(id_column), instance.task_index, "task", once=True)
    vms = restore_names(table.texts(vm_column), instance.vm_index, "VM")
    starts_s = _read_times_s(table, _START_HEADERS, instance.cluster, now_s)
    ends_s = _read_times_s(table, _END_HEADERS, instance.cluster, now_s)
    table.skip(_COST_HEADERS)
    rows = list(map(Placement, ids, vms, starts_s, ends_s))
    warn_of_edited_labels(instance, rows, _read_labels(table))

    progress = Progress.nothing_started(len(instance.workflow.ids), now_s)
    places: dict[int, str] = {}
    for row, (task_id, vm, start_s, end_s, *_) in enumerate(rows):
        if task_id not in instance.task_index:
            raise table.error(row, id_column, unknown("task", task_id, instance.task_index))
        if (task := instance.task_index[task_id]) in places:
            raise table.error(row, id_column, f"task '{task_id}' is in {places[task]} too")
        places[task] = table.place(row)
        if math.isnan(start_s) and math.isnan(end_s):
            continue
        if vm not in instance.vm_index:
            raise table.error(row, vm_column, unknown("VM", vm, instance.vm_index))
        progress.vm[task], progress.start_s[task], progress.end_s[task] = (
            instance.vm_index[vm],
            start_s,
            end_s,
        )
    if table.find(_COST_HEADERS) is not None:
        _clear_planned_ends(instance, progress, path)
    require_possible(instance, progress, path, places)
    return progress


def _parse(path: Path) -> Table:
    text = read_text(path)
    if not looks_like_json(text):
        is_header = has_columns(_ID_HEADERS, ["vm"], _START_HEADERS)
        return parse_table(text, path, is_header, "the columns id, vm and start", True, least_columns=3)
    records = parse_json_solution(text, path, _JsonFile, FORMAT).tasks
    is_schedule = any(record.energy_j is not None for record in records)
    header = [name for name in _JsonRow.model_fields if is_schedule or name != "energy_j"]
    values = ([getattr(record, name) for name in header] for record in records)
    rows = [[NumberCell(cell) if isinstance(cell, float) else cell or "" for cell in row] for row in values]
    return Table(path, header, rows, list(range(1, len(rows) + 1)), line_label="record")


def _read_labels(table: Table) -> list[Label]:
    """Return the hosts and clock times that only repeat other columns, as in a schedule's file."""
    columns = [table.find([header_key(name)]) for name in Label._fields]
    cells = [
        [""] * len(table.rows) if column is None or column in table.usage.columns else table.texts(column)
        for column in columns
    ]
    return list(map(Label, *cells))


def _read_times_s(table: Table, headers: list[str], cluster: Cluster, now_s: float) -> list[float]:
    """Return a column of times in seconds from the start, with NaN for a blank cell or an absent column."""
    column = table.find_optional(headers)
    if column is None:
        return [math.nan] * len(table.rows)
    dated_s = {}
    counts_days = _counts_days([cells[column] for cells in table.rows if cells[column]], cluster, now_s)
    if counts_days:
        warn(f"{table.path}: '{table.header[column]}' is read as dates and times, not as seconds")
    for row, cells in enumerate(table.rows):
        if (counts_days or not _is_number(cells[column])) and is_stamp(cells[column]):
            try:
                zone = parse_zone(zone_named_in(table.header[column]) or "UTC")
                dated_s[row] = _stamp_s(cells[column], zone, cluster, now_s)
            except ValueError as error:
                raise table.error(row, column, str(error)) from None
    rows = [
        [*cells[:column], "", *cells[column + 1 :]] if row in dated_s else cells
        for row, cells in enumerate(table.rows)
    ]
    undated = replace(table, rows=rows)
    table.usage.columns.add(column)
    # Without numbers the header may name a time zone, which is no unit.
    numbers_s = undated.quantities(headers, SECONDS) if undated.has_data(column) else [None] * len(rows)
    return [dated_s.get(row, math.nan if value is None else value) for row, value in enumerate(numbers_s)]


def _is_number(cell: str) -> bool:
    return (
        isinstance(cell, NumberCell) or clean_numeral(cell).replace(",", ".").replace(".", "", 1).isdecimal()
    )


def _counts_days(cells: list[str], cluster: Cluster, now_s: float) -> bool:
    """Say whether the cells are numbers that, as day counts or Unix times, all lie within the run."""
    if not (cells and all(_is_number(cell) and is_stamp(cell) for cell in cells)):
        return False
    try:
        return all(_stamp_s(cell, UTC, cluster, now_s) <= now_s for cell in cells)
    except ValueError:
        return False


def _stamp_s(text: str, zone: tzinfo, cluster: Cluster, now_s: float) -> float:
    """Return a date and time in seconds. Of day-first and month-first, the one within the run is meant."""
    moments = set()
    for day_first in (True, False):
        with contextlib.suppress(ValueError):
            moment = parse_stamp(text, day_first)
            moments.add(moment if moment.tzinfo else moment.replace(tzinfo=zone).astimezone(UTC))
    since_start = sorted(moment for moment in moments if not cluster.start or moment >= cluster.start)
    earliest_s, *later_s = (seconds_from_start(moment, cluster) for moment in since_start or moments)
    if later_s and later_s[0] <= now_s:
        raise ValueError(f"'{text}' may be day-first or month-first; write it as in 2023-03-08T06:00:00Z")
    return earliest_s


def _estimate_s(instance: Instance, task: int, vm: int) -> float:
    workflow = instance.workflow
    if workflow.duration_s is None:
        return workflow.work_mi[task] / instance.cluster.vms[vm].mips
    return workflow.duration_s[task, vm]


def _clear_planned_ends(instance: Instance, progress: Progress, path: Path) -> None:
    """In a cut-down schedule, a running task still has the end that was planned for it."""
    running = 0
    for task in np.flatnonzero(progress.vm >= 0).tolist():
        end_s = progress.end_s[task]
        planned_s = progress.start_s[task] + _estimate_s(instance, task, progress.vm[task])
        if is_later(end_s, progress.now_s) and math.isclose(end_s, planned_s, rel_tol=1e-8, abs_tol=1e-5):
            progress.end_s[task] = math.nan
            running += 1
    if running:
        note(f"{path}: {running} task(s) with a planned end after --now are taken to be running")


def require_possible(
    instance: Instance,
    progress: Progress,
    source: object = "progress",
    places: Mapping[int, str] | None = None,
) -> None:
    """Refuse progress that contradicts the DAG, the cluster or its own `now_s`.

    Runtimes and transfer times are only estimates, so no value of theirs is a contradiction.

    Args:
        instance: The workflow and the cluster.
        progress: The tasks that have started.
        source: What an error calls the progress.
        places: Where in that source each task stands.

    Raises:
        InputError: It names the first contradiction.
    """
    ids = instance.workflow.ids
    for name in ("vm", "start_s", "end_s"):
        if not isinstance(array := getattr(progress, name), np.ndarray) or array.shape != (len(ids),):
            raise InputError(f"must be an array with an entry for each of the {len(ids)} tasks", source, name)
    if progress.vm.dtype.kind != "i" or progress.vm.max() >= len(instance.cluster.vms):
        raise InputError(f"must hold indices of the {len(instance.cluster.vms)} VMs, or -1", source, "vm")
    if not 0 <= progress.now_s < math.inf:
        raise InputError(f"must be finite and 0 or more (got {progress.now_s})", source, "now_s")
    for find in (_wrong_tasks, _wrong_edges, _overbookings):
        for task, cause in find(instance, progress):
            raise InputError(f"task '{ids[task]}' {cause}", source, (places or {}).get(task))


def _wrong_tasks(instance: Instance, progress: Progress) -> Iterator[Contradiction]:
    workflow, after_now = instance.workflow, f"after --now, which is {progress.now_s:.12g} s"
    rows = zip(progress.vm.tolist(), progress.start_s.tolist(), progress.end_s.tolist(), strict=True)
    for task, (vm_index, start_s, end_s) in enumerate(rows):
        if vm_index < 0:
            if not (math.isnan(start_s) and math.isnan(end_s)):
                yield task, "has a start or an end, but no VM"
            continue
        vm = instance.cluster.vms[vm_index]
        if math.isnan(start_s):
            yield task, "has no start"
        if is_later(arrival_s := workflow.arrival_s[task], start_s):
            yield task, f"starts at {start_s:.12g} s, but arrives at {arrival_s:.12g} s"
        if is_later(start_s, progress.now_s):
            yield task, f"starts at {start_s:.12g} s, {after_now}; list only tasks that have started"
        if is_later(start_s, end_s):
            yield task, f"ends at {end_s:.12g} s, before its start at {start_s:.12g} s"
        if is_later(end_s, progress.now_s):
            yield task, f"ends at {end_s:.12g} s, {after_now}; leave the end of a running task empty"
        if (cores := instance.task_cores[task]) > instance.vm_cores[vm_index]:
            yield task, f"needs {cores} cores, but '{vm.name}' has {instance.vm_cores[vm_index]}"
        if (memory_mb := workflow.memory_mb[task]) > vm.memory_mb:
            yield task, f"needs {memory_mb:g} MB, but '{vm.name}' has {vm.memory_mb:g}"


def _wrong_edges(instance: Instance, progress: Progress) -> Iterator[Contradiction]:
    edges = instance.workflow.edges
    for parent, child in edges[progress.vm[edges[:, 1]] >= 0].tolist():
        start_s, parent_end_s = progress.start_s[child], progress.end_s[parent]
        started = f"starts at {start_s:.12g} s, but its parent '{instance.workflow.ids[parent]}'"
        if math.isnan(parent_end_s):
            yield child, f"{started} has not {'started' if progress.vm[parent] < 0 else 'ended'}"
        if is_later(parent_end_s, start_s):
            yield child, f"{started} ends at {parent_end_s:.12g} s"


def _overbookings(instance: Instance, progress: Progress) -> Iterator[Contradiction]:
    """Find the tasks that started on a VM without room. One that took no time occupied nothing."""
    workflow, started = instance.workflow, np.flatnonzero(progress.vm >= 0)
    running_by_vm: dict[int, list[tuple[float, int]]] = defaultdict(list)  # Heaps, by the end.
    for task in started[np.argsort(progress.start_s[started], kind="stable")].tolist():
        vm_index, start_s, end_s = progress.vm[task], progress.start_s[task], progress.end_s[task]
        if math.isnan(end_s):
            end_s = max(start_s + _estimate_s(instance, task, vm_index), progress.now_s)
        if not is_later(end_s, start_s):
            continue
        vm, running = instance.cluster.vms[vm_index], running_by_vm[vm_index]
        while running and not is_later(running[0][0], start_s):
            heapq.heappop(running)
        together = [task, *(other for _, other in running)]
        heapq.heappush(running, (end_s, task))
        cores, memory_mb = instance.task_cores[together].sum(), workflow.memory_mb[together].sum()
        if cores > instance.vm_cores[vm_index] or memory_mb > vm.memory_mb * (1 + 1e-9):
            if not instance.cluster.has_cores:
                cause = "a VM without cores runs one task at a time"
            elif cores > instance.vm_cores[vm_index]:
                cause = f"that takes {cores} cores, and it has {instance.vm_cores[vm_index]}"
            else:
                cause = f"that takes {memory_mb:g} MB, and it has {vm.memory_mb:g}"
            others = f" and {len(together) - 2} more" if len(together) > 2 else ""
            beside = f"beside '{workflow.ids[together[1]]}'{others}"
            yield task, f"starts on '{vm.name}' at {start_s:.12g} s, {beside}; {cause}"
