"""A clock that stands still while kernels compile or a model loads, so a first run gets its whole budget."""

import time


class _Pauses:
    """Adds up the time during which the clock stands still. A `with` block on it is one pause."""

    depth = 0
    """How many pauses are under way. A kernel's callees compile inside its own compilation."""
    _started_s = 0.0
    """When the outermost one began."""
    _ended_s = 0.0
    """The duration of all that have ended."""

    def __enter__(self) -> None:
        if self.depth == 0:
            self._started_s = time.perf_counter()
        self.depth += 1

    def __exit__(self, *_: object) -> None:
        self.depth -= 1
        if self.depth == 0:
            self._ended_s += time.perf_counter() - self._started_s

    def total_s(self) -> float:
        """Return the duration of all pauses so far, including one that is under way."""
        return self._ended_s + (time.perf_counter() - self._started_s if self.depth else 0.0)


PAUSES = _Pauses()


def clock() -> float:
    """Return wall seconds from an arbitrary start, without those of compiling or of loading a model."""
    return time.perf_counter() - PAUSES.total_s()
