"""The job shop environment with raw features.

Observation: The graph of the unscheduled operations, and the operations that compete for one machine under
    the rule of Giffler and Thompson, which keeps an optimal schedule within reach. Each is a candidate
    (operation, machine), and gets live edges from the next three operations of its job. An operation without
    a competitor is scheduled without a decision.
Action: The candidate that runs next on that machine. It starts as early as it can.
Reward: At the last step, minus the makespan over the mean work of a machine. Before that, 0.
End: When every operation is scheduled.

The rule finds the next operation of any job that could end first. Its competitors are those that could start
on its machine before then. In scaled time, the mean of the operations' shortest times is 1. A `State` has
record arrays of the `episodes` and of their `jobs`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphsched.core import Actions, Decisions, GraphBatch, LiveEdges, Outcome
from graphsched.core.compiled import kernel
from graphsched.problems.jobshop.instance import Shop
from graphsched.problems.jobshop.mdp.candidates import advance_to_decision, schedule_candidate
from graphsched.problems.jobshop.mdp.episodes import ShopEpisodes
from graphsched.problems.jobshop.mdp.raw.features import (
    CANDIDATE_FEATURES,
    CONTEXT_FEATURES,
    OPERATIONS_AHEAD,
    set_now,
    write_candidate_features,
    write_context,
)
from graphsched.problems.jobshop.mdp.raw.graph import state_graphs
from graphsched.problems.jobshop.mdp.state import State, candidate_rows, empty_state

_CANDIDATE_WIDTH = int(CANDIDATE_FEATURES)
_CONTEXT_WIDTH = int(CONTEXT_FEATURES)


class _Observation(NamedTuple):
    """The D pending decisions, with C candidates."""

    context: np.ndarray
    """[D, features]: what the candidates of each decision share."""
    offsets: np.ndarray
    """int64 [D + 1]: each decision's candidates."""
    nodes: np.ndarray
    """int64 [C, 2]: each candidate's operation and machine, counted within their shop."""
    features: np.ndarray
    """[C, features]"""
    clock: np.ndarray
    """[C]: how long from now each candidate would end, in scaled time."""
    operations_after: np.ndarray
    """int64 [C]: how many operations follow the candidate in its job."""


@kernel
def _advance(state: State, running: np.ndarray, choices: np.ndarray) -> None:
    """Take each running episode to its next decision. Before the first decision, `choices` is empty."""
    for decision, episode_index in enumerate(running):
        episode = state.episodes[episode_index]
        if len(choices):
            schedule_candidate(state, episode, choices[decision])
        advance_to_decision(state, episode)
        set_now(state, episode)  # Now is the earliest time at which any operation could start.


@kernel
def _observe(state: State, running: np.ndarray) -> _Observation:
    offsets = np.zeros(len(running) + 1, np.int64)
    for decision, episode_index in enumerate(running):
        # `candidate_count` is how many operations compete, and 0 once the episode has ended.
        offsets[decision + 1] = offsets[decision] + state.episodes[episode_index].candidate_count
    out = _Observation(
        context=np.empty((len(running), _CONTEXT_WIDTH), np.float32),
        offsets=offsets,
        nodes=np.empty((offsets[-1], 2), np.int64),
        features=np.empty((offsets[-1], _CANDIDATE_WIDTH), np.float32),
        clock=np.empty(offsets[-1], np.float32),
        operations_after=np.empty(offsets[-1], np.int64),
    )
    for decision, episode_index in enumerate(running):
        episode, first, end = state.episodes[episode_index], offsets[decision], offsets[decision + 1]
        write_context(state, episode, out.context[decision])
        write_candidate_features(state, episode, out.features[first:end], out.clock[first:end])
        for row in range(first, end):
            # `candidate_rows` gives the candidate's job first. The job's unscheduled operations run from
            # `next_operation` up to `end_operation`, in a numbering in which its shop's begin at
            # `first_operation`.
            job = state.jobs[candidate_rows(state, episode, row - first)[0]]
            out.nodes[row, 0] = job.next_operation - episode.first_operation
            out.nodes[row, 1] = episode.conflict_machine  # The machine that they compete for.
            out.operations_after[row] = job.end_operation - job.next_operation - 1
    return out


class VectorEnv(ShopEpisodes):
    """`repeats` episodes of each shop, stepped in lockstep.

    It is a `GraphEnv`, which gives each state's whole graph, and a `RelationalEnv`, which gives live edges.
    `ShopEpisodes` keeps `_state`, and gives the makespans (`objectives`) and the schedules.
    """

    def __init__(self, shops: Sequence[Shop], repeats: int) -> None:
        super().__init__(shops, repeats, empty_state(shops, repeats))
        episodes = self._state.episodes
        # 1 / the mean work of a machine, since `time_scale` is 1 / the mean of the operations' shortest
        # times.
        self._reward_scale = episodes["time_scale"] * episodes["machine_count"] / episodes["operation_count"]
        self._running = self.stream_episode  # The indices of all episodes, as each is one reward stream.
        self.first_equal_episode = self.stream_episode // repeats * repeats
        """int64 [episodes]: the first episode of the same shop that has made the same choices so far."""
        self._apply(np.zeros(0, np.int64))

    def _apply(self, choices: np.ndarray) -> None:
        _advance(self._state, self._running, choices)
        self._running = np.flatnonzero(self._state.episodes["candidate_count"])
        self._observation = _observe(self._state, self._running)

    def observe(self) -> list[Decisions]:
        """Return the pending decisions, one for each running episode, or nothing once all have ended."""
        running, seen = self._running, self._observation
        if not len(running):
            return []
        decisions = Decisions(
            role=0,
            episode=running,
            stream=running,
            agent=np.zeros_like(running),  # No node acts.
            context=seen.context,
            state=np.empty((len(running), 0), np.float32),  # The critic has no features of its own.
            offsets=seen.offsets,
            nodes=seen.nodes,
            features=seen.features,
            clock=seen.clock,
        )
        return [decisions]

    def step(self, actions: Sequence[Actions]) -> Outcome:
        """Schedule each running episode's chosen candidate. A missing or invalid choice is a ValueError."""
        choices, counts = np.asarray(actions[0].choice, np.int64), np.diff(self._observation.offsets)
        if choices.shape != counts.shape or ((choices < 0) | (choices >= counts)).any():
            raise ValueError("each running episode needs the position of one of its candidates")
        histories = self.first_equal_episode[self._running] * counts.max(initial=0) + choices
        _, first_rows, history_of_row = np.unique(histories, return_index=True, return_inverse=True)
        self.first_equal_episode[self._running] = self._running[first_rows[history_of_row]]
        has_ended = np.zeros(len(self.lengths), bool)
        has_ended[self._running] = True
        self._apply(choices)
        has_ended[self._running] = False
        goes_on = self._state.episodes["candidate_count"] > 0
        # Each episode's reward, and its discount, which is 0 once it has ended.
        return Outcome(-self.objectives() * self._reward_scale * has_ended, goes_on.astype(float))

    def live_edges(self, decisions: Decisions) -> LiveEdges:
        """Return an edge into each candidate of the last `observe` from each of its job's next operations."""
        exists = np.arange(OPERATIONS_AHEAD) < self._observation.operations_after[:, None]
        candidate, ahead = np.nonzero(exists)
        # An edge comes from a later operation, its message has the weight 1, and its features say, one-hot,
        # how far ahead that operation is. OPERATIONS_AHEAD is the furthest.
        return LiveEdges(
            offsets=np.append(0, exists.sum(axis=1).cumsum()),
            source=self._observation.nodes[candidate, 0] + ahead + 1,
            weight=np.ones(len(ahead), np.float32),
            features=np.eye(OPERATIONS_AHEAD, dtype=np.float32)[ahead],
        )

    def graphs(self, episodes: np.ndarray) -> GraphBatch:
        """Return the graph of each of these episodes' unscheduled operations."""
        return state_graphs(self._state, episodes)

    def live(self, episode: int) -> dict[str, np.ndarray]:
        """Return no live features, since `graphs` gives the whole state."""
        return {}
