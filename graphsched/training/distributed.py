"""The processes of one training run: a single one, or the ranks that torchrun started.

`cores.py` has the ranks that a run starts by itself, on one machine.
Training is data-parallel. Each rank plays its own episodes, and all ranks average their gradients.

torchrun is PyTorch's launcher, and a *rank* is one of the processes that it starts. It sets the environment
variables WORLD_SIZE (their number), RANK (this one's index), LOCAL_RANK (its index on its machine) and
MASTER_ADDR (the host where they meet). An all-reduce sums a tensor over all ranks, and gives each the sum.
Gloo is torch's library for doing so on CPUs.
"""

import contextlib
import os
import sys
from collections.abc import Callable, Iterable, Iterator, Sequence
from typing import Any, NamedTuple, TypeVar

import torch
import torch.distributed as dist

from graphsched.core.errors import InputError
from graphsched.nn.runner import available_device
from graphsched.rl.guards import DivergenceError, StopRequested

T = TypeVar("T")


class UpdateFigures(NamedTuple):
    """What is logged of one update."""

    decisions: int
    """The number of decisions in its episodes."""
    metrics: dict[str, float]
    """The episodes' mean return, and the learner's statistics."""


class ProcessGroup:
    """This process among those of a run. With the defaults it is alone, and needs no `torch.distributed`.

    Every rank must make the same calls of the methods that communicate, in the same order. Inside
    `together`, a rank may leave out the rest of its calls of `average_gradients` by raising an error.

    Args:
        rank: The number of this process, from 0.
        world_size: The number of processes.

    Attributes:
        is_leader: Whether this is rank 0. It alone reads and writes the run folder, so the others need no
            shared disk.
        updates_at_once: How many updates are made side by side. With two, the even ranks make the first.
        ranks_per_update: How many ranks divide the recipe's `instances` among them. Under torchrun it is
            1, since each rank plays that many of its own.
    """

    def __init__(self, rank: int = 0, world_size: int = 1) -> None:
        self.rank = rank
        self.world_size = world_size
        self.is_leader = rank == 0
        self.updates_at_once = self.ranks_per_update = 1
        self._common_error: Exception | None = None

    def from_leader(self, compute: Callable[[], T]) -> T:
        """Call a function on the leader alone, and return its result on every rank.

        Raises:
            InputError: On every rank, if the function raised it.
        """
        if self.world_size == 1:
            return compute()
        message: Any = None
        if self.is_leader:
            try:
                message = compute()
            except InputError as error:
                message = error
        if isinstance(result := self._broadcast(message), InputError):
            raise result
        return result

    def agreed_seconds(self, wall_s: float, cpu_s: float) -> tuple[float, float]:
        """Agree on the wall and CPU seconds of an update, given this rank's. They are the leader's."""
        return self.from_leader(lambda: (wall_s, cpu_s))

    def traded_instances(self, instances: Sequence[Any], sizes: Sequence[int]) -> dict[int, Any]:
        """Return instances to play in place of some of this rank's, by position. Under torchrun, none."""
        return {}

    def figures_by_update(self, decisions: int, metrics: dict[str, float]) -> list[UpdateFigures]:
        """Return the figures of each update, given this rank's. Under torchrun the metrics stay its own."""
        total = torch.tensor(decisions)
        if self.world_size > 1:
            self._all_reduce(total)
        return [UpdateFigures(int(total), metrics)]

    @contextlib.contextmanager
    def together(self) -> Iterator[None]:
        """End the block on every rank if on any it diverges, is interrupted, or meets bad input.

        The other ranks raise the same error, at their next `average_gradients` or at the end of the block.
        """
        try:
            yield
        except (DivergenceError, StopRequested, InputError) as error:
            if error is not self._common_error:
                self._raise_any_error(error)
            raise
        self._raise_any_error(None)

    def _raise_any_error(self, own_error: Exception | None, idle_work: Iterable[object] = ()) -> None:
        """Meet the other ranks. If any comes with an error, raise the same one on all."""
        if self.world_size == 1:
            return
        error_count = torch.tensor(int(own_error is not None))
        self._all_reduce(error_count, idle_work)
        if error_count:
            errors = self._all_gather(own_error)
            # A fault matters more than a signal that came at the same time.
            self._common_error = min(filter(None, errors), key=lambda error: isinstance(error, StopRequested))
            raise self._common_error from None

    def average_gradients(
        self,
        weights: Sequence[torch.Tensor],
        idle_work: Iterable[object] = (),
        updates: int = 1,
        take_step: Callable[[Sequence[torch.Tensor]], None] = lambda _: None,
    ) -> None:
        """Replace each weight's gradient with its mean over the ranks, in a single all-reduce.

        Args:
            weights: The parameters. One that has no gradient on any rank keeps none, so that Adam leaves it
                alone. Otherwise a missing gradient counts as 0.
            idle_work: A lazy iterator, which this rank advances while it waits for the others.
            updates: How many of the `updates_at_once` count. The weights get each one's mean in turn, and
                keep the last.
            take_step: It takes the step of every update but the last, whose step is left to the caller.
        """
        if self.world_size == 1:
            return
        self._raise_any_error(None, idle_work)
        own = _packed_gradients(weights)
        message = own.new_zeros(self.updates_at_once, len(own))
        message[self.rank % self.updates_at_once] = own
        self._all_reduce(message)
        *earlier_means, last_mean = message[:updates].div_(self.world_size // self.updates_at_once)
        for mean in earlier_means:
            _set_gradients(weights, mean)
            take_step(weights)
        _set_gradients(weights, last_mean)

    def device(self, name: str) -> torch.device:
        """Return the device that a recipe names. Under torchrun, "cuda" is each rank's own GPU.

        Raises:
            InputError: If there is no such GPU.
        """
        if name == "cuda" and self.world_size > 1:
            name = f"cuda:{os.environ.get('LOCAL_RANK', 0)}"
        return available_device(name)

    def _broadcast(self, value: Any) -> Any:
        """Return the leader's value on every rank."""
        message = [value]
        dist.broadcast_object_list(message)
        return message[0]

    def _all_gather(self, value: Any) -> list[Any]:
        """Return the values of all ranks."""
        values: list[Any] = [None] * self.world_size
        dist.all_gather_object(values, value)
        return values

    def _all_reduce(self, tensor: torch.Tensor, idle_work: Iterable[object] = ()) -> None:
        """Replace a tensor on the CPU with its sum over the ranks, and advance `idle_work` until then."""
        all_reduce = dist.all_reduce(tensor, async_op=True)
        idle_steps = iter(idle_work)
        while not all_reduce.is_completed() and next(idle_steps, None) is not None:
            pass
        all_reduce.wait()


def _packed_gradients(weights: Sequence[torch.Tensor]) -> torch.Tensor:
    """Return all the gradients as one vector on the CPU, followed by a 1 for each weight that has one."""
    gradients = [
        (torch.zeros_like(weight) if weight.grad is None else weight.grad).reshape(-1) for weight in weights
    ]
    has_gradient = gradients[0].new_tensor([weight.grad is not None for weight in weights])
    return torch.cat([*gradients, has_gradient]).cpu()


def _set_gradients(weights: Sequence[torch.Tensor], packed: torch.Tensor) -> None:
    """Give the weights the gradients in a mean of such vectors."""
    sizes = [*(weight.numel() for weight in weights), len(weights)]
    *means, shares_with_gradient = packed.to(weights[0].device).split(sizes)
    for weight, mean, share in zip(weights, means, shares_with_gradient.tolist(), strict=True):
        weight.grad = mean.view_as(weight) if share else None


@contextlib.contextmanager
def join_process_group() -> Iterator[ProcessGroup]:
    """Join the ranks that torchrun's environment variables describe, or else be a group of one.

    The backend is Gloo whatever the device, since the gradients are only a few hundred kB. If the caller has
    initialised `torch.distributed` already, that group is used and left open.
    """
    if int(os.environ.get("WORLD_SIZE", "1")) == 1 or not {"RANK", "MASTER_ADDR"} <= os.environ.keys():
        yield ProcessGroup()
        return
    if os.environ["MASTER_ADDR"] in ("127.0.0.1", "localhost") and sys.platform != "win32":
        # Gloo would otherwise listen on the address of the host's name, rather than on loopback.
        os.environ.setdefault("GLOO_SOCKET_IFNAME", "lo" if sys.platform == "linux" else "lo0")
    with contextlib.ExitStack() as stack:
        if not dist.is_initialized():
            dist.init_process_group("gloo")
            stack.callback(dist.destroy_process_group)
        yield ProcessGroup(dist.get_rank(), dist.get_world_size())
