"""The loop of asynchronous fictitious play.

The agents observe the belief, a moving average of their past joint actions, and each learns to respond to
it. The actors' output is the pure action, which moves the belief. The pure action plus exploration noise is
what is evaluated and learned from. Evaluations may be slow, so several run at once, and the loop takes each
result as it arrives.

Actions and beliefs are scaled to [0, 1]. A task is one submitted evaluation: its `id`, which counts from 0,
the belief that the agents observed (`belief_before`), that belief with its `pure` action averaged in
(`belief_after`), and its `noisy` action. A result's `payoffs` are None
if it failed. A review asks the critics what each agent could gain by deviating. It is `stalled` if those
gains are high and yet the actions have stopped moving. The `checker` makes these reviews, and is not a
problem's checker.
"""

import contextlib
import functools
import math
import queue
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import NamedTuple

import numpy as np

from graphsched.core.stopping.budget import Budget
from graphsched.core.stopping.signals import stop_requested
from graphsched.games.evaluation import Evaluation, EvaluationStoppedError
from graphsched.games.history import LEARNING, EvaluationRecord, GameHistory
from graphsched.games.pool import CallBudget, ParallelEvaluatorPool
from graphsched.games.settings import LEARN_EVERY
from graphsched.methods.fictitious.algorithm import Algorithm, store_of
from graphsched.methods.fictitious.nashconv import CriticReview, NashConvChecker
from graphsched.rl.guards import DivergenceError

LAST_NOISE_RESET = 0.7
"""The share of the run after which the noise is not reset. By then the actions stand still because the
learning rates have fallen, and more noise would only spoil them."""


class ReviewPoint(NamedTuple):
    """The state of a run at one review of the critics."""

    evaluations: int
    """How many results the learner has taken."""
    actions: np.ndarray
    """[agents, periods]: the pure joint action at the current belief."""
    review: CriticReview
    """What the critics make of that action."""


class GameTrainer:
    """Trains a learner on one game by asynchronous fictitious play, and keeps every worker busy.

    The belief moves when an evaluation is submitted, so beliefs are always in the order of submission. When
    one ends, it is recorded and stored, the learner learns if that is due, and then the next is submitted, so
    that it has the new actors. Once `stop_requested` is true, the run ends with what it has.

    Given a resumed history, the trainer runs again from the start, and takes the recorded results in the
    order in which they arrived. That rebuilds the networks without a checkpoint, and evaluates nothing twice.

    Args:
        algorithm: The learner: `MADDPG`, or any other `Algorithm`.
        pool: Runs the evaluator.
        history: Holds the belief, and records the evaluations.
        to_prices: Maps a joint action in [0, 1] to the unscaled actions that the evaluator takes.
        checker: Reviews the critics. The default is a `NashConvChecker` with its default settings.
        evaluations: The most calls of the evaluator, including retries and those already in the history.
        ordered: Whether to take results in the order of submission, so that timing cannot change the run.
        learn_every: The number of results between two updates of the networks.
        seconds: The wall time after which no more evaluations are submitted.
        last_noise_reset: The share of the run after which stalled learning does not reset the noise.

    Attributes:
        algorithm: The learner.
        history: The history.
        checker: The checker.
        evaluations: How many results the learner has taken so far.
        policy_version: How many updates it has made.
        noise_resets: How often the exploration noise was reset because learning had stalled.
        last_finite_actions: [agents, periods]: the pure action of the latest task, or 0.5 before the first.
    """

    def __init__(
        self,
        algorithm: Algorithm,
        pool: ParallelEvaluatorPool,
        history: GameHistory,
        to_prices: Callable[[np.ndarray], np.ndarray],
        *,
        checker: NashConvChecker | None = None,
        evaluations: int = 1000,
        ordered: bool = False,
        learn_every: int = LEARN_EVERY,
        seconds: float = math.inf,
        last_noise_reset: float = LAST_NOISE_RESET,
    ) -> None:
        self.algorithm = algorithm
        self.history = history
        self.checker = checker or NashConvChecker()
        self.evaluations = 0
        self.policy_version = 0
        self.noise_resets = 0
        self.last_finite_actions = np.full(history.belief.shape, 0.5)
        self._last_noise_reset = last_noise_reset
        self._pool = pool
        self._unscale = to_prices
        self._ordered = ordered
        self._learn_every = learn_every
        self._planned_evaluations = evaluations
        # `take` spends one call of the evaluator, or returns False if none is left. `calls[LEARNING]` counts
        # the learner's calls from before the run was resumed.
        self._budget = CallBudget(max(evaluations - history.calls[LEARNING], 0))
        self._limit = Budget(seconds, evaluations)  # It also heeds signals, and shows the progress.
        self._began = time.perf_counter()
        self._next_id = 0
        self._in_flight: dict[int, Future[Evaluation] | None] = {}
        """By id, in the order of submission. None stands for a result from before the run was resumed."""
        self._finished_ids = queue.SimpleQueue[int]()

    @property
    def actions(self) -> np.ndarray:
        """The pure joint action [agents, periods] at the current belief."""
        return _finite(self.algorithm.pure(self.history.belief), "actions")

    def run(self) -> np.ndarray:
        """Learn until the budget or the time is spent.

        Returns:
            The last pure joint action [agents, periods], in [0, 1].

        Raises:
            InputError: The evaluator's answer has the wrong form, or too many evaluations in a row failed.
            DivergenceError: The learner has diverged.
        """
        for _ in self.play():
            pass
        return self.actions

    def play(self) -> Iterator[ReviewPoint]:
        """Learn until the budget or the time is spent, and pause at each review of the critics.

        To stop early, leave the loop and call `finish`.

        Yields:
            The number of `evaluations` so far, the pure `actions`, and the checker's `review` of them.

        Raises:
            InputError: The evaluator's answer has the wrong form, or too many evaluations in a row failed.
            DivergenceError: The learner has diverged: an action or a Q-value is not finite.
        """
        store = store_of(self.algorithm)
        with contextlib.suppress(EvaluationStoppedError):
            self._submit_to_idle_workers()
            while self._in_flight and not stop_requested():
                task, result = self._next_record()
                self.evaluations += 1
                if result.payoffs is not None:
                    store(task.belief_before, task.noisy, result.payoffs, task.belief_after)
                if self.evaluations % self._learn_every == 0:
                    self._learn()
                self._submit_to_idle_workers()
                if self.checker.due(self.evaluations):
                    yield self._review()

    def finish(self) -> None:
        """Wait for the evaluations in flight, so that they are on record. A signal ends them at once."""
        while self._in_flight:
            with contextlib.suppress(EvaluationStoppedError):
                self._next_record()

    @property
    def _progress(self) -> float:
        """The share of the evaluations or of the time that is spent, whichever is larger."""
        elapsed_s = time.perf_counter() - self._began
        time_share = elapsed_s / self._limit.seconds if self._limit.seconds else 1.0
        return min(max(self.evaluations / max(self._planned_evaluations, 1), time_share), 1.0)

    def _learn(self) -> None:
        # A stored run may have submitted its next task before this update. Only the same order rebuilds the
        # same networks, whose checks are on record too.
        next_id = self._next_id
        if self.history.arrival(next_id) and self.history[next_id].task.policy_version == self.policy_version:
            self._submit_to_idle_workers()
        self.algorithm.learn(self.history.belief, self._progress)
        self.policy_version += 1

    def _submit_to_idle_workers(self) -> None:
        """Submit tasks until every worker has one. A task that is already on record costs nothing."""
        is_spent = self._limit.spent(self.evaluations) >= 1
        while len(self._in_flight) < self._pool.workers:
            # `arrival` is 0 for a task without a recorded result, and larger for one that was recorded later.
            on_record = self.history.arrival(self._next_id) > 0
            if not on_record and (is_spent or not self._budget.take()):
                return
            pure, noisy = self.algorithm.act(self.history.belief)
            _finite(np.array([pure, noisy]), "actions")
            task = self.history.submit(pure, noisy, self.policy_version)
            self._next_id, self.last_finite_actions = task.id + 1, task.pure
            if on_record:
                self._in_flight[task.id] = None
                continue
            record = functools.partial(self.history.record, task)
            future = self._pool.submit(self._unscale(task.noisy), record, self._budget)
            self._in_flight[task.id] = future
            if not self._ordered:
                future.add_done_callback(functools.partial(self._mark_finished, task.id))

    def _mark_finished(self, id: int, _future: object) -> None:
        self._finished_ids.put(id)

    def _next_record(self) -> EvaluationRecord:
        """Wait for the next result: the first submitted in an ordered run, or else the first to arrive."""
        if self._ordered:
            id = next(iter(self._in_flight))
        elif recorded_ids := [id for id, future in self._in_flight.items() if future is None]:
            id = min(recorded_ids, key=self.history.arrival)
        else:
            id = self._finished_ids.get()
        if future := self._in_flight.pop(id):
            future.result()
        return self.history[id]

    def _review(self) -> ReviewPoint:
        """Ask the critics about the pure action, and reset the exploration noise if learning has stalled."""
        actions = self.actions
        review = self.checker.review(self.algorithm, self.history.belief, actions)
        if stop_requested():  # The ascent may have been cut short.
            raise EvaluationStoppedError
        _finite(review.gains, "Q-values")
        if review.stalled and self._progress < self._last_noise_reset:
            self.algorithm.reset_noise()
            self.noise_resets += 1
        return ReviewPoint(self.evaluations, actions, review)


def _finite(values: np.ndarray, name: str) -> np.ndarray:
    """Return the learner's output, unless it shows that the learner has diverged."""
    if not np.isfinite(values).all():
        raise DivergenceError(f"the learner's {name} are not finite")
    return values
