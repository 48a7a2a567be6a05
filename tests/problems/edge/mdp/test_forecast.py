"""The forecast of a server's batches."""

import numpy as np
import pytest

from graphsched.problems.edge.mdp.forecast.moments import remaining_time


def test_the_forecast_of_a_running_batch_is_its_conditional_mean_and_variance():
    times = 4 * np.random.default_rng(0).lognormal(-(0.3**2) / 2, 0.3, 2_000_000)
    for elapsed in (0.0, 3.0, 6.0):
        left = times[times > elapsed] - elapsed
        assert remaining_time(4.0, elapsed, 0.3) == pytest.approx((left.mean(), left.var()), rel=0.02)
