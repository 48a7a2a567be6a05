"""The parts of a study: its cells, which are trained, and its test sets, which they are judged on.

Each cell and test set is named by a hash of the settings and the code that decide its results. A study stores
results under these names, so running it again computes only what has changed. Any change to what is hashed
makes stored studies train again.

A `Recipe` holds the settings of one training run. A size is text: "50x8" for `AxB`, "50" to leave B to the
problem, or "20-100x8", from whose range each instance draws its count. `Sizes` is a non-empty list of those.
A problem's generator makes random instances of a given size.
"""

import hashlib
import json
import re
from collections.abc import Mapping
from dataclasses import dataclass, replace
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import Field, PositiveInt

from graphsched.core.errors import InputError
from graphsched.core.settings import Settings
from graphsched.io.manifest import instance_files, sha256_of, split_files
from graphsched.io.sizes import Sizes
from graphsched.studies.code_hash import Part
from graphsched.training.recipe import Recipe

Regime = Literal["alone", "joint", "unseen"]
"""How a problem's model is trained: by itself; in a joint run with the study's other problems; or by itself,
but from encoder layers that were pretrained on the other problems only."""

PATH_KEYS = ("dataset", "init")
"""The settings whose values are paths: a dataset's folder, and the model that training starts from."""
STUDY_FILE = "study.json"
"""The file that marks a folder as a study's."""

_HASH_LENGTH = 10
_MAX_SLUG_LENGTH = 60


class TestSettings(Settings):
    """The [test] table of a study's recipe."""

    sizes: Sizes | None = None
    """The sizes to test at, such as ["50x8", "100x8"]. Each gives one test set.

    With no `sizes`, `scales` or `dataset`, models are tested on the kind of instance that they trained on.
    That is the training's dataset, if the recipe names one outside the grid. Otherwise it is one test set
    whose instances take the training sizes in turn, or one such set for each value of a grid axis `sizes`.
    """
    scales: list[int] = Field(default_factory=list)
    """In place of `sizes`: factors for A, the first count of the first training size. B stays as it is. So
    after training on "20x8", [1, 5] tests on "20x8" and on "100x8"."""
    instances: int = Field(default=32, ge=1)
    """The number of instances in each test set. Of a dataset, all files are used unless this is stated."""
    instances_by_size: list[PositiveInt] = Field(default_factory=list)
    """In place of `instances`: a number for each size, since large instances take long to test."""
    samples: int = Field(default=1, ge=1)
    """The number of passes of the policy over each instance, of which the best counts."""
    seed: int = Field(default=0, ge=0)
    """The seed from which the instances are generated."""
    generator: dict[str, Any] | None = None
    """The settings of the generator of test instances. None takes the problem's training defaults, overridden
    by the recipe's [generator] table. The grid's values are not applied, so all variants meet the same
    instances."""
    dataset: str | None = None
    """Test on this dataset's test split, or on a folder's files, rather than on generated instances."""


@dataclass(frozen=True)
class TestSet:
    """Instances that all of a study's models for one problem are judged on."""

    problem: str
    """The problem's name."""
    size: str
    """The label of the set in tables: its size or sizes, or the name of its dataset."""
    settings: TestSettings
    """Either its `dataset` is set, or its `sizes` and `generator` are filled in for this set alone."""
    code: tuple[str, ...] = ()
    """The library's version, and then the hash of the problem's code if the problem is a user's."""

    @cached_property
    def name(self) -> str:
        """The name in file names: the size and a hash."""
        # `scales` is left out, because it has been turned into `sizes` already.
        settings = _portable_settings(self.settings.model_dump(exclude={"scales", "instances_by_size"}))
        return f"{_slug(self.size)}-{_short_hash((self.problem, self.size, settings, *self.code))}"

    def instance_files(self) -> list[Path]:
        """Return the files of a set that has a dataset.

        Raises:
            InputError: The dataset has none.
        """
        folder = Path(self.settings.dataset or "")
        # The files of the subfolder `test`, or else those that lie directly in the folder.
        files = split_files(folder, "test", self.problem) or instance_files(folder)
        if not files:
            raise InputError("has no test split and no instance files", folder)
        return files[: self.settings.instances]


@dataclass(frozen=True)
class PlannedRun:
    """The training of one problem's model for one variant and one seed."""

    recipe: Recipe
    """The training settings, with every default filled in."""
    variant: dict[str, str]
    """By the name of each axis of the grid, its value as tables show it, such as {"depth": "2"}."""
    test_sets: tuple[TestSet, ...]
    """What the trained model is judged on."""


@dataclass(frozen=True)
class Cell:
    """What a study trains in one piece: a variant with one seed."""

    regime: Regime
    """How the model is trained in relation to the other problems."""
    runs: tuple[PlannedRun, ...]
    """A single run, or under the regime "joint" one for each problem."""
    pretraining: tuple[Recipe, ...] = ()
    """Under the regime "unseen", the other problems' recipes, which are first trained jointly."""
    code: tuple[str, ...] = ()
    """The library's version, and then the hash of the code of each of its `parts` that is a user's."""

    @property
    def recipes(self) -> list[Recipe]:
        """The recipe of each run."""
        return [run.recipe for run in self.runs]

    @property
    def parts(self) -> frozenset[Part]:
        """The problems, encoders, heads and learners that it is trained with."""
        parts = set()
        for recipe in (*self.recipes, *self.pretraining):
            parts |= {Part("problem", recipe.problem), Part("learner", recipe.algorithm)}
            parts |= {Part(key, name) for key, name in recipe.network if key in ("encoder", "head")}
        return frozenset(parts)

    @cached_property
    def name(self) -> str:
        """The name of the cell's folder: the problem, the encoder, the seed and a hash."""
        settings = [
            _portable_settings(recipe.model_dump(exclude_defaults=True))
            for recipe in (*self.recipes, *self.pretraining)
        ]
        recipe = self.runs[0].recipe
        problem = "joint" if self.regime == "joint" else recipe.problem
        prefix = _slug(f"{problem}-{recipe.network.encoder}")
        return f"{prefix}-seed{recipe.seed}-{_short_hash([self.regime, settings, *self.code])}"


@dataclass(frozen=True)
class StudyDesign:
    """Everything that a study trains and tests."""

    title: str
    """The heading of the report."""
    cells: list[Cell]
    """The cells, in the order in which they are started."""

    @property
    def test_sets(self) -> list[TestSet]:
        """The test sets of all runs, each once."""
        test_sets = (test_set for cell in self.cells for run in cell.runs for test_set in run.test_sets)
        return list({test_set.name: test_set for test_set in test_sets}.values())

    @property
    def recipes(self) -> list[Recipe]:
        """The recipes of all runs, without those of pretraining."""
        return [recipe for cell in self.cells for recipe in cell.recipes]

    def with_test_sets(self, replacements: Mapping[str, TestSet]) -> "StudyDesign":
        """Return a copy with other test sets in place of those that have the given names."""

        def changed(run: PlannedRun) -> PlannedRun:
            return replace(run, test_sets=tuple(replacements.get(each.name, each) for each in run.test_sets))

        cells = [replace(cell, runs=tuple(map(changed, cell.runs))) for cell in self.cells]
        return replace(self, cells=cells)

    def with_dataset(self, problem: str, old: str, new: str) -> "StudyDesign":
        """Return a copy in which a problem trains on the folder `new` wherever it trained on `old`."""

        def changed(recipe: Recipe) -> Recipe:
            uses_it = (recipe.problem, recipe.dataset) == (problem, old)
            return recipe.model_copy(update={"dataset": new}) if uses_it else recipe

        cells = [
            replace(
                cell,
                runs=tuple(replace(run, recipe=changed(run.recipe)) for run in cell.runs),
                pretraining=tuple(map(changed, cell.pretraining)),
            )
            for cell in self.cells
        ]
        return replace(self, cells=cells)


def files_under(path: Path) -> dict[str, Path]:
    """Return the files of a dataset or a model by their relative paths. A single file has the path ""."""
    if path.is_file():
        return {"": path}
    # Hidden files, TensorBoard's logs and any study below are left out, since they decide no result.
    studies = [marker.parent for marker in path.rglob(f"*/{STUDY_FILE}")]
    return {
        file.relative_to(path).as_posix(): file
        for file in sorted(path.rglob("[!.]*"))
        if file.is_file() and "tensorboard" not in file.parts and not any(map(file.is_relative_to, studies))
    }


@cache
def content_hash(path: str) -> str:
    """Hash what a file or folder contains. The result is cached until `content_hash.cache_clear()`."""
    files = files_under(Path(path))
    if not files:
        raise InputError("does not exist or is empty", path)
    return _short_hash({name: sha256_of(file) for name, file in files.items()})


def _portable_settings(settings: Mapping[str, Any]) -> dict[str, Any]:
    """Drop the device, and replace each path by a hash of its content.

    A study can then move to another folder or machine, and still notices new data.
    """
    return {
        key: content_hash(value) if key in PATH_KEYS and value else value
        for key, value in settings.items()
        if key != "device"
    }


def _short_hash(value: Any) -> str:
    text = json.dumps(value, sort_keys=True, default=str)
    return hashlib.sha256(text.encode()).hexdigest()[:_HASH_LENGTH]


def _slug(text: str) -> str:
    """Reduce text to what is safe in a file name."""
    return re.sub(r"[^A-Za-z0-9.]+", "-", text).strip("-.")[:_MAX_SLUG_LENGTH]
