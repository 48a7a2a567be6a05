"""Simulated annealing for workflows, over the task order, the VMs and, under a deadline, the waiting times.

Kirkpatrick, Gelatt and Vecchi (1983), "Optimization by simulated annealing". A random move that raises the
cost by d is accepted with probability exp(-d / temperature), and the temperature falls geometrically over the
budget. The cost is the objective with two changes: the makespan is smoothed, and there is a penalty for
lateness, which is the time past the deadline or the end of the carbon data.

The best schedule seen is kept by its `Score`: lateness first, the true objective second and the makespan
third. So the result is late only if every schedule seen was late. If time costs nothing, as under a deadline,
annealing lets the schedule drift. So the search then ends with a descent in which time breaks ties, and
removes the waits that gain nothing.

A `Timing` has each task's VM, start and end. `encode` turns it into an `EncodedSchedule`: an order of the
tasks, their VMs, and the times until which they wait. `apply_random_move` changes that and returns the first
position that it touched, from which `decode` renews the times and gives the makespan and the footprint.
`draw` is uniform in (0, 1). `green_heft` is the strongest baseline, HEFT with a price on the footprint. A
round here is a run of moves at one temperature. An iteration is one move.
"""

import math
from copy import deepcopy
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
    EQUAL_COST,
    LinearObjective,
    Score,
    compare_scores,
    objective_of,
    objective_value,
    score_of,
)
from graphsched.problems.workflow.mdp.state import Timing, copy_timing, makespan_and_footprint
from graphsched.problems.workflow.mdp.waiting.removal import remove_needless_waits
from graphsched.problems.workflow.solvers.encoding import (
    EncodedSchedule,
    VmLoads,
    copy_schedule,
    decode,
    duplicate_timing,
    encode,
    new_vm_loads,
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
_DESCEND_AT = 0.96
"""If time costs nothing, the final descent begins after this share of the budget."""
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
    """[3]: the fields of its `Score`."""
    loads: VmLoads
    """What `trial` takes of the VMs, with the `end_s` of each one's last task."""
    tie_cost_per_s: float
    """A cost of the makespan that is so small that it only breaks ties."""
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
    makespan_s, footprint = decode(arrays, trial, first_changed, annealing.current.timing, annealing.loads)
    score, best = (
        score_of(objective, makespan_s, footprint),
        Score(best_score[0], best_score[1], best_score[2]),
    )
    if compare_scores(score, best) < 0:
        # A tie keeps the lower value, so that a long run of ties cannot add up to a loss.
        value = min(score.value, best.value) if score.lateness_s == best.lateness_s else score.value
        best_score[0], best_score[1], best_score[2] = score.lateness_s, value, makespan_s
        copy_timing(trial.timing, annealing.best)

    power_sum = 0.0
    for end_s in annealing.loads.end_s:
        power_sum += (end_s / max(makespan_s, 1e-300)) ** _MEAN_EXPONENT
    # `arrays.host` has an entry for each VM.
    relative_mean_end = (power_sum / len(arrays.host)) ** (1 / _MEAN_EXPONENT)
    smoothed_makespan_s = makespan_s * (1 - smoothing + smoothing * relative_mean_end)
    # `limit_s` is the limit of the makespan. The tiny floors here and above prevent a division by 0.
    penalty = _LATENESS_PENALTY * score.lateness_s / max(objective.limit_s, 1e-9)
    tie_break = annealing.tie_cost_per_s * smoothed_makespan_s
    return objective_value(objective, smoothed_makespan_s, footprint) + penalty + tie_break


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

    def score(timing: Timing) -> Score:
        return score_of(objective, *makespan_and_footprint(arrays, timing))

    def tidied(timing: Timing) -> Timing:
        if objective.may_wait:  # This holds under a deadline, where a task may wait for a cleaner hour.
            remove_needless_waits(instance, timing)
        return timing

    best = tidied(duplicate_timing(start))
    baseline = tidied(green_heft(instance, Budget(_GREEN_HEFT_SHARE * budget.seconds)))
    if compare_scores(score(baseline), score(best)) < 0:
        best = baseline
    if heft_of(instance).makespan_s == 0:  # No task takes any time, so there is nothing to improve.
        return best
    best_score = np.array(score(best))
    objective_per_task = best_score[1] / len(best.vm)
    tie_cost_per_s = EQUAL_COST / max(best_score[2], 1e-9)
    stream = rng.integers(2**63, size=1).view(record("random"))
    current, moves, moves_done, loads = best, _LEAST_MOVES, 0, new_vm_loads(arrays)
    has_returned_to_best = is_descending = False
    while (budget_used := budget.spent(moves_done)) < 1:
        if budget.iterations is not None:
            moves = max(_LEAST_MOVES, min(budget.iterations // _ROUNDS, _MOST_TASK_UPDATES // len(best.vm)))
            moves = min(moves, budget.iterations - moves_done)
        if budget_used > _RETURN_TO_BEST_AT and not has_returned_to_best:
            current, has_returned_to_best = best, True
        if budget_used > _DESCEND_AT and objective.cost_per_s == 0 and not is_descending:
            current, is_descending = tidied(best), True
            best_score[:] = score(best)
        # Encoding sorts the tasks by start again, so that tasks near in the order stay near in time.
        encoded = encode(arrays, current, objective.may_wait)
        trial = deepcopy(encoded)
        annealing = _AnnealingArrays(encoded, trial, best, best_score, loads, tie_cost_per_s, stream)
        cooling = (_LAST_TEMPERATURE / _FIRST_TEMPERATURE) ** budget_used
        temperature = 0.0 if is_descending else objective_per_task * _FIRST_TEMPERATURE * cooling
        round_began_s = clock()
        _anneal(arrays, objective, annealing, moves, temperature, _FIRST_SMOOTHING * (1 - budget_used))
        current, moves_done = annealing.current.timing, moves_done + moves
        round_s = min(budget.seconds / _ROUNDS, _LONGEST_ROUND_S)
        moves_per_round = int(moves * round_s / max(clock() - round_began_s, 1e-9))
        moves = max(_LEAST_MOVES, min(_MOST_GROWTH * moves, moves_per_round))
    return tidied(best)
