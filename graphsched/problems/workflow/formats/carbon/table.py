"""Read carbon intensity from a table: CSV, a workbook, or the records of an API's answer.

`parse_table` takes the first row that passes a test as the header. A `Table` has that `header`, and its
`rows` as text. `time_columns` and `intensity_columns` give the columns whose headers suggest those contents,
or that have the name which the user stated.
"""

from dataclasses import replace
from pathlib import Path

from graphsched.core.errors import note
from graphsched.io.tables import NoHeaderError, Table, parse_table
from graphsched.problems.workflow.formats.carbon.generation import is_generation_header, read_generation
from graphsched.problems.workflow.formats.carbon.intensity import (
    choose_intensity_column,
    intensity_columns,
    read_g_per_kwh,
)
from graphsched.problems.workflow.formats.carbon.series import CarbonSettings, RawSeries
from graphsched.problems.workflow.formats.carbon.timestamps import read_timestamps, time_columns

_EXPORT_HEADERS = ("p\u00e9rim\u00e8tre", "perimetre", "generationperc")
"""Columns that mark RTE's éCO2mix and the British system operator's generation mix, which have dozens."""


def read_carbon_table(text: str, path: Path, settings: CarbonSettings) -> RawSeries:
    """Return the rows of the table in `text`, the content of the file at `path`, converted to gCO2/kWh.

    Raises:
        InputError: There is no time or intensity column, several columns could be the intensity, or an
            intensity or its unit cannot be read.
    """

    def names_both(cells: list[str]) -> bool:
        times = time_columns(cells, settings.time_column)
        return bool(times and set(intensity_columns(cells, settings.intensity_column)) - {times[0]})

    def names_intensity(cells: list[str]) -> bool:
        """The time column is then found by its cells. A title has only one cell."""
        has_several_cells = sum(map(bool, cells)) > 1 and not settings.time_column
        return has_several_cells and bool(intensity_columns(cells, settings.intensity_column))

    expected_time = f"'{settings.time_column}'" if settings.time_column else "a time column"
    expected_value = f"'{settings.intensity_column}'" if settings.intensity_column else "an intensity column"
    expected = f"{expected_time} and {expected_value} (time_column and {settings.column_key} name them)"
    try:
        table = parse_table(
            text, path, lambda cells: names_both(cells) or is_generation_header(cells), expected
        )
    except NoHeaderError:
        table = parse_table(text, path, names_intensity, expected)
    table = _without_footnotes(table)
    table.usage.is_known_export = table.find(_EXPORT_HEADERS) is not None
    if not intensity_columns(table.header, settings.intensity_column):
        return read_generation(table, settings)
    return series_of(table, settings)


def series_of(table: Table, settings: CarbonSettings) -> RawSeries:
    """Return the series in a table that has a column of intensities."""
    column = choose_intensity_column(table, settings)
    timestamps = read_timestamps(table, settings)
    label = f"{table.header[column]} {table.unit(column)}".strip()
    return RawSeries(timestamps, read_g_per_kwh(table, column, settings), label)


def _without_footnotes(table: Table) -> Table:
    """Cut off the last rows if they hold only a sentence, as the disclaimer in RTE's files does."""

    def is_sentence(cells: list[str]) -> bool:
        return not any(cells[1:]) and " " in cells[0] and not cells[0][0].isdigit()

    count = len(table.rows)
    while count > 1 and is_sentence(table.rows[count - 1]):
        count -= 1
    if count < len(table.rows):
        note(f"{table.path}: the text from {table.place(count)} on is not read")
    return replace(table, rows=table.rows[:count], lines=table.lines[:count])
