"""Read the manifest of a dataset, and list the dataset's instance files.

A dataset is a folder with a subfolder of instance files for each split: train, validation and test. If we
generated it, it also has a manifest, which says how and lists each file with its hash.
"""

import hashlib
import re
from pathlib import Path
from typing import Any, Literal, get_args

from graphsched.core.errors import InputError, unknown, warn
from graphsched.core.settings import FileFields, validate
from graphsched.io.documents import parse_json, require_format
from graphsched.io.text import read_text

MANIFEST = "manifest.json"
"""The name of the manifest in a dataset's folder."""
UNFINISHED = ".unfinished"
"""The subfolder in which a dataset is generated. When it is whole it moves out, the manifest last."""
_FORMAT_VERSION = 1
_DOCUMENTATION = re.compile(
    r"(readme|licen[cs]e)([._-].*)?|(copying|copyright|notice|citation|changelog|authors)(\.txt|\.cff)?"
    r"|.*\.(md|rst|pdf|bib)|thumbs\.db|desktop\.ini",
    re.IGNORECASE,
)
"""The names of files that lie among instances without being any."""

Split = Literal["train", "validation", "test"]
SPLITS: tuple[Split, ...] = get_args(Split)


class ManifestEntry(FileFields):
    """What a manifest says about one instance file."""

    file: str
    """The name of the file in its split's folder."""
    size: str
    """The size `AxB` of the instance."""
    sha256: str
    """The hash of the file's bytes."""
    reference: float | None
    """The checked objective of `Manifest.baseline` on the instance, or None if there is none."""


class Manifest(FileFields):
    """The content of a dataset's `manifest.json`."""

    format: int = _FORMAT_VERSION
    """The version of this layout."""
    problem: str
    """The name of the problem."""
    seed: int
    """The seed that the instances were generated from."""
    generator: dict[str, Any]
    """The generator's settings."""
    baseline: str
    """The name of the method whose objective each entry gives."""
    splits: dict[Split, list[ManifestEntry]]
    """The instance files of each split."""


def sha256_of(path: Path) -> str:
    """Return the SHA-256 of a file in hexadecimal, or raise an InputError if it cannot be read."""
    try:
        with path.open("rb") as file:
            return hashlib.file_digest(file, "sha256").hexdigest()
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})", path) from None


def is_unfinished(folder: Path) -> bool:
    """Say whether a dataset is being generated in a folder, or was when its process was killed."""
    return (folder / UNFINISHED).is_dir() and not (folder / MANIFEST).exists()


def read_manifest(folder: Path, problem: str | None = None) -> Manifest | None:
    """Read the manifest of a dataset.

    Args:
        folder: The dataset's folder.
        problem: The name of the problem that it must be for, or None for any.

    Returns:
        The manifest, or None if the folder has none.

    Raises:
        InputError: The manifest is invalid or for another problem, or the dataset is unfinished.
    """
    path = folder / MANIFEST
    if is_unfinished(folder):
        raise InputError("is a dataset that generate has not finished; run generate again", folder)
    if not path.is_file():
        return None
    data = parse_json(read_text(path), path)
    require_format(data.get("format") if isinstance(data, dict) else None, _FORMAT_VERSION, path)
    manifest = validate(Manifest, data, path)
    if problem not in (None, manifest.problem):
        raise InputError(f"is a dataset for {manifest.problem}, not for {problem}", folder)
    return manifest


def instance_files(folder: Path) -> list[Path]:
    """Return the files that lie directly in a folder, sorted.

    Hidden files are left out, and so are the manifest and documentation such as a README or a LICENSE.
    """
    files = (file for file in folder.glob("[!.]*") if file.is_file())
    return sorted(file for file in files if file.name != MANIFEST and not _DOCUMENTATION.fullmatch(file.name))


def split_files(folder: Path, split: str, problem: str | None = None) -> list[Path]:
    """List the instance files of one split of a dataset.

    Args:
        folder: The dataset's folder.
        split: "train", "validation" or "test".
        problem: The name of the problem that the dataset must be for, or None for any.

    Returns:
        The files that the manifest lists; others are left out with a warning. Without a manifest, all the
            files in the split's folder.

    Raises:
        InputError: The split is unknown, the manifest is invalid, or a file is missing or has changed.
    """
    if split not in SPLITS:
        raise InputError(unknown("split", split, SPLITS))
    present = instance_files(folder / split)
    manifest = read_manifest(folder, problem)
    if manifest is None:
        return present
    # Only the last part of a name is used, so that a manifest cannot point outside its folder.
    listed = {folder / split / Path(entry.file).name: entry for entry in manifest.splits.get(split, [])}
    for file, entry in listed.items():
        if sha256_of(file) != entry.sha256:
            cause = f"is not the file that {MANIFEST} lists; delete that to use the files as they are"
            raise InputError(cause, file)
    if unlisted := [file for file in present if file not in listed]:
        warn(f"{unlisted[0]}: {MANIFEST} does not list {len(unlisted)} file(s) here, which are left out")
    return list(listed)
