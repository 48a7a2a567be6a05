"""Turn bytes into text with charset-normalizer.

Its ranking cannot be trusted on short files: it takes "São" in Windows-1252 for Japanese, and "ÄÖÜ" in UTF-8
for Korean. So it is given few encodings, and of those that fit the bytes, the likeliest beforehand is taken.
"""

import codecs
import math
import os
from pathlib import Path

from charset_normalizer import from_bytes
from charset_normalizer.utils import iana_name

from graphsched.core.errors import InputError, note, warn

_VARIABLE = "GRAPHSCHED_ENCODING"
"""The environment variable that names the encoding of files that are not in Unicode."""
_UNICODE = ("ascii", "utf_8", "utf_16", "utf_32")
"""The last two are considered only for a file that begins with their byte order mark."""
_WESTERN = ("cp1252", "latin_1")
"""Latin-1 also gives a meaning to the five bytes that Windows-1252 lacks."""
_WIDE = ("utf_16_le", "utf_16_be", "utf_32")
"""The encodings in which a text can have a zero among its first two bytes."""


def decode(data: bytes, path: Path) -> str:
    """Decode the bytes of the file at `path`, and say which encoding was assumed unless it is Unicode.

    Raises:
        InputError: No encoding fits.
    """
    stated = _stated_encoding()
    likeliest_first = (*_UNICODE, *([stated] if stated else _WESTERN))
    matches = from_bytes(
        data,
        cp_isolation=list(_WIDE if 0 in data[:2] else likeliest_first),
        threshold=math.inf,  # A table of numbers and signs is no less a text than prose is.
        preemptive_behaviour=False,
    )
    in_order = (match for name in likeliest_first for match in matches if name in match.could_be_from_charset)
    match = next(in_order, matches.best())
    if match is None:
        raise InputError(f"is not a text file{f' in UTF-8 or {stated}' if stated else ''}", path)
    text = str(match)
    if not (stated or "\0" in text or {*_UNICODE, *_WIDE} & set(match.could_be_from_charset)):
        # `chaos` is above 0 if the text has letters or signs that seldom stand together.
        report = warn if match.chaos else note
        report(
            f"{path}: is not UTF-8, so the encoding Windows-1252 is assumed; "
            f"if names look wrong, set {_VARIABLE}, as to gbk, shift_jis or cp1251"
        )
    return text


def _stated_encoding() -> str | None:
    """Return the encoding that the user has set, under the name that charset-normalizer has for it."""
    if not (name := os.environ.get(_VARIABLE, "").strip()):
        return None
    try:
        return iana_name(codecs.lookup(name).name, strict=False)
    except LookupError:
        raise InputError(f"'{name}' is not an encoding such as gbk or cp1251", _VARIABLE) from None
