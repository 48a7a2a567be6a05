"""A clock that stands still while kernels compile, so that a first run gets its whole budget."""

import time


class _Pauses:
    """Adds up the time during which the clock stands still."""

    depth = 0
    """How many pauses are under way. A kernel's callees compile inside its own compilation."""
    started_s = 0.0
    """When the outermost one began."""
    total_s = 0.0
    """The duration of all that have ended."""

    def begin(self) -> None:
        if self.depth == 0:
            self.started_s = time.perf_counter()
        self.depth += 1

    def end(self) -> None:
        self.depth -= 1
        if self.depth == 0:
            self.total_s += time.perf_counter() - self.started_s


PAUSES = _Pauses()


def clock() -> float:
    """Return wall seconds from an arbitrary start, without those spent on compiling or loading kernels."""
    return time.perf_counter() - PAUSES.total_s
