"""Read a directed graph in Graphviz's DOT language, with pydot."""

import contextlib
import io
import re
import warnings
from pathlib import Path
from typing import Any

import networkx as nx

from graphsched.core.errors import InputError

_DIGRAPH = re.compile(r'(?m)^[ \t]*(strict\s+)?digraph(\s*"[^"\n]*"|\s+\w+)?\s*\{')
_DEFAULT_STATEMENTS = ("graph", "node", "edge")
"""What pydot calls the nodes that stand for statements such as `node [shape=box]`."""


def looks_like_dot(text: str) -> bool:
    """Say whether a line of the text opens a directed graph."""
    return _DIGRAPH.search(text) is not None


def from_match(text: str, match: re.Match[str]) -> str:
    """Return a text from a match on. The lines of a log above it become empty, so line numbers still hold."""
    return "\n" * text.count("\n", 0, match.start()) + text[match.start() :]


def parse_dot(text: str, path: Path) -> nx.DiGraph:
    """Return the first directed graph in a text. Each node has its attributes, as text without quotes.

    Raises:
        InputError: The text has no such graph, or it is not valid DOT.
    """
    if not (opening := _DIGRAPH.search(text)):
        raise InputError("is not a graph in DOT, which begins with 'digraph'", path)
    # pydot prints a syntax error, and warns of its own calls of pyparsing.
    with contextlib.redirect_stdout(io.StringIO()) as printed, warnings.catch_warnings(action="ignore"):
        import pydot  # Its grammar is slow to build.

        try:
            parsed = pydot.graph_from_dot_data(from_match(text, opening))
        except RecursionError:
            raise InputError("not valid DOT (it is nested too deeply)", path) from None
    if not parsed:
        raise InputError(f"not valid DOT: {printed.getvalue().splitlines()[-1]}", path)
    graph = nx.DiGraph()
    _add_statements(graph, parsed[0], path)
    return graph


def _add_statements(graph: nx.DiGraph, block: Any, path: Path) -> None:
    """Add the nodes and edges of a pydot graph and of its subgraphs."""
    for node in block.get_nodes():
        if node.get_name() not in _DEFAULT_STATEMENTS:
            attributes = {key: _unquoted(value or "") for key, value in node.get_attributes().items()}
            graph.add_nodes_from([(_unquoted(node.get_name()), attributes)])
    for subgraph in block.get_subgraphs():
        _add_statements(graph, subgraph, path)
    for edge in block.get_edges():
        ends = edge.get_source(), edge.get_destination()
        if not all(isinstance(end, str) for end in ends):
            raise InputError("has an edge from or to a group in braces; give each edge its two nodes", path)
        graph.add_edge(*map(_unquoted, ends))


def _unquoted(text: str) -> str:
    return text[1:-1].replace('\\"', '"') if text.startswith('"') else text
