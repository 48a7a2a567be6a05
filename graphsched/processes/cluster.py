"""Connecting to a Dask cluster that the user has started.

Dask is a library that runs Python functions on several machines. Its scheduler hands them to its workers.
"""

import time
from typing import Any

from graphsched.core.errors import InputError, note
from graphsched.core.extras import import_extra
from graphsched.core.stopping.signals import stop_requested

_CONNECT_TIMEOUT_S = 15
_WORKER_POLL_S = 0.2


def dask_client(address: str) -> Any:
    """Connect to a Dask scheduler, and wait until it has at least one worker, or a signal asks to stop.

    Args:
        address: The scheduler's address, such as `tcp://127.0.0.1:8786`.

    Returns:
        A `distributed.Client`, which the caller must close.

    Raises:
        InputError: Dask is not installed, or no scheduler answers.
    """
    # If the module is missing, the error says that the flag --scheduler needs the "dask" extra.
    distributed = import_extra("distributed", "dask", "--scheduler")
    try:
        client = distributed.Client(address, timeout=_CONNECT_TIMEOUT_S, set_as_default=False)
    except (OSError, ValueError, TypeError) as error:
        raise InputError(f"no Dask scheduler answers ({error})", address) from None
    if not client.nthreads():  # It maps each worker to its threads, so it is empty without workers.
        note(f"{address}: waiting for a worker to join")
        while not (client.nthreads() or stop_requested()):
            time.sleep(_WORKER_POLL_S)
    return client
