"""Count the iterations of all phases against one budget."""

from graphsched.core.stopping.budget import Budget


class Effort:
    """The iterations so far. One is a node of a tree search, one ejection, or one look at a student's course.

    Attributes:
        budget: The user's limits.
        iterations: The iterations so far.
        share: The share of the budget at which the running phase must end.
    """

    def __init__(self, budget: Budget) -> None:
        self.budget, self.iterations, self.share = budget, 0, 1.0

    @property
    def is_spent(self) -> bool:
        """Whether the phase must end, for its time, its iterations or a signal."""
        return self.budget.spent(self.iterations) >= self.share

    def take_iteration(self) -> bool:
        """Count an iteration and return True, unless the phase must end."""
        if self.is_spent:
            return False
        self.iterations += 1
        return True
