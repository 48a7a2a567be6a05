"""Small recipes, and what the tests read from a run folder."""

import csv
from pathlib import Path

import torch

from graphsched.nn.model import read_model

CASES = Path(__file__).with_name("cases")
SMALL = CASES / "small.toml"


def checkpoint(run, name="latest"):
    return read_model(run / f"{name}.safetensors")


def metrics_without_times(run):
    with (run / "metrics.csv").open() as file:
        return [row | {"seconds": None} for row in csv.DictReader(file)]


def assert_same_weights(one, other, name="latest"):
    """Compare the policies in two run folders, with the states of the optimisers and the learners."""
    first, second = (
        file.model.policy.state_dict() | file.extra_tensors
        for file in (checkpoint(one, name), checkpoint(other, name))
    )
    torch.testing.assert_close(first, second, rtol=0, atol=0)


def assert_same_run(one, other):
    assert_same_weights(one, other)
    assert_same_weights(one, other, "best")
    assert metrics_without_times(one) == metrics_without_times(other)
