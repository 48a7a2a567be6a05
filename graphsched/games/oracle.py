"""The payoff oracle of the baselines and the equilibrium checks: batches of evaluations under a budget.

Actions are scaled to [0, 1], and `game.unscale` maps them to the evaluator's own unit. The history calls one
of these evaluations a probe, and keeps its payoffs under a digest of the joint action.
"""

import hashlib
import math
import time

import numpy as np

from graphsched.core.stopping.budget import Budget
from graphsched.core.stopping.signals import stop_requested
from graphsched.games.evaluation import Evaluation, EvaluationStoppedError
from graphsched.games.game import Game
from graphsched.games.history import GameHistory
from graphsched.games.pool import CallBudget, ParallelEvaluatorPool

_OVERHEAD_S = 1e-4
"""About what the bookkeeping of one evaluation takes, besides the evaluator itself."""


class BudgetExhaustedError(Exception):
    """The budget or the time does not cover a batch, or a signal has ended it."""


class BudgetedOracle:
    """Gives the payoffs of joint actions until its budget or its time is spent.

    Every evaluation is written to the history. A resumed run gets the recorded payoffs back without calling
    the evaluator. They count against the budget as they did before, so the run takes the same path.

    Args:
        game: The game whose actions are evaluated.
        pool: Runs the evaluator.
        history: Records the evaluations, and holds those from before the run was resumed.
        purpose: What the history counts the calls as: "learning" for a method, or "checking" for a check.
        max_calls: The most calls of the evaluator, retries included, or None for no limit.
        limit: A method's time limit, with `max_calls` as its iterations, which shows the progress; or None.
    """

    def __init__(
        self,
        game: Game,
        pool: ParallelEvaluatorPool,
        history: GameHistory,
        purpose: str,
        max_calls: int | None,
        limit: Budget | None = None,
    ) -> None:
        self.game = game
        self.pool = pool
        self.deadline = math.inf
        """The value of `time.perf_counter` after which no batch begins."""
        self._history = history
        self._purpose = purpose
        self._budget = CallBudget(math.inf if max_calls is None else max_calls)
        self._limit = limit
        self._evaluations = 0

    def remaining_evaluations(self) -> int:
        """Return how many more evaluations the budget and the time before the deadline allow."""
        # `seconds` is the mean duration of recent evaluations, of which `workers` run at once.
        per_evaluation_s = self.pool.seconds / self.pool.workers + _OVERHEAD_S
        before_deadline = (self.deadline - time.perf_counter()) / per_evaluation_s
        return int(max(0, min(self._budget.left, before_deadline)))

    def payoffs(self, actions: np.ndarray, whole: bool = False) -> np.ndarray:
        """Evaluate a batch of joint actions.

        Args:
            actions: [batch, agents, periods], in [0, 1].
            whole: Whether to keep the whole evaluations, for `details`.

        Returns:
            [batch, agents]: the payoffs summed over the periods. The row of a failed evaluation is NaN.

        Raises:
            BudgetExhaustedError: The time is up, the budget does not cover the whole batch, or a signal came.
        """
        is_spent = self._limit.spent(self._evaluations) >= 1 if self._limit else stop_requested()
        if is_spent or time.perf_counter() > self.deadline or not self._budget.take(len(actions)):
            raise BudgetExhaustedError
        self._evaluations += len(actions)
        unscaled_actions = self.game.unscale(actions)
        digests = [_digest(joint) for joint in unscaled_actions]
        payoffs = np.full(actions.shape[:2], np.nan)
        new_rows = []
        for row, digest in enumerate(digests):
            # None, unless this joint action was evaluated before the run was resumed.
            recorded_payoffs = self._history.recall_probe(digest)
            if recorded_payoffs is None:
                new_rows.append(row)
            else:
                payoffs[row] = recorded_payoffs

        def record(position: int, result: Evaluation) -> None:
            row = new_rows[position]
            self._history.record_probe(digests[row], self._purpose, result, whole)
            if result.payoffs is not None:
                payoffs[row] = result.payoffs.reshape(actions.shape[1], -1).sum(axis=1)

        try:
            # Calls `record` as each result arrives, and takes any retries from the budget.
            self.pool.map(unscaled_actions[new_rows], record, self._budget)
        except EvaluationStoppedError:
            raise BudgetExhaustedError from None
        return payoffs

    def details(self, actions: np.ndarray) -> Evaluation | None:
        """Return the evaluation of a joint action that `payoffs` has kept whole, or None."""
        return self._history.details(_digest(self.game.unscale(actions)))

    def deviation_payoffs(self, actions: np.ndarray, agent: int, deviations: np.ndarray) -> np.ndarray:
        """Return one agent's payoff [batch] for each of its own actions in `deviations` [batch, periods].

        The other agents keep to the joint action `actions` [agents, periods].
        """
        batch = np.repeat(actions[None], len(deviations), axis=0)
        batch[:, agent] = deviations
        return self.payoffs(batch)[:, agent]


def _digest(unscaled_actions: np.ndarray) -> str:
    return hashlib.blake2b(unscaled_actions.tobytes(), digest_size=9).hexdigest()
