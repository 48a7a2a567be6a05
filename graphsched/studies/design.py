"""From a study's recipe to its cells. A mistake anywhere in the grid shows before anything trains."""

import hashlib
import itertools
import json
import re
from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path
from typing import Any, Literal

from pydantic import Field

from graphsched.core.errors import InputError, unknown
from graphsched.core.manifest import digest_of, plain_files, split_files
from graphsched.core.registry import get_problem, problem_names
from graphsched.core.settings import Settings, merged, validate
from graphsched.core.sizes import Sizes, parse_size
from graphsched.learn.plans import resolved_members
from graphsched.learn.recipe import BUDGET, PpoSettings, Recipe, by_problem, overridden
from graphsched.nn.settings import LAYER_KEYS, NetworkSettings

Regime = Literal["alone", "joint", "unseen"]


class TestSettings(Settings):
    sizes: Sizes | None = None
    """Default: the sizes of training, all together."""
    scales: list[int] = Field(default_factory=list)
    """In place of `sizes`: multiples of the problem's first training size."""
    instances: int = Field(default=32, ge=1)
    """At each size."""
    samples: int = Field(default=1, ge=1)
    seed: int = Field(default=0, ge=0)
    generator: dict[str, Any] | None = None
    """Default: the [generator] of training, without what the grid changes."""
    dataset: str | None = None
    """Test on this dataset's test split, or on a folder's files."""


class _Header(Settings):
    title: str | None = None
    seeds: list[int] = Field(default=[0, 1, 2], min_length=1)
    pretraining: float = Field(default=1.0, gt=0)
    """Under the regime `unseen`, the share of their budgets that the other problems train for."""


class _Regime(Settings):
    regime: Regime = "alone"


def _digest(value: Any) -> str:
    return hashlib.sha256(json.dumps(value, sort_keys=True, default=str).encode()).hexdigest()[:10]


def _slug(text: str) -> str:
    return re.sub(r"[^A-Za-z0-9.]+", "-", text).strip("-.")[:60]


def files_under(path: Path) -> dict[str, Path]:
    """A dataset's or a model's files, by their names below it."""
    if path.is_file():
        return {"": path}
    found = (
        file for file in sorted(path.rglob("[!.]*")) if file.is_file() and "tensorboard" not in file.parts
    )
    return {file.relative_to(path).as_posix(): file for file in found}


@cache
def _content(path: str) -> str:
    """A path counts by what it holds, so that a study can move, and notices new data."""
    if not (files := files_under(Path(path))):
        raise InputError("does not exist or is empty", path)
    return _digest({name: digest_of(file) for name, file in files.items()})


def _identity(settings: Mapping[str, Any]) -> dict[str, Any]:
    return {
        key: _content(x) if key in ("dataset", "init") and x else x
        for key, x in settings.items()
        if key != "device"
    }


@dataclass(frozen=True)
class Test:
    """Instances that every run of a problem is judged on."""

    problem: str
    size: str
    settings: TestSettings

    @cached_property
    def name(self) -> str:
        known = self.problem, self.size, _identity(self.settings.model_dump(exclude={"scales"}))
        return f"{_slug(self.size)}-{_digest(known)}"

    def files(self) -> list[Path]:
        folder = Path(self.settings.dataset or "")
        if not (files := split_files(folder, "test", self.problem) or plain_files(folder)):
            raise InputError("has no test split and no instance files", folder)
        return files[: self.settings.instances] if "instances" in self.settings.model_fields_set else files


@dataclass(frozen=True)
class Run:
    """One problem's model at one point of the grid, from one seed."""

    recipe: Recipe
    variant: dict[str, str]
    """Its value on each axis of the grid, as text."""
    tests: tuple[Test, ...]


@dataclass(frozen=True)
class Cell:
    """What is trained in one piece: a run, or under `joint` one for each problem."""

    regime: Regime
    runs: tuple[Run, ...]
    pretraining: tuple[Recipe, ...] = ()

    @cached_property
    def name(self) -> str:
        recipes = [_identity(r.model_dump(exclude_defaults=True)) for r in (*self.recipes, *self.pretraining)]
        first = self.runs[0].recipe
        owner = "joint" if self.regime == "joint" else first.problem
        return (
            f"{_slug(f'{owner}-{first.network.encoder}')}-seed{first.seed}-{_digest([self.regime, recipes])}"
        )

    @property
    def recipes(self) -> list[Recipe]:
        return [run.recipe for run in self.runs]


@dataclass(frozen=True)
class Design:
    title: str
    cells: list[Cell]

    @property
    def tests(self) -> list[Test]:
        return list(
            {test.name: test for cell in self.cells for run in cell.runs for test in run.tests}.values()
        )


def _axes(grid: Any, source: object, prefix: str = "") -> dict[str, list[Any]]:
    if not isinstance(grid, Mapping):
        raise InputError("is a table of settings, each with a list of values", source, "grid")
    axes: dict[str, list[Any]] = {}
    for key, values in grid.items():
        if isinstance(values, Mapping):
            axes |= _axes(values, source, f"{prefix}{key}.")
        elif isinstance(values, list) and values and len(set(map(_shown, values))) == len(values):
            axes[prefix + key] = values
        else:
            raise InputError("needs a list of different values", source, f"grid.{prefix}{key}")
    return axes


def _shown(value: Any) -> str:
    if isinstance(value, list):
        return ", ".join(map(_shown, value)) or "-"
    return str(value).lower() if isinstance(value, bool) else str(value) or "-"


def _texts(axis: str, values: list[Any]) -> dict[str, str]:
    """What each value is called. A path goes by its last part, if those differ."""
    whole = list(map(_shown, values))
    names = [Path(each).name for each in whole] if axis in ("dataset", "init") else whole
    return dict(zip(whole, names if len(set(names)) == len(names) else whole, strict=True))


def _setting(axis: str, value: Any, stated: Mapping[str, Any], source: object) -> dict[str, Any]:
    """A point on an axis, in the shape of a recipe. An axis may leave out the name of its table."""
    problem, path = get_problem(stated["problem"]), axis.split(".")
    tables: dict[str, Any] = {
        "": Recipe,
        "network": NetworkSettings,
        "env": problem.env_settings,
        "generator": problem.generator_settings,
        "ddpg" if stated.get("algorithm") == "maddpg" else "ppo": PpoSettings,
    }
    known = {key: table for table, own in reversed(tables.items()) for key in own.model_fields} | {
        "regime": ""
    }
    if axis in ("seed", "problem"):
        raise InputError(f"give {axis}s at the top of the recipe", source, f"grid.{axis}")
    if len(path) == 1 and axis not in known:
        raise InputError(f"{unknown('setting', axis, known)} (for {problem.name})", source, "grid")
    if path[-1] in ("sizes", "drop_edges") and not isinstance(value, list):
        value = [value] if value else []
    for key in reversed([known[axis], axis] if len(path) == 1 else path):
        value = {key: value} if key else value
    return value


def _variants(stated: dict[str, Any], source: object) -> Iterator[tuple[dict[str, str], dict[str, Any]]]:
    """Each point of a problem's grid, with the settings that it stands for."""
    axes = _axes(stated.get("grid", {}), source)
    short = [axis.split(".")[-1] for axis in axes]
    labels = [own if short.count(own) == 1 else axis for own, axis in zip(short, axes, strict=True)]
    texts = {axis: _texts(axis, values) for axis, values in axes.items()}
    for point in itertools.product(*axes.values()):
        own = {key: x for key, x in stated.items() if key not in ("grid", "test")}
        # The algorithm decides whose table a learner's setting is in.
        for axis, value in sorted(zip(axes, point, strict=True), key=lambda pair: pair[0] != "algorithm"):
            own = overridden(own, _setting(axis, value, own, source))
        if not any(key in own for key in BUDGET):
            raise InputError(f"needs a budget for {stated['problem']}: updates, or minutes", source)
        shown = (texts[axis][_shown(value)] for axis, value in zip(axes, point, strict=True))
        yield dict(zip(labels, shown, strict=True)), {key: x for key, x in own.items() if x != ""}


def _tests(stated: dict[str, Any], source: object) -> tuple[Test, ...]:
    name, where = stated["problem"], f"{source}: [test]"
    problem, test = get_problem(name), validate(TestSettings, stated.get("test", {}), where)
    training = merged(problem.recipe, stated)
    if dataset := test.dataset or (not (test.sizes or test.scales) and stated.get("dataset")):
        found = Test(name, Path(dataset).name, test.model_copy(update={"dataset": dataset}))
        return (found,) if found.files() else ()
    generator = training.get("generator", {}) if test.generator is None else test.generator
    generator = validate(problem.generator_settings, generator, where).model_dump(exclude_none=True)
    trained = validate(TestSettings, {"sizes": training["sizes"]}, source).sizes or []
    if test.scales and (test.sizes or min(test.scales) < 1):
        raise InputError("are whole numbers from 1, in place of sizes", where, "scales")
    named = test.sizes or [str(parse_size(trained[0]).scaled(scale)) for scale in test.scales]
    groups = {size: [size] for size in named} or {_shown(trained): trained}
    return tuple(
        Test(name, label, test.model_copy(update={"sizes": sizes, "generator": generator}))
        for label, sizes in groups.items()
    )


def _shortened(stated: dict[str, Any], share: float, like: Recipe) -> dict[str, Any]:
    """For pretraining: on a share of the budget, with nothing frozen, and with the layers of `like`."""
    budget = {key: stated[key] * share for key in BUDGET if isinstance(stated.get(key), int | float)}
    budget |= {"updates": round(budget["updates"])} if "updates" in budget else {}
    layers = like.network.model_dump(include={*LAYER_KEYS})
    return merged(stated, {**budget, "freeze_encoder": False, "network": layers})


def _cells(
    points: dict[str, dict[str, Any]],
    variant: dict[str, str],
    tests: Mapping[str, Any],
    share: float,
    source: object,
) -> Iterator[Cell]:
    """Of one variant and seed. `points` has the settings of each problem whose grid holds the variant."""
    regimes = {
        name: validate(_Regime, {"regime": own.pop("regime", "alone")}, source).regime
        for name, own in points.items()
    }
    together = {name: own for name, own in points.items() if regimes[name] == "joint"}
    if together:
        runs = (
            Run(recipe, variant, tests[recipe.problem]) for recipe in resolved_members(together, True, source)
        )
        yield Cell("joint", tuple(runs))
    for name in (name for name in points if name not in together):
        unseen = regimes[name] == "unseen"
        (recipe,) = resolved_members({name: points[name]}, unseen, source)
        others = {other: _shortened(own, share, recipe) for other, own in points.items() if other != name}
        if unseen and (recipe.init or not others):
            raise InputError(
                "unseen needs two or more problems with the same grid, and no init", source, "regime"
            )
        pretraining = tuple(resolved_members(others, True, source)) if unseen else ()
        yield Cell(regimes[name], (Run(recipe, variant, tests[name]),), pretraining)


def design_of(stated: Mapping[str, Any], source: Path) -> Design:
    """Cells come seed by seed, so that a study that is stopped early has something of every variant."""
    _content.cache_clear()
    own = {key: x for key, x in stated.items() if key not in _Header.model_fields}
    header = validate(_Header, {key: x for key, x in stated.items() if key not in own}, source)
    if "seed" in own:
        raise InputError("a study has a list of seeds", source, "seed")
    own.setdefault("problems", [own.pop("problem")] if "problem" in own else problem_names())
    members, grouped = by_problem(own, source), dict[str, dict[str, dict[str, Any]]]()
    tests = {name: _tests(each, source) for name, each in members.items()}
    for name, each in members.items():
        for variant, settings in _variants(each, source):
            grouped.setdefault(json.dumps(variant), {})[name] = settings
    cells = [
        cell
        for seed in dict.fromkeys(header.seeds)
        for variant, points in grouped.items()
        for cell in _cells(
            {name: {**x, "seed": seed} for name, x in points.items()},
            json.loads(variant),
            tests,
            header.pretraining,
            source,
        )
    ]
    return Design(header.title or source.stem, cells)
