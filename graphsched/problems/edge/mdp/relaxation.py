"""The fluid relaxation: how the servers would be shared if users were divisible and nothing were random.

A user waits from `min_wait` to `max_wait` between the end of a task and its next one. Its period x is the
time between two of its tasks, and its response time y is the time from a task's generation to its end. A
server that runs batches of b back to back, each taking P(b), for a load of n users gives each of them

    x = n P(b) / b,    y = max(P(b), x - max_wait),    and the average age x / 2 + y.

The sum of the ages is minimised with prices. A server's price is its marginal age: what one more user would
add to that sum. At a given price, a server chooses b and x to maximise

    time_price = (price - x / 2 - y) n,

which is the Lagrange multiplier of its time. This gives its supply curve, the load that it takes at each
price. Users then move between servers until none reaches a server that is cheaper than its own.

The result takes no decision. It sets the units of the features and the prices of the team reward. Unlike the
lower bound it respects `max_wait`, and it takes under a millisecond.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.arrays import record
from graphsched.core.compiled import inline, kernel
from graphsched.core.memo import per_instance
from graphsched.problems.edge.instance import Scenario

OPERATING_POINT = record("", "price period response time_price batch_size load")
"""How a server runs at one price: its x, y, time_price, b and n in the equations above."""

_CURVE_POINTS = 160
"""The number of points on a supply curve."""
_MAX_SWEEPS = 400
"""The most sweeps over all users in which load is moved."""
_PRICE_TOLERANCE = 1e-3
"""Two prices whose relative difference is below this count as equal."""
_BISECTIONS = 24
"""How often the interval is halved in the search for the load to move."""


class FluidAllocation(NamedTuple):
    """The solution of the fluid relaxation."""

    servers: np.ndarray
    """OPERATING_POINT [servers]"""
    users: np.ndarray
    """OPERATING_POINT [users]: the mean over each user's servers, weighted by `share`."""
    share: np.ndarray
    """float64 [users, servers]: the part of each user that each server serves. Rows sum to 1."""
    age: float
    """The average age of all users. This fluid age is the unit of time in features and rewards."""


@inline
def _write_best_point(
    batch_times: np.ndarray, price: float, min_wait: float, max_wait: float, point: np.record
) -> None:
    """Fill `point` with the batch size and period that give the highest time price at this price."""
    point.price = price
    point.time_price = -np.inf
    for size in range(1, len(batch_times) + 1):
        duration = batch_times[size - 1]
        # The maximum is at price - P(b) where y = P(b), and at (price + max_wait) / 3 where y = x - max_wait.
        period = min(price - duration, max(duration + max_wait, (price + max_wait) / 3))
        period = max(period, duration + min_wait)
        response = max(duration, period - max_wait)
        load = period * size / duration
        time_price = (price - period / 2 - response) * load
        if time_price > point.time_price:
            point.period = period
            point.response = response
            point.time_price = time_price
            point.batch_size = size
            point.load = load


def _price_range(batch_times: np.ndarray, user_count: int, min_wait: float) -> tuple[float, float]:
    """Return the price at which a server just begins to take users, and one at which it takes them all."""
    # This is the least possible age, x / 2 + y, at x = P + min_wait and y = P.
    lowest = 1.5 * batch_times.min() + min_wait / 2
    return lowest, lowest + 3 * (
        batch_times.max() + min_wait + user_count * batch_times[-1] / len(batch_times)
    )


@kernel
def _write_supply_curve(
    batch_times: np.ndarray,
    lowest: float,
    highest: float,
    min_wait: float,
    max_wait: float,
    curve: np.ndarray,
) -> None:
    """Fill `curve` with a server's operating points, at prices that rise geometrically.

    The first two points share the lowest price, so that the load can rise from 0 there.
    """
    for index in range(_CURVE_POINTS):
        price = lowest * (highest / lowest) ** (max(index - 1, 0) / (_CURVE_POINTS - 2))
        _write_best_point(batch_times, price, min_wait, max_wait, curve[index])
        # Where a limit on the wait fixes the load, a slight slope keeps the price of that load unique.
        curve[index].load *= (price / lowest) ** 0.002
    curve[0].load = 0.0


@inline
def _price_at(curve: np.ndarray, load: float) -> float:
    """Return the price at which a server takes this load, by interpolation on its supply curve."""
    low, high = 0, _CURVE_POINTS - 1
    while high - low > 1:
        middle = (low + high) // 2
        low, high = (middle, high) if curve[middle].load <= load else (low, middle)
    fraction = (load - curve[low].load) / max(curve[high].load - curve[low].load, 1e-12)
    return curve[low].price + min(max(fraction, 0.0), 1.0) * (curve[high].price - curve[low].price)


@inline
def _load_to_move(
    source_curve: np.ndarray, source_load: float, target_curve: np.ndarray, target_load: float, limit: float
) -> float:
    """Return the load, at most `limit`, whose move from source to target makes their prices equal."""
    if _price_at(source_curve, source_load - limit) >= _price_at(target_curve, target_load + limit):
        return limit
    low, high = 0.0, limit
    for _ in range(_BISECTIONS):
        moved = (low + high) / 2
        source_price = _price_at(source_curve, source_load - moved)
        target_price = _price_at(target_curve, target_load + moved)
        low, high = (moved, high) if source_price > target_price else (low, moved)
    return high


@kernel
def _balance_loads(
    curves: np.ndarray, reach: np.ndarray, share: np.ndarray, load: np.ndarray, price: np.ndarray
) -> None:
    """Bring each server's `load` to equilibrium, and write its `price` there.

    `reach` is bool [users, servers], and `share` the split of the users that gives the loads. Each user in
    turn moves load from the most expensive server that it uses to the cheapest that it reaches.
    """
    user_count, server_count = reach.shape
    for server in range(server_count):
        price[server] = _price_at(curves[server], load[server])
    for _ in range(_MAX_SWEEPS):
        converged = True
        for user in range(user_count):
            source = target = -1
            for server in range(server_count):
                if reach[user, server] and (target < 0 or price[server] < price[target]):
                    target = server
                if share[user, server] > 0 and (source < 0 or price[server] > price[source]):
                    source = server
            if price[source] > price[target] * (1 + _PRICE_TOLERANCE):
                converged = False
                limit = share[user, source]
                moved = _load_to_move(curves[source], load[source], curves[target], load[target], limit)
                for server, change in ((source, -moved), (target, moved)):
                    share[user, server] += change
                    load[server] += change
                    price[server] = _price_at(curves[server], load[server])
        if converged:
            break


@kernel
def _write_final_point(
    batch_times: np.ndarray, price: float, min_wait: float, max_wait: float, points: np.ndarray
) -> None:
    """Fill `points[0]` with a server's operating point at its equilibrium price."""
    _write_best_point(batch_times, price, min_wait, max_wait, points[0])
    points[0].time_price = max(points[0].time_price, 0.0)


def _symmetric_shares(reach: np.ndarray, load: np.ndarray, price: np.ndarray) -> np.ndarray:
    """Split each user over its cheapest servers, in proportion to their loads.

    Many splits give the same loads. This one gives equal shares to users who reach the same servers.
    """
    reachable_price = np.where(reach, price, np.inf)
    is_cheapest = reachable_price <= reachable_price.min(axis=1, keepdims=True) * (1 + 10 * _PRICE_TOLERANCE)
    share = is_cheapest * (load + 1e-9)
    return share / share.sum(axis=1, keepdims=True)


@per_instance
def fluid_relaxation(scenario: Scenario) -> FluidAllocation:
    """Solve the fluid relaxation of a scenario. The result is cached."""
    min_wait, max_wait = float(scenario.min_wait), float(scenario.max_wait)
    server_count = len(scenario.servers)
    # A batch cannot have more members than its server has users.
    # `reaches` lists those users, and entry b - 1 of `batch_time` is P(b).
    batch_times = [server.batch_time[: max(len(server.reaches), 1)] for server in scenario.servers]
    curves = np.empty((server_count, _CURVE_POINTS), OPERATING_POINT)
    for index, server in enumerate(scenario.servers):
        lowest, highest = _price_range(batch_times[index], len(server.reaches), min_wait)
        _write_supply_curve(batch_times[index], lowest, highest, min_wait, max_wait, curves[index])
    # `scenario.reach` is bool [users, servers]: who can send tasks to which server.
    even_shares = scenario.reach / scenario.reach.sum(axis=1, keepdims=True)
    load, price = even_shares.sum(axis=0), np.empty(server_count)
    _balance_loads(curves, scenario.reach, even_shares, load, price)

    servers = np.empty(server_count, OPERATING_POINT)
    for index in range(server_count):
        _write_final_point(batch_times[index], price[index], min_wait, max_wait, servers[index:])
    servers["load"] = load
    share = _symmetric_shares(scenario.reach, load, price)
    # Every field is a float, so one matrix product averages them all.
    users = (share @ servers.view(float).reshape(server_count, -1)).view(OPERATING_POINT).ravel()
    # By the equation of `time_price`, the ages add up to all users' prices less all time prices.
    age = float(users["price"].sum() - servers["time_price"].sum()) / scenario.users
    return FluidAllocation(servers, users, share, age)
