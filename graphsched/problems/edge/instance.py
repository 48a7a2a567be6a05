"""A scenario: users, the servers that they reach, and the window over which age is measured."""

from dataclasses import dataclass
from functools import cached_property

import numpy as np


@dataclass(frozen=True, eq=False)
class Server:
    name: str
    batch_time: np.ndarray
    """Entry b - 1 is P(b), the mean time of a batch of b. Its length is the largest batch."""
    max_queue: int
    """The most tasks that it holds, those in service included."""
    reaches: np.ndarray
    """Its users, in order."""
    max_hold: float
    """How long after its oldest task arrived it may still hold."""
    service_times: tuple[float, ...] = ()
    """If given, its batches take these times in turn, whatever their size."""


@dataclass(frozen=True, eq=False)
class Scenario:
    """All times are in `time_unit`."""

    users: int
    servers: tuple[Server, ...]
    min_wait: float
    max_wait: float
    warmup: float
    horizon: float
    service_noise: float = 0.0
    start_spread: float = 0.0
    first_decisions: tuple[float, ...] = ()
    """If given, each user's first decision comes then, and not at random within `start_spread`."""
    time_unit: str = "ms"

    @cached_property
    def reach(self) -> np.ndarray:
        """bool [users, servers]"""
        matrix = np.zeros((self.users, len(self.servers)), bool)
        for index, server in enumerate(self.servers):
            matrix[server.reaches, index] = True
        return matrix


def default_max_hold(batch_time: np.ndarray) -> float:
    return 3 * float(batch_time[-1])
