"""The local search for timetables, which runs two phases against the clock.

1. `completion` places the unplaced classes, by ejecting others.
2. `annealing` lowers the cost, at a temperature that falls geometrically with time.

With several workers, each first completes a timetable of its own, one after another. They then anneal on
parallel threads, and from time to time all continue from the best timetable among them. Timetables are ranked
by their `standing`: the number of unplaced classes, and then the cost.

A `State` holds the arrays of a timetable and its students, which `all_arrays` lists for the kernels. Its
snapshot is a small copy, with the classes' `placements` and the students' classes (`enrolled`). `to_state`
keeps as much of a `Timetable` as breaks no hard rule. `temperature_range` returns the first and the last
temperature, in units of the objective. `term.initial` is the user's own timetable, or None. A *batch* is one
call of a kernel, which runs a number of *steps* that each try a move.
"""

import contextlib
import signal
import threading
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor

import numpy as np

from graphsched.core.errors import note
from graphsched.core.stopping.clock import clock
from graphsched.problems.timetable.instance import Term
from graphsched.problems.timetable.mdp.class_statistics import available_placement_counts
from graphsched.problems.timetable.mdp.conversion import to_state, to_timetable
from graphsched.problems.timetable.mdp.state import State
from graphsched.problems.timetable.solution import Timetable
from graphsched.problems.timetable.solvers.annealing import anneal, temperature_range
from graphsched.problems.timetable.solvers.baselines import random_timetable
from graphsched.problems.timetable.solvers.completion import place_by_ejection

_BATCH_S = 0.02
"""How long one call of a kernel should take. The clock and Ctrl-C are heeded only between calls."""
_FIRST_BATCH_STEPS = 16.0
_PROGRESS_NOTE_INTERVAL_S = 10.0
_COMPLETION_TIME_SHARE = 0.7
"""The most of the time that goes to the first phase, so that a timetable that stays partial is cheap too."""
_COMPLETION_NOISE_SHARE = 0.03
"""The noise on costs in the first phase, over the first temperature of the second."""
_STUDENTS_WAIT_SHARE = 0.25
"""Students stay in their classes for this share of the annealing, while the timetable is still in flux."""
_SYNCHRONISATION_SHARES = (0.5, 0.6, 0.7, 0.8, 0.9)
"""The shares of the annealing time at which all workers continue from the best timetable."""
_INITIAL_TIMETABLE_HEAT = 0.5
"""A user's timetable is annealed from halfway down the temperatures, so that much of it survives."""


def search(term: Term, start: Timetable, seconds: float, rng: np.random.Generator) -> Timetable:
    """Improve a timetable. Ctrl-C ends the search early.

    Args:
        term: The instance, which also gives the number of workers.
        start: The timetable to start from. Classes in it that break a hard rule are placed anew.
        seconds: The time limit, which does not count compilation.
        rng: The source of the workers' seeds and of their starting timetables.

    Returns:
        The best timetable found. It is never worse than the part of `start` that breaks no hard rule.
    """
    began_s = clock()
    # 2**61 leaves room in an int64 for the workers' later seeds.
    first_seed = int(rng.integers(2**61))
    with _catch_first_interrupt() as interrupted:
        workers = []
        for number in range(term.workers):
            # Annealing keeps traces of its start, so other workers begin elsewhere, unless the user gave it.
            own_start = start if number == 0 or term.initial else random_timetable(term, rng)
            seed = first_seed + 2 * number  # A worker uses its seed and the next.
            worker = _SearchWorker(to_state(term, own_start, seed), began_s + seconds, interrupted, seed)
            worker.complete(_COMPLETION_TIME_SHARE / term.workers)
            workers.append(worker)
        leader, *others = sorted(workers, key=lambda worker: worker.best.standing)
        heat = _INITIAL_TIMETABLE_HEAT if start is term.initial else 1.0
        leader.anneal(heat, [worker.state for worker in others])
        if interrupted.is_set():
            note("stopped; this is the best timetable so far")
        return to_timetable(term, leader.best, clock() - began_s)


class _SearchWorker:
    """One timetable under search.

    Attributes:
        state: The timetable that the moves change.
        best: A snapshot of the best one so far.
    """

    def __init__(self, state: State, deadline_s: float, interrupted: threading.Event, seed: int) -> None:
        self.state = state
        self.best = state.snapshot()
        self._deadline_s, self._interrupted, self._seed = deadline_s, interrupted, seed
        self._began_s = self._last_note_s = clock()

    def complete(self, time_share: float) -> None:
        """Run the first phase, for at most this share of the time that is left."""
        state = self.state
        # `available_placement_counts` has each class's placements that the rooms' calendars allow.
        placeable = np.flatnonzero(available_placement_counts(state.arrays))
        unplaceable_count = len(state.arrays.classes) - len(placeable)
        noise = _COMPLETION_NOISE_SHARE * temperature_range(state)[0]
        best_placements = self.best.placements.copy()
        for steps, _ in self._batches(self._began_s + time_share * (self._deadline_s - self._began_s)):
            # This runs the steps, and overwrites `best_placements` whenever fewer classes are unplaced than
            # ever.
            fewest_unplaced = place_by_ejection(
                state.arrays, state.partial, placeable, steps, noise, best_placements, self.best.unplaced
            )
            self.best = self.best._replace(unplaced=fewest_unplaced)  # For the progress notes.
            if fewest_unplaced <= unplaceable_count:
                break
        # A new state also sets the ejection weights back to 1, as annealing needs them.
        self.state = State(state.term, best_placements, self.best.enrolled, self._seed + 1)
        self.best = self.state.snapshot()

    def anneal(self, heat: float, other_states: list[State]) -> None:
        """Run the second phase until the deadline, with a thread for each of the other workers' states.

        `heat` says where the temperature starts, on a logarithmic scale from the last (0) to the first (1).
        """
        states = [self.state, *other_states]
        movable = self._movable_classes()
        hottest, coldest = temperature_range(self.state)
        hottest = coldest * (hottest / coldest) ** heat
        # `student_weight` is the cost of one student's clash.
        has_student_costs = bool(self.state.arrays.student_weight and self.state.has_students)
        synchronisations = list(_SYNCHRONISATION_SHARES) if other_states else []

        # A call with 0 steps compiles the kernel before the threads start.
        anneal(*self.state.all_arrays, movable, 0, hottest, has_student_costs)
        with ThreadPoolExecutor(len(states)) as threads:
            for steps, progress in self._batches(self._deadline_s):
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

    def _batches(self, until_s: float) -> Iterator[tuple[int, float]]:
        """Yield the steps of the next batch and the share of the time that has passed, until `until_s`."""
        steps, began_s = _FIRST_BATCH_STEPS, clock()
        while (now_s := clock()) < until_s and not self._interrupted.is_set():
            yield int(steps), (now_s - began_s) / (until_s - began_s)
            batch_s = max(clock() - now_s, 1e-6)
            steps = max(1.0, steps * min(2.0, _BATCH_S / batch_s))  # A batch at most doubles.
            if now_s - self._last_note_s > _PROGRESS_NOTE_INTERVAL_S:
                self._last_note_s = now_s
                note(
                    f"{now_s - self._began_s:.0f} s: {self.best.unplaced} unplaced, total {self.best.cost:,}"
                )


def _copies_of_best(states: list[State], first_seed: int) -> list[State]:
    """Return the best of the states, and in place of each other one a copy of it with a seed of its own."""
    best_state = min(states, key=lambda state: state.standing)
    snapshot = best_state.snapshot()
    seeds = range(first_seed, first_seed + len(states) - 1)
    return [best_state, *(State.from_snapshot(best_state.term, snapshot, seed) for seed in seeds)]


@contextlib.contextmanager
def _catch_first_interrupt() -> Iterator[threading.Event]:
    """Yield an event that the first Ctrl-C sets. A second one interrupts as usual."""
    interrupted = threading.Event()
    if threading.current_thread() is not threading.main_thread():  # Only it may set a signal handler.
        yield interrupted
        return

    def on_interrupt(*_: object) -> None:
        interrupted.set()
        signal.signal(signal.SIGINT, previous_handler)

    previous_handler = signal.signal(signal.SIGINT, on_interrupt)
    try:
        yield interrupted
    finally:
        signal.signal(signal.SIGINT, previous_handler)
