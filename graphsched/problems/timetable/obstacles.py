"""What keeps an unplaced class out of a timetable."""

from collections import Counter, defaultdict
from collections.abc import Iterator, Mapping

from graphsched.problems.timetable.instance import GROUP_RULES, Distribution, Term, Time
from graphsched.problems.timetable.rules import TIME_RULES, Meeting, excess, holds, overlap, share_date

_MOST_CAUSES, _MOST_CLASSES = 5, 6

Obstacle = tuple[str, int | None]
"""A rule, and the placed class that it involves, if any."""


def describe(rule: Distribution) -> str:
    return rule.name + (f" (line {rule.line})" if rule.line else "")


class Obstacles:
    def __init__(self, term: Term, placed: Mapping[int, Meeting]) -> None:
        self._term, self._placed = term, placed
        self._rules, self._in_room = defaultdict(list), defaultdict(list)
        for rule in term.distributions:
            for index in rule.classes if rule.penalty is None else ():
                self._rules[index].append(rule)
        for index, meeting in placed.items():
            self._in_room[meeting.room].append(index)

    def _of_rule(self, rule: Distribution, index: int, meeting: Meeting) -> Iterator[Obstacle]:
        others = [other for other in rule.classes if other in self._placed]
        if rule.type in GROUP_RULES:
            if excess(rule, [meeting.time, *(self._placed[other].time for other in others)]):
                yield from ((describe(rule), other) for other in (None, *others))
            return
        earlier = set(rule.classes[: rule.classes.index(index)])
        for other in others:
            pair = (self._placed[other], meeting) if other in earlier else (meeting, self._placed[other])
            if not holds(self._term, rule, *pair):
                yield describe(rule), other

    def _of_room(self, room: int, time: Time) -> Iterator[Obstacle]:
        if any(overlap(time, closed) for closed in self._term.rooms[room].unavailable):
            yield "a room's calendar", None
        yield from (
            ("a room in use", other)
            for other in self._in_room[room]
            if overlap(time, self._placed[other].time)
        )

    def of_options(self, index: int) -> Iterator[tuple[Meeting, list[Obstacle]]]:
        """Each option of the class, with all that forbids it."""
        own, rules = self._term.classes[index], self._rules[index]
        of_time = [rule for rule in rules if rule.type in TIME_RULES or rule.type in GROUP_RULES]
        for time in own.times:
            common = [each for rule in of_time for each in self._of_rule(rule, index, Meeting(time, None))]
            of_place = [rule for rule in rules if rule not in of_time and self._may_matter(rule, time)]
            for room in own.rooms:
                found = [
                    each for rule in of_place for each in self._of_rule(rule, index, Meeting(time, room))
                ]
                yield (
                    Meeting(time, room),
                    [*common, *found, *(() if room is None else self._of_room(room, time))],
                )

    def _may_matter(self, rule: Distribution, time: Time) -> bool:
        others = (self._placed[other].time for other in rule.classes if other in self._placed)
        return rule.type != "SameAttendees" or any(share_date(time, other) for other in others)

    def explain(self, index: int) -> str:
        term, options, free = self._term, Counter[str](), 0
        classes = defaultdict[str, Counter[int]](Counter)
        for _, found in self.of_options(index):
            free += not found
            options.update(list(dict.fromkeys(cause for cause, _ in found)))
            for cause, other in found:
                classes[cause].update([] if other is None else [other])
        total = len(term.classes[index].times) * len(term.classes[index].rooms)
        if not total:
            return f"it has no {'room' if term.classes[index].times else 'time'} to choose from"
        causes = [f"{free} are free"] if free else []
        for cause, count in options.most_common(_MOST_CAUSES):
            names = [term.classes[other].id for other, _ in classes[cause].most_common(_MOST_CLASSES)]
            more = ", ..." if len(classes[cause]) > len(names) else ""
            causes.append(f"{cause} blocks {count}" + (f" (class {', '.join(names)}{more})" if names else ""))
        return f"of its {total} options, {'; '.join(causes)}"
