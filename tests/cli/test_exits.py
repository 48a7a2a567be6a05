"""Ctrl-C and SIGTERM, sent to real processes. Each test waits for the process to say where it is."""

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path

import pytest

import graphsched
from graphsched.cli import exits

BOTH_SIGNALS = pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM], ids=lambda each: each.name)
SAYS_WHEN_SEARCHING = """
import threading
from graphsched.problems.timetable.solvers import search
anneal, said = search.anneal, []
def anneal_and_say(*arguments):
    # Only one of the workers' threads speaks, since two would mix their lines.
    if arguments[5] and not said and threading.current_thread() is threading.main_thread():
        said.append(print("ready", file=sys.stderr))
    anneal(*arguments)
search.anneal = anneal_and_say
"""
HANGS = """
import time
from numba.extending import overload
from graphsched.core import register, compiled
from graphsched.core.stopping import signals
from tests.toy import Relay

def hang():
    print("ready", file=sys.stderr)
    while not signals.stop_requested():
        time.sleep(0.01)
    time.sleep(0.6)  # Long enough that the next signal is no echo of this one.
    print("ready", file=sys.stderr)
    time.sleep(600)

overload(hang)(lambda: hang())  # The compiler calls it, and so hangs as in one long pass.
Relay.baselines = {
    "compiles": lambda *_: compiled.kernel(lambda: hang())(),
    "hangs": lambda *_: hang(),
}
register(Relay())
"""


@contextlib.contextmanager
def command(preamble, *arguments):
    """Start the command in a process of its own, after some code that prepares it."""
    program = f"import sys\n{preamble}\nfrom graphsched.cli import main\nmain()"
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    words = [sys.executable, "-c", program, *map(str, arguments)]
    with subprocess.Popen(words, cwd=Path(__file__).parents[2], **pipes) as process:
        try:
            yield process
        finally:
            process.kill()


def signal_when_ready(process, number):
    assert "ready\n" in process.stderr
    process.send_signal(number)


def last_words(process):
    """Wait for the end, and return the status and the lines of standard error that are not progress."""
    lines = [
        line
        for line in process.stderr
        if not line.startswith(("ready", "reading:", "search:", "compiles:", "hangs:"))
    ]
    return process.wait(), lines


@BOTH_SIGNALS
def test_a_search_with_two_workers_writes_its_best(number, tmp_path):
    out = tmp_path / "best.xml"
    flags = "--start", "greedy", "--workers", 2, "--time-limit", 300, "--out", out, "--json"
    with command(SAYS_WHEN_SEARCHING, "solve", "timetable", *flags) as process:
        signal_when_ready(process, number)
        status, lines = last_words(process)
        answer = json.loads(process.stdout.read())
    assert (status, answer["interrupted"]) == (0, True)
    assert lines[-1] == "note: stopped; this is the best timetable so far\n"
    assert graphsched.check("timetable", None, out).objective == answer["objective"]


@BOTH_SIGNALS
def test_a_signal_while_reading_ends_with_one_message(number, tmp_path):
    os.mkfifo(pipe := tmp_path / "recipe.toml")
    # Opening a pipe waits for its reader.
    with command("", "generate", pipe, "--out", tmp_path / "set") as process, pipe.open("w"):
        process.send_signal(number)
        assert last_words(process) == (128 + number, [f"interrupted by {number.name}\n"])


def test_a_signal_while_the_package_is_imported_ends_with_one_message(write, tmp_path):
    write("numpy.py", "import sys, time\nprint('ready', file=sys.stderr)\ntime.sleep(600)")
    environment = os.environ | {"PYTHONPATH": str(Path(graphsched.__file__).parents[1])}
    words = [sys.executable, "-m", "graphsched", "--help"]
    with subprocess.Popen(words, cwd=tmp_path, env=environment, stderr=subprocess.PIPE, text=True) as process:
        signal_when_ready(process, signal.SIGINT)
        assert last_words(process) == (130, ["interrupted by SIGINT\n"])


def test_a_signal_during_one_long_call_of_the_compiler_ends_with_one_message(write):
    with command(HANGS, "solve", "relay", write("a.json", "{}"), "--method", "compiles") as process:
        signal_when_ready(process, signal.SIGTERM)
        assert last_words(process) == (143, ["interrupted by SIGTERM\n"])


def test_a_second_signal_ends_a_method_that_does_not_stop(write):
    with command(HANGS, "solve", "relay", write("a.json", "{}"), "--method", "hangs") as process:
        signal_when_ready(process, signal.SIGINT)
        signal_when_ready(process, signal.SIGINT)
        assert last_words(process) == (130, ["interrupted by SIGINT\n"])


@pytest.mark.parametrize(
    ("started_as", "arguments", "is_command"),
    [
        ("python -u -m graphsched solve edge", "-m solve edge", True),
        ("python /bin/graphsched --help", "/bin/graphsched --help", True),
        ("python -m pytest graphsched", "pytest graphsched", False),
        ("python mine.py graphsched", "mine.py graphsched", False),
        ("python", "", False),
    ],
)
def test_only_the_command_itself_takes_over_the_signals(started_as, arguments, is_command, monkeypatch):
    calls = []
    monkeypatch.setattr(exits, "exit_on_signals", lambda: calls.append(True))
    monkeypatch.setattr(sys, "orig_argv", started_as.split())
    monkeypatch.setattr(sys, "argv", arguments.split(" "))
    exits.exit_on_signals_if_command()
    assert bool(calls) == is_command
