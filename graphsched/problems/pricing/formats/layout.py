"""The keys of a game file."""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator

from graphsched.core.settings import Settings
from graphsched.problems.pricing.instance import PRICE, Simulation, Terms


class StationEntry(Settings):
    name: Annotated[str, Field(min_length=1)] | None = None
    node: str | None = None
    price: tuple[float, float] | None = None
    cost: float | None = None
    capacity: PositiveFloat | None = None


class Roads(Settings):
    """A network inside the game file."""

    links: list[tuple[str, str, PositiveFloat, NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]] = Field(
        min_length=1
    )
    """From, to, vehicles an hour, free-flow seconds, B and power."""
    trips: list[tuple[str, str, PositiveFloat]] = Field(min_length=1)
    """From, to, and trips an hour."""


class GameFile(Terms):
    stations: list[StationEntry] = Field(default_factory=list)
    periods: int | None = Field(default=None, ge=1, le=10_000)
    period_s: PositiveFloat | None = None
    demand: Annotated[list[NonNegativeFloat], Field(min_length=1)] | None = None
    price: tuple[float, float] = PRICE
    cost: float | None = None
    evaluator: Literal["builtin", "uxsim"] = "builtin"
    uxsim: Simulation = Simulation()
    network: Path | None = None
    roads: Roads | None = None
    trips: Path | None = None
    time_unit: PositiveFloat | None = None
    distance_weight: NonNegativeFloat | None = None
    toll_weight: NonNegativeFloat | None = None

    @field_validator("evaluator", mode="before")
    @classmethod
    def _names_no_code(cls, value: object) -> object:
        if value not in ("builtin", "uxsim"):
            raise ValueError("is builtin or uxsim; a file may not name code, so give your own as --evaluator")
        return value
