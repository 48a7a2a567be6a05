"""The options with which a workflow instance is read. Each is also a flag of the command line.

HEFT is the standard list scheduler for workflows, whose schedule scales the objective. A carbon curve is a
host's gCO2/kWh over time. `parse_moment` reads a date and time from text, in UTC unless it names a zone.
"""

from datetime import UTC, date, datetime, time
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from graphsched.core.settings import Settings
from graphsched.io.times import parse_moment


def _to_aware_datetime(value: Any) -> datetime:
    """Convert a datetime, a date or a text. One that names no time zone is in UTC."""
    if isinstance(value, datetime):
        return value if value.tzinfo else value.replace(tzinfo=UTC)
    if isinstance(value, date):
        return datetime.combine(value, time(), UTC)
    if isinstance(value, time):
        raise ValueError("needs a date as well, as in 2023-03-08T06:00:00Z")
    return parse_moment(str(value))


Moment = Annotated[datetime, BeforeValidator(_to_aware_datetime)]
"""The type of a field that holds a point in time, with its time zone."""


class Options(Settings):
    """How to read a workflow, and what to optimise.

    An option that is left as None keeps the value that the instance states, or else takes its default.
    """

    cluster: Path | None = None
    """The hosts, VMs and carbon curves (TOML). Default: the file's own, or else a bundled cluster."""
    runtimes: Path | None = None
    """For Snakemake's job graph: a table of runtimes by job or by rule, or a folder of benchmark files."""
    dag: Path | None = None
    """For Nextflow's trace: the graph of its processes (DOT), from which the tasks' edges are inferred."""
    carbon_weight: float | None = Field(default=None, ge=0, le=1)
    """w in (1 - w) * makespan + w * carbon, each relative to the HEFT schedule's. Default 0.5."""
    objective: Literal["carbon", "energy"] | None = None
    """What is weighed against the makespan. Default carbon."""
    deadline: float | None = Field(default=None, ge=0)
    """Minimise carbon alone, ending within this many seconds. Tasks may wait for a cleaner hour."""
    start: Moment | None = None
    """When the schedule starts, in place of the cluster's start. UTC unless it names a zone."""
    work_scale: float = Field(default=1.0, gt=0, le=1e12)
    """Multiply every task's work by this."""
    insertion: bool | None = None
    """Let a task fill an idle gap (the default), or only append tasks."""
    idle_energy: bool | None = None
    """Count every host's idle power over the makespan. Default off."""
