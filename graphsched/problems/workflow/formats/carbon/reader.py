"""Turn a carbon intensity file into a step function of time, with warnings for gaps and repeated rows.

Each value holds from its timestamp until the next one that has a value. Times here are Unix times.

Every format is first read as a series. That has each row's `timestamps` as text, its `g_per_kwh`, which is
None if missing, and the name of the values' `column`. `row_error(row, cause)` makes an error about a row, and
`parse_series` turns the texts into Unix times. A stamp is a timestamp, and a zone, other than a time zone, is
a region of the electricity grid.
"""

from datetime import UTC, datetime
from pathlib import Path

import numpy as np

from graphsched.core.errors import InputError, warn
from graphsched.io.documents import looks_like_json, parse_json
from graphsched.io.tables import naming_unread_columns
from graphsched.io.text import read_text
from graphsched.io.times import parse_series
from graphsched.problems.workflow.curve import HOUR_S, Curve
from graphsched.problems.workflow.formats.carbon.api_records import read_api_records
from graphsched.problems.workflow.formats.carbon.series import CarbonSettings, ForecastSettings, RawSeries
from graphsched.problems.workflow.formats.carbon.table import read_carbon_table
from graphsched.problems.workflow.formats.carbon.uk_api import is_uk_answer, read_uk_api

_MAX_G_PER_KWH = 1e5
"""About a hundred times the intensity of coal power. A larger value is not a measurement."""
_GAP_RATIO = 1.5
"""A step is a gap if it is this many times longer than the steps on both sides of it."""
_MAX_CLOCK_CHANGE_STAMPS = 4
"""The stamps that a clock change repeats in a series of quarter hours."""


@naming_unread_columns()
def read_carbon(path: Path, settings: CarbonSettings) -> Curve:
    """Read a carbon intensity file.

    Args:
        path: A table, or the JSON of a provider's API.
        settings: Which columns to take, their unit, and how to read the timestamps.

    Returns:
        A dated curve in gCO2/kWh, whose times are seconds since 1970.

    Raises:
        InputError: The file has no values, has several zones' rows, or has a row that cannot be read.
    """
    series = _read_series(path, settings)
    stamps = series.timestamps
    all_times_s = parse_series(stamps.texts, stamps.row_error, stamps.day_first, stamps.zones)

    values = np.array(series.g_per_kwh, float)
    has_value = ~np.isnan(values)
    if not has_value.any():
        raise InputError(f"'{series.column}' has no values", path)
    if (out_of_range := (values < 0) | (values > _MAX_G_PER_KWH)).any():
        row = int(np.argmax(out_of_range))
        raise stamps.row_error(
            row, f"the intensity at this time is {values[row]:g}; leave a missing one empty"
        )
    times_s, values = all_times_s[: len(values)][has_value], values[has_value]
    times_s, values = _average_duplicates(times_s, values, path, isinstance(settings, ForecastSettings))
    _warn_of_gaps(times_s, int((~has_value).sum()), path)

    boundaries_s = np.append(
        times_s, _end_s(times_s, np.unique(all_times_s), has_end=len(all_times_s) > len(has_value))
    )
    return Curve(boundaries_s, values, repeats=False, source=str(path), column=series.column)


def _read_series(path: Path, settings: CarbonSettings) -> RawSeries:
    text = read_text(path)
    if not looks_like_json(text):
        return read_carbon_table(text, path, settings)
    answer = parse_json(text, path)
    return (read_uk_api if is_uk_answer(answer) else read_api_records)(answer, path, settings)


def _end_s(times_s: np.ndarray, row_times_s: np.ndarray, has_end: bool) -> float:
    """Return when the last value stops holding, which is after one more step.

    Args:
        times_s: The times that have a value, in order.
        row_times_s: The times of all rows, in order. In RTE's files, only every other row has a value.
        has_end: Whether the last of those is no row, but the end that the file states.
    """

    def last_step_s(sorted_s: np.ndarray) -> float:
        """The shortest of the last three steps is unlikely to be a gap."""
        return np.diff(sorted_s)[-3:].min() if len(sorted_s) > 1 else HOUR_S

    row_step_s = last_step_s(row_times_s)
    if has_end or len(times_s) == 1:
        return times_s[-1] + row_step_s
    return min(times_s[-1] + max(last_step_s(times_s), row_step_s), row_times_s[-1] + row_step_s)


def _format_time(time_s: float) -> str:
    return f"{datetime.fromtimestamp(time_s, UTC):%Y-%m-%d %H:%M} UTC"


def _average_duplicates(
    times_s: np.ndarray, values: np.ndarray, path: Path, is_forecast: bool
) -> tuple[np.ndarray, np.ndarray]:
    """Return the distinct times in order, with the mean value at each.

    A few times with conflicting values come from a clock change. Many mean several zones or, in a
    forecast, several issues. Their mean would show a plan a forecast that was made after its start.
    """
    distinct_s, first_row, time_index, counts = np.unique(
        times_s, return_index=True, return_inverse=True, return_counts=True
    )
    differs_from_first = values != values[first_row][time_index]
    conflicts_s = distinct_s[np.unique(time_index[differs_from_first])]
    if is_forecast and len(conflicts_s) > _MAX_CLOCK_CHANGE_STAMPS:
        cause = f"has forecasts that overlap, as at {_format_time(conflicts_s[0])}"
        raise InputError(f"{cause}; keep one zone's rows, of the last issue before the start", path)
    if len(conflicts_s) > max(_MAX_CLOCK_CHANGE_STAMPS, len(distinct_s) // 4) or len(conflicts_s) == len(
        distinct_s
    ):
        first = _format_time(conflicts_s[0])
        raise InputError(f"has several values for most stamps, as at {first}; keep one zone's rows", path)
    if len(conflicts_s):
        warn(
            f"{path}: {len(conflicts_s)} stamp(s) repeat with different values, "
            f"first {_format_time(conflicts_s[0])}, and their mean is used; "
            "if the stamps are local time, set timezone"
        )
    return distinct_s, np.bincount(time_index, values) / counts


def _warn_of_gaps(times_s: np.ndarray, rows_without_value: int, path: Path) -> None:
    """Warn of missing values. A lasting change of step, as from 30 to 60 minutes, is not a gap."""
    steps_s = np.diff(times_s)
    neighbour_step_s = np.maximum(np.append(0, steps_s[:-1]), np.append(steps_s[1:], 0))
    gaps = np.flatnonzero((steps_s > _GAP_RATIO * neighbour_step_s) & (neighbour_step_s > 0))
    findings = [f"{rows_without_value} row(s) have no value"] if rows_without_value else []
    if len(gaps):
        longest = gaps[steps_s[gaps].argmax()]
        span = f"{steps_s[longest] / HOUR_S:g} h from {_format_time(times_s[longest])}"
        findings.append(f"{len(gaps)} gap(s), the longest {span}")
    if findings:
        warn(f"{path}: {'; '.join(findings)}; the last known value holds through each gap")
