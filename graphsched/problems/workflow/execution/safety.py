"""Plan for a deadline that must hold in a stated share of noisy replays.

It is a sample average approximation of a chance constraint (Luedtke and Ahmed 2008, "A sample approximation
approach for optimization with probabilistic constraints"). Every plan is replayed on the same sample of
runtimes. It is *safe* if it is on time in so many that the true share is at least the confidence, by a
one-sided test at 99%. Two things make a plan safe, and the cheapest safe plan wins:

- The method plans for an earlier deadline, the *target*, which is found by a bracketed secant search.
- Tasks stop waiting for a cleaner hour where that risks the deadline. Each starts no later than the deadline,
  less the mean and k standard deviations of the time that the plan takes from there. k is found by bisection.

A `Timing` has each task's `vm`, `start_s` and `end_s`. A factor is a task's real runtime over its estimate.
"""

import math
from collections.abc import Callable
from dataclasses import replace
from typing import NamedTuple

import numpy as np

from graphsched.core.method import Request
from graphsched.core.stopping.budget import Budget
from graphsched.core.stopping.clock import clock
from graphsched.core.stopping.signals import Interrupted, stop_requested
from graphsched.problems.workflow.execution.noise import draw_factors, log_deviations
from graphsched.problems.workflow.execution.replay import Replay, least_factors, plan_costs
from graphsched.problems.workflow.formats.progress import is_later
from graphsched.problems.workflow.instance import Instance, Progress
from graphsched.problems.workflow.mdp.state import Timing

_Z_99 = 2.326
"""The standard normal quantile of the one-sided test."""
_SAMPLE_SEED = np.random.SeedSequence(0, spawn_key=(1,))
"""The sample is always the same, so that `check` agrees with `solve`. No seed of `simulate` draws it."""
_SAMPLE_CELLS = 1_000_000
"""A sample has about this many runtimes, within the limits on its runs."""
_LEAST_LATE_RUNS = 10
"""A sample is so large that the confidence allows at least this many late runs."""
_TAIL_RUNS = 200
"""The runs from which the tails' means and deviations are taken."""
_BISECTIONS = 6
_TYPICAL_DEVIATIONS = 2.0
"""The first k to try."""
_AIM_INSIDE = 0.05
"""A target overshoots by this share of the correction, so that the next plan falls on the safe side."""
_SOLVING_SHARE = 0.85
"""The share of the time that the method gets. The rest is for the replays."""


class Effort(NamedTuple):
    """How much work goes into a safe plan."""

    round_weights: tuple[float, ...]
    """The method runs at most once for each, and its time is divided in these proportions."""
    least_runs: int
    most_runs: int


THOROUGH = Effort((1, 1, 1, 2, 2, 3), 1000, 4000)
"""For `solve` and `check`."""
QUICK = Effort((1, 1, 1), 200, 200)
"""For each of the many plans of a simulation."""


class Sample:
    """The runtimes on which plans for one deadline are tested.

    Args:
        instance: A whole workflow, whose goal has a deadline and a `required_share`.
        progress: What has happened. A running task's runtime is drawn given that it has not ended.
        effort: Sets the number of runs.
    """

    def __init__(self, instance: Instance, progress: Progress, effort: Effort = THOROUGH) -> None:
        confidence, deadline_s = instance.goal.required_share, instance.goal.deadline
        assert confidence is not None and deadline_s is not None
        self.instance, self.progress, self.deadline_s = instance, progress, deadline_s
        sigma = log_deviations(instance)
        runs = min(max(_SAMPLE_CELLS // len(sigma), effort.least_runs), effort.most_runs)
        self.runs = max(runs, round(_LEAST_LATE_RUNS / (1 - confidence)))
        margin = _Z_99 * math.sqrt(self.runs * confidence * (1 - confidence))
        self._safe_runs = min(math.ceil(self.runs * confidence + margin), self.runs)
        rng = np.random.default_rng(_SAMPLE_SEED)
        self._factors = draw_factors(sigma, least_factors(instance, progress), self.runs, rng)

    def makespans_s(self, plan: Timing) -> np.ndarray:
        """Return [runs]: the plan's makespan in each run."""
        replay = Replay(self.instance, self.progress, plan)
        batches = np.array_split(self._factors, math.ceil(self._factors.size / _SAMPLE_CELLS))
        return np.concatenate([replay.times_s(factors)[1].max(axis=1) for factors in batches])

    def on_time_share(self, plan: Timing) -> float:
        """Return the share of runs in which the plan meets the deadline."""
        return float(1 - np.mean(is_later(self.makespans_s(plan), self.deadline_s)))

    def safe_end_s(self, plan: Timing) -> float:
        """Return the earliest deadline for which the plan is safe. The plan itself must meet it too."""
        return max(np.sort(self.makespans_s(plan))[self._safe_runs - 1], plan.end_s.max())

    def latest_starts_s(self, replay: Replay) -> Callable[[float], np.ndarray]:
        """Return the function from k to each task's latest start."""
        tail_s = replay.tails_s(self._factors[:_TAIL_RUNS])
        mean_s, deviation_s = tail_s.mean(axis=0), tail_s.std(axis=0)
        return lambda deviations: self.deadline_s - mean_s - deviations * deviation_s


class _Trials:
    """Tests plans, and keeps the best: the cheapest and then earliest safe one, or else the least unsafe."""

    def __init__(self, sample: Sample) -> None:
        self.sample = sample
        self.best: Timing | None = None
        self._best_score = (math.inf, math.inf, math.inf)

    @property
    def has_safe_plan(self) -> bool:
        return self._best_score[0] == 0

    def overrun_s(self, plan: Timing) -> float:
        """Test a plan, and return how much later than the deadline it is safe. At 0 or less it is safe."""
        instance, deadline_s = self.sample.instance, self.sample.deadline_s
        safe_end_s, costs = self.sample.safe_end_s(plan), plan_costs(instance, plan)
        overrun_s = (
            safe_end_s - deadline_s if is_later(safe_end_s, deadline_s) else min(safe_end_s - deadline_s, 0)
        )
        # Ten digits are kept, so that the order of a sum does not decide between equal costs.
        score = max(overrun_s, 0.0), float(f"{costs.footprint(instance)[0]:.9e}"), costs.makespan_s[0]
        if self.best is None or score < self._best_score:
            self.best, self._best_score = plan, score
        return overrun_s

    def try_waiting_less(self, plan: Timing, budget: Budget) -> None:
        """Test the versions of an unsafe plan in which its tasks start earlier."""
        replay = Replay(self.sample.instance, self.sample.progress, plan)
        without_waiting = replay.advanced(0.0)
        if np.allclose(without_waiting.start_s, plan.start_s, 1e-9) or self.overrun_s(without_waiting) > 0:
            return
        latest_starts_s, low, high = self.sample.latest_starts_s(replay), 0.0, 1.0
        for _ in range(_BISECTIONS):
            if budget.seconds_left <= 0 or stop_requested():
                return
            middle = (low + high) / 2  # It stands for any k from 0 to infinity.
            advanced = replay.advanced(latest_starts_s(_TYPICAL_DEVIATIONS * middle / (1 - middle)))
            low, high = (middle, high) if self.overrun_s(advanced) > 0 else (low, middle)


def restarted(request: Request, time_limit_s: float | None, iterations: int | None) -> Request:
    """Return a request for one more run of a method, with its own limits and the first random numbers."""
    began_s = clock()
    return replace(
        request,
        rng=np.random.default_rng(request.seed),
        time_limit_s=time_limit_s,
        iterations=iterations,
        elapsed_s=lambda: clock() - began_s,
    )


def _request_for_round(request: Request, budget: Budget, weights: tuple[float, ...], number: int) -> Request:
    """Return the request with one round's part of the time and of the iterations."""
    seconds = max(budget.seconds_left, 0.0) * _SOLVING_SHARE * weights[number] / sum(weights[number:])
    iterations = request.iterations and math.ceil(request.iterations * weights[number] / sum(weights))
    return restarted(request, None if seconds == math.inf else seconds, iterations)


def safe_plan(
    plan_for: Callable[[float, Request], Timing], sample: Sample, request: Request, effort: Effort = THOROUGH
) -> Timing:
    """Search for the safe plan of least footprint.

    Args:
        plan_for: Runs the method for a target, within the limits of a request. A target that has passed asks
            for the fastest plan.
        sample: The runtimes, and the real deadline.
        request: The time or the iterations that all rounds share.
        effort: Sets the rounds.

    Returns:
        The best safe plan or, if none was found, the one that would be safe for the earliest deadline.
    """
    budget, trials, weights = request.budget(), _Trials(sample), effort.round_weights
    fastest_s = low_s = sample.progress.now_s
    target_s = high_s = sample.deadline_s
    previous, shortest_round_s, has_tried_fastest = None, math.inf, False
    for number in range(len(weights)):
        began_s, is_fastest = clock(), target_s <= fastest_s
        has_tried_fastest |= is_fastest
        try:
            plan = plan_for(target_s, _request_for_round(request, budget, weights, number))
        except Interrupted:
            if trials.best is None:
                raise
            break
        is_repeated = previous is not None and all(map(np.array_equal, plan, previous))
        previous, makespan_s, overrun_s = plan, plan.end_s.max(), trials.overrun_s(plan)
        if overrun_s > 0 and not is_repeated:
            trials.try_waiting_less(plan, budget)

        shortest_round_s = min(shortest_round_s, clock() - began_s)
        is_last = budget.seconds_left <= shortest_round_s or is_repeated
        is_hopeless = is_fastest and is_later(makespan_s, sample.deadline_s)
        may_stop = trials.has_safe_plan or has_tried_fastest
        if stop_requested() or is_hopeless or (is_last and may_stop):
            break

        # A target that the method misses is too early, like one whose plan is safer than it need be.
        is_missed = is_later(makespan_s, target_s)
        if overrun_s <= 0 or is_missed:
            low_s = max(low_s, makespan_s if is_fastest else target_s)
        else:
            high_s = target_s
        # Moving the whole plan by the overrun would make it just safe.
        target_s = makespan_s - overrun_s - _AIM_INSIDE * abs(overrun_s)
        if not may_stop and (is_missed or is_last or number == len(weights) - 2):
            target_s = fastest_s
        elif not low_s < target_s < high_s:
            target_s = (low_s + high_s) / 2
    assert trials.best is not None
    return trials.best
