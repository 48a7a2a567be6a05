"""The local search for timetables, which runs two phases within one budget.

1. `completion` places the unplaced classes, by ejecting others.
2. `annealing` lowers the cost, at a temperature that falls geometrically as the budget is spent. It may break
   hard rules on the way, but only a timetable that breaks none counts as its best.

With several workers, each first completes a timetable of its own, one after another. They then anneal on
parallel threads, and from time to time all continue from the best timetable among them. Timetables are ranked
by their `standing`: the number of unplaced classes, and then the cost.

A `State` holds the arrays of a timetable and its students, which `all_arrays` lists for the kernels. Its
snapshot is a small copy, with the classes' `placements` and the students' classes (`enrolled`). `to_state`
keeps as much of a `Timetable` as breaks no hard rule. `temperature_range` returns the first and the last
temperature, in units of the objective. `term.initial` is the user's own timetable, or None. An `Annealer`
steers one timetable's annealing. A *batch* is one call of a kernel, which runs a number of *steps* that each
try a move. An iteration is one step, which during annealing every worker takes.
"""

from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import replace

import numpy as np

from graphsched.core.stopping.budget import Budget
from graphsched.core.stopping.clock import clock
from graphsched.core.stopping.progress import PROGRESS
from graphsched.problems.timetable.instance import Term
from graphsched.problems.timetable.mdp.class_statistics import available_placement_counts
from graphsched.problems.timetable.mdp.conversion import to_state, to_timetable
from graphsched.problems.timetable.mdp.state import Snapshot, State
from graphsched.problems.timetable.solution import Timetable
from graphsched.problems.timetable.solvers.annealing.annealer import Annealer
from graphsched.problems.timetable.solvers.annealing.steps import anneal
from graphsched.problems.timetable.solvers.annealing.temperatures import temperature_range
from graphsched.problems.timetable.solvers.baselines import random_timetable
from graphsched.problems.timetable.solvers.completion import place_by_ejection

_BATCH_S = 0.02
"""How long one call of a kernel should take. The budget is heeded only between calls."""
_FIRST_BATCH_STEPS = 16.0
_COUNTED_BATCHES, _MOST_COUNTED_STEPS = 500, 5000
"""A budget of iterations is cut into this many batches, or more if each would have over this many steps."""
_COMPLETION_SHARE = 0.7
"""The first phase gets at most this share, so that a timetable that stays partial is cheap too."""
_COMPLETION_NOISE_SHARE = 0.1
"""The noise on costs in the first phase, over the first temperature of the second."""
_SYNCHRONISATION_SHARES = (0.5, 0.6, 0.7, 0.8, 0.9)
"""The shares of the annealing at which all workers continue from the best timetable."""
_INITIAL_TIMETABLE_HEAT = 0.5
"""A user's timetable is annealed from halfway down the temperatures, so that much of it survives."""
_FULL_TIME_CLASSES = 200
"""From this many classes on, a search gets the whole of the default time limit."""
_SHORTEST_TIME_LIMIT_S = 2.0

_Start = tuple[np.ndarray, np.ndarray]
"""The `placements` and the `enrolled` that a worker's annealing begins with."""


def default_time_limit_s(term: Term, longest_s: float) -> float:
    """Return the time of a search for which the user gave no limit. It is at most `longest_s`.

    Below _FULL_TIME_CLASSES it falls with the square of the number of classes: a smaller term has fewer
    classes to move, and each needs fewer moves to settle among the others.
    """
    share = min(1.0, len(term.classes) / _FULL_TIME_CLASSES) ** 2
    return min(longest_s, max(share * longest_s, _SHORTEST_TIME_LIMIT_S))


def search(term: Term, start: Timetable, budget: Budget, rng: np.random.Generator) -> Timetable:
    """Improve a timetable.

    Args:
        term: The instance, which also gives the number of workers.
        start: The timetable to start from. Classes in it that break a hard rule are placed anew.
        budget: The time or the steps that the search may use.
        rng: The source of the workers' seeds and of their starting timetables.

    Returns:
        The best timetable found. It is never worse than the part of `start` that breaks no hard rule.
    """
    began_s = clock()
    # 2**61 leaves room in an int64 for the workers' later seeds.
    first_seed = int(rng.integers(2**61))
    pacer = _Pacer(budget)
    starts: list[_Start] = []
    for number in range(term.workers):
        if starts and pacer.spent() >= 1:
            break
        # Annealing keeps traces of its start, so other workers begin elsewhere, unless the user gave it.
        own_start = start if number == 0 or term.initial else random_timetable(term, rng)
        state = to_state(term, own_start, first_seed + number)
        if number == 0:
            # With 0 steps the kernel compiles now, while a signal has no work to lose and no thread runs.
            anneal(*Annealer(state, 1.0, rng).arguments(0, 1.0, 0.0))
        starts.append(_complete(state, pacer, _COMPLETION_SHARE / term.workers))
        del state  # That of a large term takes a gigabyte.
    heat = _INITIAL_TIMETABLE_HEAT if start is term.initial else 1.0
    best = _anneal(term, starts, pacer, heat, rng)
    return replace(to_timetable(term, best, clock() - began_s), workers=len(starts))


class _Pacer:
    """Deals out the budget in batches, and counts their steps."""

    def __init__(self, budget: Budget) -> None:
        self.budget = budget
        self._steps_done = 0

    def spent(self) -> float:
        """Return the share of the budget that is used."""
        return self.budget.spent(self._steps_done)

    def batches(self, share: float) -> Iterator[tuple[int, float]]:
        """Use this share of what is left. Yield each batch's steps, and how much of that share has gone."""
        iterations, first = self.budget.iterations, self.spent()
        last = 1 - (1 - share) * (1 - first)
        timed_steps = _FIRST_BATCH_STEPS
        while (spent := self.spent()) < last:
            if iterations is None:
                steps = int(timed_steps)
            else:
                steps = min(
                    iterations // _COUNTED_BATCHES + 1, _MOST_COUNTED_STEPS, iterations - self._steps_done
                )
            self._steps_done += steps
            began_s = clock()
            yield steps, (spent - first) / (last - first)
            growth = min(2.0, _BATCH_S / max(clock() - began_s, 1e-6))  # A batch at most doubles.
            timed_steps = max(1.0, timed_steps * growth)


def _show(unplaced: int, cost: int) -> None:
    PROGRESS.detail = f"{unplaced} unplaced, total {cost:,}"


def _complete(state: State, pacer: _Pacer, share: float) -> _Start:
    """Run the first phase, for at most this share of the budget that is left. Return its best timetable."""
    # `available_placement_counts` has each class's placements that the rooms' calendars allow.
    placeable = np.flatnonzero(available_placement_counts(state.arrays))
    unplaceable_count = len(state.arrays.classes) - len(placeable)
    noise = _COMPLETION_NOISE_SHARE * temperature_range(state)[0]
    start = state.snapshot()
    fewest_unplaced, best_placements = start.unplaced, start.placements.copy()
    for steps, _ in pacer.batches(share):
        _show(fewest_unplaced, start.cost)
        # This runs the steps, and overwrites `best_placements` whenever fewer classes are unplaced than ever.
        if fewest_unplaced > unplaceable_count:  # Otherwise it need not even compile.
            fewest_unplaced = place_by_ejection(
                state.arrays, state.partial, placeable, steps, noise, best_placements, fewest_unplaced
            )
        if fewest_unplaced <= unplaceable_count:
            break
    return best_placements, start.enrolled


def _anneal(
    term: Term, starts: list[_Start], pacer: _Pacer, heat: float, rng: np.random.Generator
) -> Snapshot:
    """Run the second phase to the budget's end, with a thread for each start, and return the best timetable.

    `heat` says where the temperature starts, on a logarithmic scale from the last (0) to the first (1).
    """
    began_s = clock()
    states = sorted((State(term, *start) for start in starts), key=lambda state: state.standing)
    if pacer.spent() >= 1:
        return states[0].snapshot()
    hottest, coldest = temperature_range(states[0])
    hottest = coldest * (hottest / coldest) ** heat
    annealers = [Annealer(state, hottest, rng) for state in states]
    restart_s = clock() - began_s
    del states  # They are large, and an annealer may replace its own.
    synchronisations = list(_SYNCHRONISATION_SHARES) if len(starts) > 1 else []
    leader = annealers[0]
    with ThreadPoolExecutor(len(annealers)) as threads:
        for steps, progress in pacer.batches(1.0):
            # A restart builds all arrays anew, which on a large term could overrun the time limit.
            if pacer.budget.seconds_left < restart_s and any(
                each.must_restart(progress) for each in annealers
            ):
                break
            _show(*leader.best_standing)
            temperature = hottest * (coldest / hottest) ** progress
            if synchronisations and progress >= synchronisations[0]:
                synchronisations.pop(0)
                for annealer in annealers:
                    annealer.follow(leader, temperature, progress)
            own, *others = [annealer.arguments(steps, temperature, progress) for annealer in annealers]
            futures = [threads.submit(anneal, *arguments) for arguments in others]
            anneal(*own)
            for future in futures:
                future.result()
            leader = min(annealers, key=lambda annealer: annealer.best_standing)
            if leader.best_standing <= (0, 0):  # All are placed at no cost, which nothing can beat.
                break
    return leader.best()
