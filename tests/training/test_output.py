"""The output folder: what is refused before the work, and datasets that are given as lists."""

import shutil
import tomllib

import pytest

import graphsched
from graphsched import InputError
from graphsched.training.trainer import Trainer
from tests.running import run
from tests.training.runs import CASES, SMALL, assert_same_run, checkpoint


def files_in(folder):
    return {file: file.read_bytes() for file in folder.rglob("[!.]*") if file.is_file()}


@pytest.mark.parametrize("resume", [False, True])
def test_an_output_that_is_unwritable_or_holds_an_input_is_refused_before_the_work(
    resume, tmp_path, monkeypatch
):
    monkeypatch.chdir(tmp_path)
    graphsched.generate("jobshop", "3x3", 2, out="data")
    for name in ("model", "mine"):
        (tmp_path / name).mkdir()
    graphsched.load_model("jobshop").save("model/best.safetensors")
    shutil.copy(SMALL, "mine/recipe.toml")
    (tmp_path / "link").symlink_to("model")
    before = files_in(tmp_path)
    monkeypatch.setattr(Trainer, "__init__", lambda *_: pytest.fail("the work began"))
    for recipe, out, settings, message in [
        ("mine/recipe.toml", "mine", {}, r"overwrite an input \(recipe"),
        (SMALL, "link", {"init": "model/best.safetensors"}, r"overwrite an input \(init"),
        (SMALL, "data", {"dataset": "data"}, r"overwrite an input \(dataset"),
        (SMALL, "data/test", {"dataset": "data"}, r"overwrite an input \(dataset"),
        (SMALL, "mine/recipe.toml", {}, "in use by a file"),
        (SMALL, "mine/recipe.toml/run", {}, "cannot be written"),
        (SMALL, "x" * 300, {}, "cannot be written"),
    ]:
        with pytest.raises(InputError, match=message):
            graphsched.train(recipe, out=out, resume=resume, **settings)
    assert files_in(tmp_path) == before


def test_per_agent_heads_need_sizes_that_fix_the_agents(tmp_path, capsys):
    out = tmp_path / "runs" / "mine"
    assert run("train", CASES / "per-agent.toml", "--out", out) == 2
    assert "error: sizes: per-agent heads need the same number of 'agent'" in capsys.readouterr().err
    assert list(tmp_path.iterdir()) == []
    # One validation instance cannot show that the number varies.
    with pytest.raises(InputError, match=r"sizes: .* some have 3 and some 4"):
        graphsched.train(
            "relay", out=out, heads="per-agent", sizes=["3x2", "3-4x2"], validation={"instances": 1}
        )
    mixed = [*graphsched.generate("relay", "2x2"), *graphsched.generate("relay", "3x2", 20)]
    with pytest.raises(InputError, match=r"dataset: .* some have 2 and some 3"):
        graphsched.train("relay", out=out, heads="per-agent", dataset=mixed)
    assert list(tmp_path.iterdir()) == []
    assert (
        run("train", "relay", "--heads", "per-agent", "--sizes", "3x2,3x4", "--updates", 1, "--out", out) == 0
    )
    assert checkpoint(out).model.policy.agents == {"agent": 3}


def test_a_list_of_instances_trains_like_their_folder_and_the_run_can_move_and_resume(tmp_path):
    shops = graphsched.generate("jobshop", "3-5x3", 12)
    (tmp_path / "files").mkdir()
    for index, shop in enumerate(shops):
        graphsched.core.get_problem("jobshop").write(shop, tmp_path / "files" / f"{index:02}")
    recipe = {"validation": {"every": 1}}
    graphsched.train(SMALL, out=tmp_path / "folder", dataset=tmp_path / "files", updates=3, **recipe)

    graphsched.train(SMALL, out=tmp_path / "first", dataset=shops, updates=1, **recipe)
    moved = (tmp_path / "first").rename(tmp_path / "moved")
    assert tomllib.loads((moved / "recipe.toml").read_text())["dataset"] == "instances"
    with pytest.raises(InputError, match="dataset: differs from the run's"):
        graphsched.train(SMALL, out=moved, dataset=shops[::-1], updates=2, resume=True, **recipe)
    graphsched.train(SMALL, out=moved, dataset=shops, updates=2, resume=True, **recipe)
    graphsched.train("jobshop", out=moved, updates=3, resume=True)
    assert_same_run(tmp_path / "folder", moved)
    graphsched.train(moved / "recipe.toml", out=tmp_path / "again")
    assert_same_run(tmp_path / "folder", tmp_path / "again")


@pytest.mark.parametrize(
    ("dataset", "message"), [([], "dataset: has no instances"), ([3], r"dataset\[0\]: .* not int")]
)
def test_a_bad_list_leaves_no_folder(dataset, message, tmp_path):
    with pytest.raises(InputError, match=message):
        graphsched.train(SMALL, out=tmp_path / "run", dataset=dataset)
    assert list(tmp_path.iterdir()) == []
