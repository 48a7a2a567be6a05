"""Active search: fine-tune a copy of the policy on the one instance to solve, and keep the best episode.

Bello et al. (2016), "Neural combinatorial optimization with reinforcement learning". An iteration samples
some episodes, and then takes gradient steps towards those with the higher returns. The paper's learner is
REINFORCE with a moving average as its baseline. Here it is PPO without a critic, and the baseline is the mean
return of the iteration's episodes.
"""

import contextlib
import copy
import itertools
import math

import numpy as np
import torch

from graphsched.core.stopping.budget import Budget
from graphsched.methods.decoding import BudgetSpentError, Decoder, require_budget, watched
from graphsched.nn.policy import Policy
from graphsched.rl import ppo
from graphsched.rl.rollout import collect
from graphsched.rl.settings import PpoSettings

_LEARNING_RATE = 3e-3
_ENTROPY = 0.01
_MOST_EPISODES = 16
_DECISIONS_PER_ITERATION = 16_000
"""Long episodes are played fewer at a time, down to two, to keep to about this many decisions."""
_DECISIONS_PER_MINIBATCH = 2000
"""The budget is heeded only between gradient steps, so each must be short."""


def active_search(decoder: Decoder, trained: Policy, budget: Budget, rng: np.random.Generator) -> None:
    """Offer the decoder each episode that a copy of a policy samples as it learns, until `budget` ends."""
    policy = copy.deepcopy(trained).requires_grad_(True)
    optimizer = torch.optim.Adam(policy.parameters(), _LEARNING_RATE, betas=(0.9, 0.99), eps=1e-6)
    episodes = min(max(_DECISIONS_PER_ITERATION // decoder.steps, 2), _MOST_EPISODES)
    settings = PpoSettings(
        instances=1,
        repeats=episodes,
        critic=False,
        entropy=_ENTROPY,
        minibatch_by="decision",
        minibatches=math.ceil(episodes * decoder.steps / _DECISIONS_PER_MINIBATCH),
    )
    # Dropout draws from torch's own generator, which is seeded here and left to the caller as it was.
    with torch.random.fork_rng(devices=[]), torch.enable_grad(), contextlib.suppress(BudgetSpentError):
        torch.manual_seed(int(rng.integers(2**63)))
        for done in itertools.count():
            _sample_and_learn(decoder, policy, optimizer, settings, budget, done, rng)


def _sample_and_learn(
    decoder: Decoder,
    policy: Policy,
    optimizer: torch.optim.Optimizer,
    settings: PpoSettings,
    budget: Budget,
    iterations_done: int,
    rng: np.random.Generator,
) -> None:
    """Run one iteration, or raise a BudgetSpentError as soon as the budget is spent."""

    def heed_budget(*_: object) -> None:
        require_budget(budget, iterations_done)

    heed_budget()
    # Unlike a rehearsal, this environment gives rewards.
    env = decoder.problem.env([decoder.instance], settings.repeats, rng, decoder.model.env)
    if not env.observe():  # The instance leaves nothing to decide.
        raise BudgetSpentError
    rollout = collect(policy, watched(env, heed_budget), [decoder.graph], rng, with_critic=False)
    for episode in range(settings.repeats):
        decoder.offer(env.solution(episode))
        heed_budget()
    # PPO calls its last argument before each gradient step.
    ppo.update(policy, optimizer, rollout, settings, rng, heed_budget)
