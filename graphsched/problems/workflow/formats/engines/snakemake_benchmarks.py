"""Read the files that the `benchmark` directive of a Snakemake rule writes, one for each job.

A file is a table or lines of JSON, with a row for each repeat. With `snakemake --benchmark-extended` a row
names its rule and wildcards. Otherwise only the file's path tells, as in "benchmarks/align/a_L1.tsv", whose
form each Snakefile chooses. So a path is compared with the jobs by *words*, the runs of letters or digits.

An `Estimate` is a row's figures with its `Target`: the rule and the jobs that it is for.
"""

import json
import os
import re
from collections import Counter, defaultdict
from collections.abc import Iterator, Sequence
from pathlib import Path

from graphsched.core.errors import InputError, note, warn
from graphsched.io.documents import looks_like_json, parse_json
from graphsched.io.tables import Table, has_columns, parse_table
from graphsched.io.text import read_text
from graphsched.problems.workflow.formats.engines.snakemake_jobs import Job
from graphsched.problems.workflow.formats.engines.snakemake_runtimes import (
    FOR_RULE,
    Estimate,
    JobIndex,
    Target,
    names_its_jobs,
    read_estimates,
    read_figures,
)

_CLOCK_HEADER = re.compile(r'(?im)(^|[\t,;"])h:m:s[\t,;"\r\n]')
"""The header, or the key, by which a benchmark file is known."""
_OPENING_BYTES = 512

_Words = tuple[str, ...]


def looks_like_benchmark(text: str) -> bool:
    """Say whether a text begins as a benchmark file does."""
    return _CLOCK_HEADER.search(text[:_OPENING_BYTES]) is not None


def find_benchmarks(folder: Path) -> Iterator[tuple[Path, str]]:
    """Yield the path and text of each benchmark file in a folder and below, where large results may lie too.

    Raises:
        InputError: There is none.
    """
    found = False
    for parent, subfolders, names in os.walk(folder):
        subfolders[:] = sorted(name for name in subfolders if not name.startswith("."))
        for path in (Path(parent, name) for name in sorted(names)):
            if path.is_file() and looks_like_benchmark(_opening(path)):
                found = True
                yield path, read_text(path)
    if not found:
        raise InputError("holds no benchmark file of Snakemake, whose columns begin with s and h:m:s", folder)


def _opening(path: Path) -> str:
    try:
        with path.open("rb") as file:
            return file.read(_OPENING_BYTES).decode(errors="ignore")
    except OSError as error:
        raise InputError(f"cannot be read ({error.strerror})", path) from None


def read_benchmarks(files: Sequence[tuple[Path, str]], source: Path, index: JobIndex) -> list[Estimate]:
    """Return the rows of benchmark files.

    Args:
        files: The path and the text of each.
        source: The folder or the one file that the user named.
        index: The jobs of the graph.

    Raises:
        InputError: A file is damaged.
    """
    matcher, estimates = _PathMatcher(index), []
    for path, text in files:
        table = _parse_benchmark(text, path)
        if names_its_jobs(table):
            estimates += read_estimates(table, index)
        else:
            # The folder's own name may be the rule's.
            name = Path(source.parent.name if path == source else "", source.name, path.relative_to(source))
            target = matcher.target(name)
            estimates += [Estimate(figures, target, name.as_posix()) for figures in read_figures(table)]
    matcher.report_guesses(source)
    if all(estimate.figures.cores is None for estimate in estimates):
        note(f"{source}: states no threads, so each job takes one core; --benchmark-extended records them")
    return estimates


def _parse_benchmark(text: str, path: Path) -> Table:
    if not looks_like_json(text):
        return parse_table(text, path, has_columns(["s"], ["hms"]), "the columns s and h:m:s")
    lines = {number: line for number, line in enumerate(text.split("\n"), 1) if line.strip()}
    records = [parse_json("\n" * (number - 1) + line, path) for number, line in lines.items()]
    if not all(isinstance(record, dict) and "s" in record for record in records):
        raise InputError("each line of a benchmark must be an object with the key 's'", path)
    header = list(records[0])
    rows = [[_cell(record.get(key)) for key in header] for record in records]
    return Table(path, header, rows, list(lines), preamble="decimal=.")


def _cell(value: object) -> str:
    if isinstance(value, dict):
        return json.dumps(value, ensure_ascii=False)
    return "" if value is None else str(value)


def _words(text: str) -> _Words:
    return tuple(re.findall(r"[^\W\d_]+|\d+", text))


def _without(words: _Words, phrase: _Words) -> _Words | None:
    """Return the words with the first occurrence of a phrase blanked, or None if it does not occur."""
    for at in range(len(words) - len(phrase) + 1):
        if phrase and words[at : at + len(phrase)] == phrase:
            return (*words[:at], *[""] * len(phrase), *words[at + len(phrase) :])
    return None


class _PathMatcher:
    """Finds the jobs whose rule and wildcards account for the most words of a path."""

    def __init__(self, index: JobIndex) -> None:
        self._index = index
        self._rule_words = {rule: _words(rule) for rule in index.by_rule}
        self._ids_by_value: dict[tuple[str, _Words], list[str]] = defaultdict(list)
        for rule, jobs in index.by_rule.items():
            for job in jobs:
                for value in job.wildcards.values():
                    self._ids_by_value[rule, _words(value)].append(job.id)
        self._guessed_rules: dict[str, Path] = {}
        self._ambiguous: list[tuple[Path, Sequence[Job]]] = []

    def target(self, path: Path) -> Target:
        words = _words(path.as_posix())
        rests = {rule: rest for rule, name in self._rule_words.items() if (rest := _without(words, name))}
        if not rests and (guess := self._rule_by_part(path)):
            self._guessed_rules.setdefault(guess, path)
            rests = {guess: words}
        matches = [self._best_jobs(rule, rest) for rule, rest in rests.items()]
        fewest_left = min((left for left, _ in matches), default=0)
        targets = [target for left, target in matches if left == fewest_left]
        if len(targets) != 1:
            return Target(None, (), FOR_RULE)
        (target,) = targets
        if len(target.jobs) > 1 and target.specificity[0] == len(target.jobs[0].wildcards) > 0:
            self._ambiguous.append((path, target.jobs))
        return target

    def report_guesses(self, source: Path) -> None:
        for rule, path in self._guessed_rules.items():
            note(f"{source}: files such as {path} are taken for those of the rule '{rule}'")
        if self._ambiguous:
            path, jobs = self._ambiguous[0]
            warn(
                f"{source}: {len(self._ambiguous)} file(s) fit several jobs and count for each, as {path} "
                f"does for '{jobs[0].id}' and '{jobs[1].id}'; --benchmark-extended tells them apart"
            )

    def _rule_by_part(self, path: Path) -> str | None:
        """Return the one rule with the most of its words in a path, as bwa_map is for "a.bwa.txt"."""
        words = set(filter(str.isalpha, _words(path.with_suffix("").as_posix()))) - {
            "benchmark",
            "benchmarks",
        }
        shared = {rule: len(words.intersection(name)) for rule, name in self._rule_words.items()}
        best = [rule for rule, count in shared.items() if count == max(shared.values()) > 0]
        return best[0] if len(best) == 1 else None

    def _best_jobs(self, rule: str, words: _Words) -> tuple[int, Target]:
        """Return how many words the best fitting jobs of a rule leave unexplained, and those jobs."""
        word_count = sum(map(bool, words))
        phrases = {words[first:last] for last in range(len(words) + 1) for first in range(last)}
        # The most words that each job could explain. It explains fewer if its values overlap in the path.
        bounds: Counter[str] = Counter()
        for phrase in sorted(phrases):
            bounds.update(self._ids_by_value.get((rule, phrase), []) * len(phrase))
        best_fit = 0, 0, 0
        best_jobs: list[Job] = []
        for job_id, bound in bounds.most_common():
            if bound < best_fit[0]:
                break
            job = self._index.by_name[job_id]
            if (fit := _fit(job, words)) > best_fit:
                best_fit, best_jobs = fit, []
            if fit == best_fit:
                best_jobs.append(job)
        explained, wildcard_count, _ = best_fit
        if best_jobs:
            return word_count - explained, Target(rule, best_jobs, (wildcard_count, explained - word_count))
        jobs = self._index.by_rule[rule]
        is_of_another_job = len(jobs) > 1 and jobs[0].wildcards
        return word_count, Target(rule, () if is_of_another_job else jobs, FOR_RULE)


def _fit(job: Job, words: _Words) -> tuple[int, int, int]:
    """Count the words that a job's wildcards explain, those wildcards, and those that follow their name."""
    explained = found = named = 0
    rest = words
    for name, value in sorted(job.wildcards.items(), key=lambda wildcard: -len(wildcard[1])):
        if blanked := _without(rest, _words(value)):
            rest, explained, found = blanked, explained + len(_words(value)), found + 1
            named += _without(words, _words(name) + _words(value)) is not None
    return explained, found, named
