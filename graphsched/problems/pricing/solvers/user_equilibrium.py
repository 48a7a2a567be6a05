"""Static traffic assignment: the user equilibrium, in which no driver could arrive sooner by another path.

A pair is an origin and a destination. Each round finds the shortest paths from every origin, which gives the
relative gap and adds any new paths. It then sweeps over the pairs many times, since a sweep costs far less.
A sweep moves flow from each of a pair's paths to its quickest one, by the Newton step

    moved flow = (the slow path's time - the quick path's time) / sum of d(time)/d(flow),

where the sum is over the links that only one of the two paths uses. Flows are in vehicles an hour.

This is the gradient projection of R. Jayakrishnan, W. K. Tsai, J. N. Prashker and S. Rajadhyaksha (1994),
"A faster path-based algorithm for traffic assignment".

The relative gap is the share by which all trips take longer than they would on their shortest paths. A link
is a one-way road that begins at its `tail` node. Its time is the BPR function of its flow, plus a `fixed`
time for tolls and length. A `ForwardStar` is the network as an adjacency list, whose `passable` has an entry
for each node. A `ShortestPathTree` has, for each node, the shortest `time` from one origin and the last link
of that path, `parent_link`.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import hot, inline, kernel, subroutine
from graphsched.core.compiled.deferred import in_python_at_first
from graphsched.problems.pricing.network import Network, RoadLinks
from graphsched.problems.pricing.shortest_paths import (
    ForwardStar,
    ShortestPathTree,
    empty_tree,
    find_shortest_paths,
    forward_star,
)

_MAX_ROUNDS = 2000
_MAX_SWEEPS = 40
"""The most sweeps in one round."""
_SWEEP_SHARE_OF_GAP = 0.02
_SWEEP_SHARE_OF_TARGET = 0.3
"""Sweeps end once the gap among the known paths is below either share: of the round's gap, or the target."""
_NEW_PATH_MARGIN = 1e-14
"""A shortest path is new if it beats the known ones by this share, which is more than a rounding error."""
_LINKS_PER_NEW_PATH = 8
"""A first guess at the room that a new path needs. The array grows if that is too little."""
_TINY = 1e-300
"""The floor of a divisor that may be 0."""


class OriginDestinationPairs(NamedTuple):
    """Distinct pairs of nodes. Those with the same origin are adjacent, so that they share one search."""

    origin: np.ndarray
    """int64 [pairs]: the node at which the pair's trips begin."""
    destination: np.ndarray
    """int64 [pairs]: the node at which they end."""


class PathFlows(NamedTuple):
    """The known paths of all pairs, and the flow on each. The last three arrays may have unused room."""

    first_path: np.ndarray
    """int64 [pairs + 1]: pair k has the paths from `first_path[k]` up to `first_path[k + 1]`."""
    first_link: np.ndarray
    """int64 [paths + 1]: path p has the entries of `link` from `first_link[p]` up to `first_link[p + 1]`."""
    link: np.ndarray
    """int32: the links of all paths. Each path runs backwards, from its destination."""
    flow: np.ndarray
    """float64 [paths]: the vehicles an hour on each path."""


class _LinkLoad(NamedTuple):
    """The current traffic on the links. Each field is an array [links]."""

    flow: np.ndarray
    """The sum of the flows of the paths that use the link."""
    time: np.ndarray
    """Its travel time under that flow."""
    slope: np.ndarray
    """The derivative of its time by its flow."""
    sign: np.ndarray
    """int64: while two paths are compared, 1 if only the slow one uses it, -1 if only the quick, else 0."""


class RoadEquilibrium(NamedTuple):
    """The result of a traffic assignment."""

    flow: np.ndarray
    """[links]: vehicles an hour."""
    time: np.ndarray
    """[links]: travel times, in the network's unit."""
    relative_gap: float
    """The total time of all trips, over their total time on the shortest paths, less 1."""
    paths: PathFlows
    """The paths that carry the flow, from which a solve for similar trips can start."""


@inline
def _add_link_flow(links: RoadLinks, load: _LinkLoad, link: int, added_flow: float) -> None:
    """Change a link's flow, and renew its time and slope by the BPR function."""
    flow = max(load.flow[link] + added_flow, 0.0)
    # The floor keeps the slope finite under a power below 1.
    # `capacity`, `power`, `b` and `free_flow_time` are the parameters of each link's BPR function.
    saturation = max(flow / links.capacity[link], 1e-40)
    power = links.power[link]
    # The usual power is 4, and a product is much quicker.
    saturation_power = saturation * saturation * saturation if power == 4 else saturation ** (power - 1)
    delay_per_saturation = links.free_flow_time[link] * links.b[link] * saturation_power
    load.flow[link] = flow
    load.time[link] = links.free_flow_time[link] + delay_per_saturation * saturation + links.fixed[link]
    load.slope[link] = delay_per_saturation * power / links.capacity[link]


@hot
def _load_paths(links: RoadLinks, load: _LinkLoad, paths: PathFlows, pair_count: int) -> float:
    """Add up the links' flows afresh, so that rounding never builds up. Return the time of all trips."""
    for link in range(len(load.flow)):
        load.flow[link] = 0.0
    for path in range(paths.first_path[pair_count]):
        for entry in range(paths.first_link[path], paths.first_link[path + 1]):
            load.flow[paths.link[entry]] += paths.flow[path]
    total_time = 0.0
    for link in range(len(load.flow)):
        _add_link_flow(links, load, link, 0.0)
        total_time += load.flow[link] * load.time[link]
    return total_time


@inline
def _path_time(paths: PathFlows, load: _LinkLoad, path: int) -> float:
    time = 0.0
    for entry in range(paths.first_link[path], paths.first_link[path + 1]):
        time += load.time[paths.link[entry]]
    return time


@inline
def _add_sign(paths: PathFlows, load: _LinkLoad, path: int, sign: int) -> None:
    for entry in range(paths.first_link[path], paths.first_link[path + 1]):
        load.sign[paths.link[entry]] += sign


@inline
def _add_path_flow(
    links: RoadLinks, load: _LinkLoad, paths: PathFlows, path: int, added_flow: float
) -> float:
    """Add flow to one of two compared paths and to the links that only it uses. Return those links' time."""
    paths.flow[path] += added_flow
    time = 0.0
    for entry in range(paths.first_link[path], paths.first_link[path + 1]):
        link = paths.link[entry]
        if load.sign[link]:
            _add_link_flow(links, load, link, added_flow)
            time += load.time[link]
    return time


@hot
def _shift_flow(links: RoadLinks, load: _LinkLoad, paths: PathFlows, slow: int, quick: int) -> float:
    """Take a Newton step from the slow path to the quick one. Return the time that drivers were losing."""
    _add_sign(paths, load, slow, 1)
    _add_sign(paths, load, quick, -1)
    time_difference = slope = lost_time = 0.0
    for path in (slow, quick):
        for entry in range(paths.first_link[path], paths.first_link[path + 1]):
            link = paths.link[entry]
            time_difference += load.sign[link] * load.time[link]
            slope += abs(load.sign[link]) * load.slope[link]
    if time_difference > 0:
        lost_time = time_difference * paths.flow[slow]
        step = min(time_difference / slope, paths.flow[slow])
        slow_time = _add_path_flow(links, load, paths, slow, -step)
        quick_time = _add_path_flow(links, load, paths, quick, step)
        new_difference = slow_time - quick_time
        if new_difference < -0.5 * time_difference:
            # The step overshot, as a nearly empty link has a small slope. Go back to where the secant is 0.
            step *= new_difference / (new_difference - time_difference)
            _add_path_flow(links, load, paths, slow, step)
            _add_path_flow(links, load, paths, quick, -step)
    _add_sign(paths, load, slow, -1)
    _add_sign(paths, load, quick, 1)
    return lost_time


@hot
def _equilibrate_pair(links: RoadLinks, load: _LinkLoad, paths: PathFlows, pair: int) -> float:
    """Shift flow from each of a pair's paths to its quickest. Return the time that drivers were losing."""
    first, end = paths.first_path[pair], paths.first_path[pair + 1]
    quickest, least_time = first, np.inf
    for path in range(first, end):
        time = _path_time(paths, load, path)
        if time < least_time:
            quickest, least_time = path, time
    lost_time = 0.0
    for path in range(first, end):
        if path != quickest and paths.flow[path] > 0:
            lost_time += _shift_flow(links, load, paths, path, quickest)
    return lost_time


@inline
def _copy_used_paths(old: PathFlows, new: PathFlows, load: _LinkLoad, pair: int) -> tuple[int, float]:
    """Copy a pair's paths that have flow. Return the next free path of `new`, and their least time."""
    next_path, least_time = new.first_path[pair], np.inf
    for path in range(old.first_path[pair], old.first_path[pair + 1]):
        if old.flow[path] > 0:
            next_entry, time = new.first_link[next_path], 0.0
            for entry in range(old.first_link[path], old.first_link[path + 1]):
                new.link[next_entry] = old.link[entry]
                time += load.time[old.link[entry]]
                next_entry += 1
            new.flow[next_path] = old.flow[path]
            new.first_link[next_path + 1] = next_entry
            next_path += 1
            least_time = min(least_time, time)
    return next_path, least_time


@inline
def _write_shortest_path(
    links: RoadLinks, tree: ShortestPathTree, paths: PathFlows, path: int, origin: int, destination: int
) -> None:
    """Store the links of the tree's path from `origin` to `destination` as the path number `path`."""
    entry, node = paths.first_link[path], destination
    while node != origin:
        link = tree.parent_link[node]
        paths.link[entry] = link
        node = links.tail[link]
        entry += 1
    paths.first_link[path + 1] = entry


@subroutine
def _add_shortest_paths(
    links: RoadLinks,
    star: ForwardStar,
    load: _LinkLoad,
    pairs: OriginDestinationPairs,
    demand: np.ndarray,
    old: PathFlows,
) -> tuple[PathFlows, float]:
    """Return the paths in use with each pair's shortest one, and the time of all trips on the shortest ones.

    A new path has no flow, unless it is its pair's first. That one takes all the pair's trips at once, which
    changes the links' times, so the returned time is then NaN.
    """
    pair_count, node_count = len(demand), len(star.passable)
    old_path_count = old.first_path[pair_count]
    max_paths = old_path_count + pair_count
    entry_count = old.first_link[old_path_count] + _LINKS_PER_NEW_PATH * pair_count + node_count
    first_path = np.zeros(pair_count + 1, np.int64)
    first_link = np.zeros(max_paths + 1, np.int64)
    new = PathFlows(first_path, first_link, np.empty(entry_count, np.int32), np.empty(max_paths))
    tree = empty_tree(star)
    origin, shortest_time = -1, 0.0  # `origin` is that of `tree`, and -1 until the first search.
    for pair in range(pair_count):
        old_entries = old.first_link[old.first_path[pair + 1]] - old.first_link[old.first_path[pair]]
        entries_needed = first_link[first_path[pair]] + old_entries + node_count
        if entries_needed > len(new.link):
            longer = np.concatenate((new.link, np.empty(entries_needed, np.int32)))
            new = PathFlows(first_path, first_link, longer, new.flow)
        next_path, least_time = _copy_used_paths(old, new, load, pair)
        if demand[pair] > 0:
            if pairs.origin[pair] != origin:
                origin = pairs.origin[pair]
                find_shortest_paths(tree, star, load.time, origin)
            destination = pairs.destination[pair]
            is_first_path = least_time == np.inf
            shortest_time += np.nan if is_first_path else demand[pair] * tree.time[destination]
            if tree.time[destination] < least_time * (1 - _NEW_PATH_MARGIN):
                _write_shortest_path(links, tree, new, next_path, origin, destination)
                new.flow[next_path] = demand[pair] if is_first_path else 0.0
                if is_first_path:
                    for entry in range(first_link[next_path], first_link[next_path + 1]):
                        _add_link_flow(links, load, new.link[entry], demand[pair])
                next_path += 1
        first_path[pair + 1] = next_path
    return new, shortest_time


@in_python_at_first(lambda _, star, pairs, *__: len(star.link) * len(pairs.origin) <= 5000)
@kernel
def _gradient_projection(
    links: RoadLinks,
    star: ForwardStar,
    pairs: OriginDestinationPairs,
    demand: np.ndarray,
    paths: PathFlows,
    target_gap: float,
) -> RoadEquilibrium:
    link_count = len(links.free_flow_time)
    load = _LinkLoad(
        flow=np.zeros(link_count),
        time=np.zeros(link_count),
        slope=np.zeros(link_count),
        sign=np.zeros(link_count, np.int64),
    )
    gap = np.inf
    for _ in range(_MAX_ROUNDS):
        total_time = _load_paths(links, load, paths, len(demand))
        paths, shortest_time = _add_shortest_paths(links, star, load, pairs, demand, paths)
        gap = max(total_time - shortest_time, 0.0) / max(shortest_time, _TINY)
        # In a round in which a pair got its first path, `shortest_time` is NaN and both tests below fail.
        if shortest_time >= 0 and gap <= target_gap:
            break
        tolerated_time = max(_SWEEP_SHARE_OF_GAP * gap, _SWEEP_SHARE_OF_TARGET * target_gap) * shortest_time
        pairs_with_choice = np.flatnonzero(paths.first_path[1:] - paths.first_path[:-1] > 1)
        for _ in range(_MAX_SWEEPS):
            lost_time = 0.0
            for pair in pairs_with_choice:
                lost_time += _equilibrate_pair(links, load, paths, int(pair))
            if not lost_time > tolerated_time:
                break
    return RoadEquilibrium(load.flow, load.time, gap, paths)


def _scaled_to_demand(paths: PathFlows, per_hour: np.ndarray) -> PathFlows:
    """Return the same paths, with each pair's flows scaled so that they add up to its trips."""
    pair_of_path = np.repeat(np.arange(len(per_hour)), np.diff(paths.first_path))
    flow = paths.flow[: len(pair_of_path)]
    pair_flow = np.bincount(pair_of_path, flow)[pair_of_path]
    return paths._replace(flow=flow * per_hour[pair_of_path] / np.maximum(pair_flow, _TINY))


def solve_roads(
    network: Network,
    pairs: OriginDestinationPairs,
    per_hour: np.ndarray,
    target_gap: float,
    start: PathFlows | None = None,
) -> RoadEquilibrium:
    """Find the user equilibrium of the given trips.

    Args:
        network: Gives the links. Its own trips are not used.
        pairs: The origins and destinations. Each pair that has trips must be joined by a path.
        per_hour: [pairs]: the trips an hour.
        target_gap: The relative gap at which to stop.
        start: The paths of an earlier solve for the same pairs, or None to start from empty roads.

    Returns:
        The equilibrium. Its gap is above the target only if the limit on rounds was reached.
    """
    if start is None:
        first_path = np.zeros(len(per_hour) + 1, np.int64)
        paths = PathFlows(first_path, np.zeros(1, np.int64), np.zeros(0, np.int32), np.zeros(0))
    else:
        paths = _scaled_to_demand(start, per_hour)
    demand = np.ascontiguousarray(per_hour)
    return _gradient_projection(network.links, forward_star(network), pairs, demand, paths, target_gap)


def distinct_pairs(origin: np.ndarray, destination: np.ndarray) -> tuple[OriginDestinationPairs, np.ndarray]:
    """Return the distinct pairs among those given, and the position in them of each given one."""
    node_count = int(destination.max(initial=0)) + 1
    pair_ids, position = np.unique(origin * node_count + destination, return_inverse=True)
    return OriginDestinationPairs(pair_ids // node_count, pair_ids % node_count), position


def solve_network(network: Network, target_gap: float) -> RoadEquilibrium:
    """Find the user equilibrium of the network's own trips, to this relative gap.

    Trips that run for only a part of the time count with their mean rate over the whole time.
    """
    trips = network.trips
    pairs, pair_of_row = distinct_pairs(trips.origin, trips.destination)
    # A row of trips departs from `start_s` to `end_s`, which is infinite if they never end.
    time_share = 1.0 if np.isinf(trips.end_s).any() else (trips.end_s - trips.start_s) / trips.end_s.max()
    return solve_roads(network, pairs, np.bincount(pair_of_row, trips.per_hour * time_share), target_gap)


def beckmann(links: RoadLinks, flow: np.ndarray) -> float:
    """Return Beckmann's objective, which the equilibrium minimises: the sum of the link times' integrals."""
    congestion = links.b * (flow / links.capacity) ** links.power / (links.power + 1)
    return float(flow @ (links.free_flow_time * (1 + congestion) + links.fixed))
