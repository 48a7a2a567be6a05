"""The workflow objective, as the environment and the solvers compute it. The checker has its own code.

    objective = (1 - w) * makespan / M0 + w * footprint / F0

The footprint is carbon in grams or, under the energy objective, energy in joules. M0 and F0 are the makespan
and footprint of HEFT's schedule, so HEFT scores 1. A ratio whose HEFT value is 0 counts as 1. The weight w is
the instance's `carbon_weight`, or 1 under a deadline.
"""

from typing import NamedTuple

import numpy as np

from graphsched.core.compiled import inline
from graphsched.core.memo import per_instance
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.mdp.heft import heft_of

EQUAL_COST = 1e-10
"""Two costs that differ by less than this share are equal: the difference comes from rounding."""


class LinearObjective(NamedTuple):
    """Minimise constant + cost_per_s * makespan + cost_per_footprint * footprint, within a makespan limit."""

    constant: float
    """The weights of the ratios that count as 1. It is usually 0."""
    cost_per_s: float
    """(1 - w) / M0"""
    cost_per_footprint: float
    """w / F0"""
    limit_s: float
    """The deadline or the end of the carbon data, whichever comes first. It may be infinite."""
    may_wait: bool
    """Whether tasks may start later than they could, to run in a cleaner hour. Only a deadline allows it."""


@per_instance
def objective_of(instance: Instance) -> LinearObjective:
    """Return the objective that the instance's schedules are judged by."""
    heft, deadline_s = heft_of(instance), instance.goal.deadline  # The deadline is None if there is none.
    weight = instance.goal.carbon_weight if deadline_s is None else 1.0
    return LinearObjective(
        constant=(1 - weight) * (heft.makespan_s == 0) + weight * (heft.footprint == 0),
        cost_per_s=(1 - weight) / heft.makespan_s if heft.makespan_s else 0.0,
        cost_per_footprint=weight / heft.footprint if heft.footprint else 0.0,
        # The cluster's horizon is when its carbon data ends, which is never if its curves repeat.
        limit_s=float(min(instance.cluster.horizon_s, np.inf if deadline_s is None else deadline_s)),
        may_wait=deadline_s is not None,
    )


@per_instance
def policy_objective_of(instance: Instance) -> LinearObjective:
    """Return what the policy aims for: the objective, or the makespan alone if HEFT misses the deadline."""
    objective, heft_makespan_s = objective_of(instance), heft_of(instance).makespan_s
    if heft_makespan_s <= objective.limit_s:
        return objective
    return LinearObjective(
        constant=0.0,
        cost_per_s=1 / heft_makespan_s,
        cost_per_footprint=0.0,
        limit_s=heft_makespan_s,
        may_wait=False,
    )


@inline
def objective_value(objective: LinearObjective, makespan_s: float, footprint: float) -> float:
    """Return the objective of a schedule, whether or not it keeps the limit."""
    return objective.constant + objective.cost_per_s * makespan_s + objective.cost_per_footprint * footprint


class Score(NamedTuple):
    """What solvers rank schedules by."""

    lateness_s: float
    """The time past the limit."""
    value: float
    """The objective."""
    makespan_s: float


@inline
def score_of(objective: LinearObjective, makespan_s: float, footprint: float) -> Score:
    """Return the score of a schedule."""
    lateness_s = max(0.0, makespan_s - objective.limit_s)
    return Score(lateness_s, objective_value(objective, makespan_s, footprint), makespan_s)


@inline
def compare_scores(one: Score, other: Score) -> int:
    """Return -1 if `one` is better, 1 if it is worse, and otherwise 0.

    Lateness counts first, and then the objective. Among schedules of equal cost the earlier wins.
    """
    if one.lateness_s != other.lateness_s:
        return -1 if one.lateness_s < other.lateness_s else 1
    if abs(one.value - other.value) > EQUAL_COST * other.value:
        return -1 if one.value < other.value else 1
    if abs(one.makespan_s - other.makespan_s) > EQUAL_COST * other.makespan_s:
        return -1 if one.makespan_s < other.makespan_s else 1
    return 0
