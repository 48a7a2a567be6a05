"""Estimate carbon intensity from ENTSO-E's export "Actual Generation per Production Type".

ENTSO-E publishes no intensity. The estimate is the mean of the production types' life-cycle emission factors,
weighted by their generation. Imports are not in the file, and are left out.

The export is wide, with a column such as "Solar - Actual Aggregated [MW]" for each type, or long, with the
columns "Production Type" and "Generation (MW)".
"""

import re
from collections import defaultdict
from collections.abc import Iterator, Sequence
from dataclasses import replace

from graphsched.core.errors import InputError, warn
from graphsched.io.tables import Table, has_columns, header_key
from graphsched.problems.workflow.formats.carbon.series import CarbonSettings, RawSeries
from graphsched.problems.workflow.formats.carbon.timestamps import read_timestamps, time_columns

_G_PER_KWH_BY_TYPE = {
    "storage": None,  # It gives back what was generated earlier, and is left out.
    "coal|peat": 820.0,
    "oil": 650.0,
    "gas": 490.0,
    "biomass|waste|otherrenewable": 230.0,
    "solar": 48.0,
    "geothermal": 38.0,
    "hydro": 24.0,
    "marine": 17.0,
    "nuclear|windoffshore": 12.0,
    "wind": 11.0,
    "other": 700.0,
}
"""The first pattern that is in a type's name gives its factor. They are the medians of IPCC AR5, Working
Group III, Annex III, Table A.III.2. That has no oil and no "other", whose factors lie between those of gas
and coal."""
_WIDE_HEADER = re.compile(r"(?P<type>.+)actualaggregated(mw)?")
_is_long_header = has_columns(["productiontype"], ["generationmw"])


def is_generation_header(cells: list[str]) -> bool:
    """Say whether a row is the header of either form of the export."""
    is_wide = any(_WIDE_HEADER.fullmatch(header_key(cell)) for cell in cells)
    return bool(time_columns(cells, None)) and (is_wide or _is_long_header(cells))


def read_generation(table: Table, settings: CarbonSettings) -> RawSeries:
    """Return the estimated intensity of each period, with a warning that says how it was made.

    Raises:
        InputError: A production type is unknown, or the file has several areas.
    """
    if (area_column := table.find(["area"])) is not None and len(set(table.texts(area_column))) > 1:
        raise InputError("has several areas; keep one zone's rows", table.path)
    # The long form has several rows for a period. The wide form has one, also where a local time repeats.
    period_column = time_columns(table.header, None)[0]
    is_long = _is_long_header(table.header)
    periods: Sequence[object] = table.texts(period_column) if is_long else table.lines
    first_rows: dict[object, int] = {}
    for row, period in enumerate(periods):
        first_rows.setdefault(period, row)

    generation_mw: dict[object, float] = defaultdict(float)
    emissions_kg_per_h: dict[object, float] = defaultdict(float)
    for row, factor, power_mw in _entries(table, is_long):
        if factor and power_mw and power_mw > 0:
            generation_mw[periods[row]] += power_mw
            emissions_kg_per_h[periods[row]] += power_mw * factor
    values = [
        emissions_kg_per_h[period] / generation_mw[period] if period in generation_mw else None
        for period in first_rows
    ]
    warn(
        f"{table.path}: holds generation by production type, and no carbon intensity; that is estimated with "
        "the IPCC's life-cycle emission factors, without imports"
    )
    rows = first_rows.values()
    by_period = replace(
        table, rows=[table.rows[row] for row in rows], lines=[table.lines[row] for row in rows]
    )
    return RawSeries(read_timestamps(by_period, settings), values, "estimated from generation")


def _entries(table: Table, is_long: bool) -> Iterator[tuple[int, float | None, float | None]]:
    """Yield a row, an emission factor and the MW, for each production type in each period."""
    if is_long:
        types = table.texts(table.find(["productiontype"]) or 0)  # `or 0` is for the type checker.
        factors = {name: _factor(name, table) for name in set(types)}
        for row, power_mw in enumerate(table.numbers(table.find(["generationmw"]) or 0)):
            yield row, factors[types[row]], power_mw
        return
    for column, header in enumerate(table.header):
        if match := _WIDE_HEADER.fullmatch(header_key(header)):
            factor = _factor(match["type"], table)
            yield from ((row, factor, power_mw) for row, power_mw in enumerate(table.numbers(column)))


def _factor(production_type: str, table: Table) -> float | None:
    for pattern, factor in _G_PER_KWH_BY_TYPE.items():
        if re.search(pattern, header_key(production_type)):
            return factor
    raise InputError(f"has the production type '{production_type}', whose emissions are unknown", table.path)
