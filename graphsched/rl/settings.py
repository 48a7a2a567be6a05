"""The settings of the learners: their tables in a recipe. Importing this does not import torch.

An update is one round of playing new episodes and then taking gradient steps. The budget is the time or the
number of updates that a training run may use.
"""

from typing import Literal

from pydantic import Field, model_validator

from graphsched.core.settings import Settings


class UpdateSettings(Settings):
    """The settings that every learner has. A learner with more of them subclasses this."""

    instances: int = Field(default=24, ge=1)
    """The number of new instances for each update."""
    repeats: int = Field(default=8, ge=1)
    """The episodes of each instance. With two or more, they can be each other's baseline."""
    learning_rate: float = Field(default=3e-3, gt=0)
    """Adam's initial learning rate."""
    decay: Literal["sqrt", "linear", "none"] = "sqrt"
    """How the rate falls. "sqrt" divides it by sqrt(1 + updates / 50) whatever the budget, so a run can be
    extended. "linear" takes the rate and the entropy bonus to 0 at the end of the budget."""
    entropy: float = Field(default=0.01, ge=0)
    """The weight of the entropy bonus."""
    max_grad_norm: float = Field(default=1.0, gt=0)
    """A network's gradient is clipped to this norm."""
    encoder_share: float = Field(default=1.0, gt=0)
    """The share of the learning rate for the encoder, and for the heads' maps of its embeddings. Where
    rewards are noisy, embeddings that move at the full rate drift."""


class MinibatchSettings(UpdateSettings):
    """The settings of a learner that takes several gradient steps on each update's episodes."""

    minibatches: int = Field(default=6, ge=1)
    """The gradient steps in an epoch."""
    minibatch_by: Literal["instance", "decision"] = "instance"
    """What is dealt into the minibatches. With whole instances, each graph is encoded once in an epoch.
    Single decisions give better gradients, at no cost if each has a graph of its own."""


class _PolicyGradientSettings(MinibatchSettings):
    subsample_above: float = Field(default=1.0, gt=0, le=1)
    """Choices that had a higher probability than this have little gradient, so only a weighted sample of them
    is learned from. That saves most of an update once the policy is confident. With 1, all are used."""


class _BootstrapSettings(UpdateSettings):
    max_steps: int | None = Field(default=None, ge=2)
    """Truncate episodes after this many steps, and bootstrap from the critic."""
    discount: float = Field(default=1.0, ge=0, le=1)
    """Multiplies the environment's own discount at each step."""
    reward_scale: float = Field(default=1.0, gt=0)
    """Multiplies the rewards, to bring the returns to about unit size for the critic."""


class PpoSettings(_PolicyGradientSettings, _BootstrapSettings):
    """The settings of PPO."""

    epochs: int = Field(default=1, ge=1)
    """How often an update goes through its episodes."""
    critic: bool = True
    """Whether advantages come from a critic. Without one, each decision gets its episode's return less the
    mean of the instance's other episodes, and `gae_lambda`, `reward_scale` and `value_weight` are unused."""
    gae_lambda: float = Field(default=0.9, ge=0, le=1)
    """The lambda of generalised advantage estimation."""
    clip: float = Field(default=0.2, gt=0)
    """PPO's epsilon: how far a probability ratio may move from 1 before its gradient stops."""
    value_weight: float = Field(default=0.5, ge=0)
    """The weight of the critic's loss."""

    @model_validator(mode="after")
    def _has_a_baseline(self) -> "PpoSettings":
        if not self.critic and (self.repeats < 2 or self.max_steps is not None):
            raise ValueError("critic = false needs repeats of 2 or more, and whole episodes (no max_steps)")
        return self


class ReinforceSettings(_PolicyGradientSettings):
    """The settings of REINFORCE with a shared baseline. See the base classes for those that it redefines."""

    instances: int = Field(default=8, ge=1)
    repeats: int = Field(default=8, ge=2)
    minibatches: int = Field(default=2, ge=1)
    learning_rate: float = Field(default=0.01, gt=0)
    encoder_share: float = Field(default=0.2, gt=0)
    entropy: float = Field(default=0.03, ge=0)
    subsample_above: float = Field(default=0.8, gt=0, le=1)
    standardise: bool = True
    """Divide advantages by their standard deviation within an instance, so that no noisy one dominates."""


class ImitationSettings(MinibatchSettings):
    """The settings of imitation. See the base classes for those that it redefines."""

    instances: int = Field(default=16, ge=1)
    minibatches: int = Field(default=4, ge=1)
    learning_rate: float = Field(default=0.01, gt=0)
    encoder_share: float = Field(default=0.2, gt=0)
    entropy: float = Field(default=0.0, ge=0)
    repeats: int = Field(default=16, ge=1)
    """The episodes of each instance, of which the best is imitated. With a teacher it is unused."""
    epochs: int | None = Field(default=None, ge=1)
    """How often an update goes through its labels. None is once, or several times if they are a teacher's."""
    teacher: str | None = Field(default=None, min_length=1)
    """The method whose solutions are imitated, or None for the policy's own best episodes."""
    teacher_seconds: float = Field(default=0.5, gt=0)
    """The teacher's time limit for an instance."""
    teacher_iterations: int | None = Field(default=None, ge=1)
    """The most iterations of the teacher "search". If they run out before its time, a seed fixes the run."""

    @model_validator(mode="after")
    def _has_a_choice(self) -> "ImitationSettings":
        if self.teacher is None and self.repeats < 2:
            raise ValueError("without a teacher, repeats must be 2 or more, so that one episode is the best")
        return self


class DdpgSettings(_BootstrapSettings):
    """The settings of MADDPG over many instances."""

    replay: int = Field(default=16, ge=1)
    """The replay buffer keeps the episodes of this many updates."""
    steps: int = Field(default=16, ge=1)
    """The gradient steps in an update."""
    batch: int = Field(default=512, ge=1)
    """About how many decisions a gradient step uses."""
    batch_instances: int = Field(default=16, ge=1)
    """The most instances that those decisions come from."""
    actor_share: float = Field(default=0.3, gt=0)
    """The actor's learning rate over the critic's."""
    target_rate: float = Field(default=0.05, gt=0, le=1)
    """DDPG's tau: how far the target networks move towards the learned ones at each step."""
    noise: float = Field(default=0.4, gt=0)
    """The standard deviation of the exploration noise on continuous actions."""
    temperature: float = Field(default=1.0, gt=0)
    """The temperature of the Gumbel-softmax."""
    value_decay: float = Field(default=1e-3, ge=0)
    """The weight of a penalty on squared continuous actions, which keeps them where they have an effect."""
