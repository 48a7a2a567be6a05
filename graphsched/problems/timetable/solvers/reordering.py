"""The environment that order learning uses, in which the order of the classes' turns can be chosen.

It is the environment of `mdp.env`, with the same observation, action, reward and end, and adds the methods of
`core.ordered.OrderedEnv`. An episode is a *pass*, in which each class in turn takes a time and a room.

Its `again` is a step of large neighbourhood search. It unplaces many classes of a finished timetable, and
starts a *repair pass* in which only those act. The result is crossed with the old timetable, so it is never
worse.

A `State` holds the arrays of a timetable and its students, and a `Snapshot` is a small copy of one: its
`placements` have each class's time option and room option, and its `enrolled` the students' classes. An ended
pass has one as its `result`. `Troubles` has two regrets of each class: `lost` is what it pays above its
cheapest time and room, and `spare` is what it would save in its cheapest free placement. `cost_unit` is a
cost of the size that one class's choice usually decides.

`class_and_blockers` returns a class with the blockers of a placement that it would prefer, if each cost the
given amount. `fix_students` turns the students that classes share into soft clash rules. `insertion_cost` is
the rise in the objective from placing a class. It is FEASIBLE_LIMIT or more if that breaks a hard rule.
`propagate_placement` prunes the domains of the classes that are still `waiting` for their turns. A pass
that `looks_ahead` computes the expert features of its candidates.
"""

import itertools
from collections.abc import Sequence
from functools import cached_property

import numpy as np

from graphsched.core.compiled import kernel
from graphsched.core.ordered import Troubles
from graphsched.problems.timetable.mdp.arrays import InstanceArrays
from graphsched.problems.timetable.mdp.candidates import candidate_buffer
from graphsched.problems.timetable.mdp.class_statistics import cost_unit
from graphsched.problems.timetable.mdp.costs.insertion import FEASIBLE_LIMIT, insertion_cost
from graphsched.problems.timetable.mdp.costs.updates import add_class
from graphsched.problems.timetable.mdp.env import EnvSettings, VectorEnv
from graphsched.problems.timetable.mdp.episode import PlacementPass, pinned_first
from graphsched.problems.timetable.mdp.forward_checking import Domains, initial_domains, propagate_placement
from graphsched.problems.timetable.mdp.partial_timetable import (
    UNPLACED,
    PartialTimetable,
    empty_timetable,
    is_placed,
    placements_of,
)
from graphsched.problems.timetable.mdp.presectioning import fix_students
from graphsched.problems.timetable.mdp.raw.env import RawEnv
from graphsched.problems.timetable.mdp.state import Snapshot, State
from graphsched.problems.timetable.solvers.crossover import partition_crossover
from graphsched.problems.timetable.solvers.regrets import class_and_blockers, class_regrets

_BLOCKER_COST_SHARE = 0.15
"""To displace another class is taken to cost this share of what the displacing class overpays."""
_RANDOM_REPAIR_SHARE = 0.65
"""The share of all classes that also act again. Fewer soon find nothing new, and more lose what was good."""


class ReorderingEnv(VectorEnv):
    """Passes in given orders, which follow the protocol `core.ordered.OrderedEnv`.

    For an ended episode, `standing` gives its unplaced classes and its objective, and `troubles` its classes'
    regrets. `with_blockers` adds their blockers to some classes (`agents`), and `again` starts a repair pass
    for all those and random others.
    """

    def __init__(
        self, passes: Sequence[PlacementPass], orders: Sequence[np.ndarray], settings: EnvSettings
    ) -> None:
        """Take the passes, with the order of the classes that the learner asked for in each."""
        super().__init__(passes, settings)
        self._orders = orders
        self._troubles_by_episode: dict[int, Troubles] = {}

    def standing(self, episode: int) -> tuple[int, float]:
        return self.passes[episode].result.standing

    def troubles(self, episode: int) -> Troubles:
        if episode not in self._troubles_by_episode:
            state = State.from_snapshot(self.passes[episode].term, self.passes[episode].result)
            excess_costs, savings = class_regrets(state.arrays, state.partial, candidate_buffer(state.arrays))
            self._troubles_by_episode[episode] = Troubles(lost=excess_costs, spare=savings)
        return self._troubles_by_episode[episode]

    def with_blockers(self, episode: int, agents: Sequence[int], rng: np.random.Generator) -> list[int]:
        return self._with_blockers(episode, agents, self._state(episode, rng))

    def again(self, episode: int, agents: Sequence[int], rng: np.random.Generator) -> "ReorderingEnv":
        old, order, state = self.passes[episode].result, self._orders[episode], self._state(episode, rng)
        random_classes = order[rng.random(len(order)) < _RANDOM_REPAIR_SHARE]
        without_repeats = dict.fromkeys([*self._with_blockers(episode, agents, state), *random_classes])
        acting = np.array(list(without_repeats), np.int64)
        repair_pass = _RepairPass(state, old, order, acting, self.passes[episode].looks_ahead)
        return type(self)([repair_pass], [order], EnvSettings())

    def _state(self, episode: int, rng: np.random.Generator) -> State:
        """Return the timetable of an ended episode, with a new seed for the kernels' random numbers."""
        ended_pass = self.passes[episode]
        return State.from_snapshot(ended_pass.term, ended_pass.result, seed=int(rng.integers(2**62)))

    def _with_blockers(self, episode: int, agents: Sequence[int], state: State) -> list[int]:
        excess_costs = self.troubles(episode).lost  # An unplaced class has an infinite one.
        blocker_costs = np.where(
            np.isinf(excess_costs), cost_unit(state.term), _BLOCKER_COST_SHARE * np.maximum(excess_costs, 1)
        )
        groups = (
            class_and_blockers(state.arrays, state.partial, agent, blocker_costs[agent]).tolist()
            for agent in agents
        )
        return list(dict.fromkeys(itertools.chain(*groups)))


class RawReorderingEnv(ReorderingEnv, RawEnv):
    """A `ReorderingEnv` whose policy sees only raw features, as in `RawEnv`."""


class _RepairPass(PlacementPass):
    """A pass in which some classes act, while the rest keep their placements in an old timetable."""

    def __init__(
        self, state: State, old: Snapshot, old_order: np.ndarray, acting: np.ndarray, looks_ahead: bool
    ) -> None:
        """Begin from the old timetable, as a state and its snapshot. The `acting` classes go in order."""
        self._old = old
        # The students keep their classes. If they were sectioned anew, the change would drown a small gain.
        arrays = fix_students(state).arrays
        order = pinned_first(arrays, np.append(old_order[~np.isin(old_order, acting)], acting))
        kept_placements = old.placements.copy()
        kept_placements["time_option"][acting] = UNPLACED
        partial, domains = empty_timetable(arrays), initial_domains(arrays, cost_unit(state.term))
        _keep_placements(arrays, partial, domains, order, kept_placements)
        is_kept = partial.classes["time_option"][order] != UNPLACED
        kept_first = np.append(order[is_kept], order[~is_kept])
        super().__init__(state.term, arrays, partial, domains, kept_first, int(is_kept.sum()), looks_ahead)

    @cached_property
    def result(self) -> Snapshot:
        """The better parts of the old timetable and the new one, once the pass has ended."""
        return partition_crossover(self.term, self._old, placements_of(self.partial))


@kernel
def _keep_placements(
    arrays: InstanceArrays,
    partial: PartialTimetable,
    domains: Domains,
    order: np.ndarray,
    placements: np.ndarray,
) -> None:
    """Give the classes their `placements`, unless the absence of others makes that break a hard rule."""
    for class_index in order:
        if is_placed(placements[class_index]):
            time_option, room_option = (
                placements[class_index].time_option,
                placements[class_index].room_option,
            )
            cost = insertion_cost(arrays, partial, class_index, time_option, room_option)
            if cost < FEASIBLE_LIMIT:
                domains.classes[class_index].waiting = 0
                add_class(arrays, partial, class_index, time_option, room_option, cost)
                propagate_placement(arrays, partial, domains, class_index)
