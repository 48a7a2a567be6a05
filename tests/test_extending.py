"""The example of docs/extending.md, installed as a package of its own."""

import json
import os
import re
import subprocess
import sys
from pathlib import Path

ROOT = Path(__file__).parents[1]
EXAMPLE = ROOT / "examples" / "tardiness"
PROGRAM = """
import graphsched
from graphsched.core import check_conformance, get_problem

check_conformance(get_problem("tardiness"), ["1", "5", "9"])
graphsched.train("tardiness", updates=15, encoder="gated", out="run")
graphsched.generate("tardiness", 40, out="data")
"""
STUDY = """
problem = "tardiness"
seeds = [0, 1]
updates = 2
grid.encoder = ["none", "gated"]
test = {sizes = [10], instances = 3}
"""


def test_the_page_shows_the_example_whole():
    source, page = (EXAMPLE / "tardiness.py").read_text(), (ROOT / "docs/extending.md").read_text()
    assert source in page and len(source.splitlines()) < 150 and not re.search("numba|compiled", source)


def test_an_installed_problem_and_encoder_are_trained_solved_and_studied(write, tmp_path):
    def python(*words):
        environment = {**os.environ, "PYTHONPATH": str(tmp_path / "site")}
        command = [sys.executable, *map(str, words)]
        return subprocess.run(
            command, cwd=tmp_path, env=environment, check=True, stdout=subprocess.PIPE
        ).stdout

    python(
        "-m", "pip", "install", "--no-index", "--no-deps", "--no-build-isolation", "--target", "site", EXAMPLE
    )
    python("-c", PROGRAM)
    shown = python(
        "-m",
        "graphsched",
        "compare",
        "tardiness",
        "data/train/tardiness-00000.json",
        "--model",
        "run",
        "--json",
    )
    policy, baseline = json.loads(shown)["instances"][0]["results"]
    assert policy["feasible"] and policy["objective"] < 0.8 * baseline["objective"]
    python("-m", "graphsched", "study", write("study.toml", STUDY), "--out", "study")
    assert (tmp_path / "study/results.csv").read_text().count("tardiness,gated") == 2 * 3
