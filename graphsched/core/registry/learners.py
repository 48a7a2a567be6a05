"""Register learners, and look them up by name."""

import pkgutil
from collections.abc import Callable
from typing import Any

from graphsched.core.registry.plugins import REGISTERED, installed, load_entry_point

LearnerFactory = Callable[[Any, Any, Any], Any]
"""Builds a `graphsched.rl.learner.Learner` from a problem, a policy and settings; see `register_learner`."""

_BUILT_IN_LEARNERS = {
    "ppo": "graphsched.rl.ppo:Ppo",
    "reinforce": "graphsched.rl.reinforce:Reinforce",
    "imitation": "graphsched.rl.imitation:Imitation",
    "maddpg": "graphsched.rl.ddpg:MaddpgLearner",
}
"""They are named as entry points are, and imported only when asked for, since they need torch."""


def register_learner(name: str, factory: LearnerFactory) -> None:
    """Make a learning algorithm available to training, in this process and in the workers of its studies.

    Args:
        name: The name to give as `algorithm`. A recipe's table of this name holds the learner's settings.
            Its models solve without the learner being registered.
        factory: A subclass of `graphsched.rl.learner.Learner`, or a function
            `factory(problem, policy, settings)` that returns such a learner. Its attribute `settings_class`,
            if it has one, is the class of `settings`.

    Raises:
        ValueError: A built-in learner has that name.
        TypeError: The factory cannot be called.
    """
    if name in _BUILT_IN_LEARNERS:
        raise ValueError(f"'{name}' is the name of a built-in learner")
    if not callable(factory):
        raise TypeError(f"the factory of the learner '{name}' must be a class or a function")
    REGISTERED.learners[name] = factory


def learner_names() -> list[str]:
    """Return the names of all learners, the built-in ones first."""
    return list(dict.fromkeys([*_BUILT_IN_LEARNERS, *REGISTERED.learners, *installed("learner")]))


def get_learner(name: str) -> LearnerFactory:
    """Return the factory of a built-in, registered or installed learner, or raise an InputError."""
    if name in _BUILT_IN_LEARNERS:
        return pkgutil.resolve_name(_BUILT_IN_LEARNERS[name])
    return REGISTERED.learners.get(name) or load_entry_point("learner", name, learner_names())
