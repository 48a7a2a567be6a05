"""The commands `generate` and `study`."""

from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from graphsched.api import studies
from graphsched.cli.messages import print_to_stderr
from graphsched.core.stopping.signals import stop_on_signals


def generate(
    problem: Annotated[
        str, Argument(metavar="PROBLEM|RECIPE.toml", help="A problem, or a dataset's recipe.")
    ],
    out: Annotated[Path, Option(help="A new or empty folder.")],
    size: Annotated[
        str | None, Option(help="AxB, or A with a fitting B; either may be a range, as in 20-100x8.")
    ] = None,
    count: Annotated[int | None, Option(help="How many in all, split 8 : 1 : 1. Default 1.")] = None,
    seed: Annotated[int | None, Option(help="Seed of the instances. Default 0.")] = None,
    references: Annotated[
        bool | None, Option(help="Solve each with the best baseline, for the manifest. Default: yes.")
    ] = None,
    **settings: Any,
) -> None:
    """Write a dataset: train, validation and test instances, with a manifest."""
    instances = studies.dataset_instances(
        problem, size, count, out, seed=seed, references=references, **settings
    )
    try:
        print_to_stderr(f"wrote {sum(1 for _ in instances)} instance(s) to {out}")
    except KeyboardInterrupt:
        print_to_stderr(f"interrupted, so no dataset was written to {out}")
        raise typer.Exit(1) from None


def study(
    recipe: Annotated[Path, Argument(metavar="RECIPE.toml", help="The grid, its seeds and its tests.")],
    out: Annotated[Path, Option(help="The study's folder. Cells that it holds are not run again.")],
    workers: Annotated[int, Option(help="Local processes.")] = 1,
    scheduler: Annotated[str | None, Option(help="The address of a Dask scheduler.")] = None,
) -> None:
    """Train and test a grid of settings, and write tables and a report."""
    with stop_on_signals(may_give_up=True):
        outcome = studies.study(recipe, out=out, workers=workers, scheduler=scheduler)
    failure_notice = f"; {len(outcome.failures)} cell(s) failed" if outcome.failures else ""
    if (report := out / "report.html").exists():
        print_to_stderr(f"the report is {report}{failure_notice}")
    raise typer.Exit(1 if outcome.failures or outcome.interrupted else 0)
