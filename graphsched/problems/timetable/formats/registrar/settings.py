"""Read the table `term`, which has a row for each setting. Times are in minutes since midnight."""

from datetime import date, timedelta

from graphsched.core.errors import note, unknown
from graphsched.io.tables import header_key
from graphsched.problems.timetable.formats.registrar import cells
from graphsched.problems.timetable.formats.registrar.columns import Columns, keys_of
from graphsched.problems.timetable.tables import (
    SLOT_MINUTES,
    WEEKDAYS,
    Calendar,
    listed,
    time_of_day,
    weekday_names,
)

_REQUIRED = (
    "first_day start_date first_date term_start",
    "weeks number_of_weeks teaching_weeks",
    "days weekdays teaching_days",
    "day_start start_time day_starts",
    "day_end end_time day_ends",
)
_OPTIONAL = ("step_minutes step step_min slot_minutes", "timezone tz zone", "name term title")
"""Each text has a setting's name and then its synonyms."""
_SETTING_OF_KEY = {key: names.split()[0] for names in (*_REQUIRED, *_OPTIONAL) for key in keys_of(names)}
_DEFAULT_STEP_MINUTES = 60
_MAX_WEEKS = 53


def _setting_named(text: str) -> str:
    if header_key(text) not in _SETTING_OF_KEY:
        raise ValueError(unknown("setting", text, dict.fromkeys(_SETTING_OF_KEY.values())))
    return _SETTING_OF_KEY[header_key(text)]


def read_calendar(table: Columns, default_name: str) -> Calendar:
    """Read the settings.

    Raises:
        InputError: A setting is unknown, missing, given twice or invalid.
    """
    given = _rows_by_setting(table)
    (weeks,) = given["weeks"].whole_numbers("value", least=1, most=_MAX_WEEKS)
    (days,) = given["days"].parse("value", cells.parse_days)
    (day_start,) = given["day_start"].parse("value", cells.parse_time)
    (day_end,) = given["day_end"].parse("value", cells.parse_end_time)
    if day_end <= day_start:
        cause = f"the day ends at {time_of_day(day_end)}, but begins at {time_of_day(day_start)}"
        raise given["day_end"].error(0, "value", cause)
    step = given["step_minutes"].minutes("value")[0] if "step_minutes" in given else _DEFAULT_STEP_MINUTES
    for setting, minutes in (("day_start", day_start), ("step_minutes", step)):
        if minutes % SLOT_MINUTES:
            raise given[setting].error(0, "value", f"{setting} must be a multiple of {SLOT_MINUTES} minutes")
    return Calendar(
        name=given["name"].parse("value", cells.parse_name)[0] if "name" in given else default_name,
        first_day=_first_day(given["first_day"].parse("value", cells.parse_date)[0], days),
        weeks=weeks,
        days=days,
        day_start=day_start,
        day_end=day_end,
        step_minutes=int(step),
        timezone=given["timezone"].parse("value", cells.parse_timezone)[0] if "timezone" in given else None,
        rows={setting: row.rows[0] for setting, row in given.items()},
    )


def _rows_by_setting(table: Columns) -> dict[str, Columns]:
    """Return the row of each setting as a table of its own. An optional one without a value is left out."""
    required = [names.split()[0] for names in _REQUIRED]
    given: dict[str, Columns] = {}
    values = table.parse("value", str, default="")
    for position, setting in enumerate(table.parse("setting", _setting_named)):
        if setting in given:
            raise table.error(position, "setting", f"'{setting}' is in row {given[setting].rows[0]} too")
        if values[position] or setting in required:
            given[setting] = table.only(position)
    if missing := [f"'{setting}'" for setting in required if setting not in given]:
        raise table.table_error(f"needs a row for {listed(missing)}")
    return given


def _first_day(stated: date, days: int) -> date:
    """Return the stated day, or the next Monday if no teaching day is left in its week."""
    weekday = stated.weekday()
    subject = f"first_day, {stated}, is a {WEEKDAYS[weekday]}"
    if not days >> weekday:
        note(f"{subject}, so week 1 begins on the Monday after it")
        return stated + timedelta(days=7 - weekday)
    if days_gone := days % (1 << weekday):
        note(f"{subject}, so in week 1 nothing meets on {weekday_names(days_gone)}")
    return stated
