"""Train on several cores of one machine, as the recipe's `threads` asks.

Much of an update is Python, which runs in only one thread of a process at a time. So each core gets a process
of its own, a *rank*. The ranks divide each update's instances among them, and exchange their gradients. The
run plays as many episodes, and takes as many steps on minibatches of the same size, as it would on one core.

Half a minibatch takes well over half the time of a whole one. So where they can, the ranks compute the
gradients of two minibatches at once. The second is then one step old when it is applied.

The *leader* is rank 0, the process that was asked to train, and `Peers` is a rank's link to the others.
"""

import multiprocessing
import pickle
from collections.abc import Iterable, Sequence
from statistics import fmean
from typing import Any

import numpy as np
import torch

from graphsched.core.errors import InputError, note
from graphsched.core.registry.learners import get_learner
from graphsched.core.registry.plugins import REGISTERED
from graphsched.core.registry.problems import get_problem
from graphsched.processes.jobs import pickled
from graphsched.processes.peers import Peers
from graphsched.rl.settings import MinibatchSettings, UpdateSettings
from graphsched.training.distributed import ProcessGroup
from graphsched.training.recipe import Recipe


class LocalProcessGroup(ProcessGroup):
    """The ranks that one run has started on this machine. They talk through pipes, and open no port."""

    def __init__(self, peers: Peers) -> None:
        super().__init__(peers.rank, peers.count)
        self.ranks_per_batch = peers.count
        self._peers = peers

    def agreed_seconds(self, wall_s: float, cpu_s: float) -> tuple[float, float]:
        """Return the leader's wall seconds, and the CPU seconds of all ranks."""
        all_wall_s, all_cpu_s = zip(*self._gather_numbers((wall_s, cpu_s)), strict=True)
        return all_wall_s[0], sum(all_cpu_s)

    def metrics_to_log(self, metrics: dict[str, float]) -> dict[str, float]:
        """Return the mean of each figure over the ranks."""
        by_rank = self._gather_numbers(metrics)
        return {name: fmean(each[name] for each in by_rank if name in each) for name in metrics}

    def _gather_numbers(self, numbers: Any) -> list[Any]:
        """Return the plain numbers of all ranks. It skips the slow pickling that a user's classes need."""
        return list(map(pickle.loads, self._peers.all_gather(pickle.dumps(numbers))))

    def _broadcast(self, value: Any) -> Any:
        return self._all_gather(value)[0]

    def _all_gather(self, value: Any) -> list[Any]:
        # Unpickling its own message would replace the methods of the user's classes with copies.
        messages = enumerate(self._peers.all_gather(pickled(value)))
        return [value if rank == self.rank else pickle.loads(message) for rank, message in messages]

    def _all_reduce(self, tensor: torch.Tensor, idle_work: Iterable[object] = ()) -> None:
        own = tensor.numpy()
        parts = [np.frombuffer(each, own.dtype) for each in self._peers.all_gather(own.tobytes(), idle_work)]
        own[...] = np.sum(parts, axis=0).reshape(own.shape)  # In the order of the ranks, so the same on all.


def settings_of_rank(settings: UpdateSettings, ranks: int) -> tuple[UpdateSettings, int]:
    """Return the settings of one rank's learner, and how many steps' gradients are computed at once."""
    changes, steps = {"instances": settings.instances // ranks}, 1
    if isinstance(settings, MinibatchSettings) and ranks % 2 == settings.minibatches % 2 == 0:
        changes["minibatches"], steps = settings.minibatches // 2, 2
    return settings.model_copy(update=changes), steps


def rank_count(recipes: Sequence[Recipe]) -> int:
    """Return the most processes, up to `threads`, that can share a run's updates. Say why if it is fewer."""
    threads = recipes[0].threads
    if threads == 1:
        return 1
    if obstacle := next(filter(None, map(_obstacle, recipes)), None):
        count, cause = 1, obstacle
    else:
        count = max(n for n in range(1, threads + 1) if all(_divides(recipe, n) for recipe in recipes))
        cause = "each process needs an equal share of the instances, and of every minibatch"
    if count < threads:
        outcome = f"{count} cores train" if count > 1 else "only torch's own operations use several cores"
        note(f"threads = {threads}: {outcome}, since {cause}")
    return count


def _obstacle(recipe: Recipe) -> str | None:
    """Say what keeps a recipe to one process, if anything does."""
    if recipe.device != "cpu":
        return "the network is on a GPU"
    if not getattr(get_learner(recipe.algorithm), "distributed", False):
        return f"{recipe.algorithm} learns in one process"
    if multiprocessing.current_process().daemon:
        return "this process, such as a Dask worker, may not start others"
    if type(get_problem(recipe.problem)).__module__ == "__main__":  # Its kernels would lose their callees.
        return "other processes cannot import the problem; define it in a module"
    try:
        pickled(REGISTERED)
    except InputError as error:
        return str(error)
    return None


def _divides(recipe: Recipe, count: int) -> bool:
    """Say whether each of so many ranks can have an equal share of the instances, and of each minibatch."""
    settings, fewest = recipe.learner_settings(), 1
    if isinstance(settings, MinibatchSettings) and settings.minibatch_by == "instance":
        fewest = settings.minibatches
    if settings.repeats == 1:  # The baseline of an episode is then the mean of the other instances.
        fewest = max(fewest, 2)
    return count == 1 or (settings.instances % count == 0 and settings.instances // count >= fewest)
