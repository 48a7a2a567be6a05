"""The wheel works away from the checkout: without any extra, and in a folder that cannot be written."""

import os
import subprocess
import sys
from pathlib import Path

PROGRAM = """
import sys
for extra in ("distributed", "gymnasium", "ortools", "pettingzoo", "uxsim"):
    sys.modules[extra] = None  # This makes importing it fail.
import graphsched
from graphsched.cli import main
from graphsched.core import bundled
from graphsched.core.registry.problems import problem_names

def run(*arguments):
    try:
        main(arguments)
    except SystemExit as stop:
        return stop.code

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

    def stderr_of_python(*arguments, home):
        environment = os.environ | {
            "PYTHONPATH": tmp_path / "site",
            "HOME": home,
            "XDG_CACHE_HOME": home,
            "NUMBA_CACHE_DIR": "",
        }
        command = [sys.executable, *arguments]
        finished = subprocess.run(command, cwd=tmp_path, env=environment, text=True, capture_output=True)
        assert finished.returncode == 0, finished.stderr
        return finished.stderr

    home, plot = tmp_path / "home", tmp_path / "a.png"
    first_run = stderr_of_python("-c", PROGRAM, home=home)
    assert "compiling kernels" in first_run
    assert "pip install 'graphsched[ortools]'" in first_run
    assert plot.stat().st_size > 10_000
    # The kernels were cached in the home folder.
    assert "compiling" not in stderr_of_python("-m", "graphsched", "solve", "jobshop", home=home)
    # With a file as the home folder, no cache can be written at all.
    assert "error" not in stderr_of_python("-m", "graphsched", "inspect", "jobshop", home=plot)
