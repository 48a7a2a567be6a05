"""MADDPG (Lowe et al. 2017), the multi-agent form of DDPG (Lillicrap et al. 2016), over many instances.

For a minibatch of B decisions from the replay buffer, with the actor mu, the critic Q, and their target
networks mu' and Q':

    y           = r + gamma Q'(s', mu'(s'))                                             [B]
    critic loss = huber(Q(s, a), y)
    actor loss  = -mean(Q(s, mu(s))) - entropy_weight mean(entropy of the choice)
    mu', Q'    <- (1 - tau) (mu', Q') + tau (mu, Q)

s is the global state, s' is that of the reward stream's next decision, and gamma is the discount until then.
In a turn-based problem, a is the action of the agent that moves. Where agents act at once, it is the joint
action of the round, which is the decisions that one episode makes in the same step.

`Role.action` says what an action is, and so how Q [D] follows from the critic's q [C] for each candidate:

- "choice": a candidate. Q is its q. The actor's gradient passes through a straight-through Gumbel-softmax,
  and the target is the expectation over the target actor's softmax.
- "choice+value": a candidate, as above, with a continuous action that its q depends on.
- "values": a continuous action for every candidate. Q is the mean of their q.
"""

import copy
import math
from collections import defaultdict, deque
from collections.abc import Iterator
from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor, nn

from graphsched.core.problem import Problem
from graphsched.nn.critic import Conditioning, Critic, CriticHead
from graphsched.nn.critic_adjacency import critic_adjacency
from graphsched.nn.decisions import decision_tensors
from graphsched.nn.heads import HeadOutput
from graphsched.nn.policy import Policy
from graphsched.nn.segments import Segments
from graphsched.rl.learner import Batch, Learner
from graphsched.rl.minibatch import RoleBatch, cut_minibatch, set_learning_mode
from graphsched.rl.rollout import Rollout, Transitions
from graphsched.rl.settings import DdpgSettings

_ACTION_LIMIT = 4.0
"""The critic sees continuous actions clipped to this size. Far from the actions that it was fitted on, its
errors would feed on themselves."""


def gumbel_softmax(logits: Tensor, segments: Segments, gumbel_noise: Tensor, temperature: float) -> Tensor:
    """Sample a candidate for each decision by the straight-through Gumbel-softmax (Jang et al. 2017).

    Args:
        logits: [C].
        segments: Groups the candidates by decision.
        gumbel_noise: [C]: standard Gumbel draws.
        temperature: That of the softmax.

    Returns:
        [C]: one-hot in each decision, with the gradient of softmax((logits + noise) / temperature).
    """
    soft = segments.log_softmax((logits + gumbel_noise) / temperature).exp()
    is_largest = (soft == segments.broadcast(segments.max(soft))).float()
    one_hot = is_largest / segments.broadcast(segments.sum(is_largest))  # Ties share the 1.
    return one_hot + soft - soft.detach()


def _clip_actions(continuous_actions: Tensor) -> Tensor:
    return continuous_actions.clamp(-_ACTION_LIMIT, _ACTION_LIMIT)


def _round_labels(transitions: Transitions) -> np.ndarray:
    """Label each transition with a number that stands for its episode and step."""
    return transitions.episode * transitions.step_count() + transitions.step


class _ForwardPass(NamedTuple):
    """The decisions of one role after the actor, and after the critic up to each agent's own action."""

    batch: RoleBatch
    """The decisions, their `rows` among the transitions, and the actions of the rollout: the `chosen`
    candidates [D], as indices into all C, and the `continuous_actions` [C]."""
    actor_output: HeadOutput
    """The actor's `logits` [C], and its continuous actions, `mean` [C]."""
    segments: Segments
    """Groups the candidates by decision."""
    critic_head: CriticHead
    """Maps either input below, with each agent's own continuous actions, to q [C]."""
    given_replayed: Conditioning
    """The critic's input when the other agents act as they did in the rollout."""
    given_actor: Conditioning
    """The critic's input when the other agents act as the actor would now."""

    @property
    def has_continuous_actions(self) -> bool:
        return self.critic_head.role.action != "choice"

    def decision_values(self, q: Tensor, choice_weights: Tensor) -> Tensor:
        """Return Q [D] from q [C]. If the role chooses, `choice_weights` [C] say which candidates count."""
        if self.critic_head.role.action == "values":
            return self.segments.mean(q[:, None])[:, 0]
        return self.segments.sum(q * choice_weights)


def _forward(actor: Policy, critic: Critic, rollout: Rollout, selected: np.ndarray) -> Iterator[_ForwardPass]:
    """Run an actor and a critic on the selected transitions, one role at a time."""
    minibatch = cut_minibatch(rollout, actor.schema, selected)
    round_labels = _round_labels(rollout.transitions)
    encoding = actor.encode(minibatch.graphs)
    critic_embeddings = critic.embed(minibatch.graphs)
    for batch in minibatch.role_batches:
        decisions, graph_index = batch.decisions, batch.graph_index
        output, segments = actor.score(encoding, decisions, graph_index, with_critic=False)
        head = critic.role_heads[decisions.role]
        tensors = decision_tensors(head.role, encoding.node_offsets, decisions, graph_index, actor.device)
        state = critic_embeddings, encoding.node_offsets, decisions, tensors
        if head.role.action == "values":
            # The graph's edges between the candidates of a round, along which the critic passes actions.
            # `condition` runs the part of the critic that does not depend on an agent's own action.
            adjacency = critic_adjacency(
                actor.schema, minibatch.graphs, decisions, graph_index, round_labels[batch.rows], actor.device
            )
            replayed_actions = actor.tensor(batch.continuous_actions)
            given_replayed = head.condition(*state, adjacency, _clip_actions(replayed_actions))
            with torch.no_grad():
                given_actor = head.condition(*state, adjacency, _clip_actions(output.mean))
        else:
            # No other agent acts in the same step.
            given_replayed = given_actor = head.condition(*state)
        yield _ForwardPass(batch, output, segments, head, given_replayed, given_actor)


class Ddpg:
    """The critic, the target networks and the replay buffer that train a policy as MADDPG's actor.

    Args:
        policy: The actor. The standard deviation of its continuous actions is set to the exploration noise.
        settings: MADDPG's settings.

    Attributes:
        critic: Q, whose weights the caller's optimiser must hold along with the policy's.
        networks: The critic and the two target networks, which a checkpoint stores in this order. It does
            not store the replay buffer.
    """

    def __init__(self, policy: Policy, settings: DdpgSettings) -> None:
        self._actor = policy
        self._settings = settings
        for heads in policy.role_heads:
            for head in heads:
                if head.log_std is not None:
                    nn.init.constant_(head.log_std, math.log(settings.noise))
        self.critic = Critic(policy.schema, policy.settings, policy.agents).to(policy.device)
        self._target_actor = copy.deepcopy(policy).requires_grad_(False).eval()
        self._target_critic = copy.deepcopy(self.critic).requires_grad_(False).eval()
        self.networks = nn.ModuleList([self.critic, self._target_actor, self._target_critic])
        self._replay = deque[Rollout](maxlen=settings.replay)  # It holds that many whole rollouts.

    def update(
        self,
        optimizer: torch.optim.Optimizer,
        rollout: Rollout,
        entropy_weight: float,
        rng: np.random.Generator,
    ) -> dict[str, float]:
        """Add a rollout to the replay buffer, and take `settings.steps` gradient steps.

        Args:
            optimizer: The optimiser of both the actor and the critic.
            rollout: New episodes, `settings.repeats` of each instance.
            entropy_weight: The weight of the entropy bonus in this update.
            rng: The source of the minibatches and the Gumbel noise.

        Returns:
            The means of "policy_loss", "value_loss" and "entropy" over the steps.
        """
        set_learning_mode(self._actor)
        self._replay.append(rollout)
        statistics = defaultdict(list)
        for _ in range(self._settings.steps):
            replayed = self._replay[rng.integers(len(self._replay))]
            selected = self._sample_transitions(replayed.transitions, rng)
            if not selected.any():
                continue
            targets = self._targets(replayed, selected)
            losses_by_role = [
                self._losses(forward, targets, rng)
                for forward in _forward(self._actor, self.critic, replayed, selected)
            ]
            td_error, actor_loss, entropy = map(torch.cat, zip(*losses_by_role, strict=True))
            critic_loss = torch.nn.functional.huber_loss(td_error, torch.zeros_like(td_error))
            optimizer.zero_grad()
            (critic_loss + actor_loss.mean() - entropy_weight * entropy.mean()).backward()
            for network in (self._actor, self.critic):
                nn.utils.clip_grad_norm_(network.parameters(), self._settings.max_grad_norm, foreach=True)
            optimizer.step()
            _soft_update(self._target_actor, self._actor, tau=self._settings.target_rate)
            _soft_update(self._target_critic, self.critic, tau=self._settings.target_rate)
            statistics["policy_loss"].append(actor_loss.mean().item())
            statistics["value_loss"].append(critic_loss.item())
            statistics["entropy"].append(entropy.mean().item())
        return {name: float(np.mean(values)) for name, values in statistics.items()}

    def _sample_transitions(self, transitions: Transitions, rng: np.random.Generator) -> np.ndarray:
        """Mark about `settings.batch` transitions, in whole rounds.

        They come from a few instances only, because each instance costs a pass of the encoders.
        """
        settings, round_labels = self._settings, _round_labels(transitions)
        instance = transitions.episode // settings.repeats
        of_drawn_instance = rng.permutation(instance.max() + 1)[instance] < settings.batch_instances
        # Only the last decision of a truncated stream has no outcome.
        eligible = transitions.has_outcome() & of_drawn_instance
        # The decisions of a round share one uniform draw. The round with the lowest is always taken.
        draws = rng.random(round_labels.max() + 1)[round_labels]
        threshold = max(settings.batch / max(eligible.sum(), 1), draws[eligible].min(initial=1))
        return eligible & (draws <= threshold)

    @torch.no_grad()
    def _targets(self, rollout: Rollout, selected: np.ndarray) -> np.ndarray:
        """Return y with an entry for every transition, of which only the selected ones are meaningful."""
        transitions = rollout.transitions
        # `successor` is the row of the stream's next decision, or -1 if there is none.
        continues = selected & (transitions.successor >= 0) & (transitions.discount > 0)
        next_values = np.zeros(len(transitions.reward))
        if continues.any():
            round_labels = _round_labels(transitions)
            in_next_round = np.isin(round_labels, round_labels[transitions.successor[continues]])
            for forward in _forward(self._target_actor, self._target_critic, rollout, in_next_round):
                output = forward.actor_output
                actions = _clip_actions(output.mean) if forward.has_continuous_actions else None
                q = forward.critic_head(forward.given_actor, actions)
                probabilities = forward.segments.log_softmax(output.logits).exp()
                next_values[forward.batch.rows] = forward.decision_values(q, probabilities).cpu().numpy()
        rewards = self._settings.reward_scale * transitions.reward
        return (rewards + transitions.discount * next_values[transitions.successor]).astype(np.float32)

    def _losses(
        self, forward: _ForwardPass, targets: np.ndarray, rng: np.random.Generator
    ) -> tuple[Tensor, Tensor, Tensor]:
        """Return Q(s, a) - y, the actor's loss without its bonus, and the entropy, each [D], for one role."""
        tensor = self._actor.tensor
        batch, logits, segments = forward.batch, forward.actor_output.logits, forward.segments
        replayed_choice = torch.zeros_like(logits)
        replayed_choice[tensor(batch.chosen)] = 1
        actions = _clip_actions(tensor(batch.continuous_actions)) if forward.has_continuous_actions else None
        q = forward.critic_head(forward.given_replayed, actions)
        td_error = forward.decision_values(q, replayed_choice) - tensor(targets[batch.rows])

        gumbel_noise = tensor(rng.gumbel(size=len(logits)).astype(np.float32))
        actor_choice = gumbel_softmax(logits, segments, gumbel_noise, self._settings.temperature)
        actor_q = self._linearised_q(forward) if forward.has_continuous_actions else q.detach()
        log_probs = segments.log_softmax(logits)
        has_choice = forward.critic_head.role.action != "values"
        entropy = -segments.sum(log_probs.exp() * log_probs) * has_choice
        return td_error, -forward.decision_values(actor_q, actor_choice), entropy

    def _linearised_q(self, forward: _ForwardPass) -> Tensor:
        """Return q [C] at the actor's continuous actions, less the penalty on their squares.

        The result has the critic's value and its gradient dq/da there, but no gradient into the critic's
        weights. So one backward pass can serve the losses of both networks.
        """
        actions = forward.actor_output.mean
        detached_actions = actions.detach().requires_grad_()
        # `hidden` [C, H] is the only part of that input that has gradients.
        conditioning = forward.given_actor._replace(hidden=forward.given_actor.hidden.detach())
        q = forward.critic_head(conditioning, _clip_actions(detached_actions))
        (gradient,) = torch.autograd.grad(q.sum(), detached_actions)
        linearised = q.detach() + gradient * (actions - detached_actions.detach())
        return linearised - self._settings.value_decay * actions**2  # `value_decay` weighs the penalty.


class MaddpgLearner(Learner):
    """The learner `maddpg`. See `Learner` for the arguments."""

    settings_class = DdpgSettings
    settings: DdpgSettings

    def __init__(self, problem: Problem[Any, Any], policy: Policy, settings: DdpgSettings) -> None:
        super().__init__(problem, policy, settings)
        self._ddpg = Ddpg(policy, settings)
        self.networks = self._ddpg.networks

    def parameter_groups(self) -> list[tuple[list[nn.Parameter], float]]:
        """Return the actor's weights at `actor_share` of the learning rate, and the critic's at all of it."""
        (embedding, encoder_share), (others, _) = super().parameter_groups()
        critic, share = list(self._ddpg.critic.parameters()), self.settings.actor_share
        is_critics = set(critic)
        rest_of_actor = [weight for weight in others if weight not in is_critics]
        return [(embedding, encoder_share * share), (rest_of_actor, share), (critic, 1.0)]

    def update(self, batch: Batch) -> dict[str, float]:
        """Play `repeats` episodes of each instance, and learn from the replay buffer."""
        rollout = batch.play(discount=self.settings.discount, max_steps=self.settings.max_steps)
        return self._ddpg.update(batch.optimizer, rollout, batch.entropy_weight, batch.rng)


def _soft_update(target: nn.Module, network: nn.Module, tau: float) -> None:
    """Move a target network's weights the share `tau` of the way to those of the network."""
    weights = [weight.detach() for weight in network.parameters()]
    torch._foreach_lerp_(list(target.parameters()), weights, tau)
    # Buffers, such as BatchNorm's statistics, are running means already.
    for target_buffer, buffer in zip(target.buffers(), network.buffers(), strict=True):
        target_buffer.copy_(buffer)
