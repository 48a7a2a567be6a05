"""Optional dependencies."""

import importlib
from typing import Any

from graphsched.core.errors import InputError


class MissingExtraError(InputError):
    """`compare` leaves out a method that raises this."""


def import_extra(module: str, extra: str, needed_by: str) -> Any:
    """The module, or an error that gives the command to install it."""
    try:
        return importlib.import_module(module)
    except ImportError as error:
        raise MissingExtraError(
            f"{needed_by} needs an extra ({error}): pip install 'graphsched[{extra}]'"
        ) from None
