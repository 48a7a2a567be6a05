"""Place some waiting classes by branch and bound over ejection chains.

A node takes one waiting class and tries its options, those that add the least to the score first. An option
ejects the classes that block it, which then wait in turn. Only a *loose* class can be ejected: one that is at
home, is not pinned, and has not been placed by this search. Each class is thus decided at most once on a
path, and the tree holds every timetable in which no class has moved needlessly.

The lower bound of a node adds up

- the score of the classes that it has placed;
- what is certain for those that wait: the home is blocked for good, or every option is; and
- the number of disjoint *cores*. A core is a set of loose classes of which one must leave, because together
  they block every option of a waiting class that costs nothing more.

Hard group rules are tested at each node. If one is broken, a loose class of it is made to wait, and may stay.
"""

import math
import random
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from graphsched.problems.timetable.minimal_change.bitsets import Totals, members
from graphsched.problems.timetable.minimal_change.costs import Costs
from graphsched.problems.timetable.minimal_change.effort import Effort
from graphsched.problems.timetable.minimal_change.state import Changes, State
from graphsched.problems.timetable.rules import Meeting

_MAX_EVENTS = 300
"""A path ends the search once it has placed and ejected this many classes, to stay in Python's stack."""


class _Options(NamedTuple):
    """What a waiting class can do, after the first `seen` events of the path."""

    allowed: int
    """The options that only loose classes block."""
    home: int
    """The set that holds its home, which is empty if it has none."""
    moves: Totals
    """The number of classes that each option takes from their homes, the class itself included."""
    costs: Totals
    """What each option adds to the cost."""
    seen: int


class _Stop(Exception):
    """Ends the search at once."""


class TreeSearch:
    """The search for one set of waiting classes. It leaves the state as it is, and can run several times.

    Args:
        state: The timetable, which must not change while the search is in use.
        waiting: The unplaced classes to decide. Any other unplaced class stays so.
        effort: Counts each node as an iteration.
        rng: Breaks ties between options.
        costs: Prices the options. If it is None, all cost 0, and only the score counts.

    Attributes:
        best: The best changes that the last run found, or None.
        bar: Their score and cost, or else the bar that the run was given. The score is that of the changed
            classes, and the cost is the rise from that of `state`.
        least_pruned: The least score of a branch that the last run cut off for its score.
        most_away: No option is tried that takes more classes than this from their homes. A search that may
            leave classes unplaced otherwise spends its nodes on ever longer chains. By default it is
            infinite.
    """

    def __init__(
        self,
        state: State,
        waiting: Sequence[int],
        effort: Effort,
        rng: random.Random,
        costs: Costs | None = None,
    ) -> None:
        self._state, self._constraints, self._waiting = state, state.constraints, waiting
        self._effort, self._rng, self._costs = effort, rng, costs
        self._first_options: dict[int, _Options] = {}
        self._loose_blockers: dict[int, dict[int, int]] = {}
        self._failures = Counter[int]()
        self._changes: dict[int, Meeting | None] = {}
        # The path so far: a class, its meeting, and 1 if it came there or -1 if it left.
        self._events: list[tuple[int, Meeting, int]] = []
        self._nodes_left, self._stops_at_first = 0, False
        self.best: Changes | None = None
        self.bar = (0, 0)
        self.least_pruned = self.most_away = math.inf

    def run(self, bar: tuple[int, int], nodes: int, stops_at_first: bool = False) -> bool:
        """Seek the changes with the least (score, cost) below `bar`. Return whether the tree was all seen."""
        self.best, self.bar, self.least_pruned = None, bar, math.inf
        self._nodes_left, self._stops_at_first = nodes, stops_at_first
        self._changes, self._events = dict.fromkeys(self._waiting), []
        try:
            self._visit({index: self._options_at_root(index) for index in self._waiting}, score=0, cost=0)
        except _Stop:
            return False
        return True

    def deepen(self, bound: int, below: int, nodes: int) -> int:
        """Seek the least score by iterative deepening (Korf 1985), from a known lower bound.

        Returns:
            A lower bound on the score. If `best` is set, it has that score. The search also ends once the
                bound reaches `below`, or after so many nodes.
        """
        self.best = None
        while bound < below and self.run((bound, 1), nodes, stops_at_first=True):
            bound, nodes = int(min(self.least_pruned, below)), self._nodes_left
        return bound

    def _visit(self, waiting: dict[int, _Options], score: int, cost: int, first: int | None = None) -> None:
        """Search below one node. `first` is the class to decide next, if that is settled."""
        self._nodes_left -= 1
        if self._nodes_left < 0 or len(self._events) > _MAX_EVENTS or not self._effort.take_iteration():
            raise _Stop
        waiting = {index: self._updated(index, options) for index, options in waiting.items()}
        certain = {index: self._certain_score(index, options) for index, options in waiting.items()}
        certain_score = score + sum(certain.values())
        further = {
            index: options.moves.least(options.allowed)[0] - certain[index] if options.allowed else 0
            for index, options in waiting.items()
        }
        if self._prunes(certain_score + max(further.values(), default=0)):
            self._failures.update(index for index in waiting if further[index] or not waiting[index].allowed)
            return
        needy = [index for index in waiting if further[index]]
        if len(needy) > 1 and self._prunes(certain_score + self._count_cores(needy, waiting)):
            return
        if first is None and (group := self._broken_group(waiting)) is not None:
            self._loosen(group, waiting, score, cost, certain_score)
            return

        cost_bound = cost + self._least_cost_of_groups(waiting)
        if not waiting:
            self._offer(score, cost_bound)
            return
        slack = self.bar[0] - certain_score
        index = self._choose(waiting, certain, further, slack) if first is None else first
        options = waiting.pop(index)
        # Costs bound a branch only if it can eject no more classes, since that would take their costs away.
        if self._costs and not slack:
            cost_bound += sum(self._least_cost(other_options) for other_options in waiting.values())
        others_score = certain_score - certain[index]
        for option, option_cost in self._branches(options, others_score):
            if not slack and (certain_score, cost_bound + option_cost) >= self.bar:
                break
            self._place(index, option, waiting, score, cost + option_cost)
        unplaced_score = self._constraints.score(index, None)
        if not self._prunes(others_score + unplaced_score):
            self._visit(waiting, score + unplaced_score, cost)

    def _prunes(self, score_bound: int) -> bool:
        """Return whether a branch with this bound cannot get below the bar."""
        # Without costs, an equal score passes only a bar whose cost is above 0.
        if score_bound < self.bar[0] or (score_bound == self.bar[0] and (self._costs or self.bar[1] > 0)):
            return False
        self.least_pruned = min(self.least_pruned, score_bound)
        return True

    def _offer(self, score: int, cost: int) -> None:
        if (score, cost) < self.bar:
            self.best, self.bar = dict(self._changes), (score, cost)
            if self._stops_at_first:
                raise _Stop

    def _choose(
        self, waiting: dict[int, _Options], certain: dict[int, int], further: dict[int, int], slack: int
    ) -> int:
        """Return the class that is likeliest to fail: by its options within the slack, and its failures."""

        def urgency(index: int) -> tuple[bool, bool, float]:
            options, count = waiting[index], 0
            for moves, level in options.moves.levels(options.allowed):
                if moves - certain[index] > min(slack, further[index] + 1):
                    break
                count += level.bit_count()
            return count > 1, not further[index], count / (1 + self._failures[index])

        return min(waiting, key=urgency)

    def _branches(self, options: _Options, others_score: int) -> Iterator[tuple[int, int]]:
        """Yield the options that the bar leaves, with their costs, the best first."""
        for moves, level in options.moves.levels(options.allowed):
            if (others_score + moves) % self._constraints.unplaced_score > self.most_away:
                return
            for cost, equals in options.costs.levels(level):
                for option in members(equals, self._rng):
                    if self._prunes(others_score + moves):
                        return
                    yield option, cost

    def _place(self, index: int, option: int, waiting: dict[int, _Options], score: int, cost: int) -> None:
        """Search on with a class at one option, and its blockers waiting."""
        meeting, wanted = self._constraints.domain(index).meeting(option), 1 << option
        blockers = self._loose_blockers[index].items()
        ejected = [other for other, blocked in blockers if blocked & wanted and other not in self._changes]
        depth, waiting = len(self._events), dict(waiting)
        self._changes[index] = meeting
        self._events.append((index, meeting, 1))
        cost -= sum(self._eject(other, waiting) for other in ejected)
        self._visit(waiting, score + self._constraints.score(index, meeting), cost)
        self._changes[index] = None
        self._undo(ejected, depth)

    def _eject(self, index: int, waiting: dict[int, _Options]) -> int:
        """Make a loose class wait, and return the fall in cost."""
        waiting[index] = options = self._updated(index, self._options_at_root(index))
        self._changes[index] = None
        self._events.append((index, self._state.meetings[index], -1))
        return options.costs.at(options.home.bit_length() - 1)

    def _undo(self, ejected: list[int], depth: int) -> None:
        for index in ejected:
            del self._changes[index]
        del self._events[depth:]

    def _is_loose(self, index: int) -> bool:
        return index not in self._constraints.term.pinned and self._state.is_home(index)

    def _broken_group(self, waiting: dict[int, _Options]) -> int | None:
        """Return a hard group rule that is broken, and that no waiting class can mend."""
        for group in self._state.broken_groups(self._changes):
            classes = self._constraints.term.distributions[group].classes
            if self._constraints.only_grows(group) or waiting.keys().isdisjoint(classes):
                return group
        return None

    def _loosen(self, group: int, waiting: dict[int, _Options], score: int, cost: int, bound: int) -> None:
        """Search on with a loose class of a broken group rule waiting. If it stays, another's turn comes."""
        constraints = self._constraints
        classes = constraints.term.distributions[group].classes
        loose = [index for index in classes if index not in self._changes and self._is_loose(index)]
        without_loose = self._state.group_times(group, self._changes | dict.fromkeys(loose))
        is_hopeless = not loose or (
            constraints.only_grows(group) and constraints.excess(group, without_loose)
        )
        if is_hopeless or self._prunes(bound + 1):
            return

        def excess_without(index: int) -> int:
            return constraints.excess(group, self._state.group_times(group, self._changes | {index: None}))

        index, depth = min(loose, key=excess_without), len(self._events)
        cost -= self._eject(index, waiting)
        self._visit(waiting, score, cost, first=index)
        self._undo([index], depth)

    def _options_at_root(self, index: int) -> _Options:
        """Return what a class can do in `state`, if it is lifted out."""
        if index not in self._first_options:
            if self._effort.is_spent:
                raise _Stop
            constraints, moves = self._constraints, Totals()
            allowed, home = constraints.usable(index), 0
            if index in constraints.homes:
                home = 1 << constraints.domain(index).option(constraints.homes[index])
                moves.add(allowed ^ home, 1)
            self._loose_blockers[index] = {}
            for other, blocked in self._state.blockers(index).items():
                if self._is_loose(other):
                    self._loose_blockers[index][other] = blocked
                    moves.add(blocked, 1)
                else:
                    allowed &= ~blocked
            costs = self._costs.of_options(self._state, index) if self._costs else Totals()
            self._first_options[index] = _Options(allowed, home, moves, costs, seen=0)
        return self._first_options[index]

    def _updated(self, index: int, options: _Options) -> _Options:
        """Return a class's options after the events that they have not seen."""
        allowed, home, moves, costs, seen = options
        for other, meeting, sign in self._events[seen:]:
            if other == index:
                continue
            if blocked := self._constraints.conflicts(index, other, meeting):
                if sign > 0:
                    allowed &= ~blocked
                else:
                    moves = moves.copy()
                    moves.add(blocked, -1)
            for dearer, amount in self._costs.between(index, other, meeting) if self._costs else ():
                costs = costs.copy()
                costs.add(dearer, sign * amount)
        return _Options(allowed, home, moves, costs, len(self._events))

    def _certain_score(self, index: int, options: _Options) -> int:
        """Return what a waiting class adds to the score whatever the loose classes do."""
        if not options.allowed:
            return self._constraints.score(index, None)
        return int(bool(options.home) and not options.home & options.allowed)

    def _count_cores(self, needy: list[int], waiting: dict[int, _Options]) -> int:
        """Count disjoint cores, greedily, for the classes that have no free option."""
        count, used = 0, set(self._changes)
        for index in needy:
            options = waiting[index]
            # A class that may still go home is in its own core, and any other option then costs it a move.
            open_options, core = options.allowed & options.home or options.allowed, []
            for other, blocked in self._loose_blockers[index].items():
                if blocked & open_options and other not in used:
                    core.append(other)
                    if not (open_options := open_options & ~blocked):
                        count += 1
                        used.update(core)
                        break
        return count

    def _least_cost(self, options: _Options) -> int:
        """Return the least cost among a class's options with the fewest moves."""
        return options.costs.least(options.moves.least(options.allowed)[1])[0] if options.allowed else 0

    def _least_cost_of_groups(self, waiting: dict[int, _Options]) -> int:
        """Return the least rise in the soft group rules' cost, if no more classes are ejected."""
        if not self._costs:
            return 0
        constraints, rise = self._constraints, 0
        for group in {group for index in self._changes for group in constraints.soft_groups[index]}:
            rise -= self._costs.of_group(self._state, group, {})
            classes = constraints.term.distributions[group].classes
            if constraints.only_grows(group) or waiting.keys().isdisjoint(classes):
                rise += self._costs.of_group(self._state, group, self._changes)
        return rise
