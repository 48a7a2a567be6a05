"""Where a run's instances come from: the generator, or a folder of files."""

from pathlib import Path
from typing import Any

import numpy as np

from graphsched.core.errors import InputError
from graphsched.core.registry import get_problem
from graphsched.core.sizes import parse_size
from graphsched.learn.recipe import Recipe

VALIDATION_SEED = (0x5EED, 1)
"""The same for every run, so that runs compare; no training seed has this form."""


class Instances:
    def __init__(self, recipe: Recipe) -> None:
        self._problem = get_problem(recipe.problem)
        self._sizes = [parse_size(size) for size in recipe.sizes]
        self._settings = self._problem.generator_settings(**recipe.generator)
        self._stored: list[Any] = []
        if recipe.dataset is None:
            self.validation = self.draw(recipe.validation.instances, np.random.default_rng(VALIDATION_SEED))
            return
        stored = self._read(Path(recipe.dataset))
        held_out = min(recipe.validation.instances, max(1, len(stored) // 10))
        # A single file has to serve for both.
        self._stored, self.validation = stored[:-held_out] or stored, stored[-held_out:]

    def _read(self, folder: Path) -> list[Any]:
        files = sorted(file for file in folder.glob("[!.]*") if file.is_file())
        if not files:
            raise InputError("is not a folder with instance files", folder)
        return [self._problem.read(file, self._problem.options()) for file in files]

    def draw(self, count: int, rng: np.random.Generator) -> list[Any]:
        if self._stored:
            return [self._stored[index] for index in rng.integers(len(self._stored), size=count)]
        sizes = [self._sizes[index] for index in rng.integers(len(self._sizes), size=count)]
        return [self._problem.generate(a, b, rng, self._settings) for a, b in (s.draw(rng) for s in sizes)]
