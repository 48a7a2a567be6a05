"""The program that `test_distributed.py` runs on two ranks. Each writes what it observed to RANK.json."""

import json
import os
import signal
import warnings
from pathlib import Path

import torch
from torch.nn.utils import parameters_to_vector

import graphsched
from graphsched.rl.guards import DivergenceError
from graphsched.rl.learner import Learner
from graphsched.training.distributed import ProcessGroup
from graphsched.training.trainer import Trainer


def train_and_resume(rank):
    """Return this rank's mean return in each update, and its last weights."""
    observed = {"returns": []}
    update = Trainer.update

    def observed_update(trainer):
        (metrics,) = update(trainer)
        observed["returns"].append(metrics["return"])
        observed["weights"] = parameters_to_vector(trainer.model.policy.parameters()).tolist()
        return [metrics]

    Trainer.update = observed_update
    # Each rank names another folder, as on machines without a shared disk. Only the leader's may be used.
    recipe = {
        "out": f"run{rank}",
        "sizes": ["3-6x3"],
        "ppo": {"instances": 4},
        "validation": {"instances": 2},
    }
    graphsched.train("jobshop", updates=2, **recipe)
    graphsched.train("jobshop", updates=4, resume=True, **recipe)
    Trainer.update = update
    return observed


def ends_of_runs(rank):
    """Let only rank 1 meet a signal, and then a loss that is not finite, in a run's third update."""

    class Unlucky(Learner):
        distributed = True
        updates = 0

        def update(self, batch):
            self.updates += 1
            loss = batch.score(batch.play()).log_prob.mean()
            batch.step(mishap(loss) if (rank, self.updates) == (1, 3) else loss)

    graphsched.register_learner("unlucky", Unlucky)
    recipe = {
        "algorithm": "unlucky",
        "updates": 9,
        "sizes": ["3x3"],
        "validation": {"instances": 2, "every": 1},
    }
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("always")

        def mishap(loss):
            signal.raise_signal(signal.SIGTERM)
            return loss

        graphsched.train("jobshop", out="stopped", **recipe)
    ends = [str(each.message) for each in caught if each.category is graphsched.InputWarning]
    try:

        def mishap(loss):
            return loss / 0

        graphsched.train("jobshop", out="diverged", **recipe)
    except DivergenceError as error:
        ends.append(str(error))
    return ends


def averaged_gradients(rank):
    """Average the gradients of weights that have one on both ranks, on one, and on neither."""
    on_both, on_one, on_neither = weights = [torch.nn.Parameter(torch.zeros(1)) for _ in range(3)]
    on_both.grad = torch.tensor([1.0 + rank])
    on_one.grad = torch.tensor([4.0]) if rank else None
    ProcessGroup(rank, world_size=2).average_gradients(weights)
    return [on_both.grad.item(), on_one.grad.item(), on_neither.grad]


if __name__ == "__main__":
    torch.distributed.init_process_group("gloo")
    rank = int(os.environ["RANK"])
    observed = {**train_and_resume(rank), "gradients": averaged_gradients(rank), "ends": ends_of_runs(rank)}
    Path(f"{rank}.json").write_text(json.dumps(observed))
    torch.distributed.destroy_process_group()
