"""A copy in memory of all that an update changes, so that a diverged or interrupted one can be undone."""

import dataclasses

import torch

from graphsched.training.trainer import Trainer


class Snapshot:
    """A trainer's weights, buffers, optimiser state and progress at one moment.

    Attributes:
        update: The number of updates that the trainer had finished.
    """

    def __init__(self, trainer: Trainer) -> None:
        self.update = trainer.progress.update
        self._trainer = trainer
        self._progress = dataclasses.replace(trainer.progress)
        self._tensors = [tensor.detach().clone() for tensor in trainer.tensors()]
        self._optimizer_state = {
            weight: {name: tensor.clone() for name, tensor in state.items()}
            for weight, state in trainer.optimizer.state.items()
        }

    @torch.no_grad()
    def restore(self) -> None:
        """Take the trainer back to that moment. Its best validation stays, since that model is on disk."""
        trainer = self._trainer
        for tensor, copy in zip(trainer.tensors(), self._tensors, strict=True):
            tensor.copy_(copy)
        trainer.optimizer.state.clear()
        trainer.optimizer.state.update(self._optimizer_state)
        trainer.progress = dataclasses.replace(self._progress, best=trainer.progress.best)
