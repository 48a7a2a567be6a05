"""Scheduling with graph neural networks: train on generated instances, then solve and check real ones.

Each command of the command line is a function of the same name here. Torch is imported only when a network
is needed. To add a problem of your own, see `graphsched.core`.
"""

# ruff: noqa: E402
from graphsched.cli.exits import exit_on_signals_if_command

# The imports below take half a second, and run before the command's `main` can handle Ctrl-C. In any other
# program this does nothing.
exit_on_signals_if_command()

from graphsched.api.environments import make_env
from graphsched.api.evaluation import evaluate
from graphsched.api.instances import export, inspect, read, template
from graphsched.api.simulation import Simulation, simulate
from graphsched.api.solving import Comparison, check, compare, pareto, solve
from graphsched.api.studies import generate, load_dataset, study
from graphsched.api.training import load_model, train
from graphsched.core import (
    InputError,
    InputWarning,
    Report,
    register_encoder,
    register_head,
    register_learner,
)
from graphsched.methods.pareto import Front
from graphsched.methods.result import Result
from graphsched.rl.guards import DivergenceError
from graphsched.studies.evaluation.outcome import Evaluation
from graphsched.studies.outcome import Study

__version__ = "0.1.0"

__all__ = [
    "Comparison",
    "DivergenceError",
    "Evaluation",
    "Front",
    "InputError",
    "InputWarning",
    "Report",
    "Result",
    "Simulation",
    "Study",
    "check",
    "compare",
    "evaluate",
    "export",
    "generate",
    "inspect",
    "load_dataset",
    "load_model",
    "make_env",
    "pareto",
    "read",
    "register_encoder",
    "register_head",
    "register_learner",
    "simulate",
    "solve",
    "study",
    "template",
    "train",
]
