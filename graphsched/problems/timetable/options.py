"""The settings of the timetabling problem, and reading an instance (a `Term`) under them.

`placements` returns, by class index, the time and room of each class that a timetable puts at one of its
options. It appends its complaints to `violations`, which are not needed here. `example` gives the path of a
bundled instance.
"""

import os
from dataclasses import replace
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, InstanceOf, field_validator

from graphsched.core.errors import InputError, unknown, warn
from graphsched.core.ordered import OrderSettings
from graphsched.core.settings import Settings
from graphsched.io.paths import example
from graphsched.problems.timetable.check import check, placements
from graphsched.problems.timetable.formats.instances import read_term
from graphsched.problems.timetable.formats.listing import audience_of
from graphsched.problems.timetable.formats.registrar.model import carried_over
from graphsched.problems.timetable.formats.solutions import fit_to_term, read_timetable
from graphsched.problems.timetable.instance import Term
from graphsched.problems.timetable.minimal_change.changes import why_place_is_gone
from graphsched.problems.timetable.minimal_change.old_timetable import IndexedTimetable, with_given_weeks
from graphsched.problems.timetable.solution import Timetable


class Options(Settings):
    """The settings that are applied to an instance as it is read. None keeps what the instance has."""

    ignore_students: bool | None = None
    """Leave out student conflicts and sectioning (the assignment of students to classes)."""
    initial: InstanceOf[Timetable] | Path | None = None
    """A timetable for search to continue from."""
    pin: list[str] | None = None
    """Classes that stay where --initial has them, as in 12,40,41; or all."""
    workers: int | None = Field(default=None, ge=1, le=256)
    """Cores for search. Default 1."""
    minimal_change: bool | None = None
    """Make --initial valid by moving as few classes as possible, and list what moved."""
    for_: str | None = None
    """Write only the meetings of this student, cohort, lecturer or room, to .ics or .html."""

    @field_validator("pin", mode="before")
    @classmethod
    def _split_class_ids(cls, value: Any) -> Any:
        return (
            [each.strip() for each in value.split(",") if each.strip()] if isinstance(value, str) else value
        )


class MethodSettings(OrderSettings):
    """The setting of the method `search`, beside those of `hierarchical`."""

    start: Literal["policy", "greedy", "random"] = "policy"
    """The method whose timetable search starts from. Default policy, and greedy for tables."""


def read_with(source: Any, options: Options) -> Term:
    """Return an instance with the options applied.

    Args:
        source: The path of an ITC 2019 file or of a registrar's tables, an instance, or None for the bundled
            example.
        options: The options to apply.

    Raises:
        InputError: A file is invalid, or the initial timetable or the pins do not fit the instance.
    """
    if source is None:
        source = example("timetable", "college.xml")
    if not isinstance(source, Term | str | os.PathLike):
        raise InputError(
            f"an instance is the path of an ITC 2019 file or of tables, not {type(source).__name__}"
        )
    term = source if isinstance(source, Term) else read_term(Path(source))
    if options.ignore_students is not None:
        term = replace(term, ignore_students=options.ignore_students)
    if options.workers is not None:
        term = replace(term, workers=options.workers)
    if options.minimal_change is not None:
        term = replace(term, minimal_change=options.minimal_change)
    if options.for_ is not None:
        term = replace(term, shown_for=options.for_)
        audience_of(term)  # Raises if the name is unknown.
    if options.initial is not None:
        term = _with_initial_timetable(term, options.initial)
    elif options.minimal_change and term.initial is not None:
        term = replace(term, initial=with_given_weeks(term, term.initial))
    if term.minimal_change and term.initial is None:
        raise InputError(
            "keeps close to the timetable of --initial, so give that too", None, "--minimal-change"
        )
    if options.pin is not None:
        initial_path = options.initial if isinstance(options.initial, Path) else None
        term = replace(term, pinned=_pinned_classes(term, options.pin, initial_path))
    return term


def _with_initial_timetable(term: Term, initial: Timetable | Path) -> Term:
    """Give the term a timetable for search to start from. Pins to an earlier one are dropped."""
    if isinstance(initial, Timetable):
        timetable, source = fit_to_term(initial, term), "the initial timetable"
    else:
        timetable, source = fit_to_term(read_timetable(initial), term), str(initial)
    timetable = carried_over(timetable, term)
    if term.minimal_change:
        timetable = with_given_weeks(term, timetable)
    if timetable.classes and not placements(term, timetable, violations=[]):
        doubt = "places no class at one of its options; is it for another instance?"
        # A change can take away every place, as when the only room is deleted.
        if not (term.minimal_change and IndexedTimetable(term, timetable).assignments):
            raise InputError(doubt, source)
        warn(f"{source}: {doubt}")
    if term.minimal_change:
        return replace(term, initial=timetable, pinned=frozenset())

    # `pinned` holds the indices of the fixed classes. `explain` would say what blocks each unplaced class.
    report = check(replace(term, ignore_students=True, pinned=frozenset()), timetable, explain=False)
    # The first violations are the unplaced classes, which break no rule.
    if broken := report.violations[report.shortfalls :]:
        warn(
            f"{source}: search will move classes to mend {len(broken)} violations; the first: {broken[0]}."
            " With --minimal-change it moves as few as it can"
        )
    return replace(term, initial=timetable, pinned=frozenset())


def _pinned_classes(term: Term, names: list[str], initial_path: Path | None) -> frozenset[int]:
    """Return the indices of the classes to pin. `initial_path` names the initial timetable in errors."""
    if term.initial is None:
        raise InputError("keeps classes where --initial has them, so give that too", None, "pin")
    placed = placements(term, term.initial, violations=[])
    class_indices = {class_.id: index for index, class_ in enumerate(term.classes)}
    class_ids = _class_ids(term, names)
    stated = IndexedTimetable(term, term.initial).assignments
    if class_ids == ["all"] and "all" not in class_indices:
        if term.minimal_change and (gone := sorted(stated.keys() - placed.keys())):
            first = f"class {stated[gone[0]].id}, since {why_place_is_gone(term, gone[0], stated[gone[0]])}"
            warn(f"{len(gone)} class(es) cannot be pinned, and will move; the first: {first}")
        return frozenset(placed)
    for class_id in class_ids:
        if class_id not in class_indices:
            raise InputError(unknown("class", class_id, class_indices), None, "pin")
        if (index := class_indices[class_id]) not in placed:
            cause = why_place_is_gone(term, index, stated[index]) if index in stated else "it is not placed"
            raise InputError(
                f"class {class_id} is pinned, but has none of its options here: {cause}", initial_path
            )
    return frozenset(class_indices[class_id] for class_id in class_ids)


def _class_ids(term: Term, names: list[str]) -> list[str]:
    """Return the ids that some names stand for. A registrar's class stands for all its meetings."""
    ids_by_name = {row.name: list(row.meeting_ids) for row in term.tables.classes} if term.tables else {}
    ids_by_name |= {class_.id: [class_.id] for class_ in term.classes}
    # Spaces separate names too, unless they are part of one.
    words = (word for name in names for word in ([name] if name in ids_by_name else name.split()))
    return [class_id for word in words for class_id in ids_by_name.get(word, [word])]
