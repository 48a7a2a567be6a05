"""The moves of the job shop's tabu search, each with an estimate of the makespan that it leads to.

Only a change on a critical path can shorten a schedule. A block is a run of operations on that path that
follow each other on one machine. There are two kinds of move.

- N7 moves an operation of a block to one of its ends, or an operation at an end into the block (C. Zhang,
  P. Li, Z. Guan and Y. Rao 2007, "A tabu search algorithm with a new neighborhood structure for the job shop
  scheduling problem"). The estimates and the conditions against cycles are from E. Balas and A. Vazacopoulos
  (1998), "Guided local search with shifting bottleneck for job shop scheduling".
- A machine change inserts a critical operation at its best place on another machine (M. Mastrolilli and
  L. Gambardella 2000, "Effective neighbourhood functions for the flexible job shop problem").

An estimate is the longest path through the operations that the move rearranges, if the heads and tails of all
others stay as they are. Here an operation's `ready` is when its job's previous operation ends, and its `rest`
is the longest path that begins with its job's next operation.
"""

import numpy as np

from graphsched.core.arrays import record
from graphsched.core.compiled import inline
from graphsched.problems.jobshop.solvers.disjunctive_graph import (
    Direction,
    DisjunctiveGraph,
    larger,
    operation_at,
    signed,
)

_MOVE = record("operation option slot", "estimate")
"""A move gives an operation an option, and a slot of that option's machine."""


def room_for_moves(graph: DisjunctiveGraph) -> np.ndarray:
    """Return a record array that can hold the moves of any critical path."""
    return np.zeros(4 * graph.none + len(graph.option_time), _MOVE)


@inline
def _write(moves: np.ndarray, index: int, operation: int, option: int, slot: int, estimate: float) -> None:
    move = moves[np.uint64(index)]
    move.operation, move.option, move.slot, move.estimate = operation, option, slot, estimate


@inline
def _add_block_moves(
    graph: DisjunctiveGraph,
    near: Direction,
    far: Direction,
    step: int,
    slots: tuple[int, int],
    moves: np.ndarray,
    count: int,
) -> int:
    """Add the moves that change a block's first operation, and return the new count of moves.

    `slots` are those of that operation, and of the last one to exchange it with. With `near` forward, `far`
    backward and `step` 1, all names mean what they say. The other way round, time is mirrored, and these are
    the moves that change the block's last operation.

    Each estimate extends the one before it, so a block takes linear time. Every move is written, but one that
    might close a cycle is not counted.
    """
    time = graph.time
    first_slot, last_slot = slots
    first = operation_at(graph, first_slot)
    first_successor = far.job_link[first]
    first_ready, first_rest = near.length[near.job_link[first]], far.length[first_successor]
    machine_free = near.length[near.machine_link[first]]
    # The operations after `first`, once it has left: when they end, and the longest path into their jobs.
    advanced_end, advanced_path = machine_free, 0.0
    # The operations from `first` on, once another precedes them: their work, and the longest path into their
    # jobs, both from the start of `first` and from time 0.
    delayed_work = time[first]
    delayed_rest, delayed_path = delayed_work + first_rest, near.length[first] + first_rest
    for distance in range(1, (last_slot - first_slot) * step + 1):
        slot = first_slot + distance * step
        operation = operation_at(graph, slot)
        predecessor = near.job_link[operation]
        ready, rest = near.length[predecessor], far.length[far.job_link[operation]]
        machine_rest = far.length[far.machine_link[operation]]

        # Move `first` behind `operation`. A cycle needs a path to there from the successor of `first`.
        advanced_end = larger(advanced_end, ready) + time[operation]
        advanced_path = larger(advanced_path, advanced_end + rest)
        path = larger(advanced_end, first_ready) + time[first] + larger(first_rest, machine_rest)
        _write(moves, count, first, graph.option[first], slot, larger(path, advanced_path))
        count += (first_successor != operation) & (first_rest < far.length[operation] + time[first_successor])

        # Move `operation` before `first`. At distance 1, that is the same swap as above.
        end = larger(machine_free, ready) + time[operation]
        path = end + larger(larger(rest, delayed_rest), delayed_work + machine_rest)
        other_path = larger(delayed_path, near.length[near.machine_link[operation]] + machine_rest)
        _write(moves, count, operation, graph.option[operation], first_slot, larger(path, other_path))
        count += (distance > 1) & (predecessor != first) & (ready < near.length[first] + time[predecessor])
        delayed_work += time[operation]
        delayed_rest = larger(delayed_rest, delayed_work + rest)
        delayed_path = larger(delayed_path, near.length[operation] + rest)
    return count


@inline
def _best_insertion(graph: DisjunctiveGraph, machine: int, ready: float, rest: float) -> tuple[int, float]:
    """Return the best slot of a machine for a new operation, and the sum of its head and its tail there.

    An operation that ends after `ready` cannot be an ancestor of the new one, and one whose path is longer
    than `rest` cannot be a descendant. So no cycle arises between the first of the one kind and the last of
    the other, and the best slot is among those.
    """
    end, path_from = graph.forward.length, graph.backward.length
    slot, end_slot = signed(graph.first_slot[machine]), signed(graph.end_slot[machine])
    while slot < end_slot:
        middle = (slot + end_slot) >> 1
        if end[operation_at(graph, middle)] > ready:
            end_slot = middle
        else:
            slot = middle + 1
    following = operation_at(graph, slot)
    best_slot, shortest = slot, ready + larger(rest, path_from[following])
    while path_from[following] > rest and end[following] + rest < shortest:
        slot += 1
        head, following = end[following], operation_at(graph, slot)
        path = head + larger(rest, path_from[following])
        if path < shortest:
            best_slot, shortest = slot, path
    return best_slot, shortest


@inline
def _add_machine_changes(
    graph: DisjunctiveGraph, operation: int, work_weight: float, moves: np.ndarray, count: int
) -> int:
    """Add a move to each other machine that can run an operation, and return the new count of moves."""
    forward, backward = graph.forward, graph.backward
    ready, rest = forward.length[forward.job_link[operation]], backward.length[backward.job_link[operation]]
    for option in range(signed(graph.first_option[operation]), signed(graph.first_option[operation + 1])):
        if option != graph.option[operation]:
            slot, path = _best_insertion(graph, graph.option_machine[option], ready, rest)
            time = graph.option_time[option]
            estimate = path + time + work_weight * (time - graph.time[operation])
            _write(moves, count, operation, option, slot, estimate)
            count += 1
    return count


@inline
def _critical_end(graph: DisjunctiveGraph, makespan: float, rng: np.random.Generator) -> int:
    """Return an operation that ends at the makespan: the first such, going round from a random job."""
    jobs = len(graph.last_of_job)
    job = int(rng.random() * jobs)
    while graph.forward.length[graph.last_of_job[job]] != makespan:
        job = job + 1 if job + 1 < jobs else 0
    return graph.last_of_job[job]


@inline
def list_moves(
    graph: DisjunctiveGraph, makespan: float, work_weight: float, moves: np.ndarray, rng: np.random.Generator
) -> int:
    """Write the moves of one random critical path to `moves`, and return their count.

    The estimate of a machine change also counts the processing time that it adds, times `work_weight`. There
    is a move unless the path is one job's or one machine's unavoidable work, and so at the lower bound.
    """
    forward, backward = graph.forward, graph.backward
    is_flexible = len(graph.option_time) > graph.none
    operation = _critical_end(graph, makespan, rng)
    last_slot, ends_path, count = signed(graph.slot[operation]), True, 0
    while True:
        if is_flexible:
            count = _add_machine_changes(graph, operation, work_weight, moves, count)
        in_job, on_machine = forward.job_link[operation], forward.machine_link[operation]
        lead = forward.length[on_machine] - forward.length[in_job]
        # Two operations of one job cannot be swapped, so a block ends between them.
        if lead > 0 or (lead == 0 and on_machine != in_job and rng.random() < 0.5):
            operation = on_machine
            continue
        # Nothing is gained by another first operation in the path's first block, or another last in its last.
        first_slot, begins_path = signed(graph.slot[operation]), in_job == graph.none
        if first_slot < last_slot:
            if not begins_path:
                count = _add_block_moves(graph, forward, backward, 1, (first_slot, last_slot), moves, count)
                first_slot += 1  # The moves from one end to the other are listed already.
            if not ends_path:
                count = _add_block_moves(graph, backward, forward, -1, (last_slot, first_slot), moves, count)
        if begins_path:
            return count
        operation = in_job
        last_slot, ends_path = signed(graph.slot[operation]), False
