"""Claim a run's output folder before any work: lock it, keep it off the inputs, and store listed instances.

A path is *in use* if it is a file, or a folder with more than hidden files. `RECIPE` and `LATEST` are the
file names of a run's recipe and checkpoint. A joint run has those in a subfolder for each problem.
"""

import contextlib
import shutil
import tempfile
from collections.abc import Iterable, Iterator, Mapping
from pathlib import Path
from typing import Any

from graphsched.core.errors import InputError
from graphsched.core.problem import Problem
from graphsched.io.atomic import is_in_use, locked
from graphsched.io.manifest import SPLITS, instance_files, sha256_of
from graphsched.nn.model import LATEST, RECIPE
from graphsched.training.recipe import PATH_KEYS
from graphsched.training.run_folder import INSTANCES


def refuse_overwriting_inputs(
    out: Path, recipe_file: object, settings: Mapping[str, Any], resume: bool
) -> None:
    """Raise an InputError if the run would write over its recipe, its initial model or its dataset.

    Args:
        out: The output folder.
        recipe_file: The path of the recipe, or None.
        settings: The stated settings.
        resume: Whether the run in `out` is to continue.
    """
    with _as_input_error(out):
        folder = out.resolve()
        has_checkpoint = (out / LATEST).exists() or any(out.glob(f"*/{LATEST}"))
    if has_checkpoint and resume:  # The files there are the run's own.
        return
    # A run's own recipe without --resume is better told that the folder is in use.
    inputs = [*_stated_paths(settings), ("recipe", None if has_checkpoint else recipe_file)]
    for kind, path in inputs:
        if not isinstance(path, str | Path) or not Path(path).exists():
            continue
        source = Path(path).resolve()
        would_become_a_split = kind == "dataset" and folder.parent == source and folder.name in SPLITS
        if source.is_relative_to(folder) or would_become_a_split:
            raise InputError(f"could overwrite an input ({kind}: {path}); give another --out", out)


@contextlib.contextmanager
def _as_input_error(out: Path) -> Iterator[None]:
    try:
        yield
    except OSError as error:
        raise InputError(f"cannot be written ({error.strerror})", out) from None


def _stated_paths(table: Mapping[str, Any]) -> Iterator[tuple[str, Any]]:
    for key, value in table.items():
        if key in PATH_KEYS:
            yield key, value
        elif isinstance(value, Mapping):
            yield from _stated_paths(value)


@contextlib.contextmanager
def claimed(out: Path) -> Iterator[None]:
    """Hold an output folder for this process. If the run fails before it has begun, leave nothing behind.

    Raises:
        InputError: Another process holds the folder, or it cannot be written.
    """
    with _as_input_error(out):
        if out.is_file():
            raise InputError("is in use by a file; give another --out", out)
        new_folders = [folder for folder in (out.resolve(), *out.resolve().parents) if not folder.exists()]
    with locked(out):
        was_unused = not is_in_use(out)
        try:
            yield
        except BaseException:
            if was_unused and not any(out.rglob(RECIPE)):
                shutil.rmtree(out / INSTANCES, ignore_errors=True)
                _remove_empty(new_folders)
            raise


def _remove_empty(innermost_first: list[Path]) -> None:
    """Remove the folders that were made for a run, with the lock's file in the first."""
    with contextlib.suppress(OSError):  # Another run may have begun to use a parent.
        for folder in innermost_first[:1]:
            for hidden_file in folder.glob(".*"):
                hidden_file.unlink()
        for folder in innermost_first:
            folder.rmdir()


def store_instances(problem: Problem[Any, Any], instances: Iterable[Any], folder: Path) -> None:
    """Write a dataset that was given as a list, so that the run's recipe can name it.

    Args:
        problem: The problem that they belong to.
        instances: Instances, or their paths.
        folder: Where they go. If it exists, as in a resumed run, it must hold the same instances.

    Raises:
        InputError: There are none, one is no instance of the problem, or they differ from the stored ones.
    """
    with _as_input_error(folder), tempfile.TemporaryDirectory(prefix=".", dir=folder.parent) as scratch:
        written = Path(scratch, folder.name)
        written.mkdir()
        for index, source in enumerate(instances):
            try:
                instance = problem.read(
                    Path(source) if isinstance(source, str) else source, problem.options()
                )
            except InputError as error:
                raise InputError(str(error), None, f"dataset[{index}]") from None
            problem.write(instance, written / f"{problem.name}-{index:07}")
        if not instance_files(written):
            raise InputError("has no instances", None, "dataset")
        if not folder.exists():
            written.rename(folder)
        elif _hashes(written) != _hashes(folder):
            raise InputError("differs from the run's", folder, "dataset")


def _hashes(folder: Path) -> list[str]:
    return [sha256_of(file) for file in instance_files(folder)]
