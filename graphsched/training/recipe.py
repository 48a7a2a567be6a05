"""Training recipes: their keys, and how they are read, combined and completed.

"Stated" settings are nested dictionaries with only the keys that a file or a caller gave. `resolve` turns
them into a `Recipe`, which has every key. A joint recipe has a list of `problems` in place of `problem`, and
may have a table `[for.NAME]` with the settings of each. Importing this does not import torch.

`merged(a, b)` is `a` overridden by `b`, table by table. `problem.recipe` holds a problem's own defaults.
"""

from collections.abc import Iterable, Mapping
from pathlib import Path
from typing import Any, Literal

import tomli_w
from pydantic import ConfigDict, Field, field_validator, model_validator

from graphsched.core.errors import InputError, unknown
from graphsched.core.features import Tier
from graphsched.core.registry.learners import get_learner, learner_names
from graphsched.core.registry.problems import get_problem, problem_names
from graphsched.core.settings import Settings, merged, validate
from graphsched.io.atomic import write_atomic
from graphsched.io.documents import read_toml, require_format
from graphsched.io.sizes import Sizes
from graphsched.nn.settings import DEVICE_PATTERN, NetworkSettings
from graphsched.rl.settings import DdpgSettings, PpoSettings, UpdateSettings

FORMAT = 1
"""The version of the file format."""
BUDGET = ("minutes", "updates", "cpu_minutes")
"""The keys that say how long a run trains."""
DEFAULT_MINUTES = 3.0
"""The budget of a run that states none."""
PATH_KEYS = ("dataset", "init")
"""The keys whose values are paths."""

_PROBLEM_TABLES = ("env", "generator")
"""The tables whose keys a problem defines."""
_STUDY_KEYS = {"grid", "seeds", "test"}
"""The keys by which the recipe of a study is recognised."""
_TABLES_THAT_ARE_FIELDS = {"ppo": "ppo", "maddpg": "ddpg"}
"""Every resolved recipe has the tables of these learners. It has another's only if that is its algorithm."""


class ValidationSettings(Settings):
    """A recipe's `[validation]` table."""

    instances: int = Field(default=64, ge=1)
    """How many instances to generate, or the most to take from a dataset."""
    every: int = Field(default=20, ge=1)
    """The updates between validations."""
    keep: Literal["best", "last"] = "best"
    """Which weights are the run's model: the best by validation, or the last."""


class Recipe(Settings):
    """Everything that decides a training run of one problem.

    Besides these keys, it may have a table for any learner, under the learner's name.
    """

    model_config = ConfigDict(extra="allow")

    problem: str
    """The problem's name."""
    algorithm: str = "ppo"
    """The learner's name. Its settings are in the table of that name, except that MADDPG's are in `ddpg`."""
    features: Tier = "expert"
    """What the policy reads: only "raw" data, or the hand-made "expert" features too. A problem may also
    have "reference", the observations of its reference formulation."""
    drop_features: tuple[str, ...] = ()
    """Features of that tier which the policy does not read, by the names that `inspect --features` lists."""
    seed: int = Field(default=0, ge=0)
    """The seed of the initial weights, the instances and the episodes."""
    minutes: float | None = Field(default=None, gt=0)
    """The budget in wall time, or None for no limit on it. Of several budgets, the first to run out ends
    the run. If there is none, `resolve` sets this to `DEFAULT_MINUTES`."""
    updates: int | None = Field(default=None, ge=0)
    """The budget in updates, each of which plays new episodes and learns from them. None sets no limit."""
    cpu_minutes: float | None = Field(default=None, gt=0)
    """The budget in CPU time, which depends far less than wall time on what else the machine is doing."""
    device: str = Field(default="cpu", pattern=DEVICE_PATTERN)
    """Where the network runs. Environments always run on the CPU."""
    threads: int = Field(default=1, ge=1)
    """The number of cores to train on. A seed fixes the weights only for a given number."""
    sizes: Sizes
    """A list such as ["50x8", "20-100x8"]. Each generated instance takes one of these sizes at random, and
    draws its counts from any ranges in it."""
    curriculum: bool = False
    """Begin with the first of the sizes, and add the next after each equal share of the budget."""
    dataset: str | None = None
    """A folder of instance files to train on, instead of generated instances."""
    init: str | None = None
    """The path of a model whose network and weights the run starts from, or None for random weights."""
    freeze_encoder: bool = False
    """Leave the encoder as it starts. With `network.weights = "shared"`, only its layers are frozen, and the
    maps from the graph's features into the first layer still learn."""
    generator: dict[str, Any] = Field(default_factory=dict)
    """The settings of the problem's generator."""
    env: dict[str, Any] = Field(default_factory=dict)
    """The settings of the problem's environment."""
    network: NetworkSettings = NetworkSettings()
    """The shape of the network."""
    ppo: PpoSettings = PpoSettings()
    """The settings of PPO."""
    ddpg: DdpgSettings = DdpgSettings()
    """The settings of MADDPG."""
    validation: ValidationSettings = ValidationSettings()
    """When and on what the model is validated."""

    @model_validator(mode="before")
    @classmethod
    def _refuse_unknown_keys(cls, data: Any) -> Any:
        if isinstance(data, Mapping):
            known = [*cls.model_fields, *_own_tables()]
            for key in data:
                if key not in known:
                    raise ValueError(unknown("key", key, known))
        return data

    @field_validator("algorithm")
    @classmethod
    def _known_learner(cls, value: str) -> str:
        if value not in learner_names():
            raise ValueError(unknown("learner", value, learner_names()))
        if value not in (*_own_tables(), *_TABLES_THAT_ARE_FIELDS):
            raise ValueError(f"a learner cannot be named '{value}', which is another key of a recipe")
        return value

    def learner_settings(self) -> UpdateSettings:
        """Return the settings of the recipe's algorithm."""
        table, settings_class = learner_table(self.algorithm)
        return validate(settings_class, getattr(self, table, {}), f"[{table}]")


def _own_tables() -> list[str]:
    """Return the learners whose table is not a field of `Recipe`."""
    return [name for name in learner_names() if name not in (*Recipe.model_fields, *_TABLES_THAT_ARE_FIELDS)]


def learner_table(algorithm: str) -> tuple[str, type[UpdateSettings]]:
    """Return the name of a learner's table in a recipe, and the class of its settings. This imports torch.

    Raises:
        InputError: There is no such learner, or its settings class lacks the settings of every learner.
    """
    settings_class = getattr(get_learner(algorithm), "settings_class", UpdateSettings)
    if not (isinstance(settings_class, type) and issubclass(settings_class, UpdateSettings)):
        raise InputError("its settings_class must be a subclass of UpdateSettings", f"learner '{algorithm}'")
    return _TABLES_THAT_ARE_FIELDS.get(algorithm, algorithm), settings_class


def read_settings(path: Path) -> dict[str, Any]:
    """Read the recipe of a training run, a dataset or a study, without checking its keys.

    Args:
        path: A TOML file.

    Returns:
        Its stated settings. Paths in them, which count from the file's folder, are made absolute.

    Raises:
        InputError: If the file is not TOML, or has a newer format.
    """
    stated = read_toml(path)
    require_format(stated.pop("format", FORMAT), FORMAT, path)
    return _with_absolute_paths(stated, path.parent)


def _with_absolute_paths(table: dict[str, Any], folder: Path) -> dict[str, Any]:
    """Resolve the paths in a table and in those below it, except for a problem's own tables."""
    result = dict(table)
    for key, value in table.items():
        if key in PATH_KEYS:
            result[key] = _absolute(value, folder)
        elif isinstance(value, dict) and key not in _PROBLEM_TABLES:
            result[key] = _with_absolute_paths(value, folder)
    return result


def _absolute(value: Any, folder: Path) -> Any:
    """Resolve a path, or a study's list of them. Anything else is left for validation to judge."""
    if isinstance(value, list):
        return [_absolute(each, folder) for each in value]
    return str((folder / value).resolve()) if isinstance(value, str) and value else value


def names_a_problem(source: str | Path) -> bool:
    """Return whether an argument is meant as a problem's name, even a misspelt one, rather than as a file."""
    if not isinstance(source, str):
        return False
    return source in problem_names() or not (Path(source).suffix or Path(source).is_file())


def read_recipe(source: str | Path) -> dict[str, Any]:
    """Read a training recipe.

    Args:
        source: A recipe file, or a problem's name, which stands for a recipe that states nothing else.

    Returns:
        The stated settings.

    Raises:
        InputError: If there is no such problem, or the file is not a training recipe.
    """
    if names_a_problem(source):
        return {"problem": get_problem(str(source)).name}
    stated = read_settings(Path(source))
    if stated.keys() & _STUDY_KEYS:
        raise InputError("is the recipe of a study; run it with graphsched study", source)
    if "problems" not in stated and not isinstance(stated.get("problem"), str):
        cause = f"a recipe names its problem, one of {', '.join(problem_names())}"
        raise InputError(cause, source, "problem")
    return stated


def write_recipe(path: Path, stated: Mapping[str, Any]) -> None:
    """Write settings as a recipe file, atomically and with the format's version."""
    write_atomic(path, tomli_w.dumps({"format": FORMAT, **stated}))


def as_joint(recipes: Iterable[Recipe]) -> dict[str, Any]:
    """Return the joint recipe that states every setting of these recipes, which are of different problems."""
    tables = {recipe.problem: recipe.model_dump(exclude_none=True) for recipe in recipes}
    return {"problems": list(tables), "for": tables}


def by_problem(stated: Mapping[str, Any], source: object) -> dict[str, dict[str, Any]]:
    """Split a joint recipe.

    Args:
        stated: The joint recipe's settings.
        source: What errors call the recipe.

    Returns:
        The stated settings of each problem: the common ones, overridden by its `[for.NAME]` table.

    Raises:
        InputError: If `problems` or `for` is malformed, or names an unknown problem.
    """
    common = dict(stated)
    names, tables = common.pop("problems"), common.pop("for", {})
    if not (isinstance(names, list) and names and all(isinstance(name, str) for name in names)):
        raise InputError("is a list of the problems' names", source, "problems")
    if not (isinstance(tables, Mapping) and all(isinstance(table, Mapping) for table in tables.values())):
        raise InputError("holds a table for each problem, as in [for.NAME]", source, "for")
    for name in (*names, *tables):
        if name not in problem_names():
            raise InputError(unknown("problem", name, problem_names()), source)
    return {name: {**overridden(common, tables.get(name, {})), "problem": name} for name in names}


def states_budget(stated: Mapping[str, Any]) -> bool:
    """Return whether the settings say how long to train."""
    return any(key in stated for key in BUDGET)


def stated_tier(stated: Mapping[str, Any]) -> Tier:
    """Return the tier of features that the settings ask for. A wrong one is left for `resolve` to refuse."""
    tier: Tier = stated.get("features", "expert")
    return tier if tier in get_problem(stated["problem"]).tiers else "expert"


def overridden(stated: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """Return `stated` with `changes` merged in, table by table. A new budget replaces the whole old one."""
    if states_budget(changes):
        stated = {key: value for key, value in stated.items() if key not in BUDGET}
    return merged(stated, changes)


def resolve(stated: Mapping[str, Any], source: object = None) -> Recipe:
    """Check one problem's settings and fill in every default, so that the result alone reproduces a run.

    Args:
        stated: The settings. They override the problem's defaults, which override the library's.
        source: What errors call the recipe.

    Returns:
        The complete recipe.

    Raises:
        InputError: If a key is unknown or its value is wrong.
    """
    problem = get_problem(stated["problem"]).with_features(stated_tier(stated))  # Each has its own defaults.
    recipe = validate(Recipe, merged(problem.recipe, stated), source)
    if recipe.features not in problem.tiers:
        raise InputError(
            f"{problem.name} has only {' and '.join(problem.tiers)} features", source, "features"
        )
    try:
        # These check the names in `drop_edges` and `drop_features`, and that the encoder applies.
        recipe.network.kept_edges(problem.schema)
        problem.schema.restricted(recipe.features, recipe.drop_features)
        recipe.network.scan_count(problem.schema)
    except InputError as error:
        raise InputError(f"{error} (for {problem.name})", source) from None
    if recipe.curriculum and recipe.dataset:
        raise InputError(
            "follows the generator's sizes, so it cannot go with a dataset", source, "curriculum"
        )
    table_classes: dict[str, type[Settings]] = {
        "generator": problem.generator_settings,
        "env": problem.env_settings,
    }
    learners = [name for name in _own_tables() if name == recipe.algorithm or name in recipe.model_fields_set]
    table_classes |= dict(map(learner_table, learners))
    completed: dict[str, Any] = {}
    for table, settings_class in table_classes.items():
        where = f"{source}: [{table}]" if source else f"[{table}]"
        settings = validate(settings_class, getattr(recipe, table, {}), where)
        completed[table] = settings.model_dump(
            exclude_none=True, mode="json" if table in learners else "python"
        )
    if all(getattr(recipe, key) is None for key in BUDGET):
        completed["minutes"] = DEFAULT_MINUTES
    resolved = recipe.model_copy(update=completed)
    # The other learners' tables are checked but not kept, so that resuming needs none of those learners.
    for name in set(learners) - {recipe.algorithm}:
        del (resolved.model_extra or {})[name]
    return resolved
