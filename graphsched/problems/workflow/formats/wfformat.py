"""Read a workflow trace in WfFormat, the JSON format of WfCommons, versions 1.2 to 1.6.

Up to 1.4, which this module calls legacy, each task has its own runtime and lists its files with their sizes.
From 1.5, `specification` has the tasks and the files, and `execution` has what was measured for each task.
The classes below are the entries of those files, with only the keys that are read.

A `DagBuilder` collects tasks and edges by id, checks them, and later builds the `Workflow`. Its `place`
arguments say where in the source something stands, for error messages. An edge carries the bytes of the files
that its parent writes (`output_bytes`) and its child reads (`input_files`). A key that a file leaves out is
None, and counts as empty or as 0. The builder reports the runtimes and sizes that are missing.
"""

from collections import Counter
from typing import Any

from pydantic import AliasChoices, Field

from graphsched.core.errors import InputError
from graphsched.core.settings import FileFields, validate
from graphsched.problems.workflow.formats.dag import DagBuilder
from graphsched.problems.workflow.formats.fields import BYTES_PER_MB

_BYTES_PER_LEGACY_KB = 1000
"""The unit of `memory` up to version 1.3, as WfFormat's own migration tool converts it."""


class _WithCores(FileFields):
    cores: float | None = Field(default=None, validation_alias=AliasChoices("coreCount", "cores"))


class _Measurements(_WithCores):
    """What was measured when a task ran. The keys differ between versions."""

    runtime_s: float | None = Field(
        default=None, validation_alias=AliasChoices("runtimeInSeconds", "runtime")
    )
    memory_bytes: float | None = Field(default=None, alias="memoryInBytes")
    memory_kb: float | None = Field(default=None, alias="memory")

    @property
    def memory_mb(self) -> float:
        return max(self.memory_bytes or _BYTES_PER_LEGACY_KB * (self.memory_kb or 0), 0) / BYTES_PER_MB


class _Dependencies(FileFields):
    """A task's edges. A trace may state each edge at either end, or at both."""

    parents: list[str] | None = None
    children: list[str] | None = None


class _LegacyFileUse(FileFields):
    """A file that a task reads or writes."""

    name: str
    path: str | None = None
    link: str
    """Whether it is the task's "input" or "output"."""
    size_bytes: float | None = Field(default=None, validation_alias=AliasChoices("sizeInBytes", "size"))

    @property
    def full_name(self) -> str:
        return (self.path or "") + self.name


class _LegacyTask(_Measurements, _Dependencies):
    name: str
    id: str | None = None
    files: list[_LegacyFileUse] | None = None


class _LegacyWorkflow(FileFields):
    tasks: list[_LegacyTask] = Field(validation_alias=AliasChoices("tasks", "jobs"))


class _LegacyTrace(FileFields):
    workflow: _LegacyWorkflow


class _SpecifiedTask(_WithCores, _Dependencies):
    id: str
    input_files: list[str] | None = Field(default=None, alias="inputFiles")
    output_files: list[str] | None = Field(default=None, alias="outputFiles")


class _SpecifiedFile(FileFields):
    id: str
    size_bytes: float | None = Field(default=None, alias="sizeInBytes")


class _Specification(FileFields):
    tasks: list[_SpecifiedTask]
    files: list[_SpecifiedFile] | None = None


class _ExecutedTask(_Measurements):
    id: str


class _Execution(FileFields):
    tasks: list[_ExecutedTask] | None = None


class _TracedWorkflow(FileFields):
    specification: _Specification
    execution: _Execution | None = None


class _WorkflowTrace(FileFields):
    workflow: _TracedWorkflow


def read_wfformat(data: dict[str, Any], source: str) -> DagBuilder:
    """Return the tasks and edges of a trace.

    Args:
        data: The parsed JSON, which has the key "workflow".
        source: The file's name, for messages.

    Raises:
        InputError: A key is missing or wrong, the ids of the two lists of tasks do not match, or an edge
            names its task ambiguously.
    """
    if isinstance(data["workflow"], dict) and "specification" in data["workflow"]:
        return _read_current(validate(_WorkflowTrace, data, source).workflow, source)
    return _read_legacy(validate(_LegacyTrace, data, source).workflow.tasks, source)


def _read_current(workflow: _TracedWorkflow, source: str) -> DagBuilder:
    measurements = {task.id: task for task in (workflow.execution or _Execution()).tasks or ()}
    unspecified = measurements.keys() - {task.id for task in workflow.specification.tasks}
    file_bytes = {file.id: file.size_bytes for file in workflow.specification.files or ()}
    dag = DagBuilder(source)
    for index, task in enumerate(workflow.specification.tasks):
        place = f"workflow.specification.tasks[{index}]"
        # A task need not have run. But if an unknown one ran instead, one of the two ids is wrong.
        if task.id not in measurements and unspecified:
            cause = (
                f"task '{task.id}' has no runtime in workflow.execution.tasks, "
                f"which lists the unknown task '{min(unspecified)}'"
            )
            raise InputError(cause, source, place)
        measured = measurements.get(task.id) or _Measurements()
        dag.add_task(
            task.id,
            measured.runtime_s,
            place,
            memory_mb=measured.memory_mb,
            input_files=frozenset(task.input_files or ()),
            output_bytes={file: file_bytes.get(file) for file in task.output_files or ()},
            cores=task.cores if measured.cores is None else measured.cores,
        )
        for parent in task.parents or ():
            dag.add_edge(parent, task.id, place)
        for child in task.children or ():
            dag.add_edge(task.id, child, place)
    return dag


def _read_legacy(tasks: list[_LegacyTask], source: str) -> DagBuilder:
    """Edges refer to tasks by name or by id. The names become our task ids, unless some name repeats."""
    name_counts = Counter(task.name for task in tasks)
    names_are_unique = len(name_counts) == len(tasks)
    ids = [task.name if names_are_unique else task.id or task.name for task in tasks]
    id_by_reference = {task.id: task_id for task, task_id in zip(tasks, ids, strict=True)}
    id_by_reference |= {
        task.name: task_id for task, task_id in zip(tasks, ids, strict=True) if name_counts[task.name] == 1
    }

    def resolve(reference: str, place: str) -> str:
        if reference not in id_by_reference and name_counts[reference] > 1:
            cause = f"refers to '{reference}', the name of {name_counts[reference]} tasks"
            raise InputError(cause, source, place)
        return id_by_reference.get(reference, reference)

    dag = DagBuilder(source)
    for task, task_id in zip(tasks, ids, strict=True):
        place = f"task '{task_id}'"
        inputs = [use for use in task.files or () if use.link.lower() == "input"]
        outputs = [use for use in task.files or () if use.link.lower() == "output"]
        dag.add_task(
            task_id,
            task.runtime_s,
            place,
            memory_mb=task.memory_mb,
            input_files=frozenset(use.full_name for use in inputs),
            output_bytes={use.full_name: use.size_bytes for use in outputs},
            cores=task.cores,
        )
        for parent in task.parents or ():
            dag.add_edge(resolve(parent, place), task_id, place)
        for child in task.children or ():
            dag.add_edge(task_id, resolve(child, place), place)
    return dag
