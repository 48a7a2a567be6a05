"""The loop of asynchronous fictitious play."""

import functools
import math
import queue
import time
from collections.abc import Callable, Iterator
from concurrent.futures import Future
from typing import NamedTuple, Protocol

import numpy as np

from graphsched.games.evaluation import Evaluation
from graphsched.games.history import GameHistory, Record
from graphsched.games.pool import Budget, ParallelEvaluatorPool
from graphsched.methods.fictitious.nashconv import HasCritics, NashConvChecker, Review


class Algorithm(HasCritics, Protocol):
    def pure(self, belief: np.ndarray) -> np.ndarray: ...

    def act(self, belief: np.ndarray) -> tuple[np.ndarray, np.ndarray]: ...

    def store(self, belief: np.ndarray, action: np.ndarray, payoffs: np.ndarray) -> None: ...

    def learn(self, belief: np.ndarray, progress: float) -> None: ...

    def reset_noise(self) -> None: ...


class Checkpoint(NamedTuple):
    evaluations: int
    actions: np.ndarray
    review: Review


class GameTrainer:
    """Keeps every worker busy, and moves the belief as it submits, so beliefs are in submission order.

    Given a resumed history, it runs again from the start, taking what is on record in the order in which
    that arrived. This rebuilds the networks without a checkpoint, and evaluates nothing twice.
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
        learn_every: int = 5,
        seconds: float = math.inf,
    ) -> None:
        self.algorithm, self.history, self.checker = algorithm, history, checker or NashConvChecker()
        self.policy_version = self.evaluations = self.noise_resets = 0
        self._pool, self._to_prices, self._ordered, self._learn_every = pool, to_prices, ordered, learn_every
        self._planned, self._budget = evaluations, Budget(max(evaluations - history.calls["learning"], 0))
        self._began, self._seconds, self._submitted = time.perf_counter(), seconds, 0
        self._in_flight: dict[int, Future[Evaluation] | None] = {}
        """By id, in the order of submission. None stands for a result from before the run was resumed."""
        self._ended = queue.SimpleQueue[int]()

    @property
    def actions(self) -> np.ndarray:
        """The pure actions at the current belief."""
        return self.algorithm.pure(self.history.belief)

    @property
    def _progress(self) -> float:
        by_time = (time.perf_counter() - self._began) / self._seconds if self._seconds else 1.0
        return max(self.evaluations / max(self._planned, 1), by_time)

    def _fill(self) -> None:
        while len(self._in_flight) < self._pool.workers:
            known = self.history.arrival(self._submitted)
            if not known and (self._progress >= 1 or not self._budget.take()):
                return
            task = self.history.submit(*self.algorithm.act(self.history.belief), self.policy_version)
            self._submitted, self._in_flight[task.id] = task.id + 1, None
            if not known:
                record = functools.partial(self.history.record, task)
                future = self._pool.submit(self._to_prices(task.noisy), record, self._budget)
                self._in_flight[task.id] = future
                if not self._ordered:
                    future.add_done_callback(functools.partial(self._announce, task.id))

    def _announce(self, id: int, _: object) -> None:
        self._ended.put(id)

    def _next(self) -> Record:
        known = [id for id, future in self._in_flight.items() if future is None]
        if self._ordered:
            id = next(iter(self._in_flight))
        else:
            id = min(known, key=self.history.arrival) if known else self._ended.get()
        if future := self._in_flight.pop(id):
            future.result()
        return self.history[id]

    def play(self) -> Iterator[Checkpoint]:
        """Learn until the budget is spent, pausing at each review. To stop early, call `finish`."""
        self._fill()
        while self._in_flight:
            task, result = self._next()
            self.evaluations += 1
            if result.payoffs is not None:
                self.algorithm.store(task.belief_before, task.noisy, result.payoffs)
            self._fill()
            if self.evaluations % self._learn_every == 0:
                self.algorithm.learn(self.history.belief, self._progress)
                self.policy_version += 1
            if self.checker.due(self.evaluations):
                actions = self.actions
                review = self.checker.review(self.algorithm, self.history.belief, actions)
                # Near the end the prices stand still because the rates do, and noise would only spoil them.
                if review.stalled and self._progress < 0.7:
                    self.algorithm.reset_noise()
                    self.noise_resets += 1
                yield Checkpoint(self.evaluations, actions, review)

    def finish(self) -> None:
        """Wait for the evaluations in flight, so that they are on record."""
        while self._in_flight:
            self._next()

    def run(self) -> np.ndarray:
        """Spend the whole budget, and return the pure actions."""
        for _ in self.play():
            pass
        return self.actions
