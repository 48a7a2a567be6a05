"""Compare a table's headers with the names that a reader looks for.

A name is a key: a header in lower case, without spaces or punctuation. A `NameWithUnit` also matches a header
that goes on with a unit. `Units` map a unit's spelling to its size, and a `Quantity` is one that takes any
spelling.
"""

import functools
import re
import unicodedata
from collections.abc import Callable, Collection

from graphsched.io.units import NameWithUnit, Quantity, Units

_CAMEL_CASE_BOUNDARY = re.compile(r"(?<=[a-z]{2})(?=[A-Z][a-z])")
_IN_BRACKETS = re.compile(r"[(\[][^()\[\]]*[)\]]")


def header_words(header: str) -> list[str]:
    """Split a header into lower-case words: "carbonIntensity (g/kWh)" gives carbon, intensity, g, kwh."""
    spaced = _CAMEL_CASE_BOUNDARY.sub(" ", unicodedata.normalize("NFKC", header))
    return re.findall(r"[^\W_]+", spaced.casefold())


@functools.lru_cache(maxsize=256)
def header_key(header: str) -> str:
    """Return the form in which headers are compared: "Run time (s)" gives "runtimes"."""
    return "".join(header_words(header))


def unit_size(unit: str, units: Units) -> float | None:
    """Return the size of a unit as a table spells it, or None if it is not among `units`."""
    return units.get(unit if isinstance(units, Quantity) else header_key(unit))


def text_after(name: str, header: str) -> str:
    """Return what follows a name in a header that begins with it: "(min)" for "Run time (min)"."""
    past_the_name = rf"(?:[\W_]*[^\W_]){{{len(name)}}}[\s_,:/.-]*"
    return re.sub(past_the_name, "", unicodedata.normalize("NFKC", header), count=1).strip()


def has_name(header: str, name: str) -> bool:
    """Say whether a header is that of the column `name`.

    Text in brackets after a `NameWithUnit` is taken for a unit even if it is none, so that it gets refused.
    """
    key = header_key(header)
    if key == name or not (isinstance(name, NameWithUnit) and key.startswith(name)):
        return key == name
    unit = text_after(name, header)
    return bool(_IN_BRACKETS.fullmatch(unit) or unit_size(unit, name.units))


def has_columns(*choices: Collection[str]) -> Callable[[list[str]], bool]:
    """Make a test for the header row. Each argument holds the names that one required column may have."""
    return lambda cells: all(
        any(has_name(cell, name) for cell in cells for name in names) for names in choices
    )
