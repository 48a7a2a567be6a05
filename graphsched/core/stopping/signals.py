"""Turn Ctrl-C and SIGTERM into a request to stop, so that long work can end with its best result so far."""

import contextlib
import signal
import threading
from collections.abc import Iterator

_stop = threading.Event()
_depth = 0
"""How many `stop_on_signals` blocks are open."""


@contextlib.contextmanager
def stop_on_signals() -> Iterator[None]:
    """While the block runs, SIGINT and SIGTERM only make `stop_requested` true. Blocks may be nested."""
    global _depth
    if _depth or threading.current_thread() is not threading.main_thread():  # Only it may set a handler.
        yield
        return
    handlers = {each: signal.signal(each, lambda *_: _stop.set()) for each in (signal.SIGINT, signal.SIGTERM)}
    _depth += 1
    try:
        yield
    finally:
        _depth -= 1
        _stop.clear()
        for each, handler in handlers.items():
            signal.signal(each, handler)


def stop_requested() -> bool:
    """Say whether a signal has asked the running work to stop."""
    return _stop.is_set()
