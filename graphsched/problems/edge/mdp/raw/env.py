"""The edge environment as a policy with raw features sees it.

It has the dynamics, the rewards and the critic's features of `VectorEnv`. Its candidates and their features
use no forecast. Instead, each candidate gets a live edge from every user who waits in its server's line.

An observation has ten arrays, which `Observation` names. `list_decisions` gives the four that say who
decides: where each role's decisions begin, and each decision's episode, reward stream and agent. The critic's
features follow. `empty_candidates` allocates the other five: the candidates' records, the contexts, where
each decision's candidates begin, and each candidate's server and features. A record's `server` is a row of
`state.servers`, in which an episode's own begin at `first_server`.
"""

import math

import numpy as np

from graphsched.core.compiled import kernel
from graphsched.core.env import Decisions, LiveEdges
from graphsched.problems.edge.mdp.env import VectorEnv, empty_candidates, list_decisions
from graphsched.problems.edge.mdp.raw.candidates import write_candidates
from graphsched.problems.edge.mdp.raw.features import (
    CANDIDATE_WIDTH,
    CONTEXT_WIDTH,
    LINE_WIDTH,
    write_candidate_features,
    write_context,
    write_line_edges,
)
from graphsched.problems.edge.mdp.shared_features import CRITIC_WIDTH
from graphsched.problems.edge.mdp.state import State


@kernel
def _describe(state: State, episodes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the five arrays of `empty_candidates`, filled for the pending decisions of these episodes."""
    candidates, context, offsets, nodes, features = empty_candidates(
        state, episodes, CONTEXT_WIDTH, CANDIDATE_WIDTH
    )
    for decision in range(len(episodes)):
        # An episode's record says which decision is pending, and who takes it.
        episode, first = state.episodes[episodes[decision]], offsets[decision]
        end = first + write_candidates(state, episode, candidates[first:])
        write_candidate_features(state, episode, candidates[first:end], features[first:end])
        write_context(state, episode, context[decision])
        for candidate in range(first, end):
            nodes[candidate, 0] = candidates[candidate].server - episode.first_server
        offsets[decision + 1] = end
    return candidates, context, offsets, nodes, features


@kernel
def _line_edges(
    state: State, episodes: np.ndarray, offsets: np.ndarray, candidates: np.ndarray
) -> tuple[np.ndarray, ...]:
    """Return the live edges of some decisions, whose candidates `offsets` divides among them.

    The arrays are the offsets of each candidate's edges, and each edge's user, message weight and features.
    """
    capacity = 0
    for index in range(offsets[-1]):
        server = state.servers[candidates[index].server]
        # The users who wait: those in the server's line, less those in its running batch.
        capacity += server.line_length - server.in_service
    edge_offsets, sources = np.zeros(offsets[-1] + 1, np.int64), np.empty(capacity, np.int64)
    weights, features = np.empty(capacity, np.float32), np.empty((capacity, LINE_WIDTH), np.float32)
    end = 0
    for decision in range(len(episodes)):
        episode = state.episodes[episodes[decision]]
        for index in range(offsets[decision], offsets[decision + 1]):
            candidate, first = candidates[index], end
            end += write_line_edges(state, episode, candidate, sources[first:], features[first:])
            edge_offsets[index + 1] = end
            # The weight ignores the line's length, so that the sum of the messages can count its users.
            # It falls with `max_batch`, the largest batch size, since large batches make for long lines.
            weights[first:end] = 0.5 / math.sqrt(state.servers[candidate.server].max_batch)
    return edge_offsets, sources[:end], weights[:end], features[:end]


class RawVectorEnv(VectorEnv):
    """Episodes of the edge problem with raw features, under the protocol `core.RelationalEnv`."""

    _forecasts_bookings = False
    """No forecast chooses the booking of a task that has only one server to go to."""

    def _observation_fields(self) -> tuple[np.ndarray, ...]:
        # With `_is_team`, an episode's agents share one reward stream.
        decisions = list_decisions(self._state, self._is_team)
        _, episodes, *_ = decisions
        critic_features = np.zeros((len(episodes), CRITIC_WIDTH), np.float32)
        return *decisions, critic_features, *_describe(self._state, episodes)

    def live_edges(self, decisions: Decisions) -> LiveEdges:
        """Return the edges from the users in the lines, into the candidates of an entry of `observe`."""
        observation = self._observation
        # `role_offsets` says where each role's decisions begin, and `offsets` where each decision's
        # candidates do.
        first_candidate = observation.offsets[observation.role_offsets[decisions.role]]
        candidates = observation.candidates[first_candidate:]
        return LiveEdges(*_line_edges(self._state, decisions.episode, decisions.offsets, candidates))

    def live(self, episode: int) -> dict[str, np.ndarray]:
        """Return no live features of nodes, since the live edges carry all that changes."""
        return {}
