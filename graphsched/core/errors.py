"""What the user is told about input: an error, a warning or a note."""

import difflib
import logging
import warnings
from collections.abc import Iterable


class InputError(ValueError):
    """Bad input or usage. The message names the file, the place in it and the cause."""

    def __init__(self, cause: str, source: object = None, place: str | None = None) -> None:
        super().__init__(": ".join(str(part) for part in (source, place, cause) if part))


class InputWarning(UserWarning):
    """Input that was usable only after a choice or a repair, which the message states."""


def warn(message: str) -> None:
    warnings.warn(message, InputWarning, stacklevel=2)


def note(message: str) -> None:
    """Something worth knowing that needs no action. The command line prints it to standard error."""
    logging.getLogger("graphsched").info(message)


def unknown(kind: str, name: object, known: Iterable[object]) -> str:
    """A message for a name that does not exist, with the nearest one or else the choices."""
    names = [str(each) for each in known]
    if close := difflib.get_close_matches(str(name), names, n=1):
        return f"unknown {kind} '{name}'; did you mean '{close[0]}'?"
    return f"unknown {kind} '{name}'" + (f"; choose from {', '.join(names)}" if 0 < len(names) <= 16 else "")
