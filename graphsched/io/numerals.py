"""Parse numbers as spreadsheets write them in different countries: 1,234.5 or 1.234,5 or 1 234,5.

The decimal mark is a point or a comma, and the other of the two may separate thousands. A cell is the text
of one field of a table, and a numeral is a cell after `clean_numeral`.
"""

import math
import re
import unicodedata

MAX_EXACT_INTEGER = 2**53
"""Up to this size, a float holds every whole number exactly."""

_SPACE_OR_APOSTROPHE_IN_NUMBER = re.compile(r"(?<=\d)[\s'\u2019](?=\d{3})")
_MINUS_SIGN = "\u2212"


def clean_numeral(cell: str) -> str:
    """Remove a leading apostrophe, and spaces or apostrophes between thousands. Signs become ASCII."""
    # NFKC turns variants, such as full-width digits and no-break spaces, into the plain characters.
    text = unicodedata.normalize("NFKC", cell).lstrip("'")
    return _SPACE_OR_APOSTROPHE_IN_NUMBER.sub("", text).replace(_MINUS_SIGN, "-")


def parse_numeral(numeral: str, decimal_mark: str) -> float:
    """Return the value of a cleaned numeral, or NaN if it is no number under this decimal mark."""
    separator = "," if decimal_mark == "." else "."
    grouped_in_thousands = rf"[+-]?[1-9]\d{{0,2}}([{separator}]\d{{3}})+([{decimal_mark}]\d*)?"
    if re.fullmatch(grouped_in_thousands, numeral):
        numeral = numeral.replace(separator, "")
    plain_or_scientific = rf"[+-]?(\d+[{decimal_mark}]?\d*|[{decimal_mark}]\d+)([eE][+-]?\d+)?"
    if not re.fullmatch(plain_or_scientific, numeral):
        return math.nan
    return float(numeral.replace(",", "."))
