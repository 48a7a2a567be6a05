"""The live features of a timetabling decision, in which one class chooses a time option and a room option.

Most features look ahead to the *waiting* classes, whose turns are still to come. They use these terms of
`forward_checking` and `domain_losses`:

- A class's *domain* is the set of its placements that are still possible. Its *size* counts them, and its
  *mass* counts each by a weight that falls exponentially with its cost.
- A class's *expected cost* is a soft minimum of the costs in its domain.
- Costs are in *units*, where one unit is a cost that a class's choice usually decides.

Each group of features is a named tuple whose fields are in column order. Constant factors in the formulas
only bring the features to a similar spread.

`arrays` holds the instance's tables, and `partial` the timetable so far. `domains.unit` is the unit. A
DOMAIN_LOSS record sums what one time or one room takes from other classes through pair rules, in fields that
are named like the features that they become. `collect_room_demand` sums how much the waiting classes need a
room, `room_demand_at` reads that for one time, and `clear_room_demand` resets it. A `dates` field is a bit
mask with the days of the week in the bits of `day_mask`, and the weeks above them. `start`, `end` and
`gap_between` are in slots of the day. A CANDIDATE record has a `time_option`, a `room_option` and a `cost`.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import inline, kernel, subroutine
from graphsched.core.features import Features
from graphsched.problems.timetable.mdp.arrays import InstanceArrays
from graphsched.problems.timetable.mdp.costs.pair_rules import gap_between
from graphsched.problems.timetable.mdp.domain_losses import (
    DOMAIN_LOSS,
    add_room_rule_losses,
    add_time_rule_losses,
    clear_room_demand,
    collect_room_demand,
    room_demand_at,
)
from graphsched.problems.timetable.mdp.forward_checking import Domains, expected_cost
from graphsched.problems.timetable.mdp.partial_timetable import PartialTimetable, is_placed


class _CandidateFeatures(NamedTuple):
    """What one candidate costs, and what it takes from the waiting classes.

    The policy sees each as its excess over the least among the decision's candidates, scaled and compressed.
    """

    cost: float
    """The rise in the objective."""
    log_size_loss: float
    """Over the class's pair rules, the sum of -log(the share of the other class's domain that remains)."""
    log_mass_loss: float
    """`log_size_loss` by mass, which is about the rise in the other classes' expected costs."""
    scarce_loss: float
    """Over the class's pair rules, the sum of the share of a domain lost, over the root of its size."""
    largest_share_lost: float
    """The largest share of a domain that a rule on times takes, plus the same for rules on rooms."""
    wipe_outs: float
    """The number of rules that leave their other class no placement."""
    room_size_share: float
    """The sum over the waiting classes of the share of their domain that needs this room at this time."""
    room_mass_share: float
    """`room_size_share` by mass."""
    room_urgency: float
    """The same as `room_size_share`, with each class's term divided by the size of its domain."""
    adjacent_classes: float
    """The number of classes in the room just before or after it, which leave no gap too short to use."""
    lookahead_cost_fine: float
    """`cost` + `log_mass_loss` + `room_mass_share`, on a scale that shows small differences."""
    lookahead_cost_coarse: float
    """`lookahead_cost_fine` again, on a scale that shows large differences."""
    cost_fine: float
    """`cost` again, on a scale that shows small differences."""
    risk: float
    """A sum of the losses by size, which grows with the chance that a waiting class stays unplaced."""


# The factor on each feature's excess, before it is compressed.
_CANDIDATE_SCALES = _CandidateFeatures(
    cost=1.0,
    log_size_loss=3.0,
    log_mass_loss=2.0,
    scarce_loss=20.0,
    largest_share_lost=3.0,
    wipe_outs=2.0,
    room_size_share=3.0,
    room_mass_share=3.0,
    room_urgency=30.0,
    adjacent_classes=1.0,
    lookahead_cost_fine=8.0,
    lookahead_cost_coarse=0.5,
    cost_fine=10.0,
    risk=1.0,
)


class _ContextFeatures(NamedTuple):
    """What all candidates of a decision share."""

    waiting_share: float
    """The share of all classes that wait."""
    candidate_scarcity: float
    """1 / the square root of the number of candidates."""
    feasible_share: float
    """The share of the class's placements that are candidates."""
    mean_scarcity: float
    """The mean over the waiting classes of 1 / (1 + the size of the domain)."""


class _CriticFeatures(NamedTuple):
    """The global features that only the critic sees."""

    waiting_share: float
    """The share of all classes that wait."""
    mean_expected_cost: float
    """The arcsinh of the waiting classes' mean expected cost."""
    total_scarcity: float
    """log(1 + the sum over the waiting classes of 1 / (1 + the size of the domain))."""
    wiped_out_share: float
    """The share of the waiting classes that have no placement left."""


class _LiveClassFeatures(NamedTuple):
    """What a refresh writes to the node of a class."""

    is_placed: float
    """1 if it is placed."""
    domain_scarcity: float
    """1 / the square root of (1 + the size of its domain), or 0 if it does not wait."""
    expected_cost: float
    """The arcsinh of its expected cost, or 0 if it does not wait."""


# The features named in `raw` are of the raw tier, and the rest expert.
CANDIDATE_FEATURES = Features.of_fields(_CandidateFeatures, "expert", raw=("cost", "cost_fine"))
CONTEXT_FEATURES = Features.of_fields(
    _ContextFeatures, "expert", raw=("waiting_share", "candidate_scarcity", "feasible_share")
)
CRITIC_FEATURES = Features.of_fields(_CriticFeatures, "expert", raw=("waiting_share",))
LIVE_CLASS_FEATURES = Features.of_fields(_LiveClassFeatures, "expert", raw=("is_placed",))

_CANDIDATE_WIDTH = len(_CandidateFeatures._fields)
_LIVE_CLASS_WIDTH = len(_LiveClassFeatures._fields)
_LOOKAHEAD_COST_COLUMN = _CandidateFeatures._fields.index("lookahead_cost_fine")
_RISK_COLUMN = _CandidateFeatures._fields.index("risk")


@inline
def write_features(row: np.ndarray, group: tuple[float, ...]) -> None:
    """Copy a named tuple of features into a row."""
    for column in range(len(group)):
        row[column] = group[column]


@inline
def _count_adjacent_classes(
    arrays: InstanceArrays, partial: PartialTimetable, room: int, time: np.record
) -> float:
    """Count the room's classes on the same days that are closer to `time` than a third of its length."""
    count = 0.0
    # A room's row of `occupants` lists the classes that are placed in it.
    for position in range(1, partial.occupants[room, 0] + 1):  # Position 0 holds their number.
        other = partial.classes[partial.occupants[room, position]]
        if other.dates & time.dates & arrays.day_mask:
            count += 3 * gap_between(time, other) < time.end - time.start
    return count


@inline
def _unscaled_features(
    cost: float,
    time_loss: np.record,
    room_loss: np.record,
    room_demand: tuple[float, float, float],
    adjacent_classes: float,
) -> _CandidateFeatures:
    """Combine the DOMAIN_LOSS records of a candidate's time and room with the demand for that room."""
    room_size_share, room_mass_share, room_urgency = room_demand
    log_size_loss = time_loss.log_size_loss + room_loss.log_size_loss
    log_mass_loss = time_loss.log_mass_loss + room_loss.log_mass_loss
    scarce_loss = time_loss.scarce_loss + room_loss.scarce_loss
    lookahead_cost = cost + log_mass_loss + room_mass_share
    return _CandidateFeatures(
        cost=cost,
        log_size_loss=log_size_loss,
        log_mass_loss=log_mass_loss,
        scarce_loss=scarce_loss,
        # `largest_share` is the largest share of its domain's size that any one class loses.
        largest_share_lost=time_loss.largest_share + room_loss.largest_share,
        wipe_outs=time_loss.wipe_outs + room_loss.wipe_outs,
        room_size_share=room_size_share,
        room_mass_share=room_mass_share,
        room_urgency=room_urgency,
        adjacent_classes=adjacent_classes,
        lookahead_cost_fine=lookahead_cost,
        lookahead_cost_coarse=lookahead_cost,
        cost_fine=cost,
        # The last two terms are divided by the size of a domain or its root, so they get a larger factor.
        risk=log_size_loss + room_size_share + 10 * (scarce_loss + room_urgency),
    )


@inline
def _index_candidates(
    class_info: np.record, candidates: np.ndarray, time_options: np.ndarray, candidate_at: np.ndarray
) -> int:
    """List the candidates' distinct time options in `time_options`, and return their number.

    It also writes each candidate's index to `candidate_at`, in the row of its room option and the column of
    its time's position in that list.
    """
    time_count = 0
    for index in range(len(candidates)):
        candidate = candidates[index]
        if time_count == 0 or time_options[time_count - 1] != candidate.time_option:
            time_options[time_count] = candidate.time_option
            time_count += 1
        # A class's room options are consecutive rows of one table, from its `first_room_option` on.
        candidate_at[candidate.room_option - class_info.first_room_option, time_count - 1] = index
    return time_count


@subroutine
def _unscaled_feature_matrix(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    domains: Domains,
    class_index: int,
    candidates: np.ndarray,
) -> np.ndarray:
    """Return float64 [C, features]. The work for each time and for each room is done only once."""
    class_info = arrays.classes[class_index]
    time_options = np.empty(class_info.time_option_count, np.int64)
    # -1 marks a room and a time that are not a candidate.
    candidate_at = np.full((class_info.room_option_count, class_info.time_option_count), -1)
    time_count = _index_candidates(class_info, candidates, time_options, candidate_at)
    time_losses = np.zeros(time_count, DOMAIN_LOSS)
    room_losses = np.zeros(class_info.room_option_count, DOMAIN_LOSS)
    add_time_rule_losses(arrays, domains, class_index, time_options[:time_count], time_losses)

    matrix = np.zeros((len(candidates), _CANDIDATE_WIDTH))
    for room_position in range(class_info.room_option_count):
        if max(candidate_at[room_position]) < 0:
            continue
        room = arrays.room_options[class_info.first_room_option + room_position].room
        add_room_rule_losses(arrays, domains, class_index, room, room_losses[room_position])
        timeslot_count = collect_room_demand(arrays, domains, room)
        for time_position in range(time_count):
            index = candidate_at[room_position, time_position]
            if index >= 0:
                time = arrays.time_options[time_options[time_position]]
                features = _unscaled_features(
                    candidates[index].cost / domains.unit,
                    time_losses[time_position],
                    room_losses[room_position],
                    room_demand_at(arrays, domains, timeslot_count, time),
                    _count_adjacent_classes(arrays, partial, room, time),
                )
                write_features(matrix[index], features)
        clear_room_demand(arrays, domains, timeslot_count)
    return matrix


@inline
def _compress(value: float) -> float:
    """Leave a value below 1 as it is, and let a larger one grow like its square root, up to 19."""
    return value if value < 1 else 2 * np.sqrt(min(value, 100.0)) - 1


@subroutine
def candidate_features(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    domains: Domains,
    class_index: int,
    candidates: np.ndarray,
) -> np.ndarray:
    """Return float32 [C, CANDIDATE_FEATURES] for a class's CANDIDATE records, which are ordered by time."""
    unscaled = _unscaled_feature_matrix(arrays, partial, domains, class_index, candidates)
    least = np.full(_CANDIDATE_WIDTH, np.inf)
    for row in unscaled:
        for column in range(_CANDIDATE_WIDTH):
            least[column] = min(least[column], row[column])
    features = np.empty((len(unscaled), _CANDIDATE_WIDTH), np.float32)
    for index in range(len(unscaled)):
        for column in range(_CANDIDATE_WIDTH):
            excess = unscaled[index, column] - least[column]
            features[index, column] = _compress(_CANDIDATE_SCALES[column] * excess)
    return features


@inline
def heuristic_score(features: np.ndarray) -> float:
    """Rank a candidate by its row of features, where lower is better.

    A trained policy takes one of the best eight by this score 998 times in 1,000.
    """
    return features[_LOOKAHEAD_COST_COLUMN] + 2 * features[_RISK_COLUMN]


@subroutine
def decision_features(
    arrays: InstanceArrays, domains: Domains, class_index: int, candidate_count: int
) -> tuple[np.ndarray, np.ndarray, float]:
    """Return the float32 context and critic features, and the sum of the waiting classes' expected costs."""
    waiting_count = total_expected_cost = total_scarcity = wiped_out_count = 0.0
    for other in range(len(arrays.classes)):
        domain = domains.classes[other]
        if domain.waiting:
            waiting_count += 1
            total_expected_cost += expected_cost(domains, other)
            total_scarcity += 1 / (1 + domain.size)
            wiped_out_count += domain.size == 0
    class_info = arrays.classes[class_index]
    waiting_share = waiting_count / len(arrays.classes)
    per_waiting_class = 1 / max(waiting_count, 1)
    context = _ContextFeatures(
        waiting_share=waiting_share,
        candidate_scarcity=1 / np.sqrt(candidate_count),
        feasible_share=candidate_count / (class_info.time_option_count * class_info.room_option_count),
        mean_scarcity=5 * total_scarcity * per_waiting_class,
    )
    critic = _CriticFeatures(
        waiting_share=waiting_share,
        mean_expected_cost=np.arcsinh(total_expected_cost * per_waiting_class),
        total_scarcity=np.log1p(total_scarcity),
        wiped_out_share=wiped_out_count * per_waiting_class,
    )
    return np.array(context, np.float32), np.array(critic, np.float32), total_expected_cost


@kernel
def live_class_features(partial: PartialTimetable, domains: Domains) -> np.ndarray:
    """Return float32 [classes, LIVE_CLASS_FEATURES]."""
    matrix = np.empty((len(partial.classes), _LIVE_CLASS_WIDTH), np.float32)
    for class_index in range(len(matrix)):
        domain = domains.classes[class_index]
        features = _LiveClassFeatures(
            is_placed=1.0 if is_placed(partial.classes[class_index]) else 0.0,
            domain_scarcity=1 / np.sqrt(1 + domain.size) if domain.waiting else 0.0,
            expected_cost=np.arcsinh(expected_cost(domains, class_index)) / 2 if domain.waiting else 0.0,
        )
        write_features(matrix[class_index], features)
    return matrix
