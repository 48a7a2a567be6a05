"""The command `simulate`."""

from collections.abc import Mapping
from pathlib import Path
from typing import Annotated, Any

from typer import Argument, Option

from graphsched.api import simulation
from graphsched.cli.commands.arguments import (
    InputArgument,
    JsonFlag,
    ModelFlag,
    ProblemArgument,
    SamplesFlag,
    SeedFlag,
)
from graphsched.cli.messages import solving_progress
from graphsched.cli.output import print_summary, print_table
from graphsched.core.stopping.progress import PROGRESS
from graphsched.core.stopping.signals import stop_on_signals
from graphsched.io.atomic import require_output
from graphsched.io.figures import image_format


def simulate(
    problem: ProblemArgument,
    source: InputArgument = None,
    plan: Annotated[
        Path | None, Argument(metavar="[PLAN]", help="A solution file. Default: the one that --method finds.")
    ] = None,
    method: Annotated[
        str, Option(help="What plans, and plans again: policy, search or a baseline.")
    ] = "policy",
    model: ModelFlag = None,
    samples: SamplesFlag = 1,
    time_limit: Annotated[
        float | None, Option(help="Wall seconds for each plan of search or samples.")
    ] = None,
    seed: SeedFlag = 0,
    plot: Annotated[Path | None, Option(help="Write a picture of the runs here (.png, .svg, .pdf).")] = None,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Replay a workflow's plan under uncertain runtimes and the actual carbon intensity."""
    if plot:  # A bad output path should fail before the work is done, not after.
        image_format(plot)
        require_output(plot)
    with stop_on_signals(may_give_up=True):
        with solving_progress():
            settings = {"method": method, "model": model, "samples": samples, "time_limit": time_limit}
            result = simulation.simulate(problem, source, plan, seed=seed, **settings, **options)  # type: ignore[arg-type]
            if plot:
                PROGRESS.begin("plotting")
                result.plot(plot)
        summary = {"problem": problem, **result.details, "runs": result.runs}
        if result.interrupted:
            summary["interrupted"] = True
        if as_json:
            print_summary(
                {**summary, "objective": result.objective, "metrics": dict(result.metrics)}, as_json
            )
            return
        spreads = {name: value for name, value in result.metrics.items() if isinstance(value, Mapping)}
        shares = {name: value for name, value in result.metrics.items() if name not in spreads}
        print_summary({**summary, **shares}, as_json)
        print_table(({"": name, **spread} for name, spread in spreads.items()), title="over the runs")
