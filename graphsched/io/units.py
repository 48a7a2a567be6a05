"""Convert units with pint, as the headers and cells of tables spell them.

Pint knows the units and their sizes. But it minds case, and reads "m" as metres and "G" as gauss wherever
they stand. So each quantity first respells what people write: under `SECONDS`, "m" is a minute. A quantity is
named after its base unit, so `SECONDS["min"]` is 60.
"""

import functools
import math
import re
import unicodedata
from collections.abc import Callable, Iterable, Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

Units = Mapping[str, float]
"""It maps a unit's spelling to its size in a base unit. It is a `Quantity`, or a dict whose spellings are in
lower case and without punctuation, such as `{"vehs": 1, "vehh": 1 / 3600}`."""

_NAME_OR_RATIO = re.compile(r"[^\W\d]+(/[^\W\d]+)?")
_SIGNS = ("%", "$", "\u20ac", "\u00a3", "\u00a5", "EUR", "USD", "GBP")


@functools.cache
def _registry() -> Any:
    import pint  # With its definitions, it takes over half a second.

    return pint.UnitRegistry()


@functools.lru_cache(maxsize=1024)
def size_in(base: str, unit: str) -> float | None:
    """Return how many of `base` make one `unit`, or None if that is no unit of the same dimension.

    Both are spelt as pint does, and are a name or a ratio of two. Pint is never given a longer expression.
    """
    if unit == base:
        return 1.0
    if not _NAME_OR_RATIO.fullmatch(unit):
        return None
    try:
        return float(_registry().convert(1.0, unit, base))
    except (
        Exception
    ):  # Besides its own errors, pint lets through those of Python's tokenizer and of `assert`.
        return None


@dataclass(frozen=True, eq=False)
class Quantity(Mapping[str, float]):
    """The units of one quantity. Any spelling may be looked up, but iterating gives only some examples."""

    base: str
    """The unit that has the size 1, as pint spells it."""
    examples: tuple[str, ...]
    """Usual units, for messages."""
    respell: Callable[[str], str] = str
    """Turns a spelling in lower case into pint's."""
    size_range: tuple[float, float] = (0.0, math.inf)
    """The smallest and the largest size that is accepted."""

    def __getitem__(self, spelling: str) -> float:
        plain = unicodedata.normalize("NFKC", spelling).casefold().strip(" ()[]{}.,:_-")
        plain = re.sub(r"^in[ _]?(?=[^\Wc])", "", plain)  # As in "runtimeInSeconds", but not in "inches".
        size = size_in(self.base, self.respell(plain)) if plain else None
        if size is None or not self.size_range[0] <= size <= self.size_range[1]:
            raise KeyError(spelling)
        return size

    def __iter__(self) -> Iterator[str]:
        return iter(self.examples)

    def __len__(self) -> int:
        return len(self.examples)


def _respell_time(unit: str) -> str:
    """A format such as "h:mm:ss" stands for the unit of its first part."""
    first_part = re.sub(r"^(d+-)?\[?([hm])\2?\]?:[ms:.]+$", r"\2", unit)
    return "min" if first_part == "m" else first_part


def _respell_bytes(unit: str) -> str:
    """Every prefix is a power of 1,024, as in Slurm's "4G". Other units, such as angles, give ""."""
    if prefixed := re.fullmatch(r"([kmgtp])(i?b?|[a-z]{0,3} ?bytes?)", unit):
        return f"{prefixed[1].upper()}iB"
    return "B" if unit in ("b", "byte", "bytes") else ""


def _respell_speed(unit: str) -> str:
    """A header may have lost the slash of "km/h" or "m/s"."""
    return re.sub(r"^(k?m)[ _]?([hs])$", r"\1/\2", re.sub(r"[ _]per[ _]| ?/ ?", "/", unit))


# Months and years have no fixed length, and their symbols, such as "a", are likelier to mean something else.
SECONDS = Quantity("s", ("s", "ms", "min", "h", "days"), _respell_time, size_range=(0.9e-9, 14 * 86400))
BYTES = Quantity("B", ("bytes", "KB", "MB", "GB"), _respell_bytes)
MEGABYTES = replace(BYTES, base="MiB")
METRES = Quantity("m", ("m", "km", "miles"), size_range=(1e-3, 1e4))
METRES_PER_SECOND = Quantity("m/s", ("m/s", "km/h", "mph"), _respell_speed)
DEGREES = Quantity("deg", ("degrees", "radians"), lambda unit: "deg" if unit == "\u00b0" else unit)
JOULES = Quantity(
    "J", ("J", "kJ", "kWh"), lambda unit: unit.replace("j", "J").replace("wh", "Wh"), (1, math.inf)
)
GRAMS = Quantity("g", ("g", "kg"))


def is_unit(text: str) -> bool:
    """Say whether a text is a unit of one of the quantities here, a currency or a percent sign."""
    quantities = (SECONDS, BYTES, METRES, METRES_PER_SECOND, DEGREES, JOULES, GRAMS)
    return text in _SIGNS or any(text in units for units in quantities)


class NameWithUnit(str):
    """The name of a column whose header may go on with one of `units`, as in "length (km)"."""

    units: Units


def with_units(names: Iterable[str], units: Units) -> list[str]:
    """Mark the names of a column so that, in a table, they also match headers that add one of these units."""
    marked = [NameWithUnit(name) for name in names]
    for name in marked:
        name.units = units
    return list(marked)
