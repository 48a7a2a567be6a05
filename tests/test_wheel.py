"""The built wheel, away from the checkout."""

import os
import subprocess
import sys
from pathlib import Path

PROGRAM = """
import sys
for extra in ("distributed", "gymnasium", "ortools", "pettingzoo", "uxsim"):
    sys.modules[extra] = None
import graphsched
from graphsched.cli import main
from graphsched.core import bundled
from graphsched.core.registry import problem_names

def run(*words):
    try:
        main(words)
    except SystemExit as end:
        return end.code

assert "site" in bundled().parts
assert run("--help") == run("solve", "jobshop", "--help") == 0 and "torch" not in sys.modules
for name in problem_names():
    assert graphsched.load_model(name).problem == name and run("inspect", name) == 0
assert run("solve", "jobshop", "--plot", "a.png") == 0
assert run("solve", "jobshop", "--method", "cpsat") == 2
"""


def test_the_wheel_holds_every_model_and_example_and_needs_no_extra(tmp_path):
    install = "-m pip install --no-index --no-deps --no-build-isolation --no-compile --target site"
    subprocess.run([sys.executable, *install.split(), Path(__file__).parents[1]], cwd=tmp_path, check=True)
    # A file in place of each cache folder makes the installation read-only for any user, root included.
    for module in tmp_path.glob("site/graphsched/**/__init__.py"):
        (module.parent / "__pycache__").touch()

    def messages(home, *words):
        places = {
            "PYTHONPATH": tmp_path / "site",
            "HOME": home,
            "XDG_CACHE_HOME": home,
            "NUMBA_CACHE_DIR": "",
        }
        done = subprocess.run(
            [sys.executable, *words], cwd=tmp_path, env=os.environ | places, text=True, capture_output=True
        )
        assert done.returncode == 0, done.stderr
        return done.stderr

    first = messages(tmp_path / "home", "-c", PROGRAM)
    assert "compiling kernels" in first and "pip install 'graphsched[ortools]'" in first
    assert "compiling" not in messages(tmp_path / "home", "-m", "graphsched", "solve", "jobshop")
    assert "error" not in messages(tmp_path / "a.png", "-m", "graphsched", "inspect", "jobshop")
    assert (tmp_path / "a.png").stat().st_size > 10_000
