"""Recognise a unit of carbon intensity, which is any mass over any energy, and give its size in gCO2/kWh.

The name of the gas is dropped, as is "per", so "lbs_co2_per_mwh" is left as the words "lbs" and "mwh". Those
are respelt for `size_in`, which has pint convert them.
"""

import re
import unicodedata

from graphsched.core.errors import warn
from graphsched.io.units import Quantity, size_in

_NOISE = re.compile(
    r"(?i)co\W?2[ _-]?(equivalents?|eq|e(?![a-z]))?|(?<![a-z])([e\u00e9]q|e|of|de|par|pro|per|el)(?![a-z])"
    r"|per(?=[kmgt]?wh)|carbon dioxide|equivalents?"
)
"""The words between and around the mass and the energy."""
_ENERGY = re.compile(
    r"(?P<prefix>[kmgt]|mm|kilo|mega|giga|tera)?(?:(?P<wh>whe?|watthours?)|(?P<j>j|joules?)|btu)"
)
_MASS_BY_SYMBOL = {"Mg": "tonne", "Mt": "megatonne"}
"""The only masses in which case matters: mg is a milligram, and mt or MT a metric ton."""
_MASS_BY_WORD = {
    **dict.fromkeys(("gr", "gm", "gramme", "grammes"), "g"),
    **dict.fromkeys(("mt", "ton", "tons"), "tonne"),
    "kt": "kilotonne",
}
"""The masses that pint lacks, or takes for grains, short tons and knots."""


def _words(text: str) -> list[str]:
    spaced = _NOISE.sub(" ", unicodedata.normalize("NFKC", text))
    spaced = re.sub(r"(?i)(w|watt)[ \u00b7\u22c5.*_-](?=(h|hours?)\b)", r"\1", spaced)  # "kW h", "watt-hour"
    spaced = re.sub(r"(?i)\b([kmgt]) (?=wh\b)", r"\1", spaced)  # "K Wh"
    spaced = re.sub(r"(?i)(?<![a-z])(k?g|lbs?|t)(?=[kmg]wh)", r"\1 ", spaced)  # "gkWh"
    return re.findall(r"(?i)(?:metric|short|long)[ _]tons?|[^\W\d_]+", spaced)


def _energy(word: str) -> str | None:
    """Respell a unit of energy, or return None. As a prefix, "m" is mega, as is the "MM" of MMBtu."""
    if not (match := _ENERGY.fullmatch(word.casefold())):
        return None
    prefix = (match["prefix"] or "")[:1].upper().replace("K", "k")
    return prefix + ("Wh" if match["wh"] else "J" if match["j"] else "Btu")


def _mass(word: str) -> str:
    plain = word.casefold().replace(" ", "_")
    return _MASS_BY_SYMBOL.get(word) or _MASS_BY_WORD.get(plain, plain)


def g_per_kwh_of(text: str) -> float | None:
    """Return the size of the unit that stands in a text, such as a header, or None if there is none.

    Examples:
        >>> g_per_kwh_of("Intensity (kg CO2e per kWh)"), g_per_kwh_of("Intensity")
        (1000.0, None)
    """
    words = _words(text)
    for mass, energy in zip(words, map(_energy, words[1:]), strict=False):
        if energy and (size := size_in("g/kWh", f"{_mass(mass)}/{energy}")):
            if mass.casefold() in ("ton", "tons"):
                warn(f"'{text}' is read in metric tons; for US tons, write 'short tons'")
            return size
    return None


def mentions_energy(text: str) -> bool:
    """Say whether a text has a unit of energy, other than a lone "J"."""
    return any(len(word) > 1 and _energy(word) for word in _words(text))


def is_mass_or_power(text: str) -> bool:
    """Say whether a text is a unit such as "tCO2" or "MW", in which no intensity can be."""
    return (
        re.fullmatch(r"[km]?g|[km]?t|tonnes?|tons?|lbs?|[kmg]w|ppm", " ".join(_words(text)).lower())
        is not None
    )


class _Intensity(Quantity):
    def __getitem__(self, spelling: str) -> float:
        if (size := g_per_kwh_of(spelling)) is None:
            raise KeyError(spelling)
        return size


G_PER_KWH = _Intensity("g/kWh", ("g/kWh", "kg/MWh", "lb/MWh"))
"""The units of carbon intensity, in the form that a table's methods take."""
