"""The edge environment as a policy sees it, for many episodes at once.

Observation: One decision of each running episode, in the role `user.wait` (when to send the next task, and
    where), `user.assign` (the task's server) or `server.start` (start a batch, or hold). An assignment or a
    start that has only one legal answer is made without a decision.
Action: A candidate. For `user.wait`, also a real value that moves the user's arrival.
Reward: `team` has one reward stream for each episode, and `reference` has one for each user and each server.
    Each is a shaped form of minus the area under the users' ages. Both are divided by L^2, where L is the
    average age in the fluid relaxation (`fluid_age`). A step that takes the time t is discounted by
    exp(-t / 2L).
End: At the scenario's horizon.

In the `State`, each row of `episodes` has a pending `role` (WAIT, ASSIGN or START, which ROLES names in this
order, or ENDED) and the `agent_row` of who decides. The `users` and `servers` of all episodes lie end to end,
from each one's `first_user` and `first_server` on. A CANDIDATE record holds a candidate's `server` row, and
the time and the booking that it would take. `with_log_space` makes room in the log of tasks.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from graphsched.core.compiled import inline, kernel, subroutine
from graphsched.core.env import Actions, Decisions, Outcome
from graphsched.core.errors import InputError
from graphsched.core.settings import Settings
from graphsched.problems.edge.instance import Scenario
from graphsched.problems.edge.mdp.candidates import CANDIDATE, max_candidates, write_candidates
from graphsched.problems.edge.mdp.features import CANDIDATE_WIDTH
from graphsched.problems.edge.mdp.reward import collect_reference_rewards
from graphsched.problems.edge.mdp.shared_features import (
    CONTEXT_WIDTH,
    CRITIC_WIDTH,
    LIVE_NODE_WIDTHS,
    write_context,
    write_critic_features,
    write_node_features,
)
from graphsched.problems.edge.mdp.state import (
    ENDED,
    ROLES,
    START,
    WAIT,
    State,
    average_ages,
    empty_state,
    trace_of,
    with_log_space,
)
from graphsched.problems.edge.mdp.stepping import ALL_VALID, apply_actions, write_team_rewards
from graphsched.problems.edge.mdp.transitions import begin_episodes
from graphsched.problems.edge.solution import Trace


class EnvSettings(Settings):
    """The keys of a recipe's `[env]` table."""

    announce: bool = True
    """Users say where and when they will arrive. Without it, actors see only local observations."""
    reward: Literal["team", "reference"] = "team"
    """One reward that all agents share, or the reference formulation's own for each user and server."""
    fixed_lambda: float | None = Field(default=None, ge=0)
    """What the reference reward pays for each unit of time between a user's tasks.

    None stands for the average age so far.
    """


class Observation(NamedTuple):
    """The D pending decisions, sorted by role, and their C candidates.

    Arrays of candidates may have spare rows at their end.
    """

    role_offsets: np.ndarray
    """int64 [roles + 1]: where each role's decisions begin."""
    episode: np.ndarray
    """int64 [D]: each decision's episode."""
    stream: np.ndarray
    """int64 [D]: its reward stream."""
    agent: np.ndarray
    """int64 [D]: the deciding user or server, counted within its scenario."""
    critic_features: np.ndarray
    """float32 [D, Schema.state]: the global features that only the critic sees."""
    candidates: np.ndarray
    """CANDIDATE [C]: what each candidate does."""
    context: np.ndarray
    """float32 [D, context features]: what a decision's candidates share."""
    offsets: np.ndarray
    """int64 [D + 1]: where each decision's candidates begin."""
    nodes: np.ndarray
    """int64 [C, 1]: each candidate's server, counted within its scenario."""
    features: np.ndarray
    """float32 [C, candidate features]: each candidate's own features."""


def initial_state(
    scenarios: Sequence[Scenario], repeats: int, rng: np.random.Generator, settings: EnvSettings
) -> State:
    """Return `repeats` episodes of each scenario, each at its first decision."""
    state = empty_state(scenarios, repeats, rng)
    # The episodes keep these two settings. Their `fixed_lambda` is NaN if none is given.
    state.episodes["announces"] = settings.announce
    if settings.fixed_lambda is not None:
        state.episodes["fixed_lambda"] = settings.fixed_lambda
    begin_episodes(state)
    return state


@inline
def _agent_node(episode: np.record) -> int:
    """Return the deciding user or server, counted within its scenario."""
    return episode.agent_row - (episode.first_server if episode.role == START else episode.first_user)


@inline
def _agent_stream(state: State, episode: np.record) -> int:
    """Return the deciding agent's own reward stream. The streams of all users come before the servers'."""
    return episode.agent_row + (len(state.users) if episode.role == START else 0)


@kernel
def list_decisions(state: State, is_team: bool) -> tuple[np.ndarray, ...]:
    """Return the first four fields of an `Observation`, which do not depend on the tier of features."""
    return _decisions_by_role(state, is_team)


@subroutine
def _decisions_by_role(state: State, is_team: bool) -> tuple[np.ndarray, ...]:
    decision_count = 0
    for episode in state.episodes:
        decision_count += episode.role != ENDED
    role_offsets = np.zeros(len(ROLES) + 1, np.int64)
    episodes = np.empty(decision_count, np.int64)
    streams = np.empty(decision_count, np.int64)
    agents = np.empty(decision_count, np.int64)

    decision = 0
    for role in range(WAIT, START + 1):
        for episode in state.episodes:
            if episode.role != role:
                continue
            # An episode's `index` is its own row of `state.episodes`.
            episodes[decision] = episode.index
            streams[decision] = episode.index if is_team else _agent_stream(state, episode)
            agents[decision] = _agent_node(episode)
            decision += 1
        role_offsets[role - WAIT + 1] = decision
    return role_offsets, episodes, streams, agents


@kernel
def _critic_features(state: State) -> np.ndarray:
    """Return float32 [episodes, CRITIC_WIDTH]. The row of an episode that has ended is 0."""
    rows = np.zeros((len(state.episodes), CRITIC_WIDTH), np.float32)
    for episode in state.episodes:
        if episode.role != ENDED:
            write_critic_features(state, episode, rows[episode.index])
    return rows


@subroutine
def empty_candidates(
    state: State, episodes: np.ndarray, context_width: int, candidate_width: int
) -> tuple[np.ndarray, ...]:
    """Return the last five fields of an `Observation` of these episodes, with room for every candidate."""
    capacity = 0
    for index in episodes:
        capacity += max_candidates(state, state.episodes[index])
    return (
        np.empty(capacity, CANDIDATE),
        np.empty((len(episodes), context_width), np.float32),
        np.zeros(len(episodes) + 1, np.int64),
        np.empty((capacity, 1), np.int64),
        np.empty((capacity, candidate_width), np.float32),
    )


@kernel
def _observe(state: State, is_team: bool) -> tuple[np.ndarray, ...]:
    """Return the fields of an `Observation`, as a plain tuple, which Numba hands to Python faster.

    The critic's features are left at 0.
    """
    role_offsets, episodes, streams, agents = _decisions_by_role(state, is_team)
    critic = np.zeros((len(episodes), CRITIC_WIDTH), np.float32)
    candidates, context, offsets, nodes, features = empty_candidates(
        state, episodes, CONTEXT_WIDTH, CANDIDATE_WIDTH
    )
    for decision in range(len(episodes)):
        episode, first = state.episodes[episodes[decision]], offsets[decision]
        write_context(state, episode, context[decision])
        # `write_candidates` fills the records and the features, and returns how many there are.
        offsets[decision + 1] = first + write_candidates(state, episode, candidates[first:], features[first:])
        for candidate in range(first, offsets[decision + 1]):
            nodes[candidate, 0] = candidates[candidate].server - episode.first_server
    return role_offsets, episodes, streams, agents, critic, candidates, context, offsets, nodes, features


@kernel
def _write_live_features(
    state: State, episode_index: int, user_features: np.ndarray, server_features: np.ndarray
) -> None:
    write_node_features(state, state.episodes[episode_index], user_features, server_features)


def _split_by_role(observation: Observation) -> list[Decisions]:
    pending = []
    role_offsets, offsets = observation.role_offsets.tolist(), observation.offsets
    for role in range(len(ROLES)):
        first, end = role_offsets[role], role_offsets[role + 1]
        if first < end:
            decisions, candidates = slice(first, end), slice(offsets[first], offsets[end])
            pending.append(
                Decisions(
                    role=role,
                    episode=observation.episode[decisions],
                    stream=observation.stream[decisions],
                    agent=observation.agent[decisions],
                    context=observation.context[decisions],
                    state=observation.critic_features[decisions],
                    offsets=offsets[first : end + 1] - candidates.start,
                    nodes=observation.nodes[candidates],
                    features=observation.features[candidates],
                )
            )
    return pending


class VectorEnv:
    """Episodes of the edge problem that are stepped together, under the protocol `core.Env`.

    Args:
        scenarios: The instances.
        repeats: The number of episodes of each.
        rng: The source of the first decisions' times and of the service noise.
        settings: Whether users announce their tasks, and which reward is given.
        for_learning: If False, the team reward and the critic's features are 0. Both need a pass over all
            users and servers at every step.
    """

    _forecasts_bookings = True
    """Whether a forecast chooses the booking of a task that has only one server to go to."""

    def __init__(
        self,
        scenarios: Sequence[Scenario],
        repeats: int,
        rng: np.random.Generator,
        settings: EnvSettings,
        for_learning: bool = True,
    ) -> None:
        self._scenarios = [scenario for scenario in scenarios for _ in range(repeats)]
        self._for_learning = for_learning
        self._is_team = settings.reward == "team"
        self._state = initial_state(scenarios, repeats, rng, settings)
        episodes = self._state.episodes
        # `stream_episode` is the episode that each reward stream belongs to.
        if self._is_team:
            self.stream_episode = np.arange(len(episodes))
        else:
            self.stream_episode = np.concatenate(
                [np.repeat(episodes["index"], episodes[count]) for count in ("user_count", "server_count")]
            )
        # A user sends about one task for each fluid age that passes, and takes two decisions for it.
        tasks_per_user = 1 + episodes["horizon"] / episodes["fluid_age"]
        self.lengths = (2 * episodes["user_count"] * tasks_per_user).astype(np.int64)
        self._update_observation()

    def _observation_fields(self) -> tuple[np.ndarray, ...]:
        return _observe(self._state, self._is_team)

    def _critic_features(self) -> np.ndarray:
        return _critic_features(self._state)

    def _update_observation(self) -> None:
        # The critic has a kernel of its own, which a solve need not compile. It comes first, since listing a
        # user's assignments withdraws its announcement.
        critic_features = self._critic_features() if self._for_learning else None
        self._observation = Observation(*self._observation_fields())
        if critic_features is not None:
            self._observation.critic_features[:] = critic_features[self._observation.episode]
        self._pending = _split_by_role(self._observation)

    def show(self, state: State) -> np.ndarray:
        """Observe another state of the same episodes from now on, and return its CANDIDATE records."""
        self._state = state
        self._update_observation()
        return self._observation.candidates

    def wait_values(self, values: np.ndarray) -> np.ndarray:
        """Return the v of each wait's CANDIDATE record, given the policy's continuous actions."""
        return values

    def observe(self) -> list[Decisions]:
        """Return the pending decisions of each role that has any, or nothing once all episodes have ended."""
        return self._pending

    def step(self, actions: Sequence[Actions]) -> Outcome:
        """Apply one `Actions` for each entry of `observe`, and run every episode to its next decision.

        Raises:
            InputError: If the value of a chosen wait is NaN.
            ValueError: If the actions do not fit the decisions.
        """
        observation, first_role = self._observation, self._pending[0]
        offsets = observation.offsets
        # `choice` has a candidate's position for each decision, and `value` a number for each candidate.
        choices = np.concatenate([each.choice for each in actions], dtype=np.int64)
        wait_count = len(first_role.nodes) if ROLES[first_role.role] == "user.wait" else 0
        wait_values = np.ascontiguousarray(self.wait_values(actions[0].value[:wait_count]), np.float32)
        if choices.shape != observation.episode.shape or len(wait_values) != wait_count:
            raise ValueError("each decision needs a choice, and each candidate of a wait a value")
        self._state = state = with_log_space(self._state)
        discounts, invalid = apply_actions(
            state,
            observation.episode,
            observation.candidates,
            offsets,
            choices,
            wait_values,
            self._for_learning,
            self._forecasts_bookings,
        )
        if invalid != ALL_VALID:
            if 0 <= choices[invalid] < offsets[invalid + 1] - offsets[invalid]:
                raise InputError(f"the wait of user {first_role.agent[invalid]} is NaN")
            raise ValueError("each running episode needs the position of one of its candidates")
        if self._is_team:
            rewards = np.zeros(len(discounts))
            if self._for_learning:
                write_team_rewards(state, observation.episode, rewards)
        else:
            rewards = collect_reference_rewards(state) / state.episodes["fluid_age"][self.stream_episode] ** 2
        self._update_observation()
        return Outcome(rewards, discounts)

    def live(self, episode: int) -> dict[str, np.ndarray]:
        """Return the live features of an episode's nodes.

        Without announcements they are 0, since message passing would show each actor everyone's state.
        """
        row = self._state.episodes[episode]
        users = np.zeros((row["user_count"], LIVE_NODE_WIDTHS["user"]), np.float32)
        servers = np.zeros((row["server_count"], LIVE_NODE_WIDTHS["server"]), np.float32)
        if row["announces"]:
            _write_live_features(self._state, episode, users, servers)
        return {"user": users, "server": servers}

    def objectives(self) -> np.ndarray:
        """Return each episode's average age, once all have ended."""
        return average_ages(self._state)

    def solution(self, episode: int) -> Trace:
        """Return the trace of an episode."""
        return trace_of(self._state, episode, self._scenarios[episode])
