"""The command `evaluate`."""

from typing import Any


def evaluate(**options: Any) -> None:
    raise NotImplementedError
