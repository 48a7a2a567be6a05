"""Read the abstract workflow of Pegasus 5, which is written as YAML or as JSON.

    pegasus: "5.0"
    jobs:
      - {type: job, id: A, name: fetch, profiles: {pegasus: {runtime: 300}}, uses: [{lfn: f, type: output}]}
      - {type: job, id: B, name: merge, profiles: {pegasus: {runtime: 100}}, uses: [{lfn: f, type: input}]}
    jobDependencies:
      - {id: A, children: [B]}

The classes below are the entries of that file, with only the keys that are read. A key that a file leaves out
is None. An `lfn` is the logical name of a file. `add_jobs` makes a task of each job, in a `DagBuilder`, which
collects tasks and edges by id and later builds the `Workflow`.
"""

from typing import Any

from pydantic import Field

from graphsched.core.settings import FileFields, validate
from graphsched.problems.workflow.formats.dag import DagBuilder
from graphsched.problems.workflow.formats.pegasus.jobs import FileUse, Job, Transformation, add_jobs


class _WithProfiles(FileFields):
    profiles: dict[str, dict[str, Any] | None] | None = None
    """Settings by namespace and key."""
    metadata: dict[str, Any] | None = None

    @property
    def properties(self) -> dict[str, str]:
        namespaces = {**(self.profiles or {}), "metadata": self.metadata}
        return {
            f"{namespace}.{key}".lower(): str(value)
            for namespace, values in namespaces.items()
            for key, value in (values or {}).items()
            if value is not None
        }


class _FileMetadata(FileFields):
    size: float | None = None


class _File(FileFields):
    lfn: str
    size: float | None = None
    metadata: _FileMetadata | None = None

    @property
    def size_bytes(self) -> float | None:
        return self.metadata.size if self.size is None and self.metadata else self.size


class _Use(_File):
    type: str
    """Its direction, such as "input" or "output"."""


class _Program(_WithProfiles):
    namespace: str | None = None
    name: str | None = None
    version: str | None = None

    @property
    def transformation(self) -> Transformation:
        return Transformation(self.namespace, self.name, self.version)


class _Job(_Program):
    id: str
    type: str = "job"
    """Any other type is a sub-workflow."""
    uses: list[_Use] | None = None


class _CatalogEntry(_Program):
    sites: list[_WithProfiles] | None = None
    """Where the program is installed."""


class _TransformationCatalog(FileFields):
    transformations: list[_CatalogEntry] | None = None


class _ReplicaCatalog(FileFields):
    replicas: list[_File] | None = None


class _Dependencies(FileFields):
    id: str
    children: list[str] | None = None


class _Workflow(_WithProfiles):
    jobs: list[_Job]
    dependencies: list[_Dependencies] | None = Field(default=None, alias="jobDependencies")
    programs: _TransformationCatalog | None = Field(default=None, alias="transformationCatalog")
    files: _ReplicaCatalog | None = Field(default=None, alias="replicaCatalog")


def read_pegasus5(data: Any, source: str) -> DagBuilder:
    """Return the tasks and edges of a workflow.

    Args:
        data: The parsed YAML or JSON.
        source: The file's name, for messages.

    Raises:
        InputError: A key is missing or wrong.
    """
    workflow = validate(_Workflow, data, source)
    programs = (workflow.programs or _TransformationCatalog()).transformations or ()
    files = (workflow.files or _ReplicaCatalog()).replicas or ()
    # The planner adds the edges that the jobs' files imply.
    dag = DagBuilder(source, infers_edges=True)
    add_jobs(
        dag,
        [_job(entry) for entry in workflow.jobs],
        catalog=[
            (program.transformation, holder.properties)
            for program in programs
            for holder in (program, *(program.sites or ()))
        ],
        catalog_bytes={file.lfn: file.size_bytes for file in files},
        # The workflow's metadata describes the whole, and says nothing of each job.
        defaults=_WithProfiles(profiles=workflow.profiles).properties,
    )
    for index, parent in enumerate(workflow.dependencies or ()):
        for child in parent.children or ():
            dag.add_edge(parent.id, child, f"jobDependencies[{index}]")
    return dag


def _job(entry: _Job) -> Job:
    uses = [FileUse(use.lfn, use.type, use.size_bytes) for use in entry.uses or ()]
    is_subworkflow = entry.type.lower() != "job"
    return Job(entry.id, f"job '{entry.id}'", entry.transformation, entry.properties, uses, is_subworkflow)
