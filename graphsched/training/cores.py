"""Train on several cores of one machine, as the recipe's `threads` asks.

Much of an update is Python, which runs in only one thread of a process at a time. So each core gets a process
of its own, a *rank*. The ranks divide each update's instances among them, and average their gradients at
every step. The run therefore plays as many episodes, and takes as many steps, as it would on one core.
"""

import multiprocessing
import pickle
from collections.abc import Iterable, Sequence
from typing import Any

import numpy as np
import torch

from graphsched.core.errors import InputError, note
from graphsched.core.registry.learners import get_learner
from graphsched.core.registry.plugins import REGISTERED
from graphsched.processes.jobs import pickled
from graphsched.processes.peers import Peers
from graphsched.rl.settings import MinibatchSettings
from graphsched.training.distributed import ProcessGroup
from graphsched.training.recipe import Recipe


class LocalProcessGroup(ProcessGroup):
    """The ranks that one run has started on this machine. They talk through pipes, and open no port."""

    def __init__(self, peers: Peers) -> None:
        super().__init__(peers.rank, peers.count)
        self.shares_of_an_update = peers.count
        self._peers = peers

    def spent(self, wall_s: float, cpu_s: float) -> tuple[float, float]:
        """Return the leader's wall seconds, and the CPU seconds of all ranks."""
        all_wall_s, all_cpu_s = zip(*self._all_gather((wall_s, cpu_s)), strict=True)
        return all_wall_s[0], sum(all_cpu_s)

    def _broadcast(self, value: Any) -> Any:
        received = self._all_gather(value)
        return value if self.is_leader else received[0]

    def _all_gather(self, value: Any) -> list[Any]:
        return list(map(pickle.loads, self._peers.all_gather(pickled(value))))

    def _all_reduce(self, tensor: torch.Tensor, idle_work: Iterable[object] = ()) -> None:
        own = tensor.numpy()
        parts = [np.frombuffer(each, own.dtype) for each in self._peers.all_gather(own.tobytes(), idle_work)]
        own[...] = np.sum(parts, axis=0).reshape(own.shape)  # In the order of the ranks, so the same on all.


def rank_count(recipes: Sequence[Recipe]) -> int:
    """Return the most processes, up to `threads`, that can share the updates of a run's recipes."""
    threads = recipes[0].threads
    count = max(n for n in range(1, threads + 1) if all(_divides(recipe, n) for recipe in recipes))
    if count > 1 and multiprocessing.current_process().daemon:  # A Dask worker may not start processes.
        count = 1
    if count > 1:
        try:
            pickled(REGISTERED)
        except InputError as error:
            note(str(error))
            count = 1
    if count < threads:
        note(
            f"threads = {threads}: this run's updates can be shared by {count} of them; "
            "the others only help with torch's operations"
        )
    return count


def _divides(recipe: Recipe, count: int) -> bool:
    """Say whether each of so many ranks can have an equal share of the instances, and of each minibatch."""
    if count == 1:
        return True
    if recipe.device != "cpu" or not getattr(get_learner(recipe.algorithm), "distributed", False):
        return False
    settings = recipe.learner_settings()
    by_instance = isinstance(settings, MinibatchSettings) and settings.minibatch_by == "instance"
    fewest = settings.minibatches if isinstance(settings, MinibatchSettings) and by_instance else 1
    if settings.repeats == 1:  # The baseline of an episode is then the mean of the other instances.
        fewest = max(fewest, 2)
    return settings.instances % count == 0 and settings.instances // count >= fewest
