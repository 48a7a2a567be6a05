"""Decide when the cached machine code of a Numba kernel is out of date, or damaged.

Numba compiles a kernel's callees, and the global constants that they read, into the kernel, but it watches
only the kernel's own file. We give the cache a stamp instead: a hash of that file and of every module that
it imports, directly or through others. Imports inside functions are ignored, since Numba cannot run them.
"""

import ast
import contextlib
import functools
import hashlib
import importlib.util
import io
import site
import sys
import sysconfig
from collections.abc import Callable, Iterator
from pathlib import Path
from typing import Any

from numba.core.caching import IndexDataCacheFile

_LIBRARY_FOLDERS = (Path(sysconfig.get_path("stdlib")), *map(Path, site.getsitepackages()))
"""Where the standard library and installed packages are."""
_packages_with_kernels = {"graphsched"}
"""The top-level packages whose imports are followed even inside those folders."""
_CHECKSUM_BYTES = hashlib.sha256().digest_size


class CheckedCacheFiles(IndexDataCacheFile):
    """The index and data files of one kernel, each of which ends with a checksum.

    Numba fails on a file that is cut short, and would run machine code with a damaged byte. Here such a file
    counts as missing, so the kernel is compiled and stored again. The checksum covers the stamp too, since a
    process that is killed between its two writes leaves a new index that points to old code.
    """

    def _checksum(self, content: bytes) -> bytes:
        return hashlib.sha256(self._source_stamp.encode() + content).digest()

    def _is_whole(self, path: str) -> bool:
        try:
            stored = Path(path).read_bytes()
        except OSError:
            return False
        return stored[-_CHECKSUM_BYTES:] == self._checksum(stored[:-_CHECKSUM_BYTES])

    def _load_index(self) -> dict[Any, str]:
        return super()._load_index() if self._is_whole(self._index_path) else {}

    def _load_data(self, name: str) -> Any:
        return super()._load_data(name) if self._is_whole(self._data_path(name)) else None

    @contextlib.contextmanager
    def _open_for_write(self, filepath: str) -> Iterator[io.BytesIO]:
        buffer = io.BytesIO()
        yield buffer
        # A full disk only means that the next run compiles too. Pickle ignores what follows its data.
        with contextlib.suppress(OSError), super()._open_for_write(filepath) as file:
            file.write(buffer.getvalue() + self._checksum(buffer.getvalue()))


def follow_package_of(function: Callable[..., Any]) -> None:
    """Include this function's package in stamps even when it is installed, unlike other libraries."""
    _packages_with_kernels.add(str(function.__module__).partition(".")[0])


def source_stamp(function: Callable[..., Any]) -> str:
    """Return a hash of the source of all modules whose code or constants `function` can reach."""
    return _stamp(Path(function.__code__.co_filename), function.__globals__.get("__package__"))


@functools.cache
def _stamp(file: Path, package: str | None) -> str:
    """Hash a module and all that it imports. `package` resolves the module's relative imports."""
    digests: dict[Path, bytes] = {}
    unread = [(file, package)]
    while unread:
        file, package = unread.pop()
        if file not in digests:
            digests[file], imported = _read_module(file, package)
            unread += filter(None, map(_followed_source, imported))
    return hashlib.sha256(b"".join(sorted(digests.values()))).hexdigest()


def _followed_source(name: str) -> tuple[Path, str | None] | None:
    """Return a module's file and package, or None if it is a library that has no kernels of ours."""
    module = sys.modules.get(name)
    file = Path(getattr(module, "__file__", None) or "")
    is_library = any(map(file.is_relative_to, _LIBRARY_FOLDERS))
    if file.suffix != ".py" or (is_library and name.partition(".")[0] not in _packages_with_kernels):
        return None
    return file, getattr(module, "__package__", None)


@functools.cache
def _read_module(file: Path, package: str | None) -> tuple[bytes, list[str]]:
    """Return the hash of a module's source, and the names of the modules that it imports."""
    source = file.read_bytes() if file.is_file() else b""  # A notebook's cell has no file.
    return hashlib.sha256(source).digest(), list(_imported_modules(ast.parse(source), package))


def _imported_modules(node: ast.AST, package: str | None) -> Iterator[str]:
    """Yield the names of the modules that a syntax tree imports when it runs.

    For `from a import b` that is `a.b` if this is a module, and otherwise `a`.
    """
    if isinstance(node, ast.Import):
        yield from (alias.name for alias in node.names)
    elif isinstance(node, ast.ImportFrom) and (package or not node.level):
        parent = importlib.util.resolve_name("." * node.level + (node.module or ""), package)
        for alias in node.names:
            child = sys.modules.get(f"{parent}.{alias.name}")
            is_module = child is not None and getattr(sys.modules.get(parent), alias.name, child) is child
            yield f"{parent}.{alias.name}" if is_module else parent
    elif isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
        return
    elif not isinstance(node, ast.FunctionDef | ast.ClassDef | ast.expr):
        for statement in ast.iter_child_nodes(node):
            yield from _imported_modules(statement, package)
