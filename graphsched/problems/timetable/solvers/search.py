"""The local search for timetables, which runs two phases within one budget.

1. `completion` places the unplaced classes, by ejecting others.
2. `annealing` lowers the cost, at a temperature that falls geometrically as the budget is spent.

With several workers, each first completes a timetable of its own, one after another. They then anneal on
parallel threads, and from time to time all continue from the best timetable among them. Timetables are ranked
by their `standing`: the number of unplaced classes, and then the cost.

A `State` holds the arrays of a timetable and its students, which `all_arrays` lists for the kernels. Its
snapshot is a small copy, with the classes' `placements` and the students' classes (`enrolled`). `to_state`
keeps as much of a `Timetable` as breaks no hard rule. `temperature_range` returns the first and the last
temperature, in units of the objective. `term.initial` is the user's own timetable, or None. A *batch* is one
call of a kernel, which runs a number of *steps* that each try a move. An iteration is one step, which
during annealing every worker takes.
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
from graphsched.problems.timetable.mdp.state import State
from graphsched.problems.timetable.solution import Timetable
from graphsched.problems.timetable.solvers.annealing.steps import anneal
from graphsched.problems.timetable.solvers.annealing.temperatures import temperature_range
from graphsched.problems.timetable.solvers.baselines import random_timetable
from graphsched.problems.timetable.solvers.completion import place_by_ejection

_BATCH_S = 0.02
"""How long one call of a kernel should take. The budget is heeded only between calls."""
_FIRST_BATCH_STEPS = 16.0
_COUNTED_BATCHES, _MOST_COUNTED_STEPS = 500, 1000
"""A budget of iterations is cut into this many batches, or more if each would have over this many steps."""
_COMPLETION_SHARE = 0.7
"""The first phase gets at most this share, so that a timetable that stays partial is cheap too."""
_COMPLETION_NOISE_SHARE = 0.03
"""The noise on costs in the first phase, over the first temperature of the second."""
_STUDENTS_WAIT_SHARE = 0.25
"""Students stay in their classes for this share of the annealing, while the timetable is still in flux."""
_SYNCHRONISATION_SHARES = (0.5, 0.6, 0.7, 0.8, 0.9)
"""The shares of the annealing at which all workers continue from the best timetable."""
_INITIAL_TIMETABLE_HEAT = 0.5
"""A user's timetable is annealed from halfway down the temperatures, so that much of it survives."""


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
    workers: list[_SearchWorker] = []
    for number in range(term.workers):
        if workers and pacer.spent() >= 1:
            break
        # Annealing keeps traces of its start, so other workers begin elsewhere, unless the user gave it.
        own_start = start if number == 0 or term.initial else random_timetable(term, rng)
        seed = first_seed + 2 * number  # A worker uses its seed and the next.
        worker = _SearchWorker(to_state(term, own_start, seed), pacer, seed)
        worker.complete(_COMPLETION_SHARE / term.workers)
        workers.append(worker)
    leader, *others = sorted(workers, key=lambda worker: worker.best.standing)
    heat = _INITIAL_TIMETABLE_HEAT if start is term.initial else 1.0
    leader.anneal(heat, [worker.state for worker in others])
    return replace(to_timetable(term, leader.best, clock() - began_s), workers=len(workers))


class _Pacer:
    """Deals out the budget in batches, and counts their steps."""

    def __init__(self, budget: Budget) -> None:
        self._budget = budget
        self._steps_done = 0

    def spent(self) -> float:
        """Return the share of the budget that is used."""
        return self._budget.spent(self._steps_done)

    def batches(self, share: float) -> Iterator[tuple[int, float]]:
        """Use this share of what is left. Yield each batch's steps, and how much of that share has gone."""
        iterations, first = self._budget.iterations, self.spent()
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


class _SearchWorker:
    """One timetable under search.

    Attributes:
        state: The timetable that the moves change.
        best: A snapshot of the best one so far.
    """

    def __init__(self, state: State, pacer: _Pacer, seed: int) -> None:
        self.state = state
        self.best = state.snapshot()
        self._pacer, self._seed = pacer, seed
        # A call with 0 steps compiles the kernel now, while a signal has no work to lose and no thread runs.
        anneal(*state.all_arrays, np.zeros(1, np.int64), 0, 1.0, False)

    def complete(self, share: float) -> None:
        """Run the first phase, for at most this share of the budget that is left."""
        state = self.state
        # `available_placement_counts` has each class's placements that the rooms' calendars allow.
        placeable = np.flatnonzero(available_placement_counts(state.arrays))
        unplaceable_count = len(state.arrays.classes) - len(placeable)
        noise = _COMPLETION_NOISE_SHARE * temperature_range(state)[0]
        best_placements = self.best.placements.copy()
        for steps, _ in self._batches(share):
            # This runs the steps, and overwrites `best_placements` whenever fewer classes are unplaced than
            # ever.
            fewest_unplaced = place_by_ejection(
                state.arrays, state.partial, placeable, steps, noise, best_placements, self.best.unplaced
            )
            self.best = self.best._replace(unplaced=fewest_unplaced)  # For the progress line.
            if fewest_unplaced <= unplaceable_count:
                break
        # A new state also sets the ejection weights back to 1, as annealing needs them.
        self.state = State(state.term, best_placements, self.best.enrolled, self._seed + 1)
        self.best = self.state.snapshot()

    def anneal(self, heat: float, other_states: list[State]) -> None:
        """Run the second phase to the budget's end, with a thread for each of the other workers' states.

        `heat` says where the temperature starts, on a logarithmic scale from the last (0) to the first (1).
        """
        states = [self.state, *other_states]
        movable = self._movable_classes()
        hottest, coldest = temperature_range(self.state)
        hottest = coldest * (hottest / coldest) ** heat
        # `student_weight` is the cost of one student's clash.
        has_student_costs = bool(self.state.arrays.student_weight and self.state.has_students)
        synchronisations = list(_SYNCHRONISATION_SHARES) if other_states else []

        with ThreadPoolExecutor(len(states)) as threads:
            for steps, progress in self._batches(1.0):
                if synchronisations and progress >= synchronisations[0]:
                    # These seeds lie beyond those of the workers, and of the other synchronisations.
                    states = _copies_of_best(states, self._seed + len(states) * (2 + len(synchronisations)))
                    synchronisations.pop(0)
                temperature = hottest * (coldest / hottest) ** progress
                arguments = (
                    movable,
                    steps,
                    temperature,
                    has_student_costs and progress >= _STUDENTS_WAIT_SHARE,
                )
                futures = [threads.submit(anneal, *state.all_arrays, *arguments) for state in states[1:]]
                anneal(*states[0].all_arrays, *arguments)
                for future in futures:
                    future.result()
                best_state = min(states, key=lambda state: state.standing)
                if best_state.standing < self.best.standing:
                    self.best = best_state.snapshot()
                if self.best.standing <= (0, 0):  # All are placed at no cost, which nothing can beat.
                    break

    def _movable_classes(self) -> np.ndarray:
        """Return the classes that have a choice, or all while some are unplaced. There is always one."""
        has_choice = available_placement_counts(self.state.arrays) > 1
        movable = np.flatnonzero(has_choice | (self.best.unplaced > 0))
        return movable if len(movable) else np.zeros(1, np.int64)

    def _batches(self, share: float) -> Iterator[tuple[int, float]]:
        """Yield the pacer's batches, and keep the progress line up to date."""
        for batch in self._pacer.batches(share):
            PROGRESS.detail = f"{self.best.unplaced} unplaced, total {self.best.cost:,}"
            yield batch


def _copies_of_best(states: list[State], first_seed: int) -> list[State]:
    """Return the best of the states, and in place of each other one a copy of it with a seed of its own."""
    best_state = min(states, key=lambda state: state.standing)
    snapshot = best_state.snapshot()
    seeds = range(first_seed, first_seed + len(states) - 1)
    return [best_state, *(State.from_snapshot(best_state.term, snapshot, seed) for seed in seeds)]
