"""The vectorised environment of workflow scheduling, which places one task of every episode at each step.

An `Episode` holds the arrays of one episode. `Packed` hands many to a kernel, which takes one of its `Rows`
with `item_at`. `arrays_of` gives the instance as flat arrays. `policy_objective_of` is the objective, or the
makespan alone if HEFT misses the deadline.

`step_episode` applies a choice, lists the next candidates and returns the reward. With NO_CHOICE it only
lists them. `episode.progress[0].candidate_count` is their number, which is 0 once the episode has ended.
A `Timing` has each task's `vm` (-1 until it is placed), start and end, and `to_schedule` adds their names.
`remove_needless_waits` lets the tasks of a complete one end sooner where that costs nothing.
"""

from collections.abc import Sequence
from typing import Literal, NamedTuple

import numpy as np
from pydantic import Field

from graphsched.core.compiled import kernel
from graphsched.core.compiled.packed import Packed, Rows, item_at
from graphsched.core.env import Actions, Decisions, Outcome
from graphsched.core.settings import Settings
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.arrays import arrays_of
from graphsched.problems.workflow.mdp.conversion import task_carbon_g, to_schedule
from graphsched.problems.workflow.mdp.decision_features import (
    CONTEXT_FEATURE_COUNT,
    CRITIC_FEATURE_COUNT,
    LIVE_NODE_FEATURES,
    write_decision_features,
    write_live_node_features,
)
from graphsched.problems.workflow.mdp.episode import Episode, new_episodes, write_episode
from graphsched.problems.workflow.mdp.features import CANDIDATE_FEATURE_COUNT
from graphsched.problems.workflow.mdp.objective import (
    objective_of,
    objective_value,
    policy_objective_of,
)
from graphsched.problems.workflow.mdp.state import Timing, makespan_and_footprint
from graphsched.problems.workflow.mdp.transitions import NO_CHOICE, step_episode
from graphsched.problems.workflow.mdp.waiting.removal import remove_needless_waits
from graphsched.problems.workflow.solution import Schedule


class EnvSettings(Settings):
    """The `[env]` table of a workflow recipe."""

    reward: Literal["exact", "relative"] = "exact"
    """Exact rewards sum to minus the objective. The relative reward is the reference one, for ablations."""
    urgent_tasks: int = Field(default=2, ge=1, le=32)
    """How many of the ready tasks, those of highest HEFT rank, are candidates."""


class _StepArrays(NamedTuple):
    """The rewards of a step, and the next decisions of the D episodes that go on, with C candidates."""

    reward: np.ndarray
    """[all episodes]"""
    running: np.ndarray
    """int64 [D]: the episodes that go on."""
    context: np.ndarray
    """float32 [D, CONTEXT_FEATURE_COUNT]"""
    critic_features: np.ndarray
    """float32 [D, CRITIC_FEATURE_COUNT]"""
    offsets: np.ndarray
    """int64 [D + 1]: each decision's candidates."""
    nodes: np.ndarray
    """int64 [C, 2]: each candidate's task and VM."""
    features: np.ndarray
    """float32 [C, CANDIDATE_FEATURE_COUNT]"""


@kernel
def _step_and_observe(
    episodes: Rows,
    running: np.ndarray,
    choice: np.ndarray,
    relative_reward: bool,
    capacity: int,
) -> _StepArrays:
    """Apply one `choice` to each episode in `running`, and gather the decisions that follow.

    Together they have at most `capacity` candidates.
    """
    reward = np.zeros(len(episodes.words))
    still_running = np.empty(len(running), np.int64)
    context = np.empty((len(running), CONTEXT_FEATURE_COUNT), np.float32)
    critic_features = np.empty((len(running), CRITIC_FEATURE_COUNT), np.float32)
    offsets = np.zeros(len(running) + 1, np.int64)
    nodes = np.empty((capacity, 2), np.int64)
    features = np.empty((capacity, CANDIDATE_FEATURE_COUNT), np.float32)
    decisions = 0
    for position, episode_index in enumerate(running):
        episode = item_at(episodes, episode_index)
        reward[episode_index] = step_episode(episode, choice[position], relative_reward)
        first_row, candidate_count = offsets[decisions], episode.progress[0].candidate_count
        if candidate_count:
            write_decision_features(episode, context[decisions], critic_features[decisions])
            # `episode.candidates` has a record for each candidate, and `episode.features` a row.
            for index in range(candidate_count):
                row = first_row + index
                nodes[row, 0], nodes[row, 1] = episode.candidates[index].task, episode.candidates[index].vm
                for column in range(CANDIDATE_FEATURE_COUNT):
                    features[row, column] = episode.features[index, column]
            still_running[decisions] = episode_index
            offsets[decisions + 1] = first_row + candidate_count
            decisions += 1
    return _StepArrays(
        reward=reward,
        running=still_running[:decisions],
        context=context[:decisions],
        critic_features=critic_features[:decisions],
        offsets=offsets[: decisions + 1],
        nodes=nodes[: offsets[decisions]],
        features=features[: offsets[decisions]],
    )


@kernel
def _write_live_nodes(episode: Episode, task_rows: np.ndarray, vm_rows: np.ndarray) -> None:
    write_live_node_features(episode, task_rows, vm_rows)


class VectorEnv:
    """Many workflow episodes, stepped together. It implements `core.env.Env`.

    Observation: one decision for each running episode. Its candidates are the few ready tasks of highest
        HEFT rank, each on every VM that fits it. Under a deadline they are the most urgent task on every VM,
        at up to four start times.
    Action: one candidate, which is placed. If HEFT could then no longer meet the deadline or stay within the
        carbon data, the candidate is masked instead, and the episode asks again.
    Reward: `exact` sums to minus the objective. `relative` is minus the relative rise in a makespan estimate,
        minus the relative rise in carbon.
    End: when every task is placed. Under a deadline, waits that turned out to gain nothing are then removed.

    Args:
        instances: The instances to schedule.
        repeats: The number of episodes on each. Episode e plays instance e // repeats.
        settings: The reward and the number of tasks that have candidates.

    Attributes:
        most_candidates: int64 [episodes]: the most candidates that a decision can have.
        stream_episode: int64 [episodes]: each episode is one reward stream.
        lengths: int64 [episodes]: the number of tasks, which is the number of steps if none is masked.
    """

    def __init__(self, instances: Sequence[Instance], repeats: int, settings: EnvSettings) -> None:
        self._instances = [instance for instance in instances for _ in range(repeats)]
        self._relative_reward = settings.reward == "relative"
        episodes = [
            episode
            for instance in instances
            for episode in new_episodes(instance, repeats, settings.urgent_tasks, CANDIDATE_FEATURE_COUNT)
        ]
        self._episodes = Packed(episodes, write_episode)
        self.most_candidates = np.array([len(episode.candidates) for episode in episodes])
        self.stream_episode = np.arange(len(self._instances))
        self.lengths = np.array([len(instance.workflow.ids) for instance in self._instances])
        self._advance(self.stream_episode, np.full(len(self._instances), NO_CHOICE))

    def _advance(self, running: np.ndarray, choice: np.ndarray) -> np.ndarray:
        """Step the running episodes, keep their next decisions, and return the rewards."""
        capacity = self.most_candidates[running].sum()
        result = _step_and_observe(self._episodes.rows, running, choice, self._relative_reward, capacity)
        # The schema has one role, number 0. Each episode is its own reward stream, and `agent`, the acting
        # node, is unused. `state` is what only the critic sees.
        self._pending = Decisions(
            role=0,
            episode=result.running,
            stream=result.running,
            agent=np.zeros_like(result.running),
            context=result.context,
            state=result.critic_features,
            offsets=result.offsets,
            nodes=result.nodes,
            features=result.features,
        )
        if len(result.running) < len(running):
            for episode in np.setdiff1d(running, result.running).tolist():
                result.reward[episode] += self._remove_needless_waits(episode)
        return result.reward

    def _remove_needless_waits(self, episode: int) -> float:
        """Let no task of an ended episode wait without a gain, and return the exact reward for that."""
        instance = self._instances[episode]
        arrays, objective = arrays_of(instance), policy_objective_of(instance)
        if not objective.may_wait:
            return 0.0
        timing = self._timing(episode)
        before = objective_value(objective, *makespan_and_footprint(arrays, timing))
        remove_needless_waits(instance, timing)
        after = objective_value(objective, *makespan_and_footprint(arrays, timing))
        return 0.0 if self._relative_reward else before - after

    def observe(self) -> list[Decisions]:
        """Return the pending decisions, or an empty list once every episode has ended."""
        return [self._pending] if len(self._pending.episode) else []

    def step(self, actions: Sequence[Actions]) -> Outcome:
        """Apply one choice to each running episode.

        Args:
            actions: One entry, which answers the decisions of the last `observe`.

        Returns:
            Each episode's reward, and a discount of 1 for those that go on and 0 for the others.

        Raises:
            ValueError: If a choice is missing or is not the position of a candidate.
        """
        # `choice` has the position of the chosen candidate in each decision.
        choice = np.ascontiguousarray(actions[0].choice, np.int64)
        candidate_counts = np.diff(self._pending.offsets)
        if choice.shape != candidate_counts.shape or ((choice < 0) | (choice >= candidate_counts)).any():
            raise ValueError("each running episode needs the position of one of its candidates")
        reward = self._advance(self._pending.episode, choice)
        discount = np.zeros(len(self.lengths))
        discount[self._pending.episode] = 1.0
        return Outcome(reward, discount)

    def live(self, episode: int) -> dict[str, np.ndarray]:
        """Return an episode's live features, as float32 [nodes, features] for the tasks and for the VMs."""
        tasks, vms = arrays_of(self._instances[episode]).duration_s.shape
        # A value of LIVE_NODE_FEATURES stands for its number of columns here.
        task_rows = np.empty((tasks, LIVE_NODE_FEATURES["task"]), np.float32)
        vm_rows = np.empty((vms, LIVE_NODE_FEATURES["vm"]), np.float32)
        _write_live_nodes(self._episodes.items[episode], task_rows, vm_rows)
        return {"task": task_rows, "vm": vm_rows}

    def extra_observations(self, episode: int) -> dict[str, np.ndarray]:
        """Return what a Gymnasium observation also has: each task's carbon, which is 0 until it is placed."""
        return {"task_carbon_g": task_carbon_g(self._instances[episode], self._timing(episode))}

    def _timing(self, episode: int) -> Timing:
        return self._episodes.items[episode].state.timing

    def _final_timing(self, episode: int) -> Timing:
        timing = self._timing(episode)
        if (timing.vm < 0).any():
            raise ValueError(f"episode {episode} has not ended")
        return timing

    def objectives(self) -> np.ndarray:
        """Return each episode's objective.

        Raises:
            ValueError: If an episode has not ended.
        """
        values = []
        for episode, instance in enumerate(self._instances):
            makespan_s, footprint = makespan_and_footprint(arrays_of(instance), self._final_timing(episode))
            values.append(objective_value(objective_of(instance), makespan_s, footprint))
        return np.array(values)

    def solution(self, episode: int) -> Schedule:
        """Return an episode's schedule.

        Raises:
            ValueError: If the episode has not ended.
        """
        return to_schedule(self._instances[episode], self._final_timing(episode))
