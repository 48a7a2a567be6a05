"""A static game, in which each agent chooses one number from a range for each period.

An action is that number scaled to [0, 1], which is what learners and searches work with. The evaluator and
the user see the unscaled action, in the problem's own unit. A joint action is an array [agents, periods].
"""

from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, ClassVar, NamedTuple

import numpy as np

from graphsched.games.evaluation import Evaluation, Evaluator, NamedEvaluator
from graphsched.games.settings import EvaluationSettings

_BOUND_MARGIN = 0.005
"""An action this near a bound sits at it. Learners hover there, and seldom end exactly on it."""
_MAX_NAMED = 6
"""The most agents, and the most periods of each, that a message lists."""


def bound_sides(actions: np.ndarray) -> np.ndarray:
    """Return -1 for each action that sits at its lower bound, 1 for each at its upper bound, and else 0."""
    return (actions >= 1 - _BOUND_MARGIN).astype(int) - (actions <= _BOUND_MARGIN)


class ConvergenceTrace(NamedTuple):
    """Exploitability over a learner's run, as pairs of (evaluations so far, exploitability)."""

    critic: Sequence[tuple[int, float]] = ()
    """The estimates of the learner's critics, which prove nothing."""
    checked: Sequence[tuple[int, float]] = ()
    """The measurements from best responses on the real evaluator."""


@dataclass(frozen=True, eq=False, kw_only=True)
class Game(ABC):
    """The agents, their ranges and the evaluator. A problem's subclass says what an action stands for."""

    action_noun: ClassVar[str] = "actions"
    """What messages to the user call the unscaled actions, in the plural."""

    agents: tuple[str, ...]
    """The agents' names."""
    periods: int
    """How many numbers each agent chooses."""
    low: np.ndarray
    """float64 [agents, 1]: each agent's lowest unscaled action."""
    high: np.ndarray
    """float64 [agents, 1]: each agent's highest unscaled action."""
    evaluator: Evaluator | NamedEvaluator
    """Gives the payoffs of an unscaled joint action: a function, or the name under which to import one."""
    fingerprint: str
    """A digest that differs between games, so that no run is resumed on the payoffs of another.

    A history that has only the part before a "+" is accepted too, so the digest can be extended.
    """
    settings: EvaluationSettings
    """The workers and timeout of evaluations, and the tolerance and budget of equilibrium checks."""
    smooth: bool = False
    """Whether the payoffs are known to have no kinks, so that Newton steps suffice for a best response."""
    in_process: bool = False
    """Whether a single worker may call the evaluator in the caller's process."""

    @property
    def shape(self) -> tuple[int, int]:
        """The shape of a joint action: (agents, periods)."""
        return len(self.agents), self.periods

    def unscale(self, actions: np.ndarray) -> np.ndarray:
        """Map actions [..., agents, periods] from [0, 1] to the agents' ranges, and clip them there."""
        return np.clip(self.low + actions * (self.high - self.low), self.low, self.high)

    def scale(self, unscaled_actions: np.ndarray) -> np.ndarray:
        """Map unscaled actions [..., agents, periods] to [0, 1], and clip them there."""
        span = self.high - self.low
        return np.clip((unscaled_actions - self.low) / np.where(span > 0, span, 1), 0, 1)

    @abstractmethod
    def solution(
        self, actions: np.ndarray, trace: ConvergenceTrace | None = None, evaluation: Evaluation | None = None
    ) -> Any:
        """Return the problem's solution for a joint action, with its run's trace and its evaluation."""

    @abstractmethod
    def actions_of(self, solution: Any) -> np.ndarray:
        """Return the joint action of a valid solution."""

    @abstractmethod
    def action_metrics(self, actions: np.ndarray, evaluation: Evaluation | None) -> dict[str, Any]:
        """Return the metrics that show the agents, a joint action and any evaluation of it, fit for JSON."""

    def bound_note(self, actions: np.ndarray) -> str | None:
        """Return a message that names the actions that sit at a bound, or None if none does."""
        parts = []
        for agent, low, high, sides in zip(
            self.agents, self.low, self.high, self.bounds(actions), strict=True
        ):
            for side, word, (bound,) in ((-1, "lower", low), (1, "upper", high)):
                if len(periods := np.flatnonzero(sides == side) + 1):
                    parts.append(f"'{agent}' at its {word} bound {bound:g} in {self._named(periods)}")
        if not parts:
            return None
        if len(parts) > _MAX_NAMED:
            parts[_MAX_NAMED:] = [f"and {len(parts) - _MAX_NAMED} more"]
        return (
            f"a bound decides some {self.action_noun}, so a wider range may change them: {'; '.join(parts)}"
        )

    def bounds(self, actions: np.ndarray) -> np.ndarray:
        """Return the `bound_sides` of a joint action. They are 0 for an agent whose range is one point."""
        return bound_sides(actions) * (self.high > self.low)

    def _named(self, periods: np.ndarray) -> str:
        if len(periods) == self.periods:
            return "every period"
        if len(periods) > _MAX_NAMED:
            return f"{len(periods)} periods"
        return f"period{'s' if len(periods) > 1 else ''} {', '.join(map(str, periods))}"
