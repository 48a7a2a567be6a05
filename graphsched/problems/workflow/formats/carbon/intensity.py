"""Find the column of a table that holds the carbon intensity, and convert it to gCO2/kWh.

`header_words` splits a header into its words in lower case, and `header_key` joins those: "Carbon Intensity
(LCA)" has the key "carbonintensitylca". A column is given by its index. A `stated_name` is the header that
the user gave in `CarbonSettings`, or None to search for one. `g_per_kwh_of` gives the size of the unit in a
text, or None.
"""

import math
import re
from collections.abc import Sequence

from graphsched.core.errors import InputError, note, warn
from graphsched.io.tables import NULLS, Table, header_key, header_words
from graphsched.problems.workflow.formats.carbon.series import CarbonSettings, ForecastSettings
from graphsched.problems.workflow.formats.carbon.units import (
    G_PER_KWH,
    g_per_kwh_of,
    is_mass_or_power,
    mentions_energy,
)

INTENSITY_WORD = re.compile(r"intensit|co2|carbon|emission|^(avg|mean)?ci$|^a?ef$|^[ma]oer$|^lca$")
"""The abbreviations are carbon intensity, (average) emission factor, marginal or average operating emissions
rate, and life-cycle assessment."""
_OTHER_CARBON_WORD = re.compile(
    r"percent|^(pct|perc|share|low|zero|free|index|source|method|units?|type|level|version)$|^estimat"
)
"""Words that mark a column as being about carbon, but not as its intensity, as in "Low Carbon Percentage"."""
_BARE_VALUE = re.compile(r"(?i)(actual|value|forecast)\W*([(\[].*)?")
"""The headers that hold the intensity if no other says that it does."""
_PREFERENCES = (
    "intensity|kwh|mwh|ci$",
    "lca|lifecycle",
    "actual",
    "consumption|consumed",
    "avg|average",
    "^(?!.*forecast)",
)
"""Among several intensity columns, each pattern in turn keeps those that it matches, if there are any."""
_FORECAST_WORD = re.compile("forecast|predict|prognos|dayahead")
_USUALLY_G_PER_KWH = re.compile(r"intensit|ci$|tauxdeco2|tauxco2")
"""The headers under which providers give gCO2/kWh, so that a missing unit is worth only a note."""
_WATTTIME_SIGNAL = re.compile(r"(?i)(?<![a-z])[ma]oer(?![a-z])")
_PLAUSIBLE_PEAK_G_PER_KWH = (2, 1300)
"""If a series' largest value is outside this range, it is likelier to be in kg/kWh or in lb/MWh."""


def columns_named(header: Sequence[str], name: str) -> list[int]:
    """Return the columns with this header, or else those that have it as one word of their header."""
    exact = [column for column, cell in enumerate(header) if header_key(cell) == header_key(name)]
    return exact or [column for column, cell in enumerate(header) if header_key(name) in header_words(cell)]


def intensity_columns(header: Sequence[str], stated_name: str | None) -> list[int]:
    """Return the columns that may hold the carbon intensity."""
    if stated_name:
        return columns_named(header, stated_name)
    about_carbon = [
        column
        for column, cell in enumerate(header)
        if any(map(INTENSITY_WORD.search, header_words(cell)))
        and not any(map(_OTHER_CARBON_WORD.search, header_words(cell)))
        and "%" not in cell
    ]
    if about_carbon and all("forecast" in header_key(header[column]) for column in about_carbon):
        about_carbon = [
            column for column, cell in enumerate(header) if header_key(cell) == "actual"
        ] or about_carbon
    return about_carbon or [
        column
        for column, cell in enumerate(header)
        if _BARE_VALUE.fullmatch(cell) or (mentions_energy(cell) and g_per_kwh_of(cell))
    ]


def possible_columns(header: Sequence[str], settings: CarbonSettings) -> list[int]:
    """Return the columns that may hold the series which the settings ask for: the actual or the forecast."""
    if settings.intensity_column:
        return intensity_columns(header, settings.intensity_column)
    if isinstance(settings, ForecastSettings):
        forecasts = [cell if _FORECAST_WORD.search(header_key(cell)) else "" for cell in header]
        return intensity_columns(forecasts, None) or intensity_columns(header, None)
    taken = columns_named(header, settings.forecast_column) if settings.forecast_column else []
    return intensity_columns(["" if column in taken else cell for column, cell in enumerate(header)], None)


def choose_intensity_column(table: Table, settings: CarbonSettings) -> int:
    """Return the column of the intensity, with a note if there was a choice.

    Raises:
        InputError: Several columns are equally likely, or the only one is the forecast.
    """
    possible, key = possible_columns(table.header, settings), settings.column_key
    if not possible:
        cause = f"has no actual intensity beside the forecast '{settings.forecast_column}'; name it as {key}"
        raise InputError(f"{cause}, or set {key} in place of forecast_column", table.path)
    columns = [column for column in possible if table.has_data(column)] or possible
    for preferred in _PREFERENCES:
        columns = [
            column for column in columns if re.search(preferred, header_key(table.header[column]))
        ] or columns
    if len(columns) > 1:
        names = " or ".join(f"'{table.header[column]}'" for column in columns)
        raise InputError(f"the intensity could be {names}; name one as {key}", table.path)
    if len(possible) > 1:
        note(f"{table.path}: took the column '{table.header[columns[0]]}'; {key} names another")
    return columns[0]


def read_g_per_kwh(table: Table, column: int, settings: CarbonSettings) -> list[float | None]:
    """Return a column in gCO2/kWh, with None for a missing value.

    Raises:
        InputError: A cell is not a number, or a unit is not understood or contradicts another.
    """
    header = table.header[column]
    header_unit = _header_unit(header, unit_is_set=settings.unit is not None) or _preamble_unit(table)
    values, sizes = table.numbers_with_units(column, G_PER_KWH, header_unit, usual=settings.unit or "")
    if not any(sizes):
        sizes = [_unstated_size(table, column, values, isinstance(settings, ForecastSettings))] * len(values)
    elif (set_size := settings.unit_g_per_kwh) and not any(
        math.isclose(size or 0, set_size) for size in sizes
    ):
        raise InputError(
            f"states another unit for '{header}' than the host's unit, '{settings.unit}'", table.path
        )
    elif any(size and not math.isclose(size, 1) for size in sizes):
        note(f"{table.path}: converted '{header}' to gCO2/kWh")
    return [value * size if value and size else value for value, size in zip(values, sizes, strict=True)]


def _header_unit(header: str, unit_is_set: bool) -> str:
    """Return the part of a header that is meant as a unit, or an empty string.

    A part that is not understood is returned too, so that it gets refused, unless the host sets the unit.
    """
    if g_per_kwh_of(header):
        return header
    if unit_is_set:
        return ""
    for part in re.findall(r"[(\[]([^()\[\]]*)", header):
        is_ratio = re.search(r"[a-z].*(/| per )|(/| per ).*[a-z]", part)  # Not so "DE/LU", which is a place.
        if is_ratio or mentions_energy(part) or is_mass_or_power(part):
            return part
    ratio = re.search(r"([^\W_]+)(?:/|[ _]per[ _])([^\W_]+)", header)
    is_unknown_mass = ratio and mentions_energy(ratio[2]) and not INTENSITY_WORD.search(ratio[1].casefold())
    return ratio[0] if ratio and is_unknown_mass else ""


def _preamble_unit(table: Table) -> str:
    """Return a line above the header that states a unit, or an empty string."""
    return next(filter(g_per_kwh_of, table.preamble.splitlines()), "")


def _unstated_size(table: Table, column: int, values: Sequence[float | None], is_forecast: bool) -> float:
    """Return the size of the unit for a column that states none, and say what was assumed."""
    header = table.header[column]
    # A column of units that is understood has been applied, so one that has data is not understood.
    if (unit_column := table.find(["unit", "units"])) is not None:
        for row, unit in enumerate(table.texts(unit_column)):
            if unit.casefold() not in NULLS and unit not in G_PER_KWH:
                raise table.error(row, unit_column, f"'{unit}' is not a unit of carbon intensity")
    subject = f"{table.path}: '{header}' states no unit"
    signal_column = table.find(["signaltype", "datatype", "signal"])
    signal = "" if signal_column is None else table.texts(signal_column)[0]
    is_watttime = _WATTTIME_SIGNAL.search(f"{header} {signal}")
    peak = max(filter(None, values), default=0.0)
    lowest, highest = _PLAUSIBLE_PEAK_G_PER_KWH
    is_plausible = not 0 < peak < lowest and (is_watttime or peak < highest)
    # An unknown word in brackets may be a unit as well as a place.
    has_unknown_word = re.search(r"(?i)[(\[](?!direct|lca|life|actual|forecast)", header)
    is_known_kind = is_forecast or _USUALLY_G_PER_KWH.search(header_key(header))
    is_usual = is_watttime or (is_known_kind and not has_unknown_word)
    report = note if is_usual and is_plausible else warn
    assumed = "lb/MWh, as WattTime gives it," if is_watttime else "g/kWh"
    report(f"{subject}, so {assumed} is assumed; the host's key unit sets another")
    return G_PER_KWH["lb/MWh"] if is_watttime else 1.0
