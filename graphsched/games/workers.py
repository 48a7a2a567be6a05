"""The three places where an evaluation can run: this process, a worker process, or the user's executor.

Each class here runs one evaluation at a time. `ParallelEvaluatorPool` holds several of them.

Unscaled actions are in the problem's own unit, such as prices. An evaluator is a function, or a
`NamedEvaluator`, which is imported by name. `evaluate` calls it, and returns an `Evaluation`, whose first
field is the payoffs. After a failure they are None, and `error` says why.
"""

import functools
import signal
import threading
import time
import uuid
from collections.abc import Callable
from concurrent.futures import BrokenExecutor, Executor, wait
from typing import Protocol

import cloudpickle
import numpy as np

from graphsched.core.errors import InputError
from graphsched.core.stopping.signals import cut_short_by_signal, stop_requested
from graphsched.games.evaluation import (
    Evaluation,
    EvaluationStoppedError,
    Evaluator,
    NamedEvaluator,
    evaluate,
)
from graphsched.processes.local import (
    POLL_S,
    KeepWaiting,
    TerminatedWorkerError,
    WorkerProcess,
    WorkerTimeoutError,
)

_MAX_KEPT_EVALUATORS = 8
_executor_thread = threading.local()
"""In a thread of an executor, its attribute `evaluators` has those of the latest pools, by their keys."""


class EvaluationWorker(Protocol):
    """Runs the evaluator, one call at a time."""

    def evaluate(self, unscaled_actions: np.ndarray, keep_waiting: KeepWaiting) -> Evaluation:
        """Evaluate a joint action [agents, periods]. A failure is returned as the result's `error`.

        `keep_waiting` is given the seconds so far, and returns False once the evaluation counts as hung.
        """

    def close(self) -> None:
        """Release whatever the worker holds."""


class InProcessWorker:
    """Evaluates in the calling thread. That is the cheapest, but it survives neither a crash nor a hang.

    A signal ends the evaluator by a KeyboardInterrupt, unless its attribute `polls_stop` is true.
    """

    def __init__(self, evaluator: Evaluator | NamedEvaluator) -> None:
        self._evaluator = evaluator

    def evaluate(self, unscaled_actions: np.ndarray, keep_waiting: KeepWaiting) -> Evaluation:
        if getattr(self._evaluator, "polls_stop", False):
            return _import_and_evaluate(self._evaluator, unscaled_actions)
        with cut_short_by_signal():
            result = _import_and_evaluate(self._evaluator, unscaled_actions)
        if stop_requested():  # Even if it returned, it may have caught the exception and made up an answer.
            raise EvaluationStoppedError
        return result

    def close(self) -> None:
        """Do nothing, since nothing is held."""


class SubprocessWorker:
    """Evaluates in a process of its own, which is replaced when it dies or hangs."""

    def __init__(self, evaluator: Evaluator | NamedEvaluator) -> None:
        try:
            pickled_evaluator = cloudpickle.dumps(evaluator)
        except Exception as error:
            cause = f"the evaluator cannot be sent to a worker process ({error}); name it as module:function"
            raise InputError(cause) from None
        load = functools.partial(_load_in_subprocess, pickled_evaluator)
        # The new process runs `load` once. An InputError there is raised here, and any other error ends it.
        self._process = WorkerProcess(load, forwarded=InputError)

    def evaluate(self, unscaled_actions: np.ndarray, keep_waiting: KeepWaiting) -> Evaluation:
        try:
            return self._process.call(unscaled_actions, keep_waiting)
        except WorkerTimeoutError as timeout:
            return _hung_evaluation(timeout.waited_s)
        except TerminatedWorkerError as crash:
            if crash.exit_status == -signal.SIGTERM:
                # Slurm signals all the processes of a job. Ours must have its turn before this is a failure.
                time.sleep(POLL_S)
            return Evaluation(None, error=f"its worker died with exit status {crash.exit_status}")

    def close(self) -> None:
        self._process.close()


class ExecutorWorker:
    """Evaluates on the user's executor. A hung evaluation is abandoned, since only the user can end it.

    Args:
        evaluator: Is sent along with every call.
        executor: Runs the calls.
        pool_key: Is the same for all the workers of one pool, and differs between pools.
    """

    def __init__(self, evaluator: Evaluator | NamedEvaluator, executor: Executor, pool_key: str) -> None:
        self._evaluator = evaluator
        self._executor = executor
        self._pool_key = pool_key

    def evaluate(self, unscaled_actions: np.ndarray, keep_waiting: KeepWaiting) -> Evaluation:
        began = time.perf_counter()
        try:
            future = self._executor.submit(
                _evaluate_on_executor, self._evaluator, unscaled_actions, self._pool_key, uuid.uuid4().hex
            )
            # Wake every `POLL_S` seconds, to ask whether the evaluation counts as hung.
            while not wait([future], POLL_S).done:
                if not keep_waiting(time.perf_counter() - began):
                    future.cancel()
                    return _hung_evaluation(time.perf_counter() - began)
            return future.result()
        except (InputError, EvaluationStoppedError):
            raise
        except BrokenExecutor as error:
            raise InputError(f"the executor broke, and only its owner can replace it ({error})") from None
        except Exception as error:
            return Evaluation(None, error=f"{type(error).__name__}: {error}")

    def close(self) -> None:
        """Do nothing, since the executor is its owner's to shut down."""


def _hung_evaluation(waited_s: float) -> Evaluation:
    return Evaluation(None, error=f"no answer after {waited_s:.3g} s", seconds=waited_s)


def _imported(evaluator: Evaluator | NamedEvaluator) -> Evaluator:
    """Return the evaluator as a function, importing it if only its name is given."""
    return evaluator.load() if isinstance(evaluator, NamedEvaluator) else evaluator


def _import_and_evaluate(evaluator: Evaluator | NamedEvaluator, unscaled_actions: np.ndarray) -> Evaluation:
    return evaluate(_imported(evaluator), unscaled_actions)


def _evaluate_on_executor(
    evaluator: Evaluator | NamedEvaluator, unscaled_actions: np.ndarray, pool_key: str, _call_key: str
) -> Evaluation:
    """Evaluate so that a repeated call is a new sample, which two habits of executors would prevent.

    Dask answers a call from its cache if the arguments are equal, so each has a `_call_key` of its own. And
    every call to another process brings a new copy of the evaluator, whose random generator would always give
    its first number. So each thread keeps to the first copy that it got.
    """
    kept = vars(_executor_thread).setdefault("evaluators", {})
    evaluator = kept.setdefault(pool_key, evaluator)
    if len(kept) > _MAX_KEPT_EVALUATORS:
        del kept[next(iter(kept))]
    return _import_and_evaluate(evaluator, unscaled_actions)


def _load_in_subprocess(pickled_evaluator: bytes) -> Callable[[np.ndarray], Evaluation]:
    """Return the function that a new worker process calls for each joint action."""
    try:
        evaluator = _imported(cloudpickle.loads(pickled_evaluator))
    except Exception as error:
        raise InputError(f"a worker process cannot load the evaluator ({error})") from None
    return functools.partial(evaluate, evaluator)
