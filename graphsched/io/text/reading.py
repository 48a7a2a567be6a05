"""Read a file as text, within the input limits.

The input limits are caps on the size of a file, each of which an environment variable can raise.
`MAX_FILE_MB` caps the stored size, `MAX_UNPACKED_MB` the size of a gzipped file's content, and `MAX_ITEMS`
the number of lines. A limit's `require` raises an InputError if an amount is above its `value`, and its
`error` returns that error.
"""

import gzip
import io
import re
import unicodedata
import zlib
from pathlib import Path
from typing import IO

from graphsched.core.errors import InputError
from graphsched.io.atomic import record_input
from graphsched.io.limits import MAX_FILE_MB, MAX_ITEMS, MAX_UNPACKED_MB, Limit
from graphsched.io.text.decoding import decode
from graphsched.io.text.workbooks import is_workbook, read_workbook

_BYTES_PER_MB = 2**20
_GZIP_SIGNATURE = b"\x1f\x8b"
_BYTE_ORDER_MARK = "\ufeff"
_DOS_END_OF_FILE = "\x1a"
_MARKDOWN_FENCE = re.compile(r"(?m)^```\w*[ \t]*$")


def read_text(path: Path) -> str:
    """Read a text file in UTF-8, UTF-16, UTF-32 or Windows-1252, or a workbook. Either may be gzipped.

    Args:
        path: The file, which may also be a pipe.

    Returns:
        The text, with Unix line ends. Accents are composed (NFC), so that names which look alike are equal.
            A Markdown code fence, which was pasted along with the text, becomes an empty line. Of a
            workbook (.xlsx, .xls or .ods), it is every sheet as CSV.

    Raises:
        InputError: The file cannot be read, is empty, is not text, or is above the limits.
    """
    data = _read_unpacked(path)
    if is_workbook(data):
        return read_workbook(data, path)
    text = decode(data, path).lstrip(_BYTE_ORDER_MARK).rstrip(_DOS_END_OF_FILE)
    if "\0" in text:
        line = text.count("\n", 0, text.index("\0")) + 1
        raise InputError(f"is not a text file: line {line} has a NUL character", path)
    if not text.strip():
        raise InputError("is empty", path)
    text = unicodedata.normalize("NFC", text.replace("\r\n", "\n").replace("\r", "\n"))
    MAX_ITEMS.require(text.count("\n"), "its number of lines", path)
    return _MARKDOWN_FENCE.sub("", text) if "```" in text else text


def _read_unpacked(path: Path) -> bytes:
    """Return the bytes of a file, or of its content if it is gzipped."""
    record_input(path)
    try:
        with path.open("rb") as file:
            data = _read_up_to(MAX_FILE_MB, file, "its size in MB", path)
        if data.startswith(_GZIP_SIGNATURE):
            archive = gzip.GzipFile(fileobj=io.BytesIO(data))
            data = _read_up_to(MAX_UNPACKED_MB, archive, "its unpacked size in MB", path)
    except (OSError, EOFError, ValueError, zlib.error) as error:
        raise InputError(f"cannot be read ({getattr(error, 'strerror', None) or error})", path) from None
    return data


def _read_up_to(limit_mb: Limit, file: IO[bytes] | gzip.GzipFile, subject: str, path: Path) -> bytes:
    """Read a megabyte at a time, since neither a pipe nor a gzip file can be trusted to tell its size."""
    chunks = []
    while chunk := file.read(_BYTES_PER_MB):
        chunks.append(chunk)
        if len(chunks) > limit_mb.value:
            raise limit_mb.error(subject, path)
    return b"".join(chunks)
