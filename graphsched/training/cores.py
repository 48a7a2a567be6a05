"""Train on several cores of one machine, as the recipe's `threads` asks.

Much of an update is Python, which runs in only one thread of a process at a time. So each core gets a process
of its own, a *rank*, and the ranks exchange their gradients. The run makes as many updates, each with as many
episodes and steps, as it would on one core.

Playing half an update's episodes takes up to 80% of the time of all, since the cost of a step is largely
fixed. So an even number of ranks make two updates at once: the even ranks one, and the odd ranks the other.
Both updates play with the same weights, and then take their optimiser steps in turn. So every gradient of the
second is one step old when it is applied. The ranks of one update divide its instances among them.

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
from graphsched.rl.settings import MinibatchSettings
from graphsched.training.distributed import ProcessGroup, UpdateFigures
from graphsched.training.recipe import Recipe

_LEAST_GAIN_OF_A_TRADE = 0.03
"""Two ranks trade instances only if the difference in their work then falls by this share of the larger."""


class LocalProcessGroup(ProcessGroup):
    """The ranks that one run has started on this machine. They talk through pipes, and open no port."""

    def __init__(self, peers: Peers) -> None:
        super().__init__(peers.rank, peers.count)
        self.updates_at_once, self.ranks_per_update = _updates_and_ranks_of_each(peers.count)
        self._peers = peers

    def agreed_seconds(self, wall_s: float, cpu_s: float) -> tuple[float, float]:
        """Return the leader's wall seconds, and the CPU seconds of all ranks."""
        all_wall_s, all_cpu_s = zip(*self._gather_numbers((wall_s, cpu_s)), strict=True)
        return all_wall_s[0], sum(all_cpu_s)

    def traded_instances(self, instances: Sequence[Any], sizes: Sequence[int]) -> dict[int, Any]:
        """Trade instances with the other ranks until all have similar work, so that none waits for long."""
        self._raise_any_error(None)
        sources = _source_ranks(np.array(self._gather_numbers(sizes)))
        is_traded = sources != np.arange(self.world_size)[:, None]
        if not is_traded.any():
            return {}
        positions = np.flatnonzero(is_traded[self.rank]).tolist()
        given = self._all_gather({position: instances[position] for position in positions})
        return {position: given[sources[self.rank, position]][position] for position in positions}

    def figures_by_update(self, decisions: int, metrics: dict[str, float]) -> list[UpdateFigures]:
        """Return each update's decisions, and the means of its metrics over the ranks that made it."""
        by_rank, figures = self._gather_numbers((decisions, metrics)), []
        for first_rank in range(self.updates_at_once):
            counts, tables = zip(*by_rank[first_rank :: self.updates_at_once], strict=True)
            means = {name: fmean(each[name] for each in tables if name in each) for name in tables[0]}
            figures.append(UpdateFigures(sum(counts), means))
        return figures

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


def _source_ranks(sizes: np.ndarray) -> np.ndarray:
    """Even out the rows' sums of `sizes` [ranks, instances] by swaps within columns.

    Returns:
        int64 [ranks, instances]: the rank whose instance each position is to have.
    """
    sources = np.indices(sizes.shape)[0]
    while True:
        held = np.take_along_axis(sizes, sources, axis=0)
        totals = held.sum(axis=1)
        most, least = totals.argmax(), totals.argmin()
        gap = totals[most] - totals[least]
        gaps_after_swap = np.abs(gap - 2 * (held[most] - held[least]))
        position = gaps_after_swap.argmin()
        if gap - gaps_after_swap[position] <= _LEAST_GAIN_OF_A_TRADE * totals[most]:
            return sources
        sources[[most, least], position] = sources[[least, most], position]


def _updates_and_ranks_of_each(ranks: int) -> tuple[int, int]:
    """Return how many updates these ranks make at once, and how many of them share each."""
    return (1, ranks) if ranks % 2 else (2, ranks // 2)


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
    _, shares = _updates_and_ranks_of_each(count)
    if isinstance(settings, MinibatchSettings) and settings.minibatch_by == "instance":
        fewest = settings.minibatches
    if settings.repeats == 1:  # The baseline of an episode is then the mean of the other instances.
        fewest = max(fewest, 2)
    return shares == 1 or (settings.instances % shares == 0 and settings.instances // shares >= fewest)
