"""The base class of every scheduling problem, and the report of its checker."""

import functools
import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar, Generic, NamedTuple, TypeVar

import numpy as np

from graphsched.core.env import Env
from graphsched.core.errors import InputError, warn
from graphsched.core.features import Tier
from graphsched.core.method import Answer, Method, Request
from graphsched.core.schema import Graph, Schema
from graphsched.core.settings import Settings
from graphsched.core.stopping.budget import Budget
from graphsched.core.stopping.signals import cut_short_by_signal, stop_requested

InstanceT = TypeVar("InstanceT")
SolutionT = TypeVar("SolutionT")


@dataclass(frozen=True)
class Report:
    """What the checker found out about one solution: whether it is feasible, and what it costs."""

    objective: float | None
    """The cost of the solution; lower is better. It is None if the solution is too broken to have one."""
    metrics: Mapping[str, Any]
    """The problem's other figures by name, such as `makespan_s`. The values must be fit for JSON."""
    violations: tuple[str, ...] = ()
    """One message for each fault that was found."""
    shortfalls: int = 0
    """How many of the violations break no rule, and only say that the answer is not good enough.

    An unplaced class and a missed tolerance are examples.
    """

    @property
    def feasible(self) -> bool:
        """Whether there are no violations. A shortfall counts as one."""
        return not self.violations

    @property
    def standing(self) -> tuple[int, float]:
        """The sort key that ranks solutions: the number of violations, and then the objective.

        Lower is better. A missing objective counts as infinite.
        """
        return len(self.violations), np.inf if self.objective is None else self.objective


class Replays(NamedTuple):
    """What `Problem.simulate` returns."""

    metrics: Mapping[str, Any]
    """The summary of the runs by name: a number, or a mapping of numbers such as `mean`. Fit for JSON."""
    samples: Mapping[str, np.ndarray]
    """Each figure in each run, by name. One of them is the `objective`."""
    details: Mapping[str, Any]
    """How the runs were controlled. Fit for JSON."""
    draw: Callable[[Any], None]
    """Draws the runs on an empty matplotlib `Figure`."""


class Problem(ABC, Generic[InstanceT, SolutionT]):
    """A kind of scheduling task. This is all that the networks, learners and commands know of it.

    A subclass sets `name`, `schema`, `recipe`, `baselines` and `best_baseline`, and implements the abstract
    methods. The rest is optional. Instances and solutions can be of any type, and are never changed in place.
    """

    name: ClassVar[str]
    """The name under which commands, recipes and model files know the problem."""
    schema: ClassVar[Schema]
    """The node types, edge types and kinds of decision, from which networks are built."""
    tiers: ClassVar[tuple[Tier, ...]] = ("raw", "expert")
    """The values of a recipe's `features` that the problem has."""

    options: ClassVar[type[Settings]] = Settings
    """The settings of `read`. They become flags of `solve`, `check`, `inspect` and `compare`."""
    method_settings: ClassVar[type[Settings]] = Settings
    """The settings of the problem's methods. They become flags of `solve` and `compare`."""
    generator_settings: ClassVar[type[Settings]] = Settings
    """The settings of `generate`. They become flags of that command, and a recipe's `generator` table."""
    env_settings: ClassVar[type[Settings]] = Settings
    """The settings of `env`. They become a recipe's `env` table, and are stored with the model."""
    simulation_settings: ClassVar[type[Settings]] = Settings
    """The settings of `simulate`. They become flags of that command."""
    recipe: ClassVar[Mapping[str, Any]] = {}
    """The defaults for training, with the keys of a recipe file. The key `sizes` is required."""

    baselines: Mapping[str, Callable[[InstanceT, np.random.Generator], SolutionT]]
    """The methods that need no network, by name. Each is called as `baseline(instance, rng)`."""
    best_baseline: ClassVar[str]
    """The name of the baseline that validation, studies and `compare` measure objectives against."""
    solvers: Mapping[str, Callable[[InstanceT, float, np.random.Generator], SolutionT]] = MappingProxyType({})
    """Methods without a network that use a time limit. Each is called as `solver(instance, seconds, rng)`."""
    absolute_objective: ClassVar[bool] = False
    """Whether studies report the objective itself, rather than its ratio to the best baseline's.

    Set it if the objective has no scale and may be 0.
    """
    has_search: ClassVar[bool] = False
    """Whether `search_within` or `search` is implemented. If so, the method `search` exists."""
    default_method: ClassVar[str | None] = None
    """The method that runs when the user names none. None means `search` if there is one, else `policy`."""
    time_limit_s: ClassVar[float] = 5.0
    """The default time limit of `search` and the `solvers`, in seconds."""
    solution_name: ClassVar[str] = "solution"
    """What messages call a solution."""

    def __init_subclass__(cls, **keywords: Any) -> None:
        super().__init_subclass__(**keywords)
        # A subclass that brings a `search` of its own means it to run, whatever search it inherits.
        nearest = next(vars(base) for base in cls.__mro__ if vars(base).keys() & {"search", "search_within"})
        if "search_within" not in nearest:
            cls.search_within = Problem.search_within  # type: ignore[method-assign]
            if vars(cls).get("has_search") and "default_method" not in vars(cls):
                cls.default_method = None

    @abstractmethod
    def read(self, source: Any, options: Any) -> InstanceT:
        """Read an instance.

        Args:
            source: A path, an instance, or None for the bundled example. A problem may accept more.
            options: The values of `Problem.options`. They also apply to a source that is an instance.

        Returns:
            The instance, with the options applied.

        Raises:
            InputError: The source cannot be read, or is no valid instance.
        """

    @abstractmethod
    def write(self, instance: InstanceT, stem: Path) -> Path:
        """Write an instance to a file from which `read` gives it back.

        Args:
            instance: The instance to store.
            stem: The path without a suffix. The problem adds its own.

        Returns:
            The path of the file.
        """

    @abstractmethod
    def inspect(self, instance: InstanceT) -> dict[str, Any]:
        """Summarise an instance, so that the user can see whether it was read as they meant.

        Args:
            instance: The instance to describe.

        Returns:
            Counts, units and ranges by name. The values must be fit for JSON. `evaluate` takes the first two
                whole numbers, but for `edges`, as the instance's size.
        """

    @abstractmethod
    def generate(self, a: int, b: int | None, rng: np.random.Generator, settings: Any) -> InstanceT:
        """Draw a random instance of the size `AxB`.

        Args:
            a: The first count of the size, such as the number of jobs.
            b: The second count, such as the number of machines. If it is None, choose one that fits `a`.
            rng: The only source of randomness, so that a seed fixes the instance.
            settings: The values of `Problem.generator_settings`.

        Returns:
            The instance.
        """

    @abstractmethod
    def graph(self, instance: InstanceT) -> Graph:
        """Build the graph that the encoder reads.

        Args:
            instance: The instance to describe.

        Returns:
            A graph with every node type and edge type of the schema.
        """

    @abstractmethod
    def env(
        self, instances: Sequence[InstanceT], repeats: int, rng: np.random.Generator, settings: Any
    ) -> Env:
        """Start a batch of episodes.

        Args:
            instances: The instances to play. They may differ in size.
            repeats: The number of episodes of each instance.
            rng: The source of the environment's own randomness.
            settings: The values of `Problem.env_settings`.

        Returns:
            An environment in which episode `e` plays instance `e // repeats`.
        """

    @abstractmethod
    def check(self, instance: InstanceT, solution: SolutionT) -> Report:
        """Verify a solution and compute its cost.

        It should share no code with the environment or the search, so that it catches their mistakes.

        Args:
            instance: The instance that was solved.
            solution: The solution, which may come from a file and be wrong in any way.

        Returns:
            The objective, the metrics and the violations.
        """

    @abstractmethod
    def read_solution(self, path: Path) -> SolutionT:
        """Read a solution, without checking it.

        Args:
            path: A file such as `write_solution` writes.

        Returns:
            The solution.

        Raises:
            InputError: The file cannot be read, or holds no solution.
        """

    @abstractmethod
    def write_solution(self, solution: SolutionT, path: Path) -> None:
        """Write a solution to a file from which `read_solution` gives it back.

        Args:
            solution: The solution to store.
            path: The file to write. Its suffix may choose the format.
        """

    @abstractmethod
    def plot(self, instance: InstanceT, solution: SolutionT, figure: Any) -> None:
        """Draw a solution.

        Args:
            instance: The instance that was solved.
            solution: The solution to draw.
            figure: An empty matplotlib `Figure` to draw on. The caller saves it.
        """

    def with_features(self, tier: Tier) -> "Problem[InstanceT, SolutionT]":
        """Return the problem as a policy with this tier of features sees it.

        Under "raw" the library hides the schema's expert features by itself. Override this if the raw tier
        needs more than that, such as other candidates or another graph.

        Args:
            tier: One of `tiers`.

        Returns:
            By default, this problem. Another one must have the same name, instances and solutions, and may
                have its own `schema`, `graph`, `env`, `env_settings` and `recipe`.
        """
        return self

    def own_methods(self) -> Sequence[Method]:
        """Return the methods that this problem adds to the library's.

        Override it and extend the result to add a method that needs more than a baseline is given. A method
        with the name of one of the library's, such as "policy", replaces it.

        Returns:
            By default, one method for each of the `baselines` and `solvers`.
        """
        baselines = [
            Method(name, functools.partial(_run_baseline, name), honours_iterations=True)
            for name in self.baselines
        ]
        solvers = [Method(name, functools.partial(_run_solver, name)) for name in self.solvers]
        return baselines + solvers

    def run_method(self, method: Method, request: Request) -> Answer:
        """Run a method for `solve`, `compare` or `evaluate`.

        Override it for an option that applies to every method, such as one that solves only a part of the
        instance, or solves it several times.

        Args:
            method: The method that the user chose.
            request: The instance and the settings.

        Returns:
            By default, the answer of `method.run(request)`.
        """
        return method.run(request)

    def simulate(
        self, method: Method, request: Request, plan: SolutionT | None, plan_path: Path | None, settings: Any
    ) -> Replays:
        """Replay a plan under uncertain inputs. A problem that overrides this has the command `simulate`.

        Args:
            method: The method that plans.
            request: The instance, the seed and the method's settings.
            plan: The user's solution, not yet checked, or None if the method is to find one.
            plan_path: The file of that solution, for messages, or None.
            settings: The values of `Problem.simulation_settings`.

        Returns:
            The runs and their summary.
        """
        raise NotImplementedError

    def for_output(self, instance: InstanceT, solution: SolutionT) -> SolutionT:
        """Add to a solution what its file shows of the instance, such as titles or dates.

        `Result.save` calls it before `write_solution`, which does not get the instance.

        Args:
            instance: The instance that was solved.
            solution: The solution to store.

        Returns:
            By default, the solution as it is.
        """
        return solution

    def rehearsal(
        self, instances: Sequence[InstanceT], repeats: int, rng: np.random.Generator, settings: Any
    ) -> Env:
        """Start a batch of episodes for inference: a variant of `env` that may be cheaper to step.

        Solving and validation use it. They read neither the rewards nor `Decisions.state`, so it may leave
        both at 0. The same actions must give the same solutions as in `env`.

        Args:
            instances: The instances to play.
            repeats: The number of episodes of each instance.
            rng: The source of the environment's own randomness.
            settings: The values of `Problem.env_settings`.

        Returns:
            By default, the environment that `env` returns.
        """
        return self.env(instances, repeats, rng, settings)

    def bound(self, instance: InstanceT) -> float | None:
        """Return a lower bound on the objective, which `compare` shows beside the methods.

        Args:
            instance: The instance to bound.

        Returns:
            The bound, or None if none is known, which is the default.
        """
        return None

    def bound_slack(self, instance: InstanceT) -> float:
        """Return how far an objective may fall below `bound` without failing the conformance test.

        A bound that holds for a long-run average can be beaten slightly over a finite horizon.

        Args:
            instance: The instance that the bound is for.

        Returns:
            The margin, in the unit of the objective. The default is 0.
        """
        return 0.0

    def shortfall_cost(self, instance: InstanceT, solution: SolutionT) -> float:
        """Return the penalty for work that a solution leaves undone, such as unplaced classes.

        Validation and studies add it to the objective, so that leaving work out never looks cheap.

        Args:
            instance: The instance that was solved.
            solution: The solution, which may be incomplete.

        Returns:
            The penalty, in the unit of the objective. The default is 0.
        """
        return 0.0

    def search_start(self, instance: InstanceT, settings: Any, rng: np.random.Generator) -> SolutionT | None:
        """Choose the solution from which the method `search` starts.

        Args:
            instance: The instance to solve.
            settings: The values of `Problem.method_settings`.
            rng: The source of randomness.

        Returns:
            A solution, or None to start from the policy's, which is the default.
        """
        return None

    def search(
        self, instance: InstanceT, start: SolutionT, seconds: float, rng: np.random.Generator
    ) -> SolutionT:
        """Improve a solution by local search, for a given time. It is the simpler form of `search_within`.

        A signal ends it by a KeyboardInterrupt, which it may catch to return its best solution. If it does
        not, the answer is `start`.

        Args:
            instance: The instance to solve.
            start: The solution to improve.
            seconds: The wall time that is left. It is 0 or less if finding `start` used it all.
            rng: The source of randomness.

        Returns:
            The best solution that was found.

        Raises:
            InputError: The problem has no search, which is the default.
        """
        raise InputError(f"{self.name} has no search")

    def search_within(
        self, instance: InstanceT, start: SolutionT, budget: Budget, rng: np.random.Generator
    ) -> SolutionT:
        """Improve a solution by local search. A problem that implements this or `search` sets `has_search`.

        Args:
            instance: The instance to solve.
            start: The solution to improve.
            budget: The search ends once `budget.spent(iterations_done)` is 1, which it may be from the start.
            rng: The source of randomness.

        Returns:
            The best solution that was found. By default it is that of `search`.
        """
        seconds = self.time_limit_s if budget.seconds == math.inf else budget.seconds
        if budget.iterations is not None:
            warn(f"the search of {self.name} does not count iterations, so only the time limit bounds it")
        with cut_short_by_signal():
            if not stop_requested():
                return self.search(instance, start, seconds, rng)
        return start

    def tradeoffs(self, instance: InstanceT) -> tuple[tuple[str, str], Mapping[float, InstanceT]]:
        """Describe the trade-off between two competing metrics, for `graphsched.pareto`.

        Args:
            instance: The instance whose Pareto front is wanted.

        Returns:
            The names of the two metrics in `Report.metrics`, and a mapping from each of several weights to
                a copy of the instance whose objective mixes the two with that weight.

        Raises:
            InputError: The problem has only one objective, which is the default.
        """
        raise InputError(f"{self.name} has one objective, so it has no Pareto front")


def _run_baseline(name: str, request: Request) -> Answer:
    return Answer(request.problem.baselines[name](request.instance, request.rng))


def _run_solver(name: str, request: Request) -> Answer:
    return Answer(request.problem.solvers[name](request.instance, request.budget_s, request.rng))
