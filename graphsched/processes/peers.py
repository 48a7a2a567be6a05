"""Processes on one machine that run the same program in step, and exchange messages through pipes.

Each has a number, its *rank*. Rank 0 is the process that starts the others, and all messages pass through it.
"""

import contextlib
import os
import signal
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any

from graphsched.core.registry.plugins import REGISTERED
from graphsched.processes.jobs import pickled, thread_limits, unpickled_function
from graphsched.processes.local import follow_parent, start_with_pipe, stop_signals_held_back


class PeerLostError(ChildProcessError):
    """Another of the processes has ended, so this one cannot go on."""


class Peers:
    """One process's link to the others.

    Args:
        rank: The number of this process.
        count: The number of all processes.
        connections: For rank 0, a pipe to each of the others in order. For another rank, its pipe to rank 0.
    """

    def __init__(self, rank: int, count: int, connections: Sequence[Any]) -> None:
        self.rank = rank
        self.count = count
        self._connections = connections

    def all_gather(self, message: bytes, idle_work: Iterable[object] = ()) -> list[bytes]:
        """Wait until every process has made this call, and return all their messages by rank.

        Args:
            message: This process's message.
            idle_work: A lazy iterator, which is advanced while the others have not come.

        Raises:
            PeerLostError: Another process has ended.
        """
        idle_steps = iter(idle_work)
        if self.rank:
            (to_first,) = self._connections
            _send(to_first, [message])
            others = [_receive(to_first, idle_steps) for _ in range(self.count - 1)]
            return [*others[: self.rank], message, *others[self.rank :]]
        messages = [message, *(_receive(connection, idle_steps) for connection in self._connections)]
        for rank, connection in enumerate(self._connections, 1):
            _send(connection, messages[:rank] + messages[rank + 1 :])
        return messages


@contextlib.contextmanager
def _as_lost_peer() -> Iterator[None]:
    try:
        yield
    except (EOFError, OSError):
        raise PeerLostError("one of the processes of this run has ended unexpectedly") from None


def _send(connection: Any, messages: Iterable[bytes]) -> None:
    with _as_lost_peer():
        for message in messages:
            connection.send_bytes(message)


def _receive(connection: Any, idle_steps: Iterator[object]) -> bytes:
    while not connection.poll() and next(idle_steps, None) is not None:
        pass
    with _as_lost_peer():
        return connection.recv_bytes()


@contextlib.contextmanager
def started_peers(program: Callable[[Peers], None], count: int) -> Iterator[Peers]:
    """Run a program in new processes for as long as the block lasts, and give it the link of rank 0.

    They know what is registered here. They outlive Ctrl-C and SIGTERM, but not this process.

    Args:
        program: Ranks 1 and above call it with their own link.
        count: The number of processes, this one included.

    Raises:
        InputError: The program, or something that is registered, cannot be pickled.
    """
    pickled_program, connections = pickled((REGISTERED, program)), []
    with contextlib.ExitStack() as stack:
        for rank in range(1, count):
            arguments = (pickled_program, rank, count, os.getpid())
            with stop_signals_held_back():
                process, connection = start_with_pipe(_run, arguments, thread_limits())
                stack.callback(_end, process, connection)
            connections.append(connection)
        yield Peers(0, count, connections)


def _end(process: Any, connection: Any) -> None:
    connection.close()
    if process.is_alive():
        os.kill(process.pid, getattr(signal, "SIGKILL", signal.SIGTERM))  # It has nothing to save.
    process.join()


def _run(connection: Any, pickled_program: bytes, rank: int, count: int, parent_pid: int) -> None:
    signal.signal(signal.SIGTERM, signal.SIG_IGN)  # A batch system sends it to every process of a job.
    follow_parent(parent_pid)
    with contextlib.suppress(PeerLostError):
        unpickled_function(pickled_program)(Peers(rank, count, [connection]))
