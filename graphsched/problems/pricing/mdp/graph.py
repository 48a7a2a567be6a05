"""The graph of a charging-price game: a node for each station (an agent), each period, and each slot.

A slot is one station in one period. It has edges to its station, its period, the same station's previous and
next slots, and the slots of its closest rivals in that period. Rivals are the other stations, and the closest
are those that the same drivers are most likely to choose.

The features are closed forms of the game's description, and cost no evaluation. They describe how drivers
would choose if all stations had the same markup over cost, nobody had to wait, and everybody charged. Each is
a ratio or a cost in units of the logit scale. The constant factors only bring them to a similar spread. In a
game without roads, all node features are 0.

A markup is a price less the station's cost. If costs differ by period, a slot's features use its own
period's, and a station's features use the mean. `scales_per_price` turns a price for a kWh into the cost of
one charge in logit scales. `traffic_of` gives the built-in evaluator. Its `demand` [periods, pairs] is the
trips of each origin-destination pair that need a charge, and its `detour_weight` is exp(-the cost of the
detour to a station). Its `choice` has each station's `capacity` in vehicles a period, the `waiting_cost` of a
whole period, and the `outside_cost` of not charging. A station with the backlog L serves the share L / (L +
`HALF_RATE_BACKLOG` * capacity) of its capacity, and `backlogs_of` gives the backlogs that some flows leave.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.features import Features
from graphsched.core.memo import per_instance
from graphsched.core.schema import Edges, Graph, Schema
from graphsched.games.observation import AGENT, LIVE, PERIOD, ROLE, SLOT
from graphsched.problems.pricing.instance import Market
from graphsched.problems.pricing.solvers.station_choice import HALF_RATE_BACKLOG, backlogs_of
from graphsched.problems.pricing.solvers.traffic import traffic_of

MAX_RIVALS = 12
"""A slot has edges from this many of its closest rivals. The others reach it through its period's node."""
_TINY = 1e-30
"""Added to sums that may be 0, before a division or a logarithm."""

_QUEUE_FEATURES = Features.expert(
    log_load="log(1 + the drivers who come, over the capacity).",
    marginal_backlog="The part of one more driver that is still in the backlog at the period's end.",
    log_waiting_cost="log(1 + the cost of a driver's wait).",
    log_externality="log(1 + what one more driver adds to the waiting costs of this period's drivers).",
    log_later_externality="log(1 + what one more driver adds to the waiting costs of all later periods).",
)
"""The features of one queue in one period."""
_STATION_FEATURES = Features.join(
    Features.raw(capacity_share="The station's part of all stations' capacity."),
    Features.expert(overall_driver_share="The station's part of the drivers of all periods."),
    Features.raw(relative_cost="asinh(what one charge costs the station, less the stations' mean)."),
)
_PERIOD_FEATURES = Features.join(
    Features.raw(pooled_log_load="log(1 + the period's drivers over all stations' capacity)."),
    Features.expert(
        pooled_marginal_backlog="`marginal_backlog` of a single queue with all drivers and all capacity.",
        pooled_log_waiting_cost="`log_waiting_cost` of a single queue with all drivers and all capacity.",
        pooled_log_externality="`log_externality` of a single queue with all drivers and all capacity.",
        pooled_log_later_externality="`log_later_externality` of one queue with all drivers and capacity.",
        markup_headroom="How far all markups can rise together before half of the drivers do not charge.",
    ),
)
NODE_FEATURES = {
    AGENT: Features.join(
        _STATION_FEATURES,
        Features.raw(
            lowest_markup="asinh(the station's markup on one charge at its lowest price / 4).",
            highest_markup="asinh(the station's markup on one charge at its highest price / 8).",
        ),
    ),
    PERIOD: _PERIOD_FEATURES,
    SLOT: Features.join(
        _QUEUE_FEATURES,
        _PERIOD_FEATURES,
        _STATION_FEATURES,
        Features.expert(
            driver_share="The station's part of the period's drivers.",
            loyalty="The mean probability with which the station's own drivers choose it.",
            log_logit_markup="log(1 / (1 - loyalty)): the markup that would be best without queues.",
            log_relative_load="log(driver_share / capacity_share).",
        ),
        Features.raw(
            log_period_waiting_cost="log(1 + the cost of waiting for a whole period).",
            is_last_period="1 in the last period, and otherwise 0.",
        ),
    ),
}
RIVAL_EDGE_FEATURES = Features.expert(
    diversion="The rival's part of the drivers that the slot would lose, over its closest rivals' mean.",
)

SCHEMA = Schema(
    nodes=NODE_FEATURES,
    edges={
        (SLOT, "rivals", SLOT): RIVAL_EDGE_FEATURES,
        (SLOT, "precedes", SLOT): 0,
        (SLOT, "follows", SLOT): 0,
        (AGENT, "has", SLOT): 0,
        (SLOT, "of", AGENT): 0,
        (PERIOD, "has", SLOT): 0,
        (SLOT, "in", PERIOD): 0,
    },
    roles=(ROLE,),  # Each station gives a real number to each of its slots.
    live=LIVE,  # A slot has one live feature: the belief about its price.
)


class _EqualMarkupChoice(NamedTuple):
    """How drivers would choose at equal markups, with no waits, if all of them charged."""

    flows: np.ndarray
    """[stations, periods]: the drivers who come to each station."""
    overlap: np.ndarray
    """[periods, stations, stations]: the sum over drivers of the product of their chances of the two."""
    total_weight: np.ndarray
    """[periods, origin-destination pairs]: the sum of the stations' logit weights.

    The cheapest station has the weight 1 if it needs no detour.
    """


def _equal_markup_choice(market: Market) -> _EqualMarkupChoice:
    traffic, cost = traffic_of(market), market.column("cost")  # [stations, 1 or periods], for a kWh.
    scales_per_price = market.terms.kwh / market.terms.logit_scale  # `kwh` is the energy of one charge.
    # The weights, probabilities and drivers are [periods, stations, origin-destination pairs].
    weight = traffic.detour_weight * np.exp(scales_per_price * (cost.min(axis=0) - cost)).T[:, :, None]
    total_weight = weight.sum(axis=1, keepdims=True) + _TINY
    probability = weight / total_weight
    drivers = probability * traffic.demand[:, None]
    return _EqualMarkupChoice(
        flows=np.ascontiguousarray(drivers.sum(axis=2).T) + _TINY,
        overlap=drivers @ probability.transpose(0, 2, 1),
        total_weight=total_weight[:, 0],
    )


def _queue_features(flows: np.ndarray, capacity: np.ndarray, waiting_cost: float) -> dict[str, np.ndarray]:
    """Return the _QUEUE_FEATURES [queues, periods], given the drivers who come and each queue's capacity."""
    wait_in_periods = backlogs_of(flows, capacity) / capacity[:, None]
    load = flows / capacity[:, None]
    # The derivative of the backlog by the flow, from backlog = previous backlog + flow - served.
    marginal_backlog = 1 / (1 + HALF_RATE_BACKLOG / (wait_in_periods + HALF_RATE_BACKLOG) ** 2)
    # The load of the later periods, each weighted by the part of an added backlog that lasts until then.
    later_load = np.zeros_like(load)
    for period in range(load.shape[1] - 1, 0, -1):
        later_load[:, period - 1] = marginal_backlog[:, period] * (load[:, period] + later_load[:, period])
    return {
        "log_load": np.log1p(load),
        "marginal_backlog": marginal_backlog,
        "log_waiting_cost": np.log1p(waiting_cost * wait_in_periods),
        "log_externality": np.log1p(waiting_cost * load * marginal_backlog),
        "log_later_externality": np.log1p(waiting_cost * later_load * marginal_backlog),
    }


def _node_features(market: Market, choice: _EqualMarkupChoice) -> dict[str, np.ndarray]:
    """Return all node features by name. Each is [stations, 1], [periods], [stations, periods] or [1]."""
    traffic, cost = traffic_of(market), market.column("cost")
    capacity, waiting_cost = traffic.choice.capacity, traffic.choice.waiting_cost
    scales_per_price = market.terms.kwh / market.terms.logit_scale
    period_drivers = traffic.demand.sum(axis=1) + _TINY
    pooled = _queue_features(period_drivers[None], capacity.sum(keepdims=True), waiting_cost)
    mean_log_weight = (np.log(choice.total_weight) * traffic.demand).sum(axis=1) / period_drivers
    markup_headroom = traffic.choice.outside_cost - scales_per_price * cost.min(axis=0) + mean_log_weight
    capacity_share = capacity[:, None] / capacity.sum()
    driver_share = choice.flows / period_drivers
    loyalty = np.einsum("tii->it", choice.overlap) / choice.flows
    return {
        **_queue_features(choice.flows, capacity, waiting_cost),
        **{f"pooled_{name}": only_queue for name, (only_queue,) in pooled.items()},
        "markup_headroom": np.arcsinh(np.clip(markup_headroom, -4, 30) / 4),
        "capacity_share": capacity_share,
        "overall_driver_share": choice.flows.sum(axis=1, keepdims=True) / period_drivers.sum(),
        "relative_cost": np.arcsinh(scales_per_price * (cost - cost.mean(axis=0))),
        # "low" and "high" are the ends of each station's price range.
        "lowest_markup": np.arcsinh(scales_per_price * (market.column("low") - cost) / 4),
        "highest_markup": np.arcsinh(scales_per_price * (market.column("high") - cost) / 8),
        "driver_share": driver_share,
        "loyalty": loyalty,
        "log_logit_markup": -np.log(np.maximum(1 - loyalty, 0.02)),
        "log_relative_load": np.log(np.clip(driver_share / capacity_share, 0.05, 20)),
        "log_period_waiting_cost": np.log1p(waiting_cost) + np.zeros(1),
        "is_last_period": np.arange(len(period_drivers)) == len(period_drivers) - 1,
    }


def _rival_edges(overlap: np.ndarray, slots: np.ndarray) -> Edges:
    """Return edges into each of the `slots` [stations, periods] from the rivals that overlap with it most."""
    periods, stations, _ = overlap.shape
    # The -1 puts a station last among its own rivals.
    overlap = np.where(np.eye(stations, dtype=bool), -1, overlap + _TINY)
    rival_count = min(stations - 1, MAX_RIVALS)
    rivals = np.argsort(-overlap, axis=2, kind="stable")[:, :, :rival_count]  # [periods, stations, rivals]
    rival_overlap = np.take_along_axis(overlap, rivals, axis=2)
    diversion = rival_overlap * rival_count / rival_overlap.sum(axis=2, keepdims=True)
    rival_slots = slots[rivals, np.arange(periods)[:, None, None]]
    sources, targets = np.broadcast_arrays(rival_slots, slots.T[:, :, None])
    return Edges(np.stack([sources.ravel(), targets.ravel()]), diversion.reshape(-1, 1).astype(np.float32))


@per_instance
def build_graph(market: Market) -> Graph:
    """Return the game's graph. Station i's slot for period t has the number i * periods + t."""
    stations, periods = len(market.stations), len(market.profile)  # It has a factor for each period.
    shapes = {AGENT: (stations, 1), PERIOD: (periods,), SLOT: (stations, periods)}
    tables = {
        node_type: np.zeros((*shape, SCHEMA.nodes[node_type]), np.float32)
        for node_type, shape in shapes.items()
    }
    overlap = np.ones((periods, stations, stations))
    if market.network:  # None in a game without roads.
        choice = _equal_markup_choice(market)
        overlap = choice.overlap
        features = _node_features(market, choice)
        for node_type, declared in NODE_FEATURES.items():
            for column, name in enumerate(declared.names):
                values = features[name]
                tables[node_type][..., column] = (
                    values.mean(axis=1, keepdims=True) if node_type == AGENT else values
                )
    nodes = {node_type: table.reshape(-1, table.shape[-1]) for node_type, table in tables.items()}

    slots = np.arange(stations * periods).reshape(stations, periods)
    station_of_slot, period_of_slot = np.indices(slots.shape)
    precedes = Edges.of(slots[:, :-1], slots[:, 1:])
    station_has = Edges.of(station_of_slot, slots)
    period_has = Edges.of(period_of_slot, slots)
    edges = {
        (SLOT, "rivals", SLOT): _rival_edges(overlap, slots),
        (SLOT, "precedes", SLOT): precedes,
        (SLOT, "follows", SLOT): precedes.reversed(),
        (AGENT, "has", SLOT): station_has,
        (SLOT, "of", AGENT): station_has.reversed(),
        (PERIOD, "has", SLOT): period_has,
        (SLOT, "in", PERIOD): period_has.reversed(),
    }
    return Graph(nodes, edges)
