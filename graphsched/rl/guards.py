"""What ends training early: a number that is not finite, or a signal. This does not import torch."""

from collections.abc import Iterable, Iterator, Sequence
from typing import TYPE_CHECKING, TypeVar

import numpy as np

from graphsched.core.stopping.signals import stop_requested

if TYPE_CHECKING:
    from graphsched.nn.runner import StepRecord

T = TypeVar("T")


class DivergenceError(RuntimeError):
    """Training made a loss, a weight or a score that is not finite.

    The run folder keeps the last finite model. The command line prints the message and exits with status 1.
    """


class ScoreOverflowError(DivergenceError):
    """The weights are finite, but so large that the policy's scores are not."""


class StopRequested(Exception):
    """Leaves an update or a validation, because Ctrl-C or SIGTERM has asked the run to stop."""


def raise_if_stop_requested() -> None:
    """Raise `StopRequested` if a signal has come."""
    if stop_requested():
        raise StopRequested("stopped by a signal")


def until_stop_requested(items: Iterable[T]) -> Iterator[T]:
    """Yield the items, or only the first few if a signal comes. A run then stops before it needs the rest."""
    for item in items:
        yield item
        if stop_requested():
            return


def watch_step(records: Sequence["StepRecord"]) -> None:
    """Check the actions of one step of training or validation, before the environment sees them.

    Raises:
        ScoreOverflowError: A probability, a continuous action or a state value is not finite.
        StopRequested: A signal has come.
    """
    for record in records:
        if not np.isfinite(np.concatenate([record.log_prob, record.actions.value, record.value])).all():
            raise ScoreOverflowError("the policy's scores are not finite")
    raise_if_stop_requested()
