"""The exact constraint programming model of a job shop, solved by OR-Tools' CP-SAT.

An operation has an optional interval on each machine that can run it, and exactly one of those is present.
The intervals of a machine may not overlap, and the operations of a job run in their order.

A hint is a known solution from which the solver starts, here that of the dispatching rule "most work
remaining" (`mwkr`). The horizon is its makespan, and no makespan is below `lower_bound(shop)`.
`shop.routes[job][index]` maps the machines that can run an operation to its times there, and a `Placement`
has an operation's `job`, its `index` in that job, its `machine`, `start` and `end`.
"""

import math
from collections import defaultdict
from concurrent.futures import ThreadPoolExecutor, wait
from typing import Any, NamedTuple

import numpy as np

from graphsched.core import Budget, import_extra, note, warn
from graphsched.problems.jobshop.instance import Shop
from graphsched.problems.jobshop.solution import Placement, Schedule
from graphsched.problems.jobshop.solvers.baselines import BASELINES
from graphsched.problems.jobshop.solvers.bound import lower_bound

_MOST_WORKERS = 8
"""CP-SAT's full mix of strategies needs this many workers, each of which is a thread."""
_POLL_S = 0.1


def _is_signalled() -> bool:
    """Say whether Ctrl-C or SIGTERM has asked for a stop. Nothing else spends a budget without limits."""
    return Budget(math.inf).spent() >= 1


class _OperationVariables(NamedTuple):
    """The model's variables for one operation."""

    start: Any
    """The integer variable of its start time."""
    end: Any
    """The integer variable of its end time."""
    runs_on: dict[int, Any]
    """For each machine that can run it, the Boolean variable of whether it does."""


def _add_operation(
    model: Any,
    hint: Placement,
    time_by_machine: dict[int, int],
    horizon: int,
    intervals_by_machine: dict[int, list[Any]],
) -> _OperationVariables:
    """Add an operation to the model, and append its intervals to `intervals_by_machine`."""
    start = model.new_int_var(0, horizon, "")
    end = model.new_int_var(0, horizon, "")
    duration = model.new_int_var(min(time_by_machine.values()), max(time_by_machine.values()), "")
    model.add(start + duration == end)
    runs_on = {machine: model.new_bool_var("") for machine in time_by_machine}
    model.add_exactly_one(runs_on.values())
    model.add(duration == sum(time * runs_on[machine] for machine, time in time_by_machine.items()))
    for machine, time in time_by_machine.items():
        model.add_hint(runs_on[machine], int(machine == hint.machine))
        if time:  # An operation that takes no time does not occupy its machine.
            interval = model.new_optional_fixed_size_interval_var(start, time, runs_on[machine], "")
            intervals_by_machine[machine].append(interval)
    model.add_hint(start, hint.start)
    model.add_hint(end, hint.end)
    model.add_hint(duration, hint.end - hint.start)
    return _OperationVariables(start, end, runs_on)


def _add_shop(model: Any, shop: Shop, hint: Schedule) -> list[_OperationVariables]:
    """Add the whole shop to an empty model, and return the variables in the order of `hint.operations`.

    The hint must list each job's operations together and in order. Its makespan bounds all times. After a
    signal, the model is left unfinished.
    """
    horizon = int(max(placement.end for placement in hint.operations))
    makespan = model.new_int_var(lower_bound(shop), horizon, "")
    intervals_by_machine: dict[int, list[Any]] = defaultdict(list)
    operations: list[_OperationVariables] = []
    for placement in hint.operations:
        if _is_signalled():
            break
        route = shop.routes[placement.job]
        operation = _add_operation(model, placement, route[placement.index], horizon, intervals_by_machine)
        if placement.index > 0:
            model.add(operation.start >= operations[-1].end)
        if placement.index == len(route) - 1:
            model.add(makespan >= operation.end)
        operations.append(operation)
    for intervals in intervals_by_machine.values():
        model.add_no_overlap(intervals)
    model.add_hint(makespan, horizon)
    model.minimize(makespan)
    return operations


def _set_strategy(parameters: Any) -> None:
    """Give the solver a worker for each core, and the strategies that find short schedules soonest."""
    from loky import cpu_count  # It counts only the cores that this process may use.

    parameters.num_workers = min(cpu_count(), _MOST_WORKERS)
    parameters.cp_model_probing_level = 0  # On a flexible shop, probing can take the whole time limit.
    if parameters.num_workers < _MOST_WORKERS:
        # By default the first workers solve linear relaxations, which raise the bound but slow the search.
        parameters.linearization_level = 0
        parameters.subsolvers.extend(["no_lp", "default_lp"])


def _solve_until_signal(solver: Any, model: Any) -> Any:
    """Run the solver, stop it early on a signal, and return its status.

    It runs in a thread, because Python handles signals only in the main one, and not during a call into C++.
    """
    solver.parameters.catch_sigint_signal = False  # CP-SAT would replace our handler, and not put it back.
    with ThreadPoolExecutor(1) as pool:
        solving = pool.submit(solver.solve, model)
        try:
            while not (solving.done() or _is_signalled()):
                wait([solving], _POLL_S)
        finally:
            while not solving.done():  # A request to stop is lost if the solver has not begun yet.
                solver.stop_search()
                wait([solving], _POLL_S)
    return solving.result()


def solve(shop: Shop, seconds: float, rng: np.random.Generator) -> Schedule:
    """Return the best schedule that CP-SAT finds in `seconds`, starting from most-work-remaining dispatch."""
    # This imports the module, or says that the method "cpsat" needs the extra "ortools" to be installed.
    cp_model = import_extra("ortools.sat.python.cp_model", "ortools", "cpsat")
    hint = BASELINES["mwkr"](shop, rng)
    model = cp_model.CpModel()
    operations = _add_shop(model, shop, hint)

    solver = cp_model.CpSolver()
    solver.parameters.max_time_in_seconds = seconds
    _set_strategy(solver.parameters)
    solver.parameters.random_seed = int(rng.integers(2**31))
    if _is_signalled() or _solve_until_signal(solver, model) not in (cp_model.OPTIMAL, cp_model.FEASIBLE):
        when = "before it was stopped" if _is_signalled() else f"in {seconds:g} s"
        warn(f"CP-SAT did not get past its start {when}, so this is the schedule of mwkr")
        return hint
    workers, bound = solver.parameters.num_workers, solver.best_objective_bound
    note(f"CP-SAT (workers: {workers}) proved that no makespan is below {bound:.0f}")

    placements = []
    for hinted, operation in zip(hint.operations, operations, strict=True):
        machine = next(machine for machine, is_used in operation.runs_on.items() if solver.value(is_used))
        start, end = solver.value(operation.start), solver.value(operation.end)
        placements.append(Placement(hinted.job, hinted.index, machine, start, end))
    return Schedule(tuple(placements))
