import gc
import os
from pathlib import Path

import pytest
import torch
from hypothesis import HealthCheck, settings

from graphsched.core import register
from graphsched.processes.memory import keep_freed_memory
from tests.games.untimed import untimed_checks  # noqa: F401
from tests.toy import Relay

settings.register_profile(
    "quick",
    max_examples=60,
    deadline=None,
    derandomize=True,
    database=None,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("quick")
torch.set_num_threads(1)
keep_freed_memory()
register(Relay())


def pytest_collection_finish():
    """Keep the garbage collector away from the modules and the tests, which live until the end."""
    gc.collect()
    gc.freeze()
    gc.set_threshold(20_000)


@pytest.fixture(scope="session")
def all_data():
    folder = Path(os.environ.get("GRAPHSCHED_DATA", "/nonexistent"))
    if not folder.is_dir():
        pytest.skip("needs the real data files: set GRAPHSCHED_DATA to their folder")
    return folder


@pytest.fixture(scope="session")
def data(all_data):
    """The folder of real workflow files."""
    return all_data / "workflow"


@pytest.fixture
def write(tmp_path):
    def write(name, content):
        path = tmp_path / name
        path.write_bytes(content if isinstance(content, bytes) else content.encode())
        return path

    return write


@pytest.fixture
def calls(tmp_path, monkeypatch):
    """The file in which the evaluators of `games.cases` note their calls."""
    monkeypatch.setenv("CALLS", str(tmp_path / "calls"))
    return tmp_path / "calls"
