"""The table of methods: what a problem gets from the library, and how it adds methods of its own."""

import json

import numpy as np
import pytest

import graphsched
from graphsched import InputError, InputWarning
from graphsched.core import Answer, Method, Report, Settings, get_problem
from graphsched.core.registry.plugins import REGISTERED
from graphsched.methods.table import methods_of
from tests.running import run
from tests.toy import Relay

INSTANCE = {"agents": [0.5, -0.5], "slots": [0.25, 0.0]}
"""An instance of the toy problem. Its baseline `zeros` costs 1.0625, and the optimum is 0."""


def optimum(instance):
    cheapest_slot = int(np.argmin(instance["slots"]))
    return {
        "aims": [[cheapest_slot, target] for target in instance["agents"]],
        "prices": [instance["slots"] for _ in instance["agents"]],
    }


def run_exact(request):
    return Answer(optimum(request.instance))


class EffortSettings(Settings):
    effort: int = 1


@pytest.fixture
def extend(monkeypatch):
    """Register the toy problem as "extended" with some more methods, until the test ends."""

    def extend(*methods, **attributes):
        class Extended(Relay):
            name = "extended"

            def own_methods(self):
                return [*super().own_methods(), *methods]

        for name, value in attributes.items():
            setattr(Extended, name, value)
        monkeypatch.setitem(REGISTERED.problems, "extended", Extended())
        return get_problem("extended")

    return extend


@pytest.mark.parametrize(
    ("problem", "library_methods"),
    [
        ("workflow", ["search", "policy", "shuffled-edges", "active-search"]),
        ("edge", ["policy", "shuffled-edges", "active-search"]),
        ("pricing", ["maddpg", "mfddpg", "iddpg", "policy"]),
        ("timetable", ["search", "policy", "shuffled-edges", "active-search", "hierarchical"]),
        ("jobshop", ["search", "policy", "shuffled-edges", "active-search"]),
    ],
)
def test_a_problem_has_the_methods_whose_needs_it_meets_and_then_its_own(problem, library_methods):
    own_methods = [method.name for method in get_problem(problem).own_methods()]
    assert list(methods_of(get_problem(problem))) == library_methods + own_methods


def test_an_added_method_joins_the_table_and_its_answer_is_checked(extend):
    problem = extend(Method("exact", run_exact))
    assert list(methods_of(problem)) == ["policy", "shuffled-edges", "active-search", "zeros", "exact"]
    assert "exact" not in methods_of(get_problem("relay"))
    results = graphsched.compare("extended", INSTANCE, methods=["zeros", "exact"]).results
    assert {name: result.objective for name, result in results.items()} == {"zeros": 1.0625, "exact": 0}
    assert results["exact"].method == "exact"
    assert results["exact"].feasible


def test_an_added_method_replaces_the_library_method_of_its_name(extend):
    extend(Method("policy", run_exact))
    result = graphsched.solve("extended", INSTANCE)
    assert (result.method, result.objective) == ("policy", 0)


def test_a_method_is_given_the_users_settings(extend):
    requests = []

    def run_and_record(request):
        requests.append(request)
        return run_exact(request)

    problem = extend(Method("exact", run_and_record), method_settings=EffortSettings)
    graphsched.solve("extended", INSTANCE, method="exact", samples=3, time_limit=2, seed=7, effort=9)
    graphsched.solve("extended", INSTANCE, method="exact")
    given, default = requests
    assert (given.samples, given.budget_s, given.seed, given.settings.effort) == (3, 2, 7, 9)
    assert given.rng.random() == np.random.default_rng(7).random()
    assert (default.time_limit_s, default.budget_s, default.settings.effort) == (
        None,
        problem.time_limit_s,
        1,
    )


def test_a_solver_is_given_the_time_limit(extend):
    limits_s = []

    def solver(instance, seconds, rng):
        limits_s.append(seconds)
        return optimum(instance)

    extend(solvers={"timed": solver})
    assert graphsched.solve("extended", INSTANCE, method="timed", time_limit=2).objective == 0
    assert limits_s == [2]


def test_iterations_replace_the_default_time_limit_and_a_method_that_ignores_them_warns(extend):
    budgets = []

    def run_and_record(request):
        budgets.append(request.budget())
        return run_exact(request)

    extend(Method("counts", run_and_record, honours_iterations=True), Method("exact", run_exact))
    graphsched.solve("extended", INSTANCE, method="counts", iterations=7)
    assert (budgets[0].seconds, budgets[0].iterations) == (np.inf, 7)
    with pytest.warns(InputWarning, match="exact does not count iterations"):
        graphsched.solve("extended", INSTANCE, method="exact", iterations=7)


def test_a_problems_own_setting_keeps_a_name_that_the_library_has_too(extend, write):
    class OwnSettings(Settings):
        iterations: int = 1

    requests = []
    extend(
        Method("exact", lambda each: requests.append(each) or run_exact(each)), method_settings=OwnSettings
    )
    graphsched.solve("extended", INSTANCE, method="exact", iterations=7)
    path = write("a.json", json.dumps(INSTANCE))
    assert run("solve", "extended", path, "--method", "exact", "--iterations", 7) == 0
    assert [(each.settings.iterations, each.iterations) for each in requests] == [(7, None)] * 2


def test_a_subclass_of_a_built_in_problem_runs_its_own_search(monkeypatch):
    limits_s = []

    class Mine(type(get_problem("workflow"))):
        name = "mine"

        def search_start(self, instance, settings, rng):
            return self.baselines["heft"](instance, rng)

        def search(self, instance, start, seconds, rng):
            limits_s.append(seconds)
            return super().search(instance, start, 0, rng)

    monkeypatch.setitem(REGISTERED.problems, "mine", Mine())
    assert graphsched.solve("mine").objective <= 1
    assert len(limits_s) == 1


def test_an_added_method_exists_only_if_its_needs_are_met(extend):
    exact = Method("exact", run_exact, needs=lambda problem: problem.has_targets)
    extend(exact, has_targets=True)
    assert graphsched.solve("extended", INSTANCE, method="exact").objective == 0
    extend(exact, has_targets=False)
    with pytest.raises(
        InputError, match="unknown method 'exact'; choose from policy, shuffled-edges, active-search, zeros"
    ):
        graphsched.solve("extended", INSTANCE, method="exact")


@pytest.mark.parametrize("method", ["search", "hierarchical", "maddpg"])
def test_a_library_method_is_refused_if_its_needs_are_not_met(method):
    with pytest.raises(InputError, match=f"unknown method '{method}'"):
        graphsched.solve("relay", INSTANCE, method=method)


def test_compare_leaves_out_a_method_that_does_not_suit_the_instance(extend):
    extend(Method("policy", run_exact, suits=lambda problem, instance: len(instance["agents"]) == 1))
    assert list(graphsched.compare("extended", INSTANCE).results) == ["zeros"]
    assert list(graphsched.compare("extended", INSTANCE | {"agents": [0.5]}).results) == ["policy", "zeros"]


@pytest.mark.parametrize(("claims_feasible", "status"), [(True, 1), (False, 0)])
def test_a_failed_check_exits_with_1_only_if_the_method_set_out_to_pass(
    claims_feasible, status, extend, write
):
    def run_and_fail(request):
        return Answer(optimum(request.instance), Report(1.0, {}, violations=("not good enough",)))

    extend(Method("failing", run_and_fail, claims_feasible=claims_feasible))
    assert run("solve", "extended", write("a.json", json.dumps(INSTANCE)), "--method", "failing") == status


def test_an_unknown_name_gets_the_usual_error(extend, write, capsys):
    extend(Method("exact", run_exact))
    message = "unknown method 'exakt'; did you mean 'exact'?"
    with pytest.raises(InputError) as error:
        graphsched.solve("extended", INSTANCE, method="exakt")
    assert str(error.value) == message
    assert run("solve", "extended", write("a.json", json.dumps(INSTANCE)), "--method", "exakt") == 2
    assert capsys.readouterr().err == f"error: {message}\n"


def test_compare_refuses_an_unknown_name_before_it_runs_any_method(extend):
    extend(Method("first", lambda request: pytest.fail("it should not have run")))
    with pytest.raises(InputError, match="unknown method 'absent'"):
        graphsched.compare("extended", INSTANCE, methods=["first", "absent"])
