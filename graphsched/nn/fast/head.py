"""The runner's handle on a head while it acts on a CPU."""

from collections.abc import Sequence
from typing import Any

import numpy as np

from graphsched.core.env import Decisions


class CompiledHead:
    """Scores decisions in NumPy. It takes a head, and then the arguments of that head's method `compiled`."""

    def __init__(self, head: Any, *arguments: Any) -> None:
        self._score = head.compiled(*arguments)

    def __call__(self, decisions: Decisions, graph_index: np.ndarray) -> Sequence[np.ndarray]:
        """Return the fields of a `HeadOutput`, given each decision's graph [D] in the cache."""
        return self._score(decisions, graph_index)
