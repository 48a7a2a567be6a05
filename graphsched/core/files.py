"""Reading text as people save it, and writing files that are whole or absent."""

import codecs
import gzip
import io
import json
import os
import re
import tomllib
import unicodedata
import zlib
from pathlib import Path
from typing import IO, Any

from graphsched.core.errors import InputError, note
from graphsched.core.limits import FILE_MB, ITEMS, NESTING, UNPACKED_MB, Limit

_MARKS = (
    (codecs.BOM_UTF32_LE, "utf-32"),
    (codecs.BOM_UTF32_BE, "utf-32"),
    (codecs.BOM_UTF16_LE, "utf-16"),
    (codecs.BOM_UTF16_BE, "utf-16"),
)


def bundled(*parts: str) -> Path:
    """A shipped model or example: inside the package in a wheel, beside it in a checkout."""
    package = Path(__file__).resolve().parents[1]
    root = package / "_bundled"
    return (root if root.is_dir() else package.parent).joinpath(*parts)


def example(problem: str, name: str) -> Path:
    """The file that stands in for a missing input, with a note that it does."""
    note("no input was given, so the bundled example runs")
    return bundled("datasets", "examples", problem, name)


def beside(source: Path | None, name: str | Path) -> Path:
    """The file that `source` names, with either kind of slash, and with accents in either Unicode form."""
    folder, text = source.parent if source else Path(), str(name).replace("\\", "/")
    paths = [folder / os.path.expanduser(each) for each in (text, unicodedata.normalize("NFD", text))]  # noqa: PTH111
    return next(filter(os.path.exists, paths), paths[0])


def _all_of(file: IO[bytes] | gzip.GzipFile, limit: Limit, what: str, path: Path) -> bytes:
    """In pieces, since neither a pipe nor a gzip file can be trusted to tell its size."""
    pieces = []
    while piece := file.read(2**20):
        pieces.append(piece)
        if len(pieces) > limit.value:
            raise limit.error(what, path)
    return b"".join(pieces)


def read_text(path: Path) -> str:
    """The text of a plain or gzipped file in UTF-8, UTF-16 or Windows-1252, with Unix line ends.

    Accents are composed, so that names which look alike are equal. A Markdown fence becomes an empty line.
    """
    try:
        with path.open("rb") as file:
            data = _all_of(file, FILE_MB, "its size in MB", path)
        if data.startswith(b"\x1f\x8b"):
            data = _all_of(
                gzip.GzipFile(fileobj=io.BytesIO(data)), UNPACKED_MB, "its unpacked size in MB", path
            )
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(f"cannot be read ({getattr(error, 'strerror', None) or error})", path) from None
    if data.startswith(b"PK\x03\x04"):
        raise InputError("is a zip archive or a workbook; unpack it, or save it as CSV", path)
    text = _decode(data).lstrip("\ufeff").rstrip("\x1a")
    if "\0" in text:
        raise InputError("is not a text file", path)
    if not text.strip():
        raise InputError("is empty", path)
    text = unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))
    ITEMS.require(text.count("\n"), "its number of lines", path)
    return re.sub(r"(?m)^```\w*[ \t]*$", "", text) if "```" in text else text


def _decode(data: bytes) -> str:
    for mark, encoding in _MARKS:
        if data.startswith(mark):
            return data.decode(encoding, errors="replace")
    if data[:4].count(0) == 2:
        return data.decode("utf-16-le" if data[0] else "utf-16-be", errors="replace")
    try:
        return data.decode("utf-8")
    except UnicodeDecodeError:
        return data.decode("cp1252", errors="replace")


def looks_like_json(text: str) -> bool:
    return re.match(r"\s*(//|\{|\[\s*[\[\]{\d-])", text) is not None


def _require_few_boxes(text: str, path: Path) -> None:
    ITEMS.require(text.count("{") + text.count("["), "its number of lists and tables", path)


def _shallow(data: Any, path: Path) -> Any:
    level = [data]
    for _ in range(NESTING.value + 1):
        if not (boxes := [each for each in level if type(each) in (dict, list)]):
            return data
        level = [inner for each in boxes for inner in (each.values() if type(each) is dict else each)]
    raise NESTING.error("its nesting", path)


def parse_json(text: str, path: Path) -> Any:
    _require_few_boxes(text, path)
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"not valid JSON ({error.msg})", path, place) from None
    except (RecursionError, ValueError):
        raise InputError("JSON that is nested too deeply or holds too long a number", path) from None
    if re.search(r"(?i)\\ud[89a-f]", text) and re.search(
        "[\ud800-\udfff]", json.dumps(data, ensure_ascii=False)
    ):
        raise InputError("not valid JSON (a \\u escape gives half of a character)", path)
    return _shallow(data, path)


def read_toml(path: Path) -> dict[str, Any]:
    text = read_text(path)
    _require_few_boxes(text, path)
    try:
        # Text that is copied from a web page has no-break spaces, which TOML allows only in strings.
        data = tomllib.loads(re.sub(r"""("[^"\n]*"|'[^'\n]*')|\xa0""", lambda found: found[1] or " ", text))
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}", path) from None
    return _shallow(data, path)


def require_format(found: object, newest: int, path: Path) -> None:
    """Refuse a file of ours whose format version this release does not know."""
    found = int(found) if isinstance(found, str) and re.fullmatch(r"[0-9]{1,9}", found) else found
    if not isinstance(found, int | float) or not (found >= 1 and found % 1 == 0):
        raise InputError(f"has format {repr(found)[:40]}, where a number such as {newest} should stand", path)
    if found > newest:
        raise InputError(
            f"has format {found!r}, and this release reads up to {newest}; upgrade graphsched", path
        )


def is_in_use(folder: Path) -> bool:
    """Whether it is anything but absent or empty. Hidden files, such as a killed write's, do not count."""
    return folder.is_file() or any(folder.glob("[!.]*"))


def is_stream(path: Path) -> bool:
    """A terminal or a pipe, such as /dev/stdout, which no file can stand beside."""
    return path.is_char_device() or path.is_fifo()


def write_atomic(path: Path, data: str | bytes) -> None:
    """Write beside `path` and rename, so that a kill or a full disk leaves the old file whole."""
    content = data.encode() if isinstance(data, str) else data
    try:
        if is_stream(path):
            path.write_bytes(content)
            return
        target = path.resolve()
        target.parent.mkdir(parents=True, exist_ok=True)
        scratch = target.with_name(f".{target.name}.{os.getpid()}.tmp")
        try:
            with scratch.open("wb") as file:
                file.write(content)
                file.flush()
                os.fsync(file.fileno())
            scratch.replace(target)
        finally:
            scratch.unlink(missing_ok=True)
    except OSError as error:
        raise InputError(f"cannot be written ({error.strerror})", path) from None
