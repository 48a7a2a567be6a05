"""Editing a plug-in's code, or a new version of the library, renames just the cells that depend on it."""

import contextlib
import importlib
import sys
from importlib.metadata import EntryPoint
from unittest import mock

import pytest

import graphsched
from graphsched.core import register
from graphsched.core.registry.plugins import REGISTERED, installed
from graphsched.studies import runner
from graphsched.studies.code_hash import Part, code_of
from graphsched.studies.design import design_of
from graphsched.training.recipe import read_settings
from tests.toy import Relay

NOTEBOOK = '''
import functools
from typing import NamedTuple

import numpy as np
import torch
from torch_geometric.nn import MessagePassing

from graphsched.core import Settings

SIZES = {"hidden": [8, 16], "tags": {"a", "b", "c"}}
TABLE = np.arange(2000)
built = []

class Tuning(Settings):
    slope: float = 0.25

class Gate(torch.nn.Module):
    """A helper."""
    bias = torch.tensor([1.5])

    @property
    def scale(self):
        return 3 * Tuning().slope

    @torch.no_grad()
    def reset(self, mode="zeros"):
        return SIZES, TABLE, dict(low=1)

    def forward(self, x):
        return torch.tanh(x) * self.scale

class Conv(MessagePassing):
    def __init__(self):
        super().__init__(aggr="mean")
        self.gate = Gate()

    def forward(self, x, edge_index):
        return self.propagate(edge_index, x=x, size=(len(x[0]), len(x[1])))

    def message(self, x_j):
        return self.gate(x_j)

@functools.cache
def make(kind):
    return Conv

def factory(width, edge_dim, kind):
    built.append(width)
    return make(kind)()

def unrelated():
    return 1

plugin = functools.partial(factory, kind="plain")
'''
EDITS = [
    ("tanh", "relu"),
    ("3 *", "4 *"),
    ("0.25", "0.5"),
    ("[1.5]", "[2.5]"),
    ('"zeros"', '"ones"'),
    ("low=", "high="),
    ("[8, 16]", "[8, 32]"),
    ('"c"}', '"d"}'),
    ("arange(2000)", "arange(2000) * (np.arange(2000) != 1000)"),
    ('"mean"', '"max"'),
    ('kind="plain"', 'kind="other"'),
    ("return Conv", "return Gate"),
]
HARMLESS_EDITS = [
    ("return 1", "return 2"),
    ("A helper.", "The gate."),
    ("class Conv", "# A comment.\n\nclass Conv"),
    ("    built.append", '    """Build it."""\n    built.append'),
]


@pytest.fixture(autouse=True)
def own_registry():
    with contextlib.ExitStack() as stack:
        for registered in REGISTERED:
            stack.enter_context(mock.patch.dict(registered))
        yield


def run_cell(source):
    """Run code that has no file, as a notebook does, and return its plug-in."""
    namespace = {}
    exec(source, namespace)
    return namespace["plugin"]


@pytest.mark.parametrize("kind", ["encoder", "head", "learner"])
def test_each_edit_that_a_plugin_reaches_changes_its_hash_and_no_other_does(kind):
    def code(old="", new=""):
        assert old in NOTEBOOK
        getattr(REGISTERED, f"{kind}s")["mine"] = (run_cell(NOTEBOOK.replace(old, new)), None)
        return code_of([Part(kind, "mine")])

    original = code()
    assert [edit for edit in EDITS if code(*edit) == original] == []
    assert [edit for edit in HARMLESS_EDITS if code(*edit) != original] == []


def test_an_installed_plugin_is_followed_into_the_modules_that_it_imports(tmp_path, monkeypatch):
    package = tmp_path / "site-packages" / "my_layers"
    package.mkdir(parents=True)
    (package / "__init__.py").write_text("def build(*_):\n    from .parts import SLOPE\n    return SLOPE")
    monkeypatch.syspath_prepend(package.parent)
    monkeypatch.setattr(sys, "dont_write_bytecode", True)
    monkeypatch.setitem(installed("encoder"), "mine", EntryPoint("mine", "my_layers:build", "any"))
    codes = []
    for slope in (1, 2, 1):
        (package / "parts.py").write_text(f"SLOPE = {slope}")
        importlib.invalidate_caches()
        with mock.patch.dict(sys.modules):
            codes.append(code_of([Part("encoder", "mine")]))
    assert codes[0] == codes[2] != codes[1]


def test_a_problems_code_and_the_version_rename_its_cells_and_its_test_sets(write_study, monkeypatch):
    path = write_study("", '["jobshop", "relay"]')

    def names():
        design = design_of(read_settings(path), path)
        return [each.name for each in (*design.cells[:2], *design.test_sets)]

    class Edited(Relay):
        def bound(self, instance):
            return 0.0

    before = names()
    register(Edited())
    edited = names()
    assert [old == new for old, new in zip(before, edited, strict=True)] == [True, False, True, False]
    monkeypatch.setattr(graphsched, "__version__", "99")
    assert not set(names()) & set(edited)


def test_a_study_trains_again_after_an_edit_and_only_then(write_study, tmp_path, monkeypatch):
    path = write_study('test.instances = 1\ngrid.encoder = ["mine"]')
    path.write_text(path.read_text().replace("[0, 1]", "[0]"))
    monkeypatch.setattr("graphsched.studies.report.files._FIGURES", ())

    def cell():
        outcome = graphsched.study(path, out=tmp_path / "out")
        assert not outcome.failures
        return outcome.rows[0]["cell"]

    # As version 0.1.0 named it, whose cells are taken as they are until their code changes.
    graphsched.register_encoder("mine", run_cell(NOTEBOOK))
    with monkeypatch.context() as release:
        release.setattr("graphsched.studies.design.code_of", lambda _: ())
        release.setattr(runner, "with_released_results", lambda design, _: design)
        released = cell()
    with pytest.warns(graphsched.InputWarning, match="does not record the code"):
        assert cell() == released
    graphsched.register_encoder("mine", run_cell(NOTEBOOK))
    assert cell() == released

    graphsched.register_encoder("mine", run_cell(NOTEBOOK.replace("tanh", "relu")))
    assert cell() == cell() != released
    assert len(list(tmp_path.glob("out/cells/*"))) == 2
