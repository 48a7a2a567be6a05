"""The plugin's settings. Snakemake makes each a flag, such as `--scheduler-graphsched-time-limit`.

The plugin refuses bad input with an `ApiError`, which Snakemake prints without a traceback.
"""

# ruff: noqa: RUF009  `_setting` returns a field.

import math
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from snakemake_interface_common.exceptions import ApiError
from snakemake_interface_scheduler_plugins.settings import SchedulerSettingsBase

_SERIES_KEYS = ("intensity_column", "time_column", "unit", "timezone", "day_first")
"""The settings that say how to read the carbon series. A host in a cluster file has the same keys."""


def flag(setting: str) -> str:
    """Return the command-line flag of a setting."""
    return f"--scheduler-graphsched-{setting.replace('_', '-')}"


def _setting(default: Any, kind: Callable[[str], Any], metavar: str, text: str, **more: Any) -> Any:
    return field(default=default, metadata={"type": kind, "metavar": metavar, "help": text, **more})


@dataclass
class SchedulerSettings(SchedulerSettingsBase):
    """How to plan, and when to hold jobs.

    Raises:
        ApiError: A number is out of range, the carbon series is no file, or a setting needs one.
    """

    carbon: Path | None = _setting(
        None,
        Path,
        "FILE",
        "A carbon intensity series, from now on. With a deadline, jobs wait for clean times.",
    )
    deadline: str | None = _setting(
        None, str, "WHEN", "When the workflow must end: seconds, a duration such as 12h, or a date and time."
    )
    margin: float = _setting(
        0.2,
        float,
        "SHARE",
        "Plan to end this share of the workflow's length before the deadline. Default 0.2.",
    )
    method: str = _setting(
        "heft", str, "NAME", "The method that plans, such as heft (the default), policy or search."
    )
    time_limit: float = _setting(1.0, float, "SECONDS", "The time that search has for each plan. Default 1.")
    model: Path | None = _setting(
        None, Path, "DIR", "A model for policy and search. Default: the shipped one."
    )
    intensity_column: str | None = _setting(None, str, "HEADER", "The series' column of intensities.")
    time_column: str | None = _setting(None, str, "HEADER", "The series' column of times.")
    unit: str | None = _setting(None, str, "UNIT", "The series' unit, such as lb/MWh, if it states none.")
    timezone: str | None = _setting(
        None, str, "ZONE", "The series' time zone, if it states none. Default UTC."
    )
    day_first: str | None = _setting(
        None, str.lower, "true|false", "Whether 06/03 in the series is in March.", choices=("true", "false")
    )
    start: str | None = _setting(
        None, str, "TIME", "Pretend that the run starts at this date and time, to try a series of the past."
    )

    def __post_init__(self) -> None:
        for name in ("margin", "time_limit"):
            if not 0 <= (value := getattr(self, name)) < math.inf:
                raise ApiError(f"{flag(name)}: {value:g} is not a finite number of at least 0")
        # Snakemake goes to its working directory later.
        self.carbon = Path(self.carbon).absolute() if self.carbon else None
        self.model = Path(self.model).absolute() if self.model else None
        if self.carbon and not self.carbon.is_file():
            raise ApiError(f"{flag('carbon')}: there is no file {self.carbon}")
        if not self.carbon and self.series_keys:
            raise ApiError(f"{flag(next(iter(self.series_keys)))} needs {flag('carbon')}")

    @property
    def series_keys(self) -> dict[str, str | bool]:
        """The keys that the user gave on how to read the carbon series."""
        keys = {name: getattr(self, name) for name in _SERIES_KEYS if getattr(self, name) is not None}
        return keys | ({"day_first": self.day_first == "true"} if self.day_first else {})
