"""The evaluator that turns the stations' prices into payoffs by simulating the traffic in UXsim.

Vehicles move in platoons. Each platoon follows one of a few itineraries, which are routes with at most one
stop at a station. The same day is simulated many times, and after each, some platoons swap to the itinerary
that would have cost them least. This day-to-day swapping approaches a dynamic user equilibrium, in which no
platoon could do better at its own time of departure.

A platoon that needs a charge has fixed Gumbel tastes for the stations and for not charging, which makes its
choice a logit one. It pays the price of the period in which it departs. All draws come from one seed, so
equal prices give equal payoffs.

The simulated network has two kinds of node besides those of the roads:

- Each station is a node behind a link that lets only its capacity through. A loop at the station's road node
  would be simpler, but UXsim has been seen to skip such loops.
- Each destination has an exit node, because UXsim ends a trip at its first visit to the destination, and a
  route may pass there on the way to a station.

The market's `terms` give the `kwh` of a charge, the cost of a second (`value_of_time`) and that of not
charging (`outside_cost`). Its `simulation` gives the `days`, the vehicles in a `platoon`, and the first day's
`swap_probability`. The itineraries of all platoons are the rows of one table, in which `offsets` marks each
platoon's rows. A row has its `links` in the order of travel, padded with -1, and its `station`, or -1 for
none. Links are numbered with the roads first, and then each station's way in and way out. A link leads from
its `tail` to its `head`. Its jam density is its vehicles a metre at a standstill, and its merge priority is
its weight against the other links that merge at its end.
"""

import importlib.util
from typing import Any

import numpy as np

from graphsched.core.errors import InputError
from graphsched.problems.pricing.instance import Market
from graphsched.problems.pricing.network import LinkDynamics, Network
from graphsched.problems.pricing.solvers.itineraries import draw_platoons, list_itineraries
from graphsched.problems.pricing.solvers.traffic import require_network

_CONNECTOR_SPEED_M_S = 20.0
"""The speed on the short links that lead out of a station or to an exit node."""
_JAM_DENSITY_PER_M = 0.2
"""UXsim's default, which holds on the links of a station."""
_WAY_IN_STEPS = 4
"""The time steps that the way into a station takes when it is empty."""
_EXIT_LANES = 4
"""Enough that the link to an exit node holds nobody up."""
_EXTRA_PERIODS = 3
"""How long the simulation goes on after the last period, besides twice the longest itinerary's time."""
_SWAP_HALVING_DAYS = 4
"""The chance of a swap on day d is the first day's, over 1 + d / this."""
_MIN_VALUE_OF_TIME = 1e-9
"""Drivers who do not value time still prefer the quicker of two routes."""

_LinkArguments = dict[str, Any]
"""The keyword arguments of UXsim's `World.addLink`."""


def _road_node(node: int | None) -> str:
    return f"n{node}"


def _station_node(station: int) -> str:
    return f"s{station}"


def _exit_node(node: int) -> str:
    return f"d{node}"


def _connector(start_node: str, end_node: str, step_s: float) -> _LinkArguments:
    """Return a short link, which takes two time steps."""
    return {
        "start_node": start_node,
        "end_node": end_node,
        "length": 2 * _CONNECTOR_SPEED_M_S * step_s,
        "free_flow_speed": _CONNECTOR_SPEED_M_S,
    }


def _road_links(network: Network, dynamics: LinkDynamics) -> list[_LinkArguments]:
    return [
        {
            "start_node": _road_node(network.links.tail[link]),
            "end_node": _road_node(network.links.head[link]),
            "length": dynamics.length_m[link],
            "free_flow_speed": dynamics.speed_m_s[link],
            "jam_density": dynamics.jam_density_per_m[link],
            "merge_priority": dynamics.merge_priority[link],
        }
        for link in range(len(network.links.tail))
    ]


def _station_links(market: Market, network: Network, step_s: float) -> list[_LinkArguments]:
    """Return each station's way in and way out, in the order in which itineraries number them."""
    links = []
    # A capacity is the vehicles that a station serves in a period, and its `node` is where it stands.
    for index, capacity in enumerate(market.capacities(network)):
        road_node = _road_node(market.stations[index].node)
        # The way in holds two periods' worth of vehicles before its queue reaches the road.
        length_m = max(2 * capacity / _JAM_DENSITY_PER_M, _WAY_IN_STEPS * _CONNECTOR_SPEED_M_S * step_s)
        way_in = {
            "start_node": road_node,
            "end_node": _station_node(index),
            "capacity_out": capacity / market.period_s,  # vehicles a second
            "length": length_m,
            "free_flow_speed": length_m / (_WAY_IN_STEPS * step_s),
        }
        links += [way_in, _connector(_station_node(index), road_node, step_s)]
    return links


class SimulatedEvaluator:
    """Gives the payoffs of one market's stations by simulation. Call it with prices [stations, periods].

    Args:
        market: A game whose network was read from UXsim's files.

    Raises:
        InputError: If UXsim is not installed, the network is of another kind, or no platoon needs a charge.
    """

    def __init__(self, market: Market) -> None:
        network = require_network(market)
        if importlib.util.find_spec("uxsim") is None:
            raise InputError("the uxsim evaluator needs UXsim: pip install 'graphsched[uxsim]'")
        # `dynamics` has the links' lengths, speeds, jam densities and merge priorities.
        if network.dynamics is None:
            raise InputError("the uxsim evaluator needs a network in UXsim's CSV files", market.source)
        self._terms = market.terms
        self._settings = market.simulation
        # [stations, 1] or [stations, periods]: what each pays for a kWh.
        self._cost = market.column("cost")
        # UXsim's time step is a driver's reaction time, 1 s, for each vehicle of a platoon.
        self._step_s = float(market.simulation.platoon)

        rng = np.random.default_rng(market.simulation.seed)
        platoons = self._platoons = draw_platoons(market, network, rng)
        if not platoons.needs_charge.any():
            raise InputError("has too few trips for even one platoon to need a charge", market.source)
        # `market.profile` has one entry for each period.
        last_period = len(market.profile) - 1
        self._departure_period = np.minimum(platoons.departure_s // market.period_s, last_period).astype(int)
        self._itineraries = list_itineraries(market, network, platoons)
        self._platoon_of = np.repeat(np.arange(len(platoons.origin)), np.diff(self._itineraries.offsets))
        """int64 [itineraries]: the platoon that may choose each."""
        self._preference_cost = self._draw_preference_costs(len(market.stations), rng)

        self._links = _road_links(network, network.dynamics) + _station_links(market, network, self._step_s)
        self._free_flow_s = np.array([link["length"] / link["free_flow_speed"] for link in self._links])
        link_numbers = np.arange(len(self._links)) - len(network.links.tail)
        self._is_way_in = (link_numbers >= 0) & (link_numbers % 2 == 0)
        """bool [links]: whether the link leads into a station, and so holds its queue."""
        # The appended 0 is the time of the padding, -1.
        longest_s = np.append(self._free_flow_s, 0)[self._itineraries.links].sum(axis=1).max()
        self._horizon_s = (len(market.profile) + _EXTRA_PERIODS) * market.period_s + 2 * longest_s

    def __call__(self, prices: np.ndarray) -> dict[str, Any]:
        """Evaluate prices [stations, periods].

        Returns:
            `payoffs` and `flows`, both [stations, periods], where a flow counts the vehicles that charged and
            then arrived; `wait_s`, the mean time that those spent in the station's queue, or 0 if there were
            none; and `gap`, which is what the platoons could save by swapping, over the cost of their travel
            time. These are means over the last quarter of the days. `first_gap` is the first day's, and
            `unfinished` counts the vehicles that did not arrive on the last day.
        """
        import matplotlib  # It is slow to import, and only UXsim needs it.

        settings, terms, station = self._settings, self._terms, self._itineraries.station
        price = prices[station, self._departure_period[self._platoon_of]]
        cost_without_time = self._preference_cost + terms.kwh * price * (station >= 0)
        value_of_time = max(terms.value_of_time, _MIN_VALUE_OF_TIME)
        free_flow_durations_s, _ = self._durations_and_waits_s(self._free_flow_s[:, None])
        chosen = self._cheapest(cost_without_time + value_of_time * free_flow_durations_s)

        rng = np.random.default_rng(settings.seed)
        daily_flows, daily_total_waits_s = np.zeros((2, settings.days, *prices.shape))
        gaps, unfinished = [], 0
        for day in range(settings.days):
            with matplotlib.rc_context():  # UXsim would change the font of every later plot.
                link_times_s, arrived = self._simulate_day(chosen)
            charged = arrived & (station[chosen] >= 0)
            slots = station[chosen][charged], self._departure_period[charged]
            np.add.at(daily_flows[day], slots, settings.platoon)
            unfinished = settings.platoon * int((~arrived).sum())

            durations_s, waits_s = self._durations_and_waits_s(link_times_s)
            np.add.at(daily_total_waits_s[day], slots, settings.platoon * waits_s[chosen][charged])
            costs = cost_without_time + value_of_time * durations_s
            best = self._cheapest(costs)
            possible_saving = (costs[chosen] - costs[best]).sum()
            gaps.append(possible_saving / (value_of_time * durations_s[chosen].sum() + 1e-300))
            swap_probability = settings.swap_probability / (1 + day / _SWAP_HALVING_DAYS)
            chosen = np.where(rng.random(len(chosen)) < swap_probability, best, chosen)

        averaged_days = max(1, settings.days // 4)
        flows = daily_flows[-averaged_days:].mean(axis=0)
        return {
            "payoffs": (prices - self._cost) * terms.kwh * flows,
            "flows": flows,
            "wait_s": daily_total_waits_s[-averaged_days:].mean(axis=0) / np.where(flows > 0, flows, 1),
            "gap": np.mean(gaps[-averaged_days:]),
            "first_gap": gaps[0],
            "unfinished": unfinished,
        }

    def _draw_preference_costs(self, station_count: int, rng: np.random.Generator) -> np.ndarray:
        """Return each itinerary's cost apart from price and time: that of not charging, less the taste."""
        platoons, station = self._platoons, self._itineraries.station
        # The last column is the taste for not charging, which the station number -1 selects.
        tastes = rng.gumbel(0, self._terms.logit_scale, (len(platoons.origin), station_count + 1))
        outside_cost = self._terms.outside_cost * (station < 0)
        return (outside_cost - tastes[self._platoon_of, station]) * platoons.needs_charge[self._platoon_of]

    def _build_world(self) -> tuple[Any, list[Any], dict[int, Any]]:
        """Return a UXsim world without vehicles, its links, and the exit link of each destination."""
        import uxsim

        world = uxsim.World(
            cpp=True,  # UXsim's C++ engine
            deltan=self._settings.platoon,  # the vehicles in a platoon
            tmax=self._horizon_s,  # when the simulation ends
            random_seed=self._settings.seed,
            print_mode=0,
            save_mode=0,
            show_progress=0,
            vehicle_logging_timestep_interval=-1,  # no log of the vehicles' positions
        )
        destinations = np.unique(self._platoons.destination).tolist()
        link_ends = {link[end] for link in self._links for end in ("start_node", "end_node")}
        for name in [*sorted(link_ends | set(map(_road_node, destinations))), *map(_exit_node, destinations)]:
            world.addNode(name, 0, 0)  # The coordinates serve only for drawing.
        links = [world.addLink(f"l{index}", **link) for index, link in enumerate(self._links)]
        exit_links = {}
        for node in destinations:
            connector = _connector(_road_node(node), _exit_node(node), self._step_s)
            exit_links[node] = world.addLink(f"x{node}", number_of_lanes=_EXIT_LANES, **connector)
        return world, links, exit_links

    def _simulate_day(self, chosen: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Simulate each platoon on its `chosen` [platoons] row of the itineraries.

        Returns:
            Each link's travel time by the step at which it is entered, [links, steps], and whether each
            platoon arrived.
        """
        world, links, exit_links = self._build_world()
        platoons = self._platoons
        columns = platoons.origin, platoons.destination, platoons.departure_s, self._itineraries.links[chosen]
        vehicles = []
        for origin, destination, departure_s, route in zip(*map(np.ndarray.tolist, columns), strict=True):
            start_of_step_s = int(departure_s / self._step_s) * self._step_s
            vehicle = world.addVehicle(_road_node(origin), _exit_node(destination), start_of_step_s)
            vehicle.enforce_route([*(links[link] for link in route if link >= 0), exit_links[destination]])
            vehicles.append(vehicle)
        world.exec_simulation()
        link_times_s = np.array([self._travel_times_s(link) for link in links])
        # UXsim gives a vehicle the state "end" once it has reached its destination.
        arrived = np.array([vehicle.state == "end" for vehicle in vehicles])
        return np.maximum(link_times_s, self._free_flow_s[:, None]), arrived

    def _travel_times_s(self, link: Any) -> np.ndarray:
        """Return a UXsim link's travel time for each step of entry.

        It is read from the cumulative counts, since those also tell of vehicles that never left the link.
        """
        # `cum_arrival` and `cum_departure` count the vehicles that have entered and left, by each step.
        entered = np.maximum.accumulate(np.asarray(link.cum_arrival))
        departed = np.maximum.accumulate(np.asarray(link.cum_departure))
        exit_step = np.searchsorted(departed, entered - 1e-6)  # The margin allows for rounding.
        return self._step_s * (exit_step - np.arange(len(entered)))

    def _durations_and_waits_s(self, link_times_s: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
        """Return each itinerary's whole time and its time in a queue, under link times [links, steps]."""
        departure_s = self._platoons.departure_s[self._platoon_of]
        now_s, wait_s = departure_s.copy(), np.zeros(len(departure_s))
        for link in self._itineraries.links.T:
            step = np.minimum(now_s / self._step_s, link_times_s.shape[1] - 1).astype(int)
            spent_s = link_times_s[link, step] * (link >= 0)
            # The padding, -1, selects the last link, which is a way out.
            wait_s += (spent_s - self._free_flow_s[link]) * self._is_way_in[link]
            now_s += spent_s
        return now_s - departure_s, wait_s

    def _cheapest(self, costs: np.ndarray) -> np.ndarray:
        """Return each platoon's cheapest itinerary, given the costs of all itineraries."""
        return np.lexsort((costs, self._platoon_of))[self._itineraries.offsets[:-1]]
