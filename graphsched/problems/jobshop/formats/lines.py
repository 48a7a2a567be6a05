"""A text file as instances, each a list of lines of numbers."""

import re
from pathlib import Path
from typing import NamedTuple

from graphsched.core import InputError, unknown

_NUMBER = re.compile(r"[+-]?(\d{1,18}(\.\d*)?|\.\d+)", re.ASCII)
_COMMENT = re.compile(r"#|//|%")


class Line(NamedTuple):
    number: int
    values: list[float]
    """Empty for a line of words."""
    words: str


def _line(number: int, text: str) -> Line:
    # A comma is a decimal mark where something else already divides the numbers.
    divided = re.search(r"\d[\"']?[\s;]+[\"']?\d", text)
    text = re.sub(r"(?<=\d),(?=\d)", ".", text) if divided else text
    tokens = [token for token in re.split(r"[\s,;\"'\u200b]+", text) if token]
    if all(_NUMBER.fullmatch(token) for token in tokens):
        return Line(number, [float(token) for token in tokens], "")
    return Line(number, [], text.strip())


def _lines(text: str) -> list[Line]:
    every = (_line(at, _COMMENT.split(line, 1)[0]) for at, line in enumerate(text.split("\n"), 1))
    return [line for line in every if line.values or line.words]


def lines_of(text: str, path: Path, name: str | None) -> list[Line]:
    """The lines of the instance `name`, or of the only one. An OR-Library file begins each with the word
    instance and a name; those of a file by Taillard count from 1."""
    lines, starts = _lines(text), dict[str, int]()
    for at, line in enumerate(lines):
        if match := re.fullmatch(r"instance:?\s+(\S+)", line.words, re.IGNORECASE):
            starts.setdefault(match[1].lower(), at)
    if not starts:
        heads = (at for at, line in enumerate(lines) if line.words.lower().startswith("nb of jobs"))
        starts = {str(count): at for count, at in enumerate(heads, 1)}
    if name is None and len(starts) > 1:
        shown = ", ".join(list(starts)[:5]) + ", ..." * (len(starts) > 5)
        raise InputError(f"holds {len(starts)} instances ({shown}); choose one with --instance", path)
    if name is not None and name.lower() not in starts:
        raise InputError(unknown("instance", name, starts), path)
    begin = starts[name.lower()] if name is not None else next(iter(starts.values()), 0)
    return lines[begin : min((at for at in starts.values() if at > begin), default=None)]
