"""Imitation's gradient against its closed form, that it learns, and what it refuses."""

from unittest import mock

import numpy as np
import pytest

import graphsched
from graphsched import InputError
from graphsched.core import get_problem
from graphsched.rl.settings import ImitationSettings
from graphsched.rl.teacher import Teacher
from tests.rl.arms import COSTS, PULLS, gradient_of_one_update
from tests.running import run


def test_the_gradient_is_the_cross_entropys_of_each_instances_best_episode(monkeypatch):
    gradient, probabilities, pulls = gradient_of_one_update("imitation", monkeypatch, repeats=5)
    best = pulls[np.arange(len(COSTS)), (pulls * COSTS[:, None]).sum(axis=2).argmin(axis=1)]
    assert gradient == pytest.approx((probabilities - best / PULLS) / len(COSTS), abs=1e-6)


def test_with_a_teacher_the_label_is_its_solution(monkeypatch):
    settings = {"teacher": "dearest", "repeats": 1, "epochs": 1}
    gradient, probabilities, _ = gradient_of_one_update("imitation", monkeypatch, **settings)
    assert gradient == pytest.approx((probabilities - [[0, 0, 1], [1, 0, 0]]) / len(COSTS), abs=1e-6)


@pytest.mark.parametrize(("teacher", "method"), [(None, "cheapest"), ("dearest", "dearest")])
def test_it_learns_the_best_arm_or_its_teachers(teacher, method, arms, tmp_path):
    recipe = {"imitation": {"teacher": teacher}, "validation": {"keep": "last"}}
    model = graphsched.train(arms, out=tmp_path, algorithm="imitation", updates=5, **recipe)
    for instance in graphsched.generate(arms, 5, 10):
        expected = graphsched.solve(arms, instance, method=method).solution
        assert graphsched.solve(arms, instance, model=model).solution == expected


def test_a_teacher_solves_an_instance_once_and_as_its_method_does():
    problem, (shop,) = get_problem("jobshop"), graphsched.generate("jobshop", "5x4")
    for method in ("spt", "policy"):
        teacher = Teacher(problem, ImitationSettings(teacher=method))
        assert teacher(shop) == graphsched.solve("jobshop", shop, method=method).solution
        assert teacher(shop) is teacher(shop)


def test_search_teaches_from_the_best_baseline_within_its_budget():
    problem, (instance,) = get_problem("workflow"), graphsched.generate("workflow", "5x2")
    settings = ImitationSettings(teacher="search", teacher_seconds=9, teacher_iterations=7)
    with mock.patch.object(type(problem), "search_within") as search:
        assert Teacher(problem, settings)(instance) is search.return_value
    _, start, budget, _ = search.call_args.args
    assert start == graphsched.solve("workflow", instance, method="green-heft").solution
    assert (budget.seconds, budget.iterations) == (9, 7)


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("relay --algorithm imitation", "rewards of their own"),
        ("relay --teacher zeros", "imitation.teacher: the environment of relay cannot follow a solution"),
        ("jobshop --teacher mwrk", "unknown method 'mwrk'; did you mean 'mwkr'"),
        ("jobshop --teacher mwkr --algorithm ppo", "--teacher is for the algorithm imitation"),
    ],
)
def test_what_cannot_be_imitated_is_refused(arguments, message, tmp_path, capsys):
    assert run("train", *arguments.split(), "--out", tmp_path / "run") == 2
    assert message in capsys.readouterr().err
    assert not (tmp_path / "run").exists()


def test_a_single_episode_has_no_best(tmp_path):
    with pytest.raises(InputError, match="repeats must be 2 or more"):
        graphsched.train("jobshop", out=tmp_path, algorithm="imitation", imitation={"repeats": 1})
