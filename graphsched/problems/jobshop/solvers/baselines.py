"""Priority dispatching rules for the job shop.

An option is one machine that can run an operation. At each step, every job's next operation takes the option
with which it would end first. Among the operations that then start first, the one with the highest priority
is scheduled. So no machine waits while an operation that would end soonest on it could start.

A `Shop` numbers its operations job by job, and its options operation by operation. `first_operation` holds
the offsets of each job's operations, and `first_option` those of each operation's options. `operation`,
`machine` and `time` give each option's operation, machine and processing time. `shop.after(values)` sums a
number for each operation over the later operations of its job. `build_schedule` turns each operation's option
and start into a `Schedule`.
"""

from collections.abc import Callable

import numpy as np

from graphsched.core.compiled import kernel
from graphsched.problems.jobshop.instance import Shop
from graphsched.problems.jobshop.solution import Schedule, build_schedule

PriorityRule = Callable[[Shop, np.random.Generator], np.ndarray]
"""Gives a priority to each option of a shop. The highest goes first."""


@kernel
def _dispatch(shop_arrays: tuple[np.ndarray, ...], priority: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """Return each operation's option and start time, given a `Shop`'s arrays and each option's priority."""
    first_operation, first_option, machine, time = shop_arrays
    job_count, operation_count = len(first_operation) - 1, first_operation[-1]
    next_operation = first_operation[:-1].copy()
    job_ready = np.zeros(job_count, np.int64)
    machine_free = np.zeros(max(machine) + 1, np.int64)
    options = np.zeros(operation_count, np.int64)
    starts = np.zeros(operation_count, np.int64)
    for _ in range(operation_count):
        chosen_job, chosen_option, chosen_start = -1, -1, 0  # Here and below, -1 is none so far.
        for job in range(job_count):
            operation = next_operation[job]
            if operation == first_operation[job + 1]:
                continue
            # Of two options that end together, the shorter one keeps its machine busy for less time.
            best_option, best_end = -1, 0
            for option in range(first_option[operation], first_option[operation + 1]):
                end = max(job_ready[job], machine_free[machine[option]]) + time[option]
                if best_option < 0 or (end, time[option]) < (best_end, time[best_option]):
                    best_option, best_end = option, end
            start = best_end - time[best_option]
            if chosen_job < 0 or (start, -priority[best_option]) < (chosen_start, -priority[chosen_option]):
                chosen_job, chosen_option, chosen_start = job, best_option, start
        options[next_operation[chosen_job]] = chosen_option
        starts[next_operation[chosen_job]] = chosen_start
        job_ready[chosen_job] = machine_free[machine[chosen_option]] = chosen_start + time[chosen_option]
        next_operation[chosen_job] += 1
    return options, starts


def _dispatcher(rule: PriorityRule) -> Callable[[Shop, np.random.Generator], Schedule]:
    """Return the baseline that dispatches by this rule."""

    def solve(shop: Shop, rng: np.random.Generator) -> Schedule:
        shop_arrays = shop.first_operation, shop.first_option, shop.machine, shop.time
        options, starts = _dispatch(shop_arrays, rule(shop, rng).astype(float))
        return build_schedule(shop, options, starts)

    return solve


def _most_work_remaining(shop: Shop, rng: np.random.Generator) -> np.ndarray:
    """Count the operation itself and the later ones of its job, each at its mean time over its machines."""
    mean_time = np.bincount(shop.operation, shop.time) / np.diff(shop.first_option)
    return (mean_time + shop.after(mean_time))[shop.operation]


def _most_operations_remaining(shop: Shop, rng: np.random.Generator) -> np.ndarray:
    return shop.after(np.ones(shop.operations))[shop.operation]


def _shortest_processing_time(shop: Shop, rng: np.random.Generator) -> np.ndarray:
    return -shop.time


def _random_priority(shop: Shop, rng: np.random.Generator) -> np.ndarray:
    return rng.random(len(shop.time))


BASELINES = {
    "mwkr": _dispatcher(_most_work_remaining),
    "mor": _dispatcher(_most_operations_remaining),
    "spt": _dispatcher(_shortest_processing_time),
    "random": _dispatcher(_random_priority),
}
"""The baselines by their method names, which are the usual abbreviations of the rules."""
