"""What the user is told about input: an error, a warning or a note."""

import difflib
import logging
import re
import unicodedata
import warnings
from collections.abc import Iterable


def printable(text: str) -> str:
    """With control characters spelt out, so that a name can neither break a line nor steer a terminal."""
    return re.sub(r"[\x00-\x1f\x7f-\x9f\ud800-\udfff]", lambda found: ascii(found[0])[1:-1], text)


class InputError(ValueError):
    """Bad input or usage. The message names the file, the place in it and the cause."""

    def __init__(self, cause: str, source: object = None, place: str | None = None) -> None:
        super().__init__(printable(": ".join(str(part) for part in (source, place, cause) if part)))


class InputWarning(UserWarning):
    """Input that was usable only after a choice or a repair, which the message states."""


def warn(message: str) -> None:
    warnings.warn(printable(message), InputWarning, stacklevel=2)


def note(message: str) -> None:
    """Something worth knowing that needs no action. The command line prints it to standard error."""
    logging.getLogger("graphsched").info(printable(message))


def _folded(name: object) -> str:
    return unicodedata.normalize("NFKC", str(name)[:200]).casefold()


def nearest(name: object, known: Iterable[object], likeness: float = 0.6) -> str | None:
    """The known name that this may be a misspelling of, in any case."""
    names = {_folded(each): str(each) for each in known}
    return next((names[each] for each in difflib.get_close_matches(_folded(name), names, 1, likeness)), None)


def unknown(kind: str, name: object, known: Iterable[object]) -> str:
    """A message for a name that does not exist, with the nearest one or else the choices."""
    names = [str(each) for each in known]
    if close := nearest(name, names):
        return f"unknown {kind} '{name}'; did you mean '{close}'?"
    return f"unknown {kind} '{name}'" + (f"; choose from {', '.join(names)}" if 0 < len(names) <= 16 else "")
