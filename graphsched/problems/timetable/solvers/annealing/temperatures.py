"""The range of the annealing's temperature, which follows from the costs of the instance's own moves.

`arrays` holds the instance's tables, and `partial` the timetable so far. `remove_class` unplaces a class and
returns the fall in the objective, and `add_class` places one and adds the cost that it is given.
`list_candidates` writes a class's feasible placements and their costs to a buffer, and returns their number.
"""

import numpy as np

from graphsched.core.compiled import kernel
from graphsched.problems.timetable.mdp.arrays import InstanceArrays
from graphsched.problems.timetable.mdp.candidates import candidate_buffer, list_candidates
from graphsched.problems.timetable.mdp.costs.updates import add_class, remove_class
from graphsched.problems.timetable.mdp.partial_timetable import PartialTimetable, is_placed
from graphsched.problems.timetable.mdp.state import State

_START_TEMPERATURE_FACTOR = 1.0
"""The first temperature over the usual change in cost when a class moves."""
_END_TEMPERATURE_FACTOR = 0.15
"""The last temperature over the smallest weight of the objective."""
_LEAST_COOLING_RATIO = 5
"""The first temperature is at least this many times the last."""


@kernel
def _write_mean_cost_changes(
    arrays: InstanceArrays, partial: PartialTimetable, candidates: np.ndarray, changes: np.ndarray
) -> None:
    """Write, for each placed class, the mean absolute change in cost over its moves to a free placement."""
    for class_index in range(len(arrays.classes)):
        class_state = partial.classes[class_index]
        if is_placed(class_state):
            time_option, room_option = class_state.time_option, class_state.room_option
            cost = remove_class(arrays, partial, class_index)
            count = list_candidates(arrays, partial, class_index, candidates)
            for index in range(count):
                changes[class_index] += abs(candidates[index].cost - cost)
            changes[class_index] /= max(count - 1, 1)  # One of the candidates is its own placement.
            add_class(arrays, partial, class_index, time_option, room_option, cost)


def temperature_range(state: State) -> tuple[float, float]:
    """Return the first temperature, the size of a usual move, and the last, below the smallest cost."""
    changes = np.zeros(len(state.arrays.classes))
    _write_mean_cost_changes(state.arrays, state.partial, candidate_buffer(state.arrays), changes)
    usual_change = float(changes[changes > 0].mean()) if changes.any() else 0.0
    # `term.weights` are the objective's four weights: of times, rooms, distributions and students' clashes.
    last = _END_TEMPERATURE_FACTOR * min((weight for weight in state.term.weights if weight), default=1)
    return max(_START_TEMPERATURE_FACTOR * usual_change, _LEAST_COOLING_RATIO * last), last
