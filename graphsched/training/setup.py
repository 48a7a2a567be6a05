"""Work out the runs to train from a user's recipe, flags and output folder.

There is one run, or in a joint run one for each problem. "Stated" settings are nested dictionaries with
only the keys that the user gave, and resolving them fills in the defaults to make a `Recipe`. The budget is
the keys in `BUDGET`, such as `minutes`. `where` is what an error message calls the recipe.

`merged(a, b)` is `a` overridden by `b`, table by table. `overridden` is the same, except that a budget in `b`
replaces all of `a`'s. `RECIPE` and `LATEST` are the file names of a run's recipe and checkpoint. A path is
*in use* if it is a file, or a folder that is not empty. The *members* of a joint run are its problems' runs.
`LAYER_KEYS` are the keys of [network] that fix the shape of the encoder's layers, such as "depth" and
"width". One of them is `weights`, whose value "shared" gives all node and edge types one set of weights, so
that the layers fit any problem.
"""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, NamedTuple

from graphsched.core.errors import InputError
from graphsched.core.settings import merged
from graphsched.io.atomic import is_in_use
from graphsched.nn.model import LATEST, RECIPE, UNSTATED, Model, open_model
from graphsched.nn.settings import LAYER_KEYS, NetworkSettings
from graphsched.training.recipe import (
    BUDGET,
    DEFAULT_MINUTES,
    Recipe,
    by_problem,
    overridden,
    read_recipe,
    resolve,
    states_budget,
)

_MAY_CHANGE_ON_RESUME = {*BUDGET, "device", "threads"}
_UNSTATED_IN_RUNS = {**UNSTATED, "ppo": {"encoder_share": 1.0}}
"""The settings that a stored run was made with if its recipe does not state them: no messages along live
edges (`UNSTATED`), and the full learning rate for the encoder."""


class RunSetup(NamedTuple):
    """What to train for one problem, and where."""

    recipe: Recipe
    """The resolved recipe."""
    folder: Path
    """The run folder."""
    resuming: bool
    """Whether training continues from a checkpoint in that folder."""


def setups_for(
    stated: dict[str, Any], changes: Mapping[str, Any], where: object, out: Path, resume: bool
) -> list[RunSetup]:
    """Decide what to train. Nothing is written.

    Args:
        stated: The recipe's settings.
        changes: Settings that override those, such as flags.
        where: What errors call the recipe.
        out: The output folder. A joint run has a run folder below it for each problem.
        resume: Whether to continue the run in `out`. If that has not begun, it starts from the beginning.

    Returns:
        A setup for each problem.

    Raises:
        InputError: If a setting is wrong, if `out` is in use, or if the run there has other settings.
    """
    is_joint = "problems" in stated
    # A single run has no subfolder.
    by_subfolder = _joint_settings(stated, changes, where) if is_joint else {"": overridden(stated, changes)}
    if not (resume and (out / RECIPE).exists()):
        _require_unused(out, resume)
    elif is_joint and read_recipe(out / RECIPE).get("problems") != list(by_subfolder):
        raise InputError("differs from the run's", out / RECIPE, "problems")
    elif all((out / name / RECIPE).exists() for name in by_subfolder):
        return [
            _resumed_setup(settings, states_budget(changes), where, out / name)
            for name, settings in by_subfolder.items()
        ]
    recipes = resolved_members(by_subfolder, is_joint, where)
    return [
        RunSetup(recipe, out / name, resuming=False)
        for name, recipe in zip(by_subfolder, recipes, strict=True)
    ]


def _joint_settings(
    stated: dict[str, Any], changes: Mapping[str, Any], where: object
) -> dict[str, dict[str, Any]]:
    """Return each problem's settings in a joint run. Minutes that are for all are divided among them."""
    members = {name: overridden(settings, changes) for name, settings in by_problem(stated, where).items()}
    for name, settings in members.items():
        if not states_budget(settings):
            settings["minutes"] = DEFAULT_MINUTES
        for key in ("minutes", "cpu_minutes"):
            are_for_all = key in changes or key not in stated.get("for", {}).get(name, {})
            if are_for_all and isinstance(settings.get(key), int | float):
                settings[key] /= len(members)
    return members


def _require_unused(out: Path, resume: bool) -> None:
    if not is_in_use(out):
        return
    if resume:
        raise InputError("has no run to resume", out)
    raise InputError("is in use; give --resume to continue a run, or another --out", out)


def _resumed_setup(stated: dict[str, Any], has_new_budget: bool, where: object, folder: Path) -> RunSetup:
    """Return the setup of the run in a folder, after checking that the stated settings agree with it."""
    recipe_path = folder / RECIPE
    stored = merged(_UNSTATED_IN_RUNS, read_recipe(recipe_path))
    if "problem" not in stored:
        raise InputError("is a joint run; resume it with its own recipe", folder)
    if not has_new_budget:
        stated = {key: value for key, value in stated.items() if key not in BUDGET}
    stored_recipe = resolve(stored, recipe_path)
    recipe = resolve(overridden(stored, stated), where)
    for key, stored_value in stored_recipe:
        if key not in _MAY_CHANGE_ON_RESUME and stored_value != getattr(recipe, key):
            raise InputError(
                "differs from the run's; only the budget, device and threads may", recipe_path, key
            )
    return RunSetup(recipe, folder, resuming=(folder / LATEST).exists())


def resolved_members(
    members: Mapping[str, dict[str, Any]], share_layers: bool, where: object
) -> list[Recipe]:
    """Resolve the recipes of new runs.

    Args:
        members: The stated settings of each run. The keys are not used.
        share_layers: Whether the runs are to share their encoder's layers.
        where: What errors call the recipe.

    Returns:
        A recipe for each run, in order.

    Raises:
        InputError: If a setting is wrong, or layers that are to be shared differ in shape.
    """
    recipes = [_new_recipe(stated, share_layers, where) for stated in members.values()]
    if share_layers:
        for key in LAYER_KEYS:
            values = {getattr(recipe.network, key) for recipe in recipes}
            if len(values) > 1 or (key == "weights" and values != {"shared"}):
                cause = 'must be the same for all problems, and weights "shared"'
                raise InputError(cause, where, f"network.{key}")
    return recipes


def _new_recipe(stated: dict[str, Any], shares_layers: bool, where: object) -> Recipe:
    # `init` is the path of a model to start from. Its settings serve as defaults.
    if stated.get("init"):
        inherited = _inherited_settings(stated["problem"], stated["init"])
        if (tier := inherited.get("features")) and stated.get("features", tier) != tier:
            raise InputError(
                f"reads {tier} features, so a run on {stated['features']} ones cannot start from it",
                stated["init"],
            )
        stated = overridden(inherited, stated)
    if shares_layers:
        # The problems' own defaults differ, so shared layers take the library's.
        layer_defaults = NetworkSettings(weights="shared").model_dump(include={*LAYER_KEYS})
        stated = overridden({"network": layer_defaults}, stated)
    return resolve(stated, where)


def _inherited_settings(problem: str, init: str) -> dict[str, Any]:
    """Return the settings that come with an initial model. Another problem's gives only its layers'."""
    model = open_initial_model(problem, init)
    if model.problem != problem:
        return {"network": model.policy.settings.model_dump(include={*LAYER_KEYS})}
    # The model's tier, the features of it that are hidden, and its network's and environment's settings.
    return {
        "features": model.features,
        "drop_features": model.drop_features,
        "network": model.policy.settings.model_dump(),
        "env": model.env.model_dump(exclude_none=True),
    }


def open_initial_model(problem: str, init: str) -> Model:
    """Open the model at the path `init`, which a run of `problem` is to start from.

    Raises:
        InputError: If it cannot be read, or is another problem's and has no shared weights.
    """
    model = open_model(Path(init), problem)
    if model.problem != problem and model.policy.settings.weights != "shared":
        cause = f"is a model for {model.problem}, not for {problem}"
        raise InputError(f'{cause}; only one with network.weights = "shared" serves another problem', init)
    return model
