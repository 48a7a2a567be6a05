"""What the reader of each carbon intensity format is given, and what it returns."""

from collections.abc import Callable, Sequence
from datetime import tzinfo
from typing import NamedTuple

from pydantic import field_validator

from graphsched.core.errors import InputError
from graphsched.core.settings import Settings
from graphsched.io.times import parse_zone
from graphsched.problems.workflow.formats.carbon.units import g_per_kwh_of


class CarbonSettings(Settings):
    """How to read a carbon file, where the file itself does not say. These are keys of a cluster's host."""

    time_column: str | None = None
    """The header of the timestamps, or one word of it. With None, it is found by its header or its cells."""
    intensity_column: str | None = None
    """The header of the intensities, or one word of it. With None, it is found by the usual words."""
    forecast_column: str | None = None
    """The header of a forecast of the intensities, or one word of it. It is not taken for the actual ones."""
    unit: str | None = None
    """The unit of intensities for which the file states none, such as "lb/MWh"."""
    day_first: bool | None = None
    """Whether 06/03/2023 is the 6th of March. With None, the dates themselves must decide it."""
    timezone: str | None = None
    """The time zone of timestamps for which the file states none. With None, they are in UTC."""

    @field_validator("timezone")
    @classmethod
    def _require_known_zone(cls, name: str | None) -> str | None:
        if name is not None:
            parse_zone(name)
        return name

    @field_validator("unit")
    @classmethod
    def _require_known_unit(cls, unit: str | None) -> str | None:
        if unit is not None and g_per_kwh_of(unit) is None:
            raise ValueError(f"'{unit}' is not a mass over an energy, such as g/kWh or lb/MWh")
        return unit

    @property
    def unit_g_per_kwh(self) -> float | None:
        """The size of `unit` in gCO2/kWh, or None if it is not set."""
        return g_per_kwh_of(self.unit) if self.unit else None

    @property
    def column_key(self) -> str:
        """The host's key that names the column to read, for messages."""
        return "intensity_column"


class ForecastSettings(CarbonSettings):
    """How to read a forecast. Its `intensity_column` names the forecast's column."""

    @classmethod
    def of(cls, host: CarbonSettings) -> "ForecastSettings":
        """Return the settings for the forecast of a host with these keys."""
        shared = host.model_dump(include={"time_column", "unit", "day_first", "timezone"})
        return cls(**shared, intensity_column=host.forecast_column)

    @property
    def column_key(self) -> str:
        return "forecast_column"


class Timestamps(NamedTuple):
    """When each row's value begins to hold, before it is parsed."""

    texts: list[str]
    """The date and time of each row. One more text may say when the last value stops holding."""
    zones: Sequence[tzinfo]
    """For each text, the zone that it is in unless it states one."""
    row_error: Callable[[int, str], InputError]
    """Given a row and a cause, it returns an error that names the row's place in the file."""
    day_first: bool | None = None
    """Whether the day comes before the month, or None if that is not known."""


class RawSeries(NamedTuple):
    """The rows of a carbon file in the file's order."""

    timestamps: Timestamps
    g_per_kwh: list[float | None]
    """The carbon intensity of each row, or None if it is missing."""
    column: str
    """The name of the column or key that held the values."""
