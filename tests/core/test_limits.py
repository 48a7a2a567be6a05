import gzip

import pytest

import graphsched
from graphsched import InputError
from graphsched.core.files import parse_json, read_text, read_toml
from graphsched.core.registry import problem_names


@pytest.mark.parametrize(("pack", "variable"), [(bytes, "FILE_MB"), (gzip.compress, "UNPACKED_MB")])
def test_a_file_is_read_up_to_its_limit_and_no_further(pack, variable, write, monkeypatch):
    monkeypatch.setenv(f"GRAPHSCHED_MAX_{variable}", "2")
    assert len(read_text(write("a", pack(b"x" * 2**21)))) == 2**21
    with pytest.raises(InputError, match=f"a: .*limit of 2; set GRAPHSCHED_MAX_{variable}"):
        read_text(write("a", pack(b"x" * (2**21 + 1))))


def test_nesting(write):
    assert parse_json("[" * 100 + "]" * 100, None)
    readers = (
        lambda: parse_json("[" * 101 + "]" * 101, None),
        lambda: read_toml(write("a.toml", "a." * 200 + "a = 1")),
        lambda: graphsched.read("timetable", write("a.xml", "<a>" * 101 + "</a>" * 101)),
    )
    for read in readers:
        with pytest.raises(InputError, match="GRAPHSCHED_MAX_NESTING"):
            read()


@pytest.mark.parametrize("name", sorted({*problem_names()} - {"relay"}))
def test_instances_that_are_read_or_generated(name, monkeypatch):
    with pytest.raises(InputError, match="GRAPHSCHED_MAX_NODES"):
        graphsched.generate(name, 10**9)
    monkeypatch.setenv("GRAPHSCHED_MAX_PAIRS", "9")
    with pytest.raises(InputError, match="GRAPHSCHED_MAX_PAIRS"):
        graphsched.read(name)
    monkeypatch.setenv("GRAPHSCHED_MAX_PAIRS", "many")
    with pytest.raises(InputError, match="GRAPHSCHED_MAX_PAIRS: 'many' is not a whole number"):
        graphsched.read(name)
