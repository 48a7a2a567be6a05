"""A workflow schedule, with the task ids and VM names of the user's own files."""

from dataclasses import dataclass, field
from typing import NamedTuple


class Placement(NamedTuple):
    """Where and when one task runs. The fields are also the columns of a schedule file."""

    id: str
    """The task's id."""
    vm: str
    """The name of the VM that runs it."""
    start: float
    """When it starts, in seconds from the cluster's start."""
    end: float
    """When it ends, in seconds from the cluster's start."""
    energy_j: float | None = None
    """The energy that it uses. A file need not state it, since the checker computes its own."""
    carbon_g: float | None = None
    """The CO2 that it causes. A file need not state it either."""


class Label(NamedTuple):
    """What a CSV file adds to a placement, for people to read. What it leaves out is None or empty."""

    host: str | None = None
    """The name of the VM's host."""
    start_time: str | None = None
    """The date and time of `start`."""
    end_time: str | None = None
    """The date and time of `end`."""


@dataclass(frozen=True)
class Schedule:
    """A solution of the workflow problem."""

    tasks: tuple[Placement, ...]
    """One placement for each task."""
    labels: tuple[Label, ...] = field(default=(), compare=False, repr=False)
    """One for each placement in a schedule that was read from a file or is to be written, and else none."""
