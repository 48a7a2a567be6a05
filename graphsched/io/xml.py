"""Parse XML into elements that know their line, so that an error about one can name it.

No DTD is loaded, and a file that declares an entity is refused, so a document can neither read other files
nor expand without bound.

An entity is a macro of XML, and a DTD (document type definition) is where those are declared. `MAX_ITEMS`
caps the number of elements, and `MAX_NESTING` their depth. Expat is the standard library's XML parser.
"""

import re
from collections.abc import Collection, Iterator, Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar
from xml.parsers import expat

from graphsched.core.errors import InputError, nearest, unknown
from graphsched.io.limits import MAX_ITEMS, MAX_NESTING

TargetT = TypeVar("TargetT")

_WHOLE_NUMBER = re.compile(r"(?P<digits>[+-]?[0-9]{1,18})(\.0*)?")
_MAX_INT32 = 2**31 - 1


@dataclass(slots=True)
class Element:
    """One XML element, with methods that read an attribute as a value of some type.

    In those methods, `name` is the name of the attribute. They raise an InputError if its value is invalid,
    or if it is missing and `default` is None or not a parameter.
    """

    tag: str
    """The name of the element, without a namespace prefix."""
    attributes: dict[str, str]
    """Its attributes, as they are written."""
    path: Path
    """The file that it is in."""
    line: int
    """The line on which it starts."""
    children: list["Element"]
    """The elements directly inside it, in order."""
    content: str = ""
    """The text between its tags, up to its first child."""

    def error(self, cause: str) -> InputError:
        """Return an error about this element, for the caller to raise."""
        return InputError(cause, self.path, f"line {self.line}, <{self.tag}>")

    def children_among(self, *tags: str) -> list["Element"]:
        """Return all children. One with a tag outside `tags` is an error, so that none is passed over."""
        for child in self.children:
            if child.tag not in tags:
                raise child.error(f"in <{self.tag}>: {unknown('element', child.tag, tags)}")
        return self.children

    def children_named(self, tag: str) -> Iterator["Element"]:
        """Iterate over the children that have this tag, and ignore the others."""
        return (child for child in self.children if child.tag == tag)

    def text(self, name: str) -> str:
        """Read an attribute as text, without the spaces around it. It must not be blank."""
        value = self.attributes.get(name, "").strip()
        if not value:
            raise self.error(f"needs the attribute '{name}'")
        return value

    def integer(self, name: str, default: int | None = None, least: int = 0, most: int = _MAX_INT32) -> int:
        """Read an attribute as a whole number from `least` to `most`. It may be written as 3.0."""
        if default is not None and name not in self.attributes:
            return default
        text = self.text(name)
        match = _WHOLE_NUMBER.fullmatch(text)
        if not (match and least <= int(match["digits"]) <= most):
            raise self.error(f"{name} '{text[:40]}' is not a whole number from {least} to {most}")
        return int(match["digits"])

    def number(self, name: str, default: float | None = None) -> float:
        """Read an attribute as a real number. Infinity and NaN are not refused."""
        if default is not None and name not in self.attributes:
            return default
        text = self.text(name)
        try:
            return float(text)
        except ValueError:
            raise self.error(f"{name} '{text[:40]}' is not a number") from None

    def flag(self, name: str, default: bool) -> bool:
        """Read an attribute that is true, false, 1 or 0."""
        value = self.attributes.get(name, str(default)).strip().lower()
        if value not in ("true", "false", "1", "0"):
            raise self.error(f"{name} '{value}' is neither true nor false")
        return value in ("true", "1")

    def mask(self, name: str, length: int | None = None) -> str:
        """Read an attribute that is a string of zeros and ones, of the given length if there is one."""
        value = self.text(name)
        if value.strip("01") or (length and len(value) != length):
            raise self.error(f"{name} '{value}' is not a string of {length or 'some'} zeros and ones")
        return value

    def lookup(self, name: str, kind: str, known: Mapping[str, TargetT]) -> TargetT:
        """Read an attribute that is an id, and return `known[id]`. `kind`, such as "room", is for errors."""
        identifier = self.text(name)
        if identifier not in known:
            raise self.error(f"there is no {kind} with the id '{identifier}'")
        return known[identifier]

    def refuse_misspelt(self, names: Collection[str]) -> "Element":
        """Refuse an attribute that looks like a misspelling of one of `names`, and return the element.

        Ignoring it would change the meaning of the file. Attributes that resemble none of them are ignored.
        """
        for name in self.attributes.keys() - names:
            # `nearest` returns the known name that is spelt most like it, or None if none is similar.
            if nearest(name, names):
                raise self.error(unknown("attribute", name, names))
        return self


def parse_xml(text: str, path: Path) -> Element:
    """Parse an XML document.

    Args:
        text: The content of the file. It may begin with white space.
        path: The file, for error messages.

    Returns:
        The root element.

    Raises:
        InputError: It is not valid XML, declares an entity, or is above the limit on items or on nesting.
    """
    MAX_ITEMS.require(text.count("<") - text.count("</"), "its number of elements", path)
    max_depth = MAX_NESTING.value
    # Expat refuses white space before the XML declaration, so it is cut off and its lines are added back.
    content = text.lstrip()
    skipped_lines = text.count("\n", 0, len(text) - len(content))
    parser = expat.ParserCreate()
    document = Element("", {}, path, 0, [])  # Its only child will be the root.
    open_elements = [document]

    def open_element(tag: str, attributes: dict[str, str]) -> None:
        element = Element(
            tag.rpartition(":")[2], attributes, path, parser.CurrentLineNumber + skipped_lines, []
        )
        if len(open_elements) > max_depth:
            raise MAX_NESTING.error("its nesting", path, f"line {element.line}")
        open_elements[-1].children.append(element)
        open_elements.append(element)

    def add_content(piece: str) -> None:
        if not open_elements[-1].children:
            open_elements[-1].content += piece

    def refuse_entity(*_: object) -> None:
        place = f"line {parser.CurrentLineNumber + skipped_lines}"
        raise InputError("declares an entity, which is not allowed", path, place)

    parser.StartElementHandler = open_element
    parser.EndElementHandler = lambda _tag: open_elements.pop()
    parser.CharacterDataHandler = add_content
    parser.buffer_text = True
    parser.buffer_size = max(len(content), 1)  # Text then comes in few pieces, however long it is.
    parser.EntityDeclHandler = refuse_entity
    try:
        parser.Parse(content, True)
    except expat.ExpatError as error:
        cause = f"not valid XML ({expat.ErrorString(error.code)})"
        raise InputError(cause, path, f"line {error.lineno + skipped_lines}") from None
    return document.children[0]
