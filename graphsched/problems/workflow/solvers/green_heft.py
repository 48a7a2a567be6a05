"""`green-heft`, the strongest baseline for workflows: HEFT with a price on the footprint.

The footprint is carbon or, under the energy objective, energy. A *pass* takes the tasks in HEFT's order, and
gives each the VM of least finish + price * footprint. There is a pass for each of 16 prices, for the 1, 2,
... cleanest hosts and, under a deadline, for each whole hour at which to start. A deadline of weeks has tens
of thousands of passes, so the cleanest hours come first, and a pass is given up once it cannot win.
A pass that leaves its dirtiest hosts unused stands for the passes without them too.

In `InstanceArrays`, `duration_s` [tasks, VMs] is infinite where a task does not fit a VM, `host` [VMs] is
each VM's host, and `kwh_per_mi` [hosts] is the energy of a unit of work. `mean_intensity` is a host's mean
footprint per kWh between two times. `heft_of` gives HEFT's `order` of tasks, and its `timing`: the VM, start
and end of every task. A `State` is a partial schedule, to which `place` adds a task and returns its end.
VMs within the share TIE_TOLERANCE are tied. A schedule's `Score` is its lateness, its objective and its
makespan, which count in that order. `least_span_s` is a lower bound on a schedule's length. The objective's
`may_wait` holds under a deadline.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import hot, kernel
from graphsched.core.errors import note
from graphsched.core.stopping.budget import Budget
from graphsched.problems.workflow.curve import HOUR_S
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.arrays import InstanceArrays, arrays_of
from graphsched.problems.workflow.mdp.heft import HeftResult, heft_of
from graphsched.problems.workflow.mdp.intensity import mean_intensity
from graphsched.problems.workflow.mdp.objective import (
    LinearObjective,
    Score,
    compare_scores,
    objective_of,
    score_of,
)
from graphsched.problems.workflow.mdp.relaxation.capacity import capacity_intervals
from graphsched.problems.workflow.mdp.state import (
    TIE_TOLERANCE,
    State,
    Timing,
    copy_timing,
    earliest_start_s,
    empty_state,
    place,
    ready_on_host_s,
    reset_state,
    task_footprint,
    totals_of,
)
from graphsched.problems.workflow.solvers.bound import least_span_s
from graphsched.problems.workflow.solvers.encoding import duplicate_timing

_TRIALS_PER_CALL = 10_000_000
"""The budget is heeded after about this many trials of a task on a VM: a few tenths of a second."""
_ROUNDING_MARGIN = 1e-6
"""A pass is given up only if it must be worse than the best by this share."""


class _Passes(NamedTuple):
    """What all passes share."""

    prices: np.ndarray
    """The prices to try, in seconds for a unit of footprint."""
    least_footprint_per_mi: float
    """That of the cleanest step of any host's curve before the limit."""
    best: Timing
    """The best schedule so far."""
    best_score: np.ndarray
    """[5]: the fields of its `Score`, and its pass's start and number. The least of those wins a tie."""


class _Limits(NamedTuple):
    """When a pass is given up."""

    makespan_s: float
    """No task may end later."""
    least_footprint_per_mi: float
    """A lower bound on the footprint of any work."""
    spare_cost: float
    """The most that its makespan, and its tasks' footprints above that bound, may cost together."""
    cost_per_s: float
    cost_per_footprint: float


@hot
def _run_pass(
    arrays: InstanceArrays,
    state: State,
    order: np.ndarray,
    host_rank: np.ndarray,
    host_count: int,
    price: float,
    limits: _Limits,
) -> bool:
    """Place each task where finish + price * footprint is least, and return whether all were placed.

    The hosts whose rank is below `host_count` are allowed, and a task that fits none of them may use any.
    """
    makespan_s = excess_footprint = 0.0
    for task in order:
        best_vm, best_start_s, best_score, best_footprint = -1, 0.0, np.inf, 0.0
        for use_any_host in range(2):
            for vm in range(len(arrays.host)):
                # A VM is passed over if the task does not fit it, or if its end alone costs too much.
                host = arrays.host[vm]
                soonest_end_s = ready_on_host_s(state, task, host) + arrays.duration_s[task, vm]
                if soonest_end_s < best_score and (use_any_host or host_rank[host] < host_count):
                    start_s = earliest_start_s(arrays, state, task, vm)
                    footprint = task_footprint(arrays, task, vm, start_s)
                    score = start_s + arrays.duration_s[task, vm] + price * footprint
                    if score < best_score * (1 - TIE_TOLERANCE):
                        best_vm, best_start_s, best_score, best_footprint = vm, start_s, score, footprint
            if best_vm >= 0:
                break
        excess_footprint += best_footprint - arrays.work_mi[task] * limits.least_footprint_per_mi
        makespan_s = max(makespan_s, place(arrays, state, task, best_vm, best_start_s))
        cost = limits.cost_per_s * makespan_s + limits.cost_per_footprint * excess_footprint
        if makespan_s > limits.makespan_s or cost > limits.spare_cost:
            return False
    return True


@kernel
def _footprints_per_mi(arrays: InstanceArrays, start_times_s: np.ndarray, span_s: float) -> np.ndarray:
    """Return [starts, hosts]: the mean footprint of work in the span after a start. With no VM, infinity."""
    footprint_per_mi = np.full((len(start_times_s), len(arrays.kwh_per_mi)), np.inf)
    for index, start_s in enumerate(start_times_s):
        for host in arrays.host:
            intensity = mean_intensity(arrays.curves, host, start_s, start_s + span_s)
            footprint_per_mi[index, host] = arrays.kwh_per_mi[host] * intensity
    return footprint_per_mi


@hot
def _hosts_needed(arrays: InstanceArrays, timing: Timing, host_rank: np.ndarray) -> int:
    """Return how many of the cleanest hosts it takes to include all on which a task is placed."""
    needed = 0
    for vm in timing.vm:
        if vm >= 0:
            needed = max(needed, host_rank[arrays.host[vm]] + 1)
    return needed


@hot
def _keep_if_best(passes: _Passes, timing: Timing, score: Score, start_s: float, pass_number: float) -> None:
    best = passes.best_score
    sign = compare_scores(score, Score(best[0], best[1], best[2]))
    if (sign, start_s, score.value, pass_number) < (0, best[3], best[1], best[4]):
        best[0], best[1], best[2] = score
        best[3], best[4] = start_s, pass_number
        copy_timing(timing, passes.best)


@kernel
def _try_starts(
    arrays: InstanceArrays,
    heft: HeftResult,
    objective: LinearObjective,
    passes: _Passes,
    start_times_s: np.ndarray,
    cleanest_hosts: np.ndarray,
) -> None:
    """Run every pass of these starts. `cleanest_hosts` has a row for each, with the hosts that have VMs."""
    state, best_score = empty_state(arrays), passes.best_score
    limit_s = max(objective.limit_s, heft.makespan_s)
    least_per_mi = passes.least_footprint_per_mi
    least_cost = objective.cost_per_footprint * least_per_mi * sum(arrays.work_mi)
    host_rank = np.zeros(len(arrays.kwh_per_mi), np.int64)
    for index, start_s in enumerate(start_times_s):
        for rank, host in enumerate(cleanest_hosts[index]):
            host_rank[host] = rank
        for price_index, price in enumerate(passes.prices):
            hosts = cleanest_hosts.shape[1]
            while hosts:
                # Against a best that is on time, a pass loses as soon as it must cost more.
                spare = best_score[1] * (1 + _ROUNDING_MARGIN) - least_cost if best_score[0] == 0 else np.inf
                limits = _Limits(
                    limit_s, least_per_mi, spare, objective.cost_per_s, objective.cost_per_footprint
                )
                reset_state(arrays, state, start_s)  # Empty, and no task may start before `start_s`.
                is_whole = _run_pass(arrays, state, heft.order, host_rank, hosts, price, limits)
                hosts = min(hosts, _hosts_needed(arrays, state.timing, host_rank))
                if is_whole:
                    makespan_s, footprint = totals_of(arrays, state.timing)
                    number = float(hosts * len(passes.prices) + price_index)
                    _keep_if_best(
                        passes, state.timing, score_of(objective, makespan_s, footprint), start_s, number
                    )
                hosts -= 1


def _last_start_s(arrays: InstanceArrays, heft: HeftResult, objective: LinearObjective) -> float:
    """Return the latest time at which it may be worth starting the whole workflow."""
    if not objective.may_wait:
        return 0.0
    last_start_s = max(objective.limit_s - least_span_s(arrays, heft.order), 0.0)
    if arrays.curves.period_s.all():  # The period is 0 for a carbon curve that does not repeat.
        # Once all tasks have arrived and all VMs are free, repeating curves have nothing new after their
        # common period.
        settled_s = max(arrays.arrival_elsewhere_s.max(), arrays.reserved_until_s)
        common_period_s = float(np.lcm.reduce(np.ceil(arrays.curves.period_s).astype(np.int64)))
        last_start_s = min(last_start_s, common_period_s + settled_s)
    return last_start_s


def _least_footprint_per_mi(arrays: InstanceArrays, objective: LinearObjective) -> float:
    """Return a lower bound on the footprint of any work within the limit. Without a deadline, 0 will do."""
    if not objective.may_wait:
        return 0.0
    steps = capacity_intervals(arrays, np.ones(len(arrays.host)))  # Those of every curve, cleanest first.
    is_in_time = (steps.start_s <= objective.limit_s) & (steps.start_s + steps.length_s >= 0)
    return float(steps.footprint_per_mi[((steps.mips > 0) & (is_in_time | (steps.period_s > 0))).argmax()])


def green_heft(instance: Instance, budget: Budget | None = None) -> Timing:
    """Return the best schedule of all passes, which is never worse than HEFT's.

    Args:
        instance: The instance to schedule.
        budget: If it is spent, the remaining hours are not tried. The first few tenths of a second of work
            are always done, so that a small instance has the same answer under any budget.
    """
    arrays, heft, objective = arrays_of(instance), heft_of(instance), objective_of(instance)
    # Prices are multiples of HEFT's seconds per footprint. One of n tasks has about 1 / n of the footprint,
    # so the multiple must reach beyond n to outweigh any delay.
    multiples = np.append(0.0, np.geomspace(0.1, max(4 * len(arrays.work_mi), 100), 15))
    passes = _Passes(
        prices=multiples * (heft.makespan_s / heft.footprint if heft.footprint else 0.0),
        least_footprint_per_mi=_least_footprint_per_mi(arrays, objective),
        best=duplicate_timing(heft.timing),
        best_score=np.array([*score_of(objective, heft.makespan_s, heft.footprint), 0.0, 0.0]),
    )
    start_times_s = np.arange(0.0, _last_start_s(arrays, heft, objective) + 1, HOUR_S)
    footprint_per_mi = _footprints_per_mi(arrays, start_times_s, heft.makespan_s)
    host_count = len(np.unique(arrays.host))
    cleanest_hosts = np.argsort(footprint_per_mi, axis=1, kind="stable")[:, :host_count]
    cleanest_starts = np.argsort(footprint_per_mi.min(axis=1), kind="stable")

    starts_per_call = max(_TRIALS_PER_CALL // (arrays.duration_s.size * host_count * len(multiples)), 1)
    for tried in range(0, len(start_times_s), starts_per_call):
        if tried and budget and budget.spent() >= 1:
            note(
                f"green-heft had time for the cleanest {tried:,} of {len(start_times_s):,} hours to start at"
            )
            break
        starts = cleanest_starts[tried : tried + starts_per_call]
        hosts = np.ascontiguousarray(cleanest_hosts[starts])
        _try_starts(arrays, heft, objective, passes, start_times_s[starts], hosts)
    return passes.best
