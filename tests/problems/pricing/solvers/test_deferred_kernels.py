"""The kernels that run as plain Python at first give the same bits once they are compiled."""

import dataclasses

import numpy as np
import pytest

import graphsched
from graphsched.problems.pricing.shortest_paths import forward_star, travel_times
from graphsched.problems.pricing.solvers import user_equilibrium
from graphsched.problems.pricing.solvers.station_choice import backlogs_of


def assert_same_both_ways(deferred_kernel, *arguments):
    kernel = deferred_kernel.__wrapped__
    np.testing.assert_array_equal(kernel.py_func(*arguments), kernel(*arguments), strict=True)


@pytest.mark.parametrize("seed", range(8))
def test_python_and_the_compiled_kernels_agree_exactly(seed, monkeypatch):
    rng = np.random.default_rng(seed)
    network = graphsched.generate("pricing", size="3x4", seed=seed)[0].network
    powers = rng.choice([0.5, 1.0, 2.7, 4.0], len(network.links.power))
    network = dataclasses.replace(network, links=network.links._replace(power=powers))
    kernel, results = user_equilibrium._gradient_projection.__wrapped__, []
    for way in (kernel.py_func, kernel):
        monkeypatch.setattr(user_equilibrium, "_gradient_projection", way)
        with np.errstate(all="ignore"):
            roads = user_equilibrium.solve_network(network, 1e-10)
        results.append((roads.flow.tolist(), roads.time.tolist(), roads.relative_gap))
    assert results[0] == results[1]
    assert_same_both_ways(travel_times, forward_star(network), roads.time, np.arange(len(network.nodes)))
    assert_same_both_ways(backlogs_of, 100 * rng.random((3, 4)), 60 * rng.random(3))
