"""The entries of an evaluation. An *entry* is a method with its own settings: a column of the tables.

As text it is the method's name followed by any settings, as in "policy:samples=128:model=jobshop-raw". Those
are the keywords of `graphsched.solve`, and `name`, which is the entry's name in the tables.
"""

import os
import re
from collections.abc import Callable, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np

from graphsched.core.errors import InputError, warn
from graphsched.core.problem import Problem
from graphsched.core.settings import validate
from graphsched.methods.solver import Solver

Methods = str | Sequence[str] | Mapping[str, Mapping[str, Any]]
"""Entries as text, separated by commas or in a list. Or by each entry's name, its `method` and settings."""
SplitOptions = Callable[[Mapping[str, Any]], tuple[dict[str, Any], dict[str, Any]]]
"""Splits keywords into the settings of a problem's methods, and the options for reading an instance."""

_BEFORE_A_SETTING = re.compile(r":(?=\s*[\w-]+\s*=)")
"""Any other colon is part of a value, such as a time."""
_SOLVER_ARGUMENTS = ("samples", "time_limit", "seed")


@dataclass(frozen=True)
class Entry:
    """A method with all of its settings."""

    name: str
    """Its name in tables, which no other entry has."""
    method: str
    """The name of the method."""
    model: Any
    """A model, its path or its name, or None for the problem's shipped model."""
    arguments: Mapping[str, Any]
    """Its `samples`, `time_limit` and `seed`."""
    settings: Mapping[str, Any]
    """The settings of the method."""
    options: Mapping[str, Any]
    """The options for reading an instance that this entry alone has."""

    def solver(self, problem: Problem[Any, Any]) -> Solver:
        """Return what runs the method, or raise an InputError if a setting is wrong."""
        return Solver(problem, self.model, **self.arguments, settings=self.settings)


def entries_of(
    methods: Methods, common: Mapping[str, Any], problem: Problem[Any, Any], split_options: SplitOptions
) -> list[Entry]:
    """Parse and check the entries.

    Args:
        methods: The entries as the user gave them.
        common: The `samples`, `time_limit`, `seed` and method settings of an entry that states none.
        problem: The problem.
        split_options: Splits its keywords.

    Raises:
        InputError: A method or a setting is unknown, or a value is wrong.
    """
    entries = []
    for name, stated in methods.items() if isinstance(methods, Mapping) else _parsed(methods):
        keywords = {**common, **stated}
        method, model = keywords.pop("method", name), keywords.pop("model", None)
        arguments = {key: keywords.pop(key) for key in _SOLVER_ARGUMENTS}
        try:
            entry = Entry(name, method, model, arguments, *split_options(keywords))
            if entry.settings.keys() & {"history", "resume"}:
                raise InputError("a history is of one run, so --history and --resume are for solve")
            entry.solver(problem).require(method)
        except InputError as error:
            raise InputError(str(error), f"the method '{name}'" if name != method else None) from None
        entries.append(entry)
    if not entries:
        raise InputError("names no method", place="methods")
    return entries


def _parsed(methods: str | Sequence[str]) -> Iterator[tuple[str, dict[str, str]]]:
    """Yield the name of each entry, and its keywords with `method`."""
    texts = methods.split(",") if isinstance(methods, str) else methods
    for text in dict.fromkeys(filter(None, map(str.strip, texts))):
        method, *settings = _BEFORE_A_SETTING.split(text)
        if ":" in method:
            raise InputError(f"'{text}' is not of the form METHOD:KEY=VALUE", place="methods")
        pairs = (setting.split("=", 1) for setting in settings)
        keywords = {key.strip().replace("-", "_"): value.strip() for key, value in pairs}
        yield keywords.pop("name", text), {**keywords, "method": method.strip()}


def with_models(entries: list[Entry], models: Any, problem: Problem[Any, Any], instance: Any) -> list[Entry]:
    """Repeat each entry that uses a network, and names no model of its own, for each of the models.

    Args:
        entries: The entries.
        models: A list of models, paths or names, or a mapping of them by their names in tables.
        problem: The problem.
        instance: Any instance of the evaluation.

    Raises:
        InputError: A model cannot be opened or is another problem's, or two entries have one name.
    """
    if not isinstance(models, Mapping):
        models = {
            str(model) if isinstance(model, str | os.PathLike) else str(number): model
            for number, model in enumerate(models, 1)
        }
    takes_models = [entry.model is None and _uses_network(entry, problem, instance) for entry in entries]
    if models and not any(takes_models):
        warn("--model has no effect, since each method either uses no network or names its own model")
    for model in (*models.values(), *(entry.model for entry in entries if entry.model is not None)):
        from graphsched.nn.model import find_model  # It imports torch, which baselines do without.

        find_model(problem.name, model)

    repeated = []
    for entry, is_repeated in zip(entries, takes_models, strict=True):
        if not (models and is_repeated):
            repeated.append(entry)
            continue
        for label, model in models.items():
            name = f"{entry.name}:model={label}" if len(models) > 1 else entry.name
            repeated.append(replace(entry, name=name, model=model))
    names = [entry.name for entry in repeated]
    if twice := next((name for name in names if names.count(name) > 1), None):
        raise InputError(f"two of them are named '{twice}'", place="methods")
    return repeated


def _uses_network(entry: Entry, problem: Problem[Any, Any], instance: Any) -> bool:
    if entry.method in (*problem.baselines, *problem.solvers):
        return False
    if entry.method != "search":
        return True
    # A search starts from the policy's solution, unless the problem chooses another under these settings.
    own = {key: value for key, value in entry.settings.items() if key in problem.method_settings.model_fields}
    settings = validate(problem.method_settings, own)
    return problem.search_start(instance, settings, np.random.default_rng(0)) is None
