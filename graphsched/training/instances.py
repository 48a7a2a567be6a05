"""Where a training run's instances come from: the problem's generator, or a folder of files.

A size is `AxB`, in which each count may be a range, as in "20-100x8". A range is drawn from log-uniformly. A
*curriculum* begins with the first of the recipe's sizes, and adds the next after each equal share of the
budget. A generated dataset has the subfolders train, validation and test, whose files `split_files` lists,
and a `MANIFEST` file with their hashes. `instance_files` lists the files that lie directly in a folder.
"""

import functools
import itertools
from collections.abc import Hashable, Iterator
from pathlib import Path
from typing import Any

import numpy as np

from graphsched.core.errors import InputError
from graphsched.core.registry.problems import get_problem
from graphsched.io.manifest import MANIFEST, instance_files, split_files
from graphsched.io.sizes import parse_size
from graphsched.rl.guards import until_stop_requested
from graphsched.training.recipe import Recipe

VALIDATION_SEED = (0x5EED, 1)
"""The seed of generated validation instances. It is the same for every run, so that runs can be compared. No
training seed has this form."""
_KEPT_BYTES = 32 * 2**20
"""Instances stay in memory up to this size of their files. A larger dataset is read as it is drawn."""
_PROBES_OF_A_SIZE = 4
"""How often `extremes` generates each end of a size, since the generator may choose one of the counts."""


class InstanceSource:
    """Draws the training instances of a recipe, and holds its validation instances.

    Args:
        recipe: With a `dataset`, the instances are that folder's files. Otherwise they are generated.

    Attributes:
        validation: The fixed validation instances.
        validation_key: All that generated validation instances depend on, or None if that is not known: for
            a dataset, or a user's problem.

    Raises:
        InputError: If the dataset has no instance files, or one of them cannot be read.
    """

    def __init__(self, recipe: Recipe) -> None:
        self._problem = get_problem(recipe.problem)
        self._curriculum = recipe.curriculum
        self._size_ranges = [parse_size(size) for size in recipe.sizes]
        # `recipe.generator` is the [generator] table, which the problem's own class validates.
        self._generator_settings = self._problem.generator_settings(**recipe.generator)
        self._training_files: list[Path] = []
        self.validation_key: Hashable = None
        if recipe.dataset is None:
            count = recipe.validation.instances
            if type(self._problem).__module__.startswith("graphsched."):
                self.validation_key = self._problem, *recipe.sizes, repr(self._generator_settings), count
            rng = np.random.default_rng(VALIDATION_SEED)
            self.validation = list(until_stop_requested(self.draw(count, rng, rng)))
        else:
            self._open_dataset(Path(recipe.dataset), recipe.validation.instances)

    def _open_dataset(self, folder: Path, max_validation_count: int) -> None:
        problem = self._problem
        files = split_files(folder, "train", problem.name) or instance_files(folder)
        if not files:
            raise InputError("is not a folder with instance files", folder)
        validation_files = split_files(folder, "validation", problem.name)[:max_validation_count]
        if not validation_files:
            # The last tenth is held out. A single file has to serve for training too.
            count = min(max_validation_count, max(1, len(files) // 10))
            files, validation_files = files[:-count] or files, files[-count:]
        self._training_files = files
        total_bytes = sum(file.stat().st_size for file in files)
        # The number of files of average size that fit into `_KEPT_BYTES`.
        cache_size = _KEPT_BYTES * len(files) // (1 + total_bytes)
        self._read = functools.lru_cache(cache_size)(lambda file: problem.read(file, problem.options()))
        self.validation = [self._read(file) for file in until_stop_requested(validation_files)]
        # Without a manifest the files are a user's own. A bad one should stop the run now, not when drawn.
        if not (folder / MANIFEST).exists():
            for file in until_stop_requested(files):
                self._read(file)

    def extremes(self) -> Iterator[Any]:
        """Yield instances that show how far the counts vary: a whole dataset, or the ends of each size."""
        yield from self.validation
        if self._training_files:
            yield from map(self._read, self._training_files)
            return
        rng = np.random.default_rng(VALIDATION_SEED)
        for size, end, _ in itertools.product(self._size_ranges, (0, 1), range(_PROBES_OF_A_SIZE)):
            yield self._problem.generate(
                size.a[end], size.b[end] if size.b else None, rng, self._generator_settings
            )

    def draw(
        self, count: int, rng: np.random.Generator, size_rng: np.random.Generator, budget_spent: float = 1.0
    ) -> Iterator[Any]:
        """Draw instances, each of which is generated or read only when the iterator reaches it.

        Args:
            count: How many.
            rng: Picks the files, or generates the instances.
            size_rng: Picks the sizes of generated instances. It may be `rng`.
            budget_spent: The share of the run's budget that is used, which a curriculum follows.
        """
        if files := self._training_files:
            return (self._read(files[index]) for index in rng.integers(len(files), size=count))
        allowed = self._size_ranges
        if self._curriculum:
            allowed = allowed[: 1 + int(budget_spent * len(allowed))]
        size_ranges = [allowed[index] for index in size_rng.integers(len(allowed), size=count)]
        sizes = (size_range.draw(size_rng) for size_range in size_ranges)
        # A size is AxB, such as jobs x machines. B is None if the generator is to choose it.
        return (self._problem.generate(a, b, rng, self._generator_settings) for a, b in sizes)
