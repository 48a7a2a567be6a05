"""The hosts and clock times that a CSV schedule shows beside its VMs and seconds.

A `Label` has a placement's `host`, `start_time` and `end_time`, as text. They only repeat what its `vm`,
`start` and `end` say, so one that disagrees gives a warning. `cluster.start` is the time of second 0.
"""

import contextlib
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import UTC, datetime, timedelta

from graphsched.core.errors import warn
from graphsched.io.tables import restore_names
from graphsched.io.times import parse_stamp
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.solution import Label, Placement, Schedule

_CLOCK_TOLERANCE = timedelta(seconds=1)


def with_labels(instance: Instance, schedule: Schedule) -> Schedule:
    """Return the schedule with each task's host and, if the cluster has a start, its clock times in UTC."""
    labels = [
        Label(
            _host_name(instance, row.vm),
            *(_as_text(_moment(instance, time_s)) for time_s in (row.start, row.end)),
        )
        for row in schedule.tasks
    ]
    return replace(schedule, labels=tuple(labels))


def warn_of_edited_labels(instance: Instance, rows: Sequence[Placement], labels: Sequence[Label]) -> None:
    """Warn once if hosts or clock times disagree with the VMs and seconds, which are what counts."""
    if len(labels) != len(rows):
        return
    if instance.cluster.start is None and any(label.start_time or label.end_time for label in labels):
        warn("the schedule's clock times are not read, since the cluster has no start")
    if edits := list(_edits(instance, rows, labels)):
        warn(
            f"{len(edits)} host(s) or clock time(s) of the schedule disagree with its columns vm, start and "
            f"end, which are what counts, so edit those; first, {edits[0]}"
        )


def _edits(instance: Instance, rows: Sequence[Placement], labels: Sequence[Label]) -> Iterator[str]:
    stated_hosts = sorted({label.host for label in labels if label.host})
    known_hosts = {host.name for host in instance.cluster.hosts}
    restored = dict(zip(stated_hosts, restore_names(stated_hosts, known_hosts, "host"), strict=True))
    for row, label in zip(rows, labels, strict=True):
        if label.host and (host := _host_name(instance, row.vm)) and restored[label.host] != host:
            yield f"task '{row.id}' has the host '{label.host}', but '{row.vm}' is on '{host}'"
        for column, text, time_s in (
            ("start", label.start_time, row.start),
            ("end", label.end_time, row.end),
        ):
            if text and (moment := _moment(instance, time_s)) and not _shows(text, moment):
                yield f"task '{row.id}' has {column}_time '{text}', but its {column} is {_as_text(moment)}"


def _host_name(instance: Instance, vm_name: str) -> str | None:
    cluster, vm = instance.cluster, instance.vm_index.get(vm_name)
    return None if vm is None else cluster.hosts[cluster.vms[vm].host].name


def _moment(instance: Instance, time_s: float) -> datetime | None:
    """Return the date and time of a second, or None if the cluster has no start or no calendar reaches it."""
    if instance.cluster.start is not None:
        with contextlib.suppress(OverflowError, ValueError):
            return instance.cluster.start.astimezone(UTC) + timedelta(milliseconds=round(time_s * 1000))
    return None


def _as_text(moment: datetime | None) -> str | None:
    return moment.isoformat(timespec="milliseconds").replace("+00:00", "Z") if moment else None


def _shows(text: str, moment: datetime) -> bool:
    """Say whether a text gives this time. A spreadsheet may have respelt it, and dropped its seconds."""
    for day_first in (False, True):
        with contextlib.suppress(ValueError, OverflowError):
            stated = parse_stamp(text, day_first)
            stated = stated if stated.tzinfo else stated.replace(tzinfo=UTC)
            if abs(stated - moment) < _CLOCK_TOLERANCE or stated == moment.replace(second=0, microsecond=0):
                return True
    return False
