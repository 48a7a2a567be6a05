"""The cleanest delay of a plan, against counting second by second."""

import numpy as np
import pytest
from snakemake_scheduler_plugin_graphsched.carbon import Series


@pytest.mark.parametrize("seed", range(20))
def test_the_delay_of_an_even_load_is_the_best_of_all(seed):
    rng = np.random.default_rng(seed)
    times_s = np.append(-3, np.cumsum(rng.integers(5, 30, 20)))
    values = rng.integers(0, 5, 20) * 100.0
    each_second = np.repeat(values, np.diff(times_s))[3:]
    # A chain of three jobs of two cores, which starts at 4 s.
    runtime_s = rng.integers(1, 20, 3)
    start_s, length_s = 4 + np.cumsum(runtime_s) - runtime_s, runtime_s.sum()
    limit_s = rng.integers(4 + length_s, times_s[-1])
    sums = [each_second[start : start + length_s].sum() for start in range(4, limit_s - length_s + 1)]
    series = Series(times_s.astype(float), values)
    assert series.cleanest_delay_s(1.0 * start_s, 1.0 * runtime_s, np.full(3, 2), limit_s) == np.argmin(sums)


def test_the_wide_end_of_a_long_plan_goes_into_the_clean_step():
    series = Series(np.array([0.0, 5000, 5010, 9000]), np.array([500.0, 0, 500]))
    cores = np.append(np.ones(990), np.full(10, 8))
    assert series.cleanest_delay_s(np.arange(1000.0), np.ones(1000), cores, 9000) == 4010


def test_only_a_cleaner_start_counts_as_cleaner():
    series = Series(np.array([0.0, 10, 20, 30, 40]), np.array([300.0, 100, 300, 500]))
    start_s, runtime_s = np.array([10.0, 20, 30, 10]), np.array([10.0, 10, 10, 0])
    assert series.is_cleaner_later(0.0, start_s, runtime_s).tolist() == [True, False, False, False]
