"""Random distributions. One is hard only if the planted timetable keeps it."""

import itertools
import random
from collections.abc import Iterator, Sequence

from graphsched.problems.timetable.instance import GROUP_RULES, RULES, Distribution, Term
from graphsched.problems.timetable.rules import Meeting, clash, excess, holds

_USUAL = {"SameDays": 8, "DifferentDays": 8, "WorkDay": 6, "SameRoom": 6, "Precedence": 5, "NotOverlap": 5}
_USUAL |= {"SameTime": 3, "MinGap": 3, "SameAttendees": 2, "MaxDayLoad": 2}
"""How often a type is drawn; 1 for those that are not listed."""
_PARAMETERS = {
    "WorkDay": ((24,), (48,), (72,), (96,)),
    "MinGap": ((2,), (6,), (12,)),
    "MaxDays": ((2,), (3,), (4,)),
    "MaxDayLoad": ((36,), (48,), (72,)),
    "MaxBreaks": ((0, 6), (1, 6), (1, 12)),
    "MaxBlock": ((24, 6), (48, 6), (60, 12)),
}


def _kept(term: Term, rule: Distribution, planted: Sequence[Meeting]) -> bool:
    meetings = [planted[index] for index in rule.classes]
    if rule.type in GROUP_RULES:
        return not excess(rule, [each.time for each in meetings])
    return all(holds(term, rule, a, b) for a, b in itertools.combinations(meetings, 2))


def _apart(term: Term, planted: Sequence[Meeting], candidates: Sequence[int], most: int) -> tuple[int, ...]:
    chosen: list[int] = []
    for index in dict.fromkeys(candidates):
        if len(chosen) < most and not any(clash(term, planted[index], planted[other]) for other in chosen):
            chosen.append(index)
    return tuple(chosen)


def _attendees(term: Term, planted: Sequence[Meeting], rnd: random.Random) -> Iterator[tuple[int, ...]]:
    """The classes of each teacher, of each cohort, and of each parent with its child."""
    count, load = len(planted), rnd.choice((2, 3, 5, 8))
    for _ in range(round(rnd.uniform(0.6, 1.6) * count / load)):
        centre, size = rnd.randrange(count), 2 + int(rnd.expovariate(1 / (load - 1)))
        yield _apart(
            term, planted, [(centre + round(rnd.gauss(0, 3 * load))) % count for _ in range(2 * size)], size
        )
    for _ in range(round(rnd.choice((0, 0, 0.02, 0.05)) * count)):
        centre = rnd.randrange(count)
        yield _apart(
            term, planted, [(centre + round(rnd.gauss(0, 30))) % count for _ in range(40)], rnd.randint(8, 20)
        )
    for index, each in enumerate(term.classes):
        yield () if each.parent is None else _apart(term, planted, [each.parent, index], 2)


def plant_rules(
    term: Term, planted: Sequence[Meeting], density: float, rnd: random.Random
) -> tuple[Distribution, ...]:
    count, hard_share = len(planted), rnd.uniform(0.4, 0.9)
    teams = [team for team in _attendees(term, planted, rnd) if len(team) > 1]
    rules = [Distribution("SameAttendees", (), None, team) for team in teams]
    weights = [_USUAL.get(name, 1) * rnd.random() for name in RULES]
    for name in rnd.choices(list(RULES), weights, k=round(density * count)):
        hard = rnd.random() < hard_share
        for _ in range(12 if hard else 1):
            first = rnd.randrange(count)
            neighbours = tuple(range(first, min(count, first + rnd.choice((2, 2, 2, 3, 4)))))
            of_a_team = teams and (name in GROUP_RULES or rnd.random() < 0.25)
            members = rnd.choice(teams)[:10] if of_a_team else neighbours
            rule = Distribution(name, rnd.choice(_PARAMETERS.get(name, ((),))), None, members)
            if hard and _kept(term, rule, planted):
                break
        else:
            rule = rule._replace(penalty=rnd.choice((1, 1, 2, 4, 8)))
        rules.append(rule)
    return tuple(rules)
