"""The instance as it came true: with the actual carbon curves, and the runtimes of a second trace.

Work is in millions of instructions (MI). A runtime becomes work at the speed `reference_mips`, and all work
is multiplied by the `work_scale` that the workflow itself was read with.
"""

import os
from dataclasses import replace
from pathlib import Path

import numpy as np

from graphsched.core.errors import InputError, unknown, warn
from graphsched.io.documents import looks_like_json
from graphsched.io.tables import (
    NoHeaderError,
    Table,
    has_columns,
    naming_unread_columns,
    parse_table,
    restore_names,
)
from graphsched.io.text import read_text
from graphsched.io.units import SECONDS, with_units
from graphsched.problems.workflow.formats import instances
from graphsched.problems.workflow.formats.cluster import DEFAULT_REFERENCE_MIPS
from graphsched.problems.workflow.formats.dag import DagBuilder
from graphsched.problems.workflow.formats.engines.dot import looks_like_dot
from graphsched.problems.workflow.formats.engines.nextflow_trace import parse_trace, read_traced_tasks
from graphsched.problems.workflow.formats.engines.snakemake_jobs import looks_like_d3dag
from graphsched.problems.workflow.formats.task_table import ID_HEADERS, RUNTIME_HEADERS, parent_columns
from graphsched.problems.workflow.instance import Instance, Workflow
from graphsched.problems.workflow.options import Options

_RUNTIME_HEADERS = ("actualruntime", "actual", *RUNTIME_HEADERS)


def with_actual_curves(instance: Instance) -> Instance:
    """Return the instance in which every forecast is replaced by the intensity that came true."""
    cluster = instance.cluster
    if not any(host.actual_curve for host in cluster.hosts):
        return instance
    hosts = (
        replace(host, curve=host.actual_curve or host.curve, actual_curve=None) for host in cluster.hosts
    )
    return replace(instance, cluster=replace(cluster, hosts=tuple(hosts)))


def with_actual_runtimes(instance: Instance, path: Path) -> Instance:
    """Return the instance in which the tasks of a file take the runtimes stated there, without noise.

    Args:
        instance: The instance with the estimates.
        path: A workflow in any format, or a table with the columns id and runtime.

    Raises:
        InputError: The file cannot be read, or has a task that the workflow lacks.
    """
    estimated, second = instance.workflow, _read_trace(instance, path)
    ids = restore_names(second.ids, instance.task_index, "task", once=True)
    for task_id, work_mi in zip(ids, second.work_mi, strict=True):
        if task_id not in instance.task_index and work_mi > 0:
            raise InputError(unknown("task", task_id, instance.task_index), path)
    rows = [row for row, task_id in enumerate(ids) if task_id in instance.task_index]
    tasks = [instance.task_index[ids[row]] for row in rows]
    is_listed = np.isin(np.arange(len(estimated.ids)), tasks)
    if len(missing := np.flatnonzero(~is_listed & (estimated.work_mi > 0))):
        first = estimated.ids[missing[0]]
        warn(f"{path}: lacks {len(missing)} task(s), first '{first}'; their estimates are used")

    work_mi, duration_s = estimated.work_mi.copy(), None
    work_mi[tasks] = second.work_mi[rows] * estimated.work_scale
    if estimated.duration_s is not None:
        duration_s = estimated.duration_s.copy()
        duration_s[tasks] = _durations_s(instance, second, path)[rows] * estimated.work_scale
    runtime_cv = np.where(is_listed, 0.0, np.nan if estimated.runtime_cv is None else estimated.runtime_cv)
    actual = replace(estimated, work_mi=work_mi, duration_s=duration_s, runtime_cv=runtime_cv)
    return replace(instance, workflow=actual)


def _durations_s(instance: Instance, second: Workflow, path: Path) -> np.ndarray:
    """Return the actual durations for a workflow that states one for each task and VM."""
    if second.duration_s is None or second.duration_s.shape[1] != len(instance.cluster.vms):
        raise InputError("needs a duration for each task and VM, as the workflow has", path)
    return second.duration_s


@naming_unread_columns()
def _read_trace(instance: Instance, path: Path) -> Workflow:
    """Return a workflow with the file's ids and work. Its edges and other figures do not count."""
    text = "" if os.path.isdir(path) else read_text(path)  # noqa: PTH112  Path.is_dir fails on too long a name.
    runtimes: Workflow | DagBuilder | None = _read_table(text, path, instance)
    if runtimes is None and _is_snakemake_graph(source := Path(instance.workflow.source)):
        runtimes = instances.read_tasks(source, Options(runtimes=path))
    elif runtimes is None:
        runtimes = instances.read_tasks(path, Options())
    if isinstance(runtimes, Workflow):
        return runtimes
    if instance.cluster.reference_mips is None:
        warn(f"{path}: no cluster file states reference_mips, so it is taken as {DEFAULT_REFERENCE_MIPS:g}")
    return runtimes.build(instance.cluster.reference_mips or DEFAULT_REFERENCE_MIPS)


def _is_snakemake_graph(path: Path) -> bool:
    """Such a workflow takes its runtimes by rule or as benchmarks, and so its actual ones too."""
    return path.is_file() and (looks_like_dot(text := read_text(path)) or looks_like_d3dag(text))


def _read_table(text: str, path: Path, instance: Instance) -> DagBuilder | None:
    """Return the tasks of a table that states no edges, or None if the text is no such table."""
    if not text or looks_like_json(text):
        return None
    dag = DagBuilder(str(path))
    if trace := parse_trace(text, path):
        for task in read_traced_tasks(trace):
            dag.add_task(task.id, task.runtime_s, task.place)
        return dag
    try:
        table = parse_table(text, path, has_columns(ID_HEADERS, with_units(_RUNTIME_HEADERS, SECONDS)), "")
    except NoHeaderError:
        return None
    return None if parent_columns(table.header) else _add_rows(dag, table, instance)


def _add_rows(dag: DagBuilder, table: Table, instance: Instance) -> DagBuilder | None:
    id_column = table.find(ID_HEADERS) or 0  # The header has it; `or 0` is for the type checker.
    ids = restore_names(table.texts(id_column), instance.task_index, "task", once=True)
    runtimes_s = table.quantities(_RUNTIME_HEADERS, SECONDS, required=True)
    for row, (task_id, runtime_s) in enumerate(zip(ids, runtimes_s, strict=True)):
        if task_id not in instance.task_index:
            if _is_snakemake_graph(Path(instance.workflow.source)):  # It may name a rule, or a job's number.
                return None
            raise table.error(row, id_column, unknown("task", task_id, instance.task_index))
        dag.add_task(task_id, runtime_s, table.place(row))
    return dag
