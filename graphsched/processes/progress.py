"""Tell the user at intervals how many jobs have finished, even while a single job takes long."""

import contextlib
import threading
import time
from collections.abc import Callable, Iterator

from graphsched.core.errors import note

_FIRST_NOTE_S = 2.0
_PAUSE_SHARE = 0.2
"""The pause between notes grows to this share of the time so far, so that a long run's log stays short."""
_LONGEST_PAUSE_S = 300.0


@contextlib.contextmanager
def progress_notes(total: int, what: str) -> Iterator[Callable[[], None]]:
    """Give notes such as "3 of 16 jobs done after 12 s" while the block runs. `what` is "jobs done".

    Yields:
        The function to call when one more is done.
    """
    done, began_s, has_ended = 0, time.perf_counter(), threading.Event()

    def count_one() -> None:
        nonlocal done
        done += 1

    def give_notes() -> None:
        elapsed_s = 0.0
        while not has_ended.wait(min(max(_FIRST_NOTE_S, _PAUSE_SHARE * elapsed_s), _LONGEST_PAUSE_S)):
            elapsed_s = time.perf_counter() - began_s
            note(f"{done} of {total} {what} after {elapsed_s:.0f} s")

    thread = threading.Thread(target=give_notes, daemon=True)
    thread.start()
    try:
        yield count_one
    finally:
        has_ended.set()
        thread.join()
