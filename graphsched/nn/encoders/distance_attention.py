"""Distance attention: among the nodes that use one resource, each sums the work of those near it in time.

Each of N items has a time t, an amount of work w, and a group, which is its resource. For each decay rate
gamma in RATES, item i reads two sums over the other items j of its group:

    near_i   = sum_j w_j exp(-gamma |t_i - t_j|)
    before_i = sum_j w_j F(gamma (t_i - t_j))

F is the distribution function of the Laplace distribution, a smooth step from 0 to 1. The sums are not
normalised, so that they count. Once the items are sorted by time, running sums give both in O(N).
"""

from typing import Any, NamedTuple

import numpy as np
import torch
from torch import Tensor

from graphsched.core.compiled import kernel

RATES = (0.4, 1.5)
"""The decay rates, for times in which a typical node takes 1."""


def distance_attention(time: Tensor, work: Tensor, group: Tensor) -> Tensor:
    """Return [N, 2 * rates]: `near` for each rate, and then `before`. The arguments are each [N]."""
    return _DistanceAttention.apply(time, work, group)


class _SortedItems(NamedTuple):
    """The items by group, and by time within a group."""

    order: np.ndarray
    """int64 [N]: their indices."""
    decay: np.ndarray
    """[N, rates]: exp(-gamma * the time since the item before), or 0 for the first of a group."""
    offsets: np.ndarray
    """int64 [groups + 1]: where each group begins in `order`."""


@kernel
def _sort_items(time: np.ndarray, group: np.ndarray, rates: np.ndarray) -> _SortedItems:
    # Groups are numbered from 0, and offsets have one entry more than there are groups.
    offsets = np.zeros(max(group) + 2 if len(group) else 1, np.int64)
    for item in range(len(group)):
        offsets[group[item] + 1] += 1
    offsets = offsets.cumsum()
    order, filled = np.empty(len(time), np.int64), offsets.copy()
    # An insertion sort, since a group has tens of items.
    for item in range(len(time)):
        position = filled[group[item]]
        filled[group[item]] += 1
        while position > offsets[group[item]] and time[order[position - 1]] > time[item]:
            order[position] = order[position - 1]
            position -= 1
        order[position] = item
    decay = np.zeros((len(time), len(rates)), time.dtype)
    for position in range(1, len(time)):
        item, previous = order[position], order[position - 1]
        if group[item] == group[previous]:
            for rate in range(len(rates)):
                decay[position, rate] = np.exp(rates[rate] * (time[previous] - time[item]))
    return _SortedItems(order, decay, offsets)


@kernel
def _one_sided_sums(values: np.ndarray, items: _SortedItems) -> np.ndarray:
    """Sum `values` [N, rates] over the other items of each one's group.

    Returns:
        [4, N, rates]: the decayed sums over the earlier and over the later items, and then the plain sums.
    """
    sums = np.empty((4, *values.shape), values.dtype)
    for group in range(len(items.offsets) - 1):
        first, end = items.offsets[group], items.offsets[group + 1]
        for rate in range(values.shape[1]):
            decayed = plain = 0.0
            for position in range(first, end):
                item = items.order[position]
                decayed *= items.decay[position, rate]
                sums[0, item, rate], sums[2, item, rate] = decayed, plain
                decayed, plain = decayed + values[item, rate], plain + values[item, rate]
            decayed = plain = 0.0
            for position in range(end - 1, first - 1, -1):
                item = items.order[position]
                sums[1, item, rate], sums[3, item, rate] = decayed, plain
                decayed = (decayed + values[item, rate]) * items.decay[position, rate]
                plain += values[item, rate]
    return sums


class _DistanceAttention(torch.autograd.Function):
    @staticmethod
    def forward(ctx: Any, time: Tensor, work: Tensor, group: Tensor) -> Tensor:
        times, works, groups = (each.detach().cpu().contiguous().numpy() for each in (time, work, group))
        rates = np.array(RATES, times.dtype)
        items = _sort_items(times, groups, rates)
        earlier, later, all_earlier, _ = _one_sided_sums(works[:, None].repeat(len(rates), axis=1), items)
        # `ctx` carries these to `backward`.
        ctx.saved = items, rates, works, earlier, later
        # F(x) is 1 - exp(-x) / 2 for an earlier item, and exp(x) / 2 for a later one.
        near, before = earlier + later, all_earlier + (later - earlier) / 2
        return torch.from_numpy(np.hstack([near, before])).to(time.device)

    @staticmethod
    def backward(ctx: Any, *grad_outputs: Tensor) -> tuple[Tensor | None, ...]:
        items, rates, works, earlier, later = ctx.saved
        near_grad, before_grad = map(np.ascontiguousarray, np.hsplit(grad_outputs[0].cpu().numpy(), 2))
        near_earlier, near_later, _, _ = _one_sided_sums(near_grad, items)
        before_earlier, before_later, _, before_all_later = _one_sided_sums(before_grad, items)
        work_grad = near_earlier + near_later + before_all_later + (before_earlier - before_later) / 2
        # An item's time enters its own sums, and those of every other item of its group.
        in_own_sums = near_grad * (later - earlier) + before_grad * (earlier + later) / 2
        in_other_sums = works[:, None] * (near_later - near_earlier - (before_earlier + before_later) / 2)
        grads = (in_own_sums + in_other_sums) @ rates, work_grad @ np.ones_like(rates)
        return *(torch.from_numpy(grad).to(grad_outputs[0].device) for grad in grads), None
