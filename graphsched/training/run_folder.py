"""A run folder: the resolved recipe, the metrics, the best model, and the checkpoint of the latest one.

`RECIPE`, `BEST` and `LATEST` are the file names of the recipe, the best model and the checkpoint. A resolved
recipe has every default filled in. Besides the model, a model file holds notes, here the `Progress`, and
extra tensors by name, here the state of the optimiser and of the learner. `write_model` takes those three,
and `read_model` returns them.
"""

import csv
import importlib.util
import io
import itertools
from collections.abc import Mapping
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any

import torch

from graphsched.core.errors import InputError
from graphsched.io.atomic import write_atomic
from graphsched.io.text import read_text
from graphsched.nn.model import BEST, LATEST, RECIPE, Model, pop_with_prefix, read_model, write_model
from graphsched.rl.ppo import STATISTICS
from graphsched.training.recipe import Recipe, write_recipe

METRICS = "metrics.csv"
"""The file with a row of metrics for each update."""
INSTANCES = "instances"
"""The subfolder that holds a dataset that was given as a list."""
COLUMNS = (
    "update",  # the updates so far
    "seconds",  # the wall time so far
    "decisions",  # the decisions played so far
    "return",  # the mean sum of an episode's rewards in this update
    *STATISTICS,  # policy_loss, value_loss, entropy, kl, and clipped (the share of PPO's clipped ratios)
    "validation",  # the model's mean objective, if this update was validated
    "baseline",  # the same for the problem's best baseline
    "validation_ratio",  # the first of these two over the second
)
"""The columns of every run. Any other figures that a learner returns follow them."""
_LEARNER_PREFIX = "learner."
"""Begins the names of the weights of `learner_networks` among a checkpoint's extra tensors."""


@dataclass
class Progress:
    """How far a run has come. It is stored with each model in the run folder."""

    update: int = 0
    """The number of finished updates."""
    seconds: float = 0.0
    """The wall time spent, without that of compiling kernels."""
    cpu_seconds: float = 0.0
    """The CPU time spent by the process that writes the folder."""
    decisions: int = 0
    """The decisions played, by all processes together."""
    best: float | None = None
    """The lowest mean validation objective so far, or None if no best model has been saved."""


class RunFolder:
    """Reads and writes the files of one run.

    Several methods take `learner_networks`. Those are the networks that the learner has besides the
    policy, such as MADDPG's critic and target networks. For most it is an empty module.

    Args:
        folder: The folder, which need not exist yet.
    """

    def __init__(self, folder: Path) -> None:
        self.folder = folder
        self._metric_rows: list[dict[str, Any]] = []
        self._tensorboard: Any = None

    def begin(self, recipe: Recipe, progress: Progress) -> None:
        """Store the recipe, and drop the metrics of any updates that the checkpoint does not hold."""
        stated = recipe.model_dump(exclude_none=True)
        if recipe.dataset == str((self.folder / INSTANCES).resolve()):
            stated["dataset"] = INSTANCES  # It counts from the recipe's folder, so the run can be moved.
        write_recipe(self.folder / RECIPE, stated)
        if progress.update and (self.folder / METRICS).exists():
            rows = csv.DictReader(io.StringIO(read_text(self.folder / METRICS)))
            self._metric_rows = list(rows)[: progress.update]
        if importlib.util.find_spec("tensorboard"):
            from torch.utils.tensorboard import SummaryWriter

            # `purge_step` hides what an interrupted run logged from that update on.
            self._tensorboard = SummaryWriter(self.folder / "tensorboard", purge_step=progress.update + 1)

    def log(self, metrics: Mapping[str, float]) -> None:
        """Record the metrics of one update. They reach the CSV file at the next `save`."""
        self._metric_rows.append(
            {name: value if isinstance(value, int) else f"{value:.6g}" for name, value in metrics.items()}
        )
        if self._tensorboard:
            for name in metrics.keys() - {"update"}:
                self._tensorboard.add_scalar(name, metrics[name], metrics["update"])

    def forget_after(self, update: int) -> None:
        """Drop the logged metrics of the updates after this one, which were undone."""
        # Rows that were read from the file hold text, and are never undone.
        self._metric_rows = [
            row
            for row in self._metric_rows
            if not (isinstance(row.get("update"), int) and row["update"] > update)
        ]

    def save(
        self,
        model: Model,
        optimizer: torch.optim.Optimizer,
        learner_networks: torch.nn.Module,
        progress: Progress,
        validation: float | None,
    ) -> None:
        """Write the metrics and the checkpoint, and also the best model if `validation` is the lowest yet.

        The checkpoint goes last. If the process is killed before it, resuming writes the other files again.
        """
        self._write_metrics()
        if validation is not None and (progress.best is None or validation <= progress.best):
            progress.best = validation
            write_model(model, self.folder / BEST, asdict(progress), {})
        extra_tensors = _optimizer_tensors(optimizer) | learner_networks.state_dict(prefix=_LEARNER_PREFIX)
        write_model(model, self.folder / LATEST, asdict(progress), extra_tensors)

    def restore(
        self, model: Model, optimizer: torch.optim.Optimizer, learner_networks: torch.nn.Module
    ) -> Progress:
        """Load the checkpoint into the given objects, and return the progress that it records.

        Raises:
            InputError: If the checkpoint cannot be read, or is of another network or algorithm.
        """
        saved_model, notes, extra_tensors = read_model(self.folder / LATEST)
        if saved_model.policy.settings != model.policy.settings or saved_model.problem != model.problem:
            raise InputError(f"describes another network than {LATEST} holds", self.folder / RECIPE)
        model.policy.load_state_dict(saved_model.policy.state_dict())
        # This removes them from `extra_tensors`, which leaves only the optimiser's.
        learner_weights = pop_with_prefix(extra_tensors, _LEARNER_PREFIX)
        if learner_weights.keys() != learner_networks.state_dict().keys():
            raise InputError(f"describes another algorithm than {LATEST} holds", self.folder / RECIPE)
        learner_networks.load_state_dict(learner_weights)
        _load_optimizer_tensors(optimizer, extra_tensors)
        return Progress(**notes)

    def close(self) -> None:
        """Flush and close the TensorBoard log, if there is one."""
        if self._tensorboard:
            self._tensorboard.close()

    def _write_metrics(self) -> None:
        text = io.StringIO()
        columns = dict.fromkeys(itertools.chain(COLUMNS, *self._metric_rows))
        writer = csv.DictWriter(text, list(filter(None, columns)), lineterminator="\n", extrasaction="ignore")
        writer.writeheader()
        writer.writerows(self._metric_rows)
        write_atomic(self.folder / METRICS, text.getvalue())


def _optimizer_tensors(optimizer: torch.optim.Optimizer) -> dict[str, torch.Tensor]:
    """Flatten an optimiser's state into keys such as "optimizer.3.exp_avg", by each parameter's position."""
    return {
        f"optimizer.{position}.{name}": tensor
        for position, parameter_state in optimizer.state_dict()["state"].items()
        for name, tensor in parameter_state.items()
    }


def _load_optimizer_tensors(optimizer: torch.optim.Optimizer, tensors: Mapping[str, torch.Tensor]) -> None:
    state: dict[int, dict[str, torch.Tensor]] = {}
    for key, tensor in tensors.items():
        _, position, name = key.split(".")
        state.setdefault(int(position), {})[name] = tensor
    optimizer.load_state_dict({**optimizer.state_dict(), "state": state})
