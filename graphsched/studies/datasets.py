"""Generate a dataset: instance files in the folders train, validation and test, and a manifest.

The manifest records how the dataset was generated. For each file it has a checksum, and a *reference*: the
objective of the problem's best baseline on that instance.

A *split* is one of those three folders, and `SPLITS` names them in that order. A size is text such as "50x8"
or "20-100x8", and `Sizes` is a non-empty list of those. A *spawn key* is a tuple of integers with which
NumPy's `SeedSequence` derives an independent random stream from one seed.
"""

import contextlib
import shutil
from collections.abc import Iterator, Mapping, Sequence
from pathlib import Path
from typing import Any

import numpy as np
from pydantic import Field

from graphsched.core.errors import InputError
from graphsched.core.problem import Problem
from graphsched.core.registry.problems import get_problem
from graphsched.core.settings import Settings, validate
from graphsched.core.stopping.signals import stop_on_signals, stop_requested
from graphsched.io.atomic import is_in_use, locked, write_atomic
from graphsched.io.manifest import (
    MANIFEST,
    SPLITS,
    UNFINISHED,
    Manifest,
    ManifestEntry,
    Split,
    is_unfinished,
    sha256_of,
)
from graphsched.io.sizes import Sizes, parse_size
from graphsched.processes.progress import progress_notes

DATASET_SPAWN_KEY = 0
TEST_SET_SPAWN_KEY = 2
"""These begin the NumPy spawn keys of a dataset's instances and of a study's test instances. Training runs
use 1. So even with the same seed, none of the three draws the instances of another."""


class SplitSettings(Settings):
    """The [train], [validation] or [test] table of a dataset's recipe."""

    sizes: Sizes
    """The sizes, which the instances take in turn."""
    count: int = Field(ge=1)
    """The number of instances."""


class DatasetRecipe(Settings):
    """The settings of a dataset. At least one split must be given."""

    problem: str
    """The problem's name."""
    seed: int = Field(default=0, ge=0)
    """The seed of the whole dataset."""
    references: bool = True
    """Whether to solve each instance with the best baseline, for the manifest."""
    generator: dict[str, Any] = Field(default_factory=dict)
    """The settings of the problem's generator of random instances. A key that is absent has its default."""
    train: SplitSettings | None = None
    """The instances to train on."""
    validation: SplitSettings | None = None
    """The instances by which training chooses its best model."""
    test: SplitSettings | None = None
    """The instances that training never opens."""


def held_out_count(count: int) -> int:
    """Return the size of the validation split, and of the test split, in the ratio 8 : 1 : 1."""
    return max(int(count // 10), 1) if count >= 3 else 0


def in_tenths(size: str, count: int) -> dict[str, dict[str, Any]]:
    """Return the tables of a recipe that split `count` instances 8 : 1 : 1 into train, validation and test.

    With three or more instances, every split gets at least one. With fewer, all are for training.
    """
    if count < 1:
        raise InputError(f"count must be 1 or more, not {count}")
    held_out = held_out_count(count)
    counts = {"train": int(count - 2 * held_out), "validation": held_out, "test": held_out}
    return {split: {"sizes": [size], "count": counts[split]} for split in SPLITS if counts[split]}


def generate_instance(
    problem: Problem[Any, Any], size: str, settings: Settings, seed: int, spawn_key: Sequence[int]
) -> tuple[Any, str]:
    """Generate the instance that a seed and a spawn key determine.

    Returns:
        The instance and its size, which is drawn at random if `size` is a range such as "20-100x8".
    """
    rng = np.random.default_rng(np.random.SeedSequence(seed, spawn_key=spawn_key))
    # `size_b` is None if the size has only one count. The generator then chooses the second.
    size_a, size_b = parse_size(size).draw(rng)
    drawn_size = f"{size_a}x{size_b}" if size_b else str(size_a)
    return problem.generate(size_a, size_b, rng, settings), drawn_size


def produce(settings: Mapping[str, Any], out: Path | None, source: object = None) -> Iterator[Any]:
    """Yield the instances of a dataset one by one, and write the dataset if a folder is given.

    Instances are numbered through train, validation and test, and each depends on the seed and its number.
    The dataset appears in the folder only when the iterator has been run to its end.

    Args:
        settings: The tables of a `DatasetRecipe`.
        out: A new or empty folder, or None to write nothing.
        source: Names the recipe in errors.

    Raises:
        InputError: The recipe is invalid, or the folder is in use or cannot be written.
        KeyboardInterrupt: Ctrl-C or SIGTERM came while a dataset was written. Nothing of it is kept.
    """
    recipe = validate(DatasetRecipe, settings, source)
    problem = get_problem(recipe.problem)
    generator = validate(problem.generator_settings, recipe.generator, source and f"{source}: [generator]")
    if not (recipe.train or recipe.validation or recipe.test):
        raise InputError("needs a [train], [validation] or [test] table with sizes and a count", source)
    plan = list(_splits_and_sizes(recipe))
    generated = (
        generate_instance(problem, size, generator, recipe.seed, (DATASET_SPAWN_KEY, number))
        for number, (_, size) in enumerate(plan)
    )
    if not out:
        yield from (instance for instance, _ in generated)
        return

    entries: dict[Split, list[ManifestEntry]] = {}
    with (
        stop_on_signals(),
        _staged(out) as folder,
        progress_notes(len(plan), "instances written") as count_one,
    ):
        for number, (instance, drawn_size) in enumerate(generated):
            split, _ = plan[number]
            (folder / split).mkdir(exist_ok=True)
            # The problem adds the suffix of its file format, and returns the whole path.
            file = problem.write(instance, folder / split / f"{problem.name}-{number:05d}")
            reference = _baseline_objective(problem, instance) if recipe.references else None
            if stop_requested():
                raise KeyboardInterrupt
            entry = ManifestEntry(
                file=file.name, size=drawn_size, sha256=sha256_of(file), reference=reference
            )
            entries.setdefault(split, []).append(entry)
            count_one()
            yield instance
        manifest = Manifest(
            problem=problem.name,
            seed=recipe.seed,
            generator=generator.model_dump(mode="json"),
            baseline=problem.best_baseline,
            splits=entries,
        )
        write_atomic(folder / MANIFEST, manifest.model_dump_json(indent=1) + "\n")


@contextlib.contextmanager
def _staged(out: Path) -> Iterator[Path]:
    """Lock `out`, and yield a hidden subfolder to write a dataset in. Move that into `out` once it is whole.

    While the subfolder exists and `out` has no manifest, every reader refuses `out` as unfinished.
    """
    staging = out / UNFINISHED

    def require_unused() -> None:
        # The manifest moves last. While it waits, the splits in `out` are those of a killed run.
        was_moving = is_unfinished(out) and (staging / MANIFEST).exists()
        # A path is in use if it is a file, or a folder that is not empty.
        if is_in_use(out) and not was_moving:
            raise InputError("is in use; give a new or empty folder", out)

    require_unused()  # Before the lock too, whose file should not be left in somebody's folder.
    with locked(out):
        require_unused()
        for folder in (*(out / split for split in SPLITS), staging):
            shutil.rmtree(folder, ignore_errors=True)
        try:
            staging.mkdir()
        except OSError as error:
            raise InputError(f"cannot be written ({error.strerror})", out) from None
        try:
            yield staging
        except BaseException:
            shutil.rmtree(staging)
            raise
        for name in (*SPLITS, MANIFEST):
            if (staging / name).exists():
                (staging / name).rename(out / name)
        shutil.rmtree(staging)


def _splits_and_sizes(recipe: DatasetRecipe) -> Iterator[tuple[Split, str]]:
    """Yield the split and the size of each instance of the dataset."""
    for split in SPLITS:
        if settings := getattr(recipe, split):
            for index in range(settings.count):
                yield split, settings.sizes[index % len(settings.sizes)]


def _baseline_objective(problem: Problem[Any, Any], instance: Any) -> float | None:
    solution = problem.baselines[problem.best_baseline](instance, np.random.default_rng(0))
    return problem.check(instance, solution).objective
