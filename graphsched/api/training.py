"""Train a model, and load a trained one."""

from collections.abc import Callable, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, Any

from graphsched.core.registry.problems import problem_names
from graphsched.core.settings import merged
from graphsched.training.recipe import names_a_problem, read_recipe

if TYPE_CHECKING:
    from graphsched.nn.model import Model


def train(
    recipe: str | Path,
    *,
    out: str | Path,
    resume: bool = False,
    encoder: str | None = None,
    on_update: Callable[[float, Mapping[str, float]], None] | None = None,
    **settings: Any,
) -> "Model":
    """Train a policy.

    Args:
        recipe: The path of a TOML recipe, or the name of a problem to train with its defaults.
        out: The run folder, which receives the recipe, the metrics, and the best and the latest model.
        resume: Whether to continue the run that is in `out`.
        encoder: The name of an encoder. It is short for `network={"encoder": name}`.
        on_update: A function that is called after each update, with the share of the budget that is spent
            and the metrics of the update.
        **settings: Recipe keys that override the recipe, such as `minutes=3` or `network={"depth": 3}`.
            A value of None is ignored.

    Returns:
        The model that did best in validation. For a run on several problems, it is the first problem's.

    Raises:
        InputError: The recipe is invalid, or `out` is in use and is not a run to resume.

    Examples:
        >>> model = graphsched.train("jobshop", updates=2, out="runs/jobshop")
        >>> result = graphsched.solve("jobshop", model=model)
    """
    from graphsched.training import loop

    overrides = {name: value for name, value in settings.items() if value is not None}
    for name in ("dataset", "init"):  # The run's recipe stores these paths, and may be resumed elsewhere.
        if name in overrides:
            overrides[name] = str(Path(overrides[name]).resolve())
    if encoder is not None:
        overrides = merged(overrides, {"network": {"encoder": encoder}})
    recipe_values = read_recipe(recipe)
    recipe_file = None if names_a_problem(recipe) else recipe
    return loop.train(
        recipe_values, overrides, recipe_file, Path(out), resume, on_update or (lambda *_: None)
    )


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
