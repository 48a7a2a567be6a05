"""End the command's process on Ctrl-C or SIGTERM, with one message, when there is no result to write.

While work runs that can stop with its best result, `core.stopping.signals` takes the first signal instead.
This module imports only the standard library, so that it can be in place before the slow imports begin.
"""

import atexit
import contextlib
import gc
import os
import select
import signal
import socket
import sys
import threading
import time
from collections.abc import Callable
from pathlib import Path

_SIGNALS = (signal.SIGINT, signal.SIGTERM)
_LONGEST_START_UP_S = 3.0
"""After a signal, the process ends once it has spent this long on compiling or on loading a model."""
_ECHO_S = 0.5
"""A signal that the watching thread reads this soon after the first may be a copy of it."""
_POLL_S = 0.1
_OBJECTS_PER_COLLECTION = 100_000
_SHOW_CURSOR = "\x1b[?25h"
_COMMAND_PID = os.getpid()
_not_exiting = threading.Lock()


def report_signal(number: int) -> int:
    """Say on standard error that a signal ended the command, and return the conventional exit status."""
    # A progress bar hides the terminal's cursor, and leaves its line open.
    prefix = f"{_SHOW_CURSOR}\n" if os.isatty(2) else ""
    with contextlib.suppress(OSError):  # It bypasses `sys.stderr`, which may be in the middle of a write.
        os.write(2, f"{prefix}interrupted by {signal.Signals(number).name}\n".encode())
    return 128 + number


def _exit_now(number: int, _: object = None) -> None:
    """End the process without an exception, which an import or the compiler could swallow or crash on."""
    if os.getpid() != _COMMAND_PID:  # A forked child has inherited the handler.
        os._exit(128 + number)
    if _not_exiting.acquire(blocking=False):
        os._exit(report_signal(number))


def exit_on_signals() -> None:
    """Make both signals end the process at once, from now on."""
    for number in _SIGNALS:
        signal.signal(number, _exit_now)


def exit_on_signals_if_command() -> None:
    """Call `exit_on_signals` if this process was started as `graphsched` or as `python -m graphsched`."""
    # The script or the module is the last word before the program's own arguments.
    program = sys.orig_argv[1 : len(sys.orig_argv) - len(sys.argv) + 1][-1:]
    if program and Path(program[0]).stem == "graphsched":
        exit_on_signals()
        # The imports that follow make objects which live until the end. Python's garbage collector would
        # visit them again and again, and once more at the exit.
        gc.set_threshold(_OBJECTS_PER_COLLECTION)
        atexit.register(gc.freeze)


def watch_for_unanswered_signals(start_up_s: Callable[[], float]) -> None:
    """Start a thread that ends the process if a signal finds it compiling, or if a second signal comes.

    Python runs a handler only between two of its own instructions, and one call of the compiler can take many
    seconds. The thread learns of each signal at once, from a socket to which Python writes its number.

    Args:
        start_up_s: Returns the time that the process has spent on compiling and on loading models.
    """
    reader, writer = socket.socketpair()
    writer.setblocking(False)
    signal.set_wakeup_fd(writer.detach(), warn_on_full_buffer=False)
    if hasattr(os, "register_at_fork"):  # A child's signals are not ours.
        os.register_at_fork(after_in_child=lambda: signal.set_wakeup_fd(-1))

    def receive() -> list[int]:
        return [number for number in reader.recv(64) if number in _SIGNALS]

    def watch() -> None:
        while not (numbers := receive()):
            pass
        # Whoever sent it is waiting, and Python's last garbage collection takes a second once torch is
        # loaded.
        atexit.register(gc.freeze)
        first_s, start_up_before_s = time.monotonic(), start_up_s()
        while start_up_s() - start_up_before_s < _LONGEST_START_UP_S:
            has_more, _, _ = select.select([reader], [], [], _POLL_S)
            if has_more and receive() and time.monotonic() - first_s > _ECHO_S:
                break
        _exit_now(numbers[0])

    threading.Thread(target=watch, name="signals", daemon=True).start()
