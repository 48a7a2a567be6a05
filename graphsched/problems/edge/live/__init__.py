"""A trained edge model as the controller of a running system, or of a simulator that is not ours.

`LiveController` is told what has happened, and answers with a `Wait`, an `Assign`, a `Start` or a `Hold`.
"""

from graphsched.problems.edge.live.controller import LiveController
from graphsched.problems.edge.live.decisions import Assign, Hold, Start, Wait

__all__ = ["Assign", "Hold", "LiveController", "Start", "Wait"]
