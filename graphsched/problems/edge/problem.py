"""The edge problem, as the rest of the library sees it. See docs/edge.md.

This class joins the problem's readers, generator, graph, environment, baselines and checker. Its methods are
documented in `core.Problem`. An instance is a `Scenario` of users and servers, and a solution is the `Trace`
of all their tasks.

The lower bound is one on the long-run average age. It is None if a server's batch times are given one by one,
in place of a table by size.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from graphsched.core.features import Tier
from graphsched.core.problem import Problem, Report
from graphsched.core.schema import Graph
from graphsched.problems.edge.check import check
from graphsched.problems.edge.formats.instances import read_scenario, write_scenario
from graphsched.problems.edge.formats.solutions import read_trace, write_trace
from graphsched.problems.edge.generate import GeneratorSettings, generate
from graphsched.problems.edge.instance import Scenario
from graphsched.problems.edge.mdp.env import EnvSettings, VectorEnv
from graphsched.problems.edge.mdp.graph import SCHEMA, build_graph
from graphsched.problems.edge.mdp.raw import graph as raw_graph
from graphsched.problems.edge.mdp.raw.env import RawVectorEnv
from graphsched.problems.edge.mdp.reference import graph as reference_graph
from graphsched.problems.edge.mdp.reference.env import ReferenceSettings, ReferenceVectorEnv
from graphsched.problems.edge.options import Options
from graphsched.problems.edge.plot import plot
from graphsched.problems.edge.solution import Trace
from graphsched.problems.edge.solvers.baselines import BASELINES
from graphsched.problems.edge.solvers.bound import lower_bound


class EdgeProblem(Problem[Scenario, Trace]):
    """Users send tasks to servers that process them in batches, to keep their newest results young."""

    name = "edge"
    schema = SCHEMA
    tiers = ("raw", "expert", "reference")
    options = Options
    generator_settings = GeneratorSettings
    env_settings = EnvSettings
    recipe: ClassVar[Mapping[str, Any]] = {
        # With many users on few servers, a small scenario has the large batches of a large one.
        "sizes": ["4-40", "16-40", "30-40x2-4"],
        # Two episodes of one scenario drift apart within a few events, so a leave-one-out baseline would not
        # help, and each scenario is played once.
        "ppo": {
            "instances": 96,
            "repeats": 1,
            "max_steps": 320,
            "epochs": 2,
            "minibatches": 12,
            "gae_lambda": 0.97,
            "entropy": 0.003,
            "reward_scale": 0.5,
        },
        # The team reward shows a decision's cost at once, so a low discount loses little, and is stable.
        "ddpg": {
            "instances": 48,
            "repeats": 1,
            "max_steps": 320,
            "steps": 32,
            "discount": 0.9,
            "entropy": 0.003,
        },
        "network": {"depth": 1},
        "validation": {"instances": 32, "every": 50},
    }
    baselines = MappingProxyType(BASELINES)
    best_baseline = "booking"
    _env_class: ClassVar[type[VectorEnv]] = VectorEnv

    def read(self, source: Any, options: Options) -> Scenario:
        return read_scenario(source, options)

    def write(self, instance: Scenario, stem: Path) -> Path:
        path = stem.with_suffix(".toml")
        write_scenario(instance, path)
        return path

    def inspect(self, instance: Scenario) -> dict[str, Any]:
        field_names = (
            "time_unit",
            "min_wait",
            "max_wait",
            "service_noise",
            "start_spread",
            "warmup",
            "horizon",
        )
        fleet = [
            {
                "server": server.name,
                "users": len(server.reaches),
                "max_batch": len(server.batch_time),
                "max_queue": server.max_queue,
                "time_of_one": float(server.batch_time[0]),
                "time_of_full": float(server.batch_time[-1]),
            }
            for server in instance.servers
        ]
        counts = {"users": instance.users, "servers": len(fleet), "edges": int(instance.reach.sum())}
        settings = {name: getattr(instance, name) for name in field_names}
        return {**counts, **settings, "lower_bound": lower_bound(instance), "fleet": fleet}

    def generate(
        self, a: int, b: int | None, rng: np.random.Generator, settings: GeneratorSettings
    ) -> Scenario:
        return generate(users=a, servers=b, rng=rng, settings=settings)

    def with_features(self, tier: Tier) -> "EdgeProblem":
        # A user's subclass may have a schema of its own, so it stands for itself.
        return _TIERS[tier] if self in _TIERS.values() else self

    def graph(self, instance: Scenario) -> Graph:
        return build_graph(instance)

    def env(
        self, instances: Sequence[Scenario], repeats: int, rng: np.random.Generator, settings: EnvSettings
    ) -> VectorEnv:
        return self._env_class(instances, repeats, rng, settings)

    def rehearsal(
        self, instances: Sequence[Scenario], repeats: int, rng: np.random.Generator, settings: EnvSettings
    ) -> VectorEnv:
        return self._env_class(instances, repeats, rng, settings, for_learning=False)

    def check(self, instance: Scenario, solution: Trace) -> Report:
        report = check(instance, solution)
        return replace(report, metrics={**report.metrics, "lower_bound": lower_bound(instance)})

    def read_solution(self, path: Path) -> Trace:
        return read_trace(path)

    def write_solution(self, solution: Trace, path: Path) -> None:
        write_trace(solution, path)

    def plot(self, instance: Scenario, solution: Trace, figure: Any) -> None:
        plot(instance, solution, figure)

    def bound(self, instance: Scenario) -> float | None:
        return lower_bound(instance)

    def bound_slack(self, instance: Scenario) -> float:
        """Return how far the age in a finite window may fall below the long-run bound L.

        A user's age is a sawtooth with a period x <= 2L. Each end of the window cuts one tooth, which moves
        the area under it by up to x^2 / 8, so both ends move it by up to L^2.
        """
        return (lower_bound(instance) or 0.0) ** 2 / (instance.horizon - instance.warmup)


class RawEdgeProblem(EdgeProblem):
    """The same problem with raw features: messages along the servers' lines take the place of forecasts."""

    schema = raw_graph.SCHEMA
    _env_class = RawVectorEnv
    recipe: ClassVar[Mapping[str, Any]] = {
        **EdgeProblem.recipe,
        # Training truncates its episodes anyway, so a short window only makes validation cheaper.
        "generator": {"length": 20},
        "ppo": {
            **EdgeProblem.recipe["ppo"],
            "instances": 64,
            "max_steps": 256,
            "minibatches": 8,
            "learning_rate": 0.01,
            "decay": "linear",
            "gae_lambda": 0.9,
            "encoder_share": 0.3,
        },
        "network": {"depth": 1, "message_width": 8},
        "validation": {"instances": 8, "every": 50},
    }

    def graph(self, instance: Scenario) -> Graph:
        return raw_graph.build_graph(instance)


class ReferenceEdgeProblem(EdgeProblem):
    """The reference game: no announcements, and flat vectors for the actors and the critics."""

    schema = reference_graph.SCHEMA
    env_settings = ReferenceSettings
    _env_class = ReferenceVectorEnv
    recipe: ClassVar[Mapping[str, Any]] = {
        **EdgeProblem.recipe,
        # A column of the global state stands for the same user or server only among fleets of one size.
        "sizes": ["6x2"],
        "generator": {"length": 20},
        "algorithm": "maddpg",
        # An agent's own reward comes many steps after its decision, so only the time between them discounts.
        "ddpg": {"instances": 16, "repeats": 1, "max_steps": 256, "replay": 8, "entropy": 0.003},
        "network": {"encoder": "none", "depth": 0},
    }

    def graph(self, instance: Scenario) -> Graph:
        return reference_graph.build_graph(instance)


PROBLEM = EdgeProblem()
_TIERS = {"expert": PROBLEM, "raw": RawEdgeProblem(), "reference": ReferenceEdgeProblem()}
