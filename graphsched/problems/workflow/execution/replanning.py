"""Run a workflow while a method plans the unstarted tasks again: a rolling horizon.

Between two plans the tasks keep the VMs and the order of the latest one. Only under a deadline do they wait
for a new plan's starts, since no other goal lets a plan wait on purpose.

The method is told only a `Progress`: the starts so far, and the ends of the tasks that have ended. It expects
a running task to take the mean of its runtime, given that it has not ended yet.

A `Timing` has each task's `vm`, `start_s` and `end_s`. A factor is a task's real runtime over its estimate,
and sigma is the standard deviation of its logarithm.
"""

from collections.abc import Callable

import numpy as np

from graphsched.core.method import Method, Request
from graphsched.core.stopping.clock import clock
from graphsched.problems.workflow.execution.noise import log_deviations, mean_factor_above
from graphsched.problems.workflow.execution.planning import plan_rest
from graphsched.problems.workflow.execution.remainder import Remainder
from graphsched.problems.workflow.execution.replay import Replay, estimates_s, least_factors
from graphsched.problems.workflow.execution.safety import QUICK, restarted
from graphsched.problems.workflow.formats.progress import is_later
from graphsched.problems.workflow.instance import Instance, Progress
from graphsched.problems.workflow.mdp.state import Timing

_SEARCH_MOVES = 5000
"""What `search` gets for each new plan unless the user sets a limit, since its default would take hours."""


class Replanner:
    """Plans the unstarted tasks of the request's instance with a method. It never sees the real runtimes.

    Attributes:
        plans: How many it has made.
        seconds: The wall time that they took.
    """

    def __init__(self, method: Method, request: Request) -> None:
        self._method, self._request = method, request
        is_unlimited = request.time_limit_s is None and request.iterations is None
        self._iterations = _SEARCH_MOVES if is_unlimited and method.name == "search" else request.iterations
        self.plans, self.seconds = 0, 0.0

    def __call__(self, progress: Progress, last_plan: Timing) -> Timing:
        """Return a new plan. If that misses the deadline, the last one is hurried, if that ends sooner."""
        began_s, instance = clock(), self._request.instance
        factors = mean_factor_above(_believed_sigma(instance, progress), least_factors(instance, progress))
        request = restarted(self._request, self._request.time_limit_s, self._iterations)
        remainder = Remainder(instance, progress, factors)
        plan = plan_rest(self._method, request, remainder, QUICK)
        if instance.goal.deadline is not None and is_later(plan.end_s.max(), instance.goal.deadline):
            updated = (
                np.where(progress.vm >= 0, *pair) for pair in zip(remainder.started, last_plan, strict=True)
            )
            kept = Replay(instance, progress, Timing(*updated)).advanced(progress.now_s)
            plan = min(plan, kept, key=lambda timing: timing.end_s.max())
        self.plans, self.seconds = self.plans + 1, self.seconds + clock() - began_s
        return plan


def _believed_sigma(instance: Instance, progress: Progress) -> np.ndarray:
    """Return each task's stated sigma or, if none is stated, what the finished tasks show."""
    sigma = log_deviations(instance)
    estimate_s, runtime_s = estimates_s(instance, progress.vm), progress.end_s - progress.start_s
    is_measured = (estimate_s > 0) & (runtime_s > 0)
    if sigma.any() or not is_measured.any():
        return sigma
    return sigma + np.sqrt(np.mean(np.log(runtime_s[is_measured] / estimate_s[is_measured]) ** 2))


def replanned_run(
    first: Replay, factors: np.ndarray, replan: Callable[[Progress, Timing], Timing], every: int
) -> Timing:
    """Run a workflow to its end, and return what happened.

    Args:
        first: The first plan, on the instance with the real runtimes.
        factors: [tasks]: the noise on those runtimes.
        replan: Given the progress and the last plan, returns a new one for the whole workflow.
        every: It is called each time that this many more tasks have ended, unless all has gone as planned.
    """
    plan, progress, goal, waits = first.plan, first.progress, first.instance.goal, True
    while True:
        # This is what would happen without another plan. Up to any time, it does not depend on what is later.
        (start_s,), (end_s,) = Replay(first.instance, progress, plan).times_s(factors[None], waits)
        is_open = np.isnan(progress.end_s)
        end_s = np.where(is_open, end_s, progress.end_s)
        now_s = np.sort(end_s[is_open])[:every].max(initial=progress.now_s)
        has_ended = ~is_open | (end_s <= now_s)
        has_started = (progress.vm >= 0) | (start_s < now_s) | has_ended
        if has_started.all():
            return Timing(plan.vm, start_s, end_s)
        progress = Progress(
            now_s=float(now_s),
            vm=np.where(has_started, plan.vm, -1),
            start_s=np.where(has_started, start_s, np.nan),
            end_s=np.where(has_ended, end_s, np.nan),
        )
        if not _is_as_planned(progress, plan):
            plan, waits = replan(progress, plan), goal.deadline is not None


def _is_as_planned(progress: Progress, plan: Timing) -> bool:
    """Say whether every start and end so far came at its planned time, and no other is overdue."""
    known_s, planned_s = np.array([progress.start_s, progress.end_s]), np.array([plan.start_s, plan.end_s])
    expected_s = np.where(np.isnan(known_s), np.maximum(planned_s, progress.now_s), known_s)
    return np.allclose(expected_s, planned_s, rtol=1e-8, atol=1e-5)
