"""The training loop."""

import contextlib
import math
import time
from collections.abc import Callable, Mapping
from pathlib import Path
from typing import Any

import numpy as np
import torch

from graphsched.core.compiled import clock
from graphsched.core.errors import InputError, note
from graphsched.core.registry import get_problem
from graphsched.learn import ppo
from graphsched.learn.ddpg import Ddpg
from graphsched.learn.instances import Instances
from graphsched.learn.recipe import BUDGET, Recipe, overridden, read_recipe, resolve
from graphsched.learn.rollout import collect
from graphsched.learn.run import RECIPE, Progress, Run
from graphsched.learn.validation import Validator
from graphsched.nn.model import LATEST, Model, find_model
from graphsched.nn.player import torch_threads
from graphsched.nn.policy import Policy

Observer = Callable[[float, Mapping[str, float]], None]
"""Called after each update with the share of the budget that is spent, and that update's metrics."""

_MAY_CHANGE_ON_RESUME = {*BUDGET, "device", "threads"}
_SAVE_EVERY_S = 3.0


class Trainer:
    """Update u draws everything from the seed and u, so a checkpoint needs no generator state."""

    def __init__(self, recipe: Recipe, resuming: bool = False) -> None:
        self.recipe, self.problem = recipe, get_problem(recipe.problem)
        self.instances, self.progress = Instances(recipe), Progress()
        with torch.random.fork_rng(devices=[]):
            torch.manual_seed(recipe.seed)
            example = self.problem.graph(self.instances.validation[0])
            policy = Policy.for_graph(self.problem.schema, recipe.network, example).to(_device(recipe.device))
            self.model = Model(recipe.problem, policy, self.problem.env_settings(**recipe.env))
            if recipe.init and not resuming:
                _start_from(recipe.init, self.model)
            self._ddpg = Ddpg(policy, recipe.ddpg) if recipe.algorithm == "maddpg" else None
        groups = [policy, self._ddpg.critic] if self._ddpg else [policy]
        self.optimizer = torch.optim.Adam(
            [{"params": each.parameters()} for each in groups], betas=(0.9, 0.99), eps=1e-6, fused=True
        )
        self.state = self._ddpg.state if self._ddpg else torch.nn.Module()
        """The learner's own networks, which checkpoints keep."""

    @property
    def spent(self) -> float:
        """The share of the budget that is used."""
        recipe, shares = self.recipe, []
        if recipe.updates is not None:
            shares.append(self.progress.update / recipe.updates if recipe.updates else 1.0)
        if recipe.minutes is not None:
            shares.append(self.progress.seconds / (60 * recipe.minutes))
        return min(max(shares), 1.0)

    def update(self) -> dict[str, float]:
        recipe, progress = self.recipe, self.progress
        settings = recipe.ddpg if self._ddpg else recipe.ppo
        rate, entropy = settings.learning_rate, settings.entropy
        if settings.decay == "linear":
            rate, entropy = rate * (1 - self.spent), entropy * (1 - self.spent)
        elif settings.decay == "sqrt":
            rate /= math.sqrt(1 + progress.update / 50)
        rates = (rate * recipe.ddpg.actor_share, rate) if self._ddpg else (rate,)
        for group, own in zip(self.optimizer.param_groups, rates, strict=True):
            group["lr"] = own

        rng = np.random.default_rng(np.random.SeedSequence(self.recipe.seed, spawn_key=(1, progress.update)))
        instances = self.instances.draw(settings.instances, rng)
        graphs = [self.problem.graph(instance) for instance in instances]
        env = self.problem.env(instances, settings.repeats, rng, self.model.env)
        rollout = collect(self.model.policy, env, graphs, rng, settings.discount, settings.max_steps)
        if self._ddpg:
            statistics = self._ddpg.update(self.optimizer, rollout, entropy, rng)
        else:
            decayed = recipe.ppo.model_copy(update={"entropy": entropy})
            statistics = ppo.update(self.model.policy, self.optimizer, rollout, decayed, rng)
        progress.update += 1
        progress.decisions += len(rollout.transitions.reward)
        return {"return": float(rollout.transitions.reward.sum() / len(env.lengths)), **statistics}


def _device(name: str) -> torch.device:
    device = torch.device(name)
    if device.type == "cuda" and (device.index or 0) >= torch.cuda.device_count():
        raise InputError(f"device '{name}' is not available to this build of torch on this machine; use cpu")
    return device


def _recipe_for(source: str | Path, changes: Mapping[str, Any], out: Path, resume: bool) -> Recipe:
    """What a new run is to do, or what the run in `out` was doing."""
    stated = overridden(read_recipe(source), changes)
    where = None if source == stated["problem"] else source
    if resume and (out / RECIPE).exists():
        stored = read_recipe(out / RECIPE)
        stated = {key: value for key, value in stated.items() if key not in BUDGET or key in changes}
        before, recipe = resolve(stored, out / RECIPE), resolve(overridden(stored, stated), where)
        for key, value in before:
            if key not in _MAY_CHANGE_ON_RESUME and value != getattr(recipe, key):
                raise InputError(
                    "differs from the run's; only the budget, device and threads may", out / RECIPE, key
                )
        return recipe
    if out.is_file() or any(out.glob("[!.]*")):
        advice = (
            "has no run to resume"
            if resume
            else "is in use; give --resume to continue a run, or another --out"
        )
        raise InputError(advice, out)
    if stated.get("init"):
        start = find_model(stated["problem"], stated["init"])
        inherited = {
            "network": start.policy.settings.model_dump(),
            "env": start.env.model_dump(exclude_none=True),
        }
        stated = overridden(inherited, stated)
    return resolve(stated, where)


def _start_from(path: str, model: Model) -> None:
    try:
        model.policy.load_state_dict(find_model(model.problem, path).policy.state_dict())
    except RuntimeError:
        raise InputError("has another network than the recipe asks for", path) from None


def train(source: str | Path, changes: Mapping[str, Any], out: Path, resume: bool, observe: Observer) -> None:
    recipe = _recipe_for(source, changes, out, resume)
    with torch_threads(recipe.threads), contextlib.closing(Run(out)) as run:
        trainer = Trainer(recipe, resuming=(out / LATEST).exists())
        validate = Validator(trainer.problem, trainer.instances.validation)
        model, optimizer = trainer.model, trainer.optimizer
        if (out / LATEST).exists():
            trainer.progress = run.restore(model, optimizer, trainer.state)
            if trainer.spent == 1:
                note(f"{out}: this run has spent its budget; a larger --minutes or --updates extends it")
        progress = trainer.progress
        run.begin(recipe, progress)
        if progress.best is None:
            run.save(model, optimizer, trainer.state, progress, validate(model)["validation"])
        _learn(trainer, validate, run, observe)


def _learn(trainer: Trainer, validate: Validator, run: Run, observe: Observer) -> None:
    progress, saved_s = trainer.progress, trainer.progress.seconds
    began, cpu_began = clock() - progress.seconds, time.process_time() - progress.cpu_seconds
    while trainer.spent < 1:
        row = trainer.update()
        progress.seconds, progress.cpu_seconds = clock() - began, time.process_time() - cpu_began
        row |= {"update": progress.update, "seconds": progress.seconds, "decisions": progress.decisions}
        due = progress.update % trainer.recipe.validation.every == 0 or trainer.spent == 1
        if due:
            row |= validate(trainer.model)
        run.log(row)
        if due or progress.seconds - saved_s > _SAVE_EVERY_S:
            run.save(trainer.model, trainer.optimizer, trainer.state, progress, row.get("validation"))
            saved_s = progress.seconds
        observe(trainer.spent, row)
