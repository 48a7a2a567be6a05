"""The search's moves and its disjunctive graph, run as plain Python and held against NetworkX."""

import copy
from itertools import pairwise

import networkx as nx
import numpy as np
import pytest

from graphsched.problems.jobshop import Shop
from graphsched.problems.jobshop.solvers.disjunctive_graph import empty_graph, load, move_operation
from graphsched.problems.jobshop.solvers.neighbourhood import list_moves, room_for_moves


def random_graph(most_options, rng):
    """Draw a shop with many ties, whose jobs return to machines, and give its graph a random schedule."""

    def operation():
        machines = rng.choice(3, rng.integers(1, most_options + 1), replace=False)
        return {machine: rng.integers(1, 5) for machine in machines}

    shop = Shop.of([[operation() for _ in range(4)] for _ in range(5)])
    graph = empty_graph(shop)
    order = np.argsort(np.sort(rng.random((5, 4))).ravel())
    load(graph, order.astype(np.uint32), shop.first_option[:-1].astype(np.uint32))
    return shop, graph


def true_lengths(shop, graph):
    """Return the longest paths up to and from each operation, and check the topological order."""
    arcs = nx.DiGraph()
    arcs.add_edges_from((a, b) for a, b in pairwise(range(shop.operations)) if shop.job[a] == shop.job[b])
    for machine in range(shop.machines):
        operations = np.flatnonzero(shop.machine[graph.option] == machine)
        arcs.add_edges_from(pairwise(sorted(operations, key=graph.slot.__getitem__)))
    assert all(graph.rank[a] < graph.rank[b] for a, b in arcs.edges)
    lengths = np.zeros((2, shop.operations + 1))
    for length, dag in zip(lengths, (arcs, arcs.reverse()), strict=True):
        for node in nx.topological_sort(dag):
            length[node] = shop.time[graph.option[node]] + max(length[list(dag.pred[node])], default=0)
    return lengths


def plain_estimate(before, after, operations):
    """Balas and Vazacopoulos' estimate: new heads and tails for these operations, old ones for the rest."""
    operations = sorted(operations, key=after.slot.__getitem__)
    ends, tails = before.forward.length.copy(), before.backward.length.copy()
    for lengths, old, new, step in (
        (ends, before.forward, after.forward, 1),
        (tails, before.backward, after.backward, -1),
    ):
        for each in operations[::step]:
            lengths[each] = after.time[each] + max(
                old.length[old.job_link[each]], lengths[new.machine_link[each]]
            )
    return max(ends[each] + tails[each] - after.time[each] for each in operations)


@pytest.mark.parametrize("most_options", [1, 3])
def test_every_move_keeps_the_graph_right_and_has_the_published_estimate(most_options):
    rng = np.random.default_rng(0)
    shop, graph = random_graph(most_options, rng)
    moves = room_for_moves(graph).view(np.recarray)
    for _ in range(25):
        neighbours = []
        for move in moves[: list_moves(graph, graph.forward.length.max(), 0.0, moves, rng)]:
            moved = copy.deepcopy(graph)
            move_operation(moved, move.operation, move.option, move.slot)
            assert np.array_equal([moved.forward.length, moved.backward.length], true_lengths(shop, moved))
            is_machine_change = move.option != graph.option[move.operation]
            changed = [move.operation] if is_machine_change else np.flatnonzero(moved.slot != graph.slot)
            assert move.estimate == plain_estimate(graph, moved, changed)
            neighbours.append(moved)
        assert len({moved.sequence.tobytes() for moved in neighbours}) == len(neighbours)
        graph = neighbours[rng.integers(len(neighbours))]


def test_a_block_of_four_in_the_middle_of_the_path_has_the_moves_of_n7():
    # Job 0 leads into the block on machine 0, and job 3 out of it. The block is the operations 1 to 4.
    shop = Shop.of([[{1: 9}, {0: 5}], [{0: 5}], [{0: 5}], [{0: 5}, {2: 1}]])
    graph, unchanged = empty_graph(shop), np.arange(6, dtype=np.uint32)
    moves = room_for_moves(graph).view(np.recarray)
    sequences = []
    for move in moves[
        : list_moves(graph, load(graph, unchanged, unchanged), 0.0, moves, np.random.default_rng(0))
    ]:
        moved = copy.deepcopy(graph)
        move_operation(moved, move.operation, move.option, move.slot)
        sequences.append("".join(map(str, moved.sequence[1:5])))
    assert sorted(sequences) == ["1243", "1342", "1423", "2134", "2314", "2341", "3124", "4123"]
