"""The conflict edges of a decision: into its best candidates, from the classes that each would harm most.

A candidate is a time and a room for the acting class. Its *competitors* are the waiting classes that have a
pair rule with the acting class, or that could use its room. A competitor's *domain* is the set of its
placements that are still possible. The domain's *size* counts them, and its *mass* counts each by a *weight*
that falls exponentially with its cost; `forward_checking` keeps these.

A class can have thousands of candidates, so only a shortlist gets edges. Each candidate on it also gets an
edge from the acting class, by which the network can tell one that harms nobody from one that is not on the
list.

`domains.classes` has each class's `size` and `mass`. `domains.times` has each time option's `weight`, which
is 0 if it is forbidden, with the number (`room_count`) and the summed weight (`room_mass`) of the rooms that
are still possible then. `domains.available` flags the placements whose room is still possible, at their
`availability_index`. `can_lose_placements` says that a class has yet to take its turn and has a placement
left. `breach_factor` multiplies the weight of a placement that breaks a rule, and is 0 for a hard one. A
class's `expected_cost` is a soft minimum of the costs in its domain, and its `least_cost` that of its
cheapest time and room, both in units of the instance's cost scale: a cost of the size that one class's choice
usually decides.

A class's rows of `rules` form blocks: clash rules, which only forbid overlap, from `first_rule`, other rules
on times from `first_time_rule`, and rules on rooms from `first_room_rule` up to `end_rule`. A rule names its
`other` class, and its `cost` is the huge HARD_COST if it is hard. `room_offsets` groups `options_by_room`,
the room options of all classes, by room, and an option's `owner` is its class. The dummy room is the last
one. It stands for no room, and holds any number of classes. The shortlist has the candidates with the lowest
`heuristic_score`, a fixed mix of a candidate's cost and what it takes from others. An edge's own *weight* is
how much its message counts. LEAST_MASS_SHARE is a floor that keeps a logarithm finite.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.arrays import record
from graphsched.core.compiled import hot, inline, kernel, subroutine
from graphsched.core.features import Features
from graphsched.core.numeric import squash
from graphsched.core.schema import Relation
from graphsched.problems.timetable.mdp.arrays import (
    InstanceArrays,
    availability_index,
    dummy_room,
    time_options_of,
)
from graphsched.problems.timetable.mdp.costs.pair_rules import breaks_time_rule, overlap
from graphsched.problems.timetable.mdp.costs.rule_kinds import SAME_ROOM
from graphsched.problems.timetable.mdp.domain_losses import LEAST_MASS_SHARE
from graphsched.problems.timetable.mdp.features import heuristic_score, write_features
from graphsched.problems.timetable.mdp.forward_checking import (
    Domains,
    breach_factor,
    can_lose_placements,
    expected_cost,
)

SHORTLIST_LENGTH = 8
"""The most candidates of a decision that get edges."""
_MAX_COMPETITORS = 8
"""The most competitors that send an edge to one candidate."""
_LIMIT = 3.0
"""The bound of the features that would otherwise have none."""
_ACTING_CLASS_EDGE_WEIGHT = 0.25
_MAX_COMPETITOR_EDGE_WEIGHT = 0.5
_NONE = -1
"""Stands for no row, room option or rule, so `>= 0` tests that there is one."""


class _EdgeFeatures(NamedTuple):
    """What the competitor would lose, in column order. Constant factors only give them a similar spread."""

    is_acting_class: float
    """2 on the edge from the acting class, whose other features are all 0."""
    size_share_lost: float
    """The share of its domain's size that the competitor would lose."""
    mass_share_lost: float
    """The share of its domain's mass that the competitor would lose."""
    log_mass_loss: float
    """-log(the share of the mass that remains), which is the rise in its expected cost."""
    scarcity_after: float
    """1 / the square root of (1 + the size that remains)."""
    log_size_after: float
    """log(1 + the size that remains)."""
    is_wiped_out: float
    """Whether no placement remains."""
    rule_share: float
    """The share of the lost mass that pair rules take, rather than the occupied room."""
    has_rule: float
    """Whether it has a pair rule with the acting class."""
    wait: float
    """The square root of `wait_share`, the share of all turns that pass from now until its own."""
    extra_cost: float
    """Its expected cost above that of its cheapest time and room."""
    possible_share: float
    """The share of its placements that are in its domain at present."""
    inverse_room_count: float
    """1 / the number of its room options."""
    exposure: float
    """`wait_share` / the root of (1 + the size that remains): high for few placements and a late turn."""


_EDGE_WIDTH = len(_EdgeFeatures._fields)
_IS_ACTING_CLASS_COLUMN = _EdgeFeatures._fields.index("is_acting_class")
_RAW_FIELDS = ("size_share_lost", "scarcity_after", "log_size_after", "is_wiped_out", "has_rule")
# The edges lead from class nodes. The features named in `raw` are of the raw tier, and the rest expert.
CONFLICT_RELATION = Relation(
    "loses-to", source="class", features=Features.of_fields(_EdgeFeatures, "expert", raw=_RAW_FIELDS)
)

_COMPETITOR = record("class_index room_option first_rule", "lost_size lost_mass_share rule_share harm")
"""One competitor of one candidate.

- class_index: the waiting class.
- room_option: its option for the candidate's room, or _NONE.
- first_rule: the first in the linked list of the acting class's rules with it, or _NONE.
- lost_size, lost_mass_share: what its domain would lose.
- rule_share: the share of the lost mass that pair rules take.
- harm: the square root of the larger of its two lost shares. Competitors are ranked by it.
"""


class _Competitors(NamedTuple):
    """Scratch space for the competitors of one candidate at a time."""

    rows: np.ndarray
    """_COMPETITOR [classes]. Those with a pair rule come first, and are the same for every candidate."""
    row_of_class: np.ndarray
    """int64 [classes]: the row that each class had last, which may since have gone to another."""
    next_rule: np.ndarray
    """int64 [the acting class's rules]: its next rule with the same competitor, or _NONE."""


@inline
def _include(competitors: _Competitors, count: int, class_index: int) -> int:
    """Append a class to the first `count` competitors unless it is among them. Return their number."""
    row = competitors.row_of_class[class_index]
    if 0 <= row < count and competitors.rows[row].class_index == class_index:
        return count
    competitors.row_of_class[class_index] = count
    competitor = competitors.rows[count]
    competitor.class_index, competitor.room_option, competitor.first_rule = class_index, _NONE, _NONE
    return count + 1


@inline
def _list_rule_competitors(
    arrays: InstanceArrays, domains: Domains, acting_info: np.record, competitors: _Competitors
) -> int:
    """List the competitors that have a pair rule with the acting class, and return their number."""
    # `acting_info` is the acting class's row of `arrays.classes`, which says where its rules and options lie.
    count = 0
    for rule_index in range(acting_info.first_rule, acting_info.end_rule):
        other = arrays.rules[rule_index].other
        if can_lose_placements(domains.classes[other]):
            count = _include(competitors, count, other)
            competitor = competitors.rows[competitors.row_of_class[other]]
            competitors.next_rule[rule_index - acting_info.first_rule] = competitor.first_rule
            competitor.first_rule = rule_index
    return count


@inline
def _list_room_competitors(
    arrays: InstanceArrays, domains: Domains, room: int, competitors: _Competitors, rule_competitor_count: int
) -> int:
    """Add the classes that could use the room to those with a rule, and return the number of all."""
    count = rule_competitor_count
    for row in range(count):
        competitors.rows[row].room_option = _NONE
    for entry in range(domains.room_offsets[room], domains.room_offsets[room + 1]):
        room_option = domains.options_by_room[entry]
        other = arrays.room_options[room_option].owner
        if can_lose_placements(domains.classes[other]):
            count = _include(competitors, count, other)
            competitors.rows[competitors.row_of_class[other]].room_option = room_option
    return count


@inline
def _rule_factors(
    arrays: InstanceArrays,
    domains: Domains,
    acting_info: np.record,
    time: np.record,
    competitor: np.record,
    other_time: np.record,
    next_rule: np.ndarray,
) -> tuple[float, float]:
    """Return the factors that pair rules would put on the weights of a competitor's placements at one time.

    The first is for its placement in the candidate's room, and the second for those in any other room.
    """
    time_factor = same_room_factor = other_room_factor = 1.0
    rule_index = competitor.first_rule
    while rule_index >= 0:
        rule = arrays.rules[rule_index]
        if rule_index >= acting_info.first_room_rule:
            # A rule on rooms asks either for the same room or for different ones.
            if rule.kind == SAME_ROOM:
                other_room_factor *= breach_factor(domains, rule)
            else:
                same_room_factor *= breach_factor(domains, rule)
        elif (
            # `day_mask` tells the days of the week from the weeks, in the bit mask of a time's dates.
            overlap(time, other_time, arrays.day_mask)  # A clash rule only forbids this.
            if rule_index < acting_info.first_time_rule
            else breaks_time_rule(rule, time, other_time, arrays.day_mask)
        ):
            time_factor *= breach_factor(domains, rule)
        rule_index = next_rule[rule_index - acting_info.first_rule]
    return time_factor * same_room_factor, time_factor * other_room_factor


@hot
def _measure_loss(
    arrays: InstanceArrays,
    domains: Domains,
    acting_info: np.record,
    time: np.record,
    room: int,
    competitor: np.record,
    next_rule: np.ndarray,
) -> None:
    """Fill in what a competitor would lose if the acting class took this time and room."""
    other_info = arrays.classes[competitor.class_index]
    lost_size = lost_mass = mass_lost_to_rules = 0.0
    for time_option in time_options_of(other_info):
        other_time, time_domain = arrays.time_options[time_option], domains.times[time_option]
        if time_domain.weight == 0 or time_domain.room_count == 0:
            continue
        factor_here, factor_elsewhere = _rule_factors(
            arrays, domains, acting_info, time, competitor, other_time, next_rule
        )
        room_is_taken = room < dummy_room(arrays) and overlap(time, other_time, arrays.day_mask)
        if factor_here == 1 and factor_elsewhere == 1 and not room_is_taken:
            continue
        # "Here" is the candidate's room, and "elsewhere" the competitor's other rooms.
        is_possible_here = (
            competitor.room_option >= 0
            and domains.available[availability_index(other_info, time_option, competitor.room_option)]
        )
        # `room_weights` has each room option's weight. A placement's is that times its time option's.
        weight_here = domains.room_weights[competitor.room_option] if is_possible_here else 0.0
        weight_elsewhere = max(time_domain.room_mass - weight_here, 0.0)
        lost_size += is_possible_here and (room_is_taken or factor_here == 0)
        lost_size += (time_domain.room_count - is_possible_here) * (factor_elsewhere == 0)
        lost_to_rules = time_domain.weight * (
            weight_here * (1 - factor_here) + weight_elsewhere * (1 - factor_elsewhere)
        )
        lost_to_room = time_domain.weight * weight_here * factor_here * room_is_taken
        mass_lost_to_rules += lost_to_rules
        lost_mass = lost_mass + lost_to_rules + lost_to_room
    domain = domains.classes[competitor.class_index]
    competitor.lost_size = lost_size
    competitor.lost_mass_share = min(lost_mass / domain.mass, 1.0)
    competitor.rule_share = mass_lost_to_rules / max(lost_mass, 1e-300)  # It is 0 if nothing is lost.
    competitor.harm = np.sqrt(max(lost_size / domain.size, competitor.lost_mass_share))


@inline
def _edge_features(
    arrays: InstanceArrays, domains: Domains, competitor: np.record, wait_share: float
) -> _EdgeFeatures:
    """Describe a competitor whose turn comes after `wait_share` of all turns."""
    domain, other_info = domains.classes[competitor.class_index], arrays.classes[competitor.class_index]
    size_after = domain.size - competitor.lost_size
    # A domain with many cheap placements has a negative extra cost, hence the shift by 3 before the cut at 0.
    extra_cost = expected_cost(domains, competitor.class_index) - domain.least_cost
    shifted_cost = max(extra_cost + 3, 0.0) / 2
    return _EdgeFeatures(
        is_acting_class=0.0,
        size_share_lost=2 * (competitor.lost_size / domain.size),
        mass_share_lost=2 * competitor.lost_mass_share,
        log_mass_loss=squash(-np.log(max(1 - competitor.lost_mass_share, LEAST_MASS_SHARE)), _LIMIT),
        scarcity_after=2 / np.sqrt(1 + size_after),
        log_size_after=np.log1p(size_after) / 2 - 1,
        is_wiped_out=2.0 * (size_after == 0),
        rule_share=competitor.rule_share,
        has_rule=1.0 * (competitor.first_rule >= 0),
        wait=2 * np.sqrt(wait_share),
        # This is squash(shifted_cost, _LIMIT) - 1, written out to keep the rounding that saved models expect.
        extra_cost=shifted_cost / (1 + shifted_cost / _LIMIT) - 1,
        possible_share=domain.size / (other_info.time_option_count * other_info.room_option_count),
        inverse_room_count=1 / other_info.room_option_count,
        # 4 * 3 is one scale factor of 12, since `wait_share` over that root is usually far below 1.
        exposure=min(4 * wait_share / np.sqrt(1 + size_after) * 3, _LIMIT),
    )


@inline
def _most_harmed_row(competitors: _Competitors, count: int) -> int:
    best_row = 0
    for row in range(count):
        if competitors.rows[row].harm > competitors.rows[best_row].harm:
            best_row = row
    return best_row


@subroutine
def _shortlist(candidate_features: np.ndarray) -> np.ndarray:
    """Return whether each candidate gets edges. A lone candidate needs none, since there is no choice."""
    candidate_count = len(candidate_features)
    scores = np.empty(candidate_count)
    for index in range(candidate_count):
        scores[index] = heuristic_score(candidate_features[index])
    is_listed = np.zeros(candidate_count, np.bool_)
    for _ in range(min(SHORTLIST_LENGTH, candidate_count) if candidate_count > 1 else 0):
        best = 0
        for index in range(candidate_count):
            best = index if scores[index] < scores[best] else best
        is_listed[best], scores[best] = True, np.inf
    return is_listed


@kernel
def conflict_edges(
    arrays: InstanceArrays,
    domains: Domains,
    turn_of_class: np.ndarray,
    acting_class: int,
    candidates: np.ndarray,
    candidate_features: np.ndarray,
) -> tuple[np.ndarray, ...]:
    """Find the edges into the candidates of one decision.

    Args:
        arrays: The instance.
        domains: The domains of the waiting classes.
        turn_of_class: int64 [classes]: each class's position in the order of the turns.
        acting_class: The class whose turn it is.
        candidates: [at least C]: its candidates, as records with a `time_option` and a `room_option`.
        candidate_features: float32 [C, features]: their features.

    Returns:
        The number of edges into each candidate, and then each edge's source class, weight and features,
        with the edges ordered by candidate.
    """
    acting_info, class_count = arrays.classes[acting_class], len(arrays.classes)
    competitors = _Competitors(
        rows=np.empty(class_count, _COMPETITOR),
        row_of_class=np.full(class_count, _NONE),
        next_rule=np.empty(acting_info.end_rule - acting_info.first_rule, np.int64),
    )
    rule_competitor_count = _list_rule_competitors(arrays, domains, acting_info, competitors)

    most_edges = SHORTLIST_LENGTH * (_MAX_COMPETITORS + 1)
    sources, weights = np.empty(most_edges, np.int64), np.empty(most_edges, np.float32)
    features = np.zeros((most_edges, _EDGE_WIDTH), np.float32)
    is_listed = _shortlist(candidate_features)
    edge_counts = np.zeros(len(is_listed), np.int64)
    edge = 0
    for index in range(len(is_listed)):
        if not is_listed[index]:
            continue
        time = arrays.time_options[candidates[index].time_option]
        room = arrays.room_options[candidates[index].room_option].room
        count = _list_room_competitors(arrays, domains, room, competitors, rule_competitor_count)
        for row in range(count):
            _measure_loss(
                arrays, domains, acting_info, time, room, competitors.rows[row], competitors.next_rule
            )

        first_edge = edge
        sources[edge], weights[edge] = acting_class, _ACTING_CLASS_EDGE_WEIGHT
        features[edge, _IS_ACTING_CLASS_COLUMN] = 2.0
        edge += 1
        for _ in range(min(_MAX_COMPETITORS, count)):
            competitor = competitors.rows[_most_harmed_row(competitors, count)]
            if competitor.harm <= 0:
                break
            wait_share = (turn_of_class[competitor.class_index] - turn_of_class[acting_class]) / class_count
            sources[edge], weights[edge] = (
                competitor.class_index,
                _MAX_COMPETITOR_EDGE_WEIGHT * competitor.harm,
            )
            write_features(features[edge], _edge_features(arrays, domains, competitor, wait_share))
            competitor.harm = 0.0  # So that it is not chosen again.
            edge += 1
        edge_counts[index] = edge - first_edge
    return edge_counts, sources[:edge], weights[:edge], features[:edge]
