"""Running payoff evaluations in parallel, with timeouts and retries.

Unscaled actions are in the problem's own unit. The argument `prices` holds them, whatever the game. An
evaluator is a function, or a `NamedEvaluator`, which each process imports by name. Its `Evaluation` has the
`payoffs` or else an `error`, the wall `seconds`, and the number of `calls`. A `WorkerPool` lends each worker
to one of its `threads` at a time.
"""

import functools
import statistics
import threading
import uuid
from collections import deque
from collections.abc import Callable, Sequence
from concurrent.futures import Executor, Future, wait
from typing import Any, Self

import numpy as np

from graphsched.core.errors import InputError, warn
from graphsched.core.stopping.signals import stop_requested
from graphsched.games.evaluation import Evaluation, EvaluationStoppedError, Evaluator, NamedEvaluator
from graphsched.games.game import Game
from graphsched.games.workers import EvaluationWorker, ExecutorWorker, InProcessWorker, SubprocessWorker
from graphsched.processes.cluster import dask_client
from graphsched.processes.local import WorkerPool

# The default timeout is an hour until one evaluation has succeeded, and then a multiple of the longest.
_FIRST_TIMEOUT_S = 3600.0
_TIMEOUT_OVER_LONGEST = 20
_MIN_TIMEOUT_S = 30.0
# So many failures in a row end the run. The limit is lower while no evaluation has ever succeeded.
_MAX_FAILURES_IN_A_ROW = 200
_MAX_FAILURES_AT_START = 8
_TIMING_WINDOW = 63
"""How many of the latest evaluations `ParallelEvaluatorPool.seconds` looks at."""


class CallBudget:
    """The number of evaluator calls that may still be made. Threads can share it."""

    def __init__(self, calls: float) -> None:
        self.left = calls
        """The calls that remain; infinity if there is no limit."""
        self._lock = threading.Lock()

    def take(self, calls: int = 1) -> bool:
        """Deduct `calls` and return True, or return False and deduct nothing if fewer are left."""
        with self._lock:
            if calls > self.left:
                return False
            self.left -= calls
            return True


class ParallelEvaluatorPool:
    """Runs several evaluations at once, in local processes or on any `concurrent.futures` executor.

    An evaluation that raises, hangs, kills its worker or gives a NaN is tried once more, and then returned
    with its `error`. One thread watches each worker, so none of that waits for the caller. Use the pool as a
    context manager, or call `close`. Once `stop_requested` is true, evaluations are given up.

    Args:
        evaluator: Maps unscaled actions [agents, periods] to payoffs.
        workers: How many evaluations run at once.
        executor: Runs the evaluations in place of local processes. The pool does not shut it down.
        timeout_s: Seconds after which an evaluation counts as hung. The default is 20 times the longest so
            far and at least 30, or an hour until one has succeeded.
        in_process: Evaluate in the caller's own thread if there is one worker, no executor and no timeout.

    Attributes:
        workers: How many evaluations run at once.
        failed: How many evaluations have been returned with an error.

    Raises:
        InputError: The evaluator cannot be pickled for a worker process.
    """

    def __init__(
        self,
        evaluator: Evaluator | NamedEvaluator,
        workers: int = 1,
        *,
        executor: Executor | None = None,
        timeout_s: float | None = None,
        in_process: bool = False,
    ) -> None:
        self.workers = workers
        self.failed = 0
        self._failures_in_a_row = 0
        self._timeout_s = timeout_s
        self._longest_s = 0.0
        self._recent_s = deque[float](maxlen=_TIMING_WINDOW)
        self._in_process = in_process and workers == 1 and executor is None and timeout_s is None
        self._dask_client: Any = None
        key = uuid.uuid4().hex

        def new_worker() -> EvaluationWorker:
            if executor:
                return ExecutorWorker(evaluator, executor, key)
            return InProcessWorker(evaluator) if self._in_process else SubprocessWorker(evaluator)

        self._pool = WorkerPool([new_worker() for _ in range(workers)], "graphsched-evaluation")

    @classmethod
    def of(cls, game: Game) -> Self:
        """Make the pool that a game's own settings describe.

        Args:
            game: Gives the evaluator, the number of workers, the timeout, and any executor or Dask scheduler.

        Returns:
            A new pool, which the caller must close.

        Raises:
            InputError: No Dask scheduler answers, or the evaluator cannot be pickled.
        """
        settings, evaluator = game.settings, game.evaluator
        executor, client = settings.executor, None
        # `scheduler` is the address of a Dask cluster, and `executor` is the user's own. Both may be None.
        if settings.scheduler and not executor:
            client = dask_client(settings.scheduler)
            executor = client.get_executor(pure=False)  # It saves hashing the arguments of each call.
            if isinstance(evaluator, NamedEvaluator):
                evaluator = evaluator.portable()  # It then carries its source file to the other machines.
        pool = cls(
            evaluator,
            settings.workers,
            executor=executor,
            timeout_s=settings.evaluation_timeout,
            in_process=game.in_process,  # whether this evaluator may run without a process of its own
        )
        pool._dask_client = client
        return pool

    @property
    def seconds(self) -> float:
        """The mean duration of the latest evaluations, or 0 before the first.

        The slowest are left out, one for each worker, because a worker's first call is often slow.
        """
        durations_s = sorted(self._recent_s.copy())
        if not durations_s:
            return 0.0
        return statistics.fmean(durations_s[: max(1, len(durations_s) - self.workers)])

    @property
    def warm(self) -> bool:
        """Whether `seconds` rests on more than the workers' first calls."""
        return len(self._recent_s) > self.workers

    def submit(
        self,
        prices: np.ndarray,
        on_end: Callable[[Evaluation], None] | None = None,
        retries: CallBudget | None = None,
    ) -> Future[Evaluation]:
        """Start one evaluation.

        Args:
            prices: The unscaled actions [agents, periods].
            on_end: Called with the result as soon as it arrives, before the worker takes another evaluation.
            retries: The budget that a retry is taken from. None always allows the retry.

        Returns:
            The future result. An in-process pool has completed it already.

        Raises:
            InputError: The evaluator's answer has the wrong form, or too many evaluations in a row have
                failed. Unless the pool is in-process, it is the future that raises this.
            EvaluationStoppedError: A signal came before the result. It is raised in the same way.
        """
        if not self._in_process:
            return self._pool.threads.submit(self._evaluate, prices, retries, on_end)
        future = Future[Evaluation]()
        future.set_result(self._evaluate(prices, retries, on_end))
        return future

    def map(
        self,
        prices: Sequence[np.ndarray] | np.ndarray,
        on_end: Callable[[int, Evaluation], None] | None = None,
        retries: CallBudget | None = None,
    ) -> list[Evaluation]:
        """Evaluate a batch of joint actions, and wait for all of them.

        Args:
            prices: The unscaled actions [batch, agents, periods].
            on_end: Called with the position in the batch and the result, as each result arrives.
            retries: The budget that retries are taken from. None always allows them.

        Returns:
            The results, in the order of the batch.

        Raises:
            InputError: The evaluator's answer has the wrong form, or too many evaluations in a row failed.
            EvaluationStoppedError: A signal came before the last result.
        """
        results = [Evaluation(None)] * len(prices)  # Placeholders, each of which is replaced.
        shared_positions = iter(range(len(prices)))

        def evaluate_remaining() -> None:
            for position in shared_positions:
                if self._pool.closed:
                    raise RuntimeError("the pool was closed")
                on_result = functools.partial(on_end, position) if on_end else None
                results[position] = self._evaluate(prices[position], retries, on_result)

        # The calling thread drives one worker itself.
        extra_threads = min(self.workers, len(prices)) - 1
        futures = [self._pool.threads.submit(evaluate_remaining) for _ in range(extra_threads)]
        try:
            evaluate_remaining()
        except EvaluationStoppedError:
            wait(futures)  # They stop too, and a result that still arrives must be counted.
            raise
        for future in futures:
            future.result()
        return results

    def close(self) -> None:
        """End the workers, and any evaluations that they have not finished."""
        self._pool.close()
        if self._dask_client:
            self._dask_client.close()

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self.close()

    def _evaluate(
        self,
        unscaled_actions: np.ndarray,
        retries: CallBudget | None,
        on_end: Callable[[Evaluation], None] | None,
    ) -> Evaluation:
        """Evaluate on an idle worker, and retry a failure once.

        The worker is held until `on_end` has recorded the result, so a run that is killed loses at most one
        result for each worker.
        """
        worker = self._pool.acquire()
        try:
            result = self._attempt(worker, unscaled_actions)
            if result.error and not self._pool.closed and (retries is None or retries.take()):
                result = self._attempt(worker, unscaled_actions)._replace(calls=2)
            if result.error is None:
                self._count_success(result.seconds)
            else:
                self._count_failure(result.error)
            if on_end:
                on_end(result)
        finally:
            self._pool.release(worker)
        return result

    def _attempt(self, worker: EvaluationWorker, unscaled_actions: np.ndarray) -> Evaluation:
        """Call the evaluator once. A failure after a signal is the signal's doing, and does not count."""
        if stop_requested():
            raise EvaluationStoppedError
        result = worker.evaluate(unscaled_actions, self._keep_waiting)
        if result.error and stop_requested():
            raise EvaluationStoppedError
        return result

    def _keep_waiting(self, elapsed_s: float) -> bool:
        if self._recent_s:
            default_timeout_s = max(_MIN_TIMEOUT_S, _TIMEOUT_OVER_LONGEST * self._longest_s)
        else:
            default_timeout_s = _FIRST_TIMEOUT_S
        is_wanted = not (self._pool.closed or stop_requested())
        return is_wanted and elapsed_s < (self._timeout_s or default_timeout_s)

    def _count_success(self, duration_s: float) -> None:
        self._failures_in_a_row = 0
        self._longest_s = max(self._longest_s, duration_s)
        self._recent_s.append(duration_s)

    def _count_failure(self, error: str) -> None:
        if self._pool.closed:
            # Closing cut the evaluation short, so it must not be recorded as a failure of the evaluator.
            raise RuntimeError("the pool was closed")
        self.failed += 1
        self._failures_in_a_row += 1
        limit = _MAX_FAILURES_IN_A_ROW if self._recent_s else _MAX_FAILURES_AT_START
        if self._failures_in_a_row >= limit:
            raise InputError(f"{self._failures_in_a_row} evaluations in a row failed; the last: {error}")
        if self.failed == 1:
            warn(f"an evaluation failed, and is left out: {error}")
