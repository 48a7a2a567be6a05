"""The command `evaluate`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from graphsched.api import evaluation
from graphsched.cli.commands.arguments import JsonFlag, ProblemArgument, SamplesFlag, SeedFlag, TimeLimitFlag
from graphsched.cli.messages import print_to_stderr
from graphsched.cli.output import print_summary, print_table
from graphsched.core.stopping.signals import stop_on_signals
from graphsched.studies.evaluation.tables import tables_of


def evaluate(
    problem: ProblemArgument,
    inputs: Annotated[list[Path], Argument(metavar="INPUT...", help="Instance files, folders or datasets.")],
    methods: Annotated[
        str, Option(help="Methods, separated by commas. Each may have settings, as in policy:samples=128.")
    ],
    model: Annotated[
        list[str] | None,
        Option(help="A model, a run folder or a shipped model's name. Repeat it to compare several."),
    ] = None,
    best_known: Annotated[
        Path | None, Option(metavar="CSV", help="A table with the columns instance and best_known.")
    ] = None,
    workers: Annotated[int, Option(help="Local processes.")] = 1,
    out: Annotated[
        Path | None, Option(help="A folder for the rows, and the tables in Markdown and LaTeX.")
    ] = None,
    split: Annotated[str, Option(metavar="train|validation|test", help="The split of a dataset.")] = "test",
    samples: SamplesFlag = 1,
    time_limit: TimeLimitFlag = None,
    seed: SeedFlag = 0,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Run methods on many instances, and tabulate their gaps and times."""
    with stop_on_signals(may_give_up=True):
        result = evaluation.evaluate(
            problem,
            inputs,
            methods=methods,
            model=model,
            best_known=best_known,
            workers=workers,
            out=out,
            split=split,
            samples=samples,
            time_limit=time_limit,
            seed=seed,
            **options,
        )
    if as_json:
        print_summary(vars(result), as_json)
    elif result.rows:
        for table in reversed(tables_of(result)):  # The means come last, where they stay in sight.
            print_table((dict(zip(table.header, row, strict=True)) for row in table.rows), table.caption)
    if out and result.rows:
        print_to_stderr(f"the rows and the tables are in {out}")
    raise typer.Exit(0 if result.complete else 1)
