"""Edge batch inference with age of information. See docs/edge.md."""

from graphsched.problems.edge.trace import Trace

__all__ = ["Trace"]
