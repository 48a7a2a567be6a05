"""Parse JSON and TOML within the input limits, and check the format version of our own files.

The input limits are caps on the size of a file, each of which an environment variable can raise. Here,
`MAX_ITEMS` caps the number of lists and tables, and `MAX_NESTING` their depth. A limit's `require` raises an
InputError if an amount is above its `value`, and its `error` returns that error.
"""

import json
import re
import tomllib
from pathlib import Path
from typing import Any

from graphsched.core.errors import InputError
from graphsched.io.limits import MAX_ITEMS, MAX_NESTING
from graphsched.io.text import Workbook, read_text

_JSON_START = re.compile(r"\s*(//|\{|\[\s*[\[\]{\d-])")
"""A comment, an object, or a list that cannot be the heading of a TOML table, such as `[vms]`."""
# A surrogate is one of the two code units with which UTF-16, and so JSON, writes a rare character.
_SURROGATE_ESCAPE = re.compile(r"(?i)\\ud[89a-f]")
_SURROGATE = re.compile("[\ud800-\udfff]")
_STRING_OR_NO_BREAK_SPACE = re.compile(r"""(?P<string>"[^"\n]*"|'[^'\n]*')|\xa0""")


def looks_like_json(text: str) -> bool:
    """Say whether a text begins as JSON does. The rest of it may still be invalid."""
    return _JSON_START.match(text) is not None


def parse_json(text: str, path: Path) -> Any:
    """Parse a JSON document.

    Args:
        text: The content of the file.
        path: The file, for error messages.

    Returns:
        The document as dicts, lists, strings and numbers.

    Raises:
        InputError: It is not valid JSON, or it is above the limit on items or on nesting.
    """
    _require_few_containers(text, path)
    try:
        data = json.loads(text)
    except json.JSONDecodeError as error:
        place = f"line {error.lineno}, column {error.colno}"
        raise InputError(f"not valid JSON ({error.msg})", path, place) from None
    except (RecursionError, ValueError):
        raise InputError("JSON that is nested too deeply or holds too long a number", path) from None
    # `json` accepts a surrogate that lacks its partner, but such a string could never be written as UTF-8.
    if _SURROGATE_ESCAPE.search(text) and _SURROGATE.search(json.dumps(data, ensure_ascii=False)):
        raise InputError("not valid JSON (a \\u escape gives half of a character)", path)
    _require_shallow(data, path)
    return data


def read_toml(path: Path) -> dict[str, Any]:
    """Read a TOML file.

    Args:
        path: The file, in UTF-8, UTF-16, UTF-32 or Windows-1252. It may be gzipped.

    Returns:
        Its top-level table.

    Raises:
        InputError: It cannot be read, is not valid TOML, or is above the limit on items or on nesting.
    """
    text = read_text(path)
    if isinstance(text, Workbook):
        raise InputError("is a workbook, where a TOML file is needed", path)
    _require_few_containers(text, path)
    # Text that is copied from a web page has no-break spaces, which TOML allows only in strings.
    text = _STRING_OR_NO_BREAK_SPACE.sub(lambda match: match["string"] or " ", text)
    try:
        data = tomllib.loads(text)
    except (ValueError, RecursionError) as error:
        raise InputError(f"not valid TOML: {error}", path) from None
    _require_shallow(data, path)
    return data


def require_format(found: object, newest: int, path: Path) -> None:
    """Refuse a file whose format version this release does not know.

    Args:
        found: The version that the file states. It may be a number or a string of digits.
        newest: The highest version that can be read. Versions count from 1.
        path: The file, for the error message.

    Raises:
        InputError: The version is not a whole number from 1 to `newest`.
    """
    if isinstance(found, str) and re.fullmatch(r"[0-9]{1,9}", found):
        found = int(found)
    if not isinstance(found, int | float) or not (found >= 1 and found % 1 == 0):
        raise InputError(f"has format {repr(found)[:40]}, where a number such as {newest} should stand", path)
    if found > newest:
        cause = f"has format {found!r}, and this release reads up to {newest}; upgrade graphsched"
        raise InputError(cause, path)


def _require_few_containers(text: str, path: Path) -> None:
    """Count brackets before parsing, since a short text can become gigabytes of empty lists."""
    MAX_ITEMS.require(text.count("{") + text.count("["), "its number of lists and tables", path)


def _require_shallow(data: Any, path: Path) -> None:
    """Refuse data that is nested too deeply. It is walked one level at a time, without recursion."""
    level = [data]
    for _ in range(MAX_NESTING.value + 1):
        containers = [value for value in level if type(value) in (dict, list)]
        if not containers:
            return
        level = []
        for container in containers:
            level.extend(container.values() if type(container) is dict else container)
    raise MAX_NESTING.error("its nesting", path)
