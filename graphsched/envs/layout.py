"""Find the fixed shapes in which a Gymnasium environment shows a problem's decisions.

The number of candidates varies with the decision and the instance, and the protocol promises no bound. So a
few trial episodes are played at random, on instances of the largest size. Their seed is fixed, which gives
every environment with the same settings the same spaces. An `Env` that knows a bound saves the playing by
stating it as `most_candidates`, int64 [episodes].
"""

import math
from typing import NamedTuple

import numpy as np

from graphsched.envs.episodes import Choice, EnvSetup, Episode

_TRIAL_EPISODES = 16
_TRIAL_STEPS = 3000
"""The trials also end after this many steps in all, so that large instances get fewer."""
_HEADROOM = 2
"""A decision is expected to have at most this many times the candidates of any in the trials."""


class Layout(NamedTuple):
    """The shapes of an observation that do not follow from the schema."""

    actions: int
    """The number of rows for candidates, which is the size of the action space."""
    extra_lengths: dict[str, int]
    """The length of each vector that the problem's environment adds to an observation."""


def measure_layout(setup: EnvSetup, trials: int = _TRIAL_EPISODES) -> Layout:
    """Return a layout that has room for the decisions of at most `trials` trial episodes, and for more."""
    rng = np.random.default_rng(0)
    actions, steps_left = 1, _TRIAL_STEPS
    extra_lengths: dict[str, int] = {}
    for _ in range(trials):
        episode = Episode(setup, setup.draw_instance(rng, largest=True), seed=0)
        for name, vector in episode.extra_observations().items():
            extra_lengths[name] = max(len(vector), extra_lengths.get(name, 0))
        if hasattr(episode.env, "most_candidates"):
            actions = max(actions, int(episode.env.most_candidates[0]))
        else:
            actions = max(actions, _rows_for_random_play(episode, steps_left, rng))
        steps_left -= int(episode.env.lengths[0])
        if steps_left <= 0:
            break
    return Layout(actions, extra_lengths)


def _rows_for_random_play(episode: Episode, most_steps: int, rng: np.random.Generator) -> int:
    """Play an episode at random, and return the rows that decisions like its own may need."""
    rows = 0
    while (decision := episode.decision) and len(episode.choices) < most_steps:
        role, count = decision.role, len(decision.nodes)
        # Headroom is of no use beyond the number of different tuples of nodes.
        tuples = math.prod(len(episode.instance_graph.nodes[node_type]) for node_type in role.candidate)
        rows = max(rows, count, min(_HEADROOM * count, tuples))
        values = rng.normal(size=0 if role.action == "choice" else count).astype(np.float32)
        episode.choose(Choice(int(rng.integers(count)), values))
    return rows
