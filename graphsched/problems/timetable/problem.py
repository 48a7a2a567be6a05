"""The `Problem` of university timetabling, which connects its files, environment and solvers to the library.

An instance is a `Term` in the model of the ITC 2019 competition, whose constraints are called distributions.
"""

from collections.abc import Mapping, Sequence
from dataclasses import replace
from pathlib import Path
from types import MappingProxyType
from typing import Any, ClassVar

import numpy as np

from graphsched.core.errors import InputError, note
from graphsched.core.features import Tier
from graphsched.core.method import Answer, Method, Request
from graphsched.core.ordered import OrderedProblem
from graphsched.core.problem import Report
from graphsched.core.schema import Graph
from graphsched.core.stopping.budget import Budget
from graphsched.problems.timetable.check import check
from graphsched.problems.timetable.formats.instance_writer import write_term
from graphsched.problems.timetable.formats.listing import shown_with
from graphsched.problems.timetable.formats.registrar.sheets import is_term_folder
from graphsched.problems.timetable.formats.registrar.template import TEMPLATE, write_tables
from graphsched.problems.timetable.formats.solutions import (
    fit_to_term,
    read_timetable,
    require_writable,
    write_timetable,
)
from graphsched.problems.timetable.generate import GeneratorSettings, generate_planted
from graphsched.problems.timetable.instance import Term
from graphsched.problems.timetable.mdp.class_statistics import cost_unit, first_order
from graphsched.problems.timetable.mdp.env import EnvSettings, VectorEnv
from graphsched.problems.timetable.mdp.episode import start_pass
from graphsched.problems.timetable.mdp.forward_checking import UNPLACED_COST_UNITS
from graphsched.problems.timetable.mdp.graph import SCHEMA, build_graph
from graphsched.problems.timetable.mdp.raw.env import RawEnv
from graphsched.problems.timetable.mdp.raw.graph import RAW_SCHEMA, build_raw_graph
from graphsched.problems.timetable.minimal_change.changes import ChangeList
from graphsched.problems.timetable.minimal_change.repair import repair
from graphsched.problems.timetable.obstacles import unplaced_reasons
from graphsched.problems.timetable.options import MethodSettings, Options, read_with
from graphsched.problems.timetable.plot import plot
from graphsched.problems.timetable.solution import Timetable
from graphsched.problems.timetable.solvers.baselines import BASELINES
from graphsched.problems.timetable.solvers.reordering import RawReorderingEnv, ReorderingEnv
from graphsched.problems.timetable.solvers.search import default_time_limit_s, search

_TABLES_TIME_LIMIT_S = 45.0
"""The longest default search on a registrar's tables, with which the whole command takes under a minute."""


def _with_defaults_for_tables(request: Request) -> Request:
    """Fill in the time limit and the start of a search on a registrar's tables, where the user gave none.

    Tables give a class far more options than the policy was trained on. Its pass over them takes longer than
    greedy's, up to the whole time limit, and gives a dearer timetable.
    """
    term, settings = request.instance, request.settings
    if request.time_limit_s is None and request.iterations is None:
        request = replace(request, time_limit_s=default_time_limit_s(term, _TABLES_TIME_LIMIT_S))
    wants_policy = request.model_given or request.samples > 1 or request.beam
    if term.initial is not None or wants_policy or "start" in settings.model_fields_set:
        return request
    note("on tables, search starts from greedy's timetable; --start policy uses the network's")
    return replace(request, settings=settings.model_copy(update={"start": "greedy"}))


class TimetableProblem(OrderedProblem[Term, Timetable]):
    """Give every class a time and a room, and every student classes, at the least weighted penalty.

    It implements `core.ordered.OrderedProblem`. `recipe` has the defaults of training, whose sizes count
    classes, and `time_limit_s` is the default time of a search. `first_order` has the most constrained class
    first, and `ordered_env` plays one pass in each given order. `shortfall_cost` charges each unplaced class
    UNPLACED_COST_UNITS times `cost_unit`, the cost that one class's choice usually decides.
    """

    name = "timetable"
    schema = SCHEMA
    options = Options
    method_settings = MethodSettings
    generator_settings = GeneratorSettings
    env_settings = EnvSettings
    recipe: ClassVar[Mapping[str, Any]] = {
        "sizes": ["40-160"],
        # The encoder's layers, the width of its embeddings, and the hidden width of the head.
        "network": {"depth": 1, "width": 16, "head_width": 24},
        "ppo": {
            "instances": 12,
            "repeats": 4,
            "minibatches": 4,
            "gae_lambda": 0.8,
            "reward_scale": 0.05,
            "value_weight": 0.1,
            "learning_rate": 0.006,
            "entropy": 0.003,
            "encoder_share": 0.1,
        },
        "validation": {"instances": 48, "every": 50},
    }
    baselines = MappingProxyType(BASELINES)
    best_baseline = "greedy"
    has_search = True
    time_limit_s = 60.0
    solution_name = "timetable"

    def read(self, source: Any, options: Options) -> Term:
        return read_with(source, options)

    def write(self, instance: Term, stem: Path) -> Path:
        path = stem.with_suffix(".xml")
        write_term(instance, path)
        return path

    def is_instance_folder(self, folder: Path) -> bool:
        return is_term_folder(folder)

    def write_template(self, path: Path) -> None:
        write_tables(TEMPLATE, path)

    def export(self, instance: Term, path: Path) -> None:
        write_term(instance, path)

    def inspect(self, instance: Term) -> dict[str, Any]:
        return {
            "name": instance.name,
            "classes": len(instance.classes),
            "rooms": len(instance.rooms),
            "students": len(instance.students),
            "distributions": len(instance.distributions),
            "courses": len(instance.courses),
            "hard_distributions": sum(rule.penalty is None for rule in instance.distributions),
            "timeslots": len({time for each in instance.classes for time in each.times}),
            "candidates": sum(len(each.times) * len(each.rooms) for each in instance.classes),
            "days": instance.days,
            "weeks": instance.weeks,
            **{f"{name}_weight": weight for name, weight in instance.weights._asdict().items()},
            **(instance.tables.summary() if instance.tables else {}),
        }

    def generate(self, a: int, b: int | None, rng: np.random.Generator, settings: GeneratorSettings) -> Term:
        # `a` counts classes and `b` rooms. The generator also returns the timetable that it planted.
        term, _ = generate_planted(a, b, rng, settings)
        return term

    def with_features(self, tier: Tier) -> "TimetableProblem":
        # A user's subclass may have a schema of its own, so it stands for itself.
        return _TIERS[tier] if self in _TIERS.values() else self

    def graph(self, instance: Term) -> Graph:
        return build_graph(instance)

    def env(
        self, instances: Sequence[Term], repeats: int, rng: np.random.Generator, settings: EnvSettings
    ) -> VectorEnv:
        return VectorEnv([start_pass(term) for term in instances for _ in range(repeats)], settings)

    def first_order(self, instance: Term) -> np.ndarray:
        return first_order(instance)

    def ordered_env(
        self, instance: Term, orders: Sequence[np.ndarray], settings: EnvSettings
    ) -> ReorderingEnv:
        return ReorderingEnv([start_pass(instance, order) for order in orders], orders, settings)

    def check(self, instance: Term, solution: Timetable) -> Report:
        faults: list[str] = []  # Of a table's rows, such as a time that lies between two slots.
        solution = fit_to_term(solution, instance, faults)
        report = check(instance, solution)
        metrics = dict(report.metrics)
        if instance.minimal_change and instance.initial is not None:
            metrics |= ChangeList(instance, instance.initial, solution).metrics()
        return replace(report, metrics=metrics, violations=(*report.violations, *faults))

    def run_method(self, method: Method, request: Request) -> Answer:
        term = request.instance
        if not term.minimal_change:
            if method.name == "search" and term.tables is not None:
                request = _with_defaults_for_tables(request)
            return super().run_method(method, request)
        if method.name != "search":
            cause = f"is for the method search, but {method.name} places every class anew"
            raise InputError(cause, None, "--minimal-change")
        if term.workers > 1:
            note("--minimal-change uses one core, whatever --workers says")
        timetable, proof = repair(term, term.initial, request.budget(), request.rng)
        report = self.check(term, timetable)
        timetable = replace(timetable, seconds=request.elapsed_s())
        return Answer(timetable, replace(report, metrics={**report.metrics, **proof._asdict()}))

    def shortfall_cost(self, instance: Term, solution: Timetable) -> float:
        # `solution.classes` lists only the placed classes.
        unplaced_count = len(instance.classes) - len(solution.classes)
        return UNPLACED_COST_UNITS * cost_unit(instance) * unplaced_count

    def read_solution(self, path: Path) -> Timetable:
        return read_timetable(path)

    def require_writable(self, instance: Term, path: Path | None) -> None:
        require_writable(instance, path)

    def for_output(self, instance: Term, solution: Timetable) -> Timetable:
        return shown_with(solution, instance, unplaced_reasons)

    def write_solution(self, solution: Timetable, path: Path) -> None:
        write_timetable(solution, path)

    def plot(self, instance: Term, solution: Timetable, figure: Any) -> None:
        plot(instance, solution, figure)

    def search_start(
        self, instance: Term, settings: MethodSettings, rng: np.random.Generator
    ) -> Timetable | None:
        if settings.preset == "reference":
            note("--preset reference changes only --method hierarchical, and not search")
        # `initial` is the user's own timetable, or None. `settings.start` is "policy" or the name of a
        # baseline.
        if instance.initial is not None or settings.start == "policy":
            return instance.initial  # None asks for the policy's timetable.
        return BASELINES[settings.start](instance, rng)

    def search(self, instance: Term, start: Timetable, seconds: float, rng: np.random.Generator) -> Timetable:
        return search(instance, start, Budget(seconds), rng)

    def search_within(
        self, instance: Term, start: Timetable, budget: Budget, rng: np.random.Generator
    ) -> Timetable:
        return search(instance, start, budget, rng)


class RawTimetableProblem(TimetableProblem):
    """Timetabling from raw features. The turns, the candidates and the rewards are those of the expert tier.

    Its passes do not look ahead, which means that they leave out the candidates' expert features.
    """

    schema = RAW_SCHEMA
    recipe: ClassVar[Mapping[str, Any]] = {
        "sizes": ["40-80"],
        "network": {"depth": 1, "width": 16, "head_width": 24, "message_width": 8},
        "ppo": {
            **TimetableProblem.recipe["ppo"],
            "instances": 4,
            "minibatches": 2,
            "learning_rate": 0.02,
            "decay": "linear",
            "encoder_share": 0.3,
        },
        "validation": {"instances": 16, "every": 100, "keep": "last"},
    }

    def graph(self, instance: Term) -> Graph:
        return build_raw_graph(instance)

    def env(
        self, instances: Sequence[Term], repeats: int, rng: np.random.Generator, settings: EnvSettings
    ) -> RawEnv:
        passes = [start_pass(term, looks_ahead=False) for term in instances for _ in range(repeats)]
        return RawEnv(passes, settings)

    def ordered_env(
        self, instance: Term, orders: Sequence[np.ndarray], settings: EnvSettings
    ) -> RawReorderingEnv:
        passes = [start_pass(instance, order, looks_ahead=False) for order in orders]
        return RawReorderingEnv(passes, orders, settings)


PROBLEM = TimetableProblem()
_TIERS = {"expert": PROBLEM, "raw": RawTimetableProblem()}
