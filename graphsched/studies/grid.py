"""Expand the [grid] table of a study's recipe into variants, each with its training settings.

An *axis* is a key of a training recipe, such as `network.depth`, with a list of values. A variant takes one
value on every axis. Throughout, `settings` are the unvalidated tables of a recipe for one problem, and
`source` names the recipe in errors.

`BUDGET` is the keys that limit training. `overridden(a, b)` merges `b` into `a`, table by table, and a
budget in `b` replaces all of `a`'s. `PATH_KEYS` are the settings whose values are paths, "dataset" and
"init". A settings class lists its keys in `model_fields`.
"""

import itertools
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

from graphsched.core.errors import InputError, unknown
from graphsched.core.registry.problems import get_problem
from graphsched.core.settings import Settings
from graphsched.nn.settings import NetworkSettings
from graphsched.studies.cells import PATH_KEYS
from graphsched.training.recipe import BUDGET, Recipe, learner_table, overridden

_LIST_KEYS = ("sizes", "drop_edges", "drop_features")
"""The settings whose values are lists. On an axis, a single item may stand for a list of one."""


def expand_grid(settings: dict[str, Any], source: object) -> Iterator[tuple[dict[str, str], dict[str, Any]]]:
    """Yield each variant of one problem's grid: its values as tables show them, and its training settings.

    Raises:
        InputError: An axis is malformed or unknown, or a variant has no training budget.
    """
    axes = read_axes(settings.get("grid", {}), source)
    axis_labels = _axis_labels(list(axes))
    value_labels = {axis: _value_labels(axis, values) for axis, values in axes.items()}
    for values in itertools.product(*axes.values()):
        point = dict(zip(axes, values, strict=True))
        training = {key: value for key, value in settings.items() if key not in ("grid", "test")}
        # The algorithm goes first, since it decides which table a key such as learning_rate is in.
        for axis in sorted(point, key=lambda axis: axis != "algorithm"):
            training = overridden(training, _as_recipe_tables(axis, point[axis], training, source))
        if not any(key in training for key in BUDGET):
            raise InputError(f"needs a budget for {settings['problem']}: updates, or minutes", source)
        variant = {axis_labels[axis]: value_labels[axis][value_text(value)] for axis, value in point.items()}
        # TOML has no null, so "" stands for a setting that is not given.
        yield variant, {key: value for key, value in training.items() if value != ""}


def read_axes(grid: Any, source: object, prefix: str = "") -> dict[str, list[Any]]:
    """Return the values of each axis of a [grid] table. Nested tables give dotted names, after `prefix`."""
    if not isinstance(grid, Mapping):
        raise InputError("is a table of settings, each with a list of values", source, "grid")
    axes: dict[str, list[Any]] = {}
    for key, values in grid.items():
        if isinstance(values, Mapping):
            axes |= read_axes(values, source, f"{prefix}{key}.")
        elif isinstance(values, list) and values and len(set(map(value_text, values))) == len(values):
            axes[prefix + key] = values
        else:
            raise InputError("needs a list of different values", source, f"grid.{prefix}{key}")
    return axes


def value_text(value: Any) -> str:
    """Write a setting's value for a table. An empty string or list gives "-"."""
    if isinstance(value, list):
        return ", ".join(map(value_text, value)) or "-"
    if isinstance(value, bool):
        return str(value).lower()
    return str(value) or "-"


def _axis_labels(axes: list[str]) -> dict[str, str]:
    """Label each axis by the last part of its dotted name, unless another axis ends in the same."""
    keys = [axis.split(".")[-1] for axis in axes]
    return {axis: key if keys.count(key) == 1 else axis for axis, key in zip(axes, keys, strict=True)}


def _value_labels(axis: str, values: list[Any]) -> dict[str, str]:
    """Map the text of each value to its label. Paths are cut to their last parts, if those all differ."""
    texts = [value_text(value) for value in values]
    if axis in PATH_KEYS:
        file_names = [Path(text).name for text in texts]
        if len(set(file_names)) == len(file_names):
            return dict(zip(texts, file_names, strict=True))
    return {text: text for text in texts}


def _table_by_key(settings: Mapping[str, Any]) -> dict[str, str]:
    """Map each key that an axis may have to its table in a recipe, or to "" for the top level."""
    problem = get_problem(settings["problem"])
    tables: dict[str, type[Settings]] = {
        "": Recipe,
        "network": NetworkSettings,
        "env": problem.env_settings,
        "generator": problem.generator_settings,
    }
    algorithm = settings.get("algorithm", problem.recipe.get("algorithm", "ppo"))
    tables |= dict([learner_table(str(algorithm))])
    # In reverse, so that the first table wins if several have the same key.
    table_by_key = {key: name for name, table in reversed(tables.items()) for key in table.model_fields}
    return {**table_by_key, "regime": ""}


def _as_recipe_tables(axis: str, value: Any, settings: Mapping[str, Any], source: object) -> dict[str, Any]:
    """Nest one value of an axis as a recipe does: "depth" and 2 give {"network": {"depth": 2}}."""
    if axis in ("seed", "problem"):
        raise InputError(f"give {axis}s at the top of the recipe", source, f"grid.{axis}")
    keys = axis.split(".")
    if len(keys) == 1:
        table_by_key = _table_by_key(settings)
        if axis not in table_by_key:
            cause = f"{unknown('setting', axis, table_by_key)} (for {get_problem(settings['problem']).name})"
            raise InputError(cause, source, "grid")
        keys = [table_by_key[axis], axis]
    if keys[-1] in _LIST_KEYS and not isinstance(value, list):
        value = [value] if value else []
    for key in reversed(keys):
        if key:
            value = {key: value}
    return value
