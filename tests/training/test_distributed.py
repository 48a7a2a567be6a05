"""Training on several ranks, which talk over loopback."""

import json
import socket
import subprocess
import sys
from pathlib import Path

import torch
from torch.nn.utils import parameters_to_vector

import graphsched
from graphsched.nn.model import read_model
from graphsched.training.distributed import ProcessGroup
from graphsched.training.recipe import resolve
from graphsched.training.trainer import Trainer

PROGRAM = Path(__file__).with_name("torchrun_program.py")


def test_two_ranks_play_their_own_episodes_and_hold_the_same_weights(tmp_path, monkeypatch):
    monkeypatch.setenv("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    with socket.create_server(("127.0.0.1", 0)) as server:
        free_port = server.getsockname()[1]
    torchrun = (
        f"-m torch.distributed.run --nproc-per-node 2 --master-addr 127.0.0.1 --master-port {free_port}"
    )
    subprocess.run([sys.executable, *torchrun.split(), PROGRAM], cwd=tmp_path, check=True, timeout=400)

    first, second = (json.loads((tmp_path / f"{rank}.json").read_text()) for rank in range(2))
    stored = graphsched.load_model(tmp_path / "run0/latest.safetensors").policy
    assert first["weights"] == second["weights"] == parameters_to_vector(stored.parameters()).tolist()
    assert len({*first["returns"], *second["returns"]}) == 8
    assert first["gradients"] == second["gradients"] == [1.5, 2.0, None]
    assert not (tmp_path / "run1").exists()

    stopped, diverged = first["ends"]
    assert second["ends"] == [diverged]  # Only the leader warns of a signal.
    assert "stopped by a signal after 2 updates" in stopped
    assert "diverged in update 3: the loss is not finite" in diverged
    for name in ("stopped", "diverged"):
        assert read_model(tmp_path / name / "latest.safetensors").notes["update"] == 2


def test_instances_that_are_made_while_waiting_change_no_weight():
    made_while_waiting = []

    class AlwaysWaiting(ProcessGroup):
        def average_gradients(self, weights, idle_work=(), **_):
            made_while_waiting.append(next(idle_work))

    def trained_weights(processes):
        stated = {"sizes": [3, 5, 7], "curriculum": True, "ppo": {"instances": 4, "minibatches": 2}}
        trainer = Trainer(resolve({"problem": "jobshop", "updates": 3, **stated}), processes)
        for _ in range(3):
            trainer.update()
        return trainer.model.policy.parameters()

    assert all(map(torch.equal, trained_weights(ProcessGroup()), trained_weights(AlwaysWaiting())))
    assert len(made_while_waiting) == 6
