"""The three ways to run many jobs: in this process, in local worker processes, or on a Dask cluster.

Each takes a `function` and its arguments, the *jobs*. It yields every job with the function's output as the
job finishes, or with a `WorkerFailure` if a worker gave none. After Ctrl-C or SIGTERM it ends early, and
leaves out the jobs that have not finished. Workers are sent `REGISTERED`: the problems, encoders, heads and
learners that the user has registered in this process.

A `WorkerProcess` is a separate interpreter that calls one function on request. A `WorkerPool` lends out idle
ones, and has `threads` on which to wait for them.
"""

import contextlib
import faulthandler
import functools
import os
import queue
import sys
import tempfile
from collections.abc import Callable, Generator, Iterable, Sequence
from concurrent.futures import Future
from typing import Any, NamedTuple, TypeVar

import cloudpickle

from graphsched.core.errors import InputError
from graphsched.core.registry.plugins import REGISTERED
from graphsched.core.stopping.signals import Interrupted, stop_requested
from graphsched.processes.cluster import dask_client
from graphsched.processes.local import POLL_S, WorkerPool, WorkerProcess

_ATTEMPTS = 2
"""How often a job is started before its worker's crash counts as the job's failure."""
_THREAD_VARIABLES = ("OMP_NUM_THREADS", "OPENBLAS_NUM_THREADS")
"""These are 1 in a worker unless the user has set them, so that the workers do not compete for cores."""
PYG_GENERATED_MODULES = ("_propagate", "_edge_updater")
"""How the names end of the modules that PyG generates for a `MessagePassing` class, when it is first used."""


class WorkerFailure(NamedTuple):
    """Stands for the output of a job whose worker crashed or raised an error."""

    cause: str


JobT = TypeVar("JobT")
OutputT = TypeVar("OutputT")
FinishedJobs = Generator[tuple[JobT, OutputT | WorkerFailure], None, None]


def described(error: BaseException) -> str:
    """Return an error as one message. An InputError is written for users, so its type is left out."""
    return str(error) if isinstance(error, InputError) else f"{type(error).__name__}: {error}"


def serially(function: Callable[[JobT], OutputT], jobs: Iterable[JobT]) -> FinishedJobs[JobT, OutputT]:
    """Run the jobs one after another in this process."""
    for job in jobs:
        if stop_requested():
            return
        try:
            output = function(job)
        except Interrupted:  # A signal came, and the job had no result soon enough.
            return
        yield job, output


def in_processes(
    function: Callable[[JobT], OutputT], jobs: Sequence[JobT], workers: int
) -> FinishedJobs[JobT, OutputT]:
    """Run the jobs in up to `workers` local processes. Closing the generator kills them.

    Each process gets one copy of `function`, which may therefore keep what it loads for later jobs.
    """
    if not jobs:
        return
    load = functools.partial(_set_up_worker, pickled((REGISTERED, function)))
    # A killed worker cannot remove its own temporary files.
    with tempfile.TemporaryDirectory(prefix="graphsched-", ignore_cleanup_errors=True) as scratch:
        environment = {"TMPDIR": scratch} | thread_limits()
        # Every exception in a worker is raised again here, and closing a worker kills it without waiting.
        processes = [
            WorkerProcess(load, forwarded=BaseException, environment=environment, kill_at_once=True)
            for _ in range(min(workers, len(jobs)))
        ]
        with contextlib.closing(WorkerPool(processes, "graphsched-jobs")) as pool:
            ended = queue.SimpleQueue[Future[tuple[JobT, Any] | None]]()
            for job in jobs:
                pool.threads.submit(_run_in_pool, job, pool).add_done_callback(ended.put)
            for _ in jobs:
                if finished := _next_of(ended).result():
                    yield finished


def on_dask(
    function: Callable[[JobT], OutputT], jobs: Iterable[JobT], address: str
) -> FinishedJobs[JobT, OutputT]:
    """Run the jobs on the cluster of the Dask scheduler at `address`.

    The scheduler gives a dead worker's job to another. A job may carry large files, so only one more is taken
    from `jobs` than there are workers.
    """
    pickled_function = pickled((REGISTERED, function))
    with dask_client(address) as client:
        import distributed

        unsent = iter(jobs)
        running = dict[Any, JobT]()
        while not stop_requested():
            # `nthreads()` has one entry for each worker.
            while len(running) <= len(client.nthreads()) and (job := next(unsent, None)) is not None:
                # `pure=False` keeps Dask from reusing the result of an equal call.
                running[client.submit(_run_pickled, pickled_function, pickled(job), pure=False)] = job
            if not running:
                return
            with contextlib.suppress(TimeoutError), client.as_current():
                distributed.wait(list(running), timeout=1, return_when="FIRST_COMPLETED")
            for future in [future for future in running if future.done()]:
                try:
                    output = future.result()
                except Exception as error:
                    output = WorkerFailure(described(error))
                yield running.pop(future), output


def _next_of(items: "queue.SimpleQueue[OutputT]") -> OutputT:
    """Wait for an item in short spells, between which Python can run its signal handlers."""
    while True:
        with contextlib.suppress(queue.Empty):
            return items.get(timeout=POLL_S)


def _run_in_pool(job: JobT, pool: WorkerPool[WorkerProcess]) -> tuple[JobT, Any] | None:
    """Run a job on an idle worker, and again in a new process after a crash. None means it was given up."""

    def is_wanted(_waited_s: float = 0.0) -> bool:
        return not (pool.closed or stop_requested())

    worker = pool.acquire()
    cause = ""
    try:
        for _ in range(_ATTEMPTS):
            if not is_wanted():
                break
            try:
                return job, worker.call(pickled(job), keep_waiting=is_wanted)
            except Exception as error:
                worker.close()
                cause = described(error).splitlines()[0]
        return (job, WorkerFailure(cause)) if is_wanted() else None
    finally:
        pool.release(worker)


def thread_limits() -> dict[str, str]:
    """Return the environment variables that keep a process to one thread, unless the user has set them."""
    return {name: os.environ.get(name, "1") for name in _THREAD_VARIABLES}


def pickled(value: Any) -> bytes:
    """Pickle with cloudpickle, which can carry functions and classes from the user's own script."""
    # Such a class may have methods from a generated module, which a worker could not import by its name.
    for name, module in list(sys.modules.items()):
        if name.endswith(PYG_GENERATED_MODULES) and getattr(module, "__name__", None) == name:
            cloudpickle.register_pickle_by_value(module)
    try:
        return cloudpickle.dumps(value)
    except Exception as error:
        raise InputError(f"the work cannot be sent to another process ({described(error)})") from None


def unpickled_function(pickled_function: bytes) -> Callable[[Any], Any]:
    """Register here what the sender has registered, and return the function that came with it."""
    registered, function = cloudpickle.loads(pickled_function)
    for own, sent in zip(REGISTERED, registered, strict=True):
        own.update(sent)
    return function


def _set_up_worker(pickled_function: bytes) -> Callable[[bytes], Any]:
    """Make a new worker process print a traceback if it crashes, and return the function that it serves."""
    if "PYTHONFAULTHANDLER" not in os.environ:
        faulthandler.enable()
    function = unpickled_function(pickled_function)
    return lambda pickled_job: function(cloudpickle.loads(pickled_job))


def _run_pickled(pickled_function: bytes, pickled_job: bytes) -> Any:
    return unpickled_function(pickled_function)(cloudpickle.loads(pickled_job))
