"""Scenarios, and ways to play them, that the edge tests share."""

import numpy as np
from hypothesis import strategies as st

import graphsched
from graphsched.problems.edge.simulator import EdgeBatchEnv


def scenario(users, *tables, server=None, **keys):
    servers = [{"batch_time": table, **(server or {})} for table in tables]
    return graphsched.read(
        "edge", {"users": users, "max_wait": 10, "horizon": 100, "servers": servers, **keys}
    )


@st.composite
def scenarios(draw):
    """Small and awkward: whole times that tie, queues that fill, and tables that are not monotone."""
    users, count = draw(st.integers(1, 7)), draw(st.integers(1, 3))
    servers = []
    for index in range(count):
        table = draw(st.lists(st.integers(1, 9), min_size=1, max_size=3))
        near = draw(st.sets(st.integers(0, users - 1))) | set(range(index, users, count))
        room = len(table) + draw(st.sampled_from([0, 0, 1, 9]))
        servers.append({"batch_time": table, "max_queue": room, "reaches": sorted(near)})
    least = draw(st.sampled_from([0, 1, 2]))
    keys = {
        "min_wait": least,
        "max_wait": least + draw(st.sampled_from([0, 3, 12])),
        "service_noise": draw(st.sampled_from([0, 0, 0.3])),
        "start_spread": draw(st.sampled_from([0, 5])),
        "warmup": draw(st.sampled_from([0, 17])),
        "horizon": 90,
    }
    return graphsched.read("edge", {"users": users, "servers": servers, **keys})


def play(instance, decide, **settings):
    """The ended environment, and the sum of its rewards."""
    env, total = EdgeBatchEnv(instance, **settings), 0.0
    while turn := env.turn():
        total = total + env.step([decide(turn, env)])[0]
    return env, total


def at_random(instance, seed):
    rng = np.random.default_rng(seed)

    def decide(turn, _):
        if turn.role == "user.wait":
            return rng.integers(instance.min_wait, instance.max_wait, endpoint=True)
        return rng.choice(np.flatnonzero(turn.mask))

    return decide


def replayed_area(trace, user, low, high):
    """The area under one user's age, piece by piece."""
    own = (trace.user == user) & (trace.end <= high)
    area, fresh, since = 0.0, 0.0, 0.0
    for end, generated in [*sorted(zip(trace.end[own], trace.generated[own], strict=True)), (high, None)]:
        if end > low:
            area += ((end - fresh) ** 2 - (max(since, low) - fresh) ** 2) / 2
        fresh, since = generated, end
    return area
