"""The arrays that kernels work on: tables of records, and parts laid end to end."""

from collections.abc import Iterable
from typing import Any

import numpy as np

__all__ = ["firsts_of", "offsets_of", "record"]


def record(integers: str, reals: str = "") -> np.dtype[Any]:
    """The type of a table's rows, from the names of their fields with spaces between."""
    fields = [(name, "i8") for name in integers.split()] + [(name, "f8") for name in reals.split()]
    return np.dtype(fields, align=True)


def offsets_of(counts: Iterable[int] | np.ndarray) -> np.ndarray:
    """Where parts of these sizes begin when they lie end to end, and then where the last one ends."""
    sizes = counts if isinstance(counts, np.ndarray) else np.fromiter(counts, np.int64)
    offsets = np.zeros(len(sizes) + 1, np.int64)
    sizes.cumsum(out=offsets[1:])
    return offsets


def firsts_of(counts: Iterable[int] | np.ndarray) -> np.ndarray:
    """`offsets_of` without the end."""
    return offsets_of(counts)[:-1]
