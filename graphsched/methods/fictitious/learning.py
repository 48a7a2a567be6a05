"""Fictitious play with a stopping rule that can be trusted.

The learner's critics estimate exploitability at no cost, but they are often too hopeful. So a low estimate
only triggers a check, which searches for best responses on the real evaluator, and the run stops when a check
succeeds. What a check finds is never shown to the learner.

Actions are scaled to [0, 1]. NashConv is the sum of what the agents could gain by deviating, and
exploitability is that over the payoff scale. A review is the critics' estimate of those `gains`, made every
few evaluations, and is `low` if their mean is below a threshold. A check succeeds if the exploitability is
within the game's tolerance. It gives None if it could measure nothing. A quick check searches less, so it can
refute an equilibrium but not confirm one, unless the game is `smooth`: known to have no kinks. An `ordered`
run takes results in the order of submission, so that it can be reproduced. The warm-up is the first
evaluations, which only set the scale of the critics' targets.
"""

from collections import deque
from typing import NamedTuple

import numpy as np

from graphsched.core.stopping.signals import stop_requested
from graphsched.games.cycles import Diagnosis, diagnose
from graphsched.games.exploitability import ExploitabilityEstimate, ExploitabilityEstimator
from graphsched.games.game import ConvergenceTrace
from graphsched.games.session import GameSession
from graphsched.games.settings import GameMethodSettings
from graphsched.methods.fictitious.assembly import build_trainer
from graphsched.methods.fictitious.trainer import GameTrainer, ReviewPoint
from graphsched.nn.runner import torch_threads
from graphsched.rl.guards import DivergenceError
from graphsched.rl.one_shot_ddpg import OneShotDDPG

_CHECK_SPACING = 1.3
"""After a failed check, the next one waits until the evaluations have grown by this factor."""
_RESERVED_CHECKS = 4
"""A check is made during the run only if this many quick ones still fit, which leaves room for the last."""
# The shares of the remaining budget that a quick check and a full check may use during the run.
_QUICK_CHECK_SHARE = 0.25
_FULL_CHECK_SHARE = 0.4
_NOISY_TOLERANCE_FACTOR = 0.7
"""Under noise, stopping early takes a tighter tolerance: a search then finds a little less than there is to
gain, and one of a run's several checks may succeed by chance."""


class LearningResult(NamedTuple):
    """What a run of fictitious play found."""

    estimate: ExploitabilityEstimate
    """The check of the answer, which also holds its joint action."""
    trace: ConvergenceTrace
    """Exploitability over the run."""
    critic_exploitability: float | None
    """The critics' last estimate, or None if they made none."""
    diagnosis: Diagnosis | None
    """Why the learner ended above the tolerance, or None if it did not."""
    divergence: str | None = None
    """A message that says how the learner diverged, or None if it did not."""


def learn_equilibrium(
    learner: OneShotDDPG, session: GameSession, settings: GameMethodSettings, seed: int
) -> LearningResult:
    """Train the learner until a check succeeds or the budget is spent, and diagnose a failure to converge."""
    game, estimator = session.game, session.estimator
    # The trainer's `checker` makes the reviews, whereas the session's `estimator` makes the checks.
    trainer = build_trainer(learner, session, settings, seed)
    training = _CheckedTraining(trainer, learner, estimator, settings)
    try:
        with torch_threads(1):
            estimate = training.run()
    except DivergenceError as error:
        trainer.finish()
        divergence = (
            f"after {trainer.evaluations:,} evaluations, {error}; these {game.action_noun} are from "
            "before that. Look for extreme payoffs in the history, or try --method spsa"
        )
        estimate = training.best_with(trainer.last_finite_actions)
        return LearningResult(estimate, training.trace(), None, None, divergence)
    diagnosis = None
    is_above_tolerance = (estimate.exploitability or 0) > game.settings.tolerance
    if is_above_tolerance and stop_requested():
        diagnosis = Diagnosis(f"a signal stopped the run after {trainer.evaluations:,} evaluations", [])
    elif is_above_tolerance:
        # Let the agents respond to each other in turn. If that cycles, a point of the cycle may be better.
        diagnosis = diagnose(estimator, estimate)
        estimate = _better_after_full_check(estimator, estimate, _least_exploitable(diagnosis.cycle))
    trace = training.trace()
    critic_exploitability = trace.critic[-1][1] if trace.critic else None
    return LearningResult(estimate, trace, critic_exploitability, diagnosis)


class _CheckedTraining:
    """Runs a trainer, decides when to check its actions, and keeps what the critics and the checks found."""

    def __init__(
        self,
        trainer: GameTrainer,
        learner: OneShotDDPG,
        estimator: ExploitabilityEstimator,
        settings: GameMethodSettings,
    ) -> None:
        self._trainer = trainer
        self._learner = learner
        self._estimator = estimator
        self._settings = settings
        self._tolerance = estimator.game.settings.tolerance
        self._critic_nashconvs: list[tuple[int, float]] = []
        """The evaluations so far and the critics' NashConv, in the payoffs' own unit, at each review."""
        self._checks: list[tuple[int, ExploitabilityEstimate]] = []
        """The evaluations so far and the result, at each check."""

    def run(self) -> ExploitabilityEstimate:
        """Train, and return the check of the last actions, or of less exploitable earlier ones."""
        # `play` learns, and pauses at each review with the `evaluations` so far and the pure `actions`.
        # `finish` waits for the evaluations that are still running.
        for point in self._trainer.play():
            self._log_critic_gains(point.evaluations, point.review.gains)
            if not point.review.low:
                continue
            if self._settings.preset == "reference":
                # The reference formulation stops on the critics' word. Its answer is still checked.
                break
            if self._may_check(point) and (estimate := self._check_early(point)):
                self._trainer.finish()
                return estimate
        self._trainer.finish()
        return self._check_at_end()

    def best_with(self, actions: np.ndarray) -> ExploitabilityEstimate:
        """Check the run's last actions. If they fail, fall back on the best that an earlier check saw."""
        evaluations = self._trainer.evaluations
        best_earlier = _least_exploitable([estimate for _, estimate in self._checks])
        is_recent = any(
            estimate.exploitability is not None and evaluations < _CHECK_SPACING * checked_at
            for checked_at, estimate in self._checks
        )
        last = self._estimator.measure(actions)
        self._checks.append((evaluations, last))
        if last.exploitability is None and best_earlier and is_recent and stop_requested():
            # No more can be checked. What is known beats what is not, unless learning has long moved on.
            return best_earlier
        if last.is_within(self._tolerance):
            return last
        return _better_after_full_check(self._estimator, last, best_earlier)

    def trace(self) -> ConvergenceTrace:
        """Return the critics' estimates and the checks' results, both as exploitability."""
        # If no check has measured the scale, `level`, the size of the warm-up's payoffs, stands in for it.
        scale = self._estimator.payoff_scale or self._learner.level
        critic = [
            (evaluations, nashconv / scale) for evaluations, nashconv in self._critic_nashconvs if scale
        ]
        checked = [
            (evaluations, estimate.exploitability)
            for evaluations, estimate in self._checks
            if estimate.exploitability is not None
        ]
        return ConvergenceTrace(critic, checked)

    def _log_critic_gains(self, evaluations: int, gains: np.ndarray) -> None:
        # The critics predict standardised payoffs. `spread` [agents] is their unit, or None during warm-up.
        payoff_units = self._learner.spread
        if payoff_units is not None and np.isfinite(gains @ payoff_units):
            self._critic_nashconvs.append((evaluations, float(gains @ payoff_units)))

    def _may_check(self, point: ReviewPoint) -> bool:
        # Without `verify_evaluations`, the checks' budget is a time and not a count of evaluations. The
        # clock must not decide where an ordered run stops.
        if self._settings.ordered and self._estimator.game.settings.verify_evaluations is None:
            return False
        if self._checks and point.evaluations < _CHECK_SPACING * self._checks[-1][0]:
            return False
        return self._estimator.can_afford(_RESERVED_CHECKS)

    def _check_early(self, point: ReviewPoint) -> ExploitabilityEstimate | None:
        """Check the actions during the run, and return the result if it confirms an equilibrium."""
        estimate = self._estimator.measure(point.actions, share=_QUICK_CHECK_SHARE, quick=True)
        refuted = estimate.exploitability is None or estimate.exploitability > self._tolerance
        # On smooth payoffs a full check searches no further than a quick one.
        if not (refuted or self._estimator.game.smooth):
            estimate = self._estimator.measure(point.actions, share=_FULL_CHECK_SHARE)
        self._checks.append((point.evaluations, estimate))
        # `standard_error` is None unless the payoffs are noisy. `is_within` then asks for a margin too.
        tolerance = self._tolerance * _NOISY_TOLERANCE_FACTOR if estimate.standard_error else self._tolerance
        return estimate if estimate.is_within(tolerance) else None

    def _check_at_end(self) -> ExploitabilityEstimate:
        """Ask the critics about the last actions, and check them."""
        trainer = self._trainer
        most_submitted = trainer.evaluations + self._estimator.game.settings.workers
        if stop_requested() and len(trainer.history) > most_submitted:
            # A resumed run was still rebuilding its networks, so the history has later actions than they do.
            return self.best_with(deque(trainer.history, maxlen=1)[0].task.pure)
        if not self._critic_nashconvs or self._critic_nashconvs[-1][0] < trainer.evaluations:
            gains = trainer.checker.gains(self._learner, trainer.history.belief, trainer.actions)
            if not stop_requested():  # A signal cuts the ascent short.
                self._log_critic_gains(trainer.evaluations, gains)
        return self.best_with(trainer.actions)


def _least_exploitable(estimates: list[ExploitabilityEstimate]) -> ExploitabilityEstimate | None:
    """Return the first estimate with the lowest exploitability, or None if none has one."""
    measured = [estimate for estimate in estimates if estimate.exploitability is not None]
    return min(measured, key=lambda estimate: estimate.exploitability or 0.0, default=None)


def _better_after_full_check(
    estimator: ExploitabilityEstimator,
    incumbent: ExploitabilityEstimate,
    alternative: ExploitabilityEstimate | None,
) -> ExploitabilityEstimate:
    """Return the less exploitable of two joint actions.

    The alternative may have had only a quick check, so it replaces the incumbent only after a full one.
    """
    if alternative is None or _least_exploitable([incumbent, alternative]) is incumbent:
        return incumbent
    return _least_exploitable([incumbent, estimator.measure(alternative.actions)]) or incumbent
