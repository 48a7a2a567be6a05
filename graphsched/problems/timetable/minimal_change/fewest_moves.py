"""Find the timetable with the least score, and a lower bound that may prove it.

Classes that share no room and no hard rule, even through others, cannot displace each other, so each such
*part* of the term has its own bound. After a greedy start, rounds of growing length alternate in each part
between iterative deepening, which raises the bound, and the heuristics, which lower the score, until the two
meet.
"""

import random
from dataclasses import dataclass

from graphsched.core.stopping.clock import PAUSES
from graphsched.core.stopping.progress import PROGRESS
from graphsched.problems.timetable.minimal_change.effort import Effort
from graphsched.problems.timetable.minimal_change.heuristics import NeighbourhoodSearch, complete
from graphsched.problems.timetable.minimal_change.state import State
from graphsched.problems.timetable.minimal_change.tree_search import TreeSearch

_SHARE = 0.8
"""The rounds end at this share of the budget, which leaves the rest for the cost."""
_GREEDY_NODES = 100
_FIRST_ROUND_ITERATIONS = 200
_ROUND_GROWTH = 1.5
_PATIENCE_ROUNDS = 10
"""The search gives up after this many rounds that have not lowered the score."""


@dataclass
class _Part:
    """Classes that can displace only each other."""

    classes: list[int]
    search: TreeSearch
    """The exact search for its unplaced classes."""
    bound: int = 0
    """A lower bound on its score."""


def fewest_moves(start: State, effort: Effort, rng: random.Random) -> tuple[State, int]:
    """Return the best timetable that was found, and a lower bound on the score.

    Args:
        start: A timetable whose placed classes are all at home. It is left as it is.
        effort: The budget.
        rng: The source of randomness.
    """
    state = start.copy()
    parts = _parts(start, effort, rng)
    _place_greedily(state, effort, rng)
    effort.share, iterations, idle_rounds = _SHARE, _FIRST_ROUND_ITERATIONS, 0
    while idle_rounds < _PATIENCE_ROUNDS and not effort.is_spent:
        score_before = state.score
        for part in parts:
            _play_round(start, state, part, iterations, effort, rng)
        if state.score == sum(part.bound for part in parts):
            break
        idle_rounds = 0 if state.score < score_before else idle_rounds + 1
        iterations = int(iterations * _ROUND_GROWTH)
    effort.share = 1.0
    return state, sum(part.bound for part in parts)


def _parts(start: State, effort: Effort, rng: random.Random) -> list[_Part]:
    """Return the parts that have an unplaced class."""
    with PAUSES:  # A slow import does not count against the time limit.
        from scipy.cluster.hierarchy import DisjointSet

    term = start.constraints.term
    linked = DisjointSet(range(len(term.classes)))
    first_in_room: dict[int, int] = {}
    for index, class_ in enumerate(term.classes):
        for room in class_.rooms:
            if room is not None:
                linked.merge(first_in_room.setdefault(room, index), index)
    for rule in term.distributions:
        for index in rule.classes if rule.penalty is None else ():
            linked.merge(rule.classes[0], index)
    return [
        _Part(sorted(classes), TreeSearch(start, sorted(waiting), effort, rng))
        for classes in linked.subsets()
        if (waiting := classes - start.meetings.keys())
    ]


def _place_greedily(state: State, effort: Effort, rng: random.Random) -> None:
    """Place each unplaced class by its shortest ejection chain, the class with the fewest options first."""
    constraints = state.constraints
    waiting = [index for index in range(len(constraints.term.classes)) if index not in state.meetings]
    for index in sorted(waiting, key=lambda index: constraints.usable(index).bit_count()):
        search = TreeSearch(state, [index], effort, rng)
        search.deepen(0, constraints.unplaced_score, _GREEDY_NODES)
        state.apply(search.best or {})


def _play_round(
    start: State, state: State, part: _Part, iterations: int, effort: Effort, rng: random.Random
) -> None:
    """Give each search so many iterations on one part, unless its score is proven least."""
    constraints = state.constraints
    part.bound = part.search.deepen(part.bound, state.score_of(part.classes), iterations)
    if part.search.best:
        state.apply({index: start.meetings.get(index) for index in part.classes} | dict(part.search.best))
    if state.score_of(part.classes) // constraints.unplaced_score > part.bound // constraints.unplaced_score:
        complete(state, part.classes, iterations, effort, rng)

    search, end = NeighbourhoodSearch(state, effort, rng), effort.iterations + 2 * iterations
    while effort.iterations < end and state.score_of(part.classes) > part.bound and not effort.is_spent:
        moved = [index for index in part.classes if not state.is_home(index) and constraints.usable(index)]
        targets = [index for index in moved if state.score_of([index])]
        if not targets:
            break
        search.step(rng.choice(targets), moved)
        unplaced_count = len(constraints.term.classes) - len(state.meetings)
        PROGRESS.detail = f"{unplaced_count} unplaced, {state.score % constraints.unplaced_score} make way"
