r"""True exploitability: \sum_i (best-response payoff_i - payoff_i) / \sum_i |payoff_i at mid prices|."""

import contextlib
import functools
import math
import time
from collections.abc import Callable, Iterator
from concurrent.futures import ThreadPoolExecutor
from dataclasses import dataclass, replace
from typing import TypeVar

import numpy as np

from graphsched.games import responses
from graphsched.games.meter import ExhaustedError, Meter
from graphsched.games.responses import Point

T = TypeVar("T")

CHECKING_S = 60.0
"""The time for all checks together, unless they have a budget of evaluations."""
_NOISE_SAMPLES, _MOST_REPEATS, _QUICK_REPEATS = 12, 24, 3
_FURTHER_IN_ALL = 12_000


@dataclass(frozen=True)
class Measurement:
    actions: np.ndarray
    payoffs: np.ndarray | None = None
    regrets: np.ndarray | None = None
    exploitability: float | None = None
    standard_error: float | None = None
    """Given if payoffs are noisy."""
    obstacle: str | None = None
    """Why there is no exploitability."""

    def within(self, tolerance: float) -> bool:
        """Noise gets no benefit of the doubt."""
        margin = 3 * (self.standard_error or 0)
        return self.exploitability is not None and self.exploitability + margin <= tolerance


class _UnverifiableError(Exception):
    pass


def _valid(payoffs: np.ndarray, where: str) -> np.ndarray:
    if not len(valid := payoffs[~np.isnan(payoffs).any(axis=1)]):
        raise _UnverifiableError(f"the evaluation at {where} failed")
    return valid


class Referee:
    """Spends one budget on all the checks of a run, each as thoroughly as its share allows."""

    def __init__(self, meter: Meter) -> None:
        self.meter, self.game = meter, meter.game
        self.scale: float | None = None
        """The denominator, once it is measured."""
        self._seconds = CHECKING_S if self.game.settings.verify_evaluations is None else math.inf
        self._deviation: np.ndarray | None = None
        self._least = len(self.game.agents) * responses.least_cost(self.game.periods)

    @contextlib.contextmanager
    def _on_the_clock(self) -> Iterator[None]:
        self.meter.deadline = time.perf_counter() + self._seconds
        try:
            yield
        finally:
            self._seconds = self.meter.deadline - time.perf_counter()

    def can_afford(self, checks: float) -> bool:
        """Whether that many quick checks fit in what is left."""
        agents, periods = self.game.shape
        noisy = self._deviation is not None
        each = 2 * _QUICK_REPEATS * responses.noisy_cost(periods) if noisy else responses.full_cost(periods)
        with self._on_the_clock():
            return self.meter.affordable() >= checks * agents * each

    def measure(self, actions: np.ndarray, share: float = 1.0, quick: bool = False) -> Measurement:
        """With at most `share` of what is left. A `quick` figure can refute an equilibrium, not prove one."""
        found = Measurement(actions)
        with self._on_the_clock():
            try:
                base = _valid(self.meter(actions[None]), "these prices")
                found = replace(found, payoffs=base[0])
                if self.scale is None:
                    self._calibrate(actions, base[0])
                failed, before = self.meter.pool.failed, self.meter.affordable()
                measure = self._exactly if self._deviation is None else self._under_noise
                found = measure(actions, base[0], int(share * before), quick)
                if self.meter.pool.failed - failed > self._least / 2:
                    raise _UnverifiableError("too many of the check's evaluations failed")
            except ExhaustedError:
                least = self._least + self.game.settings.workers + 4
                cause = f"a check takes at least {least:,} evaluations, and many more if payoffs are noisy"
                return replace(found, obstacle=f"{cause}; raise --verify-evaluations")
            except _UnverifiableError as error:
                return Measurement(actions, found.payoffs, obstacle=str(error))
        return found

    def respond(self, actions: np.ndarray, agent: int) -> np.ndarray:
        """A quick best response. Raises ExhaustedError."""
        payoff, periods = functools.partial(self.meter.deviations, actions, agent), actions.shape[1]
        with self._on_the_clock():
            if self._deviation is not None:
                return responses.noisy_response(
                    payoff, actions[agent], self._deviation[agent], _QUICK_REPEATS
                )
            start = Point(actions[agent], payoff(actions[agent][None])[0])
            best = responses.best_response(payoff, start, responses.full_cost(periods))
            # Where responses cycle, two peaks are of like height, and a sweep may pick the lower.
            return (best if self.game.smooth else responses.search_further(payoff, best, 200)).actions

    def _repeated(self, actions: np.ndarray, count: int, where: str) -> np.ndarray:
        return _valid(self.meter(np.repeat(actions[None], count, axis=0)), where)

    def _require(self, evaluations: int) -> None:
        if self.meter.affordable() < evaluations:
            raise ExhaustedError

    def _calibrate(self, actions: np.ndarray, payoffs: np.ndarray) -> None:
        """Find out what a warm worker takes, whether payoffs are noisy, and their scale."""
        again, least = self.game.settings.workers + 1, self._least + 1
        self._require(again + least * self.meter.pool.warm)
        same = np.allclose(self._repeated(actions, again, "these prices"), payoffs, rtol=1e-9, atol=0)
        self._require(least)
        if not same:
            self._require(2 * len(actions) * responses.noisy_cost(actions.shape[1]))
            self._deviation = self._repeated(actions, _NOISE_SAMPLES, "these prices").std(axis=0)
        mid = self._repeated(np.full(actions.shape, 0.5), 1 if same else _NOISE_SAMPLES, "mid prices")
        if not mid.any():
            raise _UnverifiableError("every payoff at mid prices is 0, so exploitability has no scale")
        self.scale = float(np.abs(mid.mean(axis=0)).sum())

    def _for_each_agent(self, search: Callable[[int], T]) -> list[T]:
        agents = range(len(self.game.agents))
        if self.meter.pool.workers == 1:
            return [search(agent) for agent in agents]
        threads = ThreadPoolExecutor(self.meter.pool.workers)
        try:
            return [each.result() for each in [threads.submit(search, agent) for agent in agents]]
        except ExhaustedError:
            threads.shutdown(cancel_futures=True)
            raise
        finally:
            threads.shutdown(wait=False, cancel_futures=True)

    def _measurement(self, actions: np.ndarray, payoffs: np.ndarray, gains: np.ndarray) -> Measurement:
        regrets = np.maximum(gains, 0)
        return Measurement(actions, payoffs, regrets, float(regrets.sum() / (self.scale or math.nan)))

    def _exactly(self, actions: np.ndarray, payoffs: np.ndarray, allowed: int, quick: bool) -> Measurement:
        agents, periods = actions.shape
        least, full = responses.least_cost(periods), responses.full_cost(periods)
        if allowed < agents * least:
            raise ExhaustedError
        each = min(max(least, int(0.8 * allowed / agents)), full)
        own = [functools.partial(self.meter.deviations, actions, agent) for agent in range(agents)]
        best = self._for_each_agent(
            lambda i: responses.best_response(own[i], Point(actions[i], payoffs[i]), each)
        )
        further = min(allowed // agents - each, _FURTHER_IN_ALL // agents, 800 * periods)
        if not (quick or self.game.smooth) and further >= least:
            best = self._for_each_agent(lambda i: responses.search_further(own[i], best[i], further))
        return self._measurement(actions, payoffs, np.array([each.payoff for each in best]) - payoffs)

    def _under_noise(self, actions: np.ndarray, _: np.ndarray, allowed: int, quick: bool) -> Measurement:
        """The luckiest of many noisy payoffs overstates a gain, so each is measured again afresh."""
        agents, cost = len(actions), responses.noisy_cost(actions.shape[1])
        repeats = min(int(0.8 * allowed / (agents * cost + (agents + 1) * 40)), _MOST_REPEATS)
        repeats = min(repeats, _QUICK_REPEATS) if quick else repeats
        if repeats < 1 or (deviation := self._deviation) is None:
            raise ExhaustedError

        def fresh_payoffs(agent: int) -> np.ndarray:
            payoff, moved = functools.partial(self.meter.deviations, actions, agent), actions.copy()
            moved[agent] = responses.noisy_response(payoff, actions[agent], deviation[agent], repeats)
            return self._repeated(moved, 40 * repeats, "a best response")[:, agent]

        moved, base = (
            self._for_each_agent(fresh_payoffs),
            self._repeated(actions, 40 * repeats, "these prices"),
        )
        gains = np.array([each.mean() for each in moved]) - base.mean(axis=0)
        variance = sum(each.var() / len(each) for each in moved) + base.sum(axis=1).var() / len(base)
        error = math.sqrt(variance) / (self.scale or math.nan)
        return replace(self._measurement(actions, base.mean(axis=0), gains), standard_error=error)
