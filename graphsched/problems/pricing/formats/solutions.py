"""Reading and writing the prices of a solution, as JSON or as a table.

The JSON form is `{"format": 1, "prices": {station: [a price for each period]}}`. A table is written in long
form, with the columns station, period and price. It may also be read in wide form, with a row for each
station and a column for each period.

`parse_table` reads CSV or a workbook, from the first row that has the required columns, into a table with a
`header` and `rows`. Its `find` gives the index of the column that has one of some names, or None. `texts`,
`integers` and `numbers` read one column, `quantities` converts one to its base unit, and `error` makes an
InputError that names a cell.
"""

import json
import re
from pathlib import Path

from graphsched.core.errors import InputError
from graphsched.core.settings import FileFields
from graphsched.io.atomic import write_atomic
from graphsched.io.documents import looks_like_json
from graphsched.io.solution_tables import parse_json_solution
from graphsched.io.tables import format_csv, has_columns, naming_unread_columns, parse_table
from graphsched.io.text import read_text
from graphsched.io.units import Quantity, with_units
from graphsched.problems.pricing.solution import Prices

FORMAT = 1
"""The version of the JSON format."""
_STATION_HEADERS = ("station", "name", "agent")
"""The headers that a table's column of stations may have."""
_WRITTEN_HEADERS = ("station", "period", "price")
_PRICE_UNIT = re.compile(
    r"(?:(?P<cents>ct?|cents?|p|\u00a2)|[$\u20ac\u00a3\u00a5]|euros?|eur|usd|gbp|chf|cny|rmb|jpy|[acn][auz]d|[dns][eko]k)"
    r"(?:(?: ?/ ?|[ _]per[ _]|_)(?P<prefix>[km]?)wh)?"
)
"""A currency, which is taken to be the game's, or its cents. The energy is a kWh unless another follows."""


def _respell_price(unit: str) -> str:
    """Spell a price's unit for pint, which has no money: the currency is a count, and a cent is 1% of it."""
    if not (match := _PRICE_UNIT.fullmatch(unit)):
        return ""
    energy = {"m": "MWh", "": "Wh"}.get(match["prefix"], "kWh")
    return f"{'percent' if match['cents'] else 'count'}/{energy}"


_PER_KWH = Quantity("count/kWh", ("EUR/kWh", "ct/kWh", "$/MWh"), _respell_price)


class _PricesFile(FileFields):
    """The contents of a JSON solution."""

    prices: dict[str, list[float]]
    """For each station's name, its price in each period."""


def read_prices(path: Path) -> Prices:
    """Read a solution in either form, as its content shows. Raise an InputError if it is neither."""
    text = read_text(path)
    if looks_like_json(text):
        return Prices(parse_json_solution(text, path, _PricesFile, FORMAT).prices)
    return _parse_price_table(text, path)


def write_prices(solution: Prices, path: Path) -> None:
    """Write a solution as a table if the path ends in .csv, and otherwise as JSON."""
    by_station = {name: [float(price) for price in prices] for name, prices in solution.prices.items()}
    if path.suffix.lower() == ".csv":
        rows = (
            (name, period, price)
            for name, prices in by_station.items()
            for period, price in enumerate(prices, 1)
        )
        write_atomic(path, format_csv(_WRITTEN_HEADERS, rows))
    else:
        # One line for each station, which `json.dumps` cannot be told to write.
        lines = ",\n".join(
            f"  {json.dumps(name)}: {json.dumps(prices)}" for name, prices in by_station.items()
        )
        write_atomic(path, f'{{"format": {FORMAT}, "prices": {{\n{lines}\n}}}}\n')


@naming_unread_columns()
def _parse_price_table(text: str, path: Path) -> Prices:
    """Read a table in long form if it has the columns period and price, and otherwise in wide form."""
    table = parse_table(text, path, has_columns(_STATION_HEADERS), "station, period and price")
    station_column = table.find(_STATION_HEADERS)
    period_column = table.find(["period"])
    price_column = table.find(with_units(["price"], _PER_KWH))
    # The header was required to have this column, so `or 0` only satisfies the type checker.
    station_names = table.texts(station_column or 0)
    rows = range(len(table.rows))

    # Each entry is (row, period, price). An empty cell is an error, so no price is None.
    if period_column is None or price_column is None:
        columns = [
            table.numbers(column, required=True)
            for column, header in enumerate(table.header)
            if column != station_column and header
        ]
        entries = [(row, period, prices[row]) for row in rows for period, prices in enumerate(columns)]
    else:
        prices = table.quantities(["price"], _PER_KWH, required=True)
        entries = list(zip(rows, table.integers(period_column), prices, strict=True))

    by_station: dict[str, dict[int, float]] = {name: {} for name in station_names}
    for row, period, price in entries:
        name = station_names[row]
        if period in by_station[name]:
            # The wide form has no column of periods, so the error then names the first column.
            raise table.error(row, period_column or 0, f"station '{name}' has a second price for this period")
        by_station[name][period] = price or 0.0

    # Periods may count from 0 or from 1.
    first_period = min([1, *(period for _, period, _ in entries)])
    for name, by_period in by_station.items():
        for period in set(range(first_period, first_period + len(by_period))) - by_period.keys():
            raise InputError(f"station '{name}' has no price for period {period}", path)
    return Prices(
        {name: [by_period[period] for period in sorted(by_period)] for name, by_period in by_station.items()}
    )
