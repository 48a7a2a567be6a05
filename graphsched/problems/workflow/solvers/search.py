"""Simulated annealing for workflows, over the task order, the VMs and, under a deadline, the waiting times.

Kirkpatrick, Gelatt and Vecchi (1983), "Optimization by simulated annealing". A random move that raises the
cost by d is accepted with probability exp(-d / temperature), and the temperature falls geometrically over the
budget. The cost is the objective with two changes: the makespan is smoothed, and there is a penalty for
lateness, which is the time past the deadline or the end of the carbon data.

The best schedule seen is kept by lateness first and the true objective second. So the result is late only if
every schedule seen was late.

A `Timing` has each task's VM, start and end. `encode` turns it into an `EncodedSchedule`: an order of the
tasks, their VMs, and the times until which they wait. `apply_random_move` changes that and returns the first
position that it touched, from which `decode` renews the times and gives the makespan and the footprint.
`draw` is uniform in (0, 1). `green_heft` is the strongest baseline, HEFT with a price on the footprint. A
round here is a run of moves at one temperature, and a score is the pair (lateness, objective). An iteration
is one move.
"""

import math
from typing import NamedTuple

import numpy as np

from graphsched.core.arrays import record
from graphsched.core.compiled import hot, kernel
from graphsched.core.numeric import draw
from graphsched.core.stopping.budget import Budget
from graphsched.core.stopping.clock import clock
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.arrays import InstanceArrays, arrays_of
from graphsched.problems.workflow.mdp.heft import heft_of
from graphsched.problems.workflow.mdp.objective import (
    LinearObjective,
    lateness_and_value,
    objective_of,
    objective_value,
)
from graphsched.problems.workflow.mdp.state import Timing, copy_timing, makespan_and_footprint
from graphsched.problems.workflow.solvers.encoding import (
    EncodedSchedule,
    copy_schedule,
    decode,
    duplicate_timing,
    encode,
)
from graphsched.problems.workflow.solvers.green_heft import green_heft
from graphsched.problems.workflow.solvers.moves import apply_random_move

_FIRST_TEMPERATURE, _LAST_TEMPERATURE = 0.4, 0.005
"""In units of one task's share of the objective."""
_FIRST_SMOOTHING = 0.3
"""The weight that a power mean of the VMs' ends has in the smoothed makespan. It falls to 0 over the budget.

The makespan alone does not change with most moves, whereas the mean rewards any VM that ends sooner.
"""
_MEAN_EXPONENT = 8
"""The exponent of that power mean."""
_LATENESS_PENALTY = 20.0
"""The cost of being late by as long as the makespan's limit."""
_RETURN_TO_BEST_AT = 0.85
"""After this share of the budget, the search goes back to the best schedule seen, to improve on that."""
_ROUNDS = 100
"""The budget is spent in about this many rounds, each at one temperature."""
_LEAST_MOVES = 16
_MOST_GROWTH = 4
"""A round has at least _LEAST_MOVES moves, and at most _MOST_GROWTH times as many as the one before."""
_LONGEST_ROUND_S = 0.1
"""The budget is heeded only between rounds, so a large one has more of them."""
_MOST_TASK_UPDATES = 5_000_000
"""The same limit where iterations count, in moves times tasks."""
_GREEN_HEFT_SHARE = 0.5
"""`green-heft` gets at most this share of the time, which it needs only under a deadline of weeks."""


class _AnnealingArrays(NamedTuple):
    """What a round of annealing works on."""

    current: EncodedSchedule
    """The last accepted schedule."""
    trial: EncodedSchedule
    """The one that a move changes. Between moves it equals `current`."""
    best: Timing
    """The best schedule of all rounds."""
    best_score: np.ndarray
    """[2]: its lateness in seconds and its objective."""
    vm_end_s: np.ndarray
    """[VMs]: the end of each VM's last task in `trial`."""
    stream: np.ndarray
    """[1] record: the state of the random numbers that `draw` gives."""


@hot
def _evaluate_trial(
    arrays: InstanceArrays,
    objective: LinearObjective,
    annealing: _AnnealingArrays,
    first_changed: int,
    smoothing: float,
) -> float:
    """Decode the trial from a position on, keep it if it is the best so far, and return its cost."""
    trial, best_score = annealing.trial, annealing.best_score
    makespan_s, footprint = decode(arrays, trial, first_changed, annealing.current.timing, annealing.vm_end_s)
    lateness_s, value = lateness_and_value(objective, makespan_s, footprint)
    if (lateness_s, value) < (best_score[0], best_score[1]):
        best_score[0], best_score[1] = lateness_s, value
        copy_timing(trial.timing, annealing.best)

    power_sum = 0.0
    for end_s in annealing.vm_end_s:
        power_sum += (end_s / max(makespan_s, 1e-300)) ** _MEAN_EXPONENT
    # `arrays.host` has an entry for each VM.
    relative_mean_end = (power_sum / len(arrays.host)) ** (1 / _MEAN_EXPONENT)
    smoothed_makespan_s = makespan_s * (1 - smoothing + smoothing * relative_mean_end)
    # `limit_s` is the limit of the makespan. The tiny floors here and above prevent a division by 0.
    penalty = _LATENESS_PENALTY * lateness_s / max(objective.limit_s, 1e-9)
    return objective_value(objective, smoothed_makespan_s, footprint) + penalty


@kernel
def _anneal(
    arrays: InstanceArrays,
    objective: LinearObjective,
    annealing: _AnnealingArrays,
    moves: int,
    temperature: float,
    smoothing: float,
) -> None:
    """Run one round: try this many moves at one temperature."""
    stream = annealing.stream[0]
    cost = _evaluate_trial(arrays, objective, annealing, 0, smoothing)
    copy_schedule(annealing.trial, annealing.current)
    for _ in range(moves):
        first_changed = apply_random_move(arrays, objective, annealing.trial, stream)
        trial_cost = _evaluate_trial(arrays, objective, annealing, first_changed, smoothing)
        if trial_cost <= cost - temperature * math.log(draw(stream)):
            cost = trial_cost
            copy_schedule(annealing.trial, annealing.current)
        else:
            copy_schedule(annealing.current, annealing.trial)


def search(instance: Instance, start: Timing, budget: Budget, rng: np.random.Generator) -> Timing:
    """Anneal from the better of `start` and `green-heft`'s schedule.

    Args:
        instance: The instance to schedule.
        start: The VM, start and end of every task in a complete schedule. It is not changed.
        budget: The time or the moves that the search may use.
        rng: Seeds the moves.

    Returns:
        The best schedule seen, which is never worse than either starting point.
    """
    arrays, objective = arrays_of(instance), objective_of(instance)

    def score(timing: Timing) -> tuple[float, float]:
        return lateness_and_value(objective, *makespan_and_footprint(arrays, timing))

    baseline = green_heft(instance, Budget(_GREEN_HEFT_SHARE * budget.seconds))
    best = duplicate_timing(min(start, baseline, key=score))
    if heft_of(instance).makespan_s == 0:  # No task takes any time, so there is nothing to improve.
        return best
    best_score = np.array(score(best))
    objective_per_task = best_score[1] / len(best.vm)
    stream = rng.integers(2**63, size=1).view(record("random"))
    current, moves, has_returned_to_best = best, _LEAST_MOVES, False
    moves_done = 0
    while (budget_used := budget.spent(moves_done)) < 1:
        if budget.iterations is not None:
            moves = max(_LEAST_MOVES, min(budget.iterations // _ROUNDS, _MOST_TASK_UPDATES // len(best.vm)))
            moves = min(moves, budget.iterations - moves_done)
        if budget_used > _RETURN_TO_BEST_AT and not has_returned_to_best:
            current, has_returned_to_best = best, True
        # Encoding sorts the tasks by start again, so that tasks near in the order stay near in time.
        annealing = _AnnealingArrays(
            # `may_wait` holds under a deadline, where a task may wait for a cleaner hour.
            current=encode(arrays, current, objective.may_wait),
            trial=encode(arrays, current, objective.may_wait),
            best=best,
            best_score=best_score,
            vm_end_s=np.zeros(len(arrays.host)),
            stream=stream,
        )
        cooling = (_LAST_TEMPERATURE / _FIRST_TEMPERATURE) ** budget_used
        temperature = objective_per_task * _FIRST_TEMPERATURE * cooling
        round_began_s = clock()
        _anneal(arrays, objective, annealing, moves, temperature, _FIRST_SMOOTHING * (1 - budget_used))
        current, moves_done = annealing.current.timing, moves_done + moves
        round_s = min(budget.seconds / _ROUNDS, _LONGEST_ROUND_S)
        moves_per_round = int(moves * round_s / max(clock() - round_began_s, 1e-9))
        moves = max(_LEAST_MOVES, min(_MOST_GROWTH * moves, moves_per_round))
    return best
