"""University course timetabling under the ITC 2019 rules. See docs/timetable.md."""

from graphsched.problems.timetable.solution import Assignment, Timetable

__all__ = ["Assignment", "Timetable"]
