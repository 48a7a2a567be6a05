"""How much time or work a search may spend."""

from graphsched.core.stopping.clock import clock
from graphsched.core.stopping.signals import stop_requested


class Budget:
    """The limit of one search, in wall time or in iterations. The time counts from its creation.

    Args:
        seconds: The wall time, without that of compiling kernels. It may be infinite.
        iterations: The number of iterations, or None for no such limit.
    """

    def __init__(self, seconds: float, iterations: int | None = None) -> None:
        self.seconds, self.iterations = seconds, iterations
        self._began_s = clock()

    def spent(self, iterations_done: int = 0) -> float:
        """Return the share of the budget that is used. At 1 the search must stop. A signal makes it 1."""
        if stop_requested() or self.seconds <= 0:
            return 1.0
        of_time = (clock() - self._began_s) / self.seconds
        of_work = 0.0 if self.iterations is None else iterations_done / max(self.iterations, 1)
        return min(1.0, max(of_time, of_work))
