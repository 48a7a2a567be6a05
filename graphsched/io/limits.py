"""Limits on the size of input, so that a wrong file or a mistyped number is refused before memory runs out.

The defaults are far above real use. Each can be changed by an environment variable, which worker processes
inherit.
"""

import os
from typing import NamedTuple

from graphsched.core.errors import InputError

_MAX_DIGITS = 18
"""A number with this many digits always fits an int64."""


class Limit(NamedTuple):
    """The largest allowed amount of something."""

    variable: str
    """The name of the environment variable that overrides the default."""
    default: int
    """The limit when that variable is not set."""

    @property
    def value(self) -> int:
        """The limit in force. It raises an InputError if the variable is not a whole number above 0."""
        text = os.environ.get(self.variable, "").strip().replace("_", "") or str(self.default)
        if not (text.isdecimal() and len(text) <= _MAX_DIGITS and int(text) > 0):
            raise InputError(f"'{text[:40]}' is not a whole number above 0", self.variable)
        return int(text)

    def error(self, subject: str, source: object = None, place: str | None = None) -> InputError:
        """Return the error which says that `subject`, such as "its nesting", is above the limit."""
        cause = f"{subject} is above the limit of {self.value:,}; set {self.variable} to raise it"
        return InputError(cause, source, place)

    def require(self, amount: float, subject: str, source: object = None) -> None:
        """Raise an InputError if `amount` is above the limit. `subject` says what it counts."""
        if amount > self.value:
            raise self.error(f"{subject}, {amount:,},", source)


MAX_FILE_MB = Limit("GRAPHSCHED_MAX_FILE_MB", 256)
"""The size of a file as it is stored."""
MAX_UNPACKED_MB = Limit("GRAPHSCHED_MAX_UNPACKED_MB", 256)
"""The size of the content of a gzipped file or of a workbook."""
MAX_NESTING = Limit("GRAPHSCHED_MAX_NESTING", 100)
"""The depth of a JSON, TOML or XML document."""
MAX_ITEMS = Limit("GRAPHSCHED_MAX_ITEMS", 5_000_000)
"""The number of lines, of lists and tables, or of XML elements in a file."""
MAX_NODES = Limit("GRAPHSCHED_MAX_NODES", 1_000_000)
"""Each of the two counts in an instance's size `AxB`."""
MAX_PAIRS = Limit("GRAPHSCHED_MAX_PAIRS", 250_000_000)
"""The product of those two counts."""


def require_size(a: int, b: int, names: tuple[str, str], source: object = None) -> None:
    """Refuse an instance whose size `AxB` is above the limits. Call it before making arrays of that size.

    Args:
        a: The first count of the size.
        b: The second count.
        names: What the two count, such as `("jobs", "machines")`.
        source: The file that the instance comes from, for the error message.

    Raises:
        InputError: A count or their product is too large. The message says how to raise the limit.
    """
    for count, name in zip((a, b), names, strict=True):
        MAX_NODES.require(count, f"the number of {name}", source)
    MAX_PAIRS.require(a * b, " times ".join(names), source)
