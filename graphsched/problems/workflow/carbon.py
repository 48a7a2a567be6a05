"""The carbon of work on a host, for programs that cost placements of their own.

A task that uses `energy_j` on a host from `start_s` to `end_s` emits
`carbon_g(energy_j, mean_intensity(host, start_s, end_s))`. The checker counts it in the same way.

A host's `curve` is a step function of gCO2/kWh with the boundaries `times_s`. It either `repeats`, or is a
dated series from the file `source`, which covers only its own span.
"""

import math

from graphsched.core.errors import InputError
from graphsched.problems.workflow.check import mean_intensity as mean_of_curve
from graphsched.problems.workflow.curve import J_PER_KWH
from graphsched.problems.workflow.instance import Host


def mean_intensity(host: Host, start_s: float, end_s: float) -> float:
    """Return the exact time-weighted mean of a host's carbon intensity between two times.

    Args:
        host: One of an instance's `cluster.hosts`.
        start_s: The first time, in seconds from the start of the schedule.
        end_s: The second time. If it equals the first, the result is the intensity at that moment.

    Returns:
        The mean in gCO2/kWh.

    Raises:
        InputError: If a time is not finite, the end is before the start, or the host has a dated series that
            does not cover both.

    Examples:
        >>> host = graphsched.read("workflow").cluster.hosts[0]
        >>> intensity = mean_intensity(host, 1800, 7200)
    """
    span = f"{start_s:.12g} s to {end_s:.12g} s"
    if not (math.isfinite(start_s) and math.isfinite(end_s) and start_s <= end_s):
        raise InputError(f"{span} is no span of time; it needs a finite start, and an end that is no earlier")
    curve = host.curve
    first_s, last_s = curve.times_s[[0, -1]]
    if not curve.repeats and (start_s < first_s or last_s < end_s):
        covered = f"{first_s:.12g} s to {last_s:.12g} s"
        raise InputError(f"the carbon data of host '{host.name}' covers {covered}, not {span}", curve.source)
    return mean_of_curve(curve, start_s, end_s)


def carbon_g(energy_j: float, intensity_g_per_kwh: float) -> float:
    """Return the carbon of an energy: energy_j / 3,600,000 * intensity.

    Args:
        energy_j: The energy in joules.
        intensity_g_per_kwh: The carbon intensity in gCO2/kWh, such as `mean_intensity` gives.

    Returns:
        The carbon in grams of CO2.

    Examples:
        >>> carbon_g(1_800_000, 300)
        150.0
    """
    return energy_j / J_PER_KWH * intensity_g_per_kwh
