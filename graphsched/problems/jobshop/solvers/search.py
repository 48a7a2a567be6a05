"""The job shop's method `search`: runs of tabu search, whose starts come from a population of schedules.

The first run improves the given schedule, and a few more begin from shuffled copies of it. Their results are
the population. Every later run begins between two members, as in the path relinking of B. Peng, Z. Lü and
T. Cheng (2015), "A tabu search/path relinking algorithm to solve the job shop scheduling problem". Members
must keep a distance from each other, which shrinks to nothing as the budget runs out (O. Constantino and
C. Segura 2022, "A parallel memetic algorithm with explicit management of diversity for the job shop
scheduling problem"). So the search explores widely at first, and ends around its best schedule.

An iteration is one move of tabu search. A `Shop` numbers its operations job by job, and their options, each a
machine with the time there, operation by operation. The constants were tuned on generated shops.
"""

import time
from typing import NamedTuple

import numpy as np

from graphsched.core import Budget
from graphsched.core.arrays import offsets_of
from graphsched.problems.jobshop.instance import Shop
from graphsched.problems.jobshop.solution import Schedule, build_schedule
from graphsched.problems.jobshop.solvers.bound import lower_bound
from graphsched.problems.jobshop.solvers.disjunctive_graph import empty_graph, load
from graphsched.problems.jobshop.solvers.tabu import TabuRun, advance, new_run

_PATIENCE_PER_OPERATION = 20
"""A run ends after this many iterations without improvement, for each operation of the shop."""
_FOUNDING_SHARE = 0.08
"""The share of the budget in which the population grows. So a larger budget gets a larger population."""
_MOST_MEMBERS = 30
_LONGEST_DELAY = 0.7
"""A shuffled copy delays each job by a random share of the makespan, up to this one."""
_FIRST_SPACING = 0.3
"""The distance that members must keep at first, as a share of the mean distance between the founders."""
_MACHINE_CHANGE_DISTANCE = 3
"""An operation on another machine counts as much as one that is this many positions away."""
_MOST_WORK_WEIGHT = 1.5
"""Half of the runs also avoid adding work, by a random weight up to this one. That suits busy machines."""
_POLL_S = 0.02
"""About how long the compiled search runs between two looks at the budget."""


class _Member(NamedTuple):
    """A schedule of the population. Each array is [operations]."""

    makespan: float
    option: np.ndarray
    earliest_start: np.ndarray
    latest_start: np.ndarray
    """The latest start that keeps the makespan and the sequence of every machine."""
    slot: np.ndarray
    """The position on the machine, plus a constant for each machine."""


class _TabuSearch:
    """Makes runs of tabu search on one shop, under one budget."""

    def __init__(self, shop: Shop, budget: Budget, rng: np.random.Generator) -> None:
        self._graph, self._budget, self._rng = empty_graph(shop), budget, rng
        self._bound = float(lower_bound(shop))
        self._iterations, self._iterations_per_poll = 0, 16
        self._is_optimal = False

    def spent(self) -> float:
        """Return the share of the budget that is used, or 1 if there is nothing left to gain."""
        if self._is_optimal or self._iterations == self._budget.iterations:
            return 1.0
        return self._budget.spent(self._iterations)

    def improve(self, start_times: np.ndarray, option: np.ndarray) -> _Member:
        """Return the best schedule of one run.

        The run begins with these options, and with each machine's operations in the order of `start_times`.
        Those may overlap on a machine, but must rise within each job.
        """
        graph, rng = self._graph, self._rng
        load(graph, np.argsort(start_times, kind="stable").astype(np.uint32), option.astype(np.uint32))
        work_weight = max(0.0, rng.uniform(-_MOST_WORK_WEIGHT, _MOST_WORK_WEIGHT))
        run = new_run(graph, _PATIENCE_PER_OPERATION * graph.none, work_weight)
        while self.spent() < 1 and self._advance(run):
            pass
        makespan = load(graph, run.best_order, run.best_option)
        self._is_optimal = makespan <= self._bound
        return _Member(
            makespan,
            run.best_option,
            earliest_start=(graph.forward.length - graph.time)[:-1],
            latest_start=makespan - graph.backward.length[:-1],
            slot=graph.slot.astype(np.int64),
        )

    def _advance(self, run: TabuRun) -> bool:
        """Continue a run for a moment, and say whether it goes on.

        The clock only chooses where the run is paused, which has no effect on its moves.
        """
        wanted = self._iterations_per_poll
        if self._budget.iterations is not None:
            wanted = min(wanted, self._budget.iterations - self._iterations)
        began_s = time.perf_counter()
        made = advance(self._graph, run, wanted, self._bound, self._rng)
        self._iterations += made
        if time.perf_counter() - began_s > _POLL_S:
            self._iterations_per_poll = made // 2 + 1
        elif made == wanted:
            self._iterations_per_poll = 2 * made
        return made == wanted


def _distance(one: _Member, other: _Member) -> int:
    """Return the sum of how far each operation's two positions are apart."""
    return np.where(one.option == other.option, abs(one.slot - other.slot), _MACHINE_CHANGE_DISTANCE).sum()


def _between(one: _Member, other: _Member, rng: np.random.Generator) -> tuple[np.ndarray, np.ndarray]:
    """Return the start times and options of a point near the middle of a path between two schedules.

    A weighted mean of their start times keeps every order that they agree on, those of the jobs included. Of
    the other pairs on a machine, it swaps more as the weight moves from one schedule to the other.
    """
    weight = rng.uniform(0.35, 0.65)
    one_times, other_times = (
        member.earliest_start + rng.random() * (member.latest_start - member.earliest_start)
        for member in (one, other)
    )
    option = np.where(rng.random(len(one.option)) < weight, one.option, other.option)
    return weight * one_times + (1 - weight) * other_times, option


def _place_for(
    child: _Member, members: list[_Member], too_close: np.ndarray, near_child: np.ndarray
) -> int | None:
    """Return the index of the member that a new schedule replaces, or None to drop it.

    A child that is near some members must be as good as all of them. Any other replaces the worst member that
    is too close to a better one, or failing that the worst of all, if it is as good.

    Args:
        child: The new schedule.
        members: The population.
        too_close: bool [members, members]. Whether two different members are too close to each other.
        near_child: bool [members]. Whether a member is too close to the child.
    """
    makespans = np.array([member.makespan for member in members])
    is_crowded_out = (too_close & (makespans[:, None] >= makespans)).any(axis=1)
    if near_child.any():
        rivals, required = near_child, makespans[near_child].min()
    elif is_crowded_out.any():
        rivals, required = is_crowded_out, np.inf
    else:
        rivals, required = np.ones(len(members), bool), makespans.max()
    return int(np.where(rivals, makespans, -np.inf).argmax()) if child.makespan <= required else None


def _evolve(members: list[_Member], tabu: _TabuSearch, rng: np.random.Generator) -> None:
    """Replace members by their children until the budget is spent. The best makespan is never lost."""
    distances = np.array([[_distance(one, other) for other in members] for one in members])
    are_different = ~np.eye(len(members), dtype=bool)
    first_spacing = _FIRST_SPACING * distances[are_different].mean()
    while (spent := tabu.spent()) < 1:
        one, other = rng.choice(len(members), 2, replace=False)
        child = tabu.improve(*_between(members[one], members[other], rng))
        to_child = np.array([_distance(child, member) for member in members])
        spacing = max(1, first_spacing * (1 - spent))
        place = _place_for(child, members, are_different & (distances < spacing), to_child < spacing)
        if place is not None:
            members[place] = child
            distances[place] = distances[:, place] = to_child


def _best_member(
    shop: Shop, start_times: np.ndarray, option: np.ndarray, budget: Budget, rng: np.random.Generator
) -> _Member:
    """Search a shop in which every option takes some time."""
    tabu = _TabuSearch(shop, budget, rng)
    members = [tabu.improve(start_times, option)]
    while (spent := tabu.spent()) < 1:
        if len(members) == _MOST_MEMBERS or (len(members) > 1 and spent >= _FOUNDING_SHARE):
            _evolve(members, tabu, rng)
        else:
            delays = rng.uniform(0, _LONGEST_DELAY * members[0].makespan, shop.jobs)
            members.append(tabu.improve(start_times + delays[shop.job], option))
    return min(members, key=lambda member: member.makespan)


def _part_of(shop: Shop, is_kept: np.ndarray) -> Shop:
    """Return the shop with only some of its operations, and without the jobs that have none of them."""
    _, route_lengths = np.unique(shop.job[is_kept], return_counts=True)
    first_option = offsets_of(np.diff(shop.first_option)[is_kept])
    options = is_kept[shop.operation]
    return Shop(
        shop.machines, offsets_of(route_lengths), first_option, shop.machine[options], shop.time[options]
    )


def search(shop: Shop, start: Schedule, budget: Budget, rng: np.random.Generator) -> Schedule:
    """Improve a schedule until the budget is spent, or the makespan is at its lower bound.

    Args:
        shop: The shop.
        start: A feasible schedule of it.
        budget: The limit in seconds, or in moves of tabu search.
        rng: The source of randomness. Under a limit on the moves, it fixes the answer.

    Returns:
        A schedule whose makespan is at most that of `start`.
    """
    _, _, machines, start_times, _ = map(np.array, zip(*sorted(start.operations), strict=True))
    start_option = np.flatnonzero(shop.machine == machines[shop.operation])
    # An option that takes no time occupies no machine, so it is its operation's best, and needs no search.
    takes_time = shop.least > 0
    option, starts = np.zeros((2, shop.operations), np.int64)
    option[shop.operation[shop.time == 0]] = np.flatnonzero(shop.time == 0)
    if takes_time.any():
        part = _part_of(shop, takes_time)
        renumbering = shop.first_option[:-1][takes_time] - part.first_option[:-1]
        best = _best_member(
            part, start_times[takes_time], start_option[takes_time] - renumbering, budget, rng
        )
        option[takes_time], starts[takes_time] = best.option + renumbering, best.earliest_start
    for operation in np.setdiff1d(np.flatnonzero(~takes_time), shop.first_operation):
        starts[operation] = starts[operation - 1] + shop.time[option[operation - 1]]
    return build_schedule(shop, option, starts)
