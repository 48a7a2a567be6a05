"""Building the learner and its trainer from the user's settings, for the methods of `graphsched.solve`.

Actions are scaled to [0, 1]. The preset "graph" has graph networks, and "reference" has the dense networks
and the settings with which the problem was first posed. The warm-up is the first evaluations, which only set
the scale of the critics' targets. A review is the critics' estimate of what the agents could gain by
deviating.
"""

import numpy as np

from graphsched.core.schema import Graph, Schema
from graphsched.games.session import GameSession
from graphsched.games.settings import GameMethodSettings
from graphsched.methods.fictitious.nashconv import NashConvChecker
from graphsched.methods.fictitious.trainer import LAST_NOISE_RESET, GameTrainer
from graphsched.rl.one_shot_ddpg import (
    FROM_A_MODEL,
    IDDPG,
    MADDPG,
    MFDDPG,
    REFERENCE,
    LearnerSettings,
    OneShotDDPG,
)

_LEARNERS: dict[str, type[OneShotDDPG]] = {"maddpg": MADDPG, "mfddpg": MFDDPG, "iddpg": IDDPG}
"""Multi-agent, mean-field and independent DDPG. An agent sees all the others, their mean, or none of them."""


def build_learner(
    name: str,
    schema: Schema,
    graph: Graph,
    shape: tuple[int, int],
    settings: GameMethodSettings,
    seed: int,
    start: np.ndarray | None,
) -> OneShotDDPG:
    """Make an untrained learner for one game.

    Args:
        name: "maddpg", "mfddpg" or "iddpg".
        schema: The problem's schema.
        graph: The game's graph.
        shape: The numbers of agents and periods.
        settings: The user's `preset`, whether agents share their `heads`, the noise, and the `evaluations`.
        seed: The seed of the weights and the exploration noise.
        start: [agents, periods]: a trained model's joint action to start from, with less noise; or None.
    """
    if settings.preset == "reference":
        preset = REFERENCE  # Dense networks, and constant learning rates.
    elif start is None:
        preset = LearnerSettings()
    else:
        preset = FROM_A_MODEL  # Little exploration noise, since the start is already good.
    changes = {
        "network": preset.network.model_copy(update={"heads": settings.heads}),
        # The actors do not learn during the warm-up, so it may take only a third of a small budget.
        "warm_up": int(np.clip(settings.evaluations // 3, 2, preset.warm_up)),
        **_noise_settings(preset, settings),
    }
    return _LEARNERS[name](schema, graph, shape, preset.model_copy(update=changes), seed, start)


def _noise_settings(preset: LearnerSettings, settings: GameMethodSettings) -> dict[str, float]:
    """Return the preset's noise with the user's changes. A default gives way, so that noise never rises."""
    start = settings.noise_start or max(preset.noise, settings.noise_floor or 0)
    floor = min(preset.noise_floor, start) if settings.noise_floor is None else settings.noise_floor
    return {"noise": start, "noise_decay": settings.noise_decay or preset.noise_decay, "noise_floor": floor}


def build_trainer(
    learner: OneShotDDPG, session: GameSession, settings: GameMethodSettings, seed: int
) -> GameTrainer:
    """Make the trainer of a learner, on the session's game, workers, history and time limit."""
    checker = NashConvChecker(
        threshold=settings.nashconv_threshold,
        first=settings.nashconv_warmup,
        every=settings.nashconv_every,
        starts=settings.nashconv_starts,
        steps=settings.nashconv_steps,
        seed=seed,
    )
    return GameTrainer(
        learner,
        session.pool,
        session.history,
        session.game.unscale,  # It maps actions to the evaluator's unit.
        checker=checker,
        evaluations=settings.evaluations,
        ordered=settings.ordered,
        learn_every=settings.learn_every,
        seconds=session.time_limit_s,
        # Under constant learning rates, as in the reference, stalled learning resets the noise at any time.
        last_noise_reset=LAST_NOISE_RESET if learner.settings.decay else 1.0,
    )
