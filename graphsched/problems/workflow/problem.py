"""The workflow problem, as the rest of the library sees it."""

from collections.abc import Callable, Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any, ClassVar

import numpy as np

from graphsched.core.errors import InputError
from graphsched.core.problem import Problem
from graphsched.problems.workflow.baselines import BASELINES
from graphsched.problems.workflow.board import Timing
from graphsched.problems.workflow.bound import lower_bound
from graphsched.problems.workflow.check import check
from graphsched.problems.workflow.env import EnvSettings, LockstepEnv
from graphsched.problems.workflow.generate import GeneratorSettings, generate
from graphsched.problems.workflow.graph import SCHEMA, build_graph
from graphsched.problems.workflow.instance import Instance
from graphsched.problems.workflow.schedule import Schedule
from graphsched.problems.workflow.timing import to_schedule, to_timing


def _named(
    baseline: Callable[[Instance, np.random.Generator], Timing],
) -> Callable[[Instance, np.random.Generator], Schedule]:
    return lambda instance, rng: to_schedule(instance, baseline(instance, rng))


class WorkflowProblem(Problem[Instance, Schedule]):
    name = "workflow"
    schema = SCHEMA
    generator_settings = GeneratorSettings
    env_settings = EnvSettings
    recipe: ClassVar[Mapping[str, Any]] = {
        "sizes": ["30-100x4-16"],
        "generator": {"vary_goal": True, "deadline_share": 0.2},
        "ppo": {"reward_scale": 10.0},
    }
    baselines = {name: _named(baseline) for name, baseline in BASELINES.items()}
    best_baseline = "green-heft"
    has_search = True

    generate = staticmethod(generate)
    graph = staticmethod(build_graph)
    check = staticmethod(check)
    bound = staticmethod(lower_bound)
    read=write=inspect=read_solution=write_solution=plot=None

    def env(self, instances: Sequence[Instance], repeats: int, rng: np.random.Generator, settings: EnvSettings) -> LockstepEnv:
        return LockstepEnv(instances, repeats, settings)


PROBLEM = WorkflowProblem()
