"""The raw graph of a partial schedule: its unscheduled operations, its unfinished jobs, and all machines.

Edges join an operation to the next one of its job, to its job, and to each machine that can run it. Such a
pair of an operation and a machine is an option. Scheduled operations leave the graph, and live on only as the
times at which their job and their machine are free.

Times are scaled so that the mean of the operations' shortest times is 1, and count from `episode.now`, the
earliest time at which any operation could start. LIMIT is the bound of a squashed time.

A `State` has record arrays of `episodes`, `jobs`, `machines`, `operations` and `options`, each for all shops
end to end. A field `first_x` is where a record's rows of such a table begin, and `x_count` or `end_x` says
where they stop. A job's unscheduled operations begin at its `next_operation`. An option has a `machine`,
counted within its shop, and a scaled `duration`. A time whose name ends in `_time` is in the shop's own unit,
and `episode.time_scale` scales it.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core import Dag, Edges, EdgeType, Features, Graph, GraphBatch, Relation, Role, Schema
from graphsched.core.compiled import hot, inline, kernel
from graphsched.core.numeric import squash, write_features
from graphsched.problems.jobshop.instance import Shop
from graphsched.problems.jobshop.mdp.raw.features import (
    CANDIDATE_FEATURES,
    CONTEXT_FEATURES,
    LIMIT,
    LIVE_EDGE_FEATURES,
    shortest_duration,
    start_from_now,
)
from graphsched.problems.jobshop.mdp.state import State, candidate_rows, empty_state


class _OperationFeatures(NamedTuple):
    duration: float
    """Its shortest processing time on any machine."""
    is_next: float
    """1 if it is the next operation of its job."""
    job_ready: float
    """If it is the next, when its job is ready for it; otherwise 0."""
    earliest_start: float
    """If it is the next, when it could start; otherwise 0."""
    is_candidate: float
    """1 if it competes in the pending decision."""


class _JobFeatures(NamedTuple):
    ready: float
    """When its last scheduled operation ends."""


class _MachineFeatures(NamedTuple):
    free: float
    """When its last scheduled operation ends."""
    is_contested: float
    """1 if the pending decision is about it."""


class _OptionFeatures(NamedTuple):
    duration: float
    """The operation's processing time on the machine."""
    extra_duration: float
    """That time minus the operation's shortest."""
    start_delay: float
    """For a job's next operation, how much later it could start on this machine than on the first; else 0."""


PRECEDES, FOLLOWS = ("operation", "precedes", "operation"), ("operation", "follows", "operation")
OF_JOB, HAS_OPERATION = ("operation", "of", "job"), ("job", "has", "operation")
RUNS_ON, RUNS = ("operation", "runs-on", "machine"), ("machine", "runs", "operation")
_OPTION_FEATURES = Features.of_fields(_OptionFeatures, "raw")

# An edge type with 0 has no features. The role's `relation` declares live edges, from the operations that
# follow a candidate in its job. `dag` names the acyclic edge type that the scan follows, and its `resources`
# lead to the machines of which an operation needs one. With `follows_state`, the graph is rebuilt at each
# refresh.
SCHEMA = Schema(
    nodes={
        "operation": Features.of_fields(_OperationFeatures, "raw"),
        "job": Features.of_fields(_JobFeatures, "raw"),
        "machine": Features.of_fields(_MachineFeatures, "raw"),
    },
    edges={
        PRECEDES: 0,
        FOLLOWS: 0,
        OF_JOB: 0,
        HAS_OPERATION: 0,
        RUNS_ON: _OPTION_FEATURES,
        RUNS: _OPTION_FEATURES,
    },
    roles=(
        Role(
            "machine.next",
            candidate=("operation", "machine"),
            features=CANDIDATE_FEATURES,
            context=CONTEXT_FEATURES,
            relation=Relation("comes-after", "operation", LIVE_EDGE_FEATURES),
        ),
    ),
    dag=Dag(PRECEDES, reverse=FOLLOWS, resources=RUNS_ON),
    follows_state=True,
)

# The kinds of row that a graph has, as the columns of `_GraphArrays.offsets`.
_OPERATIONS, _JOBS, _MACHINES, _OPTIONS = range(4)


class _GraphArrays(NamedTuple):
    """The rows of several graphs, one graph after another. Nodes are counted within their own graph."""

    offsets: np.ndarray
    """int64 [graphs + 1, 4]: where each graph's operations, jobs, machines and options begin."""
    operation_features: np.ndarray
    """float32 [operations, features]"""
    operation_ids: np.ndarray
    """int64 [operations]: its index in the whole shop."""
    operation_release: np.ndarray
    """float32 [operations]: the unsquashed `earliest_start`."""
    of_job: np.ndarray
    """int64 [2, operations]: each operation and its job."""
    precedes: np.ndarray
    """int64 [2, operations - jobs]: each operation that has a successor, and that successor."""
    job_features: np.ndarray
    """float32 [jobs, features]"""
    machine_features: np.ndarray
    """float32 [machines, features]"""
    machine_release: np.ndarray
    """float32 [machines]: the unsquashed `free`."""
    runs_on: np.ndarray
    """int64 [2, options]: the operation and the machine."""
    option_features: np.ndarray
    """float32 [options, features]"""
    option_length: np.ndarray
    """float32 [options]: the unsquashed `duration`."""


@kernel
def _count_rows(state: State, episodes: np.ndarray) -> np.ndarray:
    """Return `_GraphArrays.offsets` for these episodes."""
    offsets = np.zeros((len(episodes) + 1, 4), np.int64)
    for graph, episode_index in enumerate(episodes):
        episode, ends = state.episodes[episode_index], offsets[graph + 1]
        for column in range(len(ends)):
            ends[column] = offsets[graph, column]
        ends[_MACHINES] += episode.machine_count
        for job in state.jobs[episode.first_job : episode.first_job + episode.job_count]:
            if job.next_operation < job.end_operation:
                first, last = state.operations[job.next_operation], state.operations[job.end_operation - 1]
                ends[_OPERATIONS] += job.end_operation - job.next_operation
                ends[_JOBS] += 1
                ends[_OPTIONS] += last.end_option - first.first_option
    return offsets


@inline
def _is_candidate(state: State, episode: np.record, job_row: int) -> bool:
    found = False
    # `candidate_count` operations compete in the pending decision. `candidate_rows` gives one's job and
    # option.
    for candidate in range(episode.candidate_count):
        found |= candidate_rows(state, episode, candidate)[0] == job_row
    return found


@inline
def _earliest_start(state: State, episode: np.record, job_row: int) -> float:
    """Return when the job's next operation could start on any of its machines."""
    operation, start = state.operations[state.jobs[job_row].next_operation], np.inf
    for option_row in range(operation.first_option, operation.end_option):
        start = min(start, start_from_now(state, episode, job_row, option_row))
    return start


@inline
def _write_job(
    state: State, episode: np.record, job_row: int, out: _GraphArrays, first: np.ndarray, rows: np.ndarray
) -> None:
    """Write an unfinished job with its operations and their options.

    `first` holds the graph's first row of each kind. `rows` holds the next free ones, and is advanced.
    """
    job = state.jobs[job_row]
    # A job's `ready_time`, like a machine's `free_time`, is when its last scheduled operation ends.
    ready = squash(max(job.ready_time * episode.time_scale - episode.now, 0.0), LIMIT)
    start = _earliest_start(state, episode, job_row)
    is_candidate = 1.0 if _is_candidate(state, episode, job_row) else 0.0
    write_features(out.job_features[rows[_JOBS]], 0, _JobFeatures(ready))
    for operation_row in range(job.next_operation, job.end_operation):
        operation, row = state.operations[operation_row], rows[_OPERATIONS]
        node, shortest = row - first[_OPERATIONS], shortest_duration(state, operation)
        is_next = 1.0 if operation_row == job.next_operation else 0.0
        group = _OperationFeatures(
            duration=squash(shortest, LIMIT),
            is_next=is_next,
            job_ready=is_next * ready,
            earliest_start=is_next * squash(start, LIMIT),
            is_candidate=is_next * is_candidate,
        )
        write_features(out.operation_features[row], 0, group)
        out.operation_ids[row] = operation_row - episode.first_operation
        out.operation_release[row] = is_next * start
        out.of_job[0, row], out.of_job[1, row] = node, rows[_JOBS] - first[_JOBS]
        if operation_row + 1 < job.end_operation:
            edge = row - rows[_JOBS]  # Every earlier job has one edge fewer than it has operations.
            out.precedes[0, edge], out.precedes[1, edge] = node, node + 1
        for option_row in range(operation.first_option, operation.end_option):
            option, edge = state.options[option_row], rows[_OPTIONS]
            start_delay = start_from_now(state, episode, job_row, option_row) - start if is_next else 0.0
            option_group = _OptionFeatures(
                duration=squash(option.duration, LIMIT),
                # The factor 2 spreads out these small differences.
                extra_duration=squash(2 * (option.duration - shortest), LIMIT),
                start_delay=squash(start_delay, LIMIT),
            )
            write_features(out.option_features[edge], 0, option_group)
            out.runs_on[0, edge], out.runs_on[1, edge] = node, option.machine
            out.option_length[edge] = option.duration
            rows[_OPTIONS] += 1
        rows[_OPERATIONS] += 1
    rows[_JOBS] += 1


@hot
def _write_machines(state: State, episode: np.record, out: _GraphArrays, first_row: int) -> None:
    for machine in range(episode.machine_count):
        free_time = state.machines[episode.first_machine + machine].free_time
        free = out.machine_release[first_row + machine] = max(
            free_time * episode.time_scale - episode.now, 0.0
        )
        # `conflict_machine` is the one that the candidates compete for.
        is_contested = 1.0 if episode.candidate_count and machine == episode.conflict_machine else 0.0
        group = _MachineFeatures(free=squash(free, LIMIT), is_contested=is_contested)
        write_features(out.machine_features[first_row + machine], 0, group)


@kernel
def _write_graphs(state: State, episodes: np.ndarray, out: _GraphArrays) -> None:
    for graph, episode_index in enumerate(episodes):
        episode, first = state.episodes[episode_index], out.offsets[graph]
        _write_machines(state, episode, out, first[_MACHINES])
        rows = first.copy()
        for job_row in range(episode.first_job, episode.first_job + episode.job_count):
            if state.jobs[job_row].next_operation < state.jobs[job_row].end_operation:
                _write_job(state, episode, job_row, out, first, rows)


def _graph_arrays(state: State, episodes: np.ndarray) -> _GraphArrays:
    offsets = _count_rows(state, episodes)
    operations, jobs, machines, options = offsets[-1]
    arrays = _GraphArrays(
        offsets=offsets,
        operation_features=np.empty((operations, SCHEMA.nodes["operation"]), np.float32),
        operation_ids=np.empty(operations, np.int64),
        operation_release=np.empty(operations, np.float32),
        of_job=np.empty((2, operations), np.int64),
        precedes=np.empty((2, operations - jobs), np.int64),
        job_features=np.empty((jobs, SCHEMA.nodes["job"]), np.float32),
        machine_features=np.empty((machines, SCHEMA.nodes["machine"]), np.float32),
        machine_release=np.empty(machines, np.float32),
        runs_on=np.empty((2, options), np.int64),
        option_features=np.empty((options, _OPTION_FEATURES), np.float32),
        option_length=np.empty(options, np.float32),
    )
    _write_graphs(state, episodes, arrays)
    return arrays


def state_graphs(state: State, episodes: np.ndarray) -> GraphBatch:
    """Return the current graph of each of these episodes."""
    arrays = _graph_arrays(state, episodes)
    operations, jobs, machines, options = arrays.offsets.T.copy()
    offsets: dict[str | EdgeType, np.ndarray] = {"operation": operations, "job": jobs, "machine": machines}
    edges = {}
    for edge_type, reverse_type, pairs, edge_offsets in (
        (PRECEDES, FOLLOWS, arrays.precedes, operations - jobs),
        (OF_JOB, HAS_OPERATION, arrays.of_job, operations),
        (RUNS_ON, RUNS, arrays.runs_on, options),
    ):
        features = (
            arrays.option_features if edge_type == RUNS_ON else np.empty((pairs.shape[1], 0), np.float32)
        )
        edges[edge_type] = Edges(pairs, features)
        edges[reverse_type] = edges[edge_type].reversed()
        offsets[edge_type] = offsets[reverse_type] = edge_offsets

    # With operations of length 1, the remaining work would keep every machine busy for this long.
    horizon = (np.diff(operations) / np.diff(machines)).astype(np.float32).repeat(np.diff(operations))
    # The third argument is what the scan reads: a `release` is the time before which nothing starts, a
    # `length` is a processing time, and the `horizon` is what it compares the longest path with.
    stacked = Graph(
        {
            "operation": arrays.operation_features,
            "job": arrays.job_features,
            "machine": arrays.machine_features,
        },
        edges,
        {
            "operation": {"release": arrays.operation_release, "horizon": horizon},
            "machine": {"release": arrays.machine_release},
            RUNS_ON: {"length": arrays.option_length},
        },
    )
    return GraphBatch(stacked, offsets, {"operation": arrays.operation_ids})


def build_graph(shop: Shop) -> Graph:
    """Return the graph of a shop in which nothing is scheduled."""
    return state_graphs(empty_state([shop], repeats=1), np.zeros(1, np.int64))[0]
