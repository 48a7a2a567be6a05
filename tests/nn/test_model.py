"""Model files."""

import json
import math

import pytest
import torch
from safetensors import safe_open
from safetensors.torch import load_file, save, save_file

import graphsched
from graphsched import InputError
from graphsched.core import get_problem
from graphsched.io.paths import bundled
from graphsched.nn.model import Model
from graphsched.nn.runner import PolicyRunner
from tests.nn.untrained import policy_env_graphs
from tests.running import run

SHIPPED = bundled("models", "workflow", "model.safetensors")


def with_header(path, **changes):
    """Write a copy of the shipped model with some keys of its header changed."""
    with safe_open(SHIPPED, "pt") as file:
        header = json.loads(file.metadata()["graphsched"])
    save_file(load_file(SHIPPED), path, {"graphsched": json.dumps(header | changes)})
    return path


def test_a_saved_model_loads_with_the_same_weights(tmp_path):
    model = graphsched.load_model("workflow")
    model.save(tmp_path / "copy.safetensors")
    copy = graphsched.load_model(tmp_path / "copy.safetensors")
    torch.testing.assert_close(copy.policy.state_dict(), model.policy.state_dict(), rtol=0, atol=0)
    assert copy.env == model.env
    assert SHIPPED.stat().st_size < 2_000_000


def test_a_bad_model_is_refused_with_the_cause(tmp_path, write):
    message_of_path = {
        write("cut", SHIPPED.read_bytes()[:-100]): "not a whole graphsched model",
        with_header(tmp_path / "newer", format=2): "has format 2.*upgrade",
        with_header(tmp_path / "features", schema_version=99): "version 99 of the features",
        with_header(tmp_path / "shape", network={"width": 8}): "do not fit",
        with_header(tmp_path / "deeper", network={"depth": 3}): "do not fit",
        with_header(tmp_path / "shallower", network={"depth": 1}): "do not fit",
        write("foreign", save({"weight": torch.ones(1)})): "not a whole graphsched model",
        write("listed", save({"weight": torch.ones(1)}, {"graphsched": "[]"})): "header is no JSON object",
        tmp_path / "absent": "does not exist",
        tmp_path: "holds no",
    }
    for path, message in message_of_path.items():
        with pytest.raises(InputError, match=f"{path.name}: .*{message}"):
            graphsched.load_model(path)
        with pytest.raises(InputError, match=f"{path.name}: .*{message}"):
            graphsched.solve("workflow", method="policy", model=path)
    with pytest.raises(InputError, match="a model for workflow, not for relay"):
        graphsched.solve("relay", graphsched.generate("relay", 2)[0], model=SHIPPED)


@pytest.mark.parametrize("value", [math.nan, -math.inf])
def test_a_model_that_diverged_is_refused_wherever_it_is_opened(value, tmp_path, capsys):
    model, path = graphsched.load_model("jobshop"), tmp_path / "best.safetensors"
    with torch.no_grad():
        model.policy.heads[0][0].own.weight[3, 1] = value
    model.save(path)
    with pytest.raises(
        InputError, match=r"best.safetensors: .*'heads.0.0.own.weight' is not finite.*diverged"
    ):
        graphsched.load_model(path)
    assert run("solve", "jobshop", "--model", tmp_path) == 2
    assert run("train", "jobshop", "--init", path, "--updates", 1, "--out", tmp_path / "run") == 2
    assert capsys.readouterr().err.count("the run that made it diverged") == 2
    assert not (tmp_path / "run").exists()


def test_the_file_that_a_folder_stands_for_is_recorded_as_an_input(monkeypatch):
    recorded = []
    monkeypatch.setattr("graphsched.nn.fast.model_file.record_input", recorded.append)
    graphsched.load_model(SHIPPED.parent)
    assert recorded == [SHIPPED]


@pytest.mark.parametrize(
    ("features", "refresh"), [("expert", "never"), ("expert", "always"), ("raw", "always")]
)
def test_embed_gives_the_encoder_s_output_at_the_start_of_an_episode(features, refresh):
    policy, env, graphs = policy_env_graphs("jobshop", ["4x3"], features=features, refresh=refresh, width=8)
    seen = []
    policy.encoder.layers[-1].register_forward_hook(lambda layer, inputs, output: seen.append(output))
    if features == "raw":  # Its environment has already placed the operations that leave no choice.
        policy.encode(graphs)
    else:
        PolicyRunner(policy, env, graphs, learning=False)

    model = Model(
        "jobshop", policy.train(), get_problem("jobshop").with_features(features).env_settings(), features
    )
    (instance,) = graphsched.generate("jobshop", "4x3")
    embeddings, operations = model.embed(instance), graphsched.inspect("jobshop", instance)["operations"]
    shapes = {node_type: rows.shape for node_type, rows in embeddings.items()}
    assert shapes == {"operation": (operations, 8), "job": (4, 8), "machine": (3, 8)}
    torch.testing.assert_close(embeddings, seen[0])
    assert policy.training
    assert not embeddings["job"].requires_grad


def test_embed_takes_what_read_takes(write):
    model, path = graphsched.load_model("workflow"), write("tasks.csv", "id,runtime,parents\na,5,\nb,3,a\n")
    from_file = model.embed(path, carbon_weight=0.9)
    torch.testing.assert_close(from_file, model.embed(graphsched.read("workflow", path, carbon_weight=0.9)))
    assert len(from_file["task"]) == 2 < len(model.embed()["task"])
    with pytest.raises(InputError, match="did you mean 'carbon_weight'"):
        model.embed(path, carbon_wieght=0.9)
