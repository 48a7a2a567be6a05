"""Start a real process to send signals to, and wait for what it prints."""

import contextlib
import os
import signal
import subprocess
import sys


@contextlib.contextmanager
def started(*arguments):
    """Run Python in a process group of its own, as a terminal does, and kill what is left of that group."""
    command = [sys.executable, *map(str, arguments)]
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen(command, text=True, start_new_session=True, **pipes) as process:
        try:
            yield process
        finally:
            with contextlib.suppress(ProcessLookupError):
                os.killpg(process.pid, signal.SIGKILL)


def read_until(process, text):
    """Return the first line on standard error that has the text."""
    lines = []
    for line in process.stderr:
        if text in line:
            return line
        lines.append(line)
    raise AssertionError(f"it ended without printing '{text}':\n{''.join(lines)}")
