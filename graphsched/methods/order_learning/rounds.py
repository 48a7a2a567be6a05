"""Run the two levels of `hierarchical` together, round after round, until the budget is spent.

A *pass* is one greedy episode of the trained policy, in which each agent (in timetabling, a class) acts once.
In a *round*, a Scheduler proposes some orders of the agents' turns, the policy plays a pass in each, and the
Scheduler learns from the best. A *standing* is (agents that had no feasible action, objective).

An `OrderedEnv` plays an episode in a given order, and its `again` returns a new environment for a *replay*,
in which the named agents, those that block them and some random others choose again. `play` runs an
environment to its end, with a flag for each episode that makes it greedy. `watched` calls a function before
each step. `model.env` has the environment settings that the policy was trained under.
"""

import contextlib
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple

import numpy as np

from graphsched.core.ordered import OrderedEnv, OrderedProblem
from graphsched.core.stopping.budget import Budget
from graphsched.core.stopping.progress import PROGRESS
from graphsched.core.stopping.signals import Interrupted, give_up_if_overdue
from graphsched.methods.decoding import BudgetSpentError, require_budget, watched
from graphsched.methods.model_source import ActingModel
from graphsched.methods.order_learning.reference import ReferenceScheduler
from graphsched.methods.order_learning.scheduler import Scheduler
from graphsched.methods.order_learning.settings import SchedulerSettings
from graphsched.nn.runner import on_one_core, play

_REPLAY_SHARE = 0.85
"""Replays are allowed only in this final share of the passes, or of the time. No order alone reproduces the
result of a replay, so later changes of the order cannot build on it."""
_EPISODE = 0
"""Each environment has only this episode. Passes that ran side by side would all be lost to a signal."""


class _Pass(NamedTuple):
    """An episode that the policy has played to its end."""

    standing: tuple[int, float]
    """The number of agents that had no feasible action, and the objective."""
    order: np.ndarray
    """The order that it was played in. A replay has that of the pass that it started from."""
    env: OrderedEnv
    """The environment that holds the episode."""


class _Selector:
    """Plays passes on one instance, and keeps the best. It begins with one in the problem's default order.

    Any later pass raises a BudgetSpentError as soon as the budget is spent, whose iterations are passes.

    Attributes:
        best: The last pass with the best standing.
        passes_done: The number of passes that have ended.
    """

    def __init__(
        self,
        problem: OrderedProblem[Any, Any],
        instance: Any,
        model: ActingModel,
        budget: Budget,
        rng: np.random.Generator,
    ) -> None:
        self._problem, self._instance, self._model = problem, instance, model
        self._graph, self._budget, self._rng = problem.graph(instance), budget, rng
        self.passes_done = 0
        order = problem.first_order(instance)
        self.best = self._play(problem.ordered_env(instance, [order], model.env), order, give_up_if_overdue)

    def require_budget(self) -> None:
        """Show the progress, and raise a BudgetSpentError if the budget is spent."""
        left_out, objective = self.best.standing
        PROGRESS.detail = f"{self.passes_done:,} passes, {left_out} left out, objective {objective:,}"
        require_budget(self._budget, self.passes_done)

    def play_orders(self, orders: Sequence[np.ndarray]) -> _Pass:
        """Play a pass in each order, and return the best of them."""
        return min(map(self._play_order, orders), key=lambda each: each.standing)

    def replay(self, agents: Sequence[int]) -> _Pass:
        """Play a pass in which these agents of the best pass, and some others, act again."""
        return self._play_and_keep(self.best.env.again(_EPISODE, agents, self._rng), self.best.order)

    def _play_order(self, order: np.ndarray) -> _Pass:
        self.require_budget()
        return self._play_and_keep(self._problem.ordered_env(self._instance, [order], self._model.env), order)

    def _play_and_keep(self, env: OrderedEnv, order: np.ndarray) -> _Pass:
        finished = self._play(env, order, lambda: require_budget(self._budget, self.passes_done))
        if finished.standing <= self.best.standing:
            self.best = finished
        return finished

    def _play(self, env: OrderedEnv, order: np.ndarray, before_step: Callable[[], None]) -> _Pass:
        play(self._model.policy, watched(env, before_step), [self._graph], np.ones(1, bool), self._rng)
        self.passes_done += 1
        return _Pass(env.standing(_EPISODE), order, env)


def learn_order(
    problem: OrderedProblem[Any, Any],
    instance: Any,
    model: ActingModel,
    passes: int,
    seconds: float,
    rng: np.random.Generator,
    settings: SchedulerSettings | None = None,
    paced_by_clock: bool = True,
) -> Any:
    """Solve an instance with many passes of the policy, in the orders that a new Scheduler proposes.

    It ends when the passes or the seconds are spent, or a signal comes. A pass that is under way is dropped.

    Args:
        problem: The instance's problem.
        instance: The instance to solve.
        model: The trained policy, which is not changed.
        passes: The largest number of passes. The first is in the problem's default order, and always runs.
        seconds: The wall time. It may be infinite.
        rng: The source of all randomness.
        settings: The Scheduler's hyperparameters, or None for the defaults.
        paced_by_clock: Whether replays also begin once a share of the time is spent. If not, the clock can
            only cut the run short.

    Returns:
        The solution of the pass with the best standing.

    Raises:
        Interrupted: A signal came, and the first pass did not end soon after.
    """
    settings, budget = settings or SchedulerSettings(), Budget(seconds, passes)

    def replays_are_due() -> bool:
        is_late = paced_by_clock and budget.seconds_left < _REPLAY_SHARE * seconds
        return is_late or passes - selector.passes_done <= _REPLAY_SHARE * passes

    with on_one_core(model.policy):
        selector = _Selector(problem, instance, model, budget, rng)
        # `Interrupted` is raised if a signal comes while a kernel compiles.
        with contextlib.suppress(BudgetSpentError, Interrupted):
            if settings.preset == "reference":
                _run_reference_rounds(selector, settings, rng)
            else:
                _run_default_rounds(selector, settings, replays_are_due, rng)
    return selector.best.env.solution(_EPISODE)


def _run_reference_rounds(selector: _Selector, settings: SchedulerSettings, rng: np.random.Generator) -> None:
    """Run rounds until a BudgetSpentError. Each starts from the best order so far."""
    scheduler = ReferenceScheduler(selector.best.standing, settings, rng)
    while True:
        selector.require_budget()
        current = selector.best
        mask = scheduler.draw_mask(current.env, _EPISODE)
        candidates = [scheduler.propose(current.order, mask) for _ in range(settings.orders_per_round)]
        best_of_round = selector.play_orders([order for order, _ in candidates])
        scheduler.learn([move for _, moves in candidates for move in moves], best_of_round.standing)


def _run_default_rounds(
    selector: _Selector,
    settings: SchedulerSettings,
    replays_are_due: Callable[[], bool],
    rng: np.random.Generator,
) -> None:
    """Run rounds until a BudgetSpentError. Each either tries new orders or replays some agents."""
    # New orders are derived from `current`, which is never a replay. Replays start from the best pass.
    current = selector.best
    scheduler = Scheduler(len(current.order), settings, rng)
    while True:
        selector.require_budget()
        may_replay = replays_are_due()
        observed = selector.best if may_replay else current
        proposal = scheduler.propose(current.order, observed.env.troubles(_EPISODE), may_replay)
        if proposal.replayed_agents:
            before = selector.best
            after = selector.replay(proposal.replayed_agents)
        else:
            before = current
            after = selector.play_orders(proposal.orders)
            if _accepts_order(before.standing, after.standing, is_early=not may_replay):
                current = after
        scheduler.learn(proposal.moves, before.standing, after.standing)


def _accepts_order(before: tuple[int, float], after: tuple[int, float], is_early: bool) -> bool:
    """Return whether the next round starts from a new order, given the standings of the old and the new one.

    Placing one left-out agent often displaces another, before both find room. So in the early rounds, while
    agents are left out, any order that leaves out equally many is accepted, whatever its objective.
    """
    left_out_before, left_out_after = before[0], after[0]
    return after <= before or (is_early and 0 < left_out_after == left_out_before)
