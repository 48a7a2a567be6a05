"""Train a model, and load a trained one."""

import os
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphsched.core.errors import warn
from graphsched.core.registry.problems import problem_names
from graphsched.core.settings import merged
from graphsched.core.stopping.signals import stop_on_signals
from graphsched.training.recipe import PATH_KEYS, names_a_problem, read_recipe

if TYPE_CHECKING:
    from graphsched.nn.model import Model


def train(
    recipe: str | Path,
    *,
    out: str | Path,
    resume: bool = False,
    encoder: str | None = None,
    head: str | None = None,
    heads: str | None = None,
    on_update: Callable[[float, Mapping[str, float]], None] | None = None,
    **settings: Any,
) -> "Model":
    """Train a policy.

    Ctrl-C or SIGTERM ends the run early with a warning. It is saved, and `resume` continues it.

    Args:
        recipe: The path of a TOML recipe, or the name of a problem to train with its defaults.
        out: The run folder, which receives the recipe, the metrics, and the best and the latest model.
        resume: Whether to continue the run that is in `out`.
        encoder: The name of an encoder. It is short for `network={"encoder": name}`.
        head: The name of a head. It is short for `network={"head": name}`.
        heads: "shared" or "per-agent". It is short for `network={"heads": ...}`.
        on_update: A function that is called after each update, with the share of the budget that is spent
            and the metrics of the update.
        **settings: Recipe keys that override the recipe, such as `minutes=3` or `network={"depth": 3}`.
            A value of None is ignored. `dataset` is a folder, or a list of instances, which is then stored
            in the run folder.

    Returns:
        The model that did best in validation. For a run on several problems, it is the first problem's.

    Raises:
        InputError: The recipe is invalid, or `out` is in use and is not a run to resume.
        DivergenceError: A loss, a weight or a score is not finite. `out` keeps the last finite model.

    Examples:
        >>> model = graphsched.train("jobshop", updates=2, out="runs/jobshop")
        >>> result = graphsched.solve("jobshop", model=model)
    """
    overrides = {name: value for name, value in settings.items() if value is not None}
    for name in PATH_KEYS:  # The run's recipe stores these paths, and may be resumed elsewhere.
        if isinstance(overrides.get(name), str | os.PathLike):
            overrides[name] = str(Path(overrides[name]).resolve())
    for name, value in (("encoder", encoder), ("head", head), ("heads", heads)):
        if value is not None:
            overrides = merged(overrides, {"network": {name: value}})
    with stop_on_signals():
        from graphsched.training import loop

        stated, recipe_file = read_recipe(recipe), None if names_a_problem(recipe) else recipe
        try:
            return loop.train(
                stated, overrides, recipe_file, Path(out), resume, on_update or (lambda *_: None)
            )
        except loop.RunStopped as stopped:
            if stopped.is_leader:
                warn(str(stopped))
            return stopped.model


def load_model(source: str | Path) -> "Model":
    """Load a trained model.

    Args:
        source: A model file, a folder that holds one, a run folder (for its best model), or the name of a
            shipped model. Each built-in problem has a shipped model under its own name.

    Returns:
        The model. Pass it to `solve` as `model=`, or write it to a file with its method `save(path)`.

    Raises:
        InputError: There is no model there, or this release cannot use it.

    Examples:
        >>> model = graphsched.load_model("jobshop")
    """
    from graphsched.nn.model import find_model, open_model

    if isinstance(source, str) and source in problem_names():
        return find_model(source, None)
    return open_model(Path(source))
