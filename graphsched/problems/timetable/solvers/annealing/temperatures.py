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
def _mean_cost_changes(
    arrays: InstanceArrays, partial: PartialTimetable, candidates: np.ndarray
) -> np.ndarray:
    """Return, for each placed class, the mean absolute change in cost over its moves to a free placement."""
    changes = np.zeros(len(arrays.classes))
    for class_index in range(len(arrays.classes)):
        class_state = partial.classes[class_index]
        if is_placed(class_state):
            time_option, room_option = class_state.time_option, class_state.room_option
            cost = remove_class(arrays, partial, class_index)
            count = list_candidates(arrays, partial, class_index, candidates)
            # One of the candidates is its own placement.
            changes[class_index] = np.abs(candidates["cost"][:count] - cost).sum() / max(count - 1, 1)
            add_class(arrays, partial, class_index, time_option, room_option, cost)
    return changes


def temperature_range(state: State) -> tuple[float, float]:
    """Return the first temperature, the size of a usual move, and the last, below the smallest cost."""
    changes = _mean_cost_changes(state.arrays, state.partial, candidate_buffer(state.arrays))
    usual_change = float(changes[changes > 0].mean()) if changes.any() else 0.0
    # `term.weights` are the objective's four weights: of times, rooms, distributions and students' clashes.
    last = _END_TEMPERATURE_FACTOR * min((weight for weight in state.term.weights if weight), default=1)
    return max(_START_TEMPERATURE_FACTOR * usual_change, _LEAST_COOLING_RATIO * last), last
