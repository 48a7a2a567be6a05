"""Carbon intensity as a step function of time."""

from collections.abc import Sequence
from dataclasses import dataclass, replace

import numpy as np

HOUR_S = 3600.0
J_PER_KWH = 3.6e6


@dataclass(frozen=True, eq=False)
class Curve:
    """`values[i]` gCO2/kWh holds from `times_s[i]` to `times_s[i + 1]`."""

    times_s: np.ndarray
    values: np.ndarray
    repeats: bool
    """Whether it starts over at its end. If not, it is dated and says nothing outside its span."""
    source: str = ""
    column: str = ""

    @classmethod
    def hourly(cls, values: float | Sequence[float] | np.ndarray) -> "Curve":
        """A repeating curve from time 0, one value an hour. One number is a constant."""
        array = np.atleast_1d(np.asarray(values, dtype=float))
        return cls(HOUR_S * np.arange(len(array) + 1), array, repeats=True)

    def seen_from(self, time_s: float) -> "Curve":
        """The same curve on a clock whose second 0 is this one's `time_s`."""
        if self.repeats:
            time_s = self.times_s[0] + (time_s - self.times_s[0]) % (self.times_s[-1] - self.times_s[0])
        return replace(self, times_s=self.times_s - time_s)
