"""The workflow problem as the rest of the library sees it: one `Problem` that joins the parts of this folder.

`core.problem.Problem` documents each attribute and method. The solvers work on a `Timing`, which holds each
task's VM, start and end in arrays. Users see a `Schedule`, which holds the same under the instance's names.
"""

import math
from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from graphsched.core.env import Env
from graphsched.core.errors import InputError
from graphsched.core.features import Tier
from graphsched.core.method import Answer, Method, Request
from graphsched.core.problem import Problem, Replays, Report
from graphsched.core.schema import Graph
from graphsched.core.settings import Settings
from graphsched.core.stopping.budget import Budget
from graphsched.problems.workflow.check import ObjectiveScales, check
from graphsched.problems.workflow.execution.planning import run_method, with_on_time_share
from graphsched.problems.workflow.execution.reading import read_with_progress
from graphsched.problems.workflow.execution.remainder import Remainder
from graphsched.problems.workflow.execution.simulation import SimulationSettings, simulate
from graphsched.problems.workflow.formats.native import write_native
from graphsched.problems.workflow.formats.solutions import read_schedule, write_schedule
from graphsched.problems.workflow.generate import GeneratorSettings, generate
from graphsched.problems.workflow.guide import GuidedRawVectorEnv, GuidedVectorEnv
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.labels import with_labels
from graphsched.problems.workflow.mdp.conversion import to_schedule, to_timing
from graphsched.problems.workflow.mdp.env import EnvSettings
from graphsched.problems.workflow.mdp.graph import SCHEMA, build_graph
from graphsched.problems.workflow.mdp.heft import heft_makespan_s, heft_of
from graphsched.problems.workflow.mdp.raw import graph as raw_graph
from graphsched.problems.workflow.mdp.state import Timing
from graphsched.problems.workflow.options import Options
from graphsched.problems.workflow.plot import plot
from graphsched.problems.workflow.solution import Schedule
from graphsched.problems.workflow.solvers.baselines import BASELINES
from graphsched.problems.workflow.solvers.bound import lower_bound
from graphsched.problems.workflow.solvers.green_heft import green_heft
from graphsched.problems.workflow.solvers.search import search
from graphsched.problems.workflow.summary import summary

_PARETO_WEIGHTS = (0.0, 0.1, 0.2, 0.3, 0.4, 0.5, 0.6, 0.7, 0.75, 0.8, 0.85, 0.9, 0.95, 1.0)
"""The weights of carbon at which the Pareto front is sampled."""


def _objective_scales(instance: Instance) -> ObjectiveScales:
    """Return the two numbers that the checker takes from HEFT."""
    heft = heft_of(instance)
    return ObjectiveScales(heft.makespan_s, heft.footprint)


def _returning_schedule(
    baseline: Callable[[Instance, np.random.Generator], Timing],
) -> Callable[[Instance, np.random.Generator], Schedule]:
    """Wrap a baseline so that it returns a `Schedule`."""
    return lambda instance, rng: to_schedule(instance, baseline(instance, rng))


def _not_yet_running(instances: Sequence[Instance]) -> Sequence[Instance]:
    """Return the instances of an environment, or refuse one with progress, which an episode would ignore."""
    if any(instance.progress for instance in instances):
        raise InputError(
            "an environment plays a workflow from its beginning; --progress and --now are for solve"
        )
    return instances


def _run_green_heft(request: Request) -> Answer:
    """Run the one baseline that can take long, until it ends, a signal comes or the user's time is up."""
    budget = Budget(math.inf if request.time_limit_s is None else request.time_limit_s)
    return Answer(to_schedule(request.instance, green_heft(request.instance, budget)))


class WorkflowProblem(Problem[Instance, Schedule]):
    """Place the tasks of DAGs on VMs, to minimise a weighted sum of makespan and carbon."""

    name = "workflow"
    schema = SCHEMA
    options = Options
    generator_settings = GeneratorSettings
    env_settings: ClassVar[type[Settings]] = EnvSettings
    simulation_settings = SimulationSettings
    recipe: ClassVar[Mapping[str, Any]] = {
        # With few VMs for many tasks, a small instance has the long queues of a large one.
        "sizes": ["30-100x4-16", "30-70x6-12", "100x3-7", "20-100x2-32"],
        "generator": {"vary_goal": True, "deadline_share": 0.25},
        # A placement's effect on the makespan shows only at the end, so a lambda below 1 would discount it.
        "ppo": {"reward_scale": 10.0, "gae_lambda": 1.0, "epochs": 2, "learning_rate": 0.005},
    }
    baselines = MappingProxyType(
        {name: _returning_schedule(baseline) for name, baseline in BASELINES.items()}
    )
    best_baseline = "green-heft"
    has_search = True
    solution_name = "schedule"

    def read(self, source: Any, options: Options) -> Instance:
        return read_with_progress(source, options)

    def write(self, instance: Instance, stem: Path) -> Path:
        path = stem.with_suffix(".json")
        write_native(instance, path)
        return path

    def inspect(self, instance: Instance) -> dict[str, Any]:
        return summary(instance)

    def generate(
        self, a: int, b: int | None, rng: np.random.Generator, settings: GeneratorSettings
    ) -> Instance:
        return generate(tasks=a, vms=b, rng=rng, settings=settings, heft_makespan_s=heft_makespan_s)

    def graph(self, instance: Instance) -> Graph:
        return build_graph(instance)

    def env(
        self, instances: Sequence[Instance], repeats: int, rng: np.random.Generator, settings: EnvSettings
    ) -> Env:
        return GuidedVectorEnv(_not_yet_running(instances), repeats, settings)

    def with_features(self, tier: Tier) -> "WorkflowProblem":
        # A user's subclass may have a schema of its own, so it stands for itself.
        return _TIERS[tier] if self in _TIERS.values() else self

    def check(self, instance: Instance, solution: Schedule) -> Report:
        return with_on_time_share(instance, solution, check(instance, solution, _objective_scales))

    def read_solution(self, path: Path) -> Schedule:
        return read_schedule(path)

    def for_output(self, instance: Instance, solution: Schedule) -> Schedule:
        return with_labels(instance, solution)

    def write_solution(self, solution: Schedule, path: Path) -> None:
        write_schedule(solution, path)

    def plot(self, instance: Instance, solution: Schedule, figure: Any) -> None:
        plot(instance, solution, figure)

    def own_methods(self) -> list[Method]:
        # A user's subclass may have put another function under that name.
        is_ours = self.baselines.get("green-heft") is WorkflowProblem.baselines["green-heft"]
        return [
            replace(method, run=_run_green_heft) if is_ours and method.name == "green-heft" else method
            for method in super().own_methods()
        ]

    def run_method(self, method: Method, request: Request) -> Answer:
        return run_method(method, request)

    def simulate(
        self,
        method: Method,
        request: Request,
        plan: Schedule | None,
        plan_path: Path | None,
        settings: SimulationSettings,
    ) -> Replays:
        return simulate(method, request, plan, plan_path, settings)

    def bound(self, instance: Instance) -> float | None:
        if instance.progress:
            return Remainder(instance, instance.progress).lower_bound()
        return lower_bound(instance)

    def search(
        self, instance: Instance, start: Schedule, seconds: float, rng: np.random.Generator
    ) -> Schedule:
        return WorkflowProblem.search_within(self, instance, start, Budget(seconds), rng)

    def search_within(
        self, instance: Instance, start: Schedule, budget: Budget, rng: np.random.Generator
    ) -> Schedule:
        return to_schedule(instance, search(instance, to_timing(instance, start), budget, rng))

    def tradeoffs(self, instance: Instance) -> tuple[tuple[str, str], dict[float, Instance]]:
        if instance.goal.deadline is not None:
            raise InputError(
                "under a deadline only carbon counts, so there is no Pareto front; leave one out"
            )
        axes = "makespan_s", "carbon_g" if instance.goal.objective == "carbon" else "energy_j"
        return axes, {
            weight: replace(instance, goal=instance.goal.model_copy(update={"carbon_weight": weight}))
            for weight in _PARETO_WEIGHTS
        }


class RawWorkflowProblem(WorkflowProblem):
    """Workflow scheduling with raw features. The policy chooses any ready task, and then any VM that fits."""

    schema = raw_graph.SCHEMA
    env_settings = Settings
    recipe: ClassVar[Mapping[str, Any]] = {
        "sizes": ["20-100", "30-70x6-12", "60-100x3-16"],
        "generator": {"vary_goal": True},
        "network": {
            "encoder": "scan",
            "aggregation": "mean-max-degree",
            "pooled_exchange": True,
            "head_width": 32,
            "message_width": 8,
        },
        "ppo": {
            "critic": False,
            "instances": 16,
            "subsample_above": 0.8,
            "minibatches": 2,
            "decay": "linear",
            "entropy": 0.02,
        },
        "validation": {"instances": 64, "every": 100, "keep": "last"},
    }

    def graph(self, instance: Instance) -> Graph:
        return raw_graph.build_graph(instance)

    def env(
        self, instances: Sequence[Instance], repeats: int, rng: np.random.Generator, settings: Any
    ) -> Env:
        return GuidedRawVectorEnv(_not_yet_running(instances), repeats)


PROBLEM = WorkflowProblem()
_TIERS = {"expert": PROBLEM, "raw": RawWorkflowProblem()}
