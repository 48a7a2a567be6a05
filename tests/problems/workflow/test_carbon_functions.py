"""The public functions for a host's mean intensity and for the carbon of an energy."""

import math

import numpy as np
import pytest

from graphsched import InputError
from graphsched.problems.workflow import carbon_g, mean_intensity
from graphsched.problems.workflow.curve import Curve
from graphsched.problems.workflow.instance import Host

DAILY = Host("daily", 1, 0, 1, Curve.hourly([100, 400] + [200] * 21 + [700]))
DATED = Host("dated", 1, 0, 1, Curve(np.array([-60.0, 60, 240]), np.array([50.0, 20]), False, "grid.csv"))


@pytest.mark.parametrize(
    ("host", "start_s", "end_s", "expected"),
    [
        (DAILY, 3600, 3600, 400),
        (DAILY, 3597, 3601, (3 * 100 + 400) / 4),
        (DAILY, 86_400 - 900, 86_400 + 1800, (700 + 2 * 100) / 3),
        (DAILY, -1800, 1800, (700 + 100) / 2),
        (DAILY, 5000, 5000 + 3 * 86_400, 5400 / 24),
        (DATED, 0, 240, (50 + 3 * 20) / 4),
    ],
)
def test_the_mean_intensity_on_worked_cases(host, start_s, end_s, expected):
    assert mean_intensity(host, start_s, end_s) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("start_s", "end_s", "message"),
    [
        (0, 241, "grid.csv: .* host 'dated' covers -60 s to 240 s, not 0 s to 241 s"),
        (-61, 0, "covers"),
        (9, 8, "no span of time"),
        (0, math.nan, "no span of time"),
    ],
)
def test_a_span_without_data_is_refused(start_s, end_s, message):
    with pytest.raises(InputError, match=message):
        mean_intensity(DATED, start_s, end_s)


def test_half_a_kilowatt_hour_emits_half_the_intensity():
    assert carbon_g(1_800_000, 300) == 150
