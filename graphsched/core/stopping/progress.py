"""Show that long work is going on, and how far it is.

The work only writes to `PROGRESS`, which costs next to nothing, and `Budget.spent` does that for a search. A
thread reads it and shows a line, so even work that reports nothing has its name and its time shown.
"""

import contextlib
import logging
import threading
import time
from collections.abc import Callable, Iterator

from graphsched.core.errors import note
from graphsched.core.stopping.clock import PAUSES, clock

_QUIET_S = 3.0
"""Work that ends sooner than this shows no progress."""
_NOTE_INTERVAL_S = 10.0
_POLL_S = 0.25


class _Progress:
    """What the process is working on."""

    task = ""
    """Its name, such as that of a method."""
    share: float | None = None
    """How much of it is done, from 0 to 1, or None if that is unknown."""
    detail = ""
    """Anything else to show, such as the cost of the best solution so far."""
    is_shown = False
    """Whether a `showing_progress` block is open."""
    _began_s = 0.0

    def begin(self, task: str) -> None:
        """Forget the last task, and start the time of this one."""
        self.task, self.share, self.detail, self._began_s = task, None, "", clock()

    def line(self) -> str:
        """Return a text such as "search: 13 s, 22%"."""
        if PAUSES.depth:
            return f"{self.task}: starting up"
        share = self.share
        parts = f"{clock() - self._began_s:.0f} s", "" if share is None else f"{share:.0%}", self.detail
        return f"{self.task}: {', '.join(filter(None, parts))}"


PROGRESS = _Progress()


@contextlib.contextmanager
def showing_progress(
    show: Callable[[str], None] = note, interval_s: float = _NOTE_INTERVAL_S
) -> Iterator[None]:
    """Show `PROGRESS` while the block runs, once it has taken a few seconds. An inner block does nothing.

    Args:
        show: Is given each line, on another thread.
        interval_s: The time between two lines.
    """
    goes_nowhere = show is note and not logging.getLogger("graphsched").isEnabledFor(logging.INFO)
    if PROGRESS.is_shown or goes_nowhere:
        yield
        return
    has_ended = threading.Event()
    quiet_until_s, starting_until_s = clock() + _QUIET_S, time.perf_counter() + _NOTE_INTERVAL_S

    def show_until_ended() -> None:
        # The clock stands still during compilation, which is shown too if it takes long.
        while clock() < quiet_until_s and time.perf_counter() < starting_until_s:
            if has_ended.wait(_POLL_S):
                return
        show(PROGRESS.line())
        while not has_ended.wait(interval_s):
            show(PROGRESS.line())

    thread = threading.Thread(target=show_until_ended, name="progress", daemon=True)
    PROGRESS.is_shown = True
    try:
        thread.start()
        yield
    finally:
        PROGRESS.is_shown = False
        has_ended.set()
        if thread.is_alive():
            thread.join()
