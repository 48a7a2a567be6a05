"""A solution's XML states the workers that were used, not those that were allowed."""

from xml.etree import ElementTree

import pytest

import graphsched


@pytest.mark.parametrize(("method", "cores"), [("search", "3"), ("greedy", "1")])
def test_cores_are_the_workers_that_searched(method, cores, tmp_path):
    (term,) = graphsched.generate("timetable", "8x3")
    search = {"start": "greedy", "iterations": 200} if method == "search" else {}
    graphsched.solve("timetable", term, method=method, workers=3, **search).save(tmp_path / "a.xml")
    assert ElementTree.parse(tmp_path / "a.xml").getroot().get("cores") == cores
