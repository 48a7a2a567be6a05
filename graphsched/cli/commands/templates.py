"""The command `template`."""

import os
from pathlib import Path
from typing import Annotated

from typer import Option

from graphsched.api import instances
from graphsched.cli.commands.arguments import ProblemArgument
from graphsched.cli.commands.solving import ExportFlag
from graphsched.core.errors import InputError, note
from graphsched.io.atomic import is_same_file, require_output


def template(
    problem: ProblemArgument,
    out: Annotated[Path, Option(help="A new workbook (.xlsx), or a folder for CSV files.")],
    export: ExportFlag = None,
) -> None:
    """Write a small filled instance to start from. It never replaces a file."""
    if export:
        require_output(export)
        if os.path.lexists(export) or is_same_file(export, out):
            raise InputError("is taken, and a template replaces nothing; give another --export", export)
    instances.template(problem, out)
    if export:
        instances.export(problem, out, export)
    note(f"wrote {out}; edit it, and run: graphsched solve {problem} {out}")
