"""Read a workflow in DAX 2.1 or 3, the XML format of Pegasus up to its version 4.

    <adag version="3.6">
      <job id="A" name="fetch">
        <profile namespace="pegasus" key="runtime">13.4</profile>
        <uses name="a.out" link="output" size="4096"/>
      </job>
      <job id="B" name="merge" runtime="2.0"> <uses file="a.out" link="input"/> </job>
      <child ref="B"> <parent ref="A"/> </child>
    </adag>

Job B is written as in DAX 2.1. Runtimes are in seconds, and sizes in bytes. `add_jobs` makes a task of each
job, in a `DagBuilder`, which collects tasks and edges by id and later builds the `Workflow`.

An XML element's `text(name)` and `number(name)` read a required attribute, and its `content` is the text
between its tags. Its `line` is where it stands in the file, and `error(cause)` makes an `InputError` that
says so.
"""

from pathlib import Path

from graphsched.io.xml import Element, parse_xml
from graphsched.problems.workflow.formats.dag import DagBuilder
from graphsched.problems.workflow.formats.pegasus.jobs import RUNTIME, FileUse, Job, Transformation, add_jobs

_SUBWORKFLOW_TAGS = ("dax", "dag")
_STREAM_LINKS = {"stdin": "input", "stdout": "output", "stderr": "output"}


def read_dax(text: str, path: Path) -> DagBuilder:
    """Return the tasks and edges of a DAX file.

    Raises:
        InputError: The text is not DAX, or an element lacks a required attribute.
    """
    root = parse_xml(text, path)
    if root.tag != "adag":
        raise root.error("a DAX file begins with <adag>")
    # The planners that read DAX 3 add the edges that the jobs' files imply.
    dag = DagBuilder(str(path), infers_edges=root.attributes.get("version", "").strip().startswith("3"))
    add_jobs(
        dag,
        [_job(element) for element in root.children if element.tag in ("job", *_SUBWORKFLOW_TAGS)],
        catalog=[(_transformation(entry), _properties(entry)) for entry in root.children_named("executable")],
        catalog_bytes={_file_name(entry): _size_bytes(entry) for entry in root.children_named("file")},
        defaults={},
    )
    for child in root.children_named("child"):
        for parent in child.children_named("parent"):
            dag.add_edge(parent.text("ref"), child.text("ref"), f"line {parent.line}")
    return dag


def _job(element: Element) -> Job:
    properties = _properties(element)
    if "runtime" in element.attributes:
        properties[RUNTIME] = str(element.number("runtime"))
    if "cores" in element.attributes:
        properties["pegasus.cores"] = element.attributes["cores"]
    uses = [
        FileUse(_file_name(use), use.attributes.get("link", ""), _size_bytes(use))
        for use in element.children_named("uses")
    ]
    # A file that is tied to a standard stream is usually listed among the uses too, but need not be.
    listed = {"", *(use.name for use in uses)}
    uses += [
        FileUse(_file_name(stream), _STREAM_LINKS[stream.tag], None)
        for stream in element.children
        if stream.tag in _STREAM_LINKS and _file_name(stream) not in listed
    ]
    job_id = element.text("id")
    place = f"line {element.line}, job '{job_id}'"
    return Job(job_id, place, _transformation(element), properties, uses, element.tag in _SUBWORKFLOW_TAGS)


def _transformation(element: Element) -> Transformation:
    return Transformation._make(map(element.attributes.get, Transformation._fields))


def _properties(element: Element) -> dict[str, str]:
    """Return an element's profiles and metadata. Those of its locations (`pfn`) hold where it has none."""
    properties = {}
    for holder in (*reversed(list(element.children_named("pfn"))), element):
        for child in holder.children:
            if child.tag in ("profile", "metadata") and child.content.strip():
                namespace = child.attributes.get("namespace", child.tag)
                properties[f"{namespace}.{child.attributes.get('key')}".lower()] = child.content
    return properties


def _file_name(element: Element) -> str:
    return element.attributes.get("file") or element.attributes.get("name", "")


def _size_bytes(element: Element) -> float | None:
    """Return the size of a file, from an attribute or else from a profile or metadata."""
    properties = _properties(element)
    text = element.attributes.get("size") or properties.get("metadata.size") or properties.get("stat.size")
    try:
        return float(text) if text else None
    except ValueError:
        raise element.error(f"size '{str(text)[:40]}' is not a number") from None
