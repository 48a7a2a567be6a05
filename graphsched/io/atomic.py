"""Write files atomically, so that a kill or a full disk never leaves half of one, and never over an input.

Readers call `record_input` for each file that they open. Those that are opened for an instance, inside
`reading_instance`, are *protected* from then on: `require_output` refuses them, under any name or link.
"""

import contextlib
import os
import secrets
import stat
import tempfile
from collections.abc import Iterator, Mapping
from contextvars import ContextVar
from pathlib import Path
from typing import Any

import filelock

from graphsched.core.errors import InputError

_NAME_CHARACTERS_KEPT = 40
"""A temporary file's name begins with this much of its target's, so that it is never too long."""
_recorded: ContextVar[list[Path] | None] = ContextVar("recorded", default=None)
"""The files that the open `reading_instance` block has read."""
_protected_paths: set[Path] = set()
_protected_inodes: dict[tuple[int, int], Path] = {}
"""The same files by their device and inode, which their hard links share."""


def write_atomic(path: Path, data: str | bytes) -> None:
    """Write a file so that it has either its old content or all of the new.

    The data goes to a hidden temporary file in the same folder, which is then renamed. A terminal or a pipe
    is written to directly. A file that is replaced keeps its permissions.

    Args:
        path: The file to write. Missing folders are made, and a symbolic link is followed.
        data: The content. Text is encoded as UTF-8.

    Raises:
        InputError: The file cannot be written.
    """
    content = data.encode() if isinstance(data, str) else data
    try:
        if is_stream(path):
            path.write_bytes(content)
        else:
            _write_and_rename(_real_path(path), content)
    except OSError as error:
        raise InputError(f"cannot be written ({error.strerror})", path) from None


def _write_and_rename(target: Path, content: bytes) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.name[:_NAME_CHARACTERS_KEPT]}.{secrets.token_hex(4)}.tmp")
    try:
        with temporary.open("wb") as file:
            _copy_permissions(target, temporary)
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
        _protected_paths.discard(target)  # What was read is gone.
    finally:
        temporary.unlink(missing_ok=True)


def _copy_permissions(old: Path, new: Path) -> None:
    """Give a file the group, owner and mode of the one that it will replace, as far as the user may."""
    # Some file systems have no permissions, and only root may give a file away.
    with contextlib.suppress(FileNotFoundError, PermissionError):
        status = old.stat()
        if hasattr(os, "chown"):
            with contextlib.suppress(OSError):
                os.chown(new, -1, status.st_gid)
                os.chown(new, status.st_uid, -1)
        new.chmod(stat.S_IMODE(status.st_mode))


def _real_path(path: Path) -> Path:
    """Follow symbolic links. Unlike `Path.resolve`, it leaves a loop of them for the next call to report."""
    return Path(os.path.realpath(path))


def is_stream(path: Path) -> bool:
    """Say whether a path is a terminal or a pipe, such as /dev/stdout, rather than a file in a folder."""
    return path.is_char_device() or path.is_fifo()


def is_in_use(folder: Path) -> bool:
    """Say whether the path of an output folder is taken, by a file or by a folder that is not empty.

    Hidden files do not count, since a write that was killed leaves one behind.
    """
    return folder.is_file() or any(folder.glob("[!.]*"))


@contextlib.contextmanager
def locked(folder: Path) -> Iterator[None]:
    """Hold a folder for this process, and make it if need be. A killed process leaves no lock behind.

    Raises:
        InputError: Another process holds the folder, or it cannot be written.
    """
    lock = filelock.FileLock(folder / ".lock", blocking=False)
    try:
        lock.acquire()
    except filelock.Timeout:
        raise InputError("is in use by another running process", folder) from None
    except OSError as error:
        raise InputError(f"cannot be written ({error.strerror})", folder) from None
    try:
        yield
    finally:
        lock.release()


def record_input(path: Path) -> None:
    """Note that a file was read as an input, so that no output replaces it."""
    if (recorded := _recorded.get()) is not None:
        recorded.append(path)


@contextlib.contextmanager
def reading_instance(source: Any, options: Mapping[str, Any]) -> Iterator[None]:
    """Protect the files that the block reads, and those that the source and the options of an instance name.

    The option `initial` is the exception. It names a solution to improve, which the better one may replace.
    """
    paths = [Path(each) for each in (source, *options.values()) if isinstance(each, str | os.PathLike)]
    token = _recorded.set(paths)
    try:
        yield
    finally:
        _recorded.reset(token)
    initial = options.get("initial")
    for path in paths:
        if not (isinstance(initial, str | os.PathLike) and path == Path(initial)):
            protect(path)


def protect(path: Path) -> None:
    """Make `require_output` refuse a file, for as long as this process runs. Any other path is ignored."""
    if inode := _inode_of(path):
        _protected_inodes[inode] = _real_path(path)
        _protected_paths.add(_protected_inodes[inode])


def _inode_of(path: Path) -> tuple[int, int] | None:
    """Return the device and the inode of a regular file, or None if the path is not that of one."""
    try:
        status = path.stat()
    except (OSError, ValueError):
        return None
    return (status.st_dev, status.st_ino) if stat.S_ISREG(status.st_mode) else None


def is_same_file(one: Path, other: Path) -> bool:
    """Say whether two paths lead to one file, by symbolic or hard links too. It need not exist yet."""
    inode = _inode_of(one)
    return _real_path(one) == _real_path(other) or (inode is not None and inode == _inode_of(other))


def require_output(path: Path) -> None:
    """Make sure that a solution or a picture can be written to a path. It changes nothing on the disk.

    Raises:
        InputError: The path is that of a folder, a protected file or a model, or it cannot be written.
    """
    try:
        if is_stream(path):
            return
        target = _real_path(path)
        if target.is_dir():
            raise InputError("is a folder", path)
        with contextlib.suppress(FileNotFoundError):
            target.stat()  # It reports a loop of links, or a file in place of a folder.
            _require_replaceable(target, path)
        folder = next(folder for folder in target.parents if folder.exists())
        tempfile.TemporaryFile(dir=folder).close()
    except OSError as error:
        raise InputError(f"cannot be written ({error.strerror})", path) from None


def _require_replaceable(target: Path, given: Path) -> None:
    # The inode of a deleted file is soon used again, so the file that had it must still have it.
    linked = _protected_inodes.get(_inode_of(target) or (0, 0))
    if target in _protected_paths or (linked in _protected_paths and is_same_file(linked, target)):
        raise InputError("is an input, which no output may replace", given)
    if target.suffix == ".safetensors":
        raise InputError("is a model, which no output may replace", given)
    if not os.access(target, os.W_OK):
        raise InputError("cannot be written (Permission denied)", given)
