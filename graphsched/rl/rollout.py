"""Rollouts: play a batch of episodes with a policy, and keep every decision as a transition.

A transition leads from a decision to the next one of the same reward stream, which may be several steps of
the environment later. T is the number of transitions. Training plays `repeats` episodes of each instance,
so episode e is of instance e // repeats.
"""

from collections.abc import Callable, Sequence
from typing import NamedTuple

import numpy as np

from graphsched.core.env import Actions, Decisions, Env
from graphsched.core.schema import Graph
from graphsched.nn.decisions import concatenate_decisions
from graphsched.nn.policy import Policy
from graphsched.nn.runner import PolicyRunner, StepRecord

_NO_DECISION = -1


class Transitions(NamedTuple):
    """One row for each decision, of whatever role, in the order in which they were made."""

    episode: np.ndarray
    """int64 [T]"""
    step: np.ndarray
    """int64 [T]: the environment's step at which the decision was made."""
    value: np.ndarray
    """float32 [T]: the critic's state value at that time, or 0 without a critic."""
    reward: np.ndarray
    """float64 [T]: all that its stream earned until its next decision, discounted back to this one."""
    discount: np.ndarray
    """float64 [T]: the product of the discounts until that next decision, or 0 if the episode ended first."""
    successor: np.ndarray
    """int64 [T]: the row of that next decision, or -1. A -1 with a discount above 0 marks a truncation."""

    def has_outcome(self) -> np.ndarray:
        """Return bool [T]: which decisions can be learned from.

        Only the last decision of a truncated stream cannot. The stream bootstraps from the critic's value at
        that decision, which is itself left out of the loss.
        """
        return (self.successor >= 0) | (self.discount == 0)

    def step_count(self) -> int:
        """Return the number of steps of the longest episode."""
        return self.step[-1] + 1


class Rollout(NamedTuple):
    """All that a learner needs of a batch of episodes."""

    transitions: Transitions
    """Arrays with a row for each decision: its `episode`, `step`, `reward`, `discount` and `successor`, and
    the critic's `value`."""
    records: list[StepRecord]
    """For each role that had decisions, all of them with their actions."""
    record_rows: list[np.ndarray]
    """For each of `records`, the rows of its decisions in `transitions`."""
    snapshots: Sequence[Graph]
    """The graphs as the encoder saw them. `StepRecord.snapshot` points into these."""
    returns: np.ndarray
    """float64 [instances, repeats]: the sum of each episode's rewards. `ravel()` indexes it by episode."""
    stream_episode: np.ndarray
    """int64 [streams]: the episode of each reward stream."""

    def streams(self) -> np.ndarray:
        """Find the reward stream of each transition.

        Returns:
            int64 [T].
        """
        streams = np.concatenate([record.decisions.stream for record in self.records])
        return streams[np.argsort(np.concatenate(self.record_rows))]


def collect(
    policy: Policy,
    env: Env,
    graphs: Sequence[Graph],
    rng: np.random.Generator,
    discount: float = 1.0,
    max_steps: int | None = None,
    with_critic: bool = True,
    guide: Callable[[Decisions], Actions] | None = None,
    watch: Callable[[Sequence[StepRecord]], None] | None = None,
) -> Rollout:
    """Play every episode of an environment with actions that are sampled from the policy.

    Args:
        policy: The policy that acts, and whose critic values the states.
        env: An environment that has not been stepped.
        graphs: The graph of each of its instances.
        rng: The source of the samples.
        discount: Multiplies the environment's own discount at each step.
        max_steps: Episodes that are longer are truncated here.
        with_critic: Whether to ask the policy's critic for state values.
        guide: If given, its actions are taken in place of the policy's, and count as certain.
        watch: It is shown the policy's actions before each step, and may raise an exception.

    Returns:
        The transitions, with the decisions and graphs that are needed to score them again.
    """
    runner = PolicyRunner(policy, env, graphs, learning=True, with_critic=with_critic)
    # `stream_episode` [streams] is the episode of each reward stream.
    rewards = _RewardAccumulator(env.stream_episode)
    greedy = np.zeros(len(env.lengths), bool)
    records: list[StepRecord] = []
    record_rows: list[np.ndarray] = []
    record_steps: list[int] = []
    decision_count = step = 0
    while step != max_steps and (pending := env.observe()):
        # A record has one role's `decisions`, and for each its `actions`, their `log_prob`, the critic's
        # `value`, and the index of the `snapshot` that it saw.
        new_records = runner.act(pending, greedy, rng)
        if watch:
            watch(new_records)
        if guide:
            new_records = [
                record._replace(actions=guide(decisions), log_prob=np.zeros_like(record.log_prob))
                for record, decisions in zip(new_records, pending, strict=True)
            ]
        for record in new_records:
            rows = np.arange(decision_count, decision_count + len(record.log_prob))
            rewards.begin_transitions(record.decisions.stream, rows)
            decision_count += len(rows)
            records.append(record)
            record_rows.append(rows)
            record_steps.append(step)
        outcome = env.step([record.actions for record in new_records])
        # The step's `reward` is [streams]. Its `discount` is [episodes], and 0 where an episode ends.
        rewards.add_step(outcome.reward, outcome.discount * discount)
        step += 1

    no_values = np.zeros(decision_count, np.float32)
    transitions = Transitions(
        np.concatenate([record.decisions.episode for record in records]),
        np.repeat(record_steps, [len(rows) for rows in record_rows]),
        np.concatenate([record.value for record in records]) if with_critic else no_values,
        *rewards.finish(),
    )
    roles = np.array([record.decisions.role for record in records])
    indices_by_role = [np.flatnonzero(roles == role) for role in np.unique(roles)]
    return Rollout(
        transitions,
        [_concatenate_records([records[index] for index in indices]) for indices in indices_by_role],
        [np.concatenate([record_rows[index] for index in indices]) for indices in indices_by_role],
        runner.snapshots,
        np.bincount(transitions.episode, transitions.reward, len(env.lengths)).reshape(len(graphs), -1),
        env.stream_episode,
    )


class _RewardAccumulator:
    """Credits each step's rewards to the latest decision of each reward stream."""

    def __init__(self, stream_episode: np.ndarray) -> None:
        self._stream_episode = stream_episode
        # The open transition of each stream: its decision's row, and its reward and discount so far.
        self._row = np.full(len(stream_episode), _NO_DECISION)
        self._reward = np.zeros(len(stream_episode))
        self._discount = np.ones(len(stream_episode))
        # Batches of closed transitions, each as (rows, rewards, discounts, successors).
        self._closed: list[tuple[np.ndarray, ...]] = []

    def begin_transitions(self, streams: np.ndarray, rows: np.ndarray) -> None:
        """Close the open transitions of these streams, whose next decisions have the given rows."""
        self._closed.append((self._row[streams], self._reward[streams], self._discount[streams], rows))
        self._row[streams] = rows
        self._reward[streams] = 0.0
        self._discount[streams] = 1.0

    def add_step(self, stream_rewards: np.ndarray, episode_discounts: np.ndarray) -> None:
        self._reward += self._discount * stream_rewards
        self._discount *= episode_discounts[self._stream_episode]

    def finish(self) -> tuple[np.ndarray, np.ndarray, np.ndarray]:
        """Return the reward, the discount and the successor of every decision, in the order of their rows."""
        stream_count = len(self._stream_episode)
        self.begin_transitions(np.arange(stream_count), np.full(stream_count, _NO_DECISION))
        rows, reward, discount, successor = map(np.concatenate, zip(*self._closed, strict=True))
        # What came before a stream's first decision sorts to the front, and is dropped.
        order = np.argsort(rows)[(rows == _NO_DECISION).sum() :]
        return reward[order], discount[order], successor[order]


def _concatenate_records(records: Sequence[StepRecord]) -> StepRecord:
    return StepRecord(
        decisions=concatenate_decisions([record.decisions for record in records]),
        snapshot=np.concatenate([record.snapshot for record in records]),
        actions=Actions(
            choice=np.concatenate([record.actions.choice for record in records]),
            value=np.concatenate([record.actions.value for record in records]),
        ),
        log_prob=np.concatenate([record.log_prob for record in records]),
        value=np.concatenate([record.value for record in records]),
    )
