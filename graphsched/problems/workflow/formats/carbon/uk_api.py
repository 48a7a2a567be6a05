"""Read an answer of the UK Carbon Intensity API, for the nation or for one region.

    {"data": [{"from": "2023-03-08T06:00Z", "to": "2023-03-08T06:30Z", "intensity": {"actual": 212}}]}

A regional answer wraps this in one more level, with the region's name. Values are gCO2/kWh, and times UTC.

The result is a `RawSeries`: each half hour's start as text and its value or None, the name of the kind of
value, a function that makes an error about a row, and the end of the last half hour.
"""

import math
from pathlib import Path
from typing import Any

from pydantic import Field

from graphsched.core.errors import InputError, unknown
from graphsched.core.settings import FileFields, validate
from graphsched.io.times import parse_zone
from graphsched.problems.workflow.formats.carbon.series import (
    CarbonSettings,
    ForecastSettings,
    RawSeries,
    Timestamps,
)


class _UkIntensity(FileFields):
    """The kinds of value, in order of preference."""

    actual: float | None = None
    forecast: float | None = None


class _UkHalfHour(FileFields):
    start: str = Field(alias="from")
    end: str | None = Field(default=None, alias="to")
    intensity: _UkIntensity | None = None


class _UkAnswer(FileFields):
    data: list[_UkHalfHour] = Field(min_length=1)


def is_uk_answer(data: Any) -> bool:
    """Say whether parsed JSON is of this API, whose entries have an "intensity" with several values."""
    while (isinstance(data, list) and data) or (isinstance(data, dict) and "data" in data):
        data = data[0] if isinstance(data, list) else data["data"]
    if not isinstance(data, dict):
        return False
    return "regions" in data or ("from" in data and isinstance(data.get("intensity", 0), dict | None))


def read_uk_api(data: Any, path: Path, settings: CarbonSettings) -> RawSeries:
    """Return the half hours in `data`, the parsed JSON of the file at `path`.

    Each has its actual value, or else its forecast, unless `settings.intensity_column` names one of the two.
    A host with a forecast keeps the two apart.

    Raises:
        InputError: The answer holds several regions, or is not one of this API.
    """
    half_hours = validate(_UkAnswer, {"data": _unwrap_region(data, path)}, path).data
    if not math.isclose(settings.unit_g_per_kwh or 1, 1):
        raise InputError(f"is in gCO2/kWh, but the host's unit is '{settings.unit}'", path)
    kinds = list(_UkIntensity.model_fields)
    if settings.intensity_column is not None:
        if settings.intensity_column not in kinds:
            raise InputError(unknown(settings.column_key, settings.intensity_column, kinds), path)
        kinds = [settings.intensity_column]
    elif isinstance(settings, ForecastSettings):
        kinds = ["forecast"]
    elif settings.forecast_column:
        kinds = ["actual"]

    def first_value(half_hour: _UkHalfHour) -> float | None:
        values = (getattr(half_hour.intensity, kind, None) for kind in kinds)
        return next((value for value in values if value is not None), None)

    def row_error(row: int, cause: str) -> InputError:
        # The end timestamp is parsed as one more row.
        return InputError(cause, path, f"data[{min(row, len(half_hours) - 1)}]")

    end = max(half_hours, key=lambda half_hour: half_hour.start).end
    texts = [half_hour.start for half_hour in half_hours] + ([end] if end else [])
    return RawSeries(
        timestamps=Timestamps(
            texts, [parse_zone(settings.timezone or "UTC")] * len(texts), row_error, settings.day_first
        ),
        g_per_kwh=[first_value(half_hour) for half_hour in half_hours],
        column=", else ".join(kinds),
    )


def _unwrap_region(answer: Any, path: Path) -> Any:
    """Follow the "data" keys down to the list of half hours."""
    while True:
        content = answer.get("data") if isinstance(answer, dict) else answer
        entries = content if isinstance(content, list) else [content]
        if not entries or not isinstance(entries[0], dict) or not entries[0].keys() & {"data", "regions"}:
            return content
        if len(entries) > 1 or "regions" in entries[0]:
            raise InputError("holds several regions; ask the API for one", path)
        answer = entries[0]
