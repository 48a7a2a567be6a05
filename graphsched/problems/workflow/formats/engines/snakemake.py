"""Make a workflow of Snakemake's job graph, which has no figures, and of the runtimes that go with it.

A `Job` has a task `id` and a `rule`. An `Estimate` is a row of a table or of a benchmark file. It has
`figures`, and a `target` with the rule and the jobs that they are for, and how specific to them they are.
A `DagBuilder` collects tasks and edges by id, checks them, and later builds the `Workflow`.
"""

import os
from collections import defaultdict
from collections.abc import Sequence
from pathlib import Path
from statistics import fmean

from graphsched.core.errors import InputError, nearest, note, warn
from graphsched.io.tables import naming_unread_columns
from graphsched.io.text import read_text
from graphsched.problems.workflow.formats.dag import DagBuilder
from graphsched.problems.workflow.formats.engines.snakemake_benchmarks import (
    find_benchmarks,
    looks_like_benchmark,
    read_benchmarks,
)
from graphsched.problems.workflow.formats.engines.snakemake_jobs import Job, read_job_graph
from graphsched.problems.workflow.formats.engines.snakemake_runtimes import (
    Estimate,
    Figures,
    JobIndex,
    read_runtime_table,
)

_TARGET_RULE = "all"
"""By convention, the rule that only lists the results, and so needs no runtime."""


@naming_unread_columns()
def read_snakemake(text: str, path: Path, runtimes_path: Path | None) -> DagBuilder:
    """Return a task for each job.

    Args:
        text: What `snakemake --dag` or `snakemake --d3dag` printed.
        path: Its file.
        runtimes_path: A table of runtimes, a folder of benchmark files, or None.

    Raises:
        InputError: A file cannot be read, or none of the runtimes is for a job of this graph.
    """
    jobs, edges = read_job_graph(text, path)
    if runtimes_path is None:
        warn(f"{path}: a Snakemake graph has no runtimes, so every job takes 0 s; give --runtimes")
        figures = {}
    else:
        estimates = _read_estimates(runtimes_path, JobIndex(jobs))
        figures = _figures_by_id(_jobs_to_run(jobs, path), estimates, runtimes_path)
    dag = DagBuilder(str(path))
    for job in jobs:
        runtime_s, cores, memory_mb, runtime_cv = figures.get(job.id, Figures())
        place = f"job {job.number}"
        dag.add_task(job.id, runtime_s or 0.0, place, memory_mb or 0.0, cores=cores, runtime_cv=runtime_cv)
    for parent, child in edges:
        dag.add_edge(parent, child, None)
    return dag


def _jobs_to_run(jobs: Sequence[Job], path: Path) -> Sequence[Job]:
    unfinished = [job for job in jobs if not job.is_finished]
    if not unfinished:  # As in a graph that is written after the run which measured the runtimes.
        note(f"{path}: every job is dashed, as finished, so the plan is for a new run of them all")
        return jobs
    if finished := len(jobs) - len(unfinished):
        warn(f"{path}: {finished} dashed job(s) have finished, and take no time; --forceall includes them")
    return unfinished


def _read_estimates(path: Path, index: JobIndex) -> list[Estimate]:
    if os.path.isdir(path):  # noqa: PTH112  Path.is_dir fails on too long a name.
        estimates = read_benchmarks(list(find_benchmarks(path)), path, index)
    elif looks_like_benchmark(text := read_text(path)):
        estimates = read_benchmarks([(path, text)], path, index)
    else:
        estimates = read_runtime_table(text, path, index)
        _warn_of_repeats(estimates, path)
    if strays := list(dict.fromkeys(each.name for each in estimates if not each.target.jobs)):
        similar = nearest(strays[0], index.by_rule) or next(iter(index.by_rule), "")
        cause = f"{len(strays)} name(s) fit no job, first '{strays[0]}'; the graph has rules like '{similar}'"
        if not any(estimate.target.rule for estimate in estimates):
            raise InputError(cause, path)
        warn(f"{path}: {cause}")
    return estimates


def _warn_of_repeats(estimates: Sequence[Estimate], path: Path) -> None:
    runtimes_s = defaultdict(set)
    for figures, target, name in estimates:
        if target.jobs and figures.runtime_s is not None:
            runtimes_s[name].add(figures.runtime_s)
    if repeated := [name for name, found in runtimes_s.items() if len(found) > 1]:
        warn(
            f"{path}: {len(repeated)} name(s) have several runtimes, first '{repeated[0]}'; the mean is taken"
        )


def _figures_by_id(jobs: Sequence[Job], estimates: Sequence[Estimate], source: Path) -> dict[str, Figures]:
    """Return each job's figures. One that no row gives it comes from all the rows of its rule."""
    by_id, by_rule = defaultdict(list), defaultdict(list)
    for estimate in estimates:
        by_rule[estimate.target.rule].append(estimate.figures)
        for job in estimate.target.jobs:
            by_id[job.id].append(estimate)
    typical = {rule: _combined(rows) for rule, rows in by_rule.items()}
    figures, borrowing, untimed = {}, [], []
    for job in jobs:
        own = _most_specific(by_id[job.id])
        of_rule = typical.get(job.rule, Figures())
        if own.runtime_s is None and of_rule.runtime_s is not None:
            borrowing.append(job)
            own = _filled(own, of_rule)
        elif own.runtime_s is None and job.rule != _TARGET_RULE:
            untimed.append(job)
        figures[job.id] = own
    if borrowing:
        warn(
            f"{source}: {len(borrowing)} job(s) have no runtime of their own, first '{borrowing[0].id}'; "
            "each gets the mean of its rule"
        )
    if untimed:
        rules = ", ".join(f"'{rule}'" for rule in dict.fromkeys(job.rule for job in untimed))
        warn(f"{source}: has no runtime for the {len(untimed)} job(s) of {rules}; each is read as 0 s")
    return figures


def _most_specific(estimates: Sequence[Estimate]) -> Figures:
    """Take each figure from the most specific of a job's rows that state it."""
    levels = defaultdict(list)
    for estimate in estimates:
        levels[estimate.target.specificity].append(estimate.figures)
    figures = Figures()
    for specificity in sorted(levels, reverse=True):
        figures = _filled(figures, _combined(levels[specificity]))
    return figures


def _filled(figures: Figures, defaults: Figures) -> Figures:
    return Figures._make(
        default if own is None else own for own, default in zip(figures, defaults, strict=True)
    )


def _combined(rows: Sequence[Figures]) -> Figures:
    """Return the mean runtime of several rows, and the largest of each other figure."""
    runtimes_s, *others = (
        [value for value in column if value is not None] for column in zip(*rows, strict=True)
    )
    return Figures(fmean(runtimes_s) if runtimes_s else None, *(max(each, default=None) for each in others))
