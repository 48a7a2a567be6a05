"""Evaluate methods on many instances."""

import contextlib
import functools
from collections.abc import Mapping
from pathlib import Path
from typing import Any

from graphsched.api.instances import read
from graphsched.api.solving import split_options
from graphsched.core.errors import InputError, unknown
from graphsched.core.registry.problems import get_problem
from graphsched.core.stopping.signals import interruptible_call
from graphsched.io.manifest import SPLITS
from graphsched.studies.evaluation.best_known import with_best_known
from graphsched.studies.evaluation.entries import Methods, entries_of, with_models
from graphsched.studies.evaluation.folder import claimed
from graphsched.studies.evaluation.inputs import as_list, sources_of
from graphsched.studies.evaluation.outcome import Evaluation
from graphsched.studies.evaluation.runner import read_cases, run_evaluation


def evaluate(
    problem: str,
    inputs: Any,
    *,
    methods: Methods,
    model: Any = None,
    best_known: str | Path | Mapping[str, float] | None = None,
    workers: int = 1,
    out: str | Path | None = None,
    split: str = "test",
    samples: int = 1,
    time_limit: float | None = None,
    seed: int = 0,
    **options: Any,
) -> Evaluation:
    """Solve many instances with several methods, check every answer, and give the means.

    A run that fails or is infeasible raises no error. It gets a row and a warning, and its method gets no
    mean. Ctrl-C or SIGTERM ends the evaluation with the rows so far.

    Args:
        problem: The name of the problem.
        inputs: A file, a folder, a dataset or an instance; a list of those; or a mapping from names to files
            or instances.
        methods: The methods' names. Each may have settings of its own, as in "policy:samples=128". Or a
            mapping from names for the tables to keywords of `solve`, as in `{"Ours": {"method": "policy"}}`.
        model: A model or anything that `load_model` opens, a list of those, or a mapping of them by name.
            Each method that uses a network runs with each. None is the problem's shipped model.
        best_known: A table with the best known objective of each instance, or a mapping of those by name.
        workers: The number of local processes. With 1, everything runs in this process.
        out: A folder for results.csv, evaluation.json, tables.md and tables.tex.
        split: The split to take of a dataset: "train", "validation" or "test".
        samples: How many passes of the policy to take the best of. The first is greedy.
        time_limit: Wall seconds for each run of a method that can use more time. None is its default.
        seed: The seed that each run starts from.
        **options: The problem's options, and the other keywords of `solve`.

    Returns:
        A row for each instance and method, and each method's means.

    Raises:
        InputError: An instance, a model or the table cannot be read, a method or a value is invalid, or
            `out` cannot be written. All of that is found before anything is solved.

    Examples:
        >>> shops = graphsched.generate("jobshop", "10x5", 8)
        >>> evaluation = graphsched.evaluate("jobshop", shops, methods=["policy", "mwkr"])
        >>> makespan = evaluation.methods["policy"]["mean_objective"]
    """
    definition = get_problem(problem)
    if workers < 1:
        raise InputError(f"must be 1 or more, not {workers}", place="workers")
    if split not in SPLITS:
        raise InputError(unknown("split", split, SPLITS))
    method_settings, read_options = split_options(problem, options)
    read_instance = functools.partial(read, problem, **read_options)
    inputs = inputs if isinstance(inputs, Mapping) else as_list(inputs)
    models = model if isinstance(model, Mapping) else [] if model is None else as_list(model)
    table = best_known if best_known is None or isinstance(best_known, Mapping) else Path(best_known)
    folder = None if out is None else Path(out)

    sources = sources_of(inputs, problem, split, left_out=table if isinstance(table, Path) else None)
    protected = [*as_list(inputs), *(source.file for source in sources), table, *options.values()]
    with claimed(folder, protected) if folder else contextlib.nullcontext(), interruptible_call():
        common = {"samples": samples, "time_limit": time_limit, "seed": seed, **method_settings}
        entries = entries_of(methods, common, definition, functools.partial(split_options, problem))
        cases = read_cases(problem, sources, read_instance)
        if table is not None:
            cases = with_best_known(cases, table)
        entries = with_models(entries, models, definition, cases[0].instance)
        return run_evaluation(problem, cases, entries, read_instance, workers, folder)
