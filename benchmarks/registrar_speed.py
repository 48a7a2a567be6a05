"""Time the whole command on a registrar's tables: the template, and a generated faculty at several steps.

Usage: python benchmarks/registrar_speed.py [STEP_MINUTES ...] [-- FLAGS OF SOLVE]

Run it twice, since the first run may compile. It needs no data files.
"""

import json
import resource
import subprocess
import sys
import tempfile
import time
from collections.abc import Iterator, Sequence
from pathlib import Path

from common import print_markdown

import graphsched
from graphsched.problems.timetable.formats.registrar.faculty import random_faculty
from graphsched.problems.timetable.formats.registrar.template import TEMPLATE, Sheets, write_tables

CLASSES, STUDENTS = 600, 5000
STEPS_MINUTES = (60, 15, 5)


def children_cpu_s() -> float:
    """Return the CPU time of the commands that have ended."""
    usage = resource.getrusage(resource.RUSAGE_CHILDREN)
    return usage.ru_utime + usage.ru_stime


def measure(sheets: Sheets, flags: Sequence[str]) -> tuple[object, ...]:
    """Write a workbook, solve it in a process of its own, and return the figures of one row."""
    with tempfile.TemporaryDirectory() as folder:
        workbook, out = Path(folder, "term.xlsx"), Path(folder, "timetable.csv")
        write_tables(sheets, workbook)
        began_s = time.process_time()
        counts = graphsched.inspect("timetable", workbook)
        reading_s = time.process_time() - began_s
        command = [sys.executable, "-m", "graphsched", "solve", "timetable", workbook, "--out", out, "--json"]
        began_s, cpu_before_s = time.perf_counter(), children_cpu_s()
        result = json.loads(subprocess.run([*command, *flags], stdout=subprocess.PIPE, check=False).stdout)
        wall_s, cpu_s = time.perf_counter() - began_s, children_cpu_s() - cpu_before_s
    seconds = (f"{each:.1f}" for each in (reading_s, wall_s, cpu_s))
    outcome = result["feasible"], result["metrics"]["student"], result["objective"]
    return counts["classes"], f"{counts['candidates']:,}", *seconds, *outcome


def rows(steps_minutes: Sequence[int], flags: Sequence[str]) -> Iterator[tuple[object, ...]]:
    """Yield a row for the template, and one for the faculty at each step."""
    yield "template", *measure(TEMPLATE, flags)
    for step in steps_minutes:
        yield f"faculty, step {step}", *measure(random_faculty(CLASSES, STUDENTS, 0, step), flags)


if __name__ == "__main__":
    arguments = [*sys.argv[1:], "--"]
    split = arguments.index("--")
    print_markdown(
        ["Term", "Meetings", "Options", "Reading, s", "Wall, s", "CPU, s", "Feasible", "Clashes", "Cost"],
        rows([int(each) for each in arguments[:split]] or STEPS_MINUTES, arguments[split + 1 : -1]),
    )
