"""The journal of a move: a list of the classes that it has unplaced, from which the move can be undone.

`arrays` holds the instance's tables, and `partial` the timetable so far. `remove_class` unplaces a class and
returns the fall in the objective, and `add_class` places one and adds the cost that it is given.
"""

import numpy as np

from graphsched.core.arrays import record
from graphsched.core.compiled import inline
from graphsched.problems.timetable.mdp.arrays import InstanceArrays
from graphsched.problems.timetable.mdp.costs.updates import add_class, remove_class
from graphsched.problems.timetable.mdp.partial_timetable import PartialTimetable, is_placed

JOURNAL_ENTRY = record("class_index time_option room_option cost")
"""One class, with the placement that it had, if any, and the fall in the objective when it was unplaced."""


@inline
def take_out(arrays: InstanceArrays, partial: PartialTimetable, class_index: int, entry: np.record) -> None:
    """Record a class in a journal entry, and unplace it if it is placed."""
    class_state = partial.classes[class_index]
    entry.class_index = class_index
    entry.time_option, entry.room_option = class_state.time_option, class_state.room_option
    entry.cost = remove_class(arrays, partial, class_index) if is_placed(class_state) else 0


@inline
def put_back(arrays: InstanceArrays, partial: PartialTimetable, journal: np.ndarray, length: int) -> None:
    """Reverse the `take_out` of the first `length` entries, whose classes must be unplaced."""
    for position in range(length - 1, -1, -1):
        entry = journal[position]
        if is_placed(entry):
            add_class(arrays, partial, entry.class_index, entry.time_option, entry.room_option, entry.cost)
