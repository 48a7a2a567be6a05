"""Whole training runs: repeating, resuming and extending them, and what they leave in the run folder."""

import csv
import itertools
import os
import subprocess
import sys
import time
import tomllib

import numpy as np
import pytest
import torch

import graphsched
from graphsched import InputError

TINY_RECIPE = """
problem = "workflow"
sizes = ["6-14x2-4"]
[ppo]
instances = 4
repeats = 2
minibatches = 2
[validation]
instances = 4
every = 3
"""


@pytest.fixture
def tiny_recipe(write):
    return write("tiny.toml", TINY_RECIPE)


def stored_weights(run, name="latest"):
    return graphsched.load_model(run / f"{name}.safetensors").policy.state_dict()


def equal_weights(one, other):
    return all(torch.equal(one[name], other[name]) for name in one)


def metric_rows(run):
    """Return the rows of `metrics.csv` without the times, which differ from run to run."""
    with (run / "metrics.csv").open() as file:
        return [
            {name: cell for name, cell in row.items() if name != "seconds"} for row in csv.DictReader(file)
        ]


def test_a_seed_fixes_the_weights_and_a_run_can_be_extended(tiny_recipe, tmp_path):
    whole, extended, other_seed = tmp_path / "whole", tmp_path / "extended", tmp_path / "other_seed"
    graphsched.train(tiny_recipe, out=whole, seed=1, updates=6)
    graphsched.train(tiny_recipe, out=extended, seed=1, updates=4)
    graphsched.train(tiny_recipe, out=other_seed, seed=2, updates=6)
    assert not equal_weights(stored_weights(whole), stored_weights(extended))
    graphsched.train("workflow", out=extended, updates=6, resume=True)
    assert equal_weights(stored_weights(whole), stored_weights(extended))
    assert not equal_weights(stored_weights(whole), stored_weights(other_seed))


def test_a_disk_that_fills_at_any_write_loses_nothing(tiny_recipe, tmp_path, monkeypatch):
    def fsync_until_full(_):
        if next(writes_left, None) is None:
            raise OSError(28, "No space left on device")

    graphsched.train(tiny_recipe, out=tmp_path / "whole", updates=4)
    for writes in itertools.count():
        out, writes_left = tmp_path / str(writes), iter(range(writes))
        with monkeypatch.context() as patch:
            patch.setattr(os, "fsync", fsync_until_full)
            try:
                graphsched.train(tiny_recipe, out=out, updates=4)
                break
            except InputError as error:
                assert "No space left" in str(error)
        graphsched.train(tiny_recipe, out=out, updates=4, resume=True)
        for name in ("latest", "best"):
            assert equal_weights(stored_weights(out, name), stored_weights(tmp_path / "whole", name))
        assert metric_rows(out) == metric_rows(tmp_path / "whole")
    assert writes > 6


def test_a_killed_run_resumes_to_the_same_weights_and_metrics(write, tmp_path):
    recipe = write("linear.toml", TINY_RECIPE.replace("[ppo]", '[ppo]\ndecay = "linear"'))
    whole, killed = tmp_path / "whole", tmp_path / "killed"
    graphsched.train(recipe, out=whole, updates=40)
    kills_itself = (
        "import os, signal, sys, graphsched\n"
        "def kill(_, metrics): metrics['update'] < 8 or os.kill(os.getpid(), signal.SIGKILL)\n"
        "graphsched.train(sys.argv[1], out=sys.argv[2], updates=40, on_update=kill)"
    )
    subprocess.run([sys.executable, "-c", kills_itself, recipe, killed], check=False)
    assert 5 < len(metric_rows(killed)) < 40
    graphsched.train(recipe, out=killed, resume=True)
    assert equal_weights(stored_weights(whole), stored_weights(killed))
    assert equal_weights(stored_weights(whole, "best"), stored_weights(killed, "best"))
    assert metric_rows(whole) == metric_rows(killed)


def test_a_run_folder_holds_a_recipe_that_reproduces_it(tiny_recipe, tmp_path):
    run = tmp_path / "run"
    graphsched.train(tiny_recipe, out=run, updates=4, encoder="sage")
    recipe = tomllib.loads((run / "recipe.toml").read_text())
    assert (recipe["format"], recipe["network"]["encoder"], recipe["ppo"]["clip"]) == (1, "sage", 0.2)
    assert [bool(row["validation_ratio"]) for row in metric_rows(run)] == [False, False, True, True]
    assert any((run / "tensorboard").iterdir())
    graphsched.train(run / "recipe.toml", out=tmp_path / "again")
    assert equal_weights(stored_weights(run), stored_weights(tmp_path / "again"))


def test_init_takes_the_network_and_a_dataset_replaces_the_generator(tiny_recipe, tmp_path):
    graphsched.generate("workflow", "8x2", 3, out=tmp_path / "data")
    graphsched.train(
        tiny_recipe, out=tmp_path / "a", updates=2, network={"width": 8}, dataset=tmp_path / "data"
    )
    graphsched.train(tiny_recipe, out=tmp_path / "b", updates=0, init=tmp_path / "a")
    assert equal_weights(stored_weights(tmp_path / "a", "best"), stored_weights(tmp_path / "b"))
    held_out = graphsched.solve(
        "workflow", tmp_path / "data/validation/workflow-00001.json", method="green-heft"
    )
    assert float(metric_rows(tmp_path / "a")[-1]["baseline"]) == pytest.approx(held_out.objective, rel=1e-5)


def test_training_from_nothing_soon_beats_heft(tmp_path):
    model = graphsched.train(
        "workflow", out=tmp_path, updates=10, sizes=["20-40x4-8"], validation={"instances": 8}
    )
    instances = graphsched.generate("workflow", 50, 20, carbon_weight=0.75)
    results = [graphsched.solve("workflow", each, method="policy", model=model) for each in instances]
    # The objective is scaled so that HEFT's is 1.
    assert np.mean([result.objective for result in results]) < 0.97


def test_a_run_is_never_overwritten_or_resumed_as_another(tiny_recipe, tmp_path):
    graphsched.train(tiny_recipe, out=tmp_path / "run", updates=1)
    with pytest.raises(InputError, match="give --resume"):
        graphsched.train(tiny_recipe, out=tmp_path / "run", updates=1)
    with pytest.raises(InputError, match="seed: differs"):
        graphsched.train(tiny_recipe, out=tmp_path / "run", seed=5, resume=True)


def test_a_budget_in_cpu_time_ends_the_run(tiny_recipe, tmp_path, monkeypatch):
    ticks, shares = itertools.count(step=10), []
    monkeypatch.setattr(time, "process_time", lambda: next(ticks))  # Each update takes 10 s.
    graphsched.train(
        tiny_recipe, out=tmp_path / "run", cpu_minutes=0.5, on_update=lambda share, _: shares.append(share)
    )
    assert shares == pytest.approx([1 / 3, 2 / 3, 1])
