"""Solve an instance with the policy alone: one greedy pass, or the best of several sampled ones.

`Decoder` also has what beam search and active search need: the instance's graph, and the best solution so
far.
"""

import copy
import math
from collections.abc import Callable, Sequence
from typing import Any, cast

import numpy as np

from graphsched.core.env import Decisions, Env
from graphsched.core.errors import note
from graphsched.core.problem import Problem
from graphsched.core.stopping.budget import Budget
from graphsched.core.stopping.clock import clock
from graphsched.core.stopping.signals import give_up_if_overdue
from graphsched.methods.model_source import ActingModel
from graphsched.nn.runner import play

_EPISODES_PER_BATCH = 32
"""How many episodes are played at once. It bounds the memory that many samples take."""


class BudgetSpentError(Exception):
    """The budget ran out in the middle of some episodes, which are dropped."""


def require_budget(budget: Budget, iterations_done: float = 0) -> None:
    """Raise a BudgetSpentError if the budget is spent."""
    if budget.spent(iterations_done) >= 1:
        raise BudgetSpentError


class _WatchedEnv:
    def __init__(self, env: Env, before_step: Callable[[], None]) -> None:
        self._env, self._before_step = env, before_step

    def observe(self) -> Sequence[Decisions]:
        if pending := self._env.observe():
            self._before_step()
        return pending

    def __getattr__(self, name: str) -> Any:
        return getattr(self._env, name)


def watched(env: Env, before_step: Callable[[], None]) -> Env:
    """Wrap an environment so that it calls a function before each step, which may raise to end the play."""
    return cast(Env, _WatchedEnv(env, before_step))


class Decoder:
    """Plays one instance with a trained policy, and keeps the best solution. It begins with a greedy pass.

    Args:
        problem: The problem that the instance belongs to.
        instance: The instance to solve.
        model: The trained policy, with the environment settings of its training.
        rng: The source of the environment's randomness in the greedy pass.
        shuffled: Whether the policy sees the graph with its edges shuffled.

    Attributes:
        problem: The problem as the model sees it, with its tier of features.
        graph: The instance's graph.
        best: The solution with the fewest violations, and among those the lowest objective, by the checker.
        steps: About how many steps an episode takes.

    Raises:
        Interrupted: A signal came, and the greedy pass did not end soon after.
    """

    def __init__(
        self,
        problem: Problem[Any, Any],
        instance: Any,
        model: ActingModel,
        rng: np.random.Generator,
        shuffled: bool = False,
    ) -> None:
        self.problem, self.instance, self.model = problem.with_features(model.features), instance, model
        self.graph = self.problem.graph(instance)
        self._shuffled = shuffled
        began_s = clock()
        env = self._new_env(1, rng)
        play(model.policy, watched(env, give_up_if_overdue), [self.graph], np.ones(1, bool), rng, shuffled)
        self.best, self.steps = env.solution(0), max(int(env.lengths[0]), 1)
        self._greedy_s = clock() - began_s
        self._best_standing: tuple[int, float] | None = (
            None  # With nothing to rank, the checker need not run.
        )

    def _new_env(self, episodes: int, rng: np.random.Generator) -> Env:
        """Start this many episodes of the instance, for inference."""
        return self.problem.rehearsal([self.instance], episodes, rng, self.model.env)

    def offer(self, solution: Any) -> None:
        """Keep a solution if it is better than the best so far."""
        if self._best_standing is None:
            self._best_standing = self.problem.check(self.instance, self.best).standing
        if (standing := self.problem.check(self.instance, solution).standing) < self._best_standing:
            self.best, self._best_standing = solution, standing

    def sample(self, samples: int, temperature: float, seconds: float, rng: np.random.Generator) -> None:
        """Play episodes in batches, until there are `samples`, or the time is up, or a signal comes.

        The first of them is greedy again, and replaces the pass that was played alone. That pass is the
        answer only if no batch ends, so a seed gives the same samples under any time limit that is not near.
        """
        budget, done, episode_s = Budget(seconds, samples), 0, self._greedy_s
        try:
            while done < samples:
                require_budget(budget, done)
                began_s = clock()
                # An unfinished batch is lost, so it should fit into the time that is left.
                fitting = max(budget.seconds_left / max(episode_s, 1e-9), 1 if done else 2)
                count = int(min(_EPISODES_PER_BATCH, samples - done, fitting))
                env = self._play_batch(done, count, temperature, budget, rng)
                for episode in range(count):
                    if done == 0:
                        self.best, self._best_standing = env.solution(episode), None
                    else:
                        require_budget(budget, done)
                        self.offer(env.solution(episode))
                    done += 1
                episode_s = (clock() - began_s) / count
        except BudgetSpentError:
            if budget.seconds_left <= 0:
                note(f"the time limit allowed {max(done, 1):,} of the {samples:,} samples")

    def _play_batch(
        self, first: int, count: int, temperature: float, budget: Budget, rng: np.random.Generator
    ) -> Env:
        """Play the samples from number `first` on to their end, or raise a BudgetSpentError."""
        env, is_greedy = self._new_env(count, rng), np.arange(first, first + count) == 0
        bounded = watched(env, lambda: require_budget(budget, first))
        play(self.model.policy, bounded, [self.graph], is_greedy, rng, self._shuffled, temperature)
        return env


def decode(
    problem: Problem[Any, Any],
    instance: Any,
    model: ActingModel,
    samples: int,
    rng: np.random.Generator,
    shuffled: bool = False,
    temperature: float = 1.0,
    seconds: float = math.inf,
) -> Decoder:
    """Play episodes of one instance with a trained policy.

    The first episode is greedy and the others are sampled, so more samples are never worse than one.

    Args:
        problem: The problem that the instance belongs to.
        instance: The instance to solve.
        model: The trained policy, with its environment settings.
        samples: The number of episodes, at least 1.
        rng: The source of the sampled actions and of the environment's randomness.
        shuffled: Whether the policy sees the graph with its edges shuffled.
        temperature: Divides the logits of the sampled episodes. It must be above 0.
        seconds: The time limit. The greedy pass runs to its end even if that takes longer.

    Returns:
        The decoder, whose `best` is the best solution.
    """
    if samples == 1:
        return Decoder(problem, instance, model, rng, shuffled)
    budget = Budget(seconds)
    decoder = Decoder(problem, instance, model, copy.deepcopy(rng), shuffled)
    decoder.sample(samples, temperature, budget.seconds_left, rng)
    return decoder
