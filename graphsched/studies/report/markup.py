"""Write tables of plain text in Markdown and LaTeX, for the reports of studies and evaluations."""

import re
from collections.abc import Sequence
from pathlib import Path
from typing import NamedTuple

from graphsched.io.atomic import write_atomic

MARKDOWN_FILE = "tables.md"
LATEX_FILE = "tables.tex"

_MARKDOWN_SPECIAL = re.compile(
    r"""
    [\\`*|<>&~$]            # These are markup anywhere.
    | (?<!\w)_ | _(?!\w)    # An underscore is markup only at the edge of a word.
    | \](?=[(\[])           # A closing bracket is markup only if it would make a link.
    """,
    re.VERBOSE,
)

_LATEX_ESCAPES = str.maketrans(
    {
        **{character: "\\" + character for character in "&%$#_{}"},
        # At the start of a row, these would be read as arguments of the \\ before it.
        **{character: "{" + character + "}" for character in "[]*"},
        "\\": r"\textbackslash{}",
        "~": r"\textasciitilde{}",
        "^": r"\textasciicircum{}",
        "<": r"\textless{}",
        ">": r"\textgreater{}",
        "|": r"\textbar{}",
        "\n": " ",
    }
)


class ReportTable(NamedTuple):
    """A table of plain text. Each output format escapes it, so that a user's names never become markup."""

    caption: str
    """The title above the table."""
    header: list[str]
    """The heading of each column."""
    rows: list[list[str]]
    """The entries, as [rows][columns]."""


def write_tables(tables: Sequence[ReportTable], reading_guide: str, folder: Path) -> None:
    """Write the tables into a folder in both formats. `reading_guide` stands above those in Markdown."""
    write_atomic(folder / MARKDOWN_FILE, "\n".join([f"{reading_guide}\n", *map(as_markdown, tables)]))
    write_atomic(folder / LATEX_FILE, "\n".join([r"% Needs \usepackage{booktabs}", *map(as_latex, tables)]))


def as_markdown(table: ReportTable) -> str:
    """Write a table in Markdown, below its caption in bold."""

    def escape(text: str) -> str:
        single_line = " ".join(text.split())
        return _MARKDOWN_SPECIAL.sub(r"\\\g<0>", single_line)

    rows = [table.header, ["---"] * len(table.header), *table.rows]
    lines = [f"**{escape(table.caption)}**", "", *(f"| {' | '.join(map(escape, row))} |" for row in rows)]
    return "\n".join(lines) + "\n"


def as_latex(table: ReportTable) -> str:
    """Write a table in LaTeX. It needs the package booktabs."""

    def format_row(row: list[str]) -> str:
        return " & ".join(entry.translate(_LATEX_ESCAPES) for entry in row) + r" \\"

    alignments = "l" + "r" * (len(table.header) - 1)
    lines = [
        r"\begin{table}",
        r"\centering\small",
        r"\caption{" + table.caption.translate(_LATEX_ESCAPES) + "}",
        r"\begin{tabular}{" + alignments + "}",
        r"\toprule",
        format_row(table.header),
        r"\midrule",
        *map(format_row, table.rows),
        r"\bottomrule",
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"
