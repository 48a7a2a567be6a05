"""The commands `solve`, `check`, `inspect` and `compare`. A *summary* is the dict that `--json` prints."""

import contextlib
import functools
from collections.abc import Iterator
from pathlib import Path
from typing import Annotated, Any

import typer
from typer import Argument, Option

from graphsched.api import instances, solving
from graphsched.cli.commands.arguments import (
    InputArgument,
    JsonFlag,
    ModelFlag,
    ProblemArgument,
    SamplesFlag,
    SeedFlag,
    TimeLimitFlag,
)
from graphsched.cli.messages import solving_progress, warnings_so_far
from graphsched.cli.output import print_features, print_summary, print_table
from graphsched.core.errors import InputError
from graphsched.core.problem import Report
from graphsched.core.registry.problems import get_problem
from graphsched.core.stopping.progress import PROGRESS
from graphsched.core.stopping.signals import Interrupted, stop_on_signals, was_stopped
from graphsched.io.atomic import is_same_file, is_stream, require_output
from graphsched.io.figures import image_format
from graphsched.methods.result import Result
from graphsched.methods.solver import until_stopped

ExportFlag = Annotated[
    Path | None, Option(help="Also write the instance here in an exchange format (timetable: ITC 2019 XML).")
]


def solve(
    problem: ProblemArgument,
    source: InputArgument = None,
    method: Annotated[
        str | None, Option(help="policy, active-search, a baseline, or the problem's: search, maddpg, cpsat.")
    ] = None,
    model: ModelFlag = None,
    samples: SamplesFlag = 1,
    time_limit: TimeLimitFlag = None,
    seed: SeedFlag = 0,
    out: Annotated[Path | None, Option(help="Write the solution here.")] = None,
    plot: Annotated[Path | None, Option(help="Write a picture here (.png, .svg, .pdf).")] = None,
    pareto: Annotated[
        bool, Option("--pareto", help="Also trace the Pareto front, which --plot then draws.")
    ] = False,
    export: ExportFlag = None,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Solve an instance, and check the answer."""
    method_settings, read_options = solving.split_options(problem, options)
    if out:
        require_output(out)  # Bad output paths should fail before the work is done, not after.
    # A game records its evaluations in a history file, which by default lies beside the solution.
    keeps_history = "history" in get_problem(problem).method_settings.model_fields
    # A stream is a terminal or a pipe, which has no folder to put the history in.
    if out and keeps_history and not is_stream(out):
        method_settings.setdefault("history", f"{out}.history.jsonl")
    history = Path(method_settings["history"]) if "history" in method_settings else None
    _require_distinct_files(source, read_options.get("initial"), out, other_outputs=[plot, history, export])
    if plot:
        image_format(plot)  # Raises if the suffix is not that of a picture format.

    with solving_progress():
        instance = instances.read(problem, source, **read_options)
    # Only now is it known which files the input names.
    solving.protect_models(model)
    for path in filter(None, (out, plot, history)):
        require_output(path)
    get_problem(problem).require_writable(instance, out)
    if export:
        instances.export(problem, instance, export)
    if pareto:
        get_problem(problem).tradeoffs(instance)  # Raises if there is no front.
        method = method or "policy"
    settings: dict[str, Any] = {
        "method": method,
        "model": model,
        "samples": samples,
        "time_limit": time_limit,
        "seed": seed,
        **method_settings,
    }

    # The block lasts until all is written, so that a signal cannot lose a result.
    with stop_on_signals(may_give_up=True):
        with solving_progress():
            result, front = solving.solve(problem, instance, **settings), None
            if out:
                result.save(out)
            if pareto:
                with contextlib.suppress(Interrupted):
                    front = solving.pareto(problem, instance, **settings)
            if plot:
                PROGRESS.begin("plotting")
                (front or result).plot(plot)
        summary = _result_summary(result)
        # The front's points are the results that no other one dominates, by the weight between the two
        # metrics under which each was solved.
        if front:
            summary["pareto"] = [{"weight": weight, **each.metrics} for weight, each in front.points.items()]
        print_summary(_marked(summary, was_stopped()), as_json)
    # `claims_feasible` is False for a method that does not set out to pass the check, such as a game's
    # baseline.
    raise typer.Exit(1 if result.claims_feasible and not result.feasible else 0)


def check(
    problem: ProblemArgument,
    source: Annotated[Path, Argument(metavar="INPUT", help="The instance.")],
    solution: Annotated[Path, Argument(metavar="SOLUTION", help="The solution file.")],
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Verify a solution and compute its cost. Give the problem's flags as they were for solve."""
    with solving_progress():  # A game's check may take minutes.
        PROGRESS.begin("check")
        report = solving.check(problem, source, solution, **options)
    print_summary(_report_summary(problem, report), as_json)
    raise typer.Exit(0 if report.feasible else 1)


def inspect(
    problem: ProblemArgument,
    source: InputArgument = None,
    features: Annotated[
        bool, Option("--features", help="Also list the features of each tier, with their meanings.")
    ] = False,
    export: ExportFlag = None,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Show what was read: counts, units and warnings."""
    _require_distinct_files(source, options.get("initial"), None, other_outputs=[export])
    instance = instances.read(problem, source, **options)
    if export:
        instances.export(problem, instance, export)
    summary = {"problem": problem, **get_problem(problem).inspect(instance), "warnings": warnings_so_far()}
    rows = instances.list_features(problem) if features else []
    print_summary({**summary, "features": rows} if features and as_json else summary, as_json)
    if not as_json:
        print_features(rows)


def compare(
    problem: ProblemArgument,
    sources: Annotated[list[Path] | None, Argument(metavar="[INPUT]...", help="Default: an example.")] = None,
    methods: Annotated[
        str | None, Option(help="These methods, separated by commas, beside the best baseline. Default: all.")
    ] = None,
    model: ModelFlag = None,
    samples: SamplesFlag = 1,
    time_limit: TimeLimitFlag = None,
    seed: SeedFlag = 0,
    as_json: JsonFlag = False,
    **options: Any,
) -> None:
    """Show the policy beside every baseline and the lower bound."""
    paths: list[Path | None] = list(sources) if sources else [None]
    method_settings, read_options = solving.split_options(problem, options)
    if method_settings.keys() & {"history", "resume"}:
        raise InputError("a history is of one run, so --history and --resume are for solve")
    # All inputs are read first, so that a bad one fails before any is solved.
    with solving_progress():
        read_instances = [instances.read(problem, path, **read_options) for path in paths]
    baseline = get_problem(problem).best_baseline
    method_names = list(dict.fromkeys([*methods.replace(",", " ").split(), baseline])) if methods else None

    def compare_one(path: Path | None, instance: Any) -> dict[str, Any]:
        with solving_progress():
            comparison = solving.compare(
                problem,
                instance,
                methods=method_names,
                model=model,
                samples=samples,
                time_limit=time_limit,
                seed=seed,
                **method_settings,
            )
        input_name = str(path or "the bundled example")
        if not as_json:
            print_table(_comparison_rows(comparison, baseline), title=input_name)
        results = [_result_summary(result) for result in comparison.results.values()]
        return {"input": input_name, "bound": comparison.bound, "results": results}

    with stop_on_signals(may_give_up=True):
        inputs = zip(paths, read_instances, strict=True)
        # Without tables between them, many quick instances show their progress as one piece of work.
        with solving_progress() if as_json else contextlib.nullcontext():
            summaries = until_stopped(functools.partial(compare_one, *each) for each in inputs)
        if as_json:
            print_summary(_marked({"problem": problem, "instances": summaries}, was_stopped()), as_json)


def _report_summary(problem: str, report: Report | Result) -> dict[str, Any]:
    """Return what `check --json` prints."""
    return {
        "problem": problem,
        "feasible": report.feasible,
        "objective": report.objective,
        "metrics": dict(report.metrics),
        "violations": report.violations,
    }


def _result_summary(result: Result) -> dict[str, Any]:
    """Return what `solve --json` prints."""
    summary = {**_report_summary(result.problem, result), "method": result.method, "seconds": result.seconds}
    return _marked(summary, result.interrupted)


def _marked(summary: dict[str, Any], interrupted: bool) -> dict[str, Any]:
    """Add the key `interrupted` to the summary of work that a signal cut short."""
    return {**summary, "interrupted": True} if interrupted else summary


def _comparison_rows(comparison: solving.Comparison, baseline: str) -> Iterator[dict[str, Any]]:
    """Yield a table row for each method and for the bound, with each objective's ratio to the baseline's."""
    # A signal may have ended the comparison before the baseline's turn.
    baseline_objective = comparison.results[baseline].objective if baseline in comparison.results else None

    def first_cells(name: str, objective: float | None) -> dict[str, Any]:
        ratio = objective / baseline_objective if baseline_objective and objective is not None else None
        return {"method": name, "objective": objective, f"x {baseline}": ratio}

    for method, result in comparison.results.items():
        numeric_metrics = {
            name: value for name, value in result.metrics.items() if isinstance(value, int | float)
        }
        yield {
            **first_cells(method, result.objective),
            **numeric_metrics,
            "feasible": result.feasible,
            "seconds": round(result.seconds, 3),
        }
    if comparison.bound is not None:
        yield first_cells("lower bound", comparison.bound)


def _require_distinct_files(
    source: Path | None, initial: str | None, out: Path | None, other_outputs: list[Path | None]
) -> None:
    """Refuse an output that is the input or another output. Only the solution may replace `--initial`."""
    taken = [source]
    for outputs in ([out], other_outputs):
        for path in filter(None, outputs):
            if any(is_same_file(path, other) for other in filter(None, taken)):
                raise InputError("is an input or another output too", path)
            taken.append(path)
        taken.append(Path(initial) if initial else None)
