"""The reference game of the edge problem, for many episodes at once.

Observation: The flat vector of the deciding user or server, as the context. Critics get the global state.
Action: For `user.wait`, a real number a, which stands for the wait
    (min_wait + max_wait) / 2 + tanh(a) (max_wait - min_wait) / 2. For `user.assign`, a server with room. For
    `server.start`, a start, or a hold until a task arrives or `max_hold` is over.
Reward and end: As in `VectorEnv`, with the reference reward by default. Nobody announces anything.

`set_candidate` fills a candidate's record: its `server` row, its `booking` number, and the `time`, `earliest`
and `scale` by which a wait with the value v ends at max(earliest, time + scale * sinh(v)). For a start `time`
is NaN, and for a hold it is infinite. `list_decisions` and `empty_candidates` give the two halves of an
`Observation`.
"""

from collections.abc import Sequence
from typing import Literal

import numpy as np
from pydantic import field_validator

from graphsched.core.compiled import hot, kernel
from graphsched.core.errors import InputError
from graphsched.problems.edge.instance import Scenario
from graphsched.problems.edge.mdp.candidates import set_candidate, write_plain_assignments
from graphsched.problems.edge.mdp.env import EnvSettings, VectorEnv, empty_candidates, list_decisions
from graphsched.problems.edge.mdp.reference.features import (
    CANDIDATE_WIDTH,
    CONTEXT_WIDTH,
    MAX_ARRIVALS,
    MAX_SERVERS,
    STATE_WIDTH,
    queue_length_of,
    state_size,
    write_global_state,
    write_server_vector,
    write_user_vector,
)
from graphsched.problems.edge.mdp.state import ASSIGN, ENDED, START, WAIT, State

_NONE = -1
"""The server or the booking of a candidate that has none."""
_OVERSHOOT = 1 + 1e-6
"""It lets a saturated action, which is a float32, reach the very end of the waits' range."""


class ReferenceSettings(EnvSettings):
    """The keys of a recipe's `[env]` table, with the reference formulation's defaults."""

    announce: bool = False
    """It must stay false, since the reference observations have no place for announcements."""
    reward: Literal["team", "reference"] = "reference"
    """The reference formulation's own reward for each user and server, or one that all agents share."""

    @field_validator("announce")
    @classmethod
    def _refuse_announcements(cls, value: bool) -> bool:
        if value:
            raise ValueError("the reference observations have no announcements; use expert or raw features")
        return value


@hot
def _write_candidates(state: State, episode: np.record, candidates: np.ndarray, features: np.ndarray) -> int:
    """Write the pending decision's candidates, and their features into rows of zeros. Return how many."""
    if episode.role == WAIT:
        middle, reach = (episode.min_wait + episode.max_wait) / 2, (episode.max_wait - episode.min_wait) / 2
        set_candidate(candidates[0], _NONE, _NONE, episode.now + middle, episode.now, reach * _OVERSHOOT)
        return 1
    if episode.role == ASSIGN:
        count = write_plain_assignments(state, episode, candidates)
        for index in range(count):
            server = state.servers[candidates[index].server]
            features[index, 0] = queue_length_of(episode, server)
            features[index, 1] = server.in_service == 0
        return count
    set_candidate(candidates[0], episode.agent_row, _NONE, np.nan, episode.now, 0.0)
    set_candidate(candidates[1], episode.agent_row, _NONE, np.inf, episode.now, 0.0)
    features[0, 0] = features[1, 1] = 1.0
    return 2


@kernel
def _describe(state: State, episodes: np.ndarray) -> tuple[np.ndarray, ...]:
    """Return the last six fields of an `Observation` of these episodes. The global state is left at 0."""
    candidates, context, offsets, nodes, features = empty_candidates(
        state, episodes, CONTEXT_WIDTH, CANDIDATE_WIDTH
    )
    context.fill(0.0)
    features.fill(0.0)
    global_state = np.zeros((len(episodes), STATE_WIDTH), np.float32)
    for decision in range(len(episodes)):
        episode, first = state.episodes[episodes[decision]], offsets[decision]
        if episode.role == START:
            write_server_vector(state, episode, context[decision])
        else:
            write_user_vector(state, episode, context[decision])
        offsets[decision + 1] = first + _write_candidates(
            state, episode, candidates[first:], features[first:]
        )
        for candidate in range(first, offsets[decision + 1]):
            if episode.role == WAIT:
                nodes[candidate, 0] = episode.agent_row - episode.first_user
            else:
                nodes[candidate, 0] = candidates[candidate].server - episode.first_server
    return global_state, candidates, context, offsets, nodes, features


@kernel
def _global_states(state: State) -> np.ndarray:
    """Return float32 [episodes, STATE_WIDTH]. The row of an episode that has ended is 0."""
    rows = np.zeros((len(state.episodes), STATE_WIDTH), np.float32)
    for episode in state.episodes:
        if episode.role != ENDED:
            write_global_state(state, episode, rows[episode.index])
    return rows


def _require_fit(scenario: Scenario, for_learning: bool) -> None:
    """Refuse a scenario whose vectors are longer than the network's inputs. Only learning needs the state."""
    # A server decides only while its queue is shorter than its largest batch.
    longest_queue = max(min(len(server.batch_time) - 1, len(server.reaches)) for server in scenario.servers)
    needs = [
        (len(scenario.servers), MAX_SERVERS, "servers"),
        (longest_queue, MAX_ARRIVALS, "tasks that wait for a batch to fill"),
        (state_size(scenario) if for_learning else 0, STATE_WIDTH, "values of the global state"),
    ]
    for count, limit, what in needs:
        if count > limit:
            cause = f"the reference vectors have room for {limit} {what}, but it has {count}"
            fleet = f"a scenario of {scenario.users} users and {len(scenario.servers)} servers"
            raise InputError(f"{cause}; expert and raw features fit any size", fleet)


class ReferenceVectorEnv(VectorEnv):
    """Episodes of the reference game, under the protocol `core.Env`. It has the arguments of `VectorEnv`.

    Raises:
        InputError: If a scenario is too large for the flat vectors.
    """

    _forecasts_bookings = False

    def __init__(
        self,
        scenarios: Sequence[Scenario],
        repeats: int,
        rng: np.random.Generator,
        settings: EnvSettings,
        for_learning: bool = True,
    ) -> None:
        for scenario in scenarios:
            _require_fit(scenario, for_learning)
        super().__init__(scenarios, repeats, rng, settings, for_learning)

    def _observation_fields(self) -> tuple[np.ndarray, ...]:
        role_offsets, episodes, streams, agents = list_decisions(self._state, self._is_team)
        return role_offsets, episodes, streams, agents, *_describe(self._state, episodes)

    def _critic_features(self) -> np.ndarray:
        # The global state takes the place of the other tiers' features for the critic.
        return _global_states(self._state)

    def wait_values(self, values: np.ndarray) -> np.ndarray:
        """Return the v for which a candidate's sinh(v) is tanh of the action, as in DDPG's bounded actors."""
        return np.arcsinh(np.tanh(values))

    def live(self, episode: int) -> dict[str, np.ndarray]:
        """Return no live features of nodes, since an actor sees only its own vector."""
        return {}
