"""The training loop: it makes updates until the budget is spent, and validates and saves along the way.

The budget is the time or the number of updates that the recipe allows. A joint run trains several problems,
each with a run folder of its own. On several cores, or under torchrun, every process (a rank) runs this loop,
but only the leader (rank 0) validates and uses the disk.

A `RunSetup` has one problem's `recipe`, its run `folder`, and whether it is `resuming` from a checkpoint.
`processes.from_leader(f)` calls `f` on the leader alone, and returns the result on every rank. A trainer's
`budget_spent` goes from 0 to 1, its `progress` counts updates, seconds and decisions, and its `state` is the
learner's networks besides the policy. A validation gives the metric "validation": the model's mean
objective on fixed instances, with a charge for any shortfalls. `RECIPE` is the name of the recipe's file.
"""

import contextlib
import functools
import time
import warnings
from collections import deque
from collections.abc import Callable, Iterable, Mapping
from pathlib import Path
from typing import Any

import torch

from graphsched.core.errors import InputError, InputWarning, note
from graphsched.core.registry.problems import get_problem
from graphsched.core.stopping.clock import clock
from graphsched.core.stopping.signals import stop_on_signals
from graphsched.nn.model import RECIPE, Model, open_model
from graphsched.nn.runner import torch_threads
from graphsched.processes.memory import keep_freed_memory
from graphsched.processes.peers import Peers, started_peers
from graphsched.rl.guards import DivergenceError, ScoreOverflowError, StopRequested
from graphsched.training.cores import LocalProcessGroup, rank_count
from graphsched.training.distributed import ProcessGroup, join_process_group
from graphsched.training.output import claimed, refuse_overwriting_inputs, store_instances
from graphsched.training.recipe import as_joint, learner_table, overridden, write_recipe
from graphsched.training.run_folder import INSTANCES, Progress, RunFolder
from graphsched.training.setup import RunSetup, open_initial_model, setups_for
from graphsched.training.snapshot import Snapshot
from graphsched.training.trainer import Trainer
from graphsched.training.validation import Validator

Observer = Callable[[float, Mapping[str, float]], None]
"""It is called after each update with the share of the budget that is spent, and that update's metrics."""

_SAVE_EVERY_S = 3.0
"""A checkpoint is written after the first update that ends this long after the last checkpoint."""


class RunStopped(Exception):
    """A signal ended the run before its budget was spent. The run is saved, and can be resumed.

    It is an exception so that no caller takes the model for a finished one by mistake.

    Attributes:
        model: The run's model so far.
        is_leader: Whether this is the one process of the run that should tell the user.
    """

    model: Model
    is_leader: bool


def train(
    stated: dict[str, Any],
    changes: Mapping[str, Any],
    where: object,
    out: Path,
    resume: bool,
    observe: Observer,
) -> Model:
    """Train by a recipe.

    Args:
        stated: The keys that the recipe gives, as nested dictionaries. A joint one has the key `problems`.
        changes: Settings that override those, such as flags. Their `dataset` may be a list of instances.
        where: The recipe's file, or None if it has none.
        out: The run folder.
        resume: Whether to continue the run in that folder.
        observe: Is told of each update, on the leader only.

    Returns:
        The run's best model, or its latest if it keeps no best. Of a joint run it is the first problem's.

    Raises:
        InputError: If the recipe is wrong, or the folder is in use or cannot be written.
        DivergenceError: If a loss, a weight or a score is not finite. The folder keeps the last finite model.
        PeerLostError: If one of the run's other processes ends. The folder keeps the last checkpoint.
        RunStopped: If Ctrl-C or SIGTERM comes inside the caller's `stop_on_signals`.
    """
    is_joint = "problems" in stated
    with join_process_group() as processes, contextlib.ExitStack() as stack:
        setups = processes.from_leader(lambda: _claim_and_set_up(stated, changes, where, out, resume, stack))
        group = processes
        if processes.world_size == 1 and (count := rank_count([setup.recipe for setup in setups])) > 1:
            program = functools.partial(_train_as_follower, setups, out, is_joint)
            group = LocalProcessGroup(stack.enter_context(started_peers(program, count)))
        runs = _open_runs(setups, group, out, is_joint, stack)
        is_finished = _update_until_spent(runs, group, observe)
        model = processes.from_leader(lambda: open_model(out, setups[0].recipe.problem))
    if not is_finished:
        updates = sum(run.trainer.progress.update for run in runs)
        stopped = RunStopped(
            f"{out}: stopped by a signal after {updates} updates; --resume continues the run"
        )
        stopped.model, stopped.is_leader = model, processes.is_leader
        raise stopped
    return model


def _open_runs(
    setups: list[RunSetup], processes: ProcessGroup, out: Path, is_joint: bool, stack: contextlib.ExitStack
) -> list["_ProblemRun"]:
    """Build or restore each problem's run, and set up torch for training until `stack` closes."""
    threads = 1 if isinstance(processes, LocalProcessGroup) else setups[0].recipe.threads
    stack.enter_context(torch_threads(threads))
    # A confident policy has gradients near 0, on which some CPUs are a hundred times slower.
    torch.set_flush_denormal(True)
    stack.callback(torch.set_flush_denormal, False)
    runs: list[_ProblemRun] = []
    for setup in setups:
        shared_layers = runs[0].trainer.model.policy.encoder.layers if runs else None
        runs.append(_ProblemRun(setup, processes, shared_layers, is_joint))
        stack.callback(runs[-1].folder.close)
    # Each run restores the shared layers. The first is saved first, so after a kill it has the newest.
    for run in reversed(runs):
        if run.setup.resuming:
            run.restore()
    with processes.together():
        if processes.is_leader:
            _begin(runs, out, is_joint)
    # A user's network may not take its first weights from torch's seed. This comes last, since it waits for
    # the other processes to start.
    for run in runs if processes.world_size > 1 else ():
        run.trainer.networks.load_state_dict(processes.from_leader(run.trainer.networks.state_dict))
    return runs


def _train_as_follower(setups: list[RunSetup], out: Path, is_joint: bool, peers: Peers) -> None:
    """Take part in a run as one of the processes that its leader has started. The leader reports for all."""
    keep_freed_memory()
    warnings.simplefilter("ignore", InputWarning)
    processes = LocalProcessGroup(peers)
    with contextlib.suppress(InputError, DivergenceError), stop_on_signals(), contextlib.ExitStack() as stack:
        _update_until_spent(_open_runs(setups, processes, out, is_joint, stack), processes, lambda *_: None)


def _claim_and_set_up(
    stated: dict[str, Any],
    changes: Mapping[str, Any],
    where: object,
    out: Path,
    resume: bool,
    stack: contextlib.ExitStack,
) -> list[RunSetup]:
    """Lock the output folder until `stack` closes, and decide what to train. A listed dataset is stored."""
    refuse_overwriting_inputs(out, where, overridden(stated, changes), resume)
    stack.enter_context(claimed(out))
    listed = changes.get("dataset")
    if not isinstance(listed, Iterable) or isinstance(listed, str):
        return setups_for(stated, changes, where, out, resume)
    if "problems" in stated:
        raise InputError(
            "a list of instances is of one problem, so a joint run cannot take it", None, "dataset"
        )
    folder = (out / INSTANCES).resolve()
    setups = setups_for(stated, {**changes, "dataset": str(folder)}, where, out, resume)
    store_instances(get_problem(setups[0].recipe.problem), listed, folder)
    return setups


def _begin(runs: list["_ProblemRun"], out: Path, is_joint: bool) -> None:
    """Prepare the folders. A new run saves its initial weights, so that its folder always has a model."""
    # Validation comes first, so that a run which fails in it has written nothing.
    scores = [run.initial_validation() for run in runs]
    if is_joint:
        write_recipe(out / RECIPE, as_joint(run.setup.recipe for run in runs))
    for run, score in zip(runs, scores, strict=True):
        run.folder.begin(run.trainer.recipe, run.trainer.progress)
        if score is not None or not run.setup.resuming:
            run.save(score)
    if all(run.setup.resuming and run.trainer.budget_spent == 1 for run in runs):
        note(f"{out}: this run has spent its budget; a larger --minutes or --updates extends it")


class _Stopwatch:
    """Measures wall time, without that of compiling kernels, and CPU time."""

    def __init__(self) -> None:
        self._wall_s, self._cpu_s = clock(), time.process_time()

    def lap(self) -> tuple[float, float]:
        """Return the wall and the CPU seconds since the last lap."""
        last_wall_s, last_cpu_s = self._wall_s, self._cpu_s
        self._wall_s, self._cpu_s = clock(), time.process_time()
        return self._wall_s - last_wall_s, self._cpu_s - last_cpu_s


class _ProblemRun:
    """One problem's trainer, with its validator and its run folder."""

    def __init__(
        self,
        setup: RunSetup,
        processes: ProcessGroup,
        shared_layers: torch.nn.ModuleList | None,
        is_joint: bool,
    ) -> None:
        recipe = setup.recipe
        self.setup = setup
        self._processes = processes
        # In a joint run, best models from different updates would no longer have the same layers.
        # `validation.keep` says whether the run's model is the "best" by validation or the "last".
        self._keeps_best = recipe.validation.keep == "best" and not is_joint
        initial_model = None
        # `init` is the path of a model to start from, or None.
        if (init := recipe.init) and not setup.resuming:
            initial_model = processes.from_leader(lambda: open_initial_model(recipe.problem, init))
        self.trainer = Trainer(recipe, processes, initial_model, shared_layers)
        self.folder = RunFolder(setup.folder)
        if processes.is_leader:
            instances = self.trainer.instances
            self._validate = Validator(self.trainer.problem, instances.validation, instances.validation_key)

    def restore(self) -> None:
        """Load the checkpoint on the leader, and send its content to the other ranks."""
        trainer = self.trainer

        def read_checkpoint() -> tuple[Progress, dict[str, Any], dict[str, Any]]:
            progress = self.folder.restore(trainer.model, trainer.optimizer, trainer.state)
            return progress, trainer.networks.state_dict(), trainer.optimizer.state_dict()

        trainer.progress, weights, optimizer_state = self._processes.from_leader(read_checkpoint)
        if not self._processes.is_leader:
            trainer.networks.load_state_dict(weights)
            trainer.optimizer.load_state_dict(optimizer_state)

    def initial_validation(self) -> float | None:
        """Score the first weights. Return None if an earlier start has done so, or a signal comes."""
        if self.setup.resuming and not (self._keeps_best and self.trainer.progress.best is None):
            return None
        try:
            return self._validate(self.trainer.model)["validation"]
        except StopRequested:
            return None
        except DivergenceError as error:
            raise InputError(f"training cannot start, since {error}", self.trainer.recipe.init) from None

    def save(self, validation: float | None) -> None:
        """Write a checkpoint. `validation` is the score of the current weights, if they have one."""
        trainer = self.trainer
        score = validation if self._keeps_best else None
        self.folder.save(trainer.model, trainer.optimizer, trainer.state, trainer.progress, score)

    def update(self, stopwatch: _Stopwatch) -> list[dict[str, float]]:
        """Make one update or two, validate the last if that is due, and return each one's metrics."""
        trainer, progress = self.trainer, self.trainer.progress
        rows = trainer.update()
        # All ranks go by the same times, so that they stop after the same update.
        wall_s, cpu_s = self._processes.agreed_seconds(*stopwatch.lap())
        progress.cpu_seconds += cpu_s
        for metrics in rows:
            progress.seconds += wall_s / len(rows)
            metrics["seconds"] = progress.seconds
        # `validation.every` is the number of updates between validations.
        if progress.update % trainer.recipe.validation.every == 0 or trainer.budget_spent == 1:
            with self._processes.together():
                if self._processes.is_leader:
                    rows[-1] |= self._validate(trainer.model)
        if self._processes.is_leader:
            for metrics in rows:
                self.folder.log(metrics)
        return rows


def _update_until_spent(runs: list[_ProblemRun], processes: ProcessGroup, observe: Observer) -> bool:
    """Give each update to the problem that has spent the least of its budget.

    An update that diverges or is interrupted is undone, and the run is saved as it was before. Resuming then
    makes that update again, with the same result as in a run that never stopped.

    Returns:
        Whether the budget is spent, rather than a signal having come.
    """

    def furthest_behind() -> _ProblemRun:
        return min(runs, key=lambda run: run.trainer.budget_spent)

    stopwatch = _Stopwatch()
    last_save_s = clock()
    # From before the present update, and from before the previous one of each problem.
    snapshots = deque[Snapshot](maxlen=len(runs) + 1)
    while (run := furthest_behind()).trainer.budget_spent < 1:
        snapshots.append(Snapshot(run.trainer))
        try:
            *earlier_metrics, metrics = run.update(stopwatch)
        except StopRequested:
            _undo([snapshots[-1]], runs, processes)
            return False
        except DivergenceError as error:
            update = snapshots[-1].update + 1
            # If the episodes could not even be played, the previous update had already gone too far.
            began_broken = isinstance(error, ScoreOverflowError) and run.trainer.progress.update < update
            _undo(reversed(snapshots) if began_broken else [snapshots[-1]], runs, processes)
            table, _ = learner_table(run.trainer.recipe.algorithm)
            raise DivergenceError(
                f"training diverged in update {update}: {error}. {run.setup.folder} keeps the last finite "
                f"model, from before update {run.trainer.progress.update + 1}; try a lower "
                f"{table}.learning_rate"
            ) from None
        budget_spent = furthest_behind().trainer.budget_spent
        if processes.is_leader:
            if "validation" in metrics or budget_spent == 1 or clock() - last_save_s > _SAVE_EVERY_S:
                for each in runs:
                    each.save(metrics.get("validation"))
                last_save_s = clock()
            for each_metrics in (*earlier_metrics, metrics):
                observe(budget_spent, each_metrics)
    return True


def _undo(newest_first: Iterable[Snapshot], runs: list[_ProblemRun], processes: ProcessGroup) -> None:
    """Go back through some snapshots, and save every run as it then is."""
    for snapshot in newest_first:
        snapshot.restore()
    with processes.together():  # torchrun kills the leader as soon as another rank has failed.
        if processes.is_leader:
            for run in runs:
                run.folder.forget_after(run.trainer.progress.update)
                run.save(None)
