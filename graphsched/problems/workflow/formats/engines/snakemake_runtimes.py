"""Read a table of what Snakemake's jobs need, with rows for single jobs or for whole rules.

    rule,sample,runtime,threads,mem_mb
    align,,20 min,8,16000
    align,a,55 min,,

A `Job` has a task `id`, the `number` that Snakemake gave it, its `rule` and its `wildcards` by name. A row is
for the job that it names by id or number, or for those of its rule that have its wildcards.

`table.find` gives the index of the first column that has one of some headers, or None. `table.quantities`
gives a column's numbers in the base unit, with None for a blank cell or an absent column.
"""

import math
import re
from collections import defaultdict
from collections.abc import Collection, Sequence
from pathlib import Path
from typing import NamedTuple

from graphsched.core.errors import InputError
from graphsched.io.tables import NULLS, Table, has_columns, header_key, parse_table, restore_names
from graphsched.io.units import MEGABYTES, SECONDS, with_units
from graphsched.problems.workflow.formats.engines.snakemake_jobs import Job, Wildcards
from graphsched.problems.workflow.formats.task_table import (
    ID_HEADERS,
    RUNTIME_HEADERS,
    read_cores,
    read_runtime_cv,
)

_RULE_HEADERS = ("rule", "rulename")
_BENCHMARK_HEADERS_UNUSED = (
    "hms maxvms maxuss maxpss ioin ioout meanload cputime params cpuusage resources inputsizemb"
)
_WILDCARD = re.compile(r"""(?x) (?P<name>\w+) ['"]? \s*[=:]\s*
    (?: (?P<quote>['"]) (?P<quoted>.*?) (?P=quote) | (?P<plain>.*?) (?= \s*[,;:\s]\s*\w+\s*[=:] | \s*$ ) )""")
"""One wildcard of a cell such as `{'sample': 'a', 'lane': '1'}` or `sample=a, lane=1`."""

FOR_RULE, FOR_JOB = (0.0, 0.0), (math.inf, 0.0)
"""The least and the greatest `Target.specificity`."""


class Figures(NamedTuple):
    """What a job needs. A figure that is not stated is None."""

    runtime_s: float | None = None
    cores: float | None = None
    memory_mb: float | None = None
    runtime_cv: float | None = None


class Target(NamedTuple):
    """Whom a row or a benchmark file is for."""

    rule: str | None
    """None if the graph has no such rule."""
    jobs: Sequence[Job]
    """It is empty if the graph has no such job."""
    specificity: tuple[float, float]
    """The number of wildcards that single out the jobs, and a tie-break. The most specific figures count."""


class Estimate(NamedTuple):
    """One row of a table or of a benchmark file."""

    figures: Figures
    target: Target
    name: str
    """What it says that it is for, for messages."""


class JobIndex:
    """Looks up the jobs of a graph."""

    def __init__(self, jobs: Sequence[Job]) -> None:
        self.by_name = {job.number: job for job in jobs} | {job.id: job for job in jobs}
        self.by_rule: dict[str, list[Job]] = defaultdict(list)
        self.by_wildcard: dict[str, dict[str, dict[str, list[Job]]]] = defaultdict(dict)
        """By rule, wildcard and value."""
        self.wildcard_values: dict[str, set[str]] = defaultdict(set)
        for job in jobs:
            self.by_rule[job.rule].append(job)
            for name, value in job.wildcards.items():
                self.by_wildcard[job.rule].setdefault(name, {}).setdefault(value, []).append(job)
                self.wildcard_values[name].add(value)

    def target(self, name: str, rule: str, wildcards: Wildcards) -> Target:
        """Return whom a row is for, from its job's id or number, its rule and its wildcards, if any."""
        job = self.by_name.get(name)
        if name in self.by_rule and not rule:
            name, rule, job = "", name, None
        elif not (job or rule) and (label := re.fullmatch(r"(?s)(\w+)(?:\\n|\W)(.*)", name)):
            rule, wildcards = label[1], _parse_wildcards(label[2].replace("\\n", ",").rstrip(")]"))
        rule = rule or (job.rule if job else "")
        if rule not in self.by_rule:
            return Target(None, (), FOR_RULE)
        # Wildcards come before a number, which may be that of another run.
        if known := {key: value for key, value in wildcards.items() if key in self.by_wildcard[rule]}:
            fewest = min(
                (self.by_wildcard[rule][key].get(value, []) for key, value in known.items()), key=len
            )
            jobs = [each for each in fewest if known.items() <= each.wildcards.items()]
            return Target(rule, jobs, (len(known), 0.0))
        if job and job.rule == rule:
            return Target(rule, [job], FOR_JOB)
        is_for_rule = name in ("", rule) or len(self.by_rule[rule]) == 1
        return Target(rule, self.by_rule[rule] if is_for_rule else (), FOR_RULE)


def read_runtime_table(text: str, path: Path, index: JobIndex) -> list[Estimate]:
    """Return the rows of the table in `text`, the content of the file at `path`.

    Raises:
        InputError: A required column is missing, or a cell cannot be read.
    """
    is_header = has_columns((*ID_HEADERS, *_RULE_HEADERS), [*with_units(RUNTIME_HEADERS, SECONDS), "s"])
    return read_estimates(parse_table(text, path, is_header, "the columns rule (or job) and runtime"), index)


def names_its_jobs(table: Table) -> bool:
    """Say whether a table has a column for the job or the rule."""
    return table.find((*ID_HEADERS, *_RULE_HEADERS)) is not None


def read_estimates(table: Table, index: JobIndex) -> list[Estimate]:
    """Return the rows of a table that names its jobs."""
    names = _names(table, table.find(ID_HEADERS), index.by_name.keys() | index.by_rule.keys())
    rules = _names(table, table.find(_RULE_HEADERS), index.by_rule)
    listed = _names(table, table.find(["wildcards"]), ())
    figures = read_figures(table)
    wildcard_columns = {
        name: _names(table, column, values)
        for column, header in enumerate(table.header)
        for name, values in index.wildcard_values.items()
        if header_key(header) == header_key(name) and column not in table.usage.columns
    }
    estimates = []
    for row, (name, rule) in enumerate(zip(names, rules, strict=True)):
        if not (name or rule):
            raise InputError("names neither a rule nor a job", table.path, table.place(row))
        wildcards = {key: cells[row] for key, cells in wildcard_columns.items() if cells[row]}
        wildcards |= _parse_wildcards(listed[row])
        written = " ".join(filter(None, [rule, name, *wildcards.values()]))
        estimates.append(Estimate(figures[row], index.target(name, rule, wildcards), written))
    return estimates


def read_figures(table: Table) -> list[Figures]:
    """Return the figures of each row. A benchmark has its seconds under `s`, and its MB under `max_rss`."""
    is_benchmark = table.find(with_units(RUNTIME_HEADERS, SECONDS)) is None
    if is_benchmark:
        table.skip(_BENCHMARK_HEADERS_UNUSED.split())
    runtimes_s = table.quantities(["s"] if is_benchmark else RUNTIME_HEADERS, SECONDS)
    states_memory = table.find(with_units(["memory", "mem"], MEGABYTES)) is not None
    if states_memory or table.find(["maxrss"]) is None:
        memory_mb = table.quantities(["memory", "mem"], MEGABYTES, assumed="MB")
    else:
        memory_mb = table.quantities(["maxrss"], MEGABYTES)
    rows = list(map(Figures, runtimes_s, read_cores(table), memory_mb, read_runtime_cv(table)))
    for row, figures in enumerate(rows):
        for quantity, value in figures._asdict().items():
            if value is not None and value < 0:
                raise InputError(
                    f"{quantity} is {value:g}; it must be 0 or more", table.path, table.place(row)
                )
    return rows


def _names(table: Table, column: int | None, known: Collection[str]) -> list[str]:
    """Return a column, or blanks if it is absent. A cell such as "NA" is blank unless it is a known name."""
    if column is None:
        return [""] * len(table.rows)
    cells = ["" if cell.casefold() in NULLS and cell not in known else cell for cell in table.texts(column)]
    # A spreadsheet turns the sample 007 into 7.
    return restore_names(cells, known, table.header[column])


def _parse_wildcards(cell: str) -> dict[str, str]:
    return {found["name"]: found["quoted"] or found["plain"] or "" for found in _WILDCARD.finditer(cell)}
