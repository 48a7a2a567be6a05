"""A problem's tables, and their forms in Markdown, LaTeX and HTML. Names stay text in each."""

import html
import re
from collections.abc import Iterator
from typing import NamedTuple

import numpy as np

from graphsched.studies.findings import Findings, Variant
from graphsched.studies.statistics import Estimate, compare, estimate


class Table(NamedTuple):
    caption: str
    header: list[str]
    rows: list[list[str]]


def shown(e: Estimate, sign: str = "") -> str:
    size = max(abs(e.low), abs(e.high))
    digits = (
        1 if size >= 100 else 3 if size >= 0.1 or not size else min(2 - int(np.floor(np.log10(size)) + 1), 8)
    )
    value, low, high = (f"{x:{sign}.{digits}f}" for x in e)
    return value if e.low == e.high else f"{value} [{low}, {high}]"


def summary(found: Findings, variant: Variant, size: str) -> Estimate | None:
    scores = found.scores(variant, size)
    return estimate(np.array(list(scores.values()))) if scores else None


def _mean_fact(variant: Variant, name: str) -> float:
    return float(np.mean([run.facts[name] for run in variant.runs.values()]))


def _quality(found: Findings) -> Table:
    sizes, rows = list(found.baselines), []
    for variant in found.variants:
        cells = [shown(e) if (e := summary(found, variant, size)) else "missing" for size in sizes]
        cost = ["", ""]
        if variant.runs:
            before = _mean_fact(variant, "pretraining_s")
            seconds = f"{_mean_fact(variant, 'cpu_seconds'):.0f}" + (f" + {before:.0f}" if before else "")
            cost = [f"{_mean_fact(variant, 'parameters'):,.0f}", seconds]
        rows.append([variant.label, *cells, str(len(variant.runs)), *cost])
    own = (estimate(found.scored(found.baselines[size], size)[None]) for size in sizes)
    rows.append([f"{found.baseline} (baseline)", *map(shown, own), "", "", ""])
    header = ["Variant", *(f"Size {size}" for size in sizes), "Seeds", "Parameters", "CPU seconds"]
    return Table(f"{found.problem}: {found.measure}", header, rows)


def _references(found: Findings, variant: Variant) -> Iterator[Variant]:
    """Those that differ from it on one axis, where they have that axis's first value."""
    for axis, first in found.variants[0].values.items():
        if variant.values[axis] != first:
            yield from (each for each in found.variants if each.values == {**variant.values, axis: first})


def _difference(own: dict[int, np.ndarray], other: dict[int, np.ndarray]) -> str:
    if not (seeds := [seed for seed in own if seed in other]):
        return "missing"
    difference, verdict = compare(*(np.array([side[seed] for seed in seeds]) for side in (own, other)))
    return f"{shown(difference, '+')} {verdict}" + " (one seed)" * (len(seeds) == 1)


def _differences(found: Findings) -> Table:
    sizes, pairs, against_baseline = list(found.baselines), [], []
    for variant in found.variants:
        own = {size: found.scores(variant, size) for size in sizes}
        for other in _references(found, variant):
            cells = (_difference(own[size], found.scores(other, size)) for size in sizes)
            pairs.append([variant.label, other.label, *cells])
        fixed = {size: dict.fromkeys(own[size], found.scored(found.baselines[size], size)) for size in sizes}
        against_baseline.append(
            [variant.label, found.baseline, *(_difference(own[s], fixed[s]) for s in sizes)]
        )
    header = ["Variant", "Against", *(f"Size {size}" for size in sizes)]
    return Table(f"{found.problem}: paired differences", header, pairs + against_baseline)


def tables_of(found: Findings) -> list[Table]:
    return [_quality(found), _differences(found)]


def as_markdown(table: Table) -> str:
    def escaped(text: str) -> str:
        return re.sub(r"[\\`*|<>&~$]|(?<!\w)_|_(?!\w)|\](?=[(\[])", r"\\\g<0>", " ".join(text.split()))

    rows = [table.header, ["---"] * len(table.header), *table.rows]
    return f"**{escaped(table.caption)}**\n\n" + "".join(
        f"| {' | '.join(map(escaped, row))} |\n" for row in rows
    )


_LATEX = {
    **{ord(mark): f"\\{mark}" for mark in "&%$#_{}"},
    **{ord(mark): f"{{{mark}}}" for mark in "[]*"},
    **{
        ord(mark): f"\\text{name}{{}}"
        for mark, name in zip(
            "\\~^<>|", ("backslash", "asciitilde", "asciicircum", "less", "greater", "bar"), strict=True
        )
    },
    ord("\n"): " ",
}


def as_latex(table: Table) -> str:
    """It needs the package booktabs."""
    header, *rows = (
        " & ".join(x.translate(_LATEX) for x in row) + r" \\" for row in (table.header, *table.rows)
    )
    lines = [
        r"\begin{table}",
        r"\centering\small",
        f"\\caption{{{table.caption.translate(_LATEX)}}}",
        f"\\begin{{tabular}}{{l{'r' * (len(table.header) - 1)}}}",
        *(r"\toprule", header, r"\midrule", *rows, r"\bottomrule"),
        r"\end{tabular}",
        r"\end{table}",
    ]
    return "\n".join(lines) + "\n"


def as_html(table: Table) -> str:
    def row(cells: list[str], tag: str) -> str:
        return "<tr>" + "".join(f"<{tag}>{html.escape(cell)}</{tag}>" for cell in cells) + "</tr>\n"

    body = "".join(row(cells, "td") for cells in table.rows)
    caption = f"<caption>{html.escape(table.caption)}</caption>"
    head = f"<thead>{row(table.header, 'th')}</thead>"
    return f"<div><table>{caption}\n{head}<tbody>\n{body}</tbody></table></div>\n"
