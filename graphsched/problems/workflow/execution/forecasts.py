"""Correct a carbon forecast by its latest error, which tends to last for some hours.

The error is taken to follow an autoregressive process of order 1, so its expected value fades exponentially:

    corrected(t) = forecast(t) + error(s) * 2^(-(t - s) / half-life)

Here s is the start of the last step of the actual series that is over. Nothing later is read. In a `Curve`,
`values[i]` holds from `times_s[i]` up to `times_s[i + 1]`.
"""

from dataclasses import replace

import numpy as np

from graphsched.problems.workflow.carbon import mean_intensity
from graphsched.problems.workflow.instance import Host, Instance


def is_correctable(host: Host) -> bool:
    """Say whether a host has a dated forecast beside a dated actual series."""
    return host.actual_curve is not None and not (host.curve.repeats or host.actual_curve.repeats)


def with_corrected_forecasts(instance: Instance, now_s: float) -> Instance:
    """Return the instance with the forecasts to plan for at `now_s`, if its goal has `correct_forecast`."""
    half_life_s, cluster = instance.goal.correct_forecast, instance.cluster
    if half_life_s is None:
        return instance
    hosts = (_corrected(host, now_s, half_life_s) if is_correctable(host) else host for host in cluster.hosts)
    return replace(instance, cluster=replace(cluster, hosts=tuple(hosts)))


def _corrected(host: Host, now_s: float, half_life_s: float) -> Host:
    forecast, actual = host.curve, host.actual_curve
    assert actual is not None
    step = int(np.searchsorted(actual.times_s, now_s, "right")) - 2
    if step < 0:
        return host
    start_s, end_s = actual.times_s[step : step + 2]
    if start_s < forecast.times_s[0] or forecast.times_s[-1] < end_s:
        return host
    error = actual.values[step] - mean_intensity(host, start_s, end_s)
    fading = np.exp2(-np.maximum(forecast.times_s[:-1] - start_s, 0) / half_life_s)
    values = forecast.values + error * fading * (forecast.times_s[1:] > now_s)
    return replace(host, curve=replace(forecast, values=values.clip(0)))
