"""The arrays that annealing keeps beside a timetable's `State`.

A *placement* is a time option with a room option, and a *timeslot* is a time that many classes' options may
share. A move changes the timetable at once, and is then either *kept* or undone. The workspace describes the
timetable as of the last kept move, so a move that is undone has cost it nothing.

Annealing lowers the *energy*, which is the objective, plus a *weight* for each broken hard rule, plus
UNPLACED_ENERGY for each unplaced class. A timetable that breaks no hard rule is *valid*. At STRICT_WEIGHT, a
valid timetable stays so.

A student's conflict is *avoidable* if one of its two classes has an alternative in its course, so that
sectioning might remove it. A *request* is one student's wish for one course, and `enrolled` has the classes
of all requests. One attempt to move a request displaces at most MAX_DISPLACED others from full classes.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.arrays import offsets_of, record
from graphsched.core.compiled import kernel
from graphsched.core.memo import per_instance
from graphsched.problems.timetable.instance import Term
from graphsched.problems.timetable.mdp.arrays import HARD_COST
from graphsched.problems.timetable.mdp.build_arrays import arrays_of
from graphsched.problems.timetable.mdp.class_statistics import available_placement_counts
from graphsched.problems.timetable.mdp.costs.pair_rules import overlap
from graphsched.problems.timetable.mdp.partial_timetable import placements_of
from graphsched.problems.timetable.mdp.sectioning.enrolments import MAX_DISPLACED
from graphsched.problems.timetable.mdp.state import State

STRICT_WEIGHT = float(HARD_COST)
"""The highest weight of a hard rule, which nothing outweighs."""
UNPLACED_ENERGY = STRICT_WEIGHT / 4
"""Far above any soft cost, but below the weight of a strict rule."""
MAX_CHAIN_LENGTH = 32
"""The most classes that one move changes."""
MAX_MENDED_CONFLICTS = 256
"""The most conflicts of students that one move tries to remove."""
MAX_ATTEMPTS = 4
"""The most attempts to remove one conflict."""
NOISE_OFFSETS = 4096
"""A run of random numbers may begin at any of this many entries of `Workspace.noise`."""

FIRM_ROW, AVOIDABLE_ROW = range(2)
"""The rows of `Workspace.time_costs`. The second has the avoidable conflicts, and the first all the rest."""

CLASS_EXTRA = record("time_option room_option has_alternative can_move", "room_weight relief")
"""One class.

- time_option, room_option: its kept placement.
- has_alternative: 1 if a student of its course can do without it.
- can_move: 1 if a move may eject it.
- room_weight: two classes that overlap in a room weigh the product of these.
- relief: the energy of its conflicts with the class that the move has placed last.
"""

LINK = record("class_index must_move", "expected")
"""One class of a move: whether it may not return to its placement, and the energy it is expected to add."""

CLASH = record("smaller larger seat students")
"""Two classes that clash. `students` of those in both are yet to be found, below `seat` of the smaller."""

STATUS = record(
    "broken is_hopeful fault_count conflict_count changed_count steps best_unplaced best_cost "
    "valid_sweeps quiet_sweeps",
    "penalty hope chain_credit student_credit",
)
"""The scalars.

- broken: the number of broken hard rules. Each pair of classes that overlap in a room counts as one.
- is_hopeful: 1 if the present move takes it that students can be moved out of their avoidable conflicts.
- fault_count, conflict_count, changed_count: the entries in use of `at_fault`, `conflicts` and
  `changed_requests`.
- steps: the number of steps so far. A *sweep* is one step for each movable class.
- best_unplaced, best_cost: the standing of the best valid timetable.
- valid_sweeps: the number of sweeps, and calls of the kernel, that ended with a valid timetable.
- quiet_sweeps: the sweeps that ended with few broken rules, since the weights were last lowered.
- penalty: what the present move has added to the weights of the broken rules.
- hope: if it is hopeful, the cost of the avoidable conflicts of the classes that it has placed.
- chain_credit, student_credit: how many attempts to move a student may yet be spent, within the moves of
  classes and outside them.
"""


class Workspace(NamedTuple):
    """What annealing keeps for one timetable."""

    status: np.ndarray
    """STATUS [1]"""
    classes: np.ndarray
    """CLASS_EXTRA [classes]"""
    enrolled: np.ndarray
    """int64 [enrolments]: the students' kept classes."""
    movable: np.ndarray
    """int64: the classes that a move may begin with."""
    flexible_requests: np.ndarray
    """int64: the requests for courses that leave a choice of classes, or none if conflicts cost nothing."""
    timeslots: np.ndarray
    """uint32 [time options]: the timeslot of each. Unsigned indices spare Numba's test for negative ones."""
    overlap_offsets: np.ndarray
    """int64 [timeslots + 1]: the entries of `overlapping` of each timeslot."""
    overlapping: np.ndarray
    """uint32: the timeslots that overlap each timeslot, end to end."""
    noise: np.ndarray
    """float64: draws of the exponential distribution with mean 1, which are quicker to read than to draw."""
    time_costs: np.ndarray
    """float64 [2, time options]: the energy of each option, apart from rooms, travel and group rules."""
    room_loads: np.ndarray
    """float64 [rooms + 1, timeslots]: the sum of the room weights of the classes that are in the way."""
    rule_weights: np.ndarray
    """float64 [rows of `rules`]: the energy of breaking each pair rule. That of a soft one is its cost."""
    group_weights: np.ndarray
    """float64 [group rules]: the weight of each hard one."""
    best_placements: np.ndarray
    """PLACEMENT [classes] of the best valid timetable."""
    best_enrolled: np.ndarray
    """int64 [enrolments] of the same."""
    at_fault: np.ndarray
    """int64: the movable classes that broke a hard rule at the end of the last sweep."""
    chain: np.ndarray
    """LINK [MAX_CHAIN_LENGTH]: the classes of the present move."""
    conflicts: np.ndarray
    """int64: the classes whose `relief` is not 0."""
    changed_requests: np.ndarray
    """int64: the requests that the present move has changed. One may be there several times."""
    clashes: np.ndarray
    """CLASH [MAX_MENDED_CONFLICTS]: scratch space for the pairs of classes with avoidable conflicts."""
    listed: np.ndarray
    """int64: scratch space for a list of one class's rules, or of classes."""
    overlap_change: np.ndarray
    """float64 [timeslots]: scratch space, which is 0 between uses."""
    option_costs: np.ndarray
    """float64 [4, most options of a class]: scratch space for the choice of a placement."""
    room_moves: np.ndarray
    """int64 [rooms + 1]: the number of the last move that took a class out of each room, or put one in."""


def new_workspace(state: State, weight: float, rng: np.random.Generator) -> Workspace:
    """Return the workspace of a valid timetable, with tables that are yet to be filled.

    Args:
        state: The timetable.
        weight: The first weight of every hard rule.
        rng: The source of the noise.
    """
    arrays, courses, enrolled = state.arrays, state.courses, state.sectioning.enrolled
    placements, classes = placements_of(state.partial), _class_extras(state)
    classes["time_option"], classes["room_option"] = placements["time_option"], placements["room_option"]
    classes["room_weight"] = np.sqrt(weight)
    status = np.zeros(1, STATUS)
    status["best_unplaced"], status["best_cost"] = state.standing
    flexible_courses = [
        state.term.classes[index].course for index in np.flatnonzero(classes["has_alternative"])
    ]
    is_flexible = np.isin(courses.requests["course"], flexible_courses) & (arrays.student_weight > 0)
    overlap_offsets, overlapping = _overlaps_of(state.term)
    timeslot_count, room_count = len(overlap_offsets) - 1, len(arrays.travel)
    most_options = max(arrays.classes["time_option_count"].max(), arrays.classes["room_option_count"].max())
    most_rules = (arrays.classes["end_rule"] - arrays.classes["first_rule"]).max()
    return Workspace(
        status=status,
        classes=classes,
        enrolled=enrolled.copy(),
        movable=np.flatnonzero(classes["can_move"]),
        flexible_requests=np.flatnonzero(is_flexible),
        timeslots=arrays.time_options["timeslot"].astype(np.uint32),
        overlap_offsets=overlap_offsets,
        overlapping=overlapping,
        noise=rng.exponential(size=NOISE_OFFSETS + most_options),
        time_costs=np.zeros((2, len(arrays.time_options))),
        room_loads=np.zeros((room_count, timeslot_count)),
        rule_weights=np.where(arrays.rules["cost"] == HARD_COST, weight, arrays.rules["cost"]).astype(float),
        group_weights=np.full(len(arrays.groups), float(weight)),
        best_placements=placements,
        best_enrolled=enrolled.copy(),
        at_fault=np.zeros(len(classes), np.int64),
        chain=np.zeros(MAX_CHAIN_LENGTH, LINK),
        conflicts=np.zeros(len(classes), np.int64),
        changed_requests=np.zeros(MAX_MENDED_CONFLICTS * MAX_ATTEMPTS * (1 + MAX_DISPLACED), np.int64),
        clashes=np.zeros(MAX_MENDED_CONFLICTS, CLASH),
        listed=np.zeros(1 + max(len(classes), most_rules), np.int64),
        overlap_change=np.zeros(timeslot_count),
        option_costs=np.zeros((4, most_options)),
        room_moves=np.zeros(room_count, np.int64),
    )


def _class_extras(state: State) -> np.ndarray:
    """Return the CLASS_EXTRA records, with only the two fields that never change."""
    classes = np.zeros(len(state.arrays.classes), CLASS_EXTRA)
    for course in state.term.courses:
        for config in course.configs:
            for subpart in config:
                classes["has_alternative"][list(subpart)] = len(course.configs) > 1 or len(subpart) > 1
    # This counts each class's placements that the rooms' calendars allow.
    placement_counts = available_placement_counts(state.arrays)
    is_unplaced = state.partial.classes["time_option"] < 0
    # While a class waits for a place, even one without a choice may make way for it, unless it is pinned.
    may_make_way = (is_unplaced | (state.arrays.classes["pinned"] == 0)) & placement_counts[is_unplaced].any()
    classes["can_move"] = placement_counts > np.where(may_make_way, 0, 1)
    return classes


@per_instance
def _overlaps_of(term: Term) -> tuple[np.ndarray, np.ndarray]:
    """Return the arrays `overlap_offsets` and `overlapping`."""
    arrays = arrays_of(term)
    _, first_options = np.unique(arrays.time_options["timeslot"], return_index=True)
    times, found = arrays.time_options[first_options], np.empty(len(first_options) + 1, np.uint32)
    rows = [
        found[: _list_overlapping(times, slot, arrays.day_mask, found)].copy() for slot in range(len(times))
    ]
    return offsets_of(map(len, rows)), np.concatenate([found[:0], *rows])


@kernel
def _list_overlapping(times: np.ndarray, timeslot: int, day_mask: int, found: np.ndarray) -> int:
    """Write the timeslots that overlap this one to `found`, and return their number."""
    count = 0
    for other in range(len(times)):
        found[count] = other
        count += overlap(times[timeslot], times[other], day_mask)
    return count
