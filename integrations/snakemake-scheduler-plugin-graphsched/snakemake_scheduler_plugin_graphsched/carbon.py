"""Compare times by their carbon intensity. Every busy core is taken to draw the same power.

Times are in seconds from the start of the run.
"""

import numpy as np

_LEAST_SAVING = 1e-6
"""A later time counts as cleaner only if it saves this share, so that rounding holds no job."""
_MOST_POINTS = 256
"""A plan's load is sampled at no more times than this, which bounds the cost of trying every delay."""


class Series:
    """A step function of carbon intensity: `g_per_kwh[i]` holds from `times_s[i]` up to `times_s[i + 1]`."""

    def __init__(self, times_s: np.ndarray, g_per_kwh: np.ndarray) -> None:
        past = max(np.searchsorted(times_s, 0.0, side="right") - 1, 0)
        self._times_s = times_s[past:]
        self._integral = np.append(0.0, np.cumsum(np.diff(self._times_s) * g_per_kwh[past:]))

    @property
    def end_s(self) -> float:
        """When the last value stops holding."""
        return float(self._times_s[-1])

    def is_cleaner_later(self, now_s: float, start_s: np.ndarray, runtime_s: np.ndarray) -> np.ndarray:
        """Say for each job whether it emits less from its `start_s` on than from now on."""
        now = self._integral_to(now_s + runtime_s) - self._integral_to(np.array(now_s))
        later = self._integral_to(start_s + runtime_s) - self._integral_to(start_s)
        return (start_s > now_s) & _is_less(later, now)

    def cleanest_delay_s(
        self, start_s: np.ndarray, runtime_s: np.ndarray, cores: np.ndarray, limit_s: float
    ) -> float:
        """Return the delay of a whole plan that emits least, and the shortest of equal ones.

        The delays that are tried put the plan's start or its end on a step of the series, or its end on
        `limit_s`. No job ends after that, unless it does so without any delay.
        """
        times_s, load = _load(start_s, runtime_s, cores)
        slack_s = limit_s - (start_s + runtime_s).max()
        if slack_s <= 0 or not len(load):
            return 0.0
        delays_s = np.concatenate([[0.0, slack_s], self._times_s - times_s[0], self._times_s - times_s[-1]])
        delays_s = np.unique(delays_s[(delays_s >= 0) & (delays_s <= slack_s)])
        emissions = np.diff(self._integral_to(delays_s[:, None] + times_s)) @ load
        return float(delays_s[np.argmin(_is_less(emissions.min(), emissions))])

    def _integral_to(self, time_s: np.ndarray) -> np.ndarray:
        return np.interp(time_s, self._times_s, self._integral)


def _is_less(first: np.ndarray, second: np.ndarray) -> np.ndarray:
    return first < second - _LEAST_SAVING * (second + 1)


def _load(start_s: np.ndarray, runtime_s: np.ndarray, cores: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return times from a plan's start to its end, and the mean number of busy cores between each two."""
    times_s, position = np.unique(np.append(start_s, start_s + runtime_s), return_inverse=True)
    busy_cores = np.cumsum(np.bincount(position, np.append(cores, -cores)))[:-1]
    core_seconds = np.append(0.0, np.cumsum(busy_cores * np.diff(times_s)))
    kept = np.linspace(0, len(times_s) - 1, min(len(times_s), _MOST_POINTS)).round().astype(int)
    return times_s[kept], np.diff(core_seconds[kept]) / np.diff(times_s[kept])
