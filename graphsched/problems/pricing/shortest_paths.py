"""Shortest paths on a road network, by Dijkstra's algorithm with a binary heap.

A path may begin or end at any node, but goes through only those that the network marks as passable.

A link is a one-way road from its `tail` node to its `head`. Times are in the unit of the `link_time` [links]
that is given. A link's `free_flow_time` is its time when empty, and each row of a network's `trips` has an
`origin` and a `destination` node.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import hot, inline, kernel, subroutine
from graphsched.core.compiled.deferred import in_python_at_first
from graphsched.core.memo import per_instance
from graphsched.problems.pricing.network import Network


class ForwardStar(NamedTuple):
    """A network's links, sorted by the node that they leave. A forward star is such a CSR adjacency list."""

    offsets: np.ndarray
    """int64 [nodes + 1]: node n's links are the entries from `offsets[n]` up to `offsets[n + 1]`."""
    link: np.ndarray
    """int64 [links]: each entry's position in the network's links."""
    head: np.ndarray
    """int64 [links]: the node that each entry leads to."""
    passable: np.ndarray
    """bool [nodes]: whether a path may go through the node."""


class ShortestPathTree(NamedTuple):
    """The shortest paths from one origin, and the heap that is used to find them."""

    time: np.ndarray
    """float64 [nodes]: the time of the shortest path to each node, or infinity if there is none."""
    parent_link: np.ndarray
    """int64 [nodes]: the last link of that path. It is not set for the origin, or where there is no path."""
    heap_time: np.ndarray
    """float64 [links + 2]: the keys of a binary min-heap, whose root is at position 1."""
    heap_node: np.ndarray
    """int64 [links + 2]: the node of each key. A node is added again whenever its time falls."""


@per_instance
def forward_star(network: Network) -> ForwardStar:
    """Return the network's links in the form that the kernels search."""
    order = np.argsort(network.links.tail, kind="stable")
    offsets = np.searchsorted(network.links.tail[order], np.arange(len(network.nodes) + 1))
    return ForwardStar(offsets, order, network.links.head[order], network.passable)


@subroutine
def empty_tree(star: ForwardStar) -> ShortestPathTree:
    """Allocate a tree for `find_shortest_paths` to fill, as often as needed."""
    node_count = len(star.passable)
    heap_length = len(star.link) + 2
    return ShortestPathTree(
        time=np.empty(node_count),
        parent_link=np.empty(node_count, np.int64),
        heap_time=np.empty(heap_length),
        heap_node=np.empty(heap_length, np.int64),
    )


@inline
def _sift_down(tree: ShortestPathTree, heap_size: int) -> None:
    """Replace the heap's root with the entry just past its end, and move that down to its place."""
    time, node = tree.heap_time[heap_size + 1], tree.heap_node[heap_size + 1]
    position = 1
    while 2 * position <= heap_size:
        child = 2 * position + (tree.heap_time[2 * position + 1] < tree.heap_time[2 * position])
        if tree.heap_time[child] >= time:
            break
        tree.heap_time[position] = tree.heap_time[child]
        tree.heap_node[position] = tree.heap_node[child]
        position = child
    tree.heap_time[position] = time
    tree.heap_node[position] = node


@inline
def _sift_up(tree: ShortestPathTree, position: int, time: float, node: int) -> None:
    """Add an entry at the heap's last position, and move it up to its place."""
    while position > 1 and tree.heap_time[position >> 1] > time:
        parent = position >> 1
        tree.heap_time[position] = tree.heap_time[parent]
        tree.heap_node[position] = tree.heap_node[parent]
        position = parent
    tree.heap_time[position] = time
    tree.heap_node[position] = node


@hot
def find_shortest_paths(
    tree: ShortestPathTree, star: ForwardStar, link_time: np.ndarray, origin: int
) -> None:
    """Fill `tree` with the shortest paths from `origin`, given the time of each link."""
    for node in range(len(tree.time)):
        tree.time[node] = np.inf
    tree.time[origin] = 0.0
    tree.heap_time[1] = 0.0
    tree.heap_node[1] = origin
    heap_size = 1
    while heap_size:
        time, node = tree.heap_time[1], tree.heap_node[1]
        heap_size -= 1
        _sift_down(tree, heap_size)
        if time > tree.time[node]:  # A shorter path to the node was found after this entry was added.
            continue
        for entry in range(star.offsets[node], star.offsets[node + 1]):
            head = star.head[entry]
            time_to_head = time + link_time[star.link[entry]]
            if time_to_head < tree.time[head]:
                tree.time[head] = time_to_head
                tree.parent_link[head] = star.link[entry]
                if star.passable[head]:
                    heap_size += 1
                    _sift_up(tree, heap_size, time_to_head, head)


@in_python_at_first(lambda star, _, origins: len(star.link) * len(origins) <= 10_000)
@kernel
def travel_times(star: ForwardStar, link_time: np.ndarray, origins: np.ndarray) -> np.ndarray:
    """Return the times [origins, nodes] of the shortest paths, which are infinite where there is no path."""
    tree = empty_tree(star)
    times = np.empty((len(origins), len(star.passable)))
    for row in range(len(origins)):
        find_shortest_paths(tree, star, link_time, origins[row])
        for node in range(times.shape[1]):
            times[row, node] = tree.time[node]
    return times


def first_trip_without_path(network: Network) -> int | None:
    """Return the first row of `network.trips` whose destination cannot be reached, or None."""
    origins, origin_row = np.unique(network.trips.origin, return_inverse=True)
    times = travel_times(forward_star(network), network.links.free_flow_time, origins)
    rows = np.flatnonzero(np.isinf(times[origin_row, network.trips.destination]))
    return int(rows[0]) if len(rows) else None
