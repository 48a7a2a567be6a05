"""Beam search: extend the likeliest partial solutions under the policy, and keep the best complete one.

A *hypothesis* is a sequence of choices, and its score is the sum of their log-probabilities. Each step
extends every hypothesis of the beam by every candidate, and keeps the `width` with the highest scores.

The hypotheses are the episodes of one environment. An episode cannot be copied, so whenever one has several
children in the new beam, or none, a new environment *replays* the choices of all, without the network. An
episode of T steps therefore costs up to T * T / 2 steps of the environment, and the same choices must always
lead to the same state. After a replay the encoder runs again, whether or not a refresh is due.
"""

import contextlib
import copy
import heapq
from collections.abc import Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np

from graphsched.core.env import Actions, Decisions, Env
from graphsched.core.errors import InputError, note
from graphsched.core.stopping.budget import Budget
from graphsched.core.stopping.progress import PROGRESS
from graphsched.methods.decoding import BudgetSpentError, Decoder, require_budget, watched
from graphsched.nn.runner import PolicyRunner, play

_BRANCHING_SHARE = 0.8
"""After this share of a time limit the hypotheses are completed greedily, which needs no more replays."""
_NOT_REPEATABLE = "needs an environment in which the same choices always lead to the same state"
_NO_VALUES = np.empty(0, np.float32)


class _Hypothesis(NamedTuple):
    score: float
    earlier_choices: tuple[int, ...]
    """Those of all steps but the last."""
    last_choices: tuple[int, ...]
    """Those of the last step. There are several if the episode's agents act at once."""
    parent: int
    """The episode that has made the earlier choices."""


def beam_search(
    decoder: Decoder, width: int, temperature: float, budget: Budget, rng: np.random.Generator
) -> None:
    """Offer the decoder every solution that the beam completes.

    Args:
        decoder: Has the instance and the model, all of whose roles must only choose.
        width: The most hypotheses that are kept. With 1, the search is the greedy pass.
        temperature: Divides the logits. It must be above 0.
        budget: Its time limit, if it has one.
        rng: Every environment is given a copy of it.

    Raises:
        InputError: The environment did not repeat itself in a replay.
    """

    def new_env(episodes: int) -> Env:
        # Each gets the instance to itself, since the repeats of one instance need not begin exactly alike.
        env = decoder.problem.rehearsal(
            [decoder.instance] * episodes, 1, copy.deepcopy(rng), decoder.model.env
        )
        return watched(env, lambda: require_budget(budget))

    policy, graphs = decoder.model.policy, [decoder.graph]
    env, runner, steps = new_env(1), None, 0
    beam = {0: _Hypothesis(0.0, (), (), parent=0)}  # By episode.
    with contextlib.suppress(BudgetSpentError):
        pending = env.observe()
        while pending and budget.spent() < _BRANCHING_SHARE:
            PROGRESS.detail = f"step {steps:,} of about {decoder.steps:,}"
            runner = runner or PolicyRunner(policy, env, graphs, learning=False)
            children = _best_children(beam, pending, runner.logits(pending), width, temperature)
            if sorted(child.parent for child in children) == sorted(beam):
                beam = {child.parent: child for child in children}
            else:
                beam, env, runner = dict(enumerate(children)), new_env(len(children)), None
                pending = _replay(env, beam, steps, pending)
            _step(env, pending, {episode: iter(each.last_choices) for episode, each in beam.items()})
            pending, steps = env.observe(), steps + 1
            running = {episode for decisions in pending for episode in decisions.episode.tolist()}
            for episode in sorted(beam.keys() - running):
                del beam[episode]
                decoder.offer(env.solution(episode))
                require_budget(budget)
        if pending:
            play(policy, env, graphs, np.ones(len(env.lengths), bool), rng)
            for episode in beam:
                decoder.offer(env.solution(episode))
                require_budget(budget)
    if beam and budget.seconds_left < (1 - _BRANCHING_SHARE) * budget.seconds:
        note(f"the time limit allowed the beam to branch for {steps:,} of about {decoder.steps:,} steps")


def _best_children(
    beam: Mapping[int, _Hypothesis],
    pending: Sequence[Decisions],
    logits: Sequence[np.ndarray],
    width: int,
    temperature: float,
) -> list[_Hypothesis]:
    """Return the `width` likeliest ways to take one more step, best first. The earlier one wins a tie."""

    def best(hypotheses: Iterator[_Hypothesis]) -> list[_Hypothesis]:
        return heapq.nlargest(width, hypotheses, key=lambda hypothesis: hypothesis.score)

    children = {
        episode: [_Hypothesis(each.score, each.earlier_choices + each.last_choices, (), episode)]
        for episode, each in beam.items()
    }
    for decisions, role_logits in zip(pending, logits, strict=True):
        scaled = np.split(role_logits.astype(float) / temperature, decisions.offsets[1:-1])
        for episode, own_logits in zip(decisions.episode.tolist(), scaled, strict=True):
            log_probs = own_logits - np.logaddexp.reduce(own_logits)
            likeliest = np.argsort(-own_logits, kind="stable")[:width].tolist()
            children[episode] = best(
                each._replace(score=each.score + log_probs[choice], last_choices=(*each.last_choices, choice))
                for each in children[episode]
                for choice in likeliest
            )
    return best(child for own_children in children.values() for child in own_children)


def _step(env: Env, pending: Sequence[Decisions], choices: Mapping[int, Iterator[int]]) -> None:
    """Answer each pending decision with the next of its episode's choices."""
    actions = []
    for decisions in pending:
        choice = np.array([next(choices[episode], -1) for episode in decisions.episode.tolist()])
        if ((choice < 0) | (choice >= decisions.offsets[1:] - decisions.offsets[:-1])).any():
            raise InputError(_NOT_REPEATABLE, None, "beam")
        actions.append(Actions(choice, _NO_VALUES))
    env.step(actions)


def _replay(
    env: Env, beam: Mapping[int, _Hypothesis], steps: int, parents_pending: Sequence[Decisions]
) -> Sequence[Decisions]:
    """Bring each episode of a new environment to the state of its parent, and return the decisions there."""
    choices = {episode: iter(each.earlier_choices) for episode, each in beam.items()}
    for _ in range(steps):
        if pending := env.observe():
            _step(env, pending, choices)
    pending = env.observe()
    seen, seen_by_parents = _features_by_episode(pending), _features_by_episode(parents_pending)
    for episode, each in beam.items():
        own, parents = seen.get(episode), seen_by_parents[each.parent]
        if own is None or own.shape != parents.shape or not np.allclose(own, parents, atol=1e-5):
            raise InputError(_NOT_REPEATABLE, None, "beam")
    return pending


def _features_by_episode(pending: Sequence[Decisions]) -> dict[int, np.ndarray]:
    """Return the features of all candidates of each running episode, as one flat array."""
    features: dict[int, np.ndarray] = {}
    for decisions in pending:
        by_decision = np.split(decisions.features, decisions.offsets[1:-1])
        for episode, rows in zip(decisions.episode.tolist(), by_decision, strict=True):
            features[episode] = np.append(features.get(episode, ()), rows)
    return features
