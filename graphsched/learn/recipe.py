"""Everything that decides a training run. Importing this does not import torch."""

from collections.abc import Mapping
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, field_validator

from graphsched.core.errors import InputError
from graphsched.core.files import read_toml, require_format
from graphsched.core.registry import get_problem, problem_names
from graphsched.core.settings import Settings, merged, validate
from graphsched.core.sizes import parse_size
from graphsched.nn.settings import NetworkSettings

FORMAT = 1
DEFAULT_MINUTES = 3.0
BUDGET = ("minutes", "updates")


class UpdateSettings(Settings):
    """What both algorithms have."""

    instances: int = Field(default=24, ge=1)
    """New instances for each update."""
    repeats: int = Field(default=8, ge=1)
    """Episodes of each instance. With two or more, PPO judges each against the others."""
    max_steps: int | None = Field(default=None, ge=2)
    """Cut episodes after this many steps, and bootstrap from the critic."""
    learning_rate: float = Field(default=3e-3, gt=0)
    decay: Literal["sqrt", "linear", "none"] = "sqrt"
    """"sqrt" divides the rate by sqrt(1 + updates / 50) whatever the budget, so a run can be extended.
    "linear" takes the rate and the entropy bonus to 0 at the end of the budget."""
    discount: float = Field(default=1.0, ge=0, le=1)
    """Multiplies the environment's own discount at each step."""
    entropy: float = Field(default=0.01, ge=0)
    """Weight of the entropy bonus."""
    reward_scale: float = Field(default=1.0, gt=0)
    """Brings returns to about unit size for the critic."""
    max_grad_norm: float = Field(default=1.0, gt=0)


class PpoSettings(UpdateSettings):
    epochs: int = Field(default=1, ge=1)
    """Passes over each update's episodes."""
    minibatches: int = Field(default=6, ge=1)
    """Gradient steps in a pass, each on whole instances."""
    gae_lambda: float = Field(default=0.9, ge=0, le=1)
    clip: float = Field(default=0.2, gt=0)
    """How far a probability ratio may move from 1 before its gradient stops."""
    value_weight: float = Field(default=0.5, ge=0)
    """Weight of the critic's loss."""


class DdpgSettings(UpdateSettings):
    replay: int = Field(default=16, ge=1)
    """How many of the latest updates' episodes are kept."""
    steps: int = Field(default=16, ge=1)
    """Gradient steps in an update."""
    batch: int = Field(default=512, ge=1)
    """Decisions in a step, from `batch_instances` instances."""
    batch_instances: int = Field(default=16, ge=1)
    actor_share: float = Field(default=0.3, gt=0)
    """The actor's learning rate over the critic's."""
    target_rate: float = Field(default=0.05, gt=0, le=1)
    """How far the target networks move to the learned ones at each step."""
    noise: float = Field(default=0.4, gt=0)
    """The deviation of the noise on continuous values."""
    temperature: float = Field(default=1.0, gt=0)
    """Of the Gumbel-softmax."""
    value_decay: float = Field(default=1e-3, ge=0)
    """Weight of a penalty on squared values, which keeps them where they have an effect."""


class ValidationSettings(Settings):
    instances: int = Field(default=64, ge=1)
    """How many to generate, where there is no dataset to take them from."""
    every: int = Field(default=20, ge=1)
    """Updates between validations."""


class Recipe(Settings):
    problem: str
    algorithm: Literal["ppo", "maddpg"] = "ppo"
    seed: int = Field(default=0, ge=0)
    minutes: float | None = Field(default=None, gt=0)
    """Wall-time budget. With `updates` too, the first to run out ends the run."""
    updates: int | None = Field(default=None, ge=0)
    device: str = Field(default="cpu", pattern=r"^(cpu|cuda(:\d+)?)$")
    threads: int = Field(default=1, ge=1)
    """Torch threads. A seed fixes the weights for a given number."""
    sizes: list[str] = Field(min_length=1)
    """Each generated instance takes one of these at random."""
    dataset: str | None = None
    """A folder of instance files to train on instead."""
    init: str | None = None
    """A model whose network and weights the run starts from."""
    generator: dict[str, Any] = Field(default_factory=dict)
    env: dict[str, Any] = Field(default_factory=dict)
    network: NetworkSettings = NetworkSettings()
    ppo: PpoSettings = PpoSettings()
    ddpg: DdpgSettings = DdpgSettings()
    validation: ValidationSettings = ValidationSettings()

    @field_validator("sizes")
    @classmethod
    def _known_sizes(cls, sizes: list[str]) -> list[str]:
        for size in sizes:
            parse_size(size)
        return sizes


def read_recipe(source: str | Path) -> dict[str, Any]:
    """The settings that a recipe file, or a problem's name, states."""
    if isinstance(source, str) and (
        source in problem_names() or not (Path(source).suffix or Path(source).is_file())
    ):
        return {"problem": get_problem(source).name}
    path = Path(source)
    stated = read_toml(path)
    require_format(stated.pop("format", FORMAT), FORMAT, path)
    if not isinstance(stated.get("problem"), str):
        raise InputError(f"a recipe names its problem, one of {', '.join(problem_names())}", path, "problem")
    for key in ("dataset", "init"):
        if isinstance(stated.get(key), str):
            stated[key] = str((path.parent / stated[key]).resolve())
    return stated


def overridden(stated: Mapping[str, Any], changes: Mapping[str, Any]) -> dict[str, Any]:
    """`changes` laid over `stated`. A new budget replaces the old one whole."""
    if any(key in changes for key in BUDGET):
        stated = {key: value for key, value in stated.items() if key not in BUDGET}
    return merged(stated, changes)


def resolve(stated: Mapping[str, Any], source: object = None) -> Recipe:
    """Fill in every default, the problem's first, so that the result alone reproduces a run."""
    problem = get_problem(stated["problem"])
    recipe = validate(Recipe, merged(problem.recipe, stated), source)
    filled: dict[str, Any] = {}
    for table, settings in (("generator", problem.generator_settings), ("env", problem.env_settings)):
        where = f"{source}: [{table}]" if source else f"[{table}]"
        filled[table] = validate(settings, getattr(recipe, table), where).model_dump(exclude_none=True)
    if recipe.minutes is None and recipe.updates is None:
        filled["minutes"] = DEFAULT_MINUTES
    return recipe.model_copy(update=filled)
