"""Steers the annealing of one timetable, which breaks a few hard rules on its way to a valid one.

A timetable is *valid* if it breaks no hard rule. Each hard rule has a weight, which grows while it is broken.
All weights fall while fewer rules are broken than a *tolerance*, which shrinks to 0 as the budget is spent.
Only a valid timetable counts, so the annealing must come by one now and then. If one is overdue, the
tolerance is 0 and the weights grow ever faster. If even that fails, and in any case near the end, the
annealing goes back to its best timetable and is *strict* from there on: it breaks no hard rule. So it is,
too, while a class that could be placed is not.

`progress` is the share of the annealing's budget that is spent. A `State` holds a timetable and its students,
and a `Snapshot` is a small copy of one. A `Workspace` has the annealing's own arrays, with its scalars in
`status`. A *standing* is the number of unplaced classes and the cost.
"""

from typing import Any

import numpy as np

from graphsched.problems.timetable.mdp.class_statistics import available_placement_counts
from graphsched.problems.timetable.mdp.state import Snapshot, State
from graphsched.problems.timetable.solvers.annealing.students import for_annealing
from graphsched.problems.timetable.solvers.annealing.workspace import STRICT_WEIGHT, new_workspace

_FIRST_WEIGHT_FACTOR = 10.0
"""The first weight of a hard rule, over the temperature."""
_TOLERANCE_PER_CLASS = 0.01
"""The first tolerance, over the number of movable classes."""
_TOLERANT_SHARE, _STRICT_SHARE = 0.92, 0.97
"""The progress at which the tolerance reaches 0, and that at which the annealing turns strict in any case."""
_GROWTH, _MOST_GROWTH = 0.1, 1.0
"""The share by which a broken rule's weight grows in a sweep over all classes: usually, and at most."""
_OVERDUE_SHARE = 0.03
"""A valid timetable is overdue after this much progress without one. As much again doubles the growth."""
_LEAST_PATIENCE, _MOST_PATIENCE = 0.05, 0.3
"""It turns strict sooner after as much progress without a valid timetable as is left, within these."""


class Annealer:
    """One timetable under annealing."""

    _valid_sweeps: int
    """The workspace's count of valid timetables, when it was last read."""
    _last_valid: float
    """The progress at which that count last rose."""

    def __init__(self, state: State, temperature: float, rng: np.random.Generator) -> None:
        """Begin at a valid timetable and at this temperature. `rng` seeds the moves."""
        self._rng, self._stays_strict = rng, False
        # This counts each class's placements that the rooms' calendars allow.
        self._unplaceable_count = int((available_placement_counts(state.arrays) == 0).sum())
        self._begin(state, temperature, progress=0.0)

    @property
    def best_standing(self) -> tuple[int, int]:
        """The standing of the best valid timetable so far."""
        status = self._work.status[0]
        return int(status["best_unplaced"]), int(status["best_cost"])

    def best(self) -> Snapshot:
        """Return a copy of the best valid timetable so far."""
        return Snapshot(
            *self.best_standing, self._work.best_placements.copy(), self._work.best_enrolled.copy()
        )

    def must_restart(self, progress: float) -> bool:
        """Note the progress, and return whether to go back to the best timetable and change strictness."""
        valid_sweeps = int(self._work.status[0]["valid_sweeps"])
        if valid_sweeps > self._valid_sweeps:
            self._valid_sweeps, self._last_valid = valid_sweeps, progress
        patience = min(max(1 - progress, _LEAST_PATIENCE), _MOST_PATIENCE)
        self._stays_strict |= progress - self._last_valid > patience or progress >= _STRICT_SHARE
        return self._is_strict != self._must_be_strict(self.best_standing)

    def arguments(self, steps: int, temperature: float, progress: float) -> tuple[Any, ...]:
        """Restart if that is due, and return the arguments of the next call of `steps.anneal`."""
        if self.must_restart(progress):
            self._begin(State.from_snapshot(self._state.term, self.best()), temperature, progress)
        lateness = (progress - self._last_valid) / _OVERDUE_SHARE
        tolerance = _TOLERANCE_PER_CLASS * len(self._work.movable) * (1 - progress / _TOLERANT_SHARE)
        if self._is_strict or lateness > 1:
            tolerance = 0.0
        growth = min(_GROWTH * 2 ** max(0.0, lateness - 1), _MOST_GROWTH)
        arrays, partial, courses, sectioning = self._state.all_arrays
        return (
            arrays,
            partial,
            courses,
            for_annealing(sectioning),
            self._work,
            steps,
            temperature,
            tolerance,
            growth,
        )

    def follow(self, leader: "Annealer", temperature: float, progress: float) -> None:
        """Continue from the best timetable of another annealer of the same term, with the weights it has."""
        if leader is self:
            return
        self._stays_strict = leader._stays_strict
        self._begin(State.from_snapshot(self._state.term, leader.best()), temperature, progress)
        if self._is_strict == leader._is_strict:
            own, theirs = self._work, leader._work
            own.rule_weights[:], own.group_weights[:] = theirs.rule_weights, theirs.group_weights
            own.classes["room_weight"] = theirs.classes["room_weight"]

    def _must_be_strict(self, standing: tuple[int, int]) -> bool:
        return self._stays_strict or standing[0] > self._unplaceable_count

    def _begin(self, state: State, temperature: float, progress: float) -> None:
        self._state, self._is_strict = state, self._must_be_strict(state.standing)
        # `counters` holds the timetable's scalars, and `random` is the state of its random number generator.
        state.partial.counters["random"] = self._rng.integers(2**62)
        weight = STRICT_WEIGHT if self._is_strict else _FIRST_WEIGHT_FACTOR * temperature
        self._work = new_workspace(state, weight, self._rng)
        self._valid_sweeps, self._last_valid = 0, progress
