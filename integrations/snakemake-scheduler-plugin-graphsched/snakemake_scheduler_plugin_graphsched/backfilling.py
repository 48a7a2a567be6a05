"""Choose the jobs of a queue that start now, by EASY backfilling.

Lifka (1995), "The ANL/IBM SP scheduling system". Jobs start in the queue's order. The first that cannot start
gets a reservation, at the earliest time when enough running jobs will have ended. A later job passes it only
if that does not delay the reservation. Otherwise narrow jobs would take each core as it falls free, and a
wide job on the critical path would run last.
"""

import math
from collections.abc import Iterable
from typing import NamedTuple

from snakemake_scheduler_plugin_graphsched.tasks import Busy, Job, Resources


class Queued(NamedTuple):
    """A job whose inputs are ready."""

    job: Job
    needs: Resources
    runtime_s: float
    held_until_s: float = -math.inf


def fits(needs: Resources, free: Resources) -> bool:
    """Say whether there is enough of every resource."""
    return all(amount <= free[name] for name, amount in needs.items())


def without(free: Resources, *taken: Resources) -> Resources:
    """Return what is left of some resources after others are taken from them."""
    return {name: amount - sum(needs.get(name, 0) for needs in taken) for name, amount in free.items()}


def backfill(queue: Iterable[Queued], running: Iterable[Busy], limits: Resources, now_s: float) -> list[Job]:
    """Return the jobs to start now, in the queue's order.

    Args:
        queue: The ready jobs, the most urgent first.
        running: The running jobs. Nothing is kept free to wait for one whose end is infinite.
        limits: The most that all jobs together may take.
        now_s: The time.
    """
    busy, chosen = list(running), []
    free = without(limits, *(each.needs for each in busy))
    reserved_s, spare = None, free
    for entry in queue:
        if entry.held_until_s > now_s or not fits(entry.needs, free):
            if reserved_s is None:
                reserved_s, spare = _reserve(entry, busy, limits, now_s)
            continue
        end_s = now_s + entry.runtime_s
        if reserved_s is not None and end_s > reserved_s:
            if not fits(entry.needs, spare):
                continue
            spare = without(spare, entry.needs)
        free = without(free, entry.needs)
        busy.append(Busy(entry.needs, end_s))
        chosen.append(entry.job)
    return chosen


def _reserve(entry: Queued, busy: list[Busy], limits: Resources, now_s: float) -> tuple[float, Resources]:
    """Return the earliest time at which a job can start, and the resources that it then leaves free."""
    start_s, left = max(now_s, entry.held_until_s), limits
    # The jobs that end last may still run beside it, for as long as it fits.
    for each in sorted(busy, key=lambda each: -each.end_s):
        left = without(left, each.needs)
        if not fits(entry.needs, left):
            start_s = max(start_s, each.end_s)
            break
    still_running = (each.needs for each in busy if each.end_s > start_s)
    return start_s, without(limits, entry.needs, *still_running)
