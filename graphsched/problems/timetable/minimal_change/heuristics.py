"""The searches for changes that are too large to solve exactly.

`complete` places classes by weighted ejection. `NeighbourhoodSearch` then takes back moves and lowers the
cost.
"""

import random
from collections import Counter
from collections.abc import Sequence

from graphsched.problems.timetable.minimal_change.bitsets import Totals, members
from graphsched.problems.timetable.minimal_change.costs import Costs
from graphsched.problems.timetable.minimal_change.effort import Effort
from graphsched.problems.timetable.minimal_change.state import State
from graphsched.problems.timetable.minimal_change.tree_search import TreeSearch
from graphsched.problems.timetable.rules import Meeting

_HOME_WEIGHT = 3
"""The ejection weight that a class has more while it is at home. It keeps the changes few."""
_TIMES_TRIED = 16
"""An ejection looks at up to this many times for one that keeps the class's group rules."""
_MAX_NEIGHBOURHOOD = 24
_NODES_PER_CLASS = 12
"""The tree search of a neighbourhood gets this many nodes for each of its classes, and for three more."""
_MAX_MOVES_TO_PLACE = 4
"""A step that begins at an unplaced class may take up to this many more classes from their homes."""
_SHARE_BY_MOVED_ONLY = 0.8
"""How often a neighbourhood grows through an option that no class at home blocks, if there is one."""


def complete(state: State, classes: Sequence[int], steps: int, effort: Effort, rng: random.Random) -> None:
    """Try to place the unplaced ones among some classes, and leave the state at the best score that was seen.

    An unplaced class takes the option at which the classes that it ejects have the least weight, and its own
    weight grows. Classes that keep losing their places thus become hard to eject.
    """
    trial, weights, pinned = state.copy(), Counter[int](), state.constraints.term.pinned
    waiting = [index for index in classes if index not in state.meetings]
    for _ in range(steps):
        if not waiting or not effort.take_iteration():
            return
        index = waiting.pop(rng.randrange(len(waiting)))
        if changes := _least_resisted(trial, index, weights, rng):
            weights[index] += 1
            trial.apply(changes)
            waiting += changes.keys() - {index}
            waiting += trial.mend_groups(changes, lambda other: (other in pinned) + rng.random() / 2)
            if trial.score < state.score:
                state.apply({other: trial.meetings.get(other) for other in classes})


def _least_resisted(
    state: State, index: int, weights: Counter[int], rng: random.Random
) -> dict[int, Meeting | None]:
    """Return the changes that place a class and unplace its blockers. There are none if it has no option."""
    constraints, totals = state.constraints, Totals()
    domain, allowed, blockers = constraints.domain(index), constraints.usable(index), state.blockers(index)
    if index in constraints.homes:
        totals.add(allowed ^ 1 << domain.option(constraints.homes[index]), _HOME_WEIGHT)
    for other, blocked in blockers.items():
        if other in constraints.term.pinned:
            allowed &= ~blocked
        totals.add(blocked, 1 + weights[other] + _HOME_WEIGHT * state.is_home(other))

    tried: list[tuple[int, dict[int, Meeting | None]]] = []
    while allowed and len(tried) < _TIMES_TRIED:
        weight, lightest = totals.least(allowed)
        option = next(members(lightest, rng))
        changes: dict[int, Meeting | None] = {
            other: None for other, blocked in blockers.items() if blocked >> option & 1
        }
        changes[index] = domain.meeting(option)
        broken = state.broken_groups(changes)
        # Which class a broken group rule will eject is not known yet, so the class's own weight stands for
        # it.
        tried.append((weight + len(broken) * (1 + weights[index] + _HOME_WEIGHT), changes))
        if not broken:
            break
        allowed &= ~domain.at_times(1 << option % len(domain.times.times))
    return min(tried, key=lambda pair: pair[0])[1] if tried else {}


class NeighbourhoodSearch:
    """Large neighbourhood search (Shaw 1998): a tree search places a few related classes again.

    Only classes that are not at home are drawn. The tree search ejects those at home when that pays.

    Args:
        state: The timetable, which each step changes in place.
        effort: Counts the iterations.
        rng: The source of randomness.
        costs: Prices the options. If it is None, only the score counts, and a step accepts an equal one, so
            that the search drifts across plateaus.
    """

    def __init__(self, state: State, effort: Effort, rng: random.Random, costs: Costs | None = None) -> None:
        self._state, self._effort, self._rng, self._costs = state, effort, rng, costs

    def step(self, target: int, moved: Sequence[int]) -> bool:
        """Place a class and some of the `moved` ones again, and return whether that gained anything."""
        state = self._state
        waiting = self._neighbourhood(target, moved)
        before, score = {index: state.meetings.get(index) for index in waiting}, state.score_of(waiting)
        cost = self._costs.unplace(state, waiting) if self._costs else 0
        state.apply(dict.fromkeys(waiting))
        search = TreeSearch(state, waiting, self._effort, self._rng, self._costs)
        search.most_away = score % state.constraints.unplaced_score
        if before[target] is None:
            search.most_away += self._rng.randint(0, _MAX_MOVES_TO_PLACE)
        search.run((score, cost if self._costs else 1), _NODES_PER_CLASS * (len(waiting) + 3))
        state.apply(search.best or before)
        return search.bar < (score, cost)

    def _neighbourhood(self, target: int, moved: Sequence[int]) -> list[int]:
        """Return a class, and moved classes that stand in its way or in each other's."""
        size = _MAX_NEIGHBOURHOOD ** self._rng.random()  # Small sizes are the commonest.
        chosen = dict.fromkeys([target])
        unplaced = [index for index in moved if index not in self._state.meetings]
        if (
            unplaced and self._rng.random() < 0.5
        ):  # It may take fewer moves to leave out another class instead.
            chosen[self._rng.choice(unplaced)] = None
        unseen = [target]
        # The classes in the way of a home always come along, since half of a chain cannot be taken back.
        for _ in range(_MAX_NEIGHBOURHOOD):
            if unseen:
                index = unseen.pop(0)
                related = self._linked_by_homes(index, moved)
            elif len(chosen) < size:
                related = self._blockers_of_an_option(self._rng.choice(list(chosen)), moved)
            else:
                break
            unseen += [index for index in related if index not in chosen]
            chosen.update(dict.fromkeys(related))
        return list(chosen)

    def _linked_by_homes(self, index: int, moved: Sequence[int]) -> list[int]:
        """Return the classes that keep this one from its home, and those that it keeps from theirs."""
        state, homes = self._state, self._state.constraints.homes
        linked = [other for other, _ in state.pair_breaches(index, homes[index])] if index in homes else []
        if meeting := state.meetings.get(index):
            for other in moved:
                if (
                    other in homes
                    and other != index
                    and (blocked := state.constraints.conflicts(other, index, meeting))
                ):
                    linked += [other] * (blocked >> state.constraints.domain(other).option(homes[other]) & 1)
        return [other for other in linked if other in state.meetings and not state.is_home(other)]

    def _blockers_of_an_option(self, index: int, moved: Sequence[int]) -> list[int]:
        """Return the moved classes that block a random option of this one, or else any moved class."""
        state, rng = self._state, self._rng
        blockers, by_moved, by_staying = state.blockers(index), 0, 0
        for other, blocked in blockers.items():
            if state.is_home(other):
                by_staying |= blocked
            else:
                by_moved |= blocked
        options = by_moved & state.constraints.usable(index)
        if rng.random() < _SHARE_BY_MOVED_ONLY:
            options = options & ~by_staying or options
        elif rng.random() < 0.5:
            options = 0  # Group rules and costs also tie classes that block none of each other's options.
        if not options:
            return [
                other for other in [rng.choice(moved)] if other in state.meetings and not state.is_home(other)
            ]
        option = next(members(options, rng))
        return [
            other for other, blocked in blockers.items() if blocked >> option & 1 and not state.is_home(other)
        ]
