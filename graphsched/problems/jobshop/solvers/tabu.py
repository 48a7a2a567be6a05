"""One run of tabu search on a job shop's disjunctive graph.

An iteration makes the move with the least estimated makespan among those that are not tabu. A tabu move is
allowed if its estimate beats the run's best makespan (aspiration). If none is allowed, a random one is made.

A move within a machine forbids the sequence that it breaks up: for some iterations, no move may bring all of
those operations back to the same positions (C. Zhang, P. Li, Z. Guan and Y. Rao 2007, "A tabu search
algorithm with a new neighborhood structure for the job shop scheduling problem"). A machine change forbids
the operation's return to the machine that it leaves.

A move gives an `operation` an `option`, which is a machine with the time there, and a `slot`, which is a
position in that machine's part of `graph.sequence`.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.arrays import record
from graphsched.core.compiled import inline, kernel
from graphsched.problems.jobshop.solvers.disjunctive_graph import (
    DisjunctiveGraph,
    makespan_of,
    move_operation,
    operation_at,
    signed,
)
from graphsched.problems.jobshop.solvers.neighbourhood import list_moves, room_for_moves

_SHORTEST_TENURE, _LONGEST_TENURE = 7, 12
"""For how many iterations something stays tabu. Drawing it at random keeps the search out of cycles."""
_TABU_LIST_SIZE = 16
"""More than the longest tenure, so that no entry is overwritten before it expires."""
_NEVER = -_TABU_LIST_SIZE
"""An iteration so long ago that its entry has left the tabu list."""

_STATUS = record("iteration last_iteration patience", "best_makespan work_weight")
_TABU_ENTRY = record("first_slot last_slot expiry older")
"""The slots of a forbidden sequence, the iteration that frees it, and that of its machine's entry before."""


class TabuRun(NamedTuple):
    """All that a run remembers, so that it can be paused after any iteration."""

    status: np.ndarray
    """One record. The run ends at `last_iteration`, which is `patience` after its latest improvement."""
    best_order: np.ndarray
    """[operations]: the topological order of the best schedule so far."""
    best_option: np.ndarray
    """[operations]: its options."""
    tabu_entries: np.ndarray
    """[tabu list size]: a ring, in which an entry's place is its iteration modulo the size."""
    tabu_sequences: np.ndarray
    """[tabu list size, operations]: the operations of each entry, in their forbidden order."""
    newest_entry: np.ndarray
    """[machines]: the iteration of each machine's latest entry."""
    option_expiry: np.ndarray
    """[options]: the iteration from which an operation may return to each option."""
    moves: np.ndarray
    """The moves of the present iteration."""


def new_run(graph: DisjunctiveGraph, patience: int, work_weight: float) -> TabuRun:
    """Begin a run at the graph's schedule.

    Args:
        graph: The graph that the run will change.
        patience: The run ends after this many iterations without improvement.
        work_weight: How much the processing time that a machine change adds counts, beside the makespan.
    """
    return TabuRun(
        status=np.array([(0, patience, patience, graph.forward.length.max(), work_weight)], _STATUS),
        best_order=graph.order.copy(),
        best_option=graph.option.copy(),
        tabu_entries=np.zeros(_TABU_LIST_SIZE, _TABU_ENTRY),
        tabu_sequences=np.empty((_TABU_LIST_SIZE, graph.none), np.uint32),
        newest_entry=np.full(len(graph.first_slot), _NEVER),
        option_expiry=np.zeros(len(graph.option_time), np.int64),
        moves=room_for_moves(graph),
    )


@inline
def _restores(graph: DisjunctiveGraph, run: TabuRun, move: np.record, place: int) -> bool:
    """Say whether a move within a machine would bring back the sequence at this place of the tabu list."""
    entry, origin = run.tabu_entries[place], signed(graph.slot[move.operation])
    low, high = min(origin, move.slot), max(origin, move.slot)
    if entry.last_slot < low or entry.first_slot > high:
        return False
    step = 1 if move.slot > origin else -1
    for slot in range(entry.first_slot, entry.last_slot + 1):
        source = origin if slot == move.slot else slot + step * ((low <= slot) & (slot <= high))
        if operation_at(graph, source) != run.tabu_sequences[place, slot - entry.first_slot]:
            return False
    return True


@inline
def _is_tabu(graph: DisjunctiveGraph, run: TabuRun, move: np.record, iteration: int) -> bool:
    if move.option != graph.option[move.operation]:
        return run.option_expiry[move.option] > iteration
    entered = run.newest_entry[graph.option_machine[move.option]]
    while iteration - entered < _TABU_LIST_SIZE:
        place = entered % _TABU_LIST_SIZE
        if run.tabu_entries[place].expiry > iteration and _restores(graph, run, move, place):
            return True
        entered = run.tabu_entries[place].older
    return False


@inline
def _forbid_return(graph: DisjunctiveGraph, run: TabuRun, move: np.record, rng: np.random.Generator) -> None:
    """Make tabu what a move is about to give up."""
    iteration, option = run.status[0].iteration, graph.option[move.operation]
    tenure = _SHORTEST_TENURE + int(rng.random() * (_LONGEST_TENURE - _SHORTEST_TENURE + 1))
    expiry = iteration + 1 + tenure
    if move.option != option:
        run.option_expiry[option] = expiry
        return
    machine, origin = graph.option_machine[option], signed(graph.slot[move.operation])
    place = iteration % _TABU_LIST_SIZE
    entry = run.tabu_entries[place]
    entry.first_slot, entry.last_slot = min(origin, move.slot), max(origin, move.slot)
    entry.expiry = expiry
    entry.older, run.newest_entry[machine] = run.newest_entry[machine], iteration
    for slot in range(entry.first_slot, entry.last_slot + 1):
        run.tabu_sequences[place, slot - entry.first_slot] = operation_at(graph, slot)


@inline
def _choose(graph: DisjunctiveGraph, run: TabuRun, move_count: int, rng: np.random.Generator) -> int:
    """Return the index of the best allowed move. Of equal estimates, the least random number wins."""
    status = run.status[0]
    chosen, least_estimate, least_draw = -1, np.inf, 0.0
    for index in range(move_count):
        move = run.moves[index]
        if move.estimate > least_estimate:
            continue
        draw = rng.random()
        if move.estimate == least_estimate and draw > least_draw:
            continue
        if move.estimate < status.best_makespan or not _is_tabu(graph, run, move, status.iteration):
            chosen, least_estimate, least_draw = index, move.estimate, draw
    return chosen if chosen >= 0 else int(rng.random() * move_count)


@kernel
def advance(
    graph: DisjunctiveGraph, run: TabuRun, iterations: int, bound: float, rng: np.random.Generator
) -> int:
    """Make `iterations` moves, or fewer if the run ends, and return how many.

    A run ends when its patience runs out, or at a makespan of `bound`. That must be at least the shop's
    `lower_bound`, because only a schedule above that is sure to have a move.
    """
    status = run.status[0]
    makespan = makespan_of(graph)
    for done in range(iterations):
        if status.iteration >= status.last_iteration or makespan <= bound:
            return done
        move_count = list_moves(graph, makespan, status.work_weight, run.moves, rng)
        move = run.moves[_choose(graph, run, move_count, rng)]
        _forbid_return(graph, run, move, rng)
        move_operation(graph, move.operation, move.option, move.slot)
        makespan = makespan_of(graph)
        status.iteration += 1
        if makespan < status.best_makespan:
            status.best_makespan, status.last_iteration = makespan, status.iteration + status.patience
            for index in range(graph.none):
                run.best_order[index], run.best_option[index] = graph.order[index], graph.option[index]
    return iterations
