"""Recognise names that a spreadsheet took for numbers or truth values: 007 comes back as 7."""

import re
from collections import Counter, defaultdict
from collections.abc import Collection, Iterable

from graphsched.core.errors import warn

_NUMBER = re.compile(r"[+-]?(\d+[.,]?\d*|[.,]\d+)([eE][+-]?\d+)?")


def _value(name: str) -> float | str:
    """Return what a spreadsheet keeps of a name. Of a number, that is 15 digits."""
    if _NUMBER.fullmatch(name):
        return float(f"{float(name.replace(',', '.')):.15g}")
    return name.upper() if name.upper() in ("TRUE", "FALSE") else name


def restore_names(written: Iterable[str], known: Collection[str], kind: str, once: bool = False) -> list[str]:
    """Give back their spelling to names that a spreadsheet has changed, and warn that this was done.

    Args:
        written: The names in a table.
        known: The names that exist.
        kind: What they name, such as "task", for the warning.
        once: Whether each name should be written only once. A repeat then hints that 01 and 1 have merged.

    Returns:
        The written names. One that is unknown is replaced by the known name of the same value. If there are
        several such names, it stays, and the warning names that cause.
    """
    names = list(written)
    suspects = [name for name, count in Counter(names).items() if name not in known or (once and count > 1)]
    if not suspects:
        return names
    by_value = defaultdict(list)
    for name in known:
        by_value[_value(name)].append(name)
    originals = {name: by_value[_value(name)] for name in suspects}
    restored = {name: found[0] for name, found in originals.items() if len(found) == 1 and found != [name]}
    if restored:
        name, original = next(iter(restored.items()))
        warn(
            f"{len(restored)} {kind} name(s) seem changed by a spreadsheet; '{name}' is read as '{original}'"
        )
    if merged := next((name for name, found in originals.items() if len(found) > 1), None):
        choices = " or ".join(f"'{name}'" for name in originals[merged])
        warn(f"the {kind} '{merged}' could be {choices}, which a spreadsheet saves alike; keep it text")
    return [restored.get(name, name) for name in names]
