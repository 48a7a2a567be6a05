"""The `graphsched` command. `app` builds and runs it, and `exits` ends it on a signal."""

import sys
from collections.abc import Sequence

from graphsched.cli.exits import exit_on_signals, watch_for_unanswered_signals


def main(arguments: Sequence[str] | None = None) -> None:
    """Run one command, and exit.

    The status is 0 when done, 1 for an infeasible answer, 2 for bad input or usage, and 128 plus the number
    of a signal that came before there was a result.

    Args:
        arguments: The words after `graphsched`. By default they are those of this process, which then belongs
            to the command: a signal may end it without an exception.
    """
    if arguments is None:
        exit_on_signals()
    # These are slow to import, so they come after the handlers.
    from graphsched.cli.app import run_command
    from graphsched.core.stopping.clock import PAUSES

    if arguments is None:
        watch_for_unanswered_signals(PAUSES.total_s)
    run_command(sys.argv[1:] if arguments is None else list(arguments))
