"""Parse the numbers below the header of a job shop file, in a given layout.

The header gives the numbers of jobs and machines. Three layouts are in use for the rest:

- Plain: for each job, a machine and a time for each operation.
- Flexible: for each job, the number of operations; for each operation, the number of options; and for each
  option, a machine and a time.
- Taillard's: a [jobs, machines] table of times, and then a table of the machines.

Machines keep the file's numbers, which count from 0 or 1.

A `Line` has its `number` in the file and the `values` that stand on it, and `body` is the lines below the
header. A job's route is its operations in order. MAX_TIME is the longest processing time that a shop allows.
"""

from collections.abc import Iterator

from graphsched.problems.jobshop.formats.lines import Line
from graphsched.problems.jobshop.instance import MAX_TIME

Routes = list[list[dict[int, int]]]
"""For each job, its operations in order, each a mapping from machines to processing times."""

_MAX_OPERATIONS = 10**9
"""The most operations that a file may state for one job."""


class LayoutError(Exception):
    """The numbers do not fit a layout. Of several layouts, the one that read most explains the fault best."""

    def __init__(self, cause: str, line_number: int, numbers_read: int) -> None:
        self.cause = cause
        self.line_number = line_number
        self.numbers_read = numbers_read


class _NumberReader:
    """Reads the numbers of some lines one by one, across line breaks, and checks the range of each."""

    def __init__(self, lines: list[Line], machines: int) -> None:
        self.machines = machines
        self._values = [value for line in lines for value in line.values]
        self._line_numbers = [line.number for line in lines for _ in line.values]
        self._position = 0

    @property
    def at_line_end(self) -> bool:
        """Whether the number that was last read is the last of its line."""
        position = self._position
        if position == len(self._values):
            return True
        return position > 0 and self._line_numbers[position - 1] != self._line_numbers[position]

    def error(self, cause: str) -> LayoutError:
        """Return an error that points to the number that was last read."""
        return LayoutError(cause, self._line_numbers[max(self._position - 1, 0)], self._position)

    def read_integer(self, description: str, low: int, high: int) -> int:
        """Read the next number, a whole one from `low` to `high`. Errors call it by its `description`."""
        if self._position == len(self._values):
            raise self.error(f"the file ends where {description} should stand")
        value = self._values[self._position]
        self._position += 1
        if not (value.is_integer() and low <= value <= high):
            raise self.error(f"{description} is {value:.12g}, not a whole number from {low} to {high:,}")
        return int(value)

    def read_machine(self, job: int) -> int:
        return self.read_integer(f"a machine of job {job}", 0, self.machines)

    def read_time(self, job: int) -> int:
        return self.read_integer(f"a time of job {job}", 0, MAX_TIME)

    def read_option(self, job: int, job_is_one_line: bool) -> tuple[int, int]:
        """Read a machine and its processing time."""
        machine = self.read_machine(job)
        if job_is_one_line and self.at_line_end:
            raise self.error(f"the line of job {job} ends with a machine that has no time")
        return machine, self.read_time(job)

    def require_end(self, jobs: int) -> None:
        """Raise an error if any number is left after the last job."""
        if self._position < len(self._values):
            self._position += 1
            raise self.error(f"there is more after the header's {jobs} jobs")


def _read_plain_job(reader: _NumberReader, job: int, job_is_one_line: bool) -> Iterator[dict[int, int]]:
    """Read operations up to the end of the job's line, or else one for each machine."""
    for _ in range(_MAX_OPERATIONS if job_is_one_line else reader.machines):
        machine, time = reader.read_option(job, job_is_one_line)
        yield {machine: time}
        if job_is_one_line and reader.at_line_end:
            return


def _read_flexible_job(reader: _NumberReader, job: int, job_is_one_line: bool) -> Iterator[dict[int, int]]:
    for _ in range(reader.read_integer(f"the number of operations of job {job}", 1, _MAX_OPERATIONS)):
        options: dict[int, int] = {}
        # The count may be up to twice the machines, since a machine may be listed twice.
        for _ in range(reader.read_integer(f"a number of options of job {job}", 1, 2 * reader.machines)):
            machine, time = reader.read_option(job, job_is_one_line)
            # Some published files give an operation one machine twice; nobody would take the slower.
            options[machine] = min(time, options.get(machine, time))
        yield options


_JOB_READERS = {"flexible": _read_flexible_job, "plain": _read_plain_job}


def read_job_by_job(layout: str, body: list[Line], jobs: int, machines: int) -> Routes:
    """Read the plain or the flexible layout.

    Each job is one line, unless there are more lines than jobs or all jobs share a single line.
    """
    job_is_one_line = 1 < len(body) <= jobs or len(body) == jobs
    reader = _NumberReader(body, machines)
    routes = []
    for job in range(jobs):
        routes.append(list(_JOB_READERS[layout](reader, job, job_is_one_line)))
        if len(body) > 1 and not reader.at_line_end:
            raise reader.error(f"job {job} ends before its line does")
    reader.require_end(jobs)
    return routes


def read_taillard_tables(body: list[Line], jobs: int, machines: int) -> Routes:
    """Read a table of the times, and then one of the machines."""
    reader = _NumberReader(body, machines)
    times_by_job = [[reader.read_time(job) for _ in range(machines)] for job in range(jobs)]
    routes = [[{reader.read_machine(job): time} for time in times] for job, times in enumerate(times_by_job)]
    reader.require_end(jobs)
    return routes
