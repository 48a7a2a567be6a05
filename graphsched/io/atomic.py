"""Write files atomically, so that a kill or a full disk never leaves half of one."""

import contextlib
import os
from collections.abc import Iterator
from pathlib import Path

import filelock

from graphsched.core.errors import InputError


def write_atomic(path: Path, data: str | bytes) -> None:
    """Write a file so that it has either its old content or all of the new.

    The data goes to a hidden temporary file in the same folder, which is then renamed. A terminal or a pipe
    is written to directly.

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
            _write_and_rename(path.resolve(), content)
    except OSError as error:
        raise InputError(f"cannot be written ({error.strerror})", path) from None


def _write_and_rename(target: Path, content: bytes) -> None:
    target.parent.mkdir(parents=True, exist_ok=True)
    temporary = target.with_name(f".{target.name}.{os.getpid()}.tmp")
    try:
        with temporary.open("wb") as file:
            file.write(content)
            file.flush()
            os.fsync(file.fileno())
        temporary.replace(target)
    finally:
        temporary.unlink(missing_ok=True)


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
