"""Recognise the layout of a job shop file, and where its jobs end.

Most files do not say which layout they have, so each is tried: plain, flexible and Taillard's, which
`layouts` describes and parses. A *reading* is the jobs' routes under one layout. A job is *classical* if it
visits each machine exactly once.

A `Line` has its `number` in the file, and either `values`, if it holds only numbers, or else its text as
`words`. The `header` gives the numbers of jobs and machines. A `LayoutError` has a `cause`, a `line_number`,
and the count of `numbers_read` before it.
"""

import re
from pathlib import Path

from graphsched.core import InputError, note, warn
from graphsched.problems.jobshop.formats.layouts import (
    LayoutError,
    Routes,
    read_job_by_job,
    read_taillard_tables,
)
from graphsched.problems.jobshop.formats.lines import Line

_TAILLARD = "Taillard's"
_TABLE_HEADING = re.compile(r"(?i)\W*((?P<times>(processing\W+)?times|durations)|(?P<machines>machines))\W*")


def parse_routes(header: Line, lines: list[Line], path: Path, layout: str | None) -> Routes:
    """Return the jobs in the lines below a header.

    Args:
        header: The line with the numbers of jobs and machines.
        lines: The lines below it, of which at least one holds numbers.
        path: The file, for messages.
        layout: "plain" or "flexible", or None for any that fits.

    Raises:
        InputError: If no layout fits, or the file does not settle which one is meant.
    """
    body = [line for line in lines if line.values]
    if not layout and (tables := _headed_tables(lines)):
        layout, body = _TAILLARD, tables
    whole = _Attempt(header, body, layout)
    if whole.readings:
        return whole.choose(path)
    for end in _possible_ends_of_jobs(header, body):
        shortened = _Attempt(header, body[:end], layout)
        if shortened.readings:
            routes = shortened.choose(path)
            _report_appendix(body[end:], routes, path)
            return routes
    raise whole.best_error(path)


def _headed_tables(lines: list[Line]) -> list[Line]:
    """Return the numbers below the heading "Times" and then those below "Machines", if the file has both."""
    tables: dict[str | None, list[Line]] = {}
    heading = None
    for line in lines:
        if match := _TABLE_HEADING.fullmatch(line.words):
            heading = "times" if match["times"] else "machines"
        elif line.values:
            tables.setdefault(heading, []).append(line)
    return tables["times"] + tables["machines"] if tables.keys() == {"times", "machines"} else []


def _possible_ends_of_jobs(header: Line, body: list[Line]) -> list[int]:
    """Return the positions in `body` at which a line with only a makespan may follow the jobs.

    That is after a line for each job, or before a line for each machine, or last.
    """
    jobs, machines = int(header.values[0]), int(header.values[1])
    positions = {jobs, len(body) - machines - 1, len(body) - 1}
    return sorted(end for end in positions if jobs <= end < len(body) and len(body[end].values) == 1)


def _report_appendix(appendix: list[Line], routes: Routes, path: Path) -> None:
    """Say what follows the jobs. SLIM's benchmarks give a makespan, and the solution that reaches it."""
    makespan, *rest = appendix
    operations = sorted(value for line in rest for value in line.values)
    text = f"{path}: line {makespan.number}: the jobs are followed by {makespan.values[0]:.12g}"
    if not rest:
        note(f"{text}, which is taken for a known makespan and is not used")
    elif operations == list(range(sum(map(len, routes)))):
        note(f"{text} and an order of the operations, which are taken for a known solution and are not used")
    else:
        warn(f"{text} and {len(rest)} more line(s) of numbers, which are not read")


def _machines_visited(route: list[dict[int, int]]) -> int:
    return len({machine for options in route for machine in options})


class _Attempt:
    """The outcome of reading some lines in the given layout, or with None in each that could fit.

    Attributes:
        readings: The routes under each layout that fits.
    """

    def __init__(self, header: Line, body: list[Line], layout: str | None) -> None:
        self._header, self._body, self._layout = header, body, layout
        self._jobs, self._machines = jobs, machines = int(header.values[0]), int(header.values[1])
        self.readings: dict[str, Routes] = {}
        self._errors: dict[str, LayoutError] = {}
        names = [layout] if layout else ["flexible", "plain"]
        if not layout and len(body) == 2 * jobs and all(len(line.values) == machines for line in body):
            names.append(_TAILLARD)
        for name in names:
            try:
                if name == _TAILLARD:
                    self.readings[name] = read_taillard_tables(body, jobs, machines)
                else:
                    self.readings[name] = read_job_by_job(name, body, jobs, machines)
            except LayoutError as error:
                self._errors[name] = error

    def best_error(self, path: Path) -> InputError:
        """Return the error of the layout that read furthest, which explains the fault best."""
        name, error = max(self._errors.items(), key=lambda item: (item[1].numbers_read, item[0]))
        cause = f"{error.cause} (read in the {name} layout; jobs count from 0)"
        return InputError(cause, path, f"line {error.line_number}")

    def choose(self, path: Path) -> Routes:
        """Return the reading that is meant. There is at least one."""
        readings = self.readings
        if self._layout:
            return readings[self._layout]
        if "plain" in readings and self._first_unclassical_job(readings["plain"]) is None:
            return self._choose_beside_classical_plain(path)
        if _TAILLARD in readings:
            return readings[_TAILLARD]
        if "flexible" not in readings:
            raise self._unconfirmed_plain_error(path)
        if "plain" in readings and not self._has_flexible_header:
            # The numbers of a flexible shop often pair up by chance, into jobs that revisit machines. The
            # counts of operations and options hardly ever come out by chance, unless they are all 1.
            revisits = any(_machines_visited(route) < len(route) for route in readings["plain"])
            has_choices = any(len(options) > 1 for route in readings["flexible"] for options in route)
            if not (revisits or has_choices):
                raise InputError("reads both as a plain and as a flexible shop; give --layout", path)
            note(
                f"{path}: read as a flexible shop; as a plain one, its jobs would not visit each machine once"
            )
        return readings["flexible"]

    @property
    def _has_flexible_header(self) -> bool:
        """Only a flexible file has a third number in its header: the mean number of options."""
        return len(self._header.values) > 2

    def _choose_beside_classical_plain(self, path: Path) -> Routes:
        """Choose where the plain reading is classical. Only the numbers of a tiny shop fit another too."""
        readings = self.readings
        if "flexible" in readings:
            layout, other = ("flexible", "plain") if self._has_flexible_header else ("plain", "flexible")
            warn(f"{path}: read as a {layout} shop, but the numbers also fit --layout {other}")
            return readings[layout]
        tables = readings.get(_TAILLARD)
        if tables and tables != readings["plain"] and self._first_unclassical_job(tables) is None:
            warn(f"{path}: read as a plain shop; if it has Taillard's tables, head them Times and Machines")
        return readings["plain"]

    def _first_unclassical_job(self, routes: Routes) -> int | None:
        for job, route in enumerate(routes):
            if not len(route) == _machines_visited(route) == self._machines:
                return job
        return None

    def _unconfirmed_plain_error(self, path: Path) -> InputError:
        """Ask to confirm a plain shop that is not classical, as a damaged flexible file often reads so."""
        job = self._first_unclassical_job(self.readings["plain"]) or 0
        flexible_error = self._errors["flexible"]
        cause = (
            f"job {job} does not visit each machine once; if that is meant, give --layout plain. "
            f"As a flexible shop it fails on line {flexible_error.line_number}: {flexible_error.cause}"
        )
        # Point to the job's first line, taking each job to fill len(body) / jobs lines. That is exact with
        # one line for each job, and with one line for all.
        return InputError(cause, path, f"line {self._body[job * len(self._body) // self._jobs].number}")
