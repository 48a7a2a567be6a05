"""The generator of workflow instances, with each shape of DAG."""

import pytest

import graphsched
from graphsched.io.paths import bundled
from graphsched.training.recipe import read_recipe, resolve


@pytest.mark.parametrize("shape", ["mixed", "layered", "gnp", "fork-join", "deep", "trace"])
def test_the_generator_gives_a_dag_of_the_size_asked_for(shape):
    for tasks in (1, 2, 3, 5, 9, 64):
        for instance in graphsched.generate("workflow", f"{tasks}x3", 12, shape=shape):
            parent, child = instance.workflow.edges.T
            assert (len(instance.workflow.ids), len(instance.cluster.vms)) == (tasks, 3)
            assert ((parent >= 0) & (parent < child) & (child < tasks)).all()


@pytest.mark.parametrize("size", ["2", "5x2", "40x9"])
@pytest.mark.parametrize("settings", [{}, {"vary_goal": True, "shape": "deep"}])
def test_the_reference_preset(size, settings):
    for instance in graphsched.generate("workflow", size, 8, preset="reference", **settings):
        workflow, cluster = instance.workflow, instance.cluster
        owners = [task_id.partition(":")[0] for task_id in workflow.ids]
        assert 2 <= len(set(owners)) <= 4 and not workflow.arrival_s.any()
        assert all(owners[parent] == owners[child] for parent, child in workflow.edges)
        assert [(host.curve.repeats, host.curve.times_s[-1]) for host in cluster.hosts] == [
            (True, 86_400)
        ] * 4
        assert len({vm.host for vm in cluster.vms}) == (2 if size == "5x2" else 4)
        assert not instance.goal.insertion


@pytest.mark.parametrize("size", ["1x1", "3x2", "40x6"])
def test_instances_with_cores_and_running_ones_have_the_size_asked_for_and_can_be_solved(size):
    instances = graphsched.generate(
        "workflow", size, 30, cores_share=0.5, running_share=0.5, deadline_share=0.3
    )
    assert {f"{len(each.workflow.ids)}x{len(each.cluster.vms)}" for each in instances} == {size}
    assert {each.cluster.has_cores for each in instances} == {True, False}
    assert {bool(each.reservations) for each in instances} == {True, False}
    assert all(graphsched.solve("workflow", each, method="heft").feasible for each in instances)


def test_a_seed_gives_the_instance_of_the_first_release():
    (instance,) = graphsched.generate("workflow", "30x4", seed=3, vary_goal=True, deadline_share=1)
    assert (instance.workflow.work_mi.sum(), instance.goal.deadline) == pytest.approx((7313565.0, 9581.779))


def test_the_reference_recipe_trains_a_gin_on_the_relative_reward(tmp_path):
    path = bundled("train", "reference-workflow.toml")
    assert resolve(read_recipe(path)).generator["preset"] == "reference"
    small = {"sizes": ["8x3"], "ppo": {"instances": 2, "minibatches": 1}, "validation": {"instances": 1}}
    model = graphsched.train(path, out=tmp_path, updates=1, **small)
    assert (model.policy.settings.encoder, model.env.reward) == ("gin", "relative")
    (instance,) = graphsched.generate("workflow", "12", preset="reference")
    assert graphsched.solve("workflow", instance, method="policy", model=model).feasible
