import numpy as np
import pytest
from scipy import stats

from graphsched.studies.statistics import compare, estimate, interquartile_mean


def runs(rng, effect, seeds=3, seed_noise=0.01):
    """Hard and easy instances, lucky and unlucky seeds, and heavy-tailed noise."""
    instances = rng.normal(1, 0.2, 24)
    return [
        instances + shift + rng.normal(0, seed_noise, (seeds, 1)) + 0.02 * rng.standard_t(3, (seeds, 24))
        for shift in (effect, 0)
    ]


def test_the_interquartile_mean():
    values = np.random.default_rng(0).normal(size=40)
    assert interquartile_mean(values) == pytest.approx(stats.trim_mean(values, 0.25))
    assert interquartile_mean(np.array([100.0, 1, 2, 3, 8])) == pytest.approx((0.75 * 2 + 3 + 0.75 * 8) / 2.5)
    assert estimate(np.full((3, 5), 2.0)) == pytest.approx((2, 2, 2))


@pytest.mark.parametrize("seed_noise", [0, 0.01, 0.1])
def test_without_an_effect_few_differences_are_clear(seed_noise):
    rng = np.random.default_rng(0)
    verdicts = [compare(*runs(rng, 0, seed_noise=seed_noise))[1] for _ in range(600)]
    assert verdicts.count("no clear difference") >= 0.92 * 600


def test_a_known_effect_is_found_and_covered_though_instances_differ_far_more():
    rng = np.random.default_rng(0)
    found = [compare(*runs(rng, -0.05, seeds=5)) for _ in range(100)]
    assert sum(verdict == "better" for _, verdict in found) >= 95
    assert sum(each.low <= -0.05 <= each.high for each, _ in found) >= 92
    assert compare(*runs(rng, 0.2))[1] == "worse"


def test_one_seed_shows_nothing():
    assert compare(*runs(np.random.default_rng(0), -0.5, seeds=1))[1] == "no clear difference"
