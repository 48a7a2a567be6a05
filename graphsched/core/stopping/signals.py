"""Turn Ctrl-C and SIGTERM into a request to stop, so that long work can end with its best result so far.

Python's own Ctrl-C raises an exception wherever the program is. That loses the result, and if Numba is just
handing back a kernel's arrays, it ends in a SystemError or a crash. So inside `stop_on_signals` the first
signal only sets a flag, which the work polls. A second one is *passed on*: it does what it would do outside.
"""

import contextlib
import logging
import math
import os
import signal
import threading
import time
from collections.abc import Iterator
from dataclasses import dataclass, field
from typing import Any

from graphsched.core.stopping.clock import PAUSES

_ECHO_S = 0.1
"""Signals this close count as one. `timeout` and other wrappers signal both a process and its group."""
_GRACE_S = 2.0
"""After a signal, work that has no result yet gets this long to reach one."""
_DOUBLE_PRESS_S = 1.0
"""A Ctrl-C this soon after the last is a second one, even if another call has begun meanwhile."""


class Interrupted(BaseException):
    """A signal ended work that had no result. A caller with an earlier result catches it and returns that."""

    def __init__(self, number: int) -> None:
        super().__init__(number)
        self.number = number


@dataclass
class _Block:
    """What has happened in one outermost `stop_on_signals` block."""

    may_give_up: bool = False
    outer_handlers: dict[int, Any] = field(default_factory=dict)
    """The handler that each signal had before."""
    number: int = 0
    """The first signal, or 0 if none has come."""
    received_s: float = -math.inf
    is_heeded: bool = False
    """Whether the work has been told to stop."""
    raises: bool = False
    """Whether the first signal raises KeyboardInterrupt, for work that does not poll."""

    def on_signal(self, number: int, _: object) -> None:
        if not self.number:
            self.number, self.received_s = number, time.monotonic()
            if self.raises and not PAUSES.depth:
                raise KeyboardInterrupt
        elif time.monotonic() - self.received_s > _ECHO_S:
            self.restore_handlers()
            signal.raise_signal(number)

    def restore_handlers(self) -> None:
        for number, handler in self.outer_handlers.items():
            signal.signal(number, handler)


_open: _Block | None = None
_last_call = _Block()
"""The block of the last `interruptible_call`."""


def _is_main_thread() -> bool:
    return threading.current_thread() is threading.main_thread()


@contextlib.contextmanager
def stop_on_signals(may_give_up: bool = False) -> Iterator[None]:
    """While the block runs, the first SIGINT or SIGTERM only makes `stop_requested` true.

    Blocks may be nested, and an inner one does nothing. Nor does one outside the main thread, which alone may
    handle signals.

    Args:
        may_give_up: Whether work that has no result yet, such as compilation, may raise `Interrupted`.
    """
    global _open
    if _open or not _is_main_thread():
        yield
        return
    _open = block = _Block(may_give_up)
    try:
        for number in (signal.SIGINT, signal.SIGTERM):
            # None is a handler that was set outside Python, and could not be put back.
            if signal.getsignal(number) is not None:
                block.outer_handlers[number] = signal.signal(number, block.on_signal)
        yield
    finally:
        _open = None
        block.restore_handlers()


def stop_requested() -> bool:
    """Say whether a signal has asked the running work to stop. A caller that is told so must stop."""
    if (block := _open) is None or not block.number:
        return False
    block.is_heeded = True
    return True


def was_stopped() -> bool:
    """Say whether some work has been cut short, because `stop_requested` was true."""
    return (block := _open) is not None and block.is_heeded


def give_up_if_overdue() -> None:
    """Raise `Interrupted` if a signal has waited too long. Work that has no result yet calls this often."""
    block = _open
    if not (block and block.number and block.may_give_up and _is_main_thread()):
        return
    # A process that ignores the signal, as a worker does Ctrl-C, must not be ended by it.
    is_ignored = block.outer_handlers[block.number] == signal.SIG_IGN
    if time.monotonic() - block.received_s > _GRACE_S and not is_ignored:
        block.is_heeded = True
        raise Interrupted(block.number)


@contextlib.contextmanager
def cut_short_by_signal() -> Iterator[None]:
    """End a `with` block that never polls at the first signal, by a KeyboardInterrupt that is caught here."""
    block = _open if _open and _is_main_thread() else _Block()
    try:
        block.raises = True
        yield
    except (KeyboardInterrupt, SystemError):  # Numba may turn the first into the second.
        if not stop_requested():
            raise
    finally:
        block.raises = False
        stop_requested()  # The code may have caught the exception itself, and is cut short all the same.


@contextlib.contextmanager
def interruptible_call() -> Iterator[None]:
    """Run one call of a user's program inside `stop_on_signals`, without swallowing a signal for good.

    A call that a signal cuts short returns its best result. The signal is passed on in these cases:

    - At the end of the call, if it had no result or nothing to cut short, if the signal is the second of a
      double Ctrl-C, or if the program has a handler of its own.
    - At the start of the next call, if it is SIGTERM. The program has then had its chance to save the result.
    """
    global _last_call
    if _open or not _is_main_thread():
        yield
        return
    last_call, _last_call = _last_call, _Block()
    if last_call.number == signal.SIGTERM:
        signal.raise_signal(signal.SIGTERM)
    block, gave_up = _Block(), False
    try:
        with stop_on_signals(may_give_up=True):
            block = _open or block
            yield
    except Interrupted:
        gave_up = True
    if not block.number:
        return
    has_own_handler = block.outer_handlers[block.number] not in (signal.SIG_DFL, signal.default_int_handler)
    is_second = block.received_s - last_call.received_s < _DOUBLE_PRESS_S
    if gave_up or not block.is_heeded or is_second or has_own_handler:
        signal.raise_signal(block.number)
        if gave_up:  # The program's handler has returned, but the call has nothing to return.
            raise KeyboardInterrupt
    else:
        _last_call = block
        advice = "; Ctrl-C twice ends the program" if block.number == signal.SIGINT else ""
        name = signal.Signals(block.number).name
        logging.getLogger("graphsched").warning(f"{name} cut this call of graphsched short{advice}")


def _leave_block_in_child() -> None:
    """Let a forked process, such as one that a user's evaluator starts, be ended by signals as usual."""
    global _open
    if _open:
        _open.restore_handlers()
        _open = None


if hasattr(os, "register_at_fork"):
    os.register_at_fork(after_in_child=_leave_block_in_child)
