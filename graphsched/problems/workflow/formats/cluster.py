"""Read a cluster file (TOML), and check the hosts and VMs that any format states.

Speeds are in millions of instructions a second (MIPS). The cluster's `start` is the time of the schedule's
second 0, and each host's carbon intensity curve is shifted to count from it.

A `Curve` is a step function of gCO2/kWh. It either `repeats`, as `Curve.hourly` does with one value for each
hour, or is a dated series, which `read_carbon` reads from a file. `with_origin(time_s)` makes that time its
second 0. `CarbonSettings` has the keys that name such a file's columns, unit, order of dates and time
zone. `resolve_reference` finds a file relative to the one that names it. `Positive` and `NonNegative` are
finite numbers, `HourlyValues` is one number or 24, and a `Moment` is a date and time with its zone.
"""

import os
from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from datetime import datetime
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from graphsched.core.errors import InputError, unknown
from graphsched.core.settings import Settings, validate
from graphsched.io.documents import read_toml, require_format
from graphsched.io.paths import resolve_reference
from graphsched.io.tables import naming_unread_columns
from graphsched.problems.workflow.curve import Curve
from graphsched.problems.workflow.formats.carbon import CarbonSettings, ForecastSettings, read_carbon
from graphsched.problems.workflow.formats.fields import HourlyValues, NonNegative, Positive
from graphsched.problems.workflow.instance import Cluster, Host, Vm
from graphsched.problems.workflow.options import Moment

_FORMAT = 1
"""The newest format version that is read."""
DEFAULT_REFERENCE_MIPS = 1000.0
"""The speed at which runtimes count as measured, unless the cluster file states one."""


class HostEntry(Settings):
    """A host as a file states it, without its carbon intensity, which each format states in its own way."""

    name: str
    mips: Positive
    idle_watts: NonNegative
    peak_watts: NonNegative

    def to_host(self, curve: Curve) -> Host:
        """Return the host, with this carbon intensity curve."""
        return Host(self.name, self.mips, self.idle_watts, self.peak_watts, curve)


class VmEntry(Settings):
    """A VM as a file states it."""

    name: str
    host: str
    """The name of its host."""
    mips: Positive
    memory_mb: NonNegative | None = None
    """None is unlimited."""
    cores: int | None = Field(default=None, ge=1, le=1_000_000)
    """None is one core or, if no VM states cores, room for one task of any width."""


class _TomlHost(HostEntry, CarbonSettings):
    """A `[[hosts]]` table, which also has the keys that say how to read its carbon file."""

    carbon: Any
    """The path of a dated series, or one number or 24, which are gCO2/kWh unless `unit` says otherwise."""
    forecast: Any = None
    """The intensity to plan for, stated like `carbon`, which then holds what came true."""


class _InlineCarbon(Settings):
    """The key `carbon` or `forecast` when it holds numbers."""

    carbon: HourlyValues = Field(default_factory=list)
    forecast: HourlyValues = Field(default_factory=list)


class _ClusterFile(Settings):
    format: int = _FORMAT
    start: Moment | None = None
    """The time of second 0. With None it is any midnight in UTC, and every curve must repeat."""
    reference_mips: Positive = DEFAULT_REFERENCE_MIPS
    """The speed of the machine on which a workflow's runtimes were measured."""
    bandwidth_mbps: Positive | None = None
    """Megabits a second between two hosts. With None, transfers take no time."""
    hosts: list[_TomlHost] = Field(min_length=1)
    vms: list[VmEntry] = Field(min_length=1)


@naming_unread_columns()  # Several hosts may read different columns of one file.
def read_cluster(path: Path, start: datetime | None) -> tuple[Cluster, float]:
    """Read a cluster file and the carbon files that it names.

    Args:
        path: The TOML file.
        start: The time of second 0, or None for the one that the file states.

    Returns:
        The cluster, and the file's `reference_mips`.

    Raises:
        InputError: One of the files is missing or wrong.
    """
    data = read_toml(path)
    require_format(data.get("format", _FORMAT), _FORMAT, path)
    file = validate(_ClusterFile, data, path)
    start = start or file.start
    hosts = [_read_host(entry, path).with_origin(_unix_time_s(start)) for entry in file.hosts]
    cluster = build_cluster(hosts, file.vms, file.bandwidth_mbps, start, str(path))
    return replace(cluster, reference_mips=file.reference_mips), file.reference_mips


def build_cluster(
    hosts: Sequence[Host],
    vms: Sequence[VmEntry],
    bandwidth_mbps: float | None,
    start: datetime | None,
    source: str,
) -> Cluster:
    """Check the hosts and VMs that the file `source` states, and return their cluster.

    Raises:
        InputError: A name is used twice, a VM's host is unknown, a host's peak power is below its idle
            power, or a host has a dated carbon series and there is no `start`.
    """
    for kind, names in (("host", [host.name for host in hosts]), ("VM", [vm.name for vm in vms])):
        name, count = Counter(names).most_common(1)[0]
        if count > 1:
            raise InputError(f"{count} {kind}s are named '{name}'", source)
    for host in hosts:
        if host.peak_watts < host.idle_watts:
            cause = f"peak power ({host.peak_watts:g} W) is below idle power ({host.idle_watts:g} W)"
            raise InputError(cause, source, f"host '{host.name}'")
        if start is None and not (host.curve.repeats and (host.actual_curve or host.curve).repeats):
            cause = "has a dated carbon series, so the time of second 0 is needed; set start, or give --start"
            raise InputError(cause, source, f"host '{host.name}'")
    host_index = {host.name: index for index, host in enumerate(hosts)}
    for vm in vms:
        if vm.host not in host_index:
            raise InputError(unknown("host", vm.host, host_index), source, f"VM '{vm.name}'")
    checked_vms = tuple(
        Vm(vm.name, host_index[vm.host], vm.mips, np.inf if vm.memory_mb is None else vm.memory_mb, vm.cores)
        for vm in vms
    )
    return Cluster(tuple(hosts), checked_vms, bandwidth_mbps, start, source)


def with_start(cluster: Cluster, start: datetime) -> Cluster:
    """Return the cluster with second 0 at `start`, and its carbon curves shifted to match."""
    shift_s = _unix_time_s(start) - _unix_time_s(cluster.start)
    return replace(cluster, hosts=tuple(host.with_origin(shift_s) for host in cluster.hosts), start=start)


def _unix_time_s(start: datetime | None) -> float:
    """A cluster without a start counts from a midnight in UTC, and Unix time 0 is one."""
    return start.timestamp() if start else 0.0


def _read_host(entry: _TomlHost, cluster_path: Path) -> Host:
    """Return a host whose curves run over Unix time. If it has a forecast, that is its `curve`."""
    if entry.forecast is None and entry.forecast_column is None:
        return entry.to_host(_read_curve(entry, "carbon", entry, cluster_path))
    forecast_key = "carbon" if entry.forecast is None else "forecast"
    if entry.forecast_column and not isinstance(getattr(entry, forecast_key), str):
        cause = f"has a forecast_column, so its {forecast_key} must be the path of a file"
        raise InputError(cause, cluster_path, f"host '{entry.name}'")
    shares_file = entry.forecast in (None, entry.carbon)
    settings = entry if shares_file else entry.model_copy(update={"forecast_column": None})
    actual = _read_curve(entry, "carbon", settings, cluster_path)
    forecast = _read_curve(entry, forecast_key, ForecastSettings.of(entry), cluster_path)
    if actual.source and (actual.source, actual.column) == (forecast.source, forecast.column):
        cause = (
            f"its forecast and its actual intensity are both '{actual.column}' of {actual.source}; "
            "set forecast_column and intensity_column to two columns"
        )
        raise InputError(cause, cluster_path, f"host '{entry.name}'")
    return replace(entry.to_host(forecast), actual_curve=actual)


def _read_curve(host: _TomlHost, key: str, settings: CarbonSettings, cluster_path: Path) -> Curve:
    """Return the intensity that the host's key `carbon` or `forecast` states, over Unix time."""
    place, stated = f"host '{host.name}'", getattr(host, key)
    if isinstance(stated, str):
        carbon_path = resolve_reference(cluster_path, stated)
        if os.path.exists(carbon_path):  # noqa: PTH110  Path.exists fails on too long a name.
            return read_carbon(carbon_path, settings)
        is_quoted_number = stated.replace(".", "", 1).isdigit()
        if not is_quoted_number:
            raise InputError(f"its {key} file {carbon_path} does not exist", cluster_path, place)
    values = getattr(validate(_InlineCarbon, {key: stated}, f"{cluster_path}: {place}"), key)
    return Curve.hourly([value * (host.unit_g_per_kwh or 1.0) for value in values])
