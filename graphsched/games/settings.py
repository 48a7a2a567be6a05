"""The settings of a game: how its payoffs are evaluated, and how it is solved.

Each field is also a flag of the command line, and its docstring is that flag's help.

A check measures the exploitability of one joint action. A learner is one of the DDPG methods that train on a
single game by fictitious play. Its preset "graph" uses graph networks, and "reference" uses dense networks
with the reference's settings. A review is the critics' estimate of NashConv, which is what the agents could
gain by deviating. A Dask scheduler is the process that hands out a Dask cluster's work.
"""

from concurrent.futures import Executor
from pathlib import Path
from typing import Literal, Self

from pydantic import Field, InstanceOf, model_validator

from graphsched.core.settings import Settings

BELIEF_RATE = 0.05
"""The weight of each new joint action in the belief, which is their moving average."""
LEARN_EVERY = 5
"""The evaluations between two updates of a learner."""


class EvaluationSettings(Settings):
    """Where evaluations run, and how a check measures exploitability. They are options of `read`."""

    tolerance: float = Field(default=0.01, ge=0)
    """The largest exploitability that counts as an equilibrium. Default 0.01."""
    verify_evaluations: int | None = Field(default=None, ge=0)
    """The budget of all checks together. Default: as many as fit in a minute."""
    workers: int = Field(default=1, ge=1, le=4096)
    """Evaluations in flight at once. Default 1."""
    evaluation_timeout: float | None = Field(default=None, gt=0)
    """Seconds after which an evaluation is hung. Default: 20 times the longest so far, and at least 30."""
    scheduler: str | None = None
    """The address of a Dask scheduler, whose cluster runs the evaluations, --workers at a time."""
    executor: InstanceOf[Executor] | None = Field(default=None, exclude=True)
    """Runs the evaluations in place of local processes."""


class GameMethodSettings(Settings):
    """How the learners and the baselines run. They are the `method_settings` of a game problem."""

    evaluations: int = Field(default=1000, ge=0)
    """The budget for learning, or for a baseline. Default 1000."""
    ordered: bool = False
    """Take results in the order of submission, so that the seed and the worker count fix the run."""
    history: Path | None = None
    """Append each evaluation to this file. Default: beside --out."""
    resume: bool = False
    """Continue the run in the history, repeating no finished evaluation."""
    preset: Literal["graph", "reference"] = "graph"
    """The learner's networks and settings. Default graph."""
    heads: Literal["shared", "per-agent"] = "shared"
    """Whether agents share the weights of their heads. Default shared."""
    ema_lambda: float = Field(default=BELIEF_RATE, gt=0, le=1)
    """The weight of each new joint action in the belief, their moving average. Default 0.05."""
    learn_every: int = Field(default=LEARN_EVERY, ge=1)
    """The evaluations between two updates of the networks. Default 5."""
    nashconv_threshold: float = Field(default=0.05, ge=0)
    """The critics' NashConv / N below which a check is made, or the reference stops. Default 0.05."""
    nashconv_warmup: int = Field(default=100, ge=0)
    """The evaluations before the critics' first estimate of NashConv. Default 100."""
    nashconv_every: int = Field(default=10, ge=1)
    """The evaluations between two such estimates. Default 10."""
    nashconv_starts: int = Field(default=5, ge=1, le=10_000)
    """The starts of an estimate's gradient ascent: the present action, and random ones. Default 5."""
    nashconv_steps: int = Field(default=50, ge=1)
    """The steps of that ascent from each start. Default 50."""
    noise_start: float | None = Field(default=None, gt=0)
    """The exploration noise's first deviation, as a share of the range. Default 0.2; 0.02 from a model."""
    noise_decay: float | None = Field(default=None, gt=0, le=1)
    """Multiplies that deviation after each action. Default 0.995."""
    noise_floor: float | None = Field(default=None, ge=0)
    """The least that it gets. Default 0.04; 0.02 for the reference preset; 0.01 from a model."""

    @model_validator(mode="after")
    def _noise_falls(self) -> Self:
        if self.noise_start is not None and (self.noise_floor or 0) > self.noise_start:
            raise ValueError(f"noise_floor, {self.noise_floor:g}, is above noise_start, {self.noise_start:g}")
        return self
