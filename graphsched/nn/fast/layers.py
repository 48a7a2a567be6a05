"""Torch's dense layers in NumPy, over weights that have the names and shapes of torch's `state_dict`.

A layer called `own` has the weights `own.weight` and perhaps `own.bias`. Each function that applies a layer
has a partner that lists those weights with their shapes.
"""

from collections.abc import Mapping

import numpy as np

Weights = Mapping[str, np.ndarray]
"""A network's weights by name."""
Shapes = dict[str, tuple[int, ...]]
"""The shapes of its weights by name."""

_PRODUCTS_PER_CALL = 2**18
"""OpenBLAS gives a larger matrix product to several threads, and a solve keeps to one core."""
_LAYER_NORM_EPSILON = 1e-5
"""Torch's default."""


def product(rows: np.ndarray, matrix: np.ndarray) -> np.ndarray:
    """Return `rows @ matrix`, computed on one core."""
    step = max(_PRODUCTS_PER_CALL // max(matrix.size, 1), 1)
    if len(rows) <= step:
        return rows @ matrix
    result = np.empty((len(rows), matrix.shape[1]), np.result_type(rows, matrix))
    for first in range(0, len(rows), step):
        np.matmul(rows[first : first + step], matrix, out=result[first : first + step])
    return result


def relu(values: np.ndarray) -> np.ndarray:
    """Set the negative values to 0 in place, and return the array."""
    return np.maximum(values, 0, out=values)


def linear(weights: Weights, name: str, rows: np.ndarray) -> np.ndarray:
    """Apply `torch.nn.Linear`: [rows, inputs] -> float64 [rows, outputs]."""
    result = product(rows, np.ascontiguousarray(weights[f"{name}.weight"].T, np.float64))
    if f"{name}.bias" in weights:
        result += weights[f"{name}.bias"]
    return result


def linear_shapes(name: str, inputs: int, outputs: int, bias: bool = True) -> Shapes:
    """List the weights of `linear`."""
    return {f"{name}.weight": (outputs, inputs), **({f"{name}.bias": (outputs,)} if bias else {})}


def two_layer_mlp(weights: Weights, name: str, rows: np.ndarray) -> np.ndarray:
    """Apply `torch.nn.Sequential(Linear, ReLU, Linear)`."""
    return linear(weights, f"{name}.2", relu(linear(weights, f"{name}.0", rows)))


def two_layer_mlp_shapes(name: str, width: int) -> Shapes:
    """List the weights of a `two_layer_mlp` that keeps the width."""
    return linear_shapes(f"{name}.0", width, width) | linear_shapes(f"{name}.2", width, width)


def layer_norm(weights: Weights, name: str, rows: np.ndarray) -> np.ndarray:
    """Apply `torch.nn.LayerNorm` to each row."""
    centred = rows - rows.mean(axis=1, keepdims=True)
    deviation = np.sqrt((centred**2).mean(axis=1, keepdims=True) + _LAYER_NORM_EPSILON)
    return centred / deviation * weights[f"{name}.weight"] + weights[f"{name}.bias"]


def layer_norm_shapes(name: str, width: int) -> Shapes:
    """List the weights of `layer_norm`."""
    return {f"{name}.weight": (width,), f"{name}.bias": (width,)}
