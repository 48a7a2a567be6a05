"""The generator of random charging-price games, each on a random road network.

Every game draws its own speeds, congestion, driver behaviour and demand profile, so that a model is trained
on many kinds. The ranges are modelling choices, and are not fitted to data. Those of prices, drivers and
periods lie around the defaults of a game file, so that such a game resembles the ones that a model has seen.

Money is in one unnamed currency. Its scale is set by those defaults: a kWh costs a station 0.5 and sells for
at most 2, and one charge is 50 kWh.

A zone is a node at which trips begin and end. A street is two one-way links, each from its `tail` node to its
`head`, with the usual BPR parameters and no `fixed` time for tolls. `log_uniform` draws a number between two
ends, so that its logarithm is uniform.
"""

import numpy as np
from pydantic import Field

from graphsched.core.settings import Settings
from graphsched.io.sizes import log_uniform
from graphsched.problems.pricing.instance import Market, Station, Terms
from graphsched.problems.pricing.network import BPR_B, BPR_POWER, SECONDS_PER_HOUR, Network, RoadLinks, Trips

_DEFAULT_PERIODS = 8
_TRIPS_PER_ZONE_PER_HOUR = 1000
"""It only sets the scale of flows, since roads and stations are sized in proportion to the trips."""
_EQUAL_STATIONS_SHARE = 1 / 3
"""The share of games whose stations all have the same capacity and cost, as many real games assume."""
_MAX_COST_DEVIATION = 0.12
"""The most by which a station's cost of a kWh differs from the game's typical cost."""


class GeneratorSettings(Settings):
    """The settings of `generate`."""

    nodes: int | None = Field(default=None, ge=4, le=100_000)
    """Nodes of the road network. Default: 8 to 16, and at least one and a half for each station."""
    zones: int | None = Field(default=None, ge=2)
    """Nodes at which trips begin and end. Default: 4 to 8, and one more for every four stations."""
    spread: float = Field(default=0.7, ge=0, le=2)
    """The largest standard deviation of the logarithms of a game's station capacities. Default 0.7."""


def _streets(positions: np.ndarray, rng: np.random.Generator) -> np.ndarray:
    """Return the two nodes of each street, as [streets, 2].

    The streets are a Delaunay triangulation of the nodes, less the longest sides of some triangles. A minimum
    spanning tree has no such side, so the network stays connected.
    """
    from scipy.spatial import Delaunay  # It is slow to import, and a solve has no use for it.

    node_count = len(positions)
    corners = Delaunay(positions).simplices
    sides = np.sort(np.stack([corners, np.roll(corners, 1, axis=1)], axis=2), axis=2)  # [triangles, 3, 2]
    lengths = np.linalg.norm(positions[sides[..., 0]] - positions[sides[..., 1]], axis=2)
    side_ids = sides[..., 0].astype(np.int64) * node_count + sides[..., 1]
    longest_sides = side_ids[np.arange(len(side_ids)), lengths.argmax(axis=1)]
    # Each network loses the longest side of 30% to 90% of its triangles, so some are dense and some sparse.
    is_removed = rng.random(len(side_ids)) < rng.uniform(0.3, 0.9)
    kept_sides = np.setdiff1d(side_ids, longest_sides[is_removed])
    return np.column_stack(np.divmod(kept_sides, node_count))


def _gravity_trips(positions: np.ndarray, zones: int, rng: np.random.Generator) -> Trips:
    """Draw trips between all pairs of zones, in proportion to their sizes and falling with their distance."""
    zone_nodes = np.sort(rng.choice(len(positions), zones, replace=False))
    zone_sizes = rng.lognormal(0, 0.6, zones)
    from_zone, to_zone = np.nonzero(~np.eye(zones, dtype=bool))
    origin, destination = zone_nodes[from_zone], zone_nodes[to_zone]
    distance = np.linalg.norm(positions[origin] - positions[destination], axis=1)
    # At the rate 0 distance does not matter, and at 4 trips across the whole width are 55 times rarer.
    weight = zone_sizes[from_zone] * zone_sizes[to_zone] * np.exp(-rng.uniform(0, 4) * distance)
    # Steady trips depart at the same rate, `per_hour`, in all periods.
    return Trips.steady(origin, destination, _TRIPS_PER_ZONE_PER_HOUR * zones * weight / weight.sum())


def generate_network(nodes: int, zones: int, rng: np.random.Generator) -> Network:
    """Draw two-way streets in a rectangle of width 1, and trips among `zones` nodes. Times are in seconds."""
    positions = rng.random((nodes, 2)) * [1, rng.uniform(0.4, 1)]
    streets = _streets(positions, rng)
    tail, head = np.ascontiguousarray(np.vstack([streets, streets[:, ::-1]]).T)
    length = np.linalg.norm(positions[tail] - positions[head], axis=1)
    # Crossing the width on empty roads takes about 7 to 67 minutes, and a street's pace differs by up to 30%.
    seconds_per_length = log_uniform(rng, 400, 4000) * np.tile(rng.uniform(0.7, 1.3, len(streets)), 2)

    trips = _gravity_trips(positions, zones, rng)
    trip_distance = np.linalg.norm(positions[trips.origin] - positions[trips.destination], axis=1)
    # The flow on every link, if all trips were straight and spread evenly over the roads.
    mean_flow = trips.per_hour @ trip_distance / length.sum()
    # Real routes crowd onto a few links, so a link's capacity is typically 2 to 8 times that even flow.
    capacity = mean_flow * log_uniform(rng, 2, 8) * np.tile(rng.lognormal(0, 0.3, len(streets)), 2)
    links = RoadLinks(
        tail=tail,
        head=head,
        free_flow_time=seconds_per_length * length,
        b=np.full(len(tail), BPR_B),
        capacity=capacity,
        power=np.full(len(tail), BPR_POWER),
        fixed=np.zeros(len(tail)),
    )
    names = tuple(str(node + 1) for node in range(nodes))
    # The mask of ones lets a path go through every node, and `time_unit_s` makes link times seconds.
    return Network(names, np.ones(nodes, bool), links, trips, time_unit_s=1.0)


def _demand_profile(periods: int, rng: np.random.Generator) -> tuple[float, ...]:
    """Draw each period's factor on the trips: a noisy wave with a mean of about 1, rounded to tenths."""
    # The wave has a random phase, and repeats every 3 to 13 periods.
    wave = np.sin(rng.uniform(0, 2 * np.pi) + rng.uniform(0.5, 2) * np.arange(periods))
    factors = np.exp(rng.uniform(0, 0.5) * wave + rng.normal(0, 0.15, periods))
    return tuple(np.maximum(np.round(factors / factors.mean(), 1), 0.1).tolist())


def _stations(
    count: int, nodes: int, total_capacity: float, max_capacity_spread: float, rng: np.random.Generator
) -> tuple[Station, ...]:
    """Draw stations that share one price range, and may differ in cost and in vehicles served a period."""
    typical_cost = rng.uniform(0.3, 0.6)  # Of a kWh; the default is 0.5.
    capacity_inequality, cost_inequality = rng.uniform(0, 1, 2) * (rng.random() > _EQUAL_STATIONS_SHARE)
    sizes = rng.lognormal(0, max_capacity_spread * capacity_inequality, count)
    capacities = total_capacity * sizes / sizes.sum()
    costs = typical_cost + _MAX_COST_DEVIATION * cost_inequality * rng.uniform(-1, 1, count)
    # The lowest price of a kWh earns a typical station nothing, and the highest lies around the default of 2.
    low = typical_cost * rng.uniform(0.8, 1)
    high = rng.uniform(1.7, 2.3)
    sites = rng.choice(nodes, count, replace=count > nodes)
    rows = zip(costs.tolist(), sites.tolist(), capacities.tolist(), strict=True)
    return tuple(
        Station(f"station-{number}", low, high, cost, node, capacity)
        for number, (cost, node, capacity) in enumerate(rows, 1)
    )


def generate(
    stations: int, periods: int | None, rng: np.random.Generator, settings: GeneratorSettings
) -> Market:
    """Draw a game with these numbers of stations and periods. By default it has 8 periods."""
    nodes = settings.nodes or max(int(rng.integers(8, 17)), 3 * stations // 2)
    zones = settings.zones or int(rng.integers(4, 9)) + stations // 4
    network = generate_network(nodes, min(zones, nodes), rng)
    terms = Terms(
        # The cost of a driver's second: 9 to 36 an hour, which is half to twice the default.
        value_of_time=log_uniform(rng, 0.0025, 0.01),
        # In money for one charge; the default is 5.
        logit_scale=log_uniform(rng, 3, 8),
        # The cost of not charging, which equals a charge at 1.2 to 2 a kWh; the default is 80.
        outside_cost=rng.uniform(60, 100),
        # The stations' total capacity over the trips that need a charge: from a shortage to ample room.
        capacity_ratio=log_uniform(rng, 0.8, 2),
    )
    profile = _demand_profile(periods or _DEFAULT_PERIODS, rng)
    period_s = 60.0 * rng.integers(15, 31)  # 15 to 30 minutes; the default is 20.
    # `charging_share` is the share of all trips that need a charge.
    capacity_per_hour = terms.capacity_ratio * terms.charging_share * network.trips.per_hour.sum()
    total_capacity = capacity_per_hour * period_s / SECONDS_PER_HOUR
    # `profile` is each period's factor on the trips, and `period_s` a period's length.
    return Market(
        stations=_stations(stations, nodes, total_capacity, settings.spread, rng),
        profile=profile,
        period_s=float(period_s),
        network=network,
        terms=terms,
    )
