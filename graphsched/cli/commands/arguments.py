"""The arguments and flags that several commands share."""

from pathlib import Path
from typing import Annotated

from typer import Argument, Option

from graphsched.core.registry.problems import problem_names

ProblemArgument = Annotated[str, Argument(metavar="PROBLEM", help=f"One of: {', '.join(problem_names())}.")]
InputArgument = Annotated[
    Path | None, Argument(metavar="[INPUT]", help="The instance. Default: a bundled example.")
]
ModelFlag = Annotated[Path | None, Option(help="A model or run folder. Default: the shipped model.")]
SamplesFlag = Annotated[int, Option(help="Take the best of this many policy passes; the first is greedy.")]
TimeLimitFlag = Annotated[
    float | None, Option(help="Wall seconds for search and samples. Default: the problem's, for search.")
]
SeedFlag = Annotated[int, Option(help="Seed of everything random.")]
JsonFlag = Annotated[
    bool, Option("--json", help="Print one JSON object, and nothing else, on standard output.")
]
