"""A solution of the charging-price game."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field

from graphsched.games.game import ConvergenceTrace


@dataclass(frozen=True)
class Prices:
    """Every station's price in every period."""

    prices: Mapping[str, Sequence[float]]
    """For each station's name, its price in each period, in the game's currency for each kWh."""
    course: ConvergenceTrace = field(default=ConvergenceTrace(), compare=False, repr=False)
    """Pairs of (evaluations so far, exploitability) over a learner's run, for the plot.

    It is empty for methods other than fictitious play, and is not saved.
    """
    by_period: Mapping[str, Sequence[Sequence[float]]] = field(
        default_factory=dict, compare=False, repr=False
    )
    """The `vehicles`, `wait_s` and `profit` at these prices, each [stations, periods], for the plot.

    It has those that the evaluator gave when the prices were checked, and is not saved.
    """
