"""The settings for reading a charging-price game. Each field is a flag, and its docstring is the help text.

TNTP is the file format of the TransportationNetworks collection of road networks.
UXsim is a traffic simulator.

A station that `stations` adds takes the game file's price range and cost, which by default are 0.5 to 2 and
0.5 for a kWh. Together such stations can serve the file's `capacity_ratio`, by default 1.2, times the mean
trips that need a charge in a period, in equal parts. With `road_feedback`, the detours to the stations add to
the roads' congestion.
"""

from collections.abc import Callable
from pathlib import Path
from typing import Any

from pydantic import Field, field_validator

from graphsched.games.settings import EvaluationSettings
from graphsched.problems.pricing.instance import StatedCost


class Options(EvaluationSettings):
    """Changes to a game as it is read. A setting that is left out keeps what the game has.

    The inherited settings are the workers and timeout of evaluations, and the tolerance and budget of checks.
    """

    stations: list[str] | None = None
    """The nodes of the stations, as in 5,12,14,18. Each gets the default prices, cost and capacity."""
    cost: StatedCost | None = None
    """What every station pays for a kWh: one number, or one for each period, as in 0.3,0.3,0.6,0.5."""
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
    def _stations_as_list(cls, value: Any) -> Any:
        """Accept text such as "5,12,14", or a NumPy array, as well as a list."""
        if isinstance(value, str):
            return [part.strip() for part in value.replace(";", ",").split(",") if part.strip()]
        return value.tolist() if hasattr(value, "tolist") else value
