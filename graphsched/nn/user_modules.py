"""What a user's layer, encoder or head needs before it can train like ours.

Each is called once when it is built, on a small input. That explains a fault before any training, and gives
lazy layers their shapes before an optimiser, a target network or a model file needs their weights.
"""

import contextlib
from collections.abc import Iterator
from typing import Any

import torch
from torch import Tensor, nn
from torch.nn.parameter import is_lazy

from graphsched.core.errors import InputError


@contextlib.contextmanager
def blaming(where: str, failure: str) -> Iterator[None]:
    """Turn any error of a user's code into an InputError, such as "WHERE: FAILURE (KeyError: 'job')"."""
    try:
        yield
    except InputError:
        raise
    except Exception as error:
        raise InputError(f"{failure} ({type(error).__name__}: {error})", where) from error


@contextlib.contextmanager
def evaluating(module: nn.Module) -> Iterator[None]:
    """Run a module in eval mode and without gradients, so that BatchNorm learns nothing from the call."""
    modes = [(each, each.training) for each in module.modules()]
    module.eval()
    try:
        with torch.no_grad():
            yield
    finally:
        for each, was_training in modes:
            each.training = was_training


def lazy_tensors(module: nn.Module) -> list[Any]:
    """Return the weights and buffers that will get their shapes from the first input."""
    return [tensor for tensor in (*module.parameters(), *module.buffers()) if is_lazy(tensor)]


def make_trainable(module: nn.Module) -> None:
    """Prepare a user's module for training, once its lazy layers have seen an input."""
    # A lazy layer that `forward` never calls, such as one for an edge type without features, stays empty.
    for tensor in lazy_tensors(module):
        tensor.materialize((0,))
    for norm in module.modules():
        if isinstance(norm, nn.BatchNorm1d):
            norm.register_forward_pre_hook(_use_running_statistics_for_one_row)
            norm.register_forward_hook(_restore_mode, always_call=True)


def _use_running_statistics_for_one_row(norm: Any, inputs: tuple[Tensor, ...]) -> None:
    """BatchNorm refuses to learn from one row, and a minibatch may have just one node of some type."""
    norm.was_training = norm.training
    if inputs and inputs[0].numel() <= norm.num_features:
        norm.training = False


def _restore_mode(norm: Any, *_: object) -> None:
    norm.training = norm.was_training


def require_shape(value: object, shape: tuple[int, ...], what: str, where: str) -> None:
    """Raise an InputError unless `value`, which a user's module returned as `what`, has this shape."""
    if not isinstance(value, Tensor):
        raise InputError(f"gives {type(value).__name__} for {what}, not a tensor of shape {shape}", where)
    if value.shape != shape:
        raise InputError(f"gives the shape {tuple(value.shape)} for {what}, not {shape}", where)
