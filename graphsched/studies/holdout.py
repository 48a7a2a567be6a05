"""Keep a study's test instances apart from those that its models are trained and validated on.

A *plain folder* has instance files, and no test split. If a study both trains and tests on one, it is split
into train, validation and test, and written as a dataset into the study's folder. The instances are written
anew and not copied, since a file may name others that lie beside it.

`split_files` lists the files of one split of a dataset, and `instance_files` those directly in a folder.
"""

import shutil
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from graphsched.core.errors import InputError, note, warn
from graphsched.core.registry.problems import get_problem
from graphsched.core.stopping.signals import stop_requested
from graphsched.io.manifest import instance_files, sha256_of, split_files
from graphsched.studies.cells import StudyDesign, content_hash
from graphsched.studies.datasets import held_out_count
from graphsched.studies.folder import DATASETS

_LIST_NAME = "instances"
"""What tables call a dataset that was given as a list."""


def stored_instances(problem: str, instances: Iterable[Any], out: Path) -> Path:
    """Write instances, or anything else that the problem reads, as a plain folder in the study's folder."""
    sources = {f"{problem}-{number:05d}": each for number, each in enumerate(instances)}
    if not sources:
        raise InputError("is an empty list", place="dataset")
    return _store(problem, sources, _LIST_NAME, out)


def with_test_files_held_out(design: StudyDesign, out: Path) -> StudyDesign:
    """Return a design in which no model is tested on a file that it was trained or validated on.

    Raises:
        InputError: A plain folder has too few instances, or two different folders share an instance.
    """
    for test_set in design.test_sets:
        problem, test_folder = test_set.problem, test_set.settings.dataset
        if not test_folder:
            continue
        training_folders = {
            recipe.dataset for recipe in design.recipes if recipe.problem == problem and recipe.dataset
        }
        test_files = test_set.instance_files()
        if test_folder in training_folders and _is_plain(Path(test_folder), problem):
            dataset = _split(problem, Path(test_folder), out)
            settings = test_set.settings.model_copy(update={"dataset": str(dataset)})
            held_out = replace(test_set, settings=settings)
            design = design.with_test_sets({test_set.name: held_out})
            design = design.with_dataset(problem, test_folder, str(dataset))
            test_files = instance_files(Path(test_folder))
        # A dataset's own splits are as its maker chose them.
        for folder in sorted(training_folders - {test_folder}):
            _require_disjoint(test_files, Path(folder), problem)
    return design


def _is_plain(folder: Path, problem: str) -> bool:
    return not (split_files(folder, "test", problem) or split_files(folder, "train", problem))


def _require_disjoint(test_files: list[Path], training_folder: Path, problem: str) -> None:
    seen_files = split_files(training_folder, "train", problem) or instance_files(training_folder)
    seen_files += split_files(training_folder, "validation", problem)
    seen_by_hash = {sha256_of(file): file for file in seen_files}
    for file in test_files:
        if same := seen_by_hash.get(sha256_of(file)):
            raise InputError(f"is a test instance, but training uses it too, as {same}", file)


def _split(problem: str, folder: Path, out: Path) -> Path:
    """Write a plain folder as a dataset, in the ratio 8 : 1 : 1. A subfolder `validation` is kept."""
    files, validation = instance_files(folder), split_files(folder, "validation")
    by_hash = {sha256_of(file): file for file in reversed(files)}
    for file in validation:
        by_hash.pop(sha256_of(file), None)
    if len(by_hash) < len(files):
        warn(f"{folder}: {len(files) - len(by_hash)} file(s) repeat others, and are left out")
    # The order of the hashes is as good as random. That of the names often goes by size.
    shuffled = [by_hash[each] for each in sorted(by_hash)]
    count = held_out_count(len(shuffled))
    if not count:
        cause = "needs 3 different instances or more, to keep training, validation and test apart"
        raise InputError(f"{cause}; or give [test] its own sizes or dataset", folder)

    test, rest = shuffled[:count], shuffled[count:]
    splits = {"train": rest if validation else rest[count:], "validation": validation or rest[:count]}
    splits["test"] = test
    sources = {f"{split}/{file.name}": file for split, members in splits.items() for file in members}
    dataset = _store(problem, sources, folder.name, out)
    counts = ", ".join(f"{len(members)} for {split}" for split, members in splits.items())
    note(f"{folder.name} has no test split, so its instances are divided, {counts}, in {dataset}")
    return dataset


def _store(problem: str, sources: Mapping[str, Any], name: str, out: Path) -> Path:
    """Write instances by their relative paths, and return their folder, which is named by a hash."""
    definition = get_problem(problem)
    unfinished = out.resolve() / DATASETS / ".unfinished"
    shutil.rmtree(unfinished, ignore_errors=True)
    for relative_path, source in sources.items():
        if stop_requested():
            raise InterruptedError
        target = unfinished / relative_path
        target.parent.mkdir(parents=True, exist_ok=True)
        # The problem adds the suffix of its own format, which need not be that of the original.
        file = definition.write(definition.read(source, definition.options()), unfinished / "_new")
        file.replace(target if target.suffix == file.suffix else target.with_name(target.name + file.suffix))

    content_hash.cache_clear()
    folder = unfinished.parent / content_hash(str(unfinished)) / name
    shutil.rmtree(folder, ignore_errors=True)
    folder.parent.mkdir(exist_ok=True)
    return unfinished.rename(folder)
