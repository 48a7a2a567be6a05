"""Constants and pydantic field types that several workflow formats share."""

from typing import Annotated, Any

from pydantic import BeforeValidator, Field

LARGEST = 1e30
"""The limit on every number in a file. No real figure comes near it, and sums of them cannot overflow."""

MAX_CORES = 1_000_000
"""The most cores that a task or a VM may state."""

BYTES_PER_MB = 2**20

Positive = Annotated[float, Field(gt=1e-6, lt=LARGEST)]
"""A number that is safe to divide by, such as a speed."""
NonNegative = Annotated[float, Field(ge=0, lt=LARGEST)]
"""A finite number of at least 0, such as a size."""
VmCores = Annotated[int, Field(ge=1, le=MAX_CORES)]
"""The number of a VM's cores."""


def _as_hourly_list(value: Any) -> Any:
    if isinstance(value, list) and len(value) not in (1, 24):
        raise ValueError(f"has {len(value)} numbers; give one, or 24 for the hours of a day")
    return value if isinstance(value, list) else [value]


HourlyValues = Annotated[list[NonNegative], BeforeValidator(_as_hourly_list)]
"""One number for the whole day, or 24 for its hours. Either becomes a list."""
