"""What a solution method is: a name, what it needs, and a function that runs it.

The library's own methods are listed in `graphsched.methods.table`. A problem adds to that table with
`Problem.own_methods`.
"""

import math
from collections.abc import Callable
from dataclasses import dataclass
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from graphsched.core.stopping.budget import Budget

if TYPE_CHECKING:
    from graphsched.core.problem import Problem, Report


@dataclass(frozen=True)
class Request:
    """All that a method is given to solve one instance. It is the argument of `Method.run`."""

    problem: "Problem[Any, Any]"
    """The problem that the instance belongs to."""
    instance: Any
    """The instance to solve, of the problem's own type."""
    settings: Any
    """The user's values of `Problem.method_settings`."""
    seed: int
    """The user's `--seed`."""
    rng: np.random.Generator
    """A new random generator, made from `seed`."""
    samples: int
    """The user's `--samples`: how many passes of the policy to take the best of."""
    time_limit_s: float | None
    """The user's `--time-limit` in seconds, or None if there was none."""
    model_given: bool
    """Whether the user named a model."""
    load_model: Callable[[], Any]
    """Returns the user's model, or else the shipped one. It imports torch, so call it only when needed."""
    elapsed_s: Callable[[], float]
    """Returns the method's wall time so far, without loading the model or compiling kernels."""
    iterations: int | None = None
    """The user's `--iterations`, or None. A method that keeps to it sets `Method.honours_iterations`."""
    temperature: float = 1.0
    """The user's `--temperature`, which divides the policy's logits when it samples."""
    beam: int | None = None
    """The user's `--beam`: the width of a beam search over the policy's choices, or None."""

    @property
    def budget_s(self) -> float:
        """The user's time limit in seconds, or else the problem's default."""
        return self.problem.time_limit_s if self.time_limit_s is None else self.time_limit_s

    def budget(self) -> Budget:
        """Return the budget of a search that begins now.

        Returns:
            The user's iterations, and what is left of their time limit. The problem's default time limit
                applies only if they gave neither.
        """
        is_untimed = self.time_limit_s is None and self.iterations is not None
        return Budget(math.inf if is_untimed else self.budget_s - self.elapsed_s(), self.iterations)


class Answer(NamedTuple):
    """What a method returns."""

    solution: Any
    """A solution of the problem's own type."""
    report: "Report | None" = None
    """The checker's report, if checking was part of the run, as in a game. If None, the library checks."""


def _always(*_: Any) -> bool:
    return True


@dataclass(frozen=True)
class Method:
    """A named way to solve an instance: one entry of a problem's table of methods.

    Return it from `Problem.own_methods` to make it available to `solve` and `compare`.
    """

    name: str
    """The value of `--method`."""
    run: Callable[[Request], Answer]
    """The function that solves one instance."""
    needs: "Callable[[Problem[Any, Any]], bool]" = _always
    """Given a problem, says whether it has what the method needs. If not, the method is not offered."""
    suits: "Callable[[Problem[Any, Any], Any], bool]" = _always
    """Given a problem and an instance, says whether the method can solve it. If not, `compare` skips it."""
    claims_feasible: bool = True
    """False if the method does not set out to pass the check, so that failing it gives exit status 0."""
    honours_iterations: bool = False
    """Whether it keeps to `Request.budget`, or does a fixed amount of work. If not, `--iterations` warns."""
