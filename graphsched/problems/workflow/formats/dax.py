"""Pegasus DAX 2.1."""

from xml.etree.ElementTree import Element, ParseError

from defusedxml import DefusedXmlException
from defusedxml.ElementTree import fromstring

from graphsched.core.errors import InputError
from graphsched.problems.workflow.formats.dag import DagBuilder


def _number(element: Element, name: str, default: str | None, dag: DagBuilder, place: str) -> float:
    text = element.get(name, default)
    try:
        return float(text or "")
    except ValueError:
        cause = f"has no {name}" if text is None else f"{name} '{text}' is not a number"
        raise InputError(cause, dag.source, place) from None


def read_dax(text: str, dag: DagBuilder) -> None:
    try:
        root = fromstring(text.lstrip())
    except (ParseError, DefusedXmlException) as error:
        raise InputError(f"not valid XML ({error})", dag.source) from None
    if root.tag.rpartition("}")[2] != "adag":
        raise InputError(f"is XML with the root <{root.tag}>, where a DAX file has <adag>", dag.source)
    for count, job in enumerate(root.iterfind("{*}job"), 1):
        name = job.get("id", "").strip()
        place, reads, writes = f"job '{name}'" if name else f"job {count}", set(), {}
        for use in job.iterfind("{*}uses"):
            file, link = use.get("file") or use.get("name", ""), use.get("link")
            if link in ("input", "inout"):
                reads.add(file)
            # Readers of a file often state other sizes than its writer, who is the one to believe.
            if link in ("output", "inout"):
                writes[file] = _number(use, "size", "0", dag, place)
        dag.task(
            name, _number(job, "runtime", None, dag, place), place, reads=frozenset(reads), writes=writes
        )
    for child in root.iterfind("{*}child"):
        name = child.get("ref", "").strip()
        for parent in child.iterfind("{*}parent"):
            dag.edge(parent.get("ref", "").strip(), name, f"<child ref='{name}'>")
