"""The raw graph of a charging-price game, which says who could charge where, but not who would.

There is a node for each station (an agent), each period, each slot and each trip. A slot is one station in
one period, and holds the data of both. A trip node stands for all journeys from one origin to one
destination. It is joined both ways to every station, by edges that hold the detour on empty roads. So a
station learns of its drivers from its trips, and of its rivals from the other stations of those trips. A slot
has edges from its station, and from that station's previous and next slots, which share its queue.

If electricity costs differ by period, a slot's features use its own period's, and a station's use the mean.

All costs are in units of the logit scale. A markup is a price less the station's cost, and `scales_per_price`
turns a price for a kWh into the cost of one charge. The constant factors only bring the features to a similar
spread. The only figures that a feature takes from other nodes are these totals over the whole game: the
number of stations, their capacity, their mean cost, and the mean demand of a trip node.

`traffic_of` gives the built-in evaluator, and refuses a game without roads. Its `demand` [periods, trips] is
the drivers who need a charge. Its `choice` has each station's `capacity` in vehicles a period, the
`waiting_cost` of a whole period, and the `outside_cost` of not charging.
"""

from dataclasses import replace

import numpy as np

from graphsched.core.features import Features
from graphsched.core.memo import per_instance
from graphsched.core.schema import Edges, Graph, Schema
from graphsched.games.observation import AGENT, LIVE, OWN_BELIEF, PERIOD, ROLE, SLOT
from graphsched.problems.pricing.instance import Market
from graphsched.problems.pricing.solvers.traffic import require_network, traffic_of

TRIP = "trip"
"""The node type of an origin-destination pair."""
MAX_DETOUR_COST = 20.0
"""A longer detour, or one to a station that cannot be reached, is given this cost. Nobody would take it."""
_TINY = 1e-30
"""Added to a mean that may be 0, before a division."""

STATION_FEATURES = Features.raw(
    capacity_share="The station's part of all stations' capacity.",
    log_relative_capacity="log(the station's capacity over the stations' mean).",
    relative_cost="asinh(what one charge costs the station, less the stations' mean).",
    lowest_markup="asinh(the station's markup on one charge at its lowest price / 4).",
    highest_markup="asinh(the station's markup on one charge at its highest price / 8).",
    outside_markup="asinh(the cost of not charging, less what one charge costs the station, over 4).",
    log_period_waiting_cost="log(1 + the cost of waiting for a whole period).",
    equal_share="1 over the number of stations.",
)
PERIOD_FEATURES = Features.raw(
    log_load="log(the period's drivers over all stations' capacity), with that ratio kept within 0.05 to 20.",
    position="The share of the periods that come before this one.",
    is_first_period="1 in the first period, and otherwise 0.",
    is_last_period="1 in the last period, and otherwise 0.",
)
SLOT_FEATURES = Features.join(STATION_FEATURES, PERIOD_FEATURES)
TRIP_FEATURES = Features.raw(log_demand="log(1 + the trip's drivers in all periods, over the trips' mean).")
DETOUR_FEATURES = Features.raw(
    log_detour_cost="log(1 + the cost of the trip's detour to the station, on empty roads).",
    detour_weight="exp(-the cost of that detour).",
    demand="The trip's drivers in all periods, over the trips' mean.",
    weighted_demand="demand * detour_weight.",
)

# AGENT, PERIOD and SLOT name the node types of any game. Each node or edge type maps to its features, and 0
# means none. ROLE is a game's one role, and here its candidates keep only OWN_BELIEF, the belief about the
# slot's price.
RAW_SCHEMA = Schema(
    nodes={AGENT: STATION_FEATURES, PERIOD: PERIOD_FEATURES, SLOT: SLOT_FEATURES, TRIP: TRIP_FEATURES},
    edges={
        (AGENT, "serves", TRIP): DETOUR_FEATURES,
        (TRIP, "visits", AGENT): DETOUR_FEATURES,
        (AGENT, "has", SLOT): 0,
        (SLOT, "precedes", SLOT): 0,
        (SLOT, "follows", SLOT): 0,
    },
    roles=(replace(ROLE, features=OWN_BELIEF),),  # Each station gives a real number to each of its slots.
    live=LIVE,  # A slot has one live feature: the belief about its price.
)


def _station_features(market: Market, cost_per_kwh: np.ndarray) -> np.ndarray:
    """Return float32 [stations, STATION_FEATURES], given what each station pays for a kWh."""
    choice = traffic_of(market).choice
    # `kwh` is the energy of one charge.
    scales_per_price = market.terms.kwh / market.terms.logit_scale
    # [stations]: what each pays for a charge, and the least and the most that it may ask.
    cost = scales_per_price * cost_per_kwh
    low, high = (scales_per_price * market.column(field).ravel() for field in ("low", "high"))
    return STATION_FEATURES.stack(
        capacity_share=choice.capacity / choice.capacity.sum(),
        log_relative_capacity=np.log(choice.capacity / choice.capacity.mean()),
        relative_cost=np.arcsinh(cost - cost.mean()),
        lowest_markup=np.arcsinh((low - cost) / 4),
        highest_markup=np.arcsinh((high - cost) / 8),
        outside_markup=np.arcsinh((choice.outside_cost - cost) / 4),
        log_period_waiting_cost=np.log1p(choice.waiting_cost),
        equal_share=1 / len(cost),
    )


def _period_features(market: Market) -> np.ndarray:
    """Return float32 [periods, PERIOD_FEATURES]."""
    traffic = traffic_of(market)
    load = traffic.demand.sum(axis=1) / traffic.choice.capacity.sum()
    period = np.arange(len(load))
    return PERIOD_FEATURES.stack(
        log_load=np.log(np.clip(load, 0.05, 20)),
        position=period / len(period),
        is_first_period=period == 0,
        is_last_period=period == len(period) - 1,
    )


def _detour_edges(market: Market, relative_demand: np.ndarray) -> Edges:
    """Return an edge from every station to every trip, given each trip's drivers over the trips' mean."""
    links = require_network(market).links  # The one-way roads.
    # An empty link takes its `free_flow_time`, and `fixed` is the time that its length and toll are worth to
    # a driver. `detour_cost` turns link times into the extra cost of going by way of each station.
    cost = traffic_of(market).detour_cost(links.free_flow_time + links.fixed)  # [stations, trips]
    station, trip = np.indices(cost.shape).reshape(2, -1)
    cost = np.minimum(cost, MAX_DETOUR_COST).ravel()
    features = DETOUR_FEATURES.stack(
        log_detour_cost=np.log1p(cost),
        detour_weight=np.exp(-cost),
        demand=relative_demand[trip],
        weighted_demand=relative_demand[trip] * np.exp(-cost),
    )
    return Edges(np.stack([station, trip]), features)


@per_instance
def build_raw_graph(market: Market) -> Graph:
    """Return the game's raw graph. Station i's slot for period t has the number i * periods + t."""
    costs = market.column("cost")  # [stations, 1] or [stations, periods]
    stations, periods = _station_features(market, costs.mean(axis=1)), _period_features(market)
    # [stations, 1 or periods, features]
    stations_by_period = np.stack([_station_features(market, cost) for cost in costs.T], axis=1)
    slots = np.arange(len(stations) * len(periods)).reshape(len(stations), len(periods))
    station_of_slot, period_of_slot = np.indices(slots.shape).reshape(2, -1)
    demand = traffic_of(market).demand.sum(axis=0)
    relative_demand = demand / (demand.mean() + _TINY)
    nodes = {
        AGENT: stations,
        PERIOD: periods,
        SLOT: np.hstack(
            [stations_by_period[station_of_slot, period_of_slot % costs.shape[1]], periods[period_of_slot]]
        ),
        TRIP: TRIP_FEATURES.stack(log_demand=np.log1p(relative_demand)),
    }

    serves = _detour_edges(market, relative_demand)
    precedes = Edges.of(slots[:, :-1], slots[:, 1:])
    edges = {
        (AGENT, "serves", TRIP): serves,
        (TRIP, "visits", AGENT): serves.reversed(),
        (AGENT, "has", SLOT): Edges.of(station_of_slot, slots.ravel()),
        (SLOT, "precedes", SLOT): precedes,
        (SLOT, "follows", SLOT): precedes.reversed(),
    }
    return Graph(nodes, edges)
