"""The pool of local worker processes, which runs the jobs of studies and evaluations, and a game's payoffs.

The usual process pools lose every task in flight when one worker dies, and cannot end a task that hangs.
Here each `WorkerProcess` has a pipe of its own and is watched by one thread of a `WorkerPool`, so a crash or
a hang fails only the task that caused it. Whether to try that task again is left to the caller.
"""

import contextlib
import gc
import multiprocessing.resource_tracker
import os
import queue
import signal
import sys
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import Any, Generic, Protocol, TypeVar

import cloudpickle
from loky.backend import get_context
from loky.backend.utils import kill_process_tree

KeepWaiting = Callable[[float], bool]
"""Given the seconds that a call has taken so far, returns whether to go on waiting for it."""

POLL_S = 0.1
"""How often a thread that waits for a call asks its `KeepWaiting`."""
_START_UP_S = 120.0
"""The time that a new process may take to import and load its function, on top of a call's timeout."""
_EXIT_GRACE_S = 0.5
"""The time that a process has to exit by itself before it is killed."""
_PARENT_POLL_S = 0.5
"""How often a worker process looks whether its parent still runs."""
_OBJECTS_PER_COLLECTION = 100_000
"""With Python's default, collecting garbage takes a fifth of the time of importing torch."""
_START_LOCK = threading.Lock()
"""Lets one thread at a time start a process."""
_STOP_SIGNALS = {signal.SIGINT, signal.SIGTERM}


class TerminatedWorkerError(Exception):
    """The worker process died during a call. `exit_status` is its exit code, or minus the signal's number."""

    def __init__(self, exit_status: int | None) -> None:
        # The words of loky's error of the same name. A study reports them as the cause of a failed job.
        super().__init__(
            "A worker process managed by the executor was unexpectedly terminated. This could be caused by a"
            " segmentation fault while calling the function or by an excessive memory usage causing the"
            " Operating System to kill the worker."
        )
        self.exit_status = exit_status


class WorkerTimeoutError(Exception):
    """The caller stopped waiting for a call after `waited_s` seconds, and the worker process was ended."""

    def __init__(self, waited_s: float) -> None:
        super().__init__(f"no answer after {waited_s:.3g} s")
        self.waited_s = waited_s


class WorkerProcess:
    """A fresh interpreter that calls one function on request, and is replaced when it dies or hangs.

    The library loky starts it without running the caller's script again, so that script needs no `__main__`
    guard. The process ignores Ctrl-C, prints to standard error only, and ends when its parent does.

    Args:
        load: Runs once in each new process, and returns the function to call.
        forwarded: The exceptions that are sent back and raised in the caller. Any other ends the process.
        environment: Environment variables to set for the process, besides those that it inherits.
        kill_at_once: Whether `close` kills the process and its descendants without letting it exit by itself.
    """

    def __init__(
        self,
        load: Callable[[], Callable[[Any], Any]],
        forwarded: type[BaseException],
        *,
        environment: Mapping[str, str] | None = None,
        kill_at_once: bool = False,
    ) -> None:
        # As bytes, so that the process can deal with Ctrl-C before the slow imports that unpickling makes.
        self._pickled_load = cloudpickle.dumps(load)
        self._forwarded = forwarded
        self._environment = environment
        self._kill_at_once = kill_at_once
        self._loaded = False
        """Whether the present process has reported that its function is ready."""
        self._start()

    def call(self, argument: Any, keep_waiting: KeepWaiting) -> Any:
        """Call the function in the process, after replacing the process if it has ended.

        Args:
            argument: The function's one argument.
            keep_waiting: Decides when to give up on the call.

        Returns:
            What the function returned. If it raised one of the `forwarded` exceptions, that is raised here.

        Raises:
            TerminatedWorkerError: The process died.
            WorkerTimeoutError: `keep_waiting` returned False.
        """
        # An idle process sends nothing, so a pipe that can be read means that the process has died.
        if self._connection.closed or (self._loaded and self._connection.poll()):
            self.close()
            self._start()
        answer = None
        began = time.perf_counter()
        try:
            if not self._loaded:
                # A new process first sends None if it is ready, or else the error that loading raised.
                answer = self._receive(lambda seconds: keep_waiting(max(seconds - _START_UP_S, 0)))
                self._loaded = answer is None
                began = time.perf_counter()
            if self._loaded:
                self._connection.send(argument)
                answer = self._receive(keep_waiting)
        except TimeoutError:
            self.close()
            raise WorkerTimeoutError(time.perf_counter() - began) from None
        except (EOFError, OSError):
            self.close()
            raise TerminatedWorkerError(self._process.exitcode) from None
        if isinstance(answer, BaseException):
            raise answer
        return answer

    def close(self) -> None:
        """End the process. A later `call` starts a new one."""
        if self._connection.closed:
            return
        self._connection.close()
        if self._loaded and not self._kill_at_once:
            # An idle process exits by itself when its pipe closes, and so flushes what it has written.
            self._process.join(_EXIT_GRACE_S)
        if self._process.is_alive():
            kill_process_tree(self._process)  # With its descendants, such as an evaluator's simulator.
            self._process.join()

    def _start(self) -> None:
        arguments = (self._pickled_load, self._forwarded, os.getpid())
        with stop_signals_held_back():
            self._process, self._connection = start_with_pipe(_serve, arguments, self._environment)
        self._loaded = False

    def _receive(self, keep_waiting: KeepWaiting) -> Any:
        """Return the process's next message. Raise EOFError if it dies first, or TimeoutError."""
        began = time.perf_counter()
        while not self._connection.poll(POLL_S):
            if not self._process.is_alive():
                raise EOFError
            if not keep_waiting(time.perf_counter() - began):
                raise TimeoutError
        return self._connection.recv()


def start_with_pipe(
    target: Callable[..., None], arguments: tuple[Any, ...], environment: Mapping[str, str] | None
) -> tuple[Any, Any]:
    """Call `target(connection, *arguments)` in a new process. Return the process, and the pipe's other end.

    Call it within `stop_signals_held_back`, and keep the process before that block ends.
    """
    context = get_context("loky")
    with _START_LOCK:
        connection, child_connection = context.Pipe()
        process = context.Process(target=target, args=(child_connection, *arguments), env=environment)
        process.start()
        child_connection.close()
    return process, connection


@contextlib.contextmanager
def stop_signals_held_back() -> Iterator[None]:
    """Block Ctrl-C and SIGTERM in this thread. A process that it starts has them blocked too.

    A worker imports for a second before it can ignore Ctrl-C, and would otherwise print a traceback.
    """
    if sys.platform == "win32":
        yield
        return
    # Starting this helper process unblocks the signals, so it must not be left to loky.
    multiprocessing.resource_tracker.ensure_running()
    mask = signal.pthread_sigmask(signal.SIG_BLOCK, _STOP_SIGNALS)
    try:
        yield
    finally:
        signal.pthread_sigmask(signal.SIG_SETMASK, mask)


def _serve(connection: Any, pickled_load: bytes, forwarded: type[BaseException], parent_pid: int) -> None:
    """Run a worker process: send None once the function is loaded, and then answer each argument."""
    follow_parent(parent_pid)
    # The parent stops the loop by closing the pipe.
    with contextlib.suppress(EOFError, OSError):
        try:
            function = cloudpickle.loads(pickled_load)()
        except forwarded as error:
            connection.send_bytes(cloudpickle.dumps(error))
            return
        connection.send(None)
        while True:
            argument = connection.recv()
            try:
                connection.send(function(argument))
            except forwarded as error:
                connection.send_bytes(cloudpickle.dumps(error))


def follow_parent(parent_pid: int) -> None:
    """Set up a child process. It leaves Ctrl-C and standard output to its parent, and ends when that does."""

    def exit_with_parent() -> None:
        while os.getppid() == parent_pid:
            time.sleep(_PARENT_POLL_S)
        os._exit(1)

    gc.set_threshold(_OBJECTS_PER_COLLECTION)
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    if sys.platform != "win32":
        signal.pthread_sigmask(signal.SIG_UNBLOCK, _STOP_SIGNALS)
    # Redirect the file descriptor too, which is what compiled code and subprocesses write to.
    os.dup2(2, 1)  # Standard output, 1, now goes to standard error, 2.
    sys.stdout = sys.stderr
    threading.Thread(target=exit_with_parent, daemon=True).start()


class _Closable(Protocol):
    def close(self) -> None: ...


WorkerT = TypeVar("WorkerT", bound=_Closable)


class WorkerPool(Generic[WorkerT]):
    """A fixed set of workers, each used by one thread at a time, and as many threads to watch them.

    A task runs on one of `threads`. It takes a worker with `acquire`, calls it, and gives it back with
    `release`. It must stop waiting for its worker once the pool is `closed`.

    Args:
        workers: `WorkerProcess` objects, or anything else that has a `close` method.
        thread_name: The prefix of the threads' names.
    """

    def __init__(self, workers: Sequence[WorkerT], thread_name: str) -> None:
        self.closed = False
        """Whether `close` has been called."""
        self.threads = ThreadPoolExecutor(len(workers), thread_name)
        """One thread for each worker."""
        self._workers = workers
        self._idle = queue.SimpleQueue[WorkerT]()
        for worker in workers:
            self._idle.put(worker)

    def acquire(self) -> WorkerT:
        """Wait for an idle worker, and take it."""
        return self._idle.get()

    def release(self, worker: WorkerT) -> None:
        """Give back a worker that was taken with `acquire`."""
        self._idle.put(worker)

    def close(self) -> None:
        """Cancel the tasks that have not begun, wait for the others to give up, and end the workers."""
        self.closed = True
        self.threads.shutdown(cancel_futures=True)
        # In parallel, because each worker may take a moment to exit.
        with ThreadPoolExecutor(len(self._workers)) as closers:
            list(closers.map(lambda worker: worker.close(), self._workers))
