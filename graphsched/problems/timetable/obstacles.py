"""Explain why a class is unplaced, for the checker's messages and for the page of a timetable.

An *option* of a class is one of its times with one of its rooms. An option is blocked if the room is
unavailable or in use at that time, or if it would break a hard *distribution* (a constraint on a list of
classes) with the classes that are placed. The explanation counts the options that each cause blocks. If a
registrar's tables ask for something that is plainly impossible, it gives that instead.

A `Meeting` is a time with a room index, which is None for no room. A `penalty` of None marks a hard
distribution. The types in GROUP_RULES cap a whole set of classes, and `group_excess` is how far they are over
the cap. The others hold for each pair, and those in TIME_RULES ignore rooms. SameAttendees asks that one
person can attend both classes, with time to travel. A *pinned* class must stay where the user's initial
timetable has it.
"""

import functools
from collections import Counter, defaultdict
from collections.abc import Iterable, Iterator, Mapping

from graphsched.problems.timetable.explanations.impossible import impossibilities
from graphsched.problems.timetable.explanations.wording import wording_of
from graphsched.problems.timetable.instance import GROUP_RULES, Distribution, Term, Time
from graphsched.problems.timetable.placements import pinned_placements, placements
from graphsched.problems.timetable.rules import TIME_RULES, Meeting, group_excess, overlap, pair_holds
from graphsched.problems.timetable.solution import Timetable

_MAX_CAUSES_SHOWN = 5
_MAX_CLASSES_SHOWN = 6
_ROOM_CALENDAR = "calendar"
"""The cause that stands for a room's unavailable times, until it is worded for one class."""

Obstacle = tuple[str, int | None]
"""What blocks an option: the cause in words, and the index of the placed class that is involved, if any."""


def unplaced_reasons(term: Term, timetable: Timetable) -> dict[str, str]:
    """Say why each class that a timetable leaves unplaced has no place, by class id."""
    placed = placements(term, timetable, violations=[])
    finder = _ObstacleFinder(term, placed)
    stated = {assignment.id for assignment in timetable.classes}
    reasons = {}
    for index, class_ in enumerate(term.classes):
        if index in placed:
            continue
        # A registrar who has typed a wrong time or room is told what is wrong with it, in a message of its own.
        is_misplaced = term.tables is not None and class_.id in stated
        reasons[class_.id] = (
            "it may not be where the timetable has it" if is_misplaced else finder.explain(index)
        )
    return reasons


class _ObstacleFinder:
    """Finds what blocks the options of the unplaced classes of one timetable.

    Args:
        term: The instance.
        placed: The time and room of each placed class, by class index.
    """

    def __init__(self, term: Term, placed: Mapping[int, Meeting]) -> None:
        self._term, self._placed = term, placed
        self._wording = wording_of(term)
        self._pins = pinned_placements(term)
        self._longest_travel = max(term.travel.values(), default=0)
        self._hard_distributions_by_class = defaultdict(list)
        for distribution in term.distributions:
            if distribution.penalty is None:
                for class_index in distribution.classes:
                    self._hard_distributions_by_class[class_index].append(distribution)
        self._classes_by_room = defaultdict(list)
        for class_index, meeting in placed.items():
            self._classes_by_room[meeting.room].append(class_index)
        self._room_obstacles = functools.cache(self._find_room_obstacles)

    def explain(self, class_index: int) -> str:
        """Say how many options of an unplaced class are free, and what blocks most of the others."""
        term, class_ = self._term, self._term.classes[class_index]
        if term.tables is not None:
            name = term.tables.meetings[class_index].name
            if findings := [finding.text for finding in impossibilities(term) if name in finding.classes]:
                return "; ".join(findings)
        # `times` and `rooms` map the class's time options and room options to their penalties.
        if not class_.times:
            return "it has no time to choose from"
        if not class_.rooms:
            return "it has no room to choose from"
        if pin := self._pins.get(class_index):
            options = Counter(self._obstacles_by_option(class_index, [pin.time], [pin.room]))
            causes = " and ".join(
                f"{cause}{blockers}" for cause, _, blockers in self._causes(class_index, options)
            )
            outcome = (
                f"which is blocked by {causes}" if causes else "but the timetable does not have it there"
            )
            return f"it is pinned to {self._wording.place(pin)}, {outcome}"

        options = Counter(self._obstacles_by_option(class_index, class_.times, class_.rooms))
        phrases = [f"{options[()]} are free"] if options[()] else []
        phrases += [
            f"{cause} blocks {count}{blockers}"
            for cause, count, blockers in self._causes(class_index, options)
        ]
        return f"{self._blame_pins(options)}of its {self._wording.options(class_index)}, {'; '.join(phrases)}"

    def _causes(
        self, class_index: int, options: Counter[tuple[Obstacle, ...]]
    ) -> Iterator[tuple[str, int, str]]:
        """Yield the commonest causes, each with the number of options that it blocks and with its classes."""
        options_by_cause = Counter[str]()
        blockers_by_cause = defaultdict[str, Counter[int]](Counter)
        for obstacles, count in options.items():
            # A dict, unlike a set, keeps the order that breaks ties between causes.
            for cause in dict.fromkeys(cause for cause, _ in obstacles):
                options_by_cause[cause] += count
            for cause, blocker in obstacles:
                if blocker is not None:
                    blockers_by_cause[cause][blocker] += count
        for cause, count in options_by_cause.most_common(_MAX_CAUSES_SHOWN):
            blockers = (
                f" (class {self._list_blockers(blockers_by_cause[cause])})"
                if blockers_by_cause[cause]
                else ""
            )
            yield (
                self._wording.room_calendar(class_index) if cause == _ROOM_CALENDAR else cause,
                count,
                blockers,
            )

    def _blame_pins(self, options: Counter[tuple[Obstacle, ...]]) -> str:
        """Name the pinned classes that take options which the class could otherwise compete for."""
        if options[()]:
            return ""
        pins, taken = Counter[int](), 0
        for obstacles, count in options.items():
            pinned = [blocker for _, blocker in obstacles if blocker in self._pins and blocker is not None]
            if pinned and (_ROOM_CALENDAR, None) not in obstacles:
                pins.update(dict.fromkeys(pinned, count))
                taken += count
        if not pins:
            return ""
        ids = self._list_blockers(pins, mark_pins=False)
        subject = f"the pins of classes {ids} block" if len(pins) > 1 else f"the pin of class {ids} blocks"
        return f"{subject} {'it' if taken == options.total() else f'{taken} of its options'}; "

    def _list_blockers(self, blockers: Counter[int], mark_pins: bool = True) -> str:
        """Name the placed classes that block the most options."""
        ids = [
            self._term.classes[blocker].id + " [pinned]" * (mark_pins and blocker in self._pins)
            for blocker, _ in blockers.most_common(_MAX_CLASSES_SHOWN)
        ]
        return ", ".join(ids + ["..."] * (len(blockers) > len(ids)))

    def _obstacles_by_option(
        self, class_index: int, times: Iterable[Time], rooms: Iterable[int | None]
    ) -> Iterator[tuple[Obstacle, ...]]:
        """Yield, for each of the times with each of the rooms, everything that blocks the class there."""
        time_only, room_dependent = [], []
        for distribution in self._hard_distributions_by_class[class_index]:
            others = [other for other in distribution.classes if other in self._placed]
            is_on_times = distribution.type in TIME_RULES or distribution.type in GROUP_RULES
            entry = distribution, self._wording.distribution(distribution), others
            (time_only if is_on_times else room_dependent).append(entry)

        for time in times:
            # What depends on the time alone is worked out once for all rooms.
            time_obstacles = [
                (cause, blocker)
                for distribution, cause, others in time_only
                for blocker in self._blockers(distribution, others, class_index, Meeting(time, None))
            ]
            relevant = [
                (distribution, cause, near)
                for distribution, cause, others in room_dependent
                if (near := self._may_block(distribution, others, time))
            ]
            for room in rooms:
                obstacles = time_obstacles.copy()
                for distribution, cause, others in relevant:
                    blockers = self._blockers(distribution, others, class_index, Meeting(time, room))
                    obstacles += [(cause, blocker) for blocker in blockers]
                yield (*obstacles, *self._room_obstacles(room, time))

    def _may_block(self, distribution: Distribution, others: list[int], time: Time) -> list[int]:
        """Leave out the classes of a SameAttendees that are too far from a time to matter in any room."""
        if distribution.type != "SameAttendees":
            return others
        return [other for other in others if overlap(time, self._placed[other].time, self._longest_travel)]

    def _blockers(
        self, distribution: Distribution, others: list[int], class_index: int, meeting: Meeting
    ) -> Iterator[int | None]:
        """Yield those of the placed `others` with which the class would break a distribution if it met so."""
        if distribution.type in GROUP_RULES:
            if group_excess(distribution, [meeting.time, *(self._placed[other].time for other in others)]):
                yield from (
                    None,
                    *others,
                )  # None stands for the class itself, which may exceed the cap alone.
            return
        # Precedence is the one type for which the order of the two classes matters.
        is_ordered = distribution.type == "Precedence"
        earlier = distribution.classes[: distribution.classes.index(class_index)] if is_ordered else ()
        for other in others:
            pair = (self._placed[other], meeting) if other in earlier else (meeting, self._placed[other])
            if not pair_holds(self._term, distribution, *pair):
                yield other

    def _find_room_obstacles(self, room: int | None, time: Time) -> list[Obstacle]:
        if room is None:
            return []
        obstacles: list[Obstacle] = []
        if any(overlap(time, unavailable) for unavailable in self._term.rooms[room].unavailable):
            obstacles.append((_ROOM_CALENDAR, None))
        occupants = (
            other for other in self._classes_by_room[room] if overlap(time, self._placed[other].time)
        )
        return obstacles + [("a room in use", other) for other in occupants]
