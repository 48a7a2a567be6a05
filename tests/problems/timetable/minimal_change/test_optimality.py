"""`--minimal-change` against brute force and CP-SAT, which share no code with its searches."""

import itertools
import random
from dataclasses import replace

import pytest

from graphsched.problems.timetable.check import check
from graphsched.problems.timetable.instance import GROUP_RULES, RULES, Course, Distribution, Student
from graphsched.problems.timetable.minimal_change import fewest_moves
from graphsched.problems.timetable.rules import Meeting, group_excess, overlap, pair_holds
from tests.problems.timetable.cases import tangle
from tests.problems.timetable.minimal_change.changed_terms import (
    crowded,
    hour,
    moved_ids,
    repaired,
    term_of,
    timetable_of,
    with_room_closed,
)


def options_of(term, index):
    pairs = itertools.product(term.classes[index].times, term.classes[index].rooms)
    return [Meeting(*pair) for pair in pairs]


def fits(term, placed, index, meeting):
    """Return whether a meeting keeps its room's calendar, and all hard pair rules with the placed classes."""
    if meeting.room is not None:
        taken = [other.time for other in placed.values() if other.room == meeting.room]
        if any(overlap(meeting.time, time) for time in (*taken, *term.rooms[meeting.room].unavailable)):
            return False
    after = placed | {index: meeting}
    return all(
        pair_holds(term, rule, after[first], after[second])
        for rule in term.distributions
        if rule.penalty is None and rule.type not in GROUP_RULES and index in rule.classes
        for first, second in itertools.combinations([each for each in rule.classes if each in after], 2)
    )


def best_placements(term, old):
    """Return the least (unplaced, moved), and all placements that have it, by backtracking."""
    groups = [rule for rule in term.distributions if rule.penalty is None and rule.type in GROUP_RULES]
    best, found = (len(term.classes) + 1, 0), []

    def extend(index, placed, unplaced, moved):
        nonlocal best, found
        if (unplaced, moved) > best:
            return
        if index == len(term.classes):
            times = ([placed[each].time for each in rule.classes if each in placed] for rule in groups)
            if not any(map(group_excess, groups, times)):
                found = [*found, placed] if (unplaced, moved) == best else [placed]
                best = unplaced, moved
            return
        for meeting in sorted(options_of(term, index), key=lambda meeting: meeting != old.get(index)):
            if fits(term, placed, index, meeting):
                extend(
                    index + 1,
                    placed | {index: meeting},
                    unplaced,
                    moved + (old.get(index, meeting) != meeting),
                )
        extend(index + 1, placed, unplaced + 1, moved + (index in old))

    extend(0, {}, 0, 0)
    return best, found


def random_meetings(term, rng):
    """Return meetings for most classes, which take no notice of any rule."""
    return {
        index: rng.choice(options_of(term, index)) for index in range(len(term.classes)) if rng.random() < 0.9
    }


@pytest.mark.parametrize("kind", RULES)
def test_moves_and_cost_equal_brute_force_under_every_rule(kind):
    for seed in range(3):
        term = replace(tangle(seed, kind, options=4), students=())
        old = random_meetings(term, random.Random(seed))
        (unplaced, moved), found = best_placements(term, old)
        result = repaired(term, timetable_of(term, old))
        metrics = result.metrics
        assert len(result.violations) == metrics["unassigned"] == unplaced
        assert len(moved_ids(timetable_of(term, old), result.solution)) == metrics["moved"] == moved
        assert result.objective == min(
            check(term, timetable_of(term, each), False).objective for each in found
        )
        assert metrics["moved_proven"] and metrics["total_proven"] and metrics["moved_at_least"] == moved


def best_sectionings(term, old_classes):
    """Return the least (students moved, classes left), and all sectionings within the limits that have it."""

    def paths(course):
        for config in term.courses[course].configs:
            for path in itertools.product(*config):
                if all(term.classes[index].parent in (None, *path) for index in path):
                    yield path

    choices = [
        [set().union(*each) for each in itertools.product(*map(paths, courses))]
        for _, courses in term.students
    ]
    by_rank = {}
    for choice in itertools.product(*choices):
        lists = {
            index: [
                student.id for student, classes in zip(term.students, choice, strict=True) if index in classes
            ]
            for index in range(len(term.classes))
        }
        if all(len(lists[index]) <= class_.limit for index, class_ in enumerate(term.classes)):
            left = [len(before - after) for before, after in zip(old_classes, choice, strict=True)]
            by_rank.setdefault((sum(map(bool, left)), sum(left)), []).append(lists)
    return min(by_rank.items())


def tiny_term_with_students(seed):
    """Return a term with lowered limits and a new student, its old meetings, and each student's old classes.

    Course 0 has two lectures, with one and two labs. Course 1 has two configs of one class.
    """
    rng = random.Random(seed)
    term, meetings = crowded(seed, class_count=7, room_count=4, hour_count=3)
    limits = [rng.randint(2, 3), rng.randint(2, 3), 2, rng.randint(1, 2), 1, rng.choice([1, 1, 2]), 3]
    parents = [None, None, 0, 1, 1, None, None]
    classes = tuple(
        class_._replace(course=int(index >= 5), limit=limits[index], parent=parents[index])
        for index, class_ in enumerate(term.classes)
    )
    term = replace(
        term,
        rooms=with_room_closed(term, "r0"),
        travel={(1, 2): 3, (2, 1): 3},
        classes=classes,
        courses=(Course("k0", (((0, 1), (2, 3, 4)),)), Course("k1", (((5,),), ((6,),)))),
        students=tuple(Student(f"s{index}", (0, 1)) for index in range(4)),
        distributions=(
            Distribution("MaxDayLoad", (24,), 1, (0, 2, 5)),
            Distribution("SameRoom", (), 2, (1, 3)),
        ),
    )
    old_classes = [{*rng.choice([(0, 2), (1, 3), (1, 4)]), rng.choice([5, 5, 6])} for _ in range(3)]
    return term, meetings, [*old_classes, set()]


def test_students_moved_and_cost_equal_brute_force():
    students_moved = []
    for seed in range(8):
        term, meetings, old_classes = tiny_term_with_students(seed)
        (unplaced, moved), placements = best_placements(term, meetings)
        if unplaced:
            continue
        (students, _), sectionings = best_sectionings(term, old_classes)
        timetables = itertools.starmap(timetable_of, itertools.product([term], placements, sectionings))
        total = min(check(term, timetable).objective for timetable in timetables)

        lists = {index: [f"s{each}" for each in range(4) if index in old_classes[each]] for index in range(7)}
        result = repaired(term, timetable_of(term, meetings, lists))
        metrics = result.metrics
        assert result.feasible and metrics["students_proven"] and metrics["total_proven"]
        assert (metrics["moved"], metrics["students_moved"], metrics["total"]) == (moved, students, total)
        students_moved.append(students)
    assert len(students_moved) >= 8 and max(students_moved) >= 2


def test_one_student_leaves_two_classes_rather_than_two_students_one_each():
    """Six classes must each lose a student. Moving a, who is in the most of them, takes four in all."""
    members = {0: "ab", 2: "ac", 4: "ad", 6: "be", 8: "cf", 10: "dg"}
    term = term_of({f"c{index}": ([hour(index)], [0]) for index in range(12)})
    term = replace(
        term,
        classes=tuple(each._replace(course=index // 2, limit=1) for index, each in enumerate(term.classes)),
        courses=tuple(Course(f"k{index}", (((index, index + 1),),)) for index in members),
        students=tuple(
            Student(name, tuple(index // 2 for index in members if name in members[index]))
            for name in "abcdefg"
        ),
    )
    result = repaired(term, timetable_of(term, {index: (hour(index), 0) for index in range(12)}, members))
    assert result.feasible and result.metrics["students_proven"]
    assert [row["student"] for row in result.metrics["student_changes"]] == ["b", "c", "d"]


def fewest_by_cp_sat(term, old):
    """Return the least (unplaced, moved) of a term of one-hour classes, with NotOverlap as its only rule."""
    cp_model = pytest.importorskip("ortools.sat.python.cp_model")
    model, count = cp_model.CpModel(), len(term.classes)
    chosen = {
        (index, meeting): model.new_bool_var("")
        for index in range(count)
        for meeting in options_of(term, index)
        if not term.rooms[meeting.room].unavailable
    }
    exclusive = {}
    for (index, meeting), variable in chosen.items():
        rules = [(rule, meeting.time) for rule in term.distributions if index in rule.classes]
        for key in (index, meeting, *rules):
            exclusive.setdefault(key, []).append(variable)
    for variables in exclusive.values():
        model.add_at_most_one(variables)
    placed, stayed = sum(chosen.values()), sum(chosen.get(pair, 0) for pair in old.items())
    model.maximize(1000 * placed + stayed)
    solver = cp_model.CpSolver()
    solver.parameters.num_workers = 1
    assert solver.solve(model) == cp_model.OPTIMAL
    return count - solver.value(placed), count - solver.value(stayed)


def closed_with_new_rules(seed):
    term, meetings = crowded(seed, class_count=36, room_count=7, hour_count=7)
    rng = random.Random(seed)
    rules = tuple(Distribution("NotOverlap", (), None, tuple(rng.sample(range(36), 3))) for _ in range(4))
    return replace(term, rooms=with_room_closed(term, "r0"), distributions=rules), meetings


@pytest.mark.parametrize("is_exact", [True, False])
def test_chains_of_moves_are_as_short_as_cp_sat_finds(is_exact, monkeypatch):
    if not is_exact:  # The heuristics must find the optimum on their own too.
        monkeypatch.setattr(fewest_moves.TreeSearch, "deepen", lambda self, bound, below, nodes: bound)
    made_way = 0
    for seed in range(8):
        term, meetings = closed_with_new_rules(seed)
        result = repaired(term, timetable_of(term, meetings), iterations=10**7 if is_exact else 2500)
        metrics = result.metrics
        assert (len(result.violations), metrics["moved"]) == fewest_by_cp_sat(term, meetings)
        assert metrics["moved_proven"] or not is_exact
        made_way += sum("makes way" in row["why"] for row in metrics["changes"])
    assert made_way >= 8
