"""The interquartile mean, and the error rates of its intervals on synthetic scores."""

import numpy as np
import pytest
from scipy import stats

from graphsched.studies.statistics import estimate, interquartile_mean, mean, paired_difference


def synthetic_scores(rng, effect, seeds=3, seed_noise=0.01):
    """Return scores [seeds, 24] with and without an effect. Instances and seeds vary, with heavy tails."""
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


def test_the_mean_of_one_seed_has_students_interval():
    scores = np.random.default_rng(0).exponential(size=30)
    value, low, high = estimate(scores[np.newaxis], mean)
    assert value == pytest.approx(scores.mean())
    expected_low, expected_high = stats.ttest_1samp(scores, 0).confidence_interval()
    assert high - low == pytest.approx(expected_high - expected_low, rel=0.1)


@pytest.mark.parametrize("seed_noise", [0, 0.01, 0.1])
def test_without_an_effect_few_differences_are_clear(seed_noise):
    rng = np.random.default_rng(0)
    verdicts = [paired_difference(*synthetic_scores(rng, 0, seed_noise=seed_noise))[1] for _ in range(600)]
    assert verdicts.count("no clear difference") >= 0.92 * 600


def test_a_known_effect_is_found_and_covered_though_instances_differ_far_more():
    rng = np.random.default_rng(0)
    comparisons = [paired_difference(*synthetic_scores(rng, -0.05, seeds=5)) for _ in range(100)]
    assert sum(verdict == "better" for _, verdict in comparisons) >= 95
    assert sum(interval.low <= -0.05 <= interval.high for interval, _ in comparisons) >= 92
    assert paired_difference(*synthetic_scores(rng, 0.2))[1] == "worse"


def test_one_seed_gives_no_clear_difference():
    assert (
        paired_difference(*synthetic_scores(np.random.default_rng(0), -0.5, seeds=1))[1]
        == "no clear difference"
    )
