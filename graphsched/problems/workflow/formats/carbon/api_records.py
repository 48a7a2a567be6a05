"""Read the JSON of an API with a record for each period: Electricity Maps, WattTime, or RTE's open data.

    {"zone": "DE", "history": [{"datetime": "2024-02-14T10:00:00Z", "carbonIntensity": 210}]}
    {"data": [{"point_time": "2024-02-14T10:00:00Z", "value": 1000}], "meta": {"units": "lbs_co2_per_mwh"}}
    {"results": [{"date_heure": "2024-02-14T10:00:00+00:00", "taux_co2": 30}]}

The records become the rows of a `Table`, and their keys its header, so that they are read as a CSV export of
the same data is. A `NumberCell` is the text of a cell that is known to be a number.
"""

from pathlib import Path
from typing import Any

from graphsched.core.errors import InputError
from graphsched.io.limits import MAX_PAIRS
from graphsched.io.tables import Table
from graphsched.io.text import NumberCell
from graphsched.problems.workflow.formats.carbon.intensity import intensity_columns
from graphsched.problems.workflow.formats.carbon.series import CarbonSettings, RawSeries
from graphsched.problems.workflow.formats.carbon.table import series_of

_LIST_KEYS = ("data", "history", "forecast", "results", "records")
"""The keys under which an answer has its records."""
_SHARED_KEYS = ("unit", "units", "signal_type")
"""The keys of an answer, or of its "meta", that hold for every record."""


def read_api_records(answer: Any, path: Path, settings: CarbonSettings) -> RawSeries:
    """Return the series in `answer`, the parsed JSON of the file at `path`.

    Raises:
        InputError: It has no records with an intensity, holds several series, or has a value that is wrong.
    """
    records, shared = _find_records(answer, path)
    records = [shared | record for record in records]
    header = list(dict.fromkeys(key for record in records for key in record))
    if not intensity_columns(header, settings.intensity_column):
        wanted = f"'{settings.intensity_column}'" if settings.intensity_column else "a carbon intensity"
        found = ", ".join(header[:20]) or "none"
        cause = f"has no records with {wanted}; the keys are {found} (see {settings.column_key})"
        raise InputError(cause, path)
    MAX_PAIRS.require(len(records) * len(header), "its records times their keys", path)
    rows = [[_cell(record.get(key)) for key in header] for record in records]
    table = Table(path, header, rows, list(range(1, len(rows) + 1)), delimiter=",", line_label="record")
    return series_of(table, settings)


def _find_records(content: Any, path: Path) -> tuple[list[dict[str, Any]], dict[str, Any]]:
    """Return the records, and the keys around them that hold for all. An answer may be a single record."""
    shared: dict[str, Any] = {}
    while True:
        entries = content if isinstance(content, list) else [content]
        if not all(isinstance(entry, dict) for entry in entries):
            raise InputError("is JSON, but not a list of records with a time and a carbon intensity", path)
        first = entries[0] if entries else {}
        list_key = next((key for key in _LIST_KEYS if isinstance(first.get(key), list)), None)
        if list_key is None:
            return [_fields(entry) for entry in entries], shared
        if len(entries) > 1:
            raise InputError(
                f"holds {len(entries)} series; ask the API for one region and one forecast", path
            )
        for holder in (first, first.get("meta")):
            if isinstance(holder, dict):
                shared |= {key: holder[key] for key in _SHARED_KEYS if key in holder}
        content = first[list_key]


def _fields(record: dict[str, Any]) -> dict[str, Any]:
    """Unwrap a record of the older versions of Opendatasoft's API, on which RTE publishes."""
    for key in ("record", "fields"):
        if isinstance(record.get(key), dict):
            record = record[key]
    return record


def _cell(value: Any) -> str:
    if isinstance(value, int | float) and not isinstance(value, bool):
        return "" if value != value else NumberCell(value)  # NaN is how Python writes a missing value.
    return "" if value is None else str(value).strip()
