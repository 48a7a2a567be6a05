"""Scheduling with graph neural networks. Torch is imported only when a network is needed."""

from graphsched.api import (
    Comparison,
    check,
    compare,
    generate,
    inspect,
    load_model,
    pareto,
    read,
    solve,
    train,
)
from graphsched.core import InputError, InputWarning, Report
from graphsched.methods.pareto import Front
from graphsched.methods.result import Result

__version__ = "0.1.0"

__all__ = [
    "Comparison",
    "Front",
    "InputError",
    "InputWarning",
    "Report",
    "Result",
    "check",
    "compare",
    "generate",
    "inspect",
    "load_model",
    "pareto",
    "read",
    "solve",
    "train",
]
