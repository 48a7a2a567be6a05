"""Whole studies in this process or in local workers: their rows, resuming, failures and regimes."""

import os
import signal

import numpy as np
import pytest
import torch
from torch_geometric.nn import GATConv, GraphConv

import graphsched
from graphsched import InputError
from graphsched.core.registry.plugins import REGISTERED
from graphsched.io.atomic import locked
from tests.running import run
from tests.studies.signalling import read_until, started

# An encoder with the wrong output width, one that kills its process, and one that works.
graphsched.register_encoder("unfit", lambda width, _: GraphConv(width, width + 1))
graphsched.register_encoder("fatal", lambda *_: os._exit(1))
graphsched.register_encoder(
    "gat1", lambda width, edge_dim: GATConv(width, width, edge_dim=edge_dim, add_self_loops=False)
)


def test_rows_are_checked_objectives_of_the_cells_models_on_common_instances(write_study, tmp_path):
    graphsched.generate("jobshop", "6x4", 20, out=tmp_path / "data")
    text = 'test.dataset = "data"\n[grid]\ndepth = [0, 1]\nppo.clip = [0.1]\ndrop_edges = ["", "precedes"]'
    rows = graphsched.study(write_study(text), out=tmp_path / "out").rows
    assert len(rows) == 4 * 2 * 2
    for row in rows:
        file = tmp_path / "data/test" / row["instance"]
        model = graphsched.load_model(tmp_path / "out/cells" / row["cell"])
        results = graphsched.compare("jobshop", file, methods=["policy", "mwkr"], model=model).results
        assert (row["objective"], row["baseline_objective"]) == (
            results["policy"].objective,
            results["mwkr"].objective,
        )
        assert row["score"] == row["objective"] / row["baseline_objective"]
        assert model.policy.settings.depth == int(row["depth"])
        assert len(model.policy.encoder.edge_types) == 6 - (row["drop_edges"] == "precedes")


def test_a_wider_grid_or_a_new_test_trains_only_what_is_new(write_study, tmp_path):
    graphsched.study(
        write_study('test = {sizes = [4], instances = 2}\ngrid.encoder = ["none"]'), out=tmp_path / "out"
    )
    modified_ns = {file: file.stat().st_mtime_ns for file in tmp_path.glob("out/cells/*/model.safetensors")}
    wider = write_study('test = {scales = [1, 3], instances = 2}\ngrid.encoder = ["none", "gat1"]')
    rows = graphsched.study(wider, out=tmp_path / "out").rows
    assert len(rows) == 16 and {row["size"] for row in rows} == {"4x3", "12x3"}
    assert len(modified_ns) == 2 and all(
        file.stat().st_mtime_ns == time_ns for file, time_ns in modified_ns.items()
    )


def test_a_cell_that_fails_or_kills_its_process_does_not_stop_the_rest(write_study, tmp_path, capsys):
    path = write_study('test.instances = 2\ngrid.encoder = ["unfit", "fatal", "gat1"]')
    path.write_text(path.read_text().replace("[0, 1]", "[0]"))
    assert run("study", path, "--out", tmp_path / "out", "--workers", 2) == 1
    assert "2 cell(s) failed" in capsys.readouterr().err
    assert "gives the shape (2, 9)" in (tmp_path / "out/tables.md").read_text()
    assert (tmp_path / "out/results.csv").read_text().count("jobshop,gat1") == 2


def test_every_regime_runs_and_a_joint_cell_shares_its_layers(write_study, tmp_path):
    text = 'test.instances = 2\ngrid.regime = ["alone", "joint", "unseen"]'
    rows = graphsched.study(write_study(text, '["jobshop", "relay"]'), out=tmp_path / "out").rows
    assert len(rows) == 2 * 3 * 2 * 2
    cell = next(row["cell"] for row in rows if row["regime"] == "joint")
    layers = (
        graphsched.load_model(tmp_path / "out/cells" / cell / name).policy.encoder.layers
        for name in ("jobshop", "relay")
    )
    torch.testing.assert_close(*(module.state_dict() for module in layers), rtol=0, atol=0)


def test_another_folder_is_not_written_into(write_study, tmp_path):
    with pytest.raises(InputError, match="not by a study"):
        graphsched.study(write_study(""), out=tmp_path)


def test_a_folder_that_is_held_or_cannot_be_written_is_refused(write_study, tmp_path):
    with locked(tmp_path / "out"), pytest.raises(InputError, match="in use by another running process"):
        graphsched.study(write_study(""), out=tmp_path / "out")
    with pytest.raises(InputError, match="cannot be written"):
        graphsched.study(write_study(""), out=tmp_path / "study.toml" / "below")


def test_a_cell_that_diverges_fails_and_the_others_get_both_means(write_study, tmp_path):
    path = write_study("test.instances = 5\ngrid.learning_rate = [0.003, 1e9]")
    path.write_text(path.read_text().replace("updates = 2", "updates = 3"))
    with pytest.warns(graphsched.InputWarning, match="diverged"):
        outcome = graphsched.study(path, out=tmp_path / "out")
    assert len(outcome.failures) == 2 and all("diverged" in cause for cause in outcome.failures.values())
    assert {row["learning_rate"] for row in outcome.rows} == {"0.003"}

    scores = sorted(row["score"] for row in outcome.rows)
    middle_half = (scores[2] / 2 + sum(scores[3:7]) + scores[7] / 2) / 5
    tables = (tmp_path / "out/tables.md").read_text()
    for name, value in (("mean", np.mean(scores)), ("interquartile mean", middle_half)):
        table = tables.split(f"that of mwkr, {name}**")[1].split("**")[0]
        assert f"| learning_rate 0.003 | {value:.3f}" in table


def test_a_training_that_ctrl_c_cuts_short_is_not_a_finished_cell(write_study, tmp_path):
    class Interrupting(GraphConv):
        def forward(self, x, edge_index):
            if torch.is_grad_enabled() and os.environ.pop("INTERRUPT", None):
                signal.raise_signal(signal.SIGINT)
            return super().forward(x, edge_index)

    graphsched.register_encoder("interrupting", lambda width, _: Interrupting(width, width))
    path = write_study('test.instances = 2\ngrid.encoder = ["none", "interrupting"]')
    path.write_text(path.read_text().replace("[0, 1]", "[0]"))
    os.environ["INTERRUPT"] = "once"
    try:
        with pytest.warns(graphsched.InputWarning, match="was interrupted"):
            outcome = graphsched.study(path, out=tmp_path / "out")
    finally:
        del REGISTERED.encoders["interrupting"]
    assert outcome.interrupted and not outcome.failures
    assert {row["encoder"] for row in outcome.rows} == {"none"}
    assert not list(tmp_path.glob("out/cells/*interrupting*"))


def test_sigterm_ends_a_study_with_a_report_of_its_finished_cells(write_study, tmp_path):
    path = write_study("test.instances = 2\ngrid.updates = [1, 1000000]")
    with started("-m", "graphsched", "study", path, "--out", tmp_path / "out") as process:
        read_until(process, "2 of 5: jobshop")
        process.terminate()
        assert "Traceback" not in process.stderr.read()
        assert process.wait() == 1
    assert len(list(tmp_path.glob("out/cells/*/training.json"))) == 1
    assert len((tmp_path / "out/results.csv").read_text().splitlines()) == 1 + 2
    assert "was interrupted" in (tmp_path / "out/report.html").read_text()
