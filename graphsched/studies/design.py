"""Turn a study's recipe into its design: the cells to train, and the test sets to judge them on.

Every cell's recipe is validated here, so a mistake anywhere in the grid shows before anything trains.
Throughout, `settings` are unvalidated tables of a recipe, and `source` names the recipe in errors.

A size is text such as "50x8". `merged(a, b)` is `a` overridden by `b`, table by table. `problem.recipe` holds
a problem's default training settings. `BUDGET` is the keys "minutes" and "updates", and `LAYER_KEYS` is the
keys of [network] that fix the shape of the encoder's layers, such as "depth" and "width". A recipe's `init`
is the path of a model that training starts from.
"""

import functools
import json
import sys
from collections.abc import Iterator, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from pydantic import Field

from graphsched.core.errors import InputError
from graphsched.core.registry.problems import get_problem, problem_names
from graphsched.core.settings import Settings, merged, validate
from graphsched.io.sizes import parse_size
from graphsched.nn.settings import LAYER_KEYS
from graphsched.studies.cells import (
    Cell,
    PlannedRun,
    Regime,
    StudyDesign,
    TestSet,
    TestSettings,
    content_hash,
)
from graphsched.studies.code_hash import Part, code_of
from graphsched.studies.grid import expand_grid, read_axes, value_text
from graphsched.training.recipe import BUDGET, Recipe, by_problem, stated_tier
from graphsched.training.setup import resolved_members

SettingsByProblem = dict[str, dict[str, Any]]
"""The training settings of each problem, by its name."""


class _StudyWideSettings(Settings):
    """The keys of a study's recipe that concern the study as a whole, rather than a training run."""

    title: str | None = None
    """The heading of the report. Default: the name of the recipe's file."""
    seeds: list[int] = Field(default=[0, 1, 2], min_length=1)
    """Each variant is trained once with each of these."""
    pretraining: float = Field(default=1.0, gt=0)
    """Under the regime `unseen`, the share of their budgets that the other problems train for."""


class _RegimeSetting(Settings):
    """Validates `regime`, which a variant may set although it is not a key of a training recipe."""

    regime: Regime = "alone"
    """How a problem is trained: "alone", "joint" with the others, or "unseen" after pretraining on them."""


def design_of(settings: Mapping[str, Any], source: Path) -> StudyDesign:
    """Build the design of the study that a recipe describes.

    The cells are ordered by seed first, so that a study that is stopped early has results of every variant.

    Raises:
        InputError: The recipe, or the training recipe of any of its cells, is invalid.
    """
    # A dataset or a starting model may have changed since an earlier study in this process.
    content_hash.cache_clear()
    study, settings_by_problem = _split_recipe(settings, source)
    # The library's version, and the hashes of those problems, encoders, heads and learners that are a user's.
    code = functools.cache(code_of)
    test_sets = {
        name: tuple(replace(each, code=code((Part("problem", name),))) for each in _test_sets(tables, source))
        for name, tables in settings_by_problem.items()
    }

    # Problems whose grids have the same variant can be trained together. The key is the variant as JSON.
    problems_by_variant: dict[str, SettingsByProblem] = {}
    for name, tables in settings_by_problem.items():
        for variant, training in expand_grid(tables, source):
            problems_by_variant.setdefault(json.dumps(variant), {})[name] = training

    cells: list[Cell] = []
    for seed in dict.fromkeys(study.seeds):
        for variant_json, problems in problems_by_variant.items():
            seeded = {name: {**training, "seed": seed} for name, training in problems.items()}
            cells += _cells_of_variant(seeded, json.loads(variant_json), test_sets, study.pretraining, source)
    return StudyDesign(study.title or source.stem, [replace(cell, code=code(cell.parts)) for cell in cells])


def _split_recipe(
    settings: Mapping[str, Any], source: object
) -> tuple[_StudyWideSettings, SettingsByProblem]:
    """Separate the study-wide settings from those of each problem, which include its [grid] and [test]."""
    study_keys = _StudyWideSettings.model_fields
    study = validate(
        _StudyWideSettings, {key: settings[key] for key in settings if key in study_keys}, source
    )
    common = {key: value for key, value in settings.items() if key not in study_keys}
    if "seed" in common:
        raise InputError("a study has a list of seeds", source, "seed")
    # A recipe that names no problem is a study of all of them.
    common.setdefault("problems", [common.pop("problem")] if "problem" in common else problem_names())
    # Each problem gets the common settings, overridden by its own table [for.NAME].
    return study, by_problem(common, source)


def _test_sets(settings: dict[str, Any], source: object) -> tuple[TestSet, ...]:
    """Return one problem's test sets: one for a dataset, or else a generated one for each test size."""
    name = settings["problem"]
    problem = get_problem(name)
    test_source = f"{source}: [test]"
    test = validate(TestSettings, settings.get("test", {}), test_source)
    # The [test] table may name a `dataset`, or `sizes`, or `scales`: factors for the first training size.
    dataset = test.dataset
    if not (dataset or test.sizes or test.scales):
        dataset = settings.get("dataset")
    if dataset:
        (test,) = _by_test_set(test, 1, test_source)
        return (_dataset_test_set(name, dataset, test),)

    # Each tier of features has its own defaults. If the grid varies the tier, the expert ones serve for all.
    defaults = problem.with_features(stated_tier(settings)).recipe
    training = merged(defaults, settings)
    generator = training.get("generator", {}) if test.generator is None else test.generator
    generator = validate(problem.generator_settings, generator, test_source).model_dump(exclude_none=True)
    training_sizes = _training_sizes(training, source)
    if test.scales and (test.sizes or min(test.scales) < 1):
        raise InputError("are whole numbers from 1, in place of sizes", test_source, "scales")

    # A scale multiplies A, the first count of the very first training size. B stays as it is.
    test_sizes = test.sizes or [str(parse_size(training_sizes[0][0]).scaled(scale)) for scale in test.scales]
    if test_sizes:
        sizes_by_label = {size: [size] for size in test_sizes}
    else:
        # Each list of training sizes gives one test set, labelled with the sizes joined by commas.
        sizes_by_label = {value_text(sizes): sizes for sizes in training_sizes}
    return tuple(
        TestSet(name, label, own.model_copy(update={"sizes": sizes, "generator": generator}))
        for (label, sizes), own in zip(
            sizes_by_label.items(), _by_test_set(test, len(sizes_by_label), test_source), strict=True
        )
    )


def _by_test_set(test: TestSettings, set_count: int, source: str) -> list[TestSettings]:
    """Return the settings of each test set, in which `instances` is that set's own number."""
    if not test.instances_by_size:
        return [test] * set_count
    if len(test.instances_by_size) != set_count:
        raise InputError(
            f"needs one number for each of the {set_count} test set(s)", source, "instances_by_size"
        )
    return [test.model_copy(update={"instances": count}) for count in test.instances_by_size]


def _dataset_test_set(problem: str, dataset: str, test: TestSettings) -> TestSet:
    """Return the test set of a dataset: all of its test files, unless the recipe gives their number."""
    label = Path(dataset).name
    # `model_fields_set` holds the keys that the recipe stated.
    max_instances = test.instances if "instances" in test.model_fields_set else sys.maxsize
    test_set = TestSet(
        problem, label, test.model_copy(update={"dataset": dataset, "instances": max_instances})
    )
    test_set.instance_files()  # Raises now, rather than after training, if there are none.
    return test_set


def _training_sizes(settings: dict[str, Any], source: object) -> list[list[str]]:
    """Return the lists of sizes that are trained on: one for each value of the grid's axis `sizes`.

    Without that axis there is one list, the recipe's own `sizes`.
    """
    axis_values = read_axes(settings.get("grid", {}), source).get("sizes", [settings["sizes"]])
    size_lists = (value if isinstance(value, list) else [value] for value in axis_values)
    return [validate(TestSettings, {"sizes": sizes}, source).sizes or [] for sizes in size_lists]


def _cells_of_variant(
    problems: SettingsByProblem,
    variant: dict[str, str],
    test_sets: Mapping[str, tuple[TestSet, ...]],
    pretraining_share: float,
    source: object,
) -> Iterator[Cell]:
    """Yield the cells of one variant and seed: one for all "joint" problems, and one for each of the rest.

    Args:
        problems: The settings of each problem whose grid has the variant. Their key `regime` is removed.
        variant: The value on each axis, as tables show it.
        test_sets: The test sets of each problem.
        pretraining_share: The share of their budgets that the other problems get before an "unseen" one.
        source: Names the recipe in errors.
    """
    regimes = {
        name: validate(_RegimeSetting, {"regime": settings.pop("regime", "alone")}, source).regime
        for name, settings in problems.items()
    }
    joint_problems = {name: settings for name, settings in problems.items() if regimes[name] == "joint"}
    if joint_problems:
        recipes = _resolve_recipes(joint_problems, source, share_layers=True)
        yield Cell(
            "joint", tuple(PlannedRun(recipe, variant, test_sets[recipe.problem]) for recipe in recipes)
        )

    for name, settings in problems.items():
        if regimes[name] == "alone":
            (recipe,) = _resolve_recipes({name: settings}, source, share_layers=False)
            yield Cell("alone", (PlannedRun(recipe, variant, test_sets[name]),))
        elif regimes[name] == "unseen":
            (recipe,) = _resolve_recipes({name: settings}, source, share_layers=True)
            other_problems = {
                other: _pretraining_settings(other_settings, pretraining_share, recipe)
                for other, other_settings in problems.items()
                if other != name
            }
            if recipe.init or not other_problems:
                cause = "unseen needs two or more problems with the same grid, and no init"
                raise InputError(cause, source, "regime")
            pretraining = tuple(_resolve_recipes(other_problems, source, share_layers=True))
            yield Cell("unseen", (PlannedRun(recipe, variant, test_sets[name]),), pretraining)


def _resolve_recipes(problems: SettingsByProblem, source: object, *, share_layers: bool) -> list[Recipe]:
    """Validate each problem's settings and fill in the defaults. Shared encoder layers must be alike."""
    return resolved_members(problems, share_layers, source)


def _pretraining_settings(settings: dict[str, Any], share: float, target: Recipe) -> dict[str, Any]:
    """Adapt a problem's settings to pretrain the encoder layers of `target`, on a share of their budget."""
    budget = {key: settings[key] * share for key in BUDGET if isinstance(settings.get(key), int | float)}
    if "updates" in budget:
        budget["updates"] = round(budget["updates"])
    layers = target.network.model_dump(include=set(LAYER_KEYS))
    # The target's `freeze_encoder` must not keep the layers from learning here.
    return merged(settings, {**budget, "freeze_encoder": False, "network": layers})
