"""The job shop environment, which builds a schedule by resolving one machine conflict at a time.

Observation: The operations that compete for one machine under the rule of Giffler and Thompson (1960): those
    that could start on it before the earliest end of any job's next operation. Each is a candidate
    (operation, machine). An operation without a competitor is scheduled without a decision.
Action: The candidate that runs next on that machine. It starts as early as it can.
Reward: The fall in the makespan estimate, divided by the first estimate. An episode has one reward stream,
    whose rewards add up to 1 - makespan / first estimate.
End: When every operation is scheduled.

The makespan estimate is the latest finish of any job or machine, if each job ran as if no other stood in its
way. `initial_state` makes the first estimates, and `update_estimates` renews them. `advance_to_decision`
schedules the operations without a competitor, and finds the next candidates and their `conflict_machine`.

`State` has record arrays of `episodes`, `jobs`, `operations` and so on, with the rows of all episodes end to
end. An episode's `first_job` and `first_operation` are where its rows begin, and its `candidate_count` is 0
once it has ended. `candidate_rows` gives a candidate's rows of `jobs` and `options`. `running` holds the
indices of the episodes that have not ended, and episode e plays the shop e // repeats.
"""

from collections.abc import Sequence

import numpy as np

from graphsched.core import Actions, Decisions, LiveEdges, Outcome
from graphsched.core.compiled import inline, kernel
from graphsched.problems.jobshop.instance import Shop
from graphsched.problems.jobshop.mdp.candidates import advance_to_decision, schedule_candidate
from graphsched.problems.jobshop.mdp.completion_estimates import initial_state, update_estimates
from graphsched.problems.jobshop.mdp.conflict_edges import conflict_edges
from graphsched.problems.jobshop.mdp.decision_features import (
    CONTEXT_FEATURES,
    CRITIC_FEATURE_COUNT,
    write_decision_features,
)
from graphsched.problems.jobshop.mdp.episodes import ShopEpisodes
from graphsched.problems.jobshop.mdp.features import (
    CANDIDATE_FEATURES,
    CandidateTimes,
    write_candidate_features,
)
from graphsched.problems.jobshop.mdp.graph import live_node_features
from graphsched.problems.jobshop.mdp.state import State, candidate_rows

# Kernels need the numbers of features as plain integers.
_CANDIDATE_WIDTH = int(CANDIDATE_FEATURES)
_CONTEXT_WIDTH = int(CONTEXT_FEATURES)


@inline
def _apply_choices(state: State, running: np.ndarray, choices: np.ndarray) -> None:
    """Take each running episode to its next decision. Before the first decision, `choices` is empty."""
    for decision in range(len(running)):
        episode = state.episodes[running[decision]]
        if len(choices):
            if not 0 <= choices[decision] < episode.candidate_count:
                raise ValueError("each running episode needs the position of one of its candidates")
            schedule_candidate(state, episode, choices[decision])
        advance_to_decision(state, episode)
        update_estimates(state, episode)


@inline
def _write_candidate_nodes(state: State, episode: np.record, nodes: np.ndarray) -> None:
    """Fill `nodes` [candidates, 2] with each candidate's operation and machine, counted within the shop."""
    for candidate in range(episode.candidate_count):
        job_row, _ = candidate_rows(state, episode, candidate)
        nodes[candidate, 0] = state.jobs[job_row].next_operation - episode.first_operation
        nodes[candidate, 1] = episode.conflict_machine


@kernel
def _step(state: State, running: np.ndarray, choices: np.ndarray) -> tuple[np.ndarray, tuple]:
    """Apply the choices of the `running` episodes, and observe their next decisions.

    Returns:
        The episodes that are still running, and their decisions' contexts, critic's features and offsets of
        candidates, followed by the candidates' nodes and features.
    """
    _apply_choices(state, running, choices)
    # Keep the episodes that still have candidates. A list comprehension would be slower to compile.
    still_running, count = np.empty(len(running), np.int64), 0
    for index in running:
        still_running[count] = index
        count += state.episodes[index].candidate_count > 0
    running = still_running[:count]

    offsets = np.zeros(len(running) + 1, np.int64)
    most_candidates = 0
    for decision in range(len(running)):
        candidate_count = state.episodes[running[decision]].candidate_count
        offsets[decision + 1] = offsets[decision] + candidate_count
        most_candidates = max(most_candidates, candidate_count)
    context = np.empty((len(running), _CONTEXT_WIDTH), np.float32)
    critic_features = np.empty((len(running), CRITIC_FEATURE_COUNT), np.float32)
    nodes = np.empty((offsets[-1], 2), np.int64)
    features = np.zeros((offsets[-1], _CANDIDATE_WIDTH), np.float32)
    scratch = np.empty((4, most_candidates))  # A row for each of the four arrays of `CandidateTimes`.
    times = CandidateTimes(scratch[0], scratch[1], scratch[2], scratch[3])

    for decision in range(len(running)):
        episode = state.episodes[running[decision]]
        first, end = offsets[decision], offsets[decision + 1]
        write_decision_features(state, episode, context[decision], critic_features[decision])
        write_candidate_features(state, episode, features[first:end], times)
        _write_candidate_nodes(state, episode, nodes[first:end])
    return running, (context, critic_features, offsets, nodes, features)


class VectorEnv(ShopEpisodes):
    """`repeats` episodes of each shop, stepped in lockstep. It is an environment with live edges.

    `ShopEpisodes` keeps `_state`, and gives the makespans and the schedules.
    """

    def __init__(self, shops: Sequence[Shop], repeats: int) -> None:
        super().__init__(shops, repeats, initial_state(shops, repeats))
        self._makespan_estimates = self._state.episodes["makespan_estimate"].copy()
        self._reward_scale = 1 / np.maximum(self._makespan_estimates, 1e-9)
        no_choices = np.zeros(0, np.int64)
        # `stream_episode` lists all episodes, as each is one reward stream.
        self._running, self._observation = _step(self._state, self.stream_episode, no_choices)

    def observe(self) -> list[Decisions]:
        """Return the pending decisions, one for each running episode, or nothing once all have ended."""
        running = self._running
        if not len(running):
            return []
        no_agent = np.zeros_like(running)
        # The role is the only one, 0, and each episode is its own reward stream.
        return [Decisions(0, running, running, no_agent, *self._observation)]

    def step(self, actions: Sequence[Actions]) -> Outcome:
        """Schedule each running episode's chosen candidate. A missing or invalid choice is a ValueError."""
        choices = actions[0].choice
        if len(choices) != len(self._running):
            raise ValueError("each running episode needs a choice")
        self._running, self._observation = _step(self._state, self._running, choices)
        episodes = self._state.episodes
        previous_estimates = self._makespan_estimates
        self._makespan_estimates = episodes["makespan_estimate"].copy()
        reward = (previous_estimates - self._makespan_estimates) * self._reward_scale
        return Outcome(reward, discount=(episodes["candidate_count"] > 0).astype(float))

    def live_edges(self, decisions: Decisions) -> LiveEdges:
        """Return the conflict edges into the candidates of the last `observe`."""
        return conflict_edges(self._state, decisions.episode, len(decisions.nodes))

    def live(self, episode: int) -> dict[str, np.ndarray]:
        """Return the live features of the episode's nodes, by node type."""
        return live_node_features(self._shops[episode // self._repeats], self._state, episode)
