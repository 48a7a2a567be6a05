"""The options with which a workflow instance is read. Each is also a flag of the command line.

HEFT is the standard list scheduler for workflows, whose schedule scales the objective. A carbon curve is a
host's gCO2/kWh over time. `parse_moment` reads a date and time from text, in UTC unless it names a zone.
"""

import math
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Annotated, Any, Literal

from pydantic import BeforeValidator, Field

from graphsched.core.errors import warn
from graphsched.core.settings import Settings
from graphsched.io.times import is_short_clock, is_stamp, parse_duration_s, parse_moment
from graphsched.problems.workflow.instance import MAX_CONFIDENCE, MAX_RUNTIME_CV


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


def _parse_time(text: str) -> float | datetime:
    """Parse a text that is not a plain number."""
    if is_stamp(text):
        return parse_moment(text)
    examples = "seconds, a duration such as 12h or 1h30m, or a time such as 2023-03-08T18:00Z"
    if is_short_clock(text):
        raise ValueError(f"'{text}' could be a duration or a time of day; give {examples}")
    if (seconds := parse_duration_s(text)) is None:
        raise ValueError(f"'{text}' is not {examples}")
    if text.replace(":", "").isdecimal():
        warn(f"'{text}' is read as {seconds:g} s from the start; a time of day needs its date")
    return seconds


def _to_seconds_or_moment(value: Any) -> float | datetime:
    if isinstance(value, date | time):
        return _to_aware_datetime(value)
    try:
        parsed: float | datetime = value.total_seconds() if isinstance(value, timedelta) else float(value)
    except (TypeError, ValueError):
        parsed = _parse_time(str(value).strip())
    if not (isinstance(parsed, datetime) or 0 <= parsed < math.inf):
        raise ValueError(f"must be finite and greater than or equal to 0 (got '{value}')")
    return parsed


SecondsOrMoment = Annotated[float | datetime, BeforeValidator(_to_seconds_or_moment)]
"""The type of a field that holds seconds from the start, which a text like "12h" gives too, or a `Moment`."""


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
    deadline: SecondsOrMoment | None = None
    """Minimise carbon alone, ending by then: seconds or a duration (12h) from the start, or a date and time.
    Tasks may wait for a cleaner hour."""
    runtime_noise: float | None = Field(default=None, ge=0, le=MAX_RUNTIME_CV)
    """The runtimes' coefficient of variation, such as 0.2. A task's own runtime_cv overrides it."""
    confidence: float | None = Field(default=None, gt=0, le=MAX_CONFIDENCE)
    """The share of noisy replays that must meet the deadline. Default 0.95."""
    progress: Path | None = None
    """A table of the tasks that have started: id, vm, start, and end if finished. They stay as they are."""
    now: SecondsOrMoment | None = None
    """The time of --progress, written like --deadline. No other task starts before it."""
    start: Moment | None = None
    """When the schedule starts, in place of the cluster's start. UTC unless it names a zone."""
    work_scale: float = Field(default=1.0, gt=0, le=1e12)
    """Multiply every task's work by this."""
    insertion: bool | None = None
    """Let a task fill an idle gap (the default), or only append tasks."""
    idle_energy: bool | None = None
    """Count every host's idle power over the makespan. Default off."""
