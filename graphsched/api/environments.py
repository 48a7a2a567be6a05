"""Make a Gymnasium environment of any sequential problem."""

from typing import TYPE_CHECKING, Any

from pydantic import Field

from graphsched.api.instances import read
from graphsched.core.errors import InputError, unknown
from graphsched.core.extras import import_extra
from graphsched.core.features import Tier
from graphsched.core.registry.problems import get_problem
from graphsched.core.settings import Settings, validate
from graphsched.envs.episodes import EnvSetup
from graphsched.envs.layout import measure_layout
from graphsched.games.problem import GameProblem
from graphsched.io.sizes import parse_size

if TYPE_CHECKING:
    from graphsched.api.problem_env import ProblemEnv

_FEWEST_ACTIONS = 2
"""One action for a candidate, and one that shows the next candidates when they outnumber the actions."""


class _Arguments(Settings):
    features: Tier
    max_candidates: int | None = Field(ge=_FEWEST_ACTIONS)
    sparse_reward: bool


def make_env(
    problem: str,
    instance: Any = None,
    *,
    size: str | int | None = None,
    features: Tier = "expert",
    max_candidates: int | None = None,
    sparse_reward: bool = False,
    render_mode: str | None = None,
    **settings: Any,
) -> "ProblemEnv":
    """Make a Gymnasium environment with an action mask. It needs the `gym` extra.

    Each step answers one decision, by choosing a row of `observation["candidates"]`. The valid rows are in
    `observation["action_mask"]` and `env.action_masks()`, and `env.graph()` gives the present graph as
    `HeteroData`. The last `info` has the `solution` and its `objective`.

    Args:
        problem: The name of a problem whose solutions are built step by step, also one of your own.
        instance: An instance or a path to play in every episode. With neither this nor a size, it is the
            bundled example.
        size: `AxB`, or `A` with a fitting B, to generate a new instance at each reset. Either count may be a
            range, as in "20-100x8".
        features: The tier of features, "expert" or "raw".
        max_candidates: The number of actions. By default it is measured on a few trial episodes. A decision
            with more candidates is shown in pages, with a warning, and none is dropped.
        sparse_reward: In place of the problem's own rewards, pay only at the end: minus the objective, minus
            the cost of any shortfall.
        render_mode: None, "ansi", "human" or "rgb_array".
        **settings: The problem's options, the keys of its `[env]` table and, with a size, its generator's.

    Returns:
        The environment. Those that were made with the same arguments have the same spaces.

    Raises:
        InputError: The problem is a static game, the instance cannot be read, both an instance and a size
            are given, a setting is unknown or wrong, or Gymnasium is not installed.

    Examples:
        >>> env = graphsched.make_env("jobshop", size="10x5")
        >>> observation, info = env.reset(seed=0)
    """
    import_extra("gymnasium", "gym", "make_env")
    from graphsched.api.problem_env import with_spec

    given = {"features": features, "max_candidates": max_candidates, "sparse_reward": sparse_reward}
    arguments = validate(_Arguments, given)
    setup = _setup_of(problem, instance, size, arguments.features, settings)
    # With a stated number of actions, one trial is enough for the lengths of the other observations.
    layout = measure_layout(setup, trials=1) if arguments.max_candidates else measure_layout(setup)
    layout = layout._replace(actions=arguments.max_candidates or max(layout.actions, _FEWEST_ACTIONS))
    return with_spec(setup, layout, arguments.sparse_reward, render_mode)


def _setup_of(
    name: str, source: Any, size: str | int | None, features: Tier, settings: dict[str, Any]
) -> EnvSetup:
    """Give each setting to the first of the environment, the generator and the reader that knows it."""
    problem = get_problem(name).with_features(features)
    if isinstance(problem, GameProblem):
        raise InputError(f"{name} is a static game, whose agents act at once; use a PettingZoo environment")
    if source is not None and size is not None:
        raise InputError("give an instance or a size, not both")

    def take(settings_class: type[Settings]) -> dict[str, Any]:
        return {key: settings.pop(key) for key in settings_class.model_fields if key in settings}

    env_values = take(problem.env_settings)
    generator_values = {} if size is None else take(problem.generator_settings)
    option_values = take(problem.options)
    for key in settings:
        if key in problem.generator_settings.model_fields:
            raise InputError("is a setting of the generator, so it needs a size", None, key)
        classes = problem.env_settings, problem.generator_settings, problem.options
        raise InputError(unknown("setting", key, [known for each in classes for known in each.model_fields]))

    return EnvSetup(
        problem=problem,
        schema=problem.schema.restricted(features),
        env_settings=validate(problem.env_settings, env_values),
        instance=read(name, source, **option_values) if size is None else None,
        size=None if size is None else parse_size(size),
        generator_settings=None if size is None else validate(problem.generator_settings, generator_values),
        options=validate(problem.options, option_values) if option_values else None,
    )
