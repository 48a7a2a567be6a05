"""Recognise the YAML of Pegasus, and parse it within the input limits.

`MAX_ITEMS` caps the number of values, and `MAX_NESTING` their depth. A limit's `error` returns the InputError
for an amount above its `value`.
"""

import re
from pathlib import Path
from typing import Any, ClassVar

import yaml

from graphsched.core.errors import InputError
from graphsched.io.limits import MAX_ITEMS, MAX_NESTING

_PEGASUS_KEY = re.compile(r"""(?m)^[ {]*["']?(pegasus["']?\s*:\s*["']?\d|jobs["']?\s*:\s*(-\s|\[))""")
"""The version of the format, or the list of jobs."""
_KEPT_TAGS = {f"tag:yaml.org,2002:{name}" for name in ("str", "seq", "map", "null", "merge")}


class _TextLoader(yaml.CSafeLoader):
    """Leaves every scalar as text. YAML would make 7 of the id 007, False of `no`, and 90 of `1:30`."""

    yaml_implicit_resolvers = {  # noqa: RUF012  PyYAML reads it from the class.
        first_character: [(tag, pattern) for tag, pattern in resolvers if tag in _KEPT_TAGS]
        for first_character, resolvers in yaml.CSafeLoader.yaml_implicit_resolvers.items()
    }
    # The constructor under None refuses all other tags.
    yaml_constructors: ClassVar[dict[Any, Any]] = {
        tag: construct
        for tag, construct in yaml.CSafeLoader.yaml_constructors.items()
        if tag in (None, *_KEPT_TAGS)
    }


def looks_like_pegasus_yaml(text: str) -> bool:
    """Say whether a text has a key of a Pegasus workflow. The rest of it may still be invalid."""
    return _PEGASUS_KEY.search(text) is not None


def parse_yaml(text: str, path: Path) -> Any:
    """Return a YAML document as dicts, lists, strings and None. `path` names its file in messages.

    Raises:
        InputError: It is not valid YAML, or it is above the limit on items or on nesting.
    """
    text = text.replace("\xa0", " ")  # Text that is copied from a web page has no-break spaces.
    try:
        _require_within_limits(text, path)
        return yaml.load(text, _TextLoader)
    except yaml.MarkedYAMLError as error:
        mark = error.problem_mark
        place = f"line {mark.line + 1}, column {mark.column + 1}" if mark else None
        raise InputError(f"not valid YAML ({error.problem})", path, place) from None
    except yaml.YAMLError as error:
        raise InputError(f"not valid YAML ({str(error).splitlines()[0]})", path) from None


def _require_within_limits(text: str, path: Path) -> None:
    """Measure the document before it is built. An alias counts as a copy of what it stands for."""
    items, max_items, max_depth = 0, MAX_ITEMS.value, MAX_NESTING.value
    items_by_anchor: dict[str | None, int] = {}
    open_collections: list[tuple[str | None, int]] = []  # The anchor of each, and the items before it.
    for event in yaml.parse(text, _TextLoader):
        if isinstance(event, yaml.CollectionStartEvent):
            open_collections.append((event.anchor, items))
            items += 1
            if len(open_collections) > max_depth:
                raise MAX_NESTING.error("its nesting", path)
        elif isinstance(event, yaml.CollectionEndEvent):
            anchor, items_before = open_collections.pop()
            items_by_anchor[anchor] = items - items_before
        elif isinstance(event, yaml.AliasEvent):
            items += items_by_anchor.get(event.anchor, 1)
        elif isinstance(event, yaml.ScalarEvent):
            items += 1
        if items > max_items:
            raise MAX_ITEMS.error("its number of values", path)
