"""A job shop schedule as a disjunctive graph, whose longest paths are kept up to date as operations move.

The nodes are the operations. Arcs lead from each to the next of its job, and to the next on its machine. The
makespan is the length of the longest path. The graph keeps a topological order, so that a move renews only
the heads that follow it and the tails that precede it (E. Nowicki and C. Smutnicki 2005, "An advanced tabu
search algorithm for the job shop problem").

An option is one machine that can run an operation, with the time that it takes there. Every time must be
above 0. Times are floats, in which sums of whole numbers are exact and a maximum needs no branch. Indices are
unsigned, which spares Numba its test for negative ones.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.arrays import offsets_of
from graphsched.core.compiled import inline, kernel
from graphsched.problems.jobshop.instance import Shop


class Direction(NamedTuple):
    """The graph as it is read forwards in time, or backwards. Each array is [operations + 1]."""

    job_link: np.ndarray
    """Forwards, the previous operation of the same job. Backwards, the next."""
    machine_link: np.ndarray
    """Forwards, the previous operation on the same machine. Backwards, the next."""
    length: np.ndarray
    """The longest path up to and including the operation: its time plus its head, or backwards its tail."""


class DisjunctiveGraph(NamedTuple):
    """The arrays of a shop and of one schedule of it."""

    none: int
    """The number of operations, as the index that stands for no operation. Its time and lengths are 0."""
    first_option: np.ndarray
    """[operations + 1]: the offsets of each operation's options."""
    option_machine: np.ndarray
    """[options]: the machine of each option."""
    option_time: np.ndarray
    """[options]: the processing time of each option."""
    last_of_job: np.ndarray
    """[jobs]: the last operation of each job."""
    option: np.ndarray
    """[operations]: the option that each operation runs under."""
    time: np.ndarray
    """[operations + 1]: the processing time under that option."""
    sequence: np.ndarray
    """[slots]: the operations of all machines in their order, with `none` before and after each machine's."""
    first_slot: np.ndarray
    """[machines]: where each machine's operations begin in `sequence`."""
    end_slot: np.ndarray
    """[machines]: the slot after each machine's last operation."""
    slot: np.ndarray
    """[operations]: where each operation is in `sequence`."""
    order: np.ndarray
    """[operations]: all operations in a topological order."""
    rank: np.ndarray
    """[operations]: where each operation is in `order`."""
    forward: Direction
    backward: Direction
    is_carried: np.ndarray
    """[operations + 1]: scratch space of `_carry_past`, and all 0 between its calls."""
    carried: np.ndarray
    """[operations + 1]: scratch space of `_carry_past`."""


def empty_graph(shop: Shop) -> DisjunctiveGraph:
    """Return the graph of a shop with only the arcs of its jobs. `load` gives it a schedule."""
    none = shop.operations
    last_of_job = shop.first_operation[1:] - 1
    job_previous, job_next = np.arange(-1, none), np.arange(1, none + 2)
    job_previous[shop.first_operation] = job_next[last_of_job] = job_next[none] = none
    # A machine has a slot for every operation that it can run, and one more that stays empty.
    slot_offsets = 1 + offsets_of(np.bincount(shop.machine) + 1)

    def indices(count: int) -> np.ndarray:
        return np.zeros(count, np.uint32)

    return DisjunctiveGraph(
        none=none,
        first_option=shop.first_option.astype(np.uint32),
        option_machine=shop.machine.astype(np.uint32),
        option_time=shop.time.astype(float),
        last_of_job=last_of_job.astype(np.uint32),
        option=indices(none),
        time=np.zeros(none + 1),
        sequence=indices(slot_offsets[-1]),
        first_slot=slot_offsets[:-1].astype(np.uint32),
        end_slot=indices(len(slot_offsets) - 1),
        slot=indices(none),
        order=indices(none),
        rank=indices(none),
        forward=Direction(job_previous.astype(np.uint32), indices(none + 1), np.zeros(none + 1)),
        backward=Direction(job_next.astype(np.uint32), indices(none + 1), np.zeros(none + 1)),
        is_carried=indices(none + 1),
        carried=indices(none + 1),
    )


@inline
def larger(a: float, b: float) -> float:
    """Return the maximum in one instruction. The built-in `max` also looks out for NaN."""
    return a if a > b else b


@inline
def signed(index: int) -> int:
    """Return a stored index as an int64, to calculate with. In a kernel, `int` would leave it unsigned."""
    return np.int64(index)  # type: ignore[return-value]


@inline
def operation_at(graph: DisjunctiveGraph, slot: int) -> int:
    """Return the operation in a slot, or `graph.none`."""
    return graph.sequence[np.uint64(slot)]


@inline
def makespan_of(graph: DisjunctiveGraph) -> float:
    """Return the time at which the last job ends."""
    makespan = 0.0
    for job in range(len(graph.last_of_job)):
        makespan = larger(makespan, graph.forward.length[graph.last_of_job[job]])
    return makespan


@inline
def _renew_lengths(graph: DisjunctiveGraph, first_rank: int, last_rank: int) -> None:
    """Compute the heads from `first_rank` on, and the tails up to `last_rank`."""
    for rank in range(first_rank, graph.none):
        _renew_length(graph.forward, graph.time, graph.order[np.uint64(rank)])
    for rank in range(last_rank, -1, -1):
        _renew_length(graph.backward, graph.time, graph.order[np.uint64(rank)])


@inline
def _renew_length(direction: Direction, time: np.ndarray, operation: int) -> None:
    job_link, machine_link, length = direction.job_link, direction.machine_link, direction.length
    length[operation] = larger(length[job_link[operation]], length[machine_link[operation]]) + time[operation]


@inline
def _link(graph: DisjunctiveGraph, earlier: int, later: int) -> None:
    graph.backward.machine_link[earlier] = later
    graph.forward.machine_link[later] = earlier


@inline
def _append(graph: DisjunctiveGraph, operation: int, option: int) -> None:
    """Give an operation an option, and the slot after the last operation of that machine."""
    machine = graph.option_machine[option]
    graph.option[operation], graph.time[operation] = option, graph.option_time[option]
    graph.slot[operation] = graph.end_slot[machine]
    graph.sequence[graph.end_slot[machine]] = operation
    graph.end_slot[machine] += 1


@kernel
def load(graph: DisjunctiveGraph, order: np.ndarray, option: np.ndarray) -> float:
    """Give the graph a schedule, and return its makespan.

    Args:
        graph: The graph to overwrite.
        order: uint32 [operations]. The order in which the operations take their machines. It must keep the
            order within each job.
        option: uint32 [operations]. The option of each operation.
    """
    for slot in range(len(graph.sequence)):
        graph.sequence[slot] = graph.none
    for machine in range(len(graph.first_slot)):
        graph.end_slot[machine] = graph.first_slot[machine]
    for rank in range(graph.none):
        operation = order[rank]
        graph.order[rank], graph.rank[operation] = operation, rank
        _append(graph, operation, option[operation])
    for slot in range(1, len(graph.sequence)):
        _link(graph, graph.sequence[slot - 1], graph.sequence[slot])
    _renew_lengths(graph, 0, graph.none - 1)
    return makespan_of(graph)


@inline
def _slide(graph: DisjunctiveGraph, operation: int, target_slot: int) -> None:
    """Put an operation into another slot of its machine. Those in between close the gap."""
    slot = signed(graph.slot[operation])
    step = 1 if target_slot > slot else -1
    while slot != target_slot:
        passed = operation_at(graph, slot + step)
        graph.sequence[np.uint64(slot)], graph.slot[passed] = passed, slot
        slot += step
    graph.sequence[np.uint64(slot)], graph.slot[operation] = operation, slot


@inline
def _carry_past(graph: DisjunctiveGraph, direction: Direction, step: int, rank: int, last_rank: int) -> None:
    """Mend the topological order: carry the operation at `rank` past the one at `last_rank`.

    The operations in between that depend on it are carried along. `step` is 1 forwards and -1 backwards.
    """
    order, is_carried, carried = graph.order, graph.is_carried, graph.carried
    carried[0], is_carried[order[rank]] = order[rank], 1
    count = 1
    for distance in range(1, (last_rank - rank) * step + 1):
        operation = order[np.uint64(rank + distance * step)]
        depends = is_carried[direction.job_link[operation]] | is_carried[direction.machine_link[operation]]
        # It is written to both places, and the wrong one is overwritten later. A branch would be slower.
        new_rank = np.uint64(rank + (distance - count) * step)
        order[new_rank], graph.rank[operation] = operation, new_rank
        carried[np.uint64(count)], is_carried[operation] = operation, depends
        count += signed(depends)
    for index in range(count):
        operation, new_rank = carried[index], np.uint64(last_rank - (count - 1 - index) * step)
        order[new_rank], graph.rank[operation], is_carried[operation] = operation, new_rank, 0


@inline
def move_operation(graph: DisjunctiveGraph, operation: int, option: int, slot: int) -> None:
    """Move an operation to a slot of the machine of `option`. The move must not close a cycle."""
    _link(graph, graph.forward.machine_link[operation], graph.backward.machine_link[operation])
    if option != graph.option[operation]:
        old_machine = graph.option_machine[graph.option[operation]]
        graph.end_slot[old_machine] -= 1
        _slide(graph, operation, signed(graph.end_slot[old_machine]))
        graph.sequence[graph.end_slot[old_machine]] = graph.none
        _append(graph, operation, option)
    _slide(graph, operation, slot)
    previous, following = operation_at(graph, slot - 1), operation_at(graph, slot + 1)
    _link(graph, previous, operation)
    _link(graph, operation, following)

    first_rank = last_rank = signed(graph.rank[operation])
    if previous != graph.none and graph.rank[previous] > last_rank:
        last_rank = signed(graph.rank[previous])
        _carry_past(graph, graph.forward, 1, first_rank, last_rank)
    elif following != graph.none and graph.rank[following] < first_rank:
        first_rank = signed(graph.rank[following])
        _carry_past(graph, graph.backward, -1, last_rank, first_rank)
    _renew_lengths(graph, first_rank, last_rank)
