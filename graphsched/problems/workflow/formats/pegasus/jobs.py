"""Turn the jobs of a Pegasus workflow into tasks, whichever syntax they were read from.

A job runs a *transformation*, which is a program that the workflow's own catalog may describe. Both have
*profiles*, which are settings in a namespace, and free *metadata*. Here all of these are *properties*, named
as in "pegasus.runtime" or "metadata.time". The units are those of the Pegasus reference guide, "Profiles".

A `DagBuilder` collects tasks and edges by id, checks them, and later builds the `Workflow`. It warns of a
runtime that is None. An edge carries the bytes of the files that its parent writes and its child reads.
"""

import re
from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple

from graphsched.core.errors import InputError, unknown, warn
from graphsched.problems.workflow.formats.dag import DagBuilder

Properties = Mapping[str, str]
"""Values as they are written, by "namespace.key" in lower case."""

RUNTIME = "pegasus.runtime"
"""The property with a job's expected runtime in seconds."""
_SECONDS_PER_UNIT = {
    RUNTIME: 1,
    "pegasus.job.runtime": 1,
    "metadata.runtime": 1,
    "metadata.time": 1,
    "globus.maxwalltime": 60,
}
"""The properties that can give a runtime, the preferred one first."""
_RUNTIME_CAVEATS = {
    "metadata.runtime": "which has no unit and is read as seconds",
    "metadata.time": "which has no unit and is read as seconds",
    "globus.maxwalltime": "which is only a limit, in minutes",
}
_MEMORY = re.compile(r"(?i)(?P<number>\d+\.?\d*(e[+-]?\d+)?)\s*((?P<prefix>[kmgt])(i?b)?)?")
_MB_BY_PREFIX = {"k": 2**-10, "m": 1, "g": 2**10, "t": 2**20}
_LINKS = ("input", "output", "inout", "checkpoint", "none")
_DEFAULT_VERSION = "1.0"


class FileUse(NamedTuple):
    """A file that a job reads or writes."""

    name: str
    link: str
    """Its direction, such as "input" or "output"."""
    size_bytes: float | None


class Transformation(NamedTuple):
    """The name of a program. A part that the file leaves out is None."""

    namespace: str | None
    name: str | None
    version: str | None

    def matches(self, other: "Transformation") -> bool:
        """Say whether the two name one program."""
        same_version = (self.version or _DEFAULT_VERSION) == (other.version or _DEFAULT_VERSION)
        return (self.namespace, self.name) == (other.namespace, other.name) and same_version


class Job(NamedTuple):
    """A node of the workflow."""

    id: str
    place: str
    """Where the file states it, for messages."""
    transformation: Transformation
    properties: Properties
    uses: Sequence[FileUse]
    is_subworkflow: bool
    """Whether it stands for a whole workflow in another file."""


def add_jobs(
    dag: DagBuilder,
    jobs: Sequence[Job],
    catalog: Sequence[tuple[Transformation, Properties]],
    catalog_bytes: Mapping[str, float | None],
    defaults: Properties,
) -> None:
    """Add a task for each job.

    Args:
        dag: The workflow under construction.
        jobs: The jobs.
        catalog: The transformations that the file describes. Their properties hold where a job has none.
        catalog_bytes: The sizes that the file's replica catalog gives, by the name of the file.
        defaults: The profiles of the whole workflow, which hold where a transformation has none either.

    Raises:
        InputError: A runtime is not a number, or a file's direction is unknown.
    """
    # The jobs that read a file often state another size than its writer. Theirs counts only as a last resort.
    known_bytes = {use.name: use.size_bytes for job in jobs for use in job.uses if use.size_bytes is not None}
    known_bytes |= {name: size for name, size in catalog_bytes.items() if size is not None}
    inherited = {
        transformation: _inherited(transformation, catalog, defaults)
        for transformation in {job.transformation for job in jobs}
    }
    reader = _PropertyReader(dag.source)
    for job in jobs:
        inputs, outputs = _inputs_and_outputs(job, dag.source)
        layers = job.properties, inherited[job.transformation]
        dag.add_task(
            job.id,
            reader.runtime_s(job, layers),
            job.place,
            memory_mb=reader.memory_mb(job, layers),
            input_files=frozenset(use.name for use in inputs),
            output_bytes={
                use.name: known_bytes.get(use.name) if use.size_bytes is None else use.size_bytes
                for use in outputs
            },
            cores=reader.cores(job, layers),
        )
        if job.is_subworkflow:
            reader.remark(job, "are sub-workflows, whose files are not opened: each counts as one task")
    reader.warn_of_remarks()


def _inherited(
    transformation: Transformation, catalog: Sequence[tuple[Transformation, Properties]], defaults: Properties
) -> Properties:
    """Return the properties that hold for all jobs of a transformation. Its first entry is preferred."""
    properties = dict(defaults)
    for entry, entry_properties in reversed(catalog):
        if entry.matches(transformation):
            properties |= entry_properties
    return properties


def _inputs_and_outputs(job: Job, source: str) -> tuple[list[FileUse], list[FileUse]]:
    inputs, outputs = [], []
    for use in job.uses:
        link = use.link.strip().lower() or "none"
        if link not in _LINKS:
            raise InputError(f"file '{use.name}': {unknown('direction', link, _LINKS)}", source, job.place)
        if link in ("input", "inout"):
            inputs.append(use)
        if link in ("output", "inout"):
            outputs.append(use)
    return inputs, outputs


def _first_stated(layers: Sequence[Properties], keys: Iterable[str]) -> tuple[str, str] | None:
    """Return the first of the keys that has a value, with that of the first layer which has one."""
    return next(((key, layer[key].strip()) for key in keys for layer in layers if key in layer), None)


class _PropertyReader:
    """Reads the figures of jobs, and collects what it had to assume, for one warning of each kind.

    In each method, `layers` has the job's own properties and then those that it inherits.
    """

    def __init__(self, source: str) -> None:
        self._source = source
        self._job_ids_by_remark: dict[str, list[str]] = {}

    def remark(self, job: Job, text: str) -> None:
        self._job_ids_by_remark.setdefault(text, []).append(job.id)

    def warn_of_remarks(self) -> None:
        for text, job_ids in self._job_ids_by_remark.items():
            warn(f"{self._source}: {len(job_ids)} job(s), first '{job_ids[0]}', {text}")

    def runtime_s(self, job: Job, layers: Sequence[Properties]) -> float | None:
        if not (stated := _first_stated(layers, _SECONDS_PER_UNIT)):
            return None
        key, text = stated
        try:
            runtime_s = float(text) * _SECONDS_PER_UNIT[key]
        except ValueError:
            raise InputError(f"{key} '{text[:40]}' is not a number", self._source, job.place) from None
        if key in _RUNTIME_CAVEATS:
            self.remark(job, f"take their runtime from {key}, {_RUNTIME_CAVEATS[key]}")
        return runtime_s

    def memory_mb(self, job: Job, layers: Sequence[Properties]) -> float:
        key, text = _first_stated(layers, ("pegasus.memory", "condor.request_memory")) or ("", "0")
        if match := _MEMORY.fullmatch(text):
            return float(match["number"]) * _MB_BY_PREFIX[(match["prefix"] or "m").lower()]
        # HTCondor also allows an expression, whose value is known only when the job runs.
        self.remark(job, f"have a {key} that is no amount such as 512 or 2 GB; it is not read")
        return 0.0

    def cores(self, job: Job, layers: Sequence[Properties]) -> float:
        key, text = _first_stated(layers, ("pegasus.cores", "condor.request_cpus")) or ("", "1")
        try:
            return float(text)
        except ValueError:
            self.remark(job, f"have a {key} that is not a number; it is not read")
            return 1.0
