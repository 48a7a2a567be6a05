"""The job shop's `Problem`, which connects its files, generator, environment and solvers to the library."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from graphsched.core import Budget, Env, Graph, InputError, Problem, Report, Tier, example
from graphsched.problems.jobshop.check import check
from graphsched.problems.jobshop.formats.instances import read_shop, write_shop
from graphsched.problems.jobshop.formats.solutions import read_schedule, write_schedule
from graphsched.problems.jobshop.generate import GeneratorSettings, generate
from graphsched.problems.jobshop.instance import Shop
from graphsched.problems.jobshop.mdp.env import VectorEnv
from graphsched.problems.jobshop.mdp.graph import SCHEMA, build_graph
from graphsched.problems.jobshop.mdp.raw import env as raw_env
from graphsched.problems.jobshop.mdp.raw import graph as raw_graph
from graphsched.problems.jobshop.options import MethodSettings, Options
from graphsched.problems.jobshop.plot import plot
from graphsched.problems.jobshop.solution import Schedule
from graphsched.problems.jobshop.solvers import cpsat
from graphsched.problems.jobshop.solvers.baselines import BASELINES
from graphsched.problems.jobshop.solvers.bound import lower_bound
from graphsched.problems.jobshop.solvers.search import search


class JobShopProblem(Problem[Shop, Schedule]):
    """Schedule jobs, each a chain of operations, on machines so that the last one ends as early as possible.

    `graphsched.core.Problem` documents the attributes and methods.
    """

    name = "jobshop"
    schema = SCHEMA
    options = Options
    method_settings = MethodSettings
    generator_settings = GeneratorSettings
    recipe: ClassVar[Mapping[str, Any]] = {
        "sizes": ["8-20x5-12"],
        "network": {"depth": 1, "width": 24},
        "ppo": {"gae_lambda": 0.95, "reward_scale": 5.0, "entropy": 0.03, "encoder_share": 0.1},
        "validation": {"instances": 128, "every": 50},
    }
    baselines = MappingProxyType(BASELINES)
    best_baseline = "mwkr"  # The dispatching rule "most work remaining".
    solvers = MappingProxyType({"cpsat": cpsat.solve})
    has_search = True
    default_method = "policy"

    def read(self, source: Any, options: Options) -> Shop:
        if source is None:
            source = example("jobshop", "workshop.txt")
        if not isinstance(source, Shop | str | os.PathLike):
            raise InputError(f"an instance is a path or a Shop, not {type(source).__name__}")
        return source if isinstance(source, Shop) else read_shop(Path(source), options)

    def write(self, instance: Shop, stem: Path) -> Path:
        path = stem.with_suffix(".txt")
        write_shop(instance, path)
        return path

    def inspect(self, instance: Shop) -> dict[str, Any]:
        return {
            "jobs": instance.jobs,
            "machines": instance.machines,
            "operations": instance.operations,
            "options": len(instance.time),  # The pairs of an operation and a machine that can run it.
            "shortest_time": int(instance.time.min()),
            "longest_time": int(instance.time.max()),
            "lower_bound": lower_bound(instance),
        }

    def generate(self, a: int, b: int | None, rng: np.random.Generator, settings: GeneratorSettings) -> Shop:
        return generate(jobs=a, machines=b, rng=rng, settings=settings)

    def graph(self, instance: Shop) -> Graph:
        return build_graph(instance)

    def env(self, instances: Sequence[Shop], repeats: int, rng: np.random.Generator, settings: Any) -> Env:
        return VectorEnv(instances, repeats)

    def with_features(self, tier: Tier) -> "JobShopProblem":
        # A user's subclass may have a schema of its own, so it stands for itself.
        return _TIERS[tier] if self in _TIERS.values() else self

    def check(self, instance: Shop, solution: Schedule) -> Report:
        return check(instance, solution)

    def bound(self, instance: Shop) -> float:
        return lower_bound(instance)

    def read_solution(self, path: Path) -> Schedule:
        return read_schedule(path)

    def write_solution(self, solution: Schedule, path: Path) -> None:
        write_schedule(solution, path)

    def plot(self, instance: Shop, solution: Schedule, figure: Any) -> None:
        plot(instance, solution, figure)

    def search_start(
        self, instance: Shop, settings: MethodSettings, rng: np.random.Generator
    ) -> Schedule | None:
        # A user's subclass may have other settings, without `start`. None asks for the policy's schedule.
        start = getattr(settings, "start", "policy")
        return BASELINES[start](instance, rng) if start in BASELINES else None

    def search(self, instance: Shop, start: Schedule, seconds: float, rng: np.random.Generator) -> Schedule:
        # Not through `self.search_within`, which in a user's subclass may lead back to this method.
        return _checked_search(instance, start, Budget(seconds), rng)

    def search_within(
        self, instance: Shop, start: Schedule, budget: Budget, rng: np.random.Generator
    ) -> Schedule:
        return _checked_search(instance, start, budget, rng)


def _checked_search(shop: Shop, start: Schedule, budget: Budget, rng: np.random.Generator) -> Schedule:
    """Search from `start`, unless it breaks a rule: the compiled search relies on a feasible start."""
    if violations := check(shop, start).violations:
        raise InputError(f"search needs a feasible schedule to start from, but {violations[0]}")
    return search(shop, start, budget, rng)


class RawJobShopProblem(JobShopProblem):
    """The job shop with raw features. The encoder runs on the remaining operations at every decision."""

    schema = raw_graph.SCHEMA
    recipe: ClassVar[Mapping[str, Any]] = {
        "sizes": ["6-10x4-8"],
        "generator": {"flexible": 0.3},
        "network": {
            "encoder": "scan",
            "scans": 2,
            "distance_attention": True,
            "aggregation": "mean-max-degree",
            "refresh": "always",
            "head_width": 64,
            "message_width": 32,
        },
        "ppo": {
            "critic": False,
            "instances": 16,
            "minibatches": 8,
            "minibatch_by": "decision",
            "subsample_above": 0.8,
            "entropy": 0.04,
            "decay": "linear",
        },
        "validation": {"instances": 64, "every": 100, "keep": "last"},
    }

    def graph(self, instance: Shop) -> Graph:
        return raw_graph.build_graph(instance)

    def env(self, instances: Sequence[Shop], repeats: int, rng: np.random.Generator, settings: Any) -> Env:
        return raw_env.VectorEnv(instances, repeats)


PROBLEM = JobShopProblem()
_TIERS = {"expert": PROBLEM, "raw": RawJobShopProblem()}
