"""Load the model of a solve when a method first needs it, and without torch if the method only acts.

Importing torch and PyG takes longer than most solves. Neither that nor the loading counts as the method's
time, since `PAUSES` stops the clock.
"""

import copy
import dataclasses
from pathlib import Path
from typing import TYPE_CHECKING, TypeAlias

from graphsched.core.method import Request
from graphsched.core.stopping.clock import PAUSES

if TYPE_CHECKING:
    from graphsched.nn.fast.model_file import NumpyModel
    from graphsched.nn.model import Model

ActingModel: TypeAlias = "Model | NumpyModel"
"""A model whose `policy` a `PolicyRunner` can play."""


class ModelSource:
    """The `load_model` of a solver's requests. Calling it returns the torch model.

    Args:
        problem: The name of the problem that the model must be for.
        source: A model, its path, or None for the shipped one.
        device: Where a copy of the network is to run. None leaves it where it is, or on the CPU if stored.

    Raises:
        InputError: There is no such device.
    """

    def __init__(self, problem: str, source: "str | Path | Model | None", device: str | None = None) -> None:
        self._problem, self._source, self._device = problem, source, device
        self._on_cpu = device in (None, "cpu")
        if device and not self._on_cpu:
            from graphsched.nn.runner import available_device

            available_device(device)
        self._model: Model | None = None
        self._acting_model: ActingModel | None = None

    def __call__(self) -> "Model":
        """Return the torch model, or raise an InputError if there is none for the problem."""
        if self._model is None:
            with PAUSES:
                from graphsched.nn.model import find_model

                model = find_model(self._problem, self._source)
                if self._device:
                    model = dataclasses.replace(model, policy=copy.deepcopy(model.policy).to(self._device))
                self._model = model
        return self._model

    def for_acting(self) -> ActingModel:
        """Return a stored model in its NumPy form if its network has one, and otherwise the torch model."""
        if self._acting_model is None:
            self._acting_model = self._read_numpy_model() or self()
        return self._acting_model

    def _read_numpy_model(self) -> "NumpyModel | None":
        if not (self._on_cpu and isinstance(self._source, str | Path | None)):
            return None
        with PAUSES:
            # Importing the runner here keeps that time out of the method's seconds too.
            from graphsched.nn import runner  # noqa: F401
            from graphsched.nn.fast import model_file

            path = model_file.given_or_shipped(self._problem, self._source)
            model = model_file.read_numpy_model(model_file.locate_model(path, self._problem))
        # `find_model` refuses another problem's model.
        return model if model and model.problem == self._problem else None


def acting_model(request: Request) -> ActingModel:
    """Return the request's model for a method that plays its policy, and neither trains nor inspects it."""
    source = request.load_model
    return source.for_acting() if isinstance(source, ModelSource) else source()
