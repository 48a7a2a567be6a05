"""Input that is too large is refused with one message, before it can use up the memory."""

import gc
import gzip
import subprocess
import sys

import pytest

import graphsched
from graphsched import InputError
from graphsched.api import instances
from graphsched.io.documents import parse_json, read_toml
from graphsched.io.text import read_text
from tests.running import run
from tests.surface import PROBLEMS


@pytest.mark.parametrize(("pack", "variable"), [(bytes, "FILE_MB"), (gzip.compress, "UNPACKED_MB")])
def test_a_file_is_read_up_to_its_limit_and_no_further(pack, variable, write, monkeypatch):
    monkeypatch.setenv(f"GRAPHSCHED_MAX_{variable}", "2")
    assert len(read_text(write("a", pack(b"x" * 2**21)))) == 2**21
    with pytest.raises(InputError, match=f"a: .*limit of 2; set GRAPHSCHED_MAX_{variable}"):
        read_text(write("a", pack(b"x" * (2**21 + 1))))


def test_reading_leaves_the_garbage_collector_as_it_was_also_after_an_error(tmp_path):
    for set_collector, enabled in ((gc.disable, False), (gc.enable, True)):
        set_collector()
        with pytest.raises(InputError):
            graphsched.read("jobshop", tmp_path / "absent")
        assert gc.isenabled() == enabled


INSPECT_WITHIN_2_GB = """
import resource, sys
resource.setrlimit(resource.RLIMIT_AS, (2 * 2**30, 2 * 2**30))
from graphsched.cli import main
for problem, path in zip(sys.argv[1::2], sys.argv[2::2]):
    try:
        main(["inspect", problem, path])
    except SystemExit as stop:
        assert stop.code == 2
"""


@pytest.mark.skipif(sys.platform != "linux", reason="needs a limit on the address space")
def test_huge_inputs_are_refused_within_2_gb(write):
    with write("sparse", "").open("wb") as file:
        file.truncate(10**10)
    rows = gzip.compress(b"a,1,\n" * 2**20)
    cases = [  # The problem, its input, and the limit that must refuse it.
        ("workflow", file.name, "FILE_MB"),
        ("timetable", write("bomb", gzip.compress(b" " * 2**24) * 400), "UNPACKED_MB"),
        ("workflow", write("rows", gzip.compress(b"id,runtime,parents\n") + rows * 10), "ITEMS"),
        ("workflow", write("lists", b"[" + b"[]," * 6_000_000), "ITEMS"),
        ("timetable", write("elements", b"<problem>" + b"<a/>" * 6_000_000), "ITEMS"),
        ("workflow", write("deep", "<adag>" * 10**5), "NESTING"),
        ("edge", write("fleet", "users = 2000000000\nmax_wait = 9\nhorizon = 9\nservers = [{}]"), "NODES"),
        ("jobshop", write("shop", "999999 9999\n0 1"), "PAIRS"),
    ]
    command = [sys.executable, "-c", INSPECT_WITHIN_2_GB, *(word for case in cases for word in case[:2])]
    messages = subprocess.run(command, check=True, text=True, capture_output=True).stderr.splitlines()
    for line, (*_, limit) in zip(messages, cases, strict=True):
        assert f"GRAPHSCHED_MAX_{limit}" in line


def test_json_toml_and_xml_nest_only_up_to_the_limit(write):
    assert parse_json("[" * 100 + "]" * 100, None)
    readers = (
        lambda: parse_json("[" * 101 + "]" * 101, None),
        lambda: read_toml(write("a.toml", "a." * 200 + "a = 1")),
        lambda: graphsched.read("timetable", write("a.xml", "<a>" * 101 + "</a>" * 101)),
    )
    for read in readers:
        with pytest.raises(InputError, match="GRAPHSCHED_MAX_NESTING"):
            read()


@pytest.mark.parametrize("name", PROBLEMS)
def test_the_size_limits_hold_for_generated_and_read_instances(name, monkeypatch):
    with pytest.raises(InputError, match="GRAPHSCHED_MAX_NODES"):
        graphsched.generate(name, 10**9)
    monkeypatch.setenv("GRAPHSCHED_MAX_PAIRS", "9")
    with pytest.raises(InputError, match="GRAPHSCHED_MAX_PAIRS"):
        graphsched.read(name)
    monkeypatch.setenv("GRAPHSCHED_MAX_PAIRS", "many")
    with pytest.raises(InputError, match="GRAPHSCHED_MAX_PAIRS: 'many' is not a whole number"):
        graphsched.read(name)


def test_running_out_of_memory_is_one_message(monkeypatch, capsys):
    def run_out_of_memory(*_):
        raise MemoryError

    monkeypatch.setattr(instances, "read", run_out_of_memory)
    assert run("inspect", "jobshop") == 2
    assert "more memory than there is (none is left)" in capsys.readouterr().err
