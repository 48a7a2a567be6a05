"""How much time or work a search may spend."""

import math

from graphsched.core.stopping.clock import clock
from graphsched.core.stopping.progress import PROGRESS
from graphsched.core.stopping.signals import stop_requested


class Budget:
    """The limit of one search, in wall time, in iterations, or in both. The time counts from its creation.

    A search calls `spent` at least every second, and ends with its best solution once that returns 1. It then
    also stops on Ctrl-C and SIGTERM, and shows its progress.

    Args:
        seconds: The wall time, without that of compiling kernels. It may be infinite.
        iterations: The number of iterations, or None for no such limit. If there is one, nothing in the
            search may depend on the clock, so that a seed fixes its answer.
    """

    def __init__(self, seconds: float, iterations: int | None = None) -> None:
        self.seconds, self.iterations = seconds, iterations
        self._began_s = clock()

    @property
    def seconds_left(self) -> float:
        """The wall time that is left. It is 0 or less once that is used up."""
        return self.seconds - (clock() - self._began_s)

    def spent(self, iterations_done: float = 0) -> float:
        """Return the share of the budget that is used. At 1 the search must stop. A signal makes it 1.

        Args:
            iterations_done: The iterations of the search so far.

        Returns:
            A number from 0 to 1. Under a limit on iterations it is their share, until the time is up, so a
                temperature that follows it does not depend on the clock.
        """
        if stop_requested() or self.seconds <= 0 or self.iterations == 0:
            return 1.0
        of_time = (clock() - self._began_s) / self.seconds
        of_work = of_time if self.iterations is None else iterations_done / self.iterations
        if self.iterations is not None or self.seconds < math.inf:
            PROGRESS.share = min(1.0, max(of_time, of_work))
        return 1.0 if of_time >= 1 else min(1.0, of_work)
