"""Generated datasets: their manifests, their graphs, and training on them."""

import hashlib
import json
import shutil
import signal

import pytest
import torch
from torch_geometric.loader import DataLoader

import graphsched
from graphsched import InputError, InputWarning
from graphsched.core import bundled, get_problem
from graphsched.nn.batch import collate
from graphsched.studies.datasets import produce
from graphsched.training import instances
from graphsched.training.recipe import read_settings
from tests.running import run
from tests.studies.signalling import read_until, started

SIZES = {"workflow": "1-12x3", "edge": "2-5x2", "pricing": "2-3x2", "timetable": "10-20", "jobshop": "1-5x3"}


@pytest.mark.parametrize("name", SIZES)
def test_a_dataset_is_what_its_manifest_says_and_batches_in_pyg(name, tmp_path):
    problem = get_problem(name)
    generated = graphsched.generate(name, SIZES[name], 5, seed=3, out=tmp_path)
    splits = json.loads((tmp_path / "manifest.json").read_text())["splits"]
    assert {split: len(entries) for split, entries in splits.items()} == {
        "train": 3,
        "validation": 1,
        "test": 1,
    }
    (entry,) = splits["test"]
    file = tmp_path / "test" / entry["file"]
    assert entry["sha256"] == hashlib.sha256(file.read_bytes()).hexdigest()
    assert entry["reference"] == pytest.approx(
        graphsched.solve(name, file, method=problem.best_baseline).objective
    )

    (batch,) = DataLoader(graphsched.load_dataset(tmp_path), batch_size=3)
    expected = collate(problem.schema, [problem.graph(instance) for instance in generated[:3]])
    assert batch.y.tolist() == [entry["reference"] for entry in splits["train"]]
    for node_or_edge_type in [*problem.schema.nodes, *problem.schema.edges]:
        for key, tensor in expected[node_or_edge_type].items():
            torch.testing.assert_close(batch[node_or_edge_type][key], tensor)


@pytest.mark.parametrize("name", SIZES)
def test_each_bundled_recipe_makes_instances_of_its_problem(name):
    first = next(produce(read_settings(bundled("datasets", f"{name}.toml")), None))
    assert type(first) is type(graphsched.generate(name, SIZES[name])[0])


def test_a_recipe_gives_each_split_its_sizes_and_the_same_bytes_again(write, tmp_path):
    recipe = write(
        "d.toml",
        'problem = "jobshop"\ntrain = {sizes = [3], count = 2}\ntest = {sizes = ["4x2", 9], count = 2}',
    )
    assert [run("generate", recipe, "--out", tmp_path / name) for name in "ab"] == [0, 0]
    assert (tmp_path / "a/manifest.json").read_text() == (tmp_path / "b/manifest.json").read_text()
    assert [len(graph["job"].x) for graph in graphsched.load_dataset(tmp_path / "a", "test")] == [4, 9]


def test_a_changed_file_is_refused_and_a_stray_one_left_out(tmp_path):
    graphsched.generate("jobshop", "3x3", 2, out=tmp_path)
    shutil.copy(first := tmp_path / "train/jobshop-00000.txt", tmp_path / "train/copy.txt")
    with pytest.warns(InputWarning, match="does not list 1 file"):
        assert len(graphsched.load_dataset(tmp_path)) == 2
    with pytest.raises(InputError, match="is a dataset for jobshop, not for edge"):
        graphsched.train("edge", dataset=tmp_path, out=tmp_path / "run")
    first.write_text("1 1\n0 1")
    with pytest.raises(InputError, match=r"00000.txt: is not the file that manifest.json lists"):
        graphsched.load_dataset(tmp_path)
    assert len(graphsched.load_dataset(tmp_path / "train", problem="jobshop")) == 3


def test_streaming_trains_the_same_weights_and_never_opens_the_test_split(tmp_path, monkeypatch):
    graphsched.generate("jobshop", "4x3", 10, out=tmp_path / "data")
    shutil.rmtree(tmp_path / "data/test")
    models = []
    for cache_bytes in (2**30, 0):
        monkeypatch.setattr(instances, "_KEPT_BYTES", cache_bytes)
        models.append(
            graphsched.train("jobshop", dataset=tmp_path / "data", updates=2, out=tmp_path / str(cache_bytes))
        )
    torch.testing.assert_close(*(model.policy.state_dict() for model in models), rtol=0, atol=0)


@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGKILL])
def test_a_stopped_generate_leaves_no_dataset_and_can_be_run_again(number, tmp_path):
    arguments = "generate", "jobshop", "--size", "3x3", "--out", tmp_path, "--count"
    with started("-m", "graphsched", *arguments, 10**6) as process:
        read_until(process, "of 1000000 instances written")
        with pytest.raises(InputError, match="in use by another running process"):
            graphsched.generate("jobshop", "3x3", out=tmp_path)
        process.send_signal(number)
        assert "Traceback" not in process.stderr.read()
        assert process.wait() == (1 if number == signal.SIGTERM else -number)
    assert not list(tmp_path.glob("[!.]*"))
    with pytest.raises(InputError, match=r"has not finished|has no instance files"):
        graphsched.load_dataset(tmp_path, problem="jobshop")
    assert run(*arguments, 3) == 0
    assert len(list(tmp_path.rglob("*.txt"))) == 3


def test_a_generate_that_was_killed_while_moving_its_splits_is_refused_and_replaced(tmp_path):
    graphsched.generate("jobshop", "3x3", 10, out=tmp_path)
    (tmp_path / ".unfinished").mkdir()
    for name in ("test", "manifest.json"):
        (tmp_path / name).rename(tmp_path / ".unfinished" / name)
    with pytest.raises(InputError, match="generate has not finished"):
        graphsched.train("jobshop", dataset=tmp_path, updates=0, out=tmp_path / ".run")
    graphsched.generate("jobshop", "3x3", 3, out=tmp_path)
    assert len(list(tmp_path.glob("*/*.txt"))) == 3
    with pytest.raises(InputError, match="cannot be written"):
        graphsched.generate("jobshop", "3x3", out=tmp_path / "manifest.json" / "below")
