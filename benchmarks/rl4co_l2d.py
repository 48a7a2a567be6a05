"""Train RL4CO's L2D for given CPU times, and schedule test shops after each. `against_rl4co.py` calls this.

It runs in an environment that has `rl4co` and `torch_geometric`, and does not import graphsched. A job shop
is an integer array [2, jobs, machines] of each operation's machine and processing time.
"""

import argparse
import json
import time
from pathlib import Path
from typing import Any

import lightning
import numpy as np
import torch
from rl4co.envs import JSSPEnv
from rl4co.models import L2DPPOModel
from tensordict import TensorDict

PUBLISHED = {"width": 128, "layers": 3, "instances": 128, "minibatch": 512, "learning_rate": 1e-4}
"""RL4CO's own experiment `scheduling/gnn-ppo`, which is meant for a GPU."""
SETTINGS = {
    "published": PUBLISHED,
    "small": {"width": 64, "layers": 2, "instances": 16, "minibatch": 128, "learning_rate": 3e-4},
    "tiny": {"width": 32, "layers": 2, "instances": 16, "minibatch": 128, "learning_rate": 1e-3},
}
"""The settings that can be chosen. The smaller ones make more updates in minutes on a CPU."""


def to_tensors(shops: np.ndarray) -> TensorDict:
    """Convert [shops, 2, jobs, machines] to what `JSSPEnv.reset` takes."""
    count, _, jobs, machines = shops.shape
    machine, duration = torch.from_numpy(shops).reshape(count, 2, 1, -1).unbind(1)
    first = torch.arange(jobs).repeat(count, 1) * machines
    fields = {
        "start_op_per_job": first,
        "end_op_per_job": first + machines - 1,
        "proc_times": torch.zeros(count, machines, jobs * machines).scatter(1, machine, duration.float()),
        "pad_mask": torch.zeros(count, jobs * machines, dtype=torch.bool),
    }
    return TensorDict(fields, batch_size=[count])


@torch.no_grad()
def greedy_starts(policy: Any, shop: np.ndarray) -> list[int]:
    """Return the start of each operation in one greedy pass."""
    env = JSSPEnv()
    state = env.reset(to_tensors(shop[None]))
    while not state["done"].all():
        state = env.step(policy.act(state, env, phase="test"))["next"]
    return state["start_times"][0].round().long().tolist()


class Checkpoints(lightning.Callback):
    """Prints a line of JSON when each budget is spent. The first update and the tests are not counted."""

    def __init__(self, cpu_minutes: list[float], tests: dict[str, np.ndarray]) -> None:
        self.cpu_minutes, self.tests = sorted(cpu_minutes), tests
        self.episodes, self.began_s = 0, 0.0

    def on_train_batch_end(self, trainer: Any, model: Any, outputs: Any, batch: Any, index: int) -> None:
        if not self.began_s:
            self.began_s = time.process_time()
            return
        self.episodes += len(batch)
        if (spent_s := time.process_time() - self.began_s) >= 60 * self.cpu_minutes[0]:
            starts = {name: greedy_starts(model.policy.eval(), shop) for name, shop in self.tests.items()}
            result = {"budget": self.cpu_minutes.pop(0), "episodes": self.episodes, "cpu_s": spent_s}
            print(json.dumps({**result, "starts": starts}), flush=True)
            model.policy.train()
            self.began_s = time.process_time() - spent_s
            trainer.should_stop = not self.cpu_minutes


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("training", type=Path, help="a .npy file of shops of one size")
    parser.add_argument("tests", type=Path, help="a .npz file of shops by name")
    parser.add_argument("--cpu-minutes", type=float, nargs="+", required=True)
    parser.add_argument("--settings", choices=SETTINGS, required=True)
    given = parser.parse_args()
    settings, shops = SETTINGS[given.settings], np.load(given.training)
    torch.set_num_threads(1)
    lightning.seed_everything(0, verbose=False)

    size = {"num_jobs": shops.shape[2], "num_machines": shops.shape[3]}
    network = {"embed_dim": settings["width"], "num_encoder_layers": settings["layers"]}
    model = L2DPPOModel(
        JSSPEnv(generator_params=size, stepwise_reward=True, _torchrl_mode=True),
        policy_kwargs={**network, "scaling_factor": 20, "het_emb": False},
        batch_size=settings["instances"],
        mini_batch_size=settings["minibatch"],
        reward_scale="scale",
        optimizer_kwargs={"lr": settings["learning_rate"], "weight_decay": 1e-6},
        train_data_size=1,  # Its own data is not used.
        val_data_size=1,
        test_data_size=1,
    )
    batches = torch.utils.data.DataLoader(
        shops, settings["instances"], shuffle=True, collate_fn=lambda rows: to_tensors(np.stack(rows))
    )
    trainer = lightning.Trainer(
        accelerator="cpu",
        max_epochs=-1,
        limit_val_batches=0,
        callbacks=[Checkpoints(given.cpu_minutes, dict(np.load(given.tests)))],
        barebones=True,
    )
    trainer.fit(model, batches)


if __name__ == "__main__":
    main()
