"""What a user can set when a game is read."""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from graphsched.games.settings import EvaluationSettings


class Options(EvaluationSettings):
    """A setting that is left out keeps what the game has."""

    stations: list[str] | None = None
    """The nodes of the stations, as in 5,12,14,18. Each gets the default prices, cost and capacity."""
    evaluator: str | Callable[..., Any] | None = None
    """builtin, uxsim, or your own as module:function."""
    trips: Path | None = None
    """The TNTP trips file. Default: X_trips.tntp beside X_net.tntp."""
    time_unit: float | None = Field(default=None, gt=0)
    """Seconds in one unit of a TNTP file's link times. Default 60."""
    distance_weight: float | None = Field(default=None, ge=0)
    """Time units that each unit of a TNTP link's length adds. Default 0."""
    toll_weight: float | None = Field(default=None, ge=0)
    """Time units that each unit of a TNTP link's toll adds. Default 0."""
    road_feedback: bool | None = None
    """Load the charging trips back onto the roads in every evaluation."""

    @field_validator("stations", mode="before")
    @classmethod
    def _split(cls, value: Any) -> Any:
        if isinstance(value, str):
            return [part.strip() for part in value.replace(";", ",").split(",") if part.strip()]
        return value.tolist() if hasattr(value, "tolist") else value
