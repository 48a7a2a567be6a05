"""The keys of a game's TOML file, with their types and ranges. docs/pricing-formats.md has an example.

In the game, charging stations each set a price for a kWh in each period. Some of the trips on a road network
need a charge, and their drivers choose among the stations. Prices and costs are in any one currency.

A game file may name a road network in another format: TNTP, the text format of the TransportationNetworks
collection of benchmark road networks, or the CSV files of the traffic simulator UXsim. A field that is None
was left out of the file, and the reader fills in the default that is described here.
"""

from pathlib import Path
from typing import Annotated, Literal

from pydantic import Field, NonNegativeFloat, PositiveFloat, field_validator

from graphsched.core.settings import Settings
from graphsched.problems.pricing.instance import DEFAULT_PRICE_RANGE, Simulation, StatedCost, Terms

_LinkRow = tuple[str, str, PositiveFloat, NonNegativeFloat, NonNegativeFloat, NonNegativeFloat]
"""A one-way road: from node, to node, and the BPR function's capacity, free-flow time, b and power."""
_TripRow = tuple[str, str, PositiveFloat]
"""Travel demand: the origin node, the destination node, and the trips an hour."""


class StationEntry(Settings):
    """One `[[stations]]` table."""

    name: Annotated[str, Field(min_length=1)] | None = None
    """By default the name of its node, or else "station-N" for the Nth station, counted from 1."""
    node: str | None = None
    """The name of the node at which it stands. A game with roads requires it."""
    price: tuple[float, float] | None = None
    """Its lowest and highest price for a kWh. By default, the `price` at the top level of the file."""
    cost: StatedCost | None = None
    """What it pays for a kWh, or a list of that for each period. By default, the file's top-level `cost`."""
    capacity: PositiveFloat | None = None
    """The vehicles that it can serve in a period.

    By default, the file's `capacity_ratio` times the mean number of trips that need a charge in a period,
    divided by the number of stations.
    """


class Roads(Settings):
    """The `[roads]` table, which holds a network inside the game file. Nodes are given by name."""

    links: list[_LinkRow] = Field(min_length=1)
    """The roads. A capacity is in vehicles an hour, and a free-flow time in seconds on an empty road."""
    trips: list[_TripRow] = Field(min_length=1)
    """The trips of all drivers, whether or not they need a charge."""


class GameFile(Terms):
    """The top level of the file.

    Its base class `Terms` (conditions, not semesters) adds the keys that say how drivers choose a station:

    - `charging_share`, the share of trips that need a charge, and `kwh`, the energy of one charge;
    - `value_of_time`, what a second of driving or waiting costs a driver;
    - `logit_scale`, and `outside_cost`, the cost to a driver of not charging at all;
    - `capacity_ratio`, which sets the default capacity of a station;
    - `road_feedback`, whether the detours to the stations add to the roads' congestion.
    """

    stations: list[StationEntry] = Field(default_factory=list)
    """The stations, unless the `--stations` flag replaces them."""
    periods: int | None = Field(default=None, ge=1, le=10_000)
    """The number of periods. By default the length of `demand`, or else 8."""
    period_s: PositiveFloat | None = None
    """The length of a period. By default 1,200 s.

    The trips in UXsim's files have start and end times. With those, the default is the time at which the last
    trips end, divided by the number of periods.
    """
    demand: Annotated[list[NonNegativeFloat], Field(min_length=1)] | None = None
    """For each period, a factor on the network's trips an hour.

    By default all are 1, except that 8 periods without UXsim's files get a day with two peaks.
    """
    price: tuple[float, float] = DEFAULT_PRICE_RANGE
    """The lowest and highest price for a kWh, for stations that state none. By default 0.5 and 2."""
    cost: StatedCost | None = None
    """The cost of a kWh to stations that state none, or a list of that for each period.

    By default 0.5, or without roads the station's lowest price.
    """
    evaluator: Literal["builtin", "uxsim"] = "builtin"
    """What turns prices into payoffs: "builtin" solves a user equilibrium, and "uxsim" simulates vehicles."""
    uxsim: Simulation = Simulation()
    """The `[uxsim]` table, which sets up the "uxsim" evaluator.

    It gives the `days` that one evaluation simulates, the `swap_probability` with which drivers change route
    or station between days, the `routes` to choose among, the vehicles that move as one `platoon`, and a
    `seed`.
    """
    network: Path | None = None
    """A TNTP network, or one of UXsim's files or their folder. Paths are relative to the game file."""
    roads: Roads | None = None
    """A network in the file itself, in place of `network`. With neither, the user must give an evaluator."""
    trips: Path | None = None
    """TNTP only: the trips file. By default X_trips.tntp beside X_net.tntp."""
    time_unit: PositiveFloat | None = None
    """TNTP only: the seconds in one unit of the link times. By default 60."""
    distance_weight: NonNegativeFloat | None = None
    """TNTP only: the link time added for each unit of length. By default the network file's, or else 0."""
    toll_weight: NonNegativeFloat | None = None
    """TNTP only: the link time added for each unit of toll. By default the network file's, or else 0."""

    @field_validator("evaluator", mode="before")
    @classmethod
    def _refuse_user_code(cls, value: object) -> object:
        """Opening a file must never run code, so only a flag may name the user's own evaluator."""
        if value not in ("builtin", "uxsim"):
            raise ValueError("is builtin or uxsim; a file may not name code, so give your own as --evaluator")
        return value
