"""MADDPG (Lowe et al. 2017), a mean-field form of it, and independent DDPG, for one static game.

A static game has a single step, so the discount is 0: a critic fits the payoff itself, and needs no target
network. The state is the belief b. For agent i, with its actor mu_i, its critic Q_i and its payoff u_i:

    critic loss    = mean((Q_i(b, a) - u_i) ** 2) over the replay buffer, with u_i standardised
    actor gradient = d Q_i(b, a) / d a_i * d mu_i(b) / d weights, at the current b and a = mu(b)

Beliefs and joint actions a are [agents, periods], with entries in [0, 1]. A pure action is an actor's output
without exploration noise. The networks work on scaled actions, which are differences from the starting
action in units of about the initial noise. The three learners differ only in what an agent sees.

An action's 0 and 1 are the agent's lowest and highest choice, such as the ends of its range of prices. An
*experience* is one evaluation: a belief, the joint action that was tried at it, the payoffs, and the next
belief. A payoff is standardised by its mean and its standard deviation during the warm-up.
"""

from collections.abc import Callable
from typing import ClassVar, Literal, NamedTuple

import numpy as np
import torch
from pydantic import Field
from torch import Tensor

from graphsched.core.env import Decisions
from graphsched.core.schema import Graph, Schema
from graphsched.core.settings import Settings
from graphsched.games.observation import belief_features, decisions_of
from graphsched.nn.game_networks import DenseNetworks, GameNetworks, GraphNetworks
from graphsched.nn.settings import NetworkSettings
from graphsched.rl.guards import DivergenceError


class LearnerSettings(Settings):
    """The settings of `MADDPG`, `MFDDPG` and `IDDPG`."""

    networks: Literal["graph", "dense"] = "graph"
    """Graph networks on the game's graph, or a separate perceptron for each agent."""
    network: NetworkSettings = NetworkSettings(depth=1, width=16, head_width=32)
    """The shape of the graph networks."""
    critic_steps: int = Field(default=8, ge=1)
    """The critics' gradient steps for each one of the actors."""
    critic_rate: float = Field(default=3e-3, gt=0)
    """The critics' learning rate."""
    actor_rate: float = Field(default=3e-3, gt=0)
    """The actors' learning rate."""
    decay: bool = True
    """Take both rates almost to 0 over the second half of the run."""
    batch: int = Field(default=64, ge=1)
    """The experiences in a gradient step. A game with many slots uses fewer."""
    replay: int = Field(default=1000, ge=1)
    """How many of the latest experiences the replay buffer keeps."""
    warm_up: int = Field(default=50, ge=2)
    """The first evaluations, whose payoffs set the mean and the scale of all. Learning waits for them."""
    noise: float = Field(default=0.2, gt=0)
    """The initial standard deviation of the exploration noise, as a share of an action's range."""
    noise_decay: float = Field(default=0.995, gt=0, le=1)
    """Multiplies that deviation after each action."""
    noise_floor: float = Field(default=0.04, ge=0)
    """The smallest that the deviation gets."""


REFERENCE = LearnerSettings(
    networks="dense", critic_steps=1, critic_rate=1e-3, actor_rate=1e-3, decay=False, noise_floor=0.02
)
"""The settings of the reference formulation."""
FROM_A_MODEL = LearnerSettings(noise=0.02, noise_floor=0.01, actor_rate=1e-3)
"""The settings for starting from a trained model's answer, which needs only small changes."""

_ACTION_UNIT_OVER_NOISE = 1.25
"""A scaled action of 1 is this many standard deviations of the initial noise."""
_DENSE_ACTION_UNIT = 0.25
"""Dense actors give scaled actions from -2 to 2, which must cover the whole range whatever the noise."""
# Adam's decay rates for its averages of the gradient and of its square.
_CRITIC_BETAS = (0.9, 0.99)
_ACTOR_BETAS = (0.5, 0.99)
_MAX_SLOTS_IN_BATCH = 2048
"""Caps experiences x agents x periods in a minibatch, unless that leaves fewer than `_MIN_BATCH_SIZE`."""
_MIN_BATCH_SIZE = 8
_MIN_RELATIVE_SPREAD = 0.01
"""The least that an agent's payoff scale can be, as a share of the largest agent's."""
_MIN_RATE_SHARE = 0.02
"""The share of the learning rates that is left at the end of their decay."""
_FIRST_FIT_FACTOR = 10
"""The critics' first fit has this many times the usual steps, to catch up on the warm-up."""


class CriticInput(NamedTuple):
    """What the critics may know besides each agent's own action."""

    seen: Tensor
    """[batch, agents, periods, 2]: the belief about each agent, and the mean belief about the others. Both
    have 0.5 subtracted, and the second is 0 for an agent that does not see it."""
    joint: Tensor | None
    """[batch, agents, periods]: everyone's scaled actions, or None for critics that do not see them."""


class OneShotDDPG:
    """The actors, critics and replay buffer of all agents. A subclass says what an agent sees.

    A caller repeats three steps: `act`, evaluate the noisy action and `store` its payoffs, and `learn`.

    Args:
        schema: The schema of the game's problem.
        graph: The game's graph.
        shape: The numbers of agents and periods.
        settings: The learner's settings, or None for the defaults.
        seed: The seed of the weights, the noise and the minibatches.
        start: [agents, periods]: the joint action that the actors start from, or None for 0.5 everywhere.

    Attributes:
        settings: The settings in use.
        noise: The current standard deviation of the exploration noise.
        spread: [agents]: the standard deviation of each agent's payoff during the warm-up, which is the unit
            of the critics' predictions. It is None until the warm-up is over.
    """

    sees: ClassVar[Literal["all", "mean", "own"]]
    """What an agent sees of the others: all their beliefs and actions, their mean belief, or nothing."""

    def __init__(
        self,
        schema: Schema,
        graph: Graph,
        shape: tuple[int, int],
        settings: LearnerSettings | None = None,
        seed: int = 0,
        start: np.ndarray | None = None,
    ) -> None:
        self.settings = settings = settings or LearnerSettings()
        self.noise = settings.noise
        self.spread: np.ndarray | None = None
        self._rng = np.random.default_rng(seed)
        self._start_action = torch.tensor(np.full(shape, 0.5) if start is None else start)
        is_dense = settings.networks == "dense"
        self._action_unit = _DENSE_ACTION_UNIT if is_dense else _ACTION_UNIT_OVER_NOISE * settings.noise
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(seed)
            self._networks = self._build_networks(schema, graph, shape)
        self._critic_optimizer = torch.optim.Adam(
            self._networks.critic.parameters(), settings.critic_rate, betas=_CRITIC_BETAS, fused=True
        )
        self._actor_optimizer = torch.optim.Adam(
            self._networks.actor.parameters(), settings.actor_rate, betas=_ACTOR_BETAS, fused=True
        )
        # The replay buffer is a ring of four arrays, each [settings.replay, agents, periods].
        self._beliefs, self._actions, self._payoffs, self._next_beliefs = np.zeros(
            (4, settings.replay, *shape)
        )
        self._stored_count = 0
        self._payoffs_are_by_period = True
        self._warm_up_mean = np.zeros(shape)

    def _build_networks(self, schema: Schema, graph: Graph, shape: tuple[int, int]) -> GameNetworks:
        full_observation = self.sees == "all"
        if self.settings.networks == "dense":
            return DenseNetworks(*shape, full_observation)

        def make_decisions(round_count: int) -> Decisions:
            # In each round every agent has one decision, with a candidate for each of its slots. The
            # networks fill in a candidate's two features, which are those of `CriticInput.seen`.
            blank_features = np.zeros((round_count * np.prod(shape), 2), np.float32)
            return decisions_of(np.tile(shape, (round_count, 1)), blank_features)

        return GraphNetworks(schema, self.settings.network, graph, make_decisions, full_observation)

    @property
    def level(self) -> float:
        """The size of the payoffs during the warm-up: the sum over the agents of |mean payoff|."""
        return float(np.abs(self._warm_up_mean.sum(axis=1)).sum())

    @torch.no_grad()
    def pure(self, belief: np.ndarray) -> np.ndarray:
        """Return the actors' joint action [agents, periods] at a belief, without noise."""
        return self._unclipped_action(belief).clamp(0, 1).numpy()

    def act(self, belief: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Choose a joint action, and let the noise decay by one step.

        Args:
            belief: [agents, periods].

        Returns:
            The pure action, and the noisy one to evaluate.
        """
        pure = self.pure(belief)
        noisy = np.clip(pure + self._rng.normal(0, self.noise, pure.shape), 0, 1)
        self.noise = max(self.noise * self.settings.noise_decay, self.settings.noise_floor)
        return pure, noisy

    def reset_noise(self) -> None:
        """Return the exploration noise to its initial size."""
        self.noise = self.settings.noise

    def store(
        self,
        belief: np.ndarray,
        action: np.ndarray,
        payoffs: np.ndarray,
        next_belief: np.ndarray | None = None,
    ) -> None:
        """Add an experience to the replay buffer.

        Args:
            belief: [agents, periods]: the belief that the action was chosen at.
            action: [agents, periods]: the joint action that was evaluated.
            payoffs: [agents], or [agents, periods], from which a critic learns far more.
            next_belief: [agents, periods]: the next observation, or None for `belief`. With the discount 0,
                no target depends on it.
        """
        if payoffs.ndim != 2:
            self._payoffs_are_by_period = False
            payoffs = payoffs[:, None] / action.shape[1]
        row = self._stored_count % self.settings.replay
        self._beliefs[row], self._actions[row], self._payoffs[row] = belief, action, payoffs
        self._next_beliefs[row] = belief if next_belief is None else next_belief
        self._stored_count += 1
        if self._stored_count == self.settings.warm_up:
            warm_up_payoffs = self._payoffs[: self._stored_count]
            self._warm_up_mean = warm_up_payoffs.mean(axis=0)
            spread = warm_up_payoffs.sum(axis=2).std(axis=0)
            # If no payoff varied at all, the unit is 1.
            self.spread = np.maximum(spread, _MIN_RELATIVE_SPREAD * spread.max() or 1.0)

    def critic_input(self, beliefs: np.ndarray, actions: np.ndarray) -> CriticInput:
        """Return what the critics see of some beliefs and joint actions, each [batch, agents, periods]."""
        joint = self._scale(torch.from_numpy(actions)) if self.sees == "all" else None
        return CriticInput(self._observe(beliefs), joint)

    def critics(self, given: CriticInput) -> Callable[[Tensor], Tensor]:
        """Return the critics as a differentiable function of each agent's own action.

        Args:
            given: The beliefs and the other agents' actions, which stay fixed.

        Returns:
            A function from the agents' own actions [batch, agents, periods] to their standardised payoffs
            [batch, agents].
        """
        with torch.no_grad():
            # It maps own scaled actions to payoffs: a part for each period, or one for all.
            predict = self._networks.payoff_function(given.seen, given.joint)
        return lambda own_actions: _sum_over_periods(predict(self._scale(own_actions)))

    def learn(self, belief: np.ndarray, progress: float) -> None:
        """Fit the critics, and take one gradient step for the actors. It does nothing during the warm-up.

        Args:
            belief: [agents, periods]: the belief that the actors are to respond to.
            progress: The share of the run that is over, which the learning rates follow.
        """
        if self.spread is None:
            return
        settings = self.settings
        # It is 1 for the first half of the run, and then falls linearly.
        rate_share = np.clip(2 - 2 * progress, _MIN_RATE_SHARE, 1) if settings.decay else 1
        self._critic_optimizer.param_groups[0]["lr"] = settings.critic_rate * rate_share
        self._actor_optimizer.param_groups[0]["lr"] = settings.actor_rate * rate_share
        is_first_fit = not self._critic_optimizer.state
        for step in range(settings.critic_steps * (_FIRST_FIT_FACTOR if is_first_fit else 1)):
            # A graph critic runs its encoder once in `critic_steps` steps, and else reuses the embeddings.
            self._update_critics(self.spread, run_encoder=step % settings.critic_steps == 0)
        self._update_actors(belief)

    def _sample_replay_rows(self) -> np.ndarray:
        """Draw a minibatch that favours recent experiences, which lie near the current actions."""
        slot_count = self._warm_up_mean.size
        size = min(self.settings.batch, max(_MIN_BATCH_SIZE, _MAX_SLOTS_IN_BATCH // slot_count))
        age = (min(self._stored_count, self.settings.replay) * self._rng.random(size) ** 2).astype(int)
        return (self._stored_count - 1 - age) % self.settings.replay

    def _update_critics(self, spread: np.ndarray, run_encoder: bool) -> None:
        rows = self._sample_replay_rows()
        actions = self._actions[rows]
        given = self.critic_input(self._beliefs[rows], actions)
        predict = self._networks.payoff_function(given.seen, given.joint, run_encoder)
        predicted = predict(self._scale(torch.from_numpy(actions)))
        target = torch.from_numpy((self._payoffs[rows] - self._warm_up_mean) / spread[:, None])
        # A graph critic predicts a part for each period, and a dense one only the total. The parts' targets
        # are scaled up, because `_sum_over_periods` divides by the same root.
        if self._payoffs_are_by_period and predicted.shape == target.shape:
            period_count = predicted.shape[2]
            loss = (predicted - target * period_count**0.5).square().mean()
        else:
            loss = (_sum_over_periods(predicted) - target.sum(dim=2)).square().mean()
        _gradient_step(self._critic_optimizer, loss)

    def _update_actors(self, belief: np.ndarray) -> None:
        """Let each agent ascend its own critic, at this belief and the other agents' pure actions."""
        unclipped = self._unclipped_action(belief)
        pure = unclipped.detach().clamp(0, 1)[None].requires_grad_()  # A batch of one.
        payoffs = self.critics(self.critic_input(belief[None], pure.detach().numpy()))(pure)
        # [agents, periods]: the gradient for the only input, and of the only row of the batch.
        gradient = torch.autograd.grad(payoffs.sum(), pure)[0][0]
        # Beyond a bound, a gradient that points further out is replaced by a pull back to the bound.
        # Otherwise the actor would drift so far that clipping hid every later change.
        overshoot = unclipped.detach() - pure.detach()[0]
        gradient = torch.where(gradient * overshoot > 0, -overshoot / self._action_unit**2, gradient)
        _gradient_step(self._actor_optimizer, -(gradient * unclipped).mean())

    def _observe(self, beliefs: np.ndarray) -> Tensor:
        """Return each agent's own belief and the others' mean, which is 0 for an agent that cannot see it."""
        is_visible = np.array([True, self.sees != "own"], np.float32)
        return torch.from_numpy(belief_features(beliefs) * is_visible)

    def _scale(self, actions: Tensor) -> Tensor:
        return ((actions - self._start_action) / self._action_unit).float()

    def _unclipped_action(self, belief: np.ndarray) -> Tensor:
        return self._start_action + self._action_unit * self._networks.scaled_actions(self._observe(belief))


def _sum_over_periods(payoffs: Tensor) -> Tensor:
    """Add up a critic's parts, scaled so that independent parts of unit size give a total of unit size."""
    return payoffs.sum(dim=2) / payoffs.shape[2] ** 0.5


def _gradient_step(optimizer: torch.optim.Optimizer, loss: Tensor) -> None:
    if not loss.isfinite():
        raise DivergenceError("the learner's loss is not finite")
    optimizer.zero_grad()
    loss.backward()
    optimizer.step()


class MADDPG(OneShotDDPG):
    """Multi-agent DDPG: an agent observes the whole belief, and its critic also sees all actions.

    The arguments and methods are those of `OneShotDDPG`.
    """

    sees = "all"


class MFDDPG(OneShotDDPG):
    """Mean-field DDPG: an agent observes its own belief and the others' mean, and its critic its own action.

    The arguments and methods are those of `OneShotDDPG`.
    """

    sees = "mean"


class IDDPG(OneShotDDPG):
    """Independent DDPG: an agent observes only its own belief, and its critic also its own action.

    The arguments and methods are those of `OneShotDDPG`.
    """

    sees = "own"
