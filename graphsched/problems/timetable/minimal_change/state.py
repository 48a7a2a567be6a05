"""A partial timetable under repair. Between the steps of a search, its classes break no hard rule."""

from collections import defaultdict
from collections.abc import Callable, Iterable, Iterator, Mapping

from graphsched.problems.timetable.instance import Distribution, Time
from graphsched.problems.timetable.minimal_change.constraints import Constraints
from graphsched.problems.timetable.rules import Meeting, overlap, pair_holds

Changes = Mapping[int, Meeting | None]
"""The new meetings of some classes, by class index. None unplaces a class."""


class State:
    """Where the classes are.

    Attributes:
        constraints: The term's constraints.
        meetings: The time and room of each placed class. Only `apply` changes it.
        score: The score of all classes.
    """

    def __init__(self, constraints: Constraints, meetings: Changes) -> None:
        self.constraints = constraints
        self.meetings: dict[int, Meeting] = {}
        self._occupants = defaultdict[int | None, set[int]](set)
        self.score = self.score_of(range(len(constraints.term.classes)))
        self.apply(meetings)

    @classmethod
    def at_home(cls, constraints: Constraints) -> "State":
        """Return the classes at their homes, without those that would break a hard rule. Pins come first."""
        state, pinned = cls(constraints, {}), constraints.term.pinned
        for index in sorted(constraints.homes, key=lambda index: (index not in pinned, index)):
            if not any(state.pair_breaches(index, constraints.homes[index])):
                state.apply({index: constraints.homes[index]})
        state.mend_groups(list(state.meetings), reluctance=lambda index: index in pinned)
        return state

    def copy(self) -> "State":
        """Return a copy that later changes leave alone."""
        return State(self.constraints, self.meetings)

    def apply(self, changes: Changes) -> None:
        """Move, place or unplace some classes, without testing any rule."""
        for index, meeting in changes.items():
            before = self.meetings.pop(index, None)
            self.score += self.constraints.score(index, meeting) - self.constraints.score(index, before)
            if before:
                self._occupants[before.room].remove(index)
            if meeting:
                self.meetings[index] = meeting
                self._occupants[meeting.room].add(index)

    def score_of(self, classes: Iterable[int]) -> int:
        """Return what some classes add to the score."""
        return sum(self.constraints.score(index, self.meetings.get(index)) for index in classes)

    def is_home(self, index: int) -> bool:
        """Return whether a class is placed at its home."""
        return index in self.meetings and self.meetings[index] == self.constraints.homes.get(index)

    def blockers(self, index: int) -> dict[int, int]:
        """Return, for each other placed class that rules out options of this one, those options."""
        constraints = self.constraints
        others = self.meetings.keys() & constraints.partners(index, True).keys()
        others.update(
            *(self._occupants[room] for room in constraints.domain(index).rooms if room is not None)
        )
        others.discard(index)
        blocked = ((other, constraints.conflicts(index, other, self.meetings[other])) for other in others)
        return {other: options for other, options in blocked if options}

    def pair_breaches(self, index: int, meeting: Meeting) -> Iterator[tuple[int, Distribution | None]]:
        """Yield each placed class that forbids a meeting of this one, with the rule, or None for the room."""
        if meeting.room is not None:
            for other in self._occupants[meeting.room]:
                if other != index and overlap(meeting.time, self.meetings[other].time):
                    yield other, None
        for other, rules in self.constraints.partners(index, True).items():
            for rule, is_first in rules if other in self.meetings else ():
                pair = (meeting, self.meetings[other]) if is_first else (self.meetings[other], meeting)
                if not pair_holds(self.constraints.term, rule, *pair):
                    yield other, rule

    def group_times(self, group: int, changes: Changes) -> tuple[Time, ...]:
        """Return the times that the placed classes of a group rule would have after some changes."""
        classes = self.constraints.term.distributions[group].classes
        meetings = (changes[index] if index in changes else self.meetings.get(index) for index in classes)
        return tuple(meeting.time for meeting in meetings if meeting)

    def broken_groups(self, changes: Changes) -> list[int]:
        """Return the hard group rules of the changed classes that would be broken after the changes."""
        groups = {group for index in changes for group in self.constraints.hard_groups[index]}
        return [group for group in groups if self.constraints.excess(group, self.group_times(group, changes))]

    def mend_groups(self, classes: Iterable[int], reluctance: Callable[[int], float]) -> list[int]:
        """Unplace the least reluctant members of these classes' group rules until all hold. Return them."""
        constraints, unplaced = self.constraints, []
        groups = {group for index in classes for group in constraints.hard_groups[index]}
        while groups:
            group = groups.pop()
            if constraints.excess(group, self.group_times(group, {})):
                index = min(
                    self.meetings.keys() & constraints.term.distributions[group].classes, key=reluctance
                )
                self.apply({index: None})
                unplaced.append(index)
                groups.update(constraints.hard_groups[index])  # Its leaving can open a break under MaxBreaks.
        return unplaced
