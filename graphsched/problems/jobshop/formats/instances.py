"""Read and write job shop instance files.

A file has a header line with the numbers of jobs and machines, and then the jobs. In the plain layout an
operation is a machine and a time, and in the flexible one it lists several such pairs. Taillard's layout has
a table of times and one of machines. The machines may count from 0 or from 1. A shop may also be JSON.

`instance_lines` gives the lines of the chosen instance. A `Line` has its `number` in the file, and either
`values`, if it holds only numbers, or else its text as `words`. `parse_routes` gives each job's route: its
operations in order, each a mapping from machines to times. `Shop.of` takes those, and `shop.routes` returns
them. `Options` has the user's `instance` name, `layout` and `first_machine`, each None if it was not given.
"""

import re
from pathlib import Path

from graphsched.core import InputError, read_text, require_format, require_size, warn, write_atomic
from graphsched.problems.jobshop.formats.json_shop import looks_like_json_shop, parse_json_shop
from graphsched.problems.jobshop.formats.lines import Line, instance_lines
from graphsched.problems.jobshop.formats.recognition import parse_routes
from graphsched.problems.jobshop.instance import MAX_MACHINES, Shop
from graphsched.problems.jobshop.options import Options

FORMAT = 1
"""The version of the files that `write_shop` writes."""
_MAX_HEADER_NUMBERS = 6
"""Taillard's header is the longest: after the two counts it has two seeds and two bounds."""
# Taillard's three benchmarks have the same tables, and differ only in the words above the header.
_OPEN_SHOP = re.compile(r"(?i)open[ _-]?shop|number of machines\W+time seed\W+machine seed")
_FLOW_SHOP = re.compile(r"(?i)number of machines\W+initial seed")


def _header_and_body(lines: list[Line], path: Path) -> tuple[Line, list[Line]]:
    """Return the line with the numbers of jobs and machines, and the lines below it."""
    numeric_lines = [line for line in lines if line.values]
    # A title or a date above the header may hold numbers too.
    while numeric_lines and len(numeric_lines[0].values) == 1:
        numeric_lines.pop(0)
    if len(numeric_lines) < 2:
        cause = "needs a line with the numbers of jobs and machines, and then a line for each job"
        raise InputError(cause, path)
    header = numeric_lines[0]
    body = [line for line in lines if line.number > header.number]
    for line in body:
        # Lines of words are skipped, but one that begins with a number is probably mistyped data.
        if re.match(r"[\s\"']*[-+.]?\d", line.words):
            cause = f"holds something that is not a number: '{line.words[:80]}'"
            raise InputError(cause, path, f"line {line.number}")
    jobs, machines = header.values[:2]
    are_counts = jobs.is_integer() and machines.is_integer() and jobs >= 1 and 1 <= machines <= MAX_MACHINES
    if not are_counts or len(header.values) > _MAX_HEADER_NUMBERS:
        cause = f"should give the numbers of jobs and of machines (at most {MAX_MACHINES:,})"
        raise InputError(cause, path, f"line {header.number}")
    return header, body


def _report_other_problems(text: str, header: Line, path: Path) -> None:
    """Refuse a flow shop of Taillard's, and warn of an open shop, whose numbers read as a job shop."""
    above_header = "\n".join(text.split("\n", header.number)[: header.number])
    if _FLOW_SHOP.search(above_header):
        raise InputError("is one of Taillard's flow shops, with a row for each machine, not a job shop", path)
    if _OPEN_SHOP.search(above_header):
        warn(
            f"{path}: by its heading this is an open shop, whose jobs may visit the machines in any order; "
            "it is read as a job shop with the order of the file, so its makespans can be longer"
        )


def _first_machine(used: set[int], header: Line, path: Path, requested: int | None) -> int:
    """Return whether machines count from 0 or 1, given the machine numbers that the file uses."""
    machines = int(header.values[1])
    possible = [first for first in (0, 1) if first <= min(used) and max(used) < first + machines]
    if not possible or requested not in (None, *possible):
        counted = "either 0 or 1" if requested is None else requested
        cause = f"has machines {min(used)} to {max(used)}, which are not {machines} counted from {counted}"
        raise InputError(cause, path, f"line {header.number}")
    if requested is not None:
        return requested
    if len(possible) == 1:
        return possible[0]
    # The published files that have a longer header count from 1.
    guess = 1 if len(header.values) > 2 else 0
    warn(f"{path}: has no machine 0 or {machines}; they are counted from {guess}, or give --first-machine")
    return guess


def read_shop(path: Path, options: Options) -> Shop:
    """Read a shop, and renumber its machines from 0.

    Raises:
        InputError: If the file is damaged, or is ambiguous in a way that `options` does not settle.
    """
    text = read_text(path)
    if looks_like_json_shop(text):
        return parse_json_shop(text, path)
    layout, first_machine = options.layout, options.first_machine
    if signature := re.match(r"\s*# graphsched jobshop, format (\d{1,9})", text):
        require_format(signature[1], FORMAT, path)
        # `write_shop` wrote this file, so its layout and numbering hold unless the user gave others.
        layout = layout or "flexible"
        first_machine = first_machine or 0
    header, body = _header_and_body(instance_lines(text, path, options.instance), path)
    _report_other_problems(text, header, path)
    jobs, machines = int(header.values[0]), int(header.values[1])
    require_size(jobs, machines, ("jobs", "machines"), path)
    routes = parse_routes(header, body, path, layout)
    used = {machine for route in routes for operation in route for machine in operation}
    first_machine = _first_machine(used, header, path, first_machine)
    renumbered = [
        [{machine - first_machine: time for machine, time in operation.items()} for operation in route]
        for route in routes
    ]
    return Shop.of(renumbered, machines)


def _format_operation(time_by_machine: dict[int, int]) -> str:
    pairs = " ".join(f"{machine} {time}" for machine, time in time_by_machine.items())
    return f"{len(time_by_machine)} {pairs}"


def write_shop(shop: Shop, path: Path) -> None:
    """Write a shop in the flexible layout, below a comment that tells `read_shop` so."""
    lines = [
        f"# graphsched jobshop, format {FORMAT}: flexible, machines from 0",
        f"{shop.jobs} {shop.machines}",
    ]
    for route in shop.routes:
        lines.append(f"{len(route)}  " + "  ".join(map(_format_operation, route)))
    write_atomic(path, "\n".join(lines) + "\n")
