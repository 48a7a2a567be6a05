"""The constraints of a term by class, in the form that the searches ask for them.

Everything about a class is worked out when it is first needed, since a small change touches few classes.
"""

from collections import defaultdict
from collections.abc import Mapping
from functools import cache, lru_cache

from graphsched.problems.timetable.instance import GROUP_RULES, Distribution, Term, Time
from graphsched.problems.timetable.minimal_change.domains import Domain, TimeList
from graphsched.problems.timetable.rules import Meeting, group_excess

_REMEMBERED_EXCESSES = 100_000

Partners = Mapping[int, list[tuple[Distribution, bool]]]
"""A class's pair rules by their other class. The flag says whether the rule lists the class itself first."""


class Constraints:
    """The options, the rules and the home of each class. A group rule is known by its index in the term.

    Attributes:
        term: The instance.
        homes: The home of each class that has one.
        hard_groups: The hard group rules of each class.
        soft_groups: The soft group rules of each class.
        domain: Gives a class's options.
        usable: Gives the set of the options that a class's rooms' calendars and its pin allow.
        partners: Gives a class's hard pair rules, or else its soft ones.
        excess: Gives how far meetings at a tuple of times are over the limit of a group rule.
        only_grows: Says whether one more meeting can never lower the excess of a group rule.
        unplaced_score: What an unplaced class adds to the score. It is more than all moves together.
    """

    def __init__(self, term: Term, homes: Mapping[int, Meeting]) -> None:
        self.term, self.homes = term, homes
        self.unplaced_score = len(term.classes) + 1
        self.hard_groups: list[list[int]] = [[] for _ in term.classes]
        self.soft_groups: list[list[int]] = [[] for _ in term.classes]
        self._pair_rules: list[list[Distribution]] = [[] for _ in term.classes]
        for rule_index, rule in enumerate(term.distributions):
            for index in rule.classes:
                if rule.type in GROUP_RULES:
                    (self.hard_groups if rule.penalty is None else self.soft_groups)[index].append(rule_index)
                else:
                    self._pair_rules[index].append(rule)
        self._time_list = cache(TimeList)
        self.domain = cache(self._build_domain)
        self.usable = cache(self._find_usable)
        self.partners = cache(self._find_partners)
        self.only_grows = cache(self._only_grows)
        self.excess = lru_cache(_REMEMBERED_EXCESSES)(self._find_excess)

    def conflicts(self, index: int, other: int, meeting: Meeting) -> int:
        """Return the options of a class that break a hard rule with another class that meets like this."""
        domain = self.domain(index)
        options = domain.taken_by(meeting)
        for rule, is_first in self.partners(index, True).get(other, ()):
            options |= domain.breaking(rule, meeting, is_first)
        return options

    def score(self, index: int, meeting: Meeting | None) -> int:
        """Return what a class adds to the score if it meets like this, or is unplaced."""
        is_away = index in self.homes and meeting != self.homes[index]
        if meeting:
            return is_away
        # No number of other classes makes up for a pinned one.
        return self.unplaced_score ** (2 if index in self.term.pinned else 1) + is_away

    def _build_domain(self, index: int) -> Domain:
        class_ = self.term.classes[index]
        return Domain(self.term, self._time_list(tuple(class_.times)), class_.rooms)

    def _find_usable(self, index: int) -> int:
        if index in self.term.pinned:
            return 1 << self.domain(index).option(self.homes[index]) if index in self.homes else 0
        return self.domain(index).available

    def _find_partners(self, index: int, are_hard: bool) -> Partners:
        partners = defaultdict(list)
        for rule in self._pair_rules[index]:
            if (rule.penalty is None) == are_hard:
                own_position = rule.classes.index(index)
                for position, other in enumerate(rule.classes):
                    if other != index:
                        partners[other].append((rule, own_position < position))
        return dict(partners)

    def _find_excess(self, group: int, times: tuple[Time, ...]) -> int:
        return group_excess(self.term.distributions[group], times)

    def _only_grows(self, group: int) -> bool:
        # A meeting can close a break, and some real files have negative lengths.
        rule = self.term.distributions[group]
        lengths = (time.length for index in rule.classes for time in self.term.classes[index].times)
        return rule.type != "MaxBreaks" and min(lengths, default=0) >= 0
