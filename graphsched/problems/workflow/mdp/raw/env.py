"""The workflow environment with raw features, which places a task in two small decisions.

Observation: First every ready task, which is one whose parents are all placed. If there is only one, this
    decision is skipped. Then every VM that fits the chosen task, with live edges from the task's children.
Action: A task, and then its VM. The task takes the first room there that holds it, and never waits for a
    cleaner hour. A placement after which HEFT would miss the deadline, or outlast the carbon data, is
    replaced by HEFT's.
Reward: At the last step, minus the objective. Before that, 0.
End: When every task is placed.

HEFT (heterogeneous earliest finish time) is the list scheduler whose schedule scales the objective. A
`RawEpisode` has its instance's `arrays`, its partial schedule (`state`), and one record of running totals
(`progress[0]`). `Packed` hands many episodes to a kernel, which takes one of its `Rows` with `item_at`.
"""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from graphsched.core.arrays import offsets_of
from graphsched.core.compiled import kernel
from graphsched.core.compiled.packed import Packed, Rows, item_at
from graphsched.core.env import Actions, Decisions, GraphBatch, LiveEdges, Outcome
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.arrays import arrays_of
from graphsched.problems.workflow.mdp.conversion import task_carbon_g, to_schedule
from graphsched.problems.workflow.mdp.objective import objective_of, objective_value, policy_objective_of
from graphsched.problems.workflow.mdp.raw import features
from graphsched.problems.workflow.mdp.raw.episode import (
    NO_TASK,
    new_episodes,
    step_episode,
    write_episode,
)
from graphsched.problems.workflow.mdp.raw.graph import TASK_ROLE, VM_ROLE, state_graph
from graphsched.problems.workflow.mdp.state import State, makespan_and_footprint
from graphsched.problems.workflow.solution import Schedule

_CONTEXT_WIDTH = int(features.CONTEXT_FEATURES)
_TASK_WIDTH = int(features.READY_TASK_FEATURES)
_VM_WIDTH = int(features.VM_OPTION_FEATURES)
_EDGE_WIDTH = int(features.CHILD_EDGE_FEATURES)
_ENDED = -1
"""The pending role of an episode that has placed every task."""
_NO_CHOICE = -1
"""The choice of an episode that is not to be stepped."""


class _Pending(NamedTuple):
    """What each episode is waiting for. Each field is int64 [episodes]."""

    role: np.ndarray
    """TASK_ROLE, VM_ROLE or _ENDED."""
    candidate_count: np.ndarray
    child_count: np.ndarray
    """The children of the chosen task, each of which sends a live edge to every candidate."""


class _Observation(NamedTuple):
    """The D decisions of one role, with C candidates."""

    context: np.ndarray
    """[D, features]: what the candidates of each decision share."""
    nodes: np.ndarray
    """int64 [C, 1 or 2]: each candidate's task and, for a choice of VM, its VM."""
    features: np.ndarray
    """[C, features]"""
    clock: np.ndarray
    """[C]: how long after its decision's earliest it is ready, or ends on the VM, in mean task durations."""
    outcomes: np.ndarray
    """[C, 4]: for a choice of VM, the start, the end, the VM's idle time before, and the carbon rate."""


@kernel
def _step(episodes: Rows, choices: np.ndarray, pending: _Pending) -> None:
    """Apply each episode's entry of `choices`, and bring `pending` up to date."""
    for index in range(len(choices)):
        if pending.role[index] == _ENDED:
            continue
        episode = item_at(episodes, index)
        if choices[index] != _NO_CHOICE:
            step_episode(episode, choices[index])
        # `chosen_task` waits for its VM, or is NO_TASK, and `ready_count` counts the ready tasks. `children`
        # holds the outgoing edges by task: their `offsets`, and the `task` at the other end.
        progress, children = episode.progress[0], episode.arrays.children
        task = progress.chosen_task
        if task == NO_TASK:
            pending.role[index] = TASK_ROLE if progress.ready_count else _ENDED
            pending.candidate_count[index] = progress.ready_count
        else:
            pending.role[index], pending.candidate_count[index] = VM_ROLE, 0
            # `duration_s` [tasks, VMs] is infinite where the task does not fit the VM.
            for duration_s in episode.arrays.duration_s[task]:
                pending.candidate_count[index] += duration_s < np.inf
            pending.child_count[index] = children.offsets[task + 1] - children.offsets[task]


@kernel
def _observe(episodes: Rows, indices: np.ndarray, offsets: np.ndarray, role: int) -> _Observation:
    """Gather the decisions of these episodes, which all have this role."""
    count, chooses_vm = offsets[-1], role == VM_ROLE
    out = _Observation(
        context=np.empty((len(indices), _CONTEXT_WIDTH), np.float32),
        nodes=np.empty((count, 2 if chooses_vm else 1), np.int64),
        features=np.empty((count, _VM_WIDTH if chooses_vm else _TASK_WIDTH), np.float32),
        clock=np.empty(count, np.float32),
        outcomes=np.empty((count if chooses_vm else 0, 4)),
    )
    for decision, index in enumerate(indices):
        episode, rows = item_at(episodes, index), slice(offsets[decision], offsets[decision + 1])
        features.write_context(episode, out.context[decision])
        if chooses_vm:
            features.write_outcomes(episode, out.nodes[rows], out.outcomes[rows])
            features.write_vm_options(episode, out.outcomes[rows], out.features[rows], out.clock[rows])
        else:
            features.write_ready_tasks(episode, out.nodes[rows], out.features[rows], out.clock[rows])
    return out


@kernel
def _child_edges(
    episodes: Rows, indices: np.ndarray, offsets: np.ndarray, seen: _Observation, edges: LiveEdges
) -> None:
    """Fill in the live edges of some choices of a VM. Only the `offsets` of `edges` are given."""
    for decision, index in enumerate(indices):
        episode = item_at(episodes, index)
        children, task = episode.arrays.children, episode.progress[0].chosen_task
        first_edge, end_edge = children.offsets[task], children.offsets[task + 1]
        for candidate in range(offsets[decision], offsets[decision + 1]):
            vm, end_s = seen.nodes[candidate, 1], seen.outcomes[candidate, features.END_S]
            for edge in range(first_edge, end_edge):
                row = edges.offsets[candidate] + edge - first_edge
                # The edge comes from the child, and the weights of a candidate's messages add up to 1.
                edges.source[row], edges.weight[row] = children.task[edge], 1 / (end_edge - first_edge)
                features.write_child_edge(episode, edge, vm, end_s, edges.features[row])


class VectorEnv:
    """`repeats` episodes of each instance, stepped together.

    It is a `GraphEnv`, which gives each state's whole graph, and a `RelationalEnv`, which gives live edges.
    """

    def __init__(self, instances: Sequence[Instance], repeats: int) -> None:
        self._instances = [instance for instance in instances for _ in range(repeats)]
        episodes = (episode for instance in instances for episode in new_episodes(instance, repeats))
        self._episodes = Packed(episodes, write_episode)
        # Each episode is one reward stream, and takes up to two steps for each task. `ids` names the tasks.
        self.stream_episode = np.arange(len(self._instances))
        self.lengths = np.array([2 * len(instance.workflow.ids) for instance in self._instances])
        self._pending = _Pending(*np.zeros((3, len(self._instances)), np.int64))
        self._objectives = np.full(len(self._instances), np.nan)
        self._advance(np.full(len(self._instances), _NO_CHOICE))

    def _advance(self, choices: np.ndarray) -> None:
        """Step the episodes, and keep their next decisions."""
        _step(self._episodes.rows, choices, self._pending)
        self._decisions = []
        for role in (TASK_ROLE, VM_ROLE):
            if len(indices := np.flatnonzero(self._pending.role == role)):
                offsets = offsets_of(self._pending.candidate_count[indices])
                # The choice of a VM comes last, so `live_edges` finds its outcomes here.
                self._seen = seen = _observe(self._episodes.rows, indices, offsets, role)
                no_agent, no_state = np.zeros_like(indices), np.empty((len(indices), 0), np.float32)
                rows = seen.context, no_state, offsets, seen.nodes, seen.features
                # The episodes are also the reward streams. No node acts, and the critic has no features of
                # its own.
                self._decisions.append(Decisions(role, indices, indices, no_agent, *rows, clock=seen.clock))

    def _state(self, episode: int) -> State:
        return self._episodes.items[episode].state

    def observe(self) -> list[Decisions]:
        """Return the pending choices of a task and of a VM, or an empty list once every episode has ended."""
        return self._decisions

    def step(self, actions: Sequence[Actions]) -> Outcome:
        """Apply one choice to each running episode. A missing or invalid choice is a ValueError."""
        choices = np.full(len(self.lengths), _NO_CHOICE)
        for decisions, (choice, _) in zip(self._decisions, actions, strict=True):
            counts = self._pending.candidate_count[decisions.episode]
            if choice.shape != counts.shape or ((choice < 0) | (choice >= counts)).any():
                raise ValueError("each running episode needs the position of one of its candidates")
            choices[decisions.episode] = choice
        self._advance(choices)
        has_ended, reward = self._pending.role == _ENDED, np.zeros(len(self.lengths))
        for episode in np.flatnonzero(has_ended & (choices != _NO_CHOICE)).tolist():
            instance = self._instances[episode]
            # `timing` holds each task's VM, start and end.
            totals = makespan_and_footprint(arrays_of(instance), self._state(episode).timing)
            self._objectives[episode] = objective_value(objective_of(instance), *totals)
            # The policy aims for the objective, or for the makespan alone if HEFT misses the deadline.
            reward[episode] = -objective_value(policy_objective_of(instance), *totals)
        return Outcome(reward, discount=1.0 - has_ended)

    def live_edges(self, decisions: Decisions) -> LiveEdges:
        """Return an edge from each child of the chosen task into each of its VMs."""
        offsets = offsets_of(self._pending.child_count[decisions.episode].repeat(np.diff(decisions.offsets)))
        count = offsets[-1]
        edges = LiveEdges(
            offsets,
            np.empty(count, np.int64),
            np.empty(count, np.float32),
            np.empty((count, _EDGE_WIDTH), np.float32),
        )
        _child_edges(self._episodes.rows, decisions.episode, decisions.offsets, self._seen, edges)
        return edges

    def graphs(self, episodes: np.ndarray) -> GraphBatch:
        """Return the graph of each of these episodes' unplaced tasks."""
        pairs = [state_graph(self._instances[each], self._state(each)) for each in episodes]
        graphs, tasks = zip(*pairs, strict=True)
        # The second argument gives each remaining task's index in its whole workflow.
        return GraphBatch.of(graphs, {"task": np.concatenate(tasks)})

    def live(self, episode: int) -> dict[str, np.ndarray]:
        """Return no live features, since `graphs` gives the whole state."""
        return {}

    def extra_observations(self, episode: int) -> dict[str, np.ndarray]:
        """Return what a Gymnasium observation also has: each task's carbon, which is 0 until it is placed."""
        timing = self._state(episode).timing
        return {"task_carbon_g": task_carbon_g(self._instances[episode], timing)}

    def objectives(self) -> np.ndarray:
        """Return each episode's objective, which is NaN until it has ended."""
        return self._objectives

    def solution(self, episode: int) -> Schedule:
        """Return the schedule of an episode that has ended."""
        return to_schedule(self._instances[episode], self._state(episode).timing)
