"""Cut minibatches out of a rollout, and score them again. Every learner of rollouts does it here.

A rollout keeps its decisions role by role, with the graphs (snapshots) that they were made on. A learner
says which transitions it wants, and gets just those decisions and just the graphs that they need, so that
it encodes each graph once.
"""

from collections.abc import Mapping, Sequence
from typing import NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphsched.core.env import Decisions
from graphsched.core.schema import Graph, Schema
from graphsched.nn.batch import select_graphs
from graphsched.nn.decisions import select_decisions
from graphsched.nn.distribution import log_prob_and_entropy
from graphsched.nn.policy import Policy
from graphsched.rl.rollout import Rollout
from graphsched.rl.settings import MinibatchSettings

_LEAST_KEPT_SHARE = 0.05
"""Subsampling keeps at least this share of even the most confident choices, so that no weight is above 20."""


class RoleBatch(NamedTuple):
    """The D decisions of one role in a minibatch, with the actions that were taken."""

    decisions: Decisions
    rows: np.ndarray
    """int64 [D]: their rows in the rollout's transitions."""
    graph_index: np.ndarray
    """int64 [D]: each decision's position in `Minibatch.graphs`."""
    chosen: np.ndarray
    """int64 [D]: each decision's chosen candidate, as an index into all C."""
    continuous_actions: np.ndarray
    """float32 [C]: the real number given to each candidate. It is empty if the role only chooses."""
    log_prob: np.ndarray
    """float32 [D]: the log-probability that each action had when it was taken."""


class Minibatch(NamedTuple):
    """Some transitions of a rollout, ready to be scored again."""

    graphs: Sequence[Graph]
    """The snapshots that its decisions were made on, each once."""
    role_batches: list[RoleBatch]
    """One for each role that has decisions in it."""


class ScoredActions(NamedTuple):
    """B stored decisions under the current weights. The tensors carry gradients."""

    rows: np.ndarray
    """int64 [B]: their rows in the rollout's transitions."""
    log_ratio: Tensor
    """[B]: log pi - log pi_old of the action that was taken."""
    entropy: Tensor
    """[B]: the entropy of each decision's distribution."""
    state_value: Tensor
    """[B]: the critic's state value. It is empty without a critic."""
    log_prob: Tensor
    """[B]: log pi of the action that was taken."""


def deal_minibatches(
    rollout: Rollout, settings: MinibatchSettings, rng: np.random.Generator
) -> list[np.ndarray]:
    """Deal the instances or the decisions at random. Return bool [transitions] for each minibatch."""
    episode, count = rollout.transitions.episode, settings.minibatches
    if settings.minibatch_by == "decision":
        minibatch_of_row = rng.permutation(len(episode)) % count
    else:
        instance_count, repeats = rollout.returns.shape
        minibatch_of_row = (rng.permutation(instance_count) % count)[episode // repeats]
        count = min(count, instance_count)
    return [minibatch_of_row == minibatch for minibatch in range(count)]


def subsample(rollout: Rollout, threshold: float, rng: np.random.Generator) -> np.ndarray:
    """Draw the transitions to learn from. Return float32 [transitions]: their weights, and 0 for the rest.

    The gradient of a choice that had the probability p is in proportion to 1 - p. So if p is above the
    threshold, the choice is kept with the probability (1 - p) / (1 - threshold), and its weight is the
    inverse of that. This is importance sampling, and every transition with an outcome has an expected weight
    of 1.
    """
    # False only for the last decision of a truncated stream, which has no return to learn from.
    has_outcome = rollout.transitions.has_outcome()
    if threshold == 1:
        return has_outcome.astype(np.float32)
    kept_share = np.ones(len(has_outcome))
    # A record holds one role's decisions and actions, and `rows` are theirs among the transitions.
    for record, rows in zip(rollout.records, rollout.record_rows, strict=True):
        if not len(record.actions.value):  # A continuous action has a density, to which this does not apply.
            kept_share[rows] = np.clip(-np.expm1(record.log_prob) / (1 - threshold), _LEAST_KEPT_SHARE, 1)
    is_kept = has_outcome & (rng.random(len(kept_share)) < kept_share)
    return (is_kept / kept_share).astype(np.float32)


def cut_minibatch(rollout: Rollout, schema: Schema, selected: np.ndarray) -> Minibatch:
    """Gather some of a rollout's decisions.

    Args:
        rollout: The rollout.
        schema: The schema of its problem.
        selected: bool [transitions]: the ones to take, of which there must be at least one.

    Returns:
        Their decisions, actions and graphs.
    """
    # A rollout has a record for each role, with its `decisions`, their `actions` and `log_prob`, and each
    # one's `snapshot`, an index into `rollout.snapshots`. `record_rows` are their rows in the transitions.
    positions_by_role = [np.flatnonzero(selected[rows]) for rows in rollout.record_rows]
    snapshots_by_role = [
        record.snapshot[positions]
        for record, positions in zip(rollout.records, positions_by_role, strict=True)
    ]
    snapshots = np.unique(np.concatenate(snapshots_by_role))

    role_batches = []
    for record, rows, positions in zip(rollout.records, rollout.record_rows, positions_by_role, strict=True):
        if not len(positions):
            continue
        decisions, candidates = select_decisions(record.decisions, positions)
        only_chooses = schema.roles[decisions.role].action == "choice"
        role_batches.append(
            RoleBatch(
                decisions=decisions,
                rows=rows[positions],
                graph_index=np.searchsorted(snapshots, record.snapshot[positions]),
                # `choice` counts from 0 within a decision, and `value` has the continuous actions.
                chosen=decisions.offsets[:-1] + record.actions.choice[positions],
                continuous_actions=record.actions.value if only_chooses else record.actions.value[candidates],
                log_prob=record.log_prob[positions],
            )
        )
    return Minibatch(select_graphs(rollout.snapshots, snapshots), role_batches)


def score_actions(
    policy: Policy, rollout: Rollout, selected: np.ndarray, with_critic: bool = True
) -> ScoredActions:
    """Score the `selected` transitions (bool, one for each) again, with gradients into the encoder."""
    minibatch = cut_minibatch(rollout, policy.schema, selected)
    encoding = policy.encode(minibatch.graphs)
    parts = []
    # One role's decisions, with the index of each one's graph and `chosen` candidate, and the `log_prob`
    # under pi_old. `segments` groups the candidates by decision.
    for batch in minibatch.role_batches:
        role = policy.schema.roles[batch.decisions.role]
        output, segments = policy.score(encoding, batch.decisions, batch.graph_index, with_critic)
        log_prob, entropy = log_prob_and_entropy(
            role, output, segments, policy.tensor(batch.chosen), policy.tensor(batch.continuous_actions)
        )
        parts.append((log_prob - policy.tensor(batch.log_prob), entropy, output.state_value, log_prob))
    rows = np.concatenate([batch.rows for batch in minibatch.role_batches])
    return ScoredActions(rows, *map(torch.cat, zip(*parts, strict=True)))


def set_learning_mode(policy: Policy) -> None:
    """Put a policy in train mode, except for its frozen parts, whose BatchNorm must keep its statistics."""
    policy.train()
    for module in policy.modules():
        if module.training and _is_frozen(module):
            module.eval()


def _is_frozen(module: torch.nn.Module) -> bool:
    first_weight = next(module.parameters(), None)
    if first_weight is None or first_weight.requires_grad:
        return False
    return not any(weight.requires_grad for weight in module.parameters())


def mean_statistics(rows: Sequence[Mapping[str, float]]) -> dict[str, float]:
    """Return the mean of each figure over the minibatches, or nothing if there were none."""
    return {name: float(np.mean([row[name] for row in rows])) for name in rows[0]} if rows else {}
