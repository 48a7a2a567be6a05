"""The parts of asynchronous fictitious play, for use with a learner or a loop of your own.

`graphsched.solve` assembles them for the methods `maddpg`, `mfddpg` and `iddpg`. See docs/pricing.md.
"""

from graphsched.games.history import GameHistory
from graphsched.games.pool import ParallelEvaluatorPool
from graphsched.methods.fictitious.algorithm import Algorithm
from graphsched.methods.fictitious.nashconv import NashConvChecker
from graphsched.methods.fictitious.trainer import GameTrainer
from graphsched.rl.one_shot_ddpg import IDDPG, MADDPG, MFDDPG, LearnerSettings

__all__ = [
    "IDDPG",
    "MADDPG",
    "MFDDPG",
    "Algorithm",
    "GameHistory",
    "GameTrainer",
    "LearnerSettings",
    "NashConvChecker",
    "ParallelEvaluatorPool",
]
