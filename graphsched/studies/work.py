"""The jobs of a study: train a cell and test its models, or test a problem's best baseline.

A job can carry all of its inputs, and it returns the files to be stored instead of writing them to the
study's folder. A worker on another machine therefore needs no shared disk.

In a run folder, `LATEST` is the last checkpoint, `SHIPPED` is the finished model, and `METRICS` has a row for
each update. `read_model` returns a file's model, the progress of its run (such as `update` and
`cpu_seconds`), and its other tensors. `open_model` returns a run's best model, or its latest if it keeps no
best. `PATH_KEYS` are the settings whose values are paths: `dataset`, and `init`, the model that training
starts from. A cell's `pretraining` is the other problems' recipes under the regime "unseen", and is otherwise
empty.
"""

import gc
import json
import math
import tempfile
import threading
import time
import zlib
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Any, TypeVar

import numpy as np

from graphsched.core.errors import InputError
from graphsched.core.registry.problems import get_problem
from graphsched.core.settings import Settings
from graphsched.core.stopping.signals import Interrupted, stop_on_signals
from graphsched.methods.solver import Solver
from graphsched.nn.model import LATEST, SHIPPED, Model, open_model, read_model
from graphsched.nn.runner import PolicyRunner, torch_threads
from graphsched.processes.jobs import described
from graphsched.rl.guards import DivergenceError, raise_if_stop_requested, watch_step
from graphsched.studies.cells import PATH_KEYS, Cell, TestSet, files_under
from graphsched.studies.datasets import TEST_SET_SPAWN_KEY, generate_instance
from graphsched.studies.folder import FORMAT_VERSION, TRAINING_SUMMARY_FILE, results_file, run_folder
from graphsched.training import loop
from graphsched.training.recipe import Recipe, as_joint
from graphsched.training.run_folder import METRICS

SettingsT = TypeVar("SettingsT", bound=Settings)
Files = dict[str, bytes]
"""The contents of files by their relative paths, in the order in which to write them."""

_JOB_LOCK = threading.Lock()
"""Lets a process run one job at a time. Torch's seed and thread count belong to the whole process, and a
Dask worker may have several threads."""
_COLLECT_GARBAGE_EVERY_S = 10.0
"""The last jobs' networks may be held by reference cycles. Finding those takes longer than a small job."""
_last_collection_s = time.monotonic()


@dataclass(frozen=True)
class StudyJob:
    """The piece of a study that one worker runs, by calling it."""

    cell: Cell | None
    """The cell whose models are tested, or None to test the problem's best baseline."""
    test_sets: list[TestSet]
    """The instances to test on."""
    models: Mapping[str, bytes] = field(default_factory=dict)
    """The cell's model files, by their paths in the study's folder. Without any, the job trains them."""
    inputs: Mapping[str, Files] = field(default_factory=dict)
    """Copies of the datasets and starting models that the settings name, by their original paths."""

    @property
    def name(self) -> str:
        """The name in messages and in the list of failures."""
        if self.cell:
            return self.cell.name
        return f"{self.test_sets[0].problem}-baseline-{self.test_sets[0].name}"

    def with_inputs(self) -> "StudyJob":
        """Return a copy that carries its datasets and starting models, for a worker on another machine."""
        paths = {test_set.settings.dataset for test_set in self.test_sets}
        if self.cell and not self.models:
            for recipe in (*self.cell.recipes, *self.cell.pretraining):
                paths |= {recipe.dataset, recipe.init}
        inputs = {
            path: {name: file.read_bytes() for name, file in files_under(Path(path)).items()}
            for path in paths
            if path
        }
        return replace(self, inputs=inputs)

    def __call__(self) -> tuple[Files, list[str]]:
        """Run the job.

        Returns:
            The files to store in the study's folder, and a message for each failure. A trained model is
            returned even if one of its tests fails. A training or a test that a signal has cut short
            counts as failed, and gives no files.
        """
        # The signals are caught here, so that a worker still knows of one after training has returned.
        with _JOB_LOCK, stop_on_signals(), tempfile.TemporaryDirectory(prefix="graphsched-") as scratch_name:
            _collect_garbage_if_due()
            scratch = Path(scratch_name)
            local_paths = self._unpack_inputs(scratch)

            files: Files = {}
            if self.cell and not self.models:
                try:
                    files = _train_cell(self.cell, local_paths, scratch)
                except Exception as error:
                    return {}, [described(error)]

            errors = []
            for test_set in self.test_sets:
                try:
                    model = self._load_model(test_set.problem, {**self.models, **files}, scratch)
                    local_set = replace(test_set, settings=_with_local_paths(test_set.settings, local_paths))
                    files[results_file(test_set, self.cell)] = _evaluate(local_set, model)
                except (Exception, Interrupted) as error:
                    errors.append(f"{test_set.problem} at size {test_set.size}: {described(error)}")
        return files, errors

    def _unpack_inputs(self, scratch: Path) -> dict[str, str]:
        """Write `inputs` into a scratch folder, and return the local path for each original path."""
        local_paths = {}
        for index, (original_path, files) in enumerate(self.inputs.items()):
            local_path = scratch / f"input-{index}"
            for name, content in files.items():
                (local_path / name).parent.mkdir(parents=True, exist_ok=True)
                (local_path / name).write_bytes(content)
            local_paths[original_path] = str(local_path)
        return local_paths

    def _load_model(self, problem: str, files: Files, scratch: Path) -> Model | None:
        """Load the cell's model for a problem from `files`, or return None in a baseline's job."""
        if self.cell is None:
            return None
        model_file = scratch / SHIPPED
        model_file.write_bytes(files[f"{run_folder(self.cell, problem)}/{SHIPPED}"])
        model, _, _ = read_model(model_file)
        return model


def _collect_garbage_if_due() -> None:
    global _last_collection_s
    if time.monotonic() - _last_collection_s > _COLLECT_GARBAGE_EVERY_S:
        gc.collect()
        _last_collection_s = time.monotonic()


def require_finite_weights(model: Model) -> None:
    """Raise an InputError if training has diverged. Such a model would still give answers."""
    if not all(parameter.isfinite().all() for parameter in model.policy.parameters()):
        raise InputError("training diverged: the model has weights that are not finite")


def _require_finite_scores(model: Model, instance: Any) -> None:
    """Play one greedy pass, and raise an error if the network's outputs overflow, or a signal comes."""
    problem = get_problem(model.problem).with_features(model.features)
    rng = np.random.default_rng(0)
    env = problem.rehearsal([instance], 1, rng, model.env)
    with torch_threads(1):
        runner = PolicyRunner(model.policy, env, [problem.graph(instance)], learning=False)
        while pending := env.observe():
            records = runner.act(pending, np.ones(1, bool), rng)
            watch_step(records)
            env.step([record.actions for record in records])


def _with_local_paths(settings: SettingsT, local_paths: Mapping[str, str]) -> SettingsT:
    """Point the paths in a recipe or in test settings to this worker's copies, where it has any."""
    changes = {
        key: local_paths[value] for key, value in settings if key in PATH_KEYS and value in local_paths
    }
    return settings.model_copy(update=changes)


def _train_cell(cell: Cell, local_paths: Mapping[str, str], scratch: Path) -> Files:
    """Train a cell in a scratch folder, and return the metrics, the model and the summary of each run."""
    recipes = [_with_local_paths(recipe, local_paths) for recipe in cell.recipes]
    pretraining_s = 0.0
    if cell.pretraining:
        pretraining_folder = scratch / "pretraining"
        pretraining_recipes = [_with_local_paths(recipe, local_paths) for recipe in cell.pretraining]
        pretraining_s = _train(pretraining_recipes, pretraining_folder, joint=True)
        recipes = [recipes[0].model_copy(update={"init": str(pretraining_folder)})]
    joint = cell.regime == "joint"
    _train(recipes, scratch / "run", joint=joint)

    files: Files = {}
    for recipe in recipes:
        folder = scratch / "run" / recipe.problem if joint else scratch / "run"
        # Only the run's chosen model is kept, without the latest checkpoint and its optimiser state.
        model = open_model(folder)
        latest_model, progress, _ = read_model(folder / LATEST)
        # The best model of a run that diverged is an early one, which says nothing about its settings.
        require_finite_weights(latest_model)
        model.save(folder / SHIPPED)
        summary = {
            "format": FORMAT_VERSION,
            **progress,
            "parameters": sum(parameter.numel() for parameter in model.policy.parameters()),
            "pretraining_s": pretraining_s,
        }
        (folder / TRAINING_SUMMARY_FILE).write_text(json.dumps(summary))
        # The summary marks a run as trained, so it is stored last.
        for name in (METRICS, SHIPPED, TRAINING_SUMMARY_FILE):
            files[f"{run_folder(cell, recipe.problem)}/{name}"] = (folder / name).read_bytes()
    return files


def _train(recipes: Sequence[Recipe], folder: Path, *, joint: bool) -> float:
    """Train one recipe, or several jointly, into a new run folder. Return the CPU seconds that it took."""
    settings = as_joint(recipes) if joint else recipes[0].model_dump(exclude_none=True)
    # The other arguments: no overrides, no recipe file to name in errors, no resuming, no progress reports.
    try:  # It also raises an error if a signal cuts it short.
        loop.train(settings, {}, None, folder, False, lambda *_: None)
    except DivergenceError as error:
        # The message goes on to say that the folder keeps a model, but this one is about to be deleted.
        raise DivergenceError(str(error).partition(f". {folder}")[0]) from None
    checkpoints = (read_model(file) for file in folder.rglob(LATEST))
    return sum(progress["cpu_seconds"] for _, progress, _ in checkpoints)


def _named_instances(test_set: TestSet) -> Iterator[tuple[str, Any]]:
    """Yield each instance of a test set with its name: that of its file, or its number if it is generated."""
    problem = get_problem(test_set.problem)
    settings = test_set.settings
    if settings.dataset:
        for file in test_set.instance_files():
            yield file.name, problem.read(file, problem.options())
        return
    generator = problem.generator_settings(**(settings.generator or {}))
    sizes = settings.sizes or []
    for index in range(settings.instances):
        size = sizes[index % len(sizes)]
        # With the seed, this key selects a random stream. Its first entry keeps test instances apart from
        # those of training and of datasets.
        spawn_key = (TEST_SET_SPAWN_KEY, zlib.crc32(size.encode()), index)
        instance, _ = generate_instance(problem, size, generator, settings.seed, spawn_key)
        yield str(index), instance


def _evaluate(test_set: TestSet, model: Model | None) -> bytes:
    """Solve and check each instance with the model, or else the best baseline. Return the JSON file."""
    problem = get_problem(test_set.problem)
    rows = []
    for index, (name, instance) in enumerate(_named_instances(test_set)):
        raise_if_stop_requested()
        if model and index == 0:
            _require_finite_scores(model, instance)
        # Every model and the baseline solve an instance with the same seed.
        solver = Solver(problem, model, test_set.settings.samples, time_limit=None, seed=index)
        result = solver(instance, "policy" if model else problem.best_baseline)
        raise_if_stop_requested()  # The answer may be only the best so far.
        shortfall = float(problem.shortfall_cost(instance, result.solution))
        if result.objective is None or not math.isfinite(result.objective + shortfall):
            raise InputError(f"has no objective: {'; '.join(result.violations[:1])}", f"test instance {name}")
        # `shortfall` is the charge for work left undone, in the unit of the objective.
        rows.append(
            {
                "instance": name,
                "objective": float(result.objective),
                "shortfall": shortfall,
                "feasible": result.feasible,
                "seconds": result.seconds,
            }
        )
    return json.dumps({"format": FORMAT_VERSION, "rows": rows}).encode()
