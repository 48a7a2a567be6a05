"""A road network and its trips. Nodes are counted from 0."""

from dataclasses import dataclass
from typing import NamedTuple

import numpy as np


class Links(NamedTuple):
    """A link takes `free * (1 + b * (flow / capacity) ^ power) + fixed`, in the network's time unit."""

    tail: np.ndarray
    head: np.ndarray
    free: np.ndarray
    b: np.ndarray
    capacity: np.ndarray
    """Vehicles an hour, like flows."""
    power: np.ndarray
    fixed: np.ndarray
    """What its length and toll count for."""


class Trips(NamedTuple):
    origin: np.ndarray
    destination: np.ndarray
    per_hour: np.ndarray
    start_s: np.ndarray
    end_s: np.ndarray
    """Infinite for trips that go on through all periods."""

    @classmethod
    def steady(cls, origin: np.ndarray, destination: np.ndarray, per_hour: np.ndarray) -> "Trips":
        return cls(origin, destination, per_hour, np.zeros(len(origin)), np.full(len(origin), np.inf))


class Dynamics(NamedTuple):
    """What a traffic simulation needs to know of each link."""

    length_m: np.ndarray
    speed_m_s: np.ndarray
    jam_density_per_m: np.ndarray
    merge_priority: np.ndarray


@dataclass(frozen=True, eq=False)
class Network:
    nodes: tuple[str, ...]
    passable: np.ndarray
    """bool [nodes]: paths may begin and end at the others, but not go through them."""
    links: Links
    trips: Trips
    time_unit_s: float
    dynamics: Dynamics | None = None
