"""From a study's recipe to its cells and test sets."""

import shutil

import pytest

import graphsched
from graphsched import InputError
from graphsched.core import bundled
from graphsched.core.registry.plugins import REGISTERED
from graphsched.studies.design import design_of
from graphsched.training.recipe import read_settings


def test_a_grid_of_training_sizes_is_tested_at_each_and_learners_have_their_own_keys(write_study):
    path = write_study(
        '[grid]\nsizes = [3, ["5", "7"]]\nalgorithm = ["ppo", "maddpg"]\nlearning_rate = [0.5]'
    )
    design = design_of(read_settings(path), path)
    assert [test_set.size for test_set in design.test_sets] == ["3", "5, 7"]
    recipes = [recipe for cell in design.cells[:2] for recipe in cell.recipes]
    rates = [(recipe.ppo.learning_rate, recipe.ddpg.learning_rate) for recipe in recipes]
    assert rates == [(0.5, 0.003), (0.003, 0.5)]


def test_heads_and_learners_are_axes_and_a_short_key_goes_to_each_cells_learner(write_study, monkeypatch):
    monkeypatch.setitem(REGISTERED.heads, "mine", lambda *_: None)
    monkeypatch.setitem(REGISTERED.learners, "mine", lambda *_: None)
    path = write_study(
        '[grid]\nhead = ["mlp", "mine"]\nalgorithm = ["reinforce", "mine"]\nlearning_rate = [0.5]'
    )
    cells = design_of(read_settings(path), path).cells[:4]
    recipes = [cell.recipes[0] for cell in cells]
    assert [(each.network.head, each.algorithm) for each in recipes] == [
        (head, learner) for head in ("mlp", "mine") for learner in ("reinforce", "mine")
    ]
    assert {each.learner_settings().learning_rate for each in recipes} == {0.5}
    assert [len(cell.code) for cell in cells] == [1, 2, 2, 3]  # The version, and a hash for each plug-in.


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("grid.deph = [1]", "did you mean 'depth'"),
        ("grid.depth = 1", "grid.depth: needs a list"),
        ('grid.encoder = ["gin", "gta"]', "unknown encoder 'gta'"),
        ('grid.drop_edges = ["preceeds"]', "did you mean 'precedes'"),
        ('grid.regime = ["unseen"]', "two or more problems"),
        ("test.sises = [4]", "did you mean 'sizes'"),
        ('for.jobshp.sizes = ["3"]', "did you mean 'jobshop'"),
    ],
)
def test_a_mistake_shows_before_anything_is_written(write_study, tmp_path, text, message):
    with pytest.raises(InputError, match=rf"study.toml: .*{message}"):
        graphsched.study(write_study(text), out=tmp_path / "out")
    assert not (tmp_path / "out").exists()


@pytest.mark.parametrize("path", sorted(bundled("train").glob("study-*.toml")), ids=lambda path: path.name)
def test_each_bundled_study_has_three_seeds_of_every_variant(path, tmp_path):
    network = {"weights": "shared", "depth": 2, "width": 32}
    graphsched.train("relay", out=tmp_path / "runs/joint", updates=0, network=network)
    (tmp_path / "train").mkdir()
    path = shutil.copyfile(path, tmp_path / "train" / path.name)
    assert len({cell.recipes[0].seed for cell in design_of(read_settings(path), path).cells}) >= 3


def test_each_test_size_can_have_its_own_number_of_instances(write_study):
    path = write_study('[test]\nsizes = ["3", "30"]\ninstances_by_size = [8, 2]')
    assert [each.settings.instances for each in design_of(read_settings(path), path).test_sets] == [8, 2]
    path = write_study('[test]\nsizes = ["3", "30"]\ninstances_by_size = [8]')
    with pytest.raises(InputError, match="instances_by_size: needs one number for each of the 2"):
        design_of(read_settings(path), path)
