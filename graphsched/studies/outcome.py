"""What `study` returns. Importing this does not import torch."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any


@dataclass(frozen=True)
class Study:
    folder: Path
    rows: Sequence[Mapping[str, Any]] = field(repr=False)
    """Those of results.csv."""
    failures: Mapping[str, str]
    """The cause, for each cell that failed."""
