"""Turn the inputs of an evaluation (files, folders, datasets and instances) into a list of named instances.

A dataset is a folder with a subfolder for each of the `SPLITS`. `split_files` lists one of them, and
`instance_files` lists the files that lie directly in a folder, without any README or LICENSE.
"""

import os
import re
from collections import Counter
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from typing import Any, NamedTuple

from graphsched.core.errors import InputError, note
from graphsched.core.registry.problems import get_problem
from graphsched.io.manifest import SPLITS, instance_files, read_manifest, split_files

_SUFFIX = re.compile(r"(?<=.)(\.[a-z]\w{0,4})?(\.gz)?$", re.IGNORECASE)
"""Such as ".txt" or ".xml.gz". The end of "tai15.1" is none."""
_NO_FOLDER = "instances"


class Source(NamedTuple):
    """One instance of an evaluation, before it is read."""

    name: str
    """Its name in tables, which no other has."""
    folder: str
    """The name in tables of the folder that it lies in."""
    value: Any
    """Its path, or else anything that the problem reads."""

    @property
    def file(self) -> Path | None:
        return self.value if isinstance(self.value, Path) else None


@dataclass(frozen=True)
class Case:
    """One instance of an evaluation, with what is known about it."""

    source: Source
    instance: Any
    counts: Mapping[str, int]
    """The whole numbers that `Problem.inspect` gives, in its order."""
    best_known: float | None = None
    """The lowest objective that is known for it."""
    lower_bound: float | None = None
    """A bound from the table of best known values."""

    @property
    def size(self) -> str:
        """The size `AxB`: the first two counts, of which a graph's number of edges is none."""
        return "x".join([str(count) for name, count in self.counts.items() if name != "edges"][:2]) or "-"


def as_list(inputs: Any) -> list[Any]:
    """Return one input, or several, as a list. A named tuple may be an instance, so it counts as one."""
    is_several = type(inputs) in (list, tuple) or isinstance(inputs, Iterator)
    return list(inputs) if is_several else [inputs]


def sources_of(inputs: Any, problem: str, split: str, left_out: Path | None) -> list[Source]:
    """List the instances of an evaluation.

    Args:
        inputs: A file, a folder, a dataset or an instance; a list of those; or a mapping from names to files
            or instances.
        problem: The problem's name.
        split: The split to take of a dataset.
        left_out: A file that is no instance though it may lie among them: the table of best known values.

    Raises:
        InputError: There is no instance, a folder holds none, or a dataset is not what its manifest says.
    """
    if isinstance(inputs, Mapping):
        named = [(str(name), Path(each) if _is_path(each) else each) for name, each in inputs.items()]
    else:
        named = _with_names(list(_expanded(as_list(inputs), problem, split, left_out)))
    if not named:
        raise InputError("there is no instance to evaluate")
    folders = list(dict.fromkeys(_absolute(value).parent for _, value in named if isinstance(value, Path)))
    folder_names = dict(zip(folders, _shortest_distinct([_tails(each) for each in folders]), strict=True))
    return [
        Source(name, folder_names[_absolute(value).parent] if isinstance(value, Path) else _NO_FOLDER, value)
        for name, value in named
    ]


def without_suffix(name: str) -> str:
    """Return "a/ta01" for "a/ta01.txt"."""
    return _SUFFIX.sub("", name, count=1)


def possible_names(file: Path) -> list[str]:
    """Return the ways to name a file, the shortest first: "x", "x.txt", "a/x", "a/x.txt" and so on."""
    return [name for tail in _tails(file) for name in dict.fromkeys((without_suffix(tail), tail))]


def _expanded(inputs: list[Any], problem: str, split: str, left_out: Path | None) -> Iterator[Any]:
    """Yield the instances and the files among the inputs, and the files of their folders, each once."""
    seen = set()
    for each in inputs:
        if not _is_path(each):
            yield each
            continue
        for file in _files_of(Path(each), problem, split) if Path(each).is_dir() else [Path(each)]:
            if file.resolve() in seen:
                note(f"{file} is given twice, and counts once")
            elif not (left_out and file.resolve() == left_out.resolve()):
                seen.add(file.resolve())
                yield file


def _files_of(folder: Path, problem: str, split: str) -> list[Path]:
    is_instance = get_problem(problem).is_instance_folder
    if is_instance(folder):
        return [folder]
    if read_manifest(folder, problem) or any((folder / each).is_dir() for each in SPLITS):
        files = split_files(folder, split, problem)
        if not files:
            raise InputError(f"is a dataset without a {split} split; choose another with --split", folder)
        note(f"{folder} is a dataset, of which the {len(files)} instance(s) of the {split} split are taken")
        return files
    subfolders = sorted(each for each in folder.glob("[!.]*") if each.is_dir())
    if left_out := [each.name for each in subfolders if not is_instance(each)]:
        note(f"{folder}: its subfolders are left out ({', '.join(left_out)})")
    if not (files := sorted([*instance_files(folder), *filter(is_instance, subfolders)])):
        raise InputError("has no instance files", folder)
    return files


def _with_names(values: list[Any]) -> list[tuple[str, Any]]:
    """Name a file by the shortest end of its path that no other has, and an instance by its position."""
    choices = [
        possible_names(value) if isinstance(value, Path) else [str(index), f"instance {index}"]
        for index, value in enumerate(values)
    ]
    return list(zip(_shortest_distinct(choices), values, strict=True))


def _shortest_distinct(choices: Sequence[list[str]]) -> list[str]:
    """Pick from each list the first name that is in no other."""
    uses = Counter(name for names in choices for name in names)
    return [next((name for name in names if uses[name] == 1), names[-1]) for names in choices]


def _tails(path: Path) -> list[str]:
    parts = _absolute(path).parts
    return [Path(*parts[first:]).as_posix() for first in reversed(range(len(parts)))]


def _absolute(path: Path) -> Path:
    """Unlike `Path.resolve`, this keeps the name of a symbolic link."""
    return Path(os.path.abspath(path))  # noqa: PTH100


def _is_path(value: Any) -> bool:
    return isinstance(value, str | os.PathLike)
